"""The one module that writes profiles. Stopped at any point, it leaves every file whole."""

import contextlib
import fcntl
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from fleet import files
from fleet.errors import FleetError
from fleet.hermes.home import CONFIG, ENV, Home
from fleet.profiles.change import Change
from fleet.profiles.record import RECORD
from fleet.ssh.client import LAUNCHER_FOLDER

_STAGING = ".fleet-staging-"  # Hermes takes no name with a dot for a profile
_DRAFT = ".fleet-draft"


@contextlib.contextmanager
def locked(home: Home, on_wait: Callable[[], object]) -> Iterator[None]:
    """Keep other syncs out, and clear what an interrupted one left."""
    home.root.mkdir(0o700, parents=True, exist_ok=True)
    home.profiles.mkdir(0o700, exist_ok=True)
    descriptor = os.open(home.profiles, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            on_wait()
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        for leftover in home.profiles.glob(_STAGING + "*"):
            shutil.rmtree(leftover)
        yield
    finally:
        os.close(descriptor)


def apply(home: Home, change: Change) -> None:
    staging = home.profiles / (_STAGING + change.name)
    if change.kind == "create":
        _create(change, staging)
    elif change.kind == "remove":
        os.rename(change.folder, staging)
        shutil.rmtree(staging)
    else:
        if change.source:
            change.folder.parent.parent.mkdir(0o700, exist_ok=True)
            change.folder.parent.mkdir(0o700, exist_ok=True)
            os.rename(change.source, change.folder)
        if change.edits:
            _edit(change)
    if change.tombstone:
        path = home.tombstone(change.name)
        if change.tombstone.after is None:
            files.remove(path)
        else:
            path.parent.mkdir(exist_ok=True)
            files.replace(path, change.tombstone.after)


def _create(change: Change, staging: Path) -> None:
    try:
        os.mkdir(staging, 0o700)
        os.mkdir(f"{staging}/{LAUNCHER_FOLDER}", 0o700)
        for name, edit in change.edits.items():
            # After a power cut, a profile with these two empty would run commands on this machine.
            files.create(f"{staging}/{name}", edit.after or b"", edit.mode, durable=name in (CONFIG, ENV))
        os.rename(staging, change.folder)
    except BaseException:
        shutil.rmtree(staging, ignore_errors=True)
        raise


def _edit(change: Change) -> None:
    """Write every draft before any takes effect, so that a full disk changes nothing."""
    real = {name: os.path.realpath(change.folder / name) for name in (*change.edits, CONFIG, ENV, RECORD)}
    steps = [(real[name] + _DRAFT, real[name], edit.after, edit.mode) for name, edit in change.edits.items()]
    if change.interim_record:
        # First a record that owns both old and new values, so that a half-done sync looks like no hand edit.
        steps.insert(
            0, (real[RECORD] + "-interim" + _DRAFT, real[RECORD], change.interim_record, files.PRIVATE)
        )
    drafts = {real[RECORD] + "-interim" + _DRAFT, *(path + _DRAFT for path in real.values())}
    (change.folder / LAUNCHER_FOLDER).mkdir(0o700, exist_ok=True)
    try:
        for draft in drafts:
            files.remove(draft)
        for draft, _, content, mode in steps:
            if content is not None:
                files.create(draft, content, mode, durable=True)
        with _env_lock(change.folder):
            for name, edit in change.edits.items():
                if files.read_bytes(real[name]) != edit.before:
                    raise FleetError(
                        f"{change.folder / name} changed while fleet was at work.", "Run the command again."
                    )
            for draft, path, content, _ in steps:
                if content is not None:
                    os.replace(draft, path)
            for _, path, content, _ in steps:
                if content is None:
                    files.remove(path)
    finally:
        for draft in drafts:
            files.remove(draft)
        with contextlib.suppress(OSError):
            os.rmdir(change.folder / LAUNCHER_FOLDER)  # empty only after an undo


@contextlib.contextmanager
def _env_lock(folder: Path) -> Iterator[None]:
    """Newer Hermes holds this lock while it rewrites .env."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(FileNotFoundError):
            fcntl.flock(stack.enter_context(open(folder / ".env.lock", "rb")), fcntl.LOCK_EX)
        yield
