"""One way to each host, through the user's own OpenSSH. Nothing here knows of Hermes."""
