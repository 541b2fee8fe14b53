"""A form of saved file that ssh and Ansible both misread without a word."""

import re
from pathlib import Path

from fleet.errors import FleetError


def refuse_lone_cr(path: Path, reader: str) -> None:
    if re.search(rb"\r[ \t]*\S", path.read_bytes()):
        message = f"{path} has lines that end in CR alone, which {reader} reads as one line."
        raise FleetError(message, "Save it with Unix or Windows line ends.")
