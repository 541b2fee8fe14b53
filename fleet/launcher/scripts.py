"""The two shell scripts in a profile that start the launcher."""

import os
import shlex
import sys
from functools import cache
from pathlib import Path

from fleet.launcher import ENTRY_OPTION

_SCRIPT = """\
#!/bin/sh
# Written by `fleet sync`, which overwrites edits. It starts fleet's launcher.
python={python} launcher={launcher}
set -- "${{0%/*}}" {sockets} {program} "$@"
[ -x "$python" ] && [ -f "$launcher" ] && exec "$python" -I -S "$launcher" "$@"
command -v fleet >/dev/null && exec fleet {option} "$@"
echo "fleet: this profile needs fleet, which is gone. Install it again, then run: fleet sync" >&2
exit 255
"""


@cache
def script(program: str, sockets: Path) -> bytes:
    paths = {
        "python": sys.executable,
        "launcher": Path(__file__).with_name("__main__.py"),
        "sockets": sockets,
    }
    quoted = {name: shlex.quote(str(path)) for name, path in paths.items()}
    return os.fsencode(_SCRIPT.format(**quoted, program=program, option=ENTRY_OPTION))
