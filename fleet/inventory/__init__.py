"""The inventory: from a TOML file to resolved hosts."""
