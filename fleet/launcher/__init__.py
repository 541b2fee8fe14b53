"""The ssh that Hermes runs. It sends calls to a fleet host along the host's route, and passes others on.

A call over an open master loads only `main`, `call`, `shortcut`, `streams` and `vouching`, which import
very little. Nothing in this package may need more than the standard library.
"""

ENTRY_OPTION = "--as-ssh"  # `fleet --as-ssh ...` is the launcher, for profiles whose own fleet has moved
