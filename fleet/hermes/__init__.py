"""Every assumption about Hermes Agent: its files, its settings and how it uses a host."""
