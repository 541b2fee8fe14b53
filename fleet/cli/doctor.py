"""`fleet doctor`."""

from typing import Annotated

from fleet.causes import Cause
from fleet.cli.explain import explain_findings, named, tally
from fleet.cli.finish import finish
from fleet.cli.options import InventoryPath, Json, Selectors, open_workspace, seconds, with_profiles
from fleet.cli.progress import ProgressLine
from fleet.cli.tables import print_table


def doctor(
    selectors: Selectors = None,
    inventory: InventoryPath = None,
    timeout: Annotated[float, seconds("Seconds that each model may take.")] = 15,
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

    workspace, hosts = open_workspace(inventory, selectors)
    with ProgressLine() as progress:
        outcome = run_doctor(workspace.home, with_profiles(hosts), timeout, progress)
    if not as_json and outcome.hosts:
        alike: dict[tuple[str, str], list[str]] = {}
        for result in outcome.hosts:
            alike.setdefault((result.status, result.model or ""), []).append(result.name)
        print_table(("HOST", "STATUS", "MODEL"), [(named(names), *rest) for rest, names in alike.items()])
        explain_findings(outcome.hosts, in_full=(Cause.LOGIN_NEEDED,))
        print(f"\n{tally(outcome.hosts)}")
    finish(outcome, as_json)
