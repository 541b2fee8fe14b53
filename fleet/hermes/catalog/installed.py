"""Ask the installed Hermes what it knows, once for each of its versions."""

import contextlib
import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from fleet import files
from fleet.errors import FleetError
from fleet.hermes.catalog.model import Catalog
from fleet.trees import Tree, table

PROVIDER_PLUGINS = "plugins/model-providers"
_SURVEY = Path(__file__).with_name("survey.py.txt")
_SECONDS = 60


def installed_catalog(root: Path) -> Catalog:
    """Where Hermes cannot be asked, as under cron's PATH, its last answers stand: no key comes and goes."""
    cache = _cache_file(root)
    stored = _read(cache)
    answers = table(stored.get("answers"))
    python = _interpreter(root)
    if python is None or stored.get("stamp") == _stamp(python, root, answers):
        return Catalog(answers)
    answers = _survey(python, root) or answers
    with contextlib.suppress(OSError):
        cache.parent.mkdir(0o700, parents=True, exist_ok=True)
        document = {"stamp": _stamp(python, root, answers), "answers": answers}
        files.replace(cache, json.dumps(document).encode(), durable=False)
    return Catalog(answers)


def _cache_file(root: Path) -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    return folder / "fleet" / f"hermes-{hashlib.sha256(bytes(root)).hexdigest()[:12]}.json"


def _read(cache: Path) -> Tree:
    with contextlib.suppress(OSError, ValueError, FleetError):
        return table(json.loads(files.read_bytes(cache) or b""))
    return {}


def _interpreter(root: Path) -> str | None:
    """The Python that runs `hermes`, which is a script in a virtual environment or a wrapper around one."""
    program = shutil.which("hermes")
    if program is None:
        return None
    named = [os.path.realpath(program)]
    with contextlib.suppress(OSError), open(program, errors="replace") as script:
        named += re.findall(r"""(/[^\s"']*/(?:python[\d.]*|hermes))(?![^\s"'])""", script.read(8192))
    for path in map(Path, [*named, f"{root}/hermes-agent/venv/bin/hermes"]):
        if path.name.startswith("python") and path.exists():
            return str(path)
        if (path.parent.parent / "pyvenv.cfg").exists():
            return str(path.with_name("python"))
    return None


def _stamp(python: str, root: Path, answers: Tree) -> list[object]:
    plugins = sorted((root / PROVIDER_PLUGINS).glob("*/__init__.py"))
    stamp: list[object] = [python]
    watched: list[str | Path] = [python, _SURVEY, *plugins, *answers.get("watched", ())]
    for path in watched:
        with contextlib.suppress(OSError):
            stamp.append(os.stat(path).st_mtime_ns)
    return stamp


def _survey(python: str, root: Path) -> Tree:
    """In a Hermes folder of its own, since importing Hermes fills one, and would load the user's keys."""
    with (
        contextlib.suppress(OSError, ValueError, subprocess.SubprocessError),
        tempfile.TemporaryDirectory() as folder,
    ):
        plugins = Path(folder, PROVIDER_PLUGINS)
        plugins.parent.mkdir()
        plugins.symlink_to(root / PROVIDER_PLUGINS)
        finished = subprocess.run(
            [python, "-"],
            input=_SURVEY.read_bytes(),
            capture_output=True,
            check=True,
            cwd=folder,
            env=os.environ | {"HERMES_HOME": folder, "HERMES_DISABLE_LAZY_INSTALLS": "1"},
            timeout=_SECONDS,
        )
        return table(json.loads(finished.stdout.strip().rpartition(b"\n")[2]))
    return {}
