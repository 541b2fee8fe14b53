"""The two files that make the plugin known to Hermes."""

import sys
from functools import cache
from pathlib import Path

from fleet.plugin import NAME

ENABLED = ("plugins", "enabled")  # the list in config.yaml that must name it
DISABLED = ("plugins", "disabled")

_MANIFEST = f"""\
name: {NAME}
description: Keeps each fleet profile on its own host. It changes nothing in other profiles.
"""


@cache
def plugin_files() -> dict[str, bytes]:
    """By path within a profile. The manifest is last, since Hermes loads no plugin without it."""
    here = Path(__file__).parent
    loader = (here / "loader.py").read_text().replace('FLEET = ""', f"FLEET = {str(here.parent)!a}")
    loader = loader.replace('PYTHON = ""', f"PYTHON = {sys.executable!a}")
    return {f"plugins/{NAME}/__init__.py": loader.encode(), f"plugins/{NAME}/plugin.yaml": _MANIFEST.encode()}
