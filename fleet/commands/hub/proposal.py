"""A hub's tool call on its way to being done."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from fleet.commands.access import Access
from fleet.errors import FleetError
from fleet.inventory.hubs import within
from fleet.inventory.model import Host
from fleet.inventory.ranges import fold
from fleet.inventory.selectors import select
from fleet.workspace import route_to

QUESTION_LIMIT = 20_000  # characters. Nobody reads more before saying yes


@dataclass(frozen=True)
class Proposal:
    """Exactly what will be done on which hosts. A yes covers this and nothing else."""

    what: str  # for the log
    hosts: list[str]
    do: Callable[[Access], str]
    question: str | None = None  # for the user; None if it only reads
    why: str = ""  # why it needs a yes, for the agent
    commands: list[str] = field(default_factory=list)  # for Hermes's deny rules
    only_reads: bool = False  # even without allow_commands, which lets changes through unasked


class Refusal(FleetError):
    """A change that is ruled out, so that the user is not asked."""

    def __init__(self, what: str, reason: str) -> None:
        super().__init__(f"Nothing ran. {reason}")
        self.what = what


class Request:
    """The arguments of one call, read within the hub's own hosts."""

    def __init__(self, hub: Host, args: dict[str, Any], access: Access) -> None:
        self.hub = hub
        self.args = args
        self.access = access
        access.as_root = str(args.get("sudo")).strip().lower() == "true"
        self.inventory = within(access.workspace.inventory, hub)
        self.members = list(self.inventory.hosts.values())

    def text(self, name: str, may_be_empty: bool = False) -> str:
        value = self.args.get(name)
        if not isinstance(value, str) or not (may_be_empty or value.strip()) or "\0" in value:
            raise FleetError(f"{name} must be given, as text.")
        return value

    @cached_property
    def hosts(self) -> list[Host]:
        given = self.args.get("hosts")
        selectors = [given] if isinstance(given, str) else given
        if not isinstance(selectors, list) or not selectors:
            raise FleetError("hosts must list the hosts.", 'For all of them, write ["*"].')
        return self.select([str(selector) for selector in selectors])

    def select(self, selectors: Sequence[str]) -> list[Host]:
        try:
            return select(self.inventory, selectors)
        except FleetError:
            message = f"{' '.join(selectors)} names no host of this hub, or something besides."
            raise FleetError(message, f"It has: {fold(self.inventory.hosts)[:1000]}") from None

    def refuse_read_only(self, what: str, hosts: Sequence[Host], why: str) -> None:
        """The user is not asked about a change that the inventory rules out."""
        if closed := [host.name for host in hosts if host.settings.read_only or self.hub.settings.read_only]:
            self.refuse(what, [host.name for host in hosts], f"{why} On {fold(closed)} you may only read.")

    def change(
        self,
        what: str,
        action: str,
        hosts: Sequence[Host],
        why: str,
        do: Callable[[Access], str],
        details: str,
    ) -> Proposal:
        """A proposal that needs the user's yes."""
        names = [host.name for host in hosts]
        question = f"{action} on {fold(names)}, {self._rights(hosts)}:\n{details}"
        if len(question) > QUESTION_LIMIT:
            self.refuse(what, names, "That is too long to show to the user. Do it in smaller steps.")
        return Proposal(what, names, do, _visible(question), why)

    def _rights(self, hosts: Sequence[Host]) -> str:
        """Where the login is root's, as on Proxmox, it takes no sudo to run as root."""
        logins = self.access.workspace.client.users_and_ports([route_to(host) for host in hosts])
        roots = [host.name for host, login in zip(hosts, logins, strict=True) if login.user == "root"]
        if self.access.as_root or len(roots) == len(hosts):
            return "as ROOT"
        return f"as ROOT on {fold(roots)} and as the login user elsewhere" if roots else "as the login user"

    def refuse(self, what: str, names: list[str], reason: str) -> None:
        self.access.approval = "refused"
        self.access.log_refusal(what, names)
        raise Refusal(what, reason)


def _visible(text: str) -> str:
    """No control character may hide a part of what the user agrees to."""
    return "".join(each if each.isprintable() or each in "\n\t" else ascii(each)[1:-1] for each in text)
