"""`fleet cp`."""

import os
from collections.abc import Sequence
from typing import Annotated

import typer

from fleet.cli.explain import explain_findings, named, tally
from fleet.cli.finish import finish
from fleet.cli.options import AsRoot, InventoryPath, Json, Parallel, PasswordStdin, Quiet, open_workspace
from fleet.cli.output import count, say
from fleet.cli.sudo import terminal_access
from fleet.commands.copy.command import CopyResult, Location, copy, parse_location
from fleet.commands.copy.meter import size_text
from fleet.errors import FleetError
from fleet.ssh.masters import LOGINS_AT_ONCE


def cp(
    paths: Annotated[
        list[str], typer.Argument(metavar="SOURCE... DEST", help="Each is a local path, or SEL:PATH.")
    ],
    inventory: InventoryPath = None,
    as_root: AsRoot = False,
    password_stdin: PasswordStdin = False,
    parallel: Parallel = LOGINS_AT_ONCE,
    recursive: Annotated[bool, typer.Option("-r", hidden=True)] = False,  # a habit from scp, and needless
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Copy files and folders to, from and between hosts.

    A file appears whole or not at all, and one that is replaced keeps its owner
    and mode. From several hosts, files land in DEST/HOST/.

    \b
    Examples:
      fleet cp --sudo motd @k3s:/etc/motd
      fleet cp '@k3s:/var/log/*.log' logs/
      fleet cp nas:backups/site vps:/srv/
    """
    if len(paths) < 2:
        raise FleetError("Name a source, then a destination.", "For example: fleet cp motd nas:/tmp/")
    workspace, _ = open_workspace(inventory)
    *sources, destination = (parse_location(text, workspace.inventory) for text in paths)
    with terminal_access(workspace, as_root, password_stdin, parallel) as access:
        access.who = "cp"
        outcome = copy(access, sources, destination)
        interrupted = access.stop.is_set()
    if not (as_json or quiet):
        _print_copies(outcome.hosts, destination)
    finish(outcome, as_json, 130 if interrupted else None, quiet)


def _print_copies(results: Sequence[CopyResult], destination: Location) -> None:
    copied = [result for result in results if result.paths]
    if destination.hosts:
        alike: dict[tuple[str, ...], list[str]] = {}
        for result in copied:
            alike.setdefault(tuple(result.paths), []).append(result.name)
        for paths, names in alike.items():
            say(f"Copied to {named(names)}: {_listed(paths)}")
    elif copied:
        size = size_text(sum(result.bytes for result in copied))
        landed = [path for result in copied for path in result.paths]
        say(f"Copied {size} from {named([result.name for result in copied])}: {_listed(landed)}")
    if any(result.findings for result in results):
        explain_findings(results)
        print(f"\n{tally(results)}")


def _listed(paths: Sequence[str]) -> str:
    if len(paths) <= 3:
        return ", ".join(paths)
    return f"{count(len(paths), 'item')} in {os.path.dirname(paths[0]) or '.'}"
