"""`fleet doctor`."""

import textwrap
from typing import Annotated

from fleet.causes import Cause
from fleet.cli.explain import explain_findings, named, tally
from fleet.cli.finish import finish
from fleet.cli.options import InventoryPath, Json, Quiet, Selectors, open_workspace, seconds, with_profiles
from fleet.cli.output import width
from fleet.cli.progress import ProgressLine
from fleet.cli.tables import print_table


def doctor(
    selectors: Selectors = None,
    inventory: InventoryPath = None,
    timeout: Annotated[
        float | None,
        seconds("Seconds that each model may take: by default 60, or 300 if it may have to load."),
    ] = None,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Will the models, keys and MCP servers work?

    Sends one tiny request to each distinct endpoint, key and model, fallbacks
    included. That spends a few tokens.

    \b
    Example:
      fleet doctor
    """
    from fleet.commands.doctor.command import doctor as run_doctor  # httpx would slow `fleet --help`

    workspace, hosts = open_workspace(inventory, selectors, with_hubs=True)
    with ProgressLine() as progress:
        outcome = run_doctor(workspace.home, with_profiles(hosts), timeout, progress)
    if not (as_json or quiet) and outcome.hosts:
        alike: dict[tuple[str, str], list[str]] = {}
        for result in outcome.hosts:
            alike.setdefault((result.status, result.model or ""), []).append(result.name)
        print_table(
            ("HOST", "STATUS", "MODEL"), [row for key, names in alike.items() for row in _rows(names, *key)]
        )
        explain_findings(outcome.hosts, in_full=(Cause.LOGIN_NEEDED,))
        print(f"\n{tally(outcome.hosts, sum(host.is_hub for host in hosts))}")
    finish(outcome, as_json, quiet=quiet)


def _rows(names: list[str], status: str, model: str) -> list[tuple[str, str, str]]:
    """In a terminal, a long list of hosts goes on in the rows below, and leaves the model its room."""
    lines = [named(names)]
    if columns := width():
        spaced = named(names).replace(",", ", ")
        wrapped = textwrap.wrap(spaced, columns // 3, break_long_words=False, break_on_hyphens=False)
        lines = [line.replace(", ", ",") for line in wrapped]
    return [(lines[0], status, model), *((line, "", "") for line in lines[1:])]
