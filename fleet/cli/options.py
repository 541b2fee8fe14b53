"""Arguments and options that several commands share, so that they agree."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from fleet.cli.explain import explain_problems
from fleet.cli.output import note
from fleet.cli.progress import ProgressLine
from fleet.errors import FleetError
from fleet.inventory.model import Host
from fleet.inventory.selectors import select
from fleet.workspace import Workspace

_TAIL = "fleet.tail"


def _complete(ctx: typer.Context, incomplete: str) -> list[str]:
    try:
        named = ctx.params.get("inventory")
        inventory = Workspace.open(Path(named) if named else None).inventory
    except (FleetError, OSError):
        return []
    done = incomplete[: max(incomplete.rfind(","), incomplete.rfind("!")) + 1]
    return [done + name for name in (*inventory.hosts, *(f"@{group}" for group in inventory.groups))]


def _seconds(value: float | None) -> float | None:
    if value is not None and not 0 < value <= 1_000_000:
        raise typer.BadParameter("give a number of seconds above 0, up to 1000000.")
    return value


def seconds(help: str, *names: str) -> Any:
    return typer.Option(*names or ["--timeout"], metavar="S", callback=_seconds, help=help)


Selectors = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="SEL",
        autocompletion=_complete,
        show_default=False,
        help="Names, globs, ranges or @groups; !x takes away. Default: all hosts.",
    ),
]
Words = Annotated[
    list[str], typer.Argument(metavar="SEL... PROMPT", autocompletion=_complete, show_default=False)
]
OneHost = Annotated[str, typer.Argument(metavar="HOST", autocompletion=_complete, show_default=False)]
InventoryPath = Annotated[
    Path | None,
    typer.Option("--inventory", "-i", metavar="FILE", show_default=False, help="The inventory to use."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")]
DryRun = Annotated[bool, typer.Option("--dry-run", "-n", help="Show what would change, and write nothing.")]
LoginTimeout = Annotated[float, seconds("Seconds that each login may take.")]
Parallel = Annotated[
    int, typer.Option("--parallel", "-P", metavar="N", min=1, help="How many hosts at a time.")
]


class CommandWithTail(TyperCommand):
    """Keeps the words after `--` apart from the selectors before it."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "-- COMMAND" if self.name == "run" else "[-- ARGS]"]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if "--" in args:
            split = args.index("--")
            args, ctx.meta[_TAIL] = args[:split], args[split + 1 :]
        return super().parse_args(ctx, args)


def tail(ctx: typer.Context) -> list[str]:
    return list(ctx.meta.get(_TAIL, []))


def open_workspace(path: Path | None, selectors: Sequence[str] | None = None) -> tuple[Workspace, list[Host]]:
    workspace = Workspace.open(path)
    workspace.client.on_progress = ProgressLine()
    explain_problems(workspace.inventory.path, workspace.inventory.warnings)
    if not workspace.inventory.hosts:
        note(f"{workspace.inventory.path} has no hosts yet. Add one there, or run: fleet import ssh-config")
    return workspace, select(workspace.inventory, selectors)


def with_profiles(hosts: list[Host]) -> list[Host]:
    chosen = [host for host in hosts if host.settings.profile]
    if hosts and not chosen:
        raise FleetError(
            f"{hosts[0].name} has profile = false, so it has no agent.",
            "Choose another host, or use `fleet run`.",
        )
    return chosen


def open_one(path: Path | None, name: str) -> tuple[Workspace, Host]:
    workspace, hosts = open_workspace(path, [name])
    if len(hosts) > 1:
        raise FleetError(
            f"{name} matches {len(hosts)} hosts, and this command takes one.",
            f"Name one, such as {hosts[0].name}.",
        )
    return workspace, with_profiles(hosts)[0]
