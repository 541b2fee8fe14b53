"""The inventory's hosts as the core sees them, in the test's own process."""

import contextlib

from fleet.event import Event
from fleet.ssh.masters import Masters
from fleet.ssh.remote import Remote
from fleet.workspace import Workspace, route_to


@contextlib.contextmanager
def remotes(**options):
    workspace = Workspace.open(None)
    masters = Masters(workspace.client, **options)
    with Event() as stop:
        yield {
            name: Remote(masters, workspace.client.link(route_to(host)), stop)
            for name, host in workspace.inventory.hosts.items()
        }
