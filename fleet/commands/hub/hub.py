"""One hub, for as long as its Hermes runs: its inventory, its connections and its open questions."""

import os
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from fleet.commands.access import Access
from fleet.commands.hub import tools, writing
from fleet.commands.hub.proposal import Proposal, Refusal, Request
from fleet.errors import FleetError
from fleet.event import Event
from fleet.inventory.model import InventoryError
from fleet.log.store import Approval
from fleet.parallel import in_parallel
from fleet.plugin.profile import FleetProfile
from fleet.profiles.record import read_record
from fleet.ssh.masters import Masters
from fleet.ssh.resolver import Unresolvable
from fleet.ssh.user_config import UserConfig
from fleet.workspace import Workspace, route_to

_RETRY_AFTER = 5  # seconds
_BETWEEN_LOGINS = 0.05  # seconds at most, so that a slow or silent host holds up no other

_TOOLS: dict[str, Callable[[Request], Proposal | str]] = {
    "fleet_hosts": tools.list_hosts,
    "fleet_run": tools.run,
    "fleet_write": writing.write,
    "fleet_copy": tools.copy_between,
    "fleet_ask": tools.ask_agents,
}


class Hub:
    """A tool call has two steps.

    `propose` fixes exactly what would be done, and `conclude` does it or drops it.
    """

    def __init__(self, profile: FleetProfile) -> None:
        self._profile = profile
        self._lock = threading.Lock()
        self._proposals: dict[str, tuple[Proposal, Access]] = {}
        self._opened: tuple[object, Workspace] | None = None
        self._masters: Masters | None = None
        destination = profile.destination
        # As at the sync, whatever started Hermes. The agents of `fleet_ask` inherit these.
        os.environ.update(
            HOME=destination.home, HERMES_HOME=destination.root, FLEET_SOCKET_DIR=destination.sockets
        )
        os.environ["FLEET_SSH_CONFIG"] = (
            destination.ssh_configs[0] if len(destination.ssh_configs) == 1 else ""
        )

    def connect(self, stop: Event) -> None:
        """While the user types. The logins are spread out, since all at once would slow Hermes's start."""
        request = self._request({}, stop)
        client, masters = request.access.workspace.client, request.access.masters
        routes = [route_to(host) for host in request.members][: tools.HOSTS_AHEAD]
        client.prefetch(routes)
        turn = threading.Lock()

        def log_in(number: int) -> None:
            try:
                link = client.link(routes[number])
            except Unresolvable:
                return  # the first command for that host says so
            has_turn = turn.acquire(timeout=number * _BETWEEN_LOGINS)
            try:
                if not masters.ensure(link, stop).failure:
                    masters.spares.prepare([link])
            finally:
                if has_turn:
                    turn.release()

        in_parallel(log_in, range(len(routes)), len(routes), stop)

    def propose(self, tool: str, args: dict[str, Any], stop: Event) -> dict[str, Any]:
        try:
            request = self._request(args, stop)
            proposal = _TOOLS[tool](request)
        except Refusal as refusal:
            return {"text": _explained(refusal), "refused": refusal.what}
        except FleetError as error:
            return {"text": _explained(error)}
        if isinstance(proposal, str):
            return {"text": proposal}
        ticket = os.urandom(8).hex()
        self._proposals[ticket] = proposal, request.access
        return {
            "ticket": ticket,
            "what": proposal.what,
            "commands": proposal.commands,
            "question": proposal.question,
            "why": proposal.why,
        }

    def conclude(self, ticket: str, approval: Approval, stop: Event) -> str:
        proposal, access = self._proposals.pop(ticket)
        access = replace(access, stop=stop, approval=approval)
        if approval not in ("reads", "approved"):
            access.log_refusal(proposal.what, proposal.hosts)
            return ""
        try:
            return proposal.do(access)
        except FleetError as error:
            return _explained(error)
        finally:
            if not proposal.only_reads:
                access.masters.spares.close()  # the change may concern what a shell reads when it starts

    def _request(self, args: dict[str, Any], stop: Event) -> Request:
        with self._lock:
            workspace = self._workspace()
            self._masters = self._masters or Masters(workspace.client, retry_after=_RETRY_AFTER)
            self._masters.client = workspace.client
        hub = workspace.inventory.hubs.get(self._profile.name)
        if hub is None:
            raise FleetError(f"{workspace.inventory.path} no longer has the hub {self._profile.name}.")
        return Request(hub, args, Access(workspace, self._masters, stop, who=f"hub {hub.name}"))

    def _workspace(self) -> Workspace:
        """Read again when the inventory or the ssh config has changed."""
        record = read_record(self._profile.folder)
        if record is None:
            raise FleetError("The hub's record is lost.", "Run: fleet sync")
        path, config = Path(record.inventory), UserConfig.of_user()
        stamp = path.read_bytes() if path.exists() else None, config.fingerprint
        if self._opened is None or self._opened[0] != stamp or config.volatile:
            self._opened = stamp, Workspace.open(path)
        return self._opened[1]


def _explained(error: FleetError) -> str:
    if isinstance(error, InventoryError):
        return f"Error: {error.message} Nothing ran. Tell the user, to whom `fleet list` shows the mistakes."
    return f"Error: {error.message} {error.fix}".rstrip()
