"""Whether a shell command only reads. `judge` is the way in."""
