"""`fleet export`."""

import contextlib
import sys
from typing import Annotated, Literal

import typer

from fleet.cli.explain import explain_findings
from fleet.cli.options import (
    InventoryPath,
    OneHost,
    open_one,
)
from fleet.cli.output import note
from fleet.commands.export import export_to_fabric
from fleet.errors import FleetError


def export(
    kind: Annotated[Literal["nemo-fabric"], typer.Argument(metavar="nemo-fabric")],
    host: OneHost,
    inventory: InventoryPath = None,
) -> None:
    """Print a NeMo Fabric config that works on a host.

    It is a Python module, so that it can refuse to run once the profile has gone.

    \b
    Example:
      fleet export nemo-fabric nas > nas_agent.py
    """
    result = export_to_fabric(*open_one(inventory, host))
    with contextlib.redirect_stdout(sys.stderr):
        explain_findings([result])
    if result.text is None:
        raise FleetError("Nothing was exported.", exit_code=1)
    print(result.text, end="")
    note(
        "Warning: Fabric applies no approvals. "
        f"Its agent can run any command on {result.name} without asking."
    )
