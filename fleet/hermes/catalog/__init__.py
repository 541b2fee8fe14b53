"""What the installed Hermes offers: its providers, toolsets and platforms."""
