"""`fleet enroll`: confirm host keys, install the inventory's key, and retire an old one."""
