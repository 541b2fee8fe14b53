"""Arguments and options that several commands share, so that they agree."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from fleet.cli.explain import explain_problems
from fleet.cli.output import note
from fleet.cli.progress import ProgressLine
from fleet.commands.find_inventory import find_inventory
from fleet.errors import FleetError
from fleet.inventory.model import Host
from fleet.inventory.selectors import select, select_with_hubs
from fleet.workspace import Workspace

TAIL = "fleet.tail"  # where a context keeps the words after `--`


def complete_hosts(ctx: typer.Context, incomplete: str) -> list[str]:
    try:
        named = ctx.params.get("inventory")
        inventory = Workspace.open(find_inventory(Path(named) if named else None)).inventory
    except (FleetError, OSError):
        return []
    done = incomplete[: max(incomplete.rfind(","), incomplete.rfind("!")) + 1]
    return [done + name for name in (*inventory.hosts_and_hubs, *(f"@{group}" for group in inventory.groups))]


def _seconds(value: float | None) -> float | None:
    if value is not None and not 0 < value <= 1_000_000:
        raise typer.BadParameter("give a number of seconds above 0, up to 1000000.")
    return value


def _at_least_one(value: int) -> int:
    if value < 1:
        raise typer.BadParameter("give a number of 1 or more.")
    return value


def seconds(help: str) -> Any:
    return typer.Option("--timeout", metavar="S", callback=_seconds, help=help)


Selectors = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="SEL...",
        autocompletion=complete_hosts,
        show_default=False,
        help="Names, globs, ranges or @groups; !x takes away. Default: all hosts.",
    ),
]
NamedHosts = Annotated[
    list[str],
    typer.Argument(
        metavar="SEL...",
        autocompletion=complete_hosts,
        help="Names, globs, ranges or @groups; !x takes away.",
    ),
]
Words = Annotated[
    list[str], typer.Argument(metavar="SEL... PROMPT", autocompletion=complete_hosts, show_default=False)
]
OneHost = Annotated[str, typer.Argument(metavar="HOST", autocompletion=complete_hosts, show_default=False)]
InventoryPath = Annotated[
    Path | None,
    typer.Option("--inventory", "-i", metavar="FILE", show_default=False, help="The inventory to use."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print only what needs attention.")]
AsRoot = Annotated[bool, typer.Option("--sudo", help="Work as root, through sudo or doas.")]
PasswordStdin = Annotated[
    bool, typer.Option("--password-stdin", help="Read the password from standard input's first line.")
]
Yes = Annotated[
    bool, typer.Option("--yes", "-y", help="Accept the listed host keys, and make a missing key pair.")
]
Retire = Annotated[
    Path | None,
    typer.Option("--retire", metavar="OLD.pub", help="Remove this key, once the inventory's key logs in."),
]
DryRun = Annotated[bool, typer.Option("--dry-run", "-n", help="Show what would change, and write nothing.")]
LoginTimeout = Annotated[float, seconds("Seconds that each login may take.")]
Parallel = Annotated[
    int,
    typer.Option("--parallel", "-P", metavar="N", callback=_at_least_one, help="How many hosts at a time."),
]


def tail(ctx: typer.Context) -> list[str]:
    return list(ctx.meta.get(TAIL, []))


def open_workspace(
    path: Path | None, selectors: Sequence[str] | None = None, with_hubs: bool = False
) -> tuple[Workspace, list[Host]]:
    workspace = Workspace.open(find_inventory(path))
    workspace.client.on_progress = ProgressLine()
    explain_problems(workspace.inventory.path, workspace.inventory.warnings)
    if not workspace.inventory.hosts:
        note(f"{workspace.inventory.path} has no hosts yet. Add one: fleet add USER@HOST")
    if with_hubs:
        return workspace, select_with_hubs(workspace.inventory, selectors)
    return workspace, select(workspace.inventory, selectors)


def with_profiles(hosts: list[Host]) -> list[Host]:
    chosen = [host for host in hosts if host.settings.profile]
    if hosts and not chosen:
        raise FleetError(
            f"{hosts[0].name} has profile = false, so it has no agent.",
            "Choose another host, or use `fleet run`.",
        )
    return chosen


def open_one(path: Path | None, name: str, with_hubs: bool = False) -> tuple[Workspace, Host]:
    workspace, hosts = open_workspace(path, [name], with_hubs)
    if len(hosts) > 1:
        raise FleetError(
            f"{name} matches {len(hosts)} hosts, and this command takes one.",
            f"Name one, such as {hosts[0].name}.",
        )
    return workspace, with_profiles(hosts)[0]
