"""`fleet connect`."""

from fleet.cli.explain import explain_findings, named
from fleet.cli.finish import finish
from fleet.cli.options import InventoryPath, Json, LoginTimeout, Selectors, open_workspace
from fleet.cli.output import note, say
from fleet.commands.connect import connect as run_connect
from fleet.ssh.login import DEFAULT_TIMEOUT


def connect(
    selectors: Selectors = None,
    inventory: InventoryPath = None,
    timeout: LoginTimeout = DEFAULT_TIMEOUT,
    as_json: Json = False,
) -> None:
    """Open connections that need a passphrase, touch or code.

    Hermes, check and run use them until `fleet disconnect`.

    \b
    Example:
      fleet connect nas
    """
    workspace, hosts = open_workspace(inventory, selectors)
    outcome = run_connect(workspace, hosts, timeout, lambda name: note(f"Connecting to {name}..."))
    if not as_json:
        if opened := [result.name for result in outcome.hosts if result.connected]:
            say(f"Connected until `fleet disconnect`: {named(opened)}")
        explain_findings(outcome.hosts)
    finish(outcome, as_json)
