"""How an importer gives up on one host."""


class Unusable(Exception):
    """Why a host is skipped."""
