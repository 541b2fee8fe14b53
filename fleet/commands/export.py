"""`fleet export`: a profile as a config for another program."""

from dataclasses import dataclass

from fleet.commands.check.local import LocalCheck
from fleet.hermes.fabric import fabric_module
from fleet.inventory.model import Host
from fleet.results import HostResult
from fleet.workspace import Workspace


@dataclass(slots=True)
class ExportResult(HostResult):
    """The exported text, unless something is wrong with the profile."""

    text: str | None = None


def export_to_fabric(workspace: Workspace, host: Host) -> ExportResult:
    workspace.targets([host])  # raises if ssh rejects the host's settings
    result = ExportResult(host.name, LocalCheck(workspace, [host]).findings(host.name))
    if result.status != "fail":
        result.text = fabric_module(workspace.home.profile(host.name))
    return result
