"""`fleet cp`: copy files to, from and between hosts."""
