"""One inventory, one Hermes Agent profile per SSH host."""

__version__ = "0.1.0"
