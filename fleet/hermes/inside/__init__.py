"""Hermes as seen from inside its process, private parts included. Only the plugin can use this."""
