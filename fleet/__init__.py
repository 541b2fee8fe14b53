"""One inventory, one Hermes Agent profile per SSH host."""

__version__ = "0.2.0"
