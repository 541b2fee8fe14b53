"""The record of who ran what and where. The plugin writes it too, so it needs only the standard library."""
