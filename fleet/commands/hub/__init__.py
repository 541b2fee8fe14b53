"""The process behind the plugin: a hub's tools, and the judge of a read-only agent's commands."""
