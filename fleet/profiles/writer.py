"""The one module that writes profiles. Stopped at any point, it leaves every file whole."""

import contextlib
import fcntl
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from fleet import files
from fleet.causes import Cause
from fleet.errors import FleetError
from fleet.event import Event
from fleet.findings import Finding, Fix, from_error
from fleet.hermes.home import CONFIG, ENV, Home, env_lock
from fleet.hermes.in_use import is_in_use
from fleet.parallel import in_parallel
from fleet.profiles.change import Change
from fleet.profiles.plan import Plan
from fleet.profiles.record import RECORD
from fleet.progress import OnProgress, Stage, no_progress

_STAGING = ".fleet-staging-"  # Hermes takes no name with a dot for a profile
_DRAFT = ".fleet-draft"
_WRITERS = 8  # their waits for the disk overlap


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


def apply_plans(home: Home, plans: list[Plan], on_progress: OnProgress = no_progress) -> bool:
    """Whether all were written. One that fails says so in its result, and the rest go on."""
    changing = [(plan, plan.change) for plan in plans if plan.change]
    stage = Stage(on_progress, "Writing", len(changing))
    failed: list[Plan] = []

    def write(item: tuple[Plan, Change]) -> None:
        plan, change = item
        if failure := _try_to_apply(home, change):
            plan.fail(failure)
            failed.append(plan)
        stage.advance()

    with Event() as stop:
        in_parallel(write, changing, _WRITERS, stop)
    return not failed


def _try_to_apply(home: Home, change: Change) -> Finding | None:
    leaving = change.folder if change.kind == "remove" else change.source
    if leaving and is_in_use(leaving):
        detail = (
            f"A running Hermes is using {files.tilde(leaving)}, so the profile stays where it is for now."
        )
        fix = Fix(
            "Close its chats, stop any gateway or Desktop app that serves it, and run the command again."
        )
        return Finding(Cause.PROFILE_IN_USE, detail, fix)
    try:
        _apply(home, change)
    except FleetError as error:
        return from_error(Cause.CONFLICT, error)
    except OSError as error:
        detail = f"Cannot write {files.tilde(change.folder)}: {error.strerror}."
        fix = Fix("Free some space or check the folder's owner, then try again.")
        return Finding(Cause.WRITE_FAILED, detail, fix)
    return None


def _apply(home: Home, change: Change) -> None:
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
        _make_folders(staging, change.edits)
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
    try:
        _make_folders(change.folder, [*change.edits, RECORD])
        for draft in drafts:
            files.remove(draft)
        for draft, _, content, mode in steps:
            if content is not None:
                files.create(draft, content, mode, durable=True)
        with env_lock(change.folder):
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
        _remove_empty_folders(change)


def _remove_empty_folders(change: Change) -> None:
    """Those that the change left empty, or made for a file that could not be written."""
    for name in (*change.edits, RECORD):
        with contextlib.suppress(OSError):
            for folder in Path(name).parents[:-1]:
                os.rmdir(change.folder / folder)


def _make_folders(top: Path, names: Iterable[str]) -> None:
    folders = {folder for name in names if "/" in name for folder in Path(name).parents[:-1]}
    for folder in sorted(folders):
        (top / folder).mkdir(0o700, exist_ok=True)
