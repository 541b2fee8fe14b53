"""Work out each host's chain of jump hosts."""

from fleet.inventory.address import parse_address
from fleet.inventory.hosts import Jump
from fleet.inventory.model import Address, Host, Problem

HOP_LIMIT = 10

Hops = tuple[Host | Address, ...]


def link_jumps(hosts: dict[str, Host], offers: dict[str, list[Jump]], problems: list[Problem]) -> None:
    parsed: dict[Jump, Hops] = {}

    def hops(name: str) -> Hops:
        """The hops of the strongest offer. Their first may have jumps of its own."""
        if not offers[name]:
            return ()
        jump = offers[name][0]
        if jump not in parsed:
            parsed[jump] = _parse(jump, hosts, problems)
        return parsed[jump]

    def follow(host: Host) -> tuple[Hops, list[Host]]:
        """The host's whole chain, and the hosts whose jump gave it."""
        chain, owners = hops(host.name), [host]
        while chain and isinstance(first := chain[0], Host) and len(chain) <= HOP_LIMIT:
            if first in owners or not hops(first.name):
                break
            owners.append(first)
            chain = hops(first.name) + chain
        return chain, owners

    def inherits(host: Host) -> bool:
        return bool(offers[host.name]) and offers[host.name][0].inherited

    for host in hosts.values():
        while inherits(host) and any(_is(hop, host) for hop in hops(host.name)):
            offers[host.name] = offers[host.name][1:]
    for host in filter(inherits, hosts.values()):
        chain, owners = follow(host)
        # With two inherited jumps in one loop, either could be the one to drop.
        if host in chain and not any(map(inherits, owners[1:])):
            offers[host.name] = offers[host.name][1:]
    for host in hosts.values():
        chain, owners = follow(host)
        if host in chain:
            loop = " -> ".join(owner.name for owner in (*owners, host))
            fix = "Set jump = false on the host that you reach directly."
            problems.append(Problem(offers[host.name][0].place, f"the jumps form a loop: {loop}", fix))
        elif len(chain) > HOP_LIMIT:
            what = f"the route has more than the limit of {HOP_LIMIT} jumps"
            problems.append(Problem(offers[host.name][0].place, what, "Shorten it."))
        else:
            host.jumps = chain


def _is(hop: Host | Address, host: Host) -> bool:
    if isinstance(hop, Host):
        return hop is host
    return hop.host.lower() == host.address.lower() and (hop.port or 22) == (host.port or 22)


def _parse(jump: Jump, hosts: dict[str, Host], problems: list[Problem]) -> Hops:
    if not jump.value:
        return ()
    try:
        hops = tuple(hosts.get(part.strip().lower()) or parse_address(part) for part in jump.value.split(","))
    except ValueError as error:
        problems.append(Problem(jump.place, *error.args))
        return ()
    for hop in hops:
        named = hosts.get(hop.host.lower()) if isinstance(hop, Address) else None
        if named and named.address.lower() != named.name:
            what = f"{named.name} is an inventory host, but with a user or port it would be looked up by name"
            fix = f'Write "{named.name}" alone, or use its address, {named.address}.'
            problems.append(Problem(jump.place, what, fix))
    return hops


def names_in_jumps(hosts: list[Host]) -> set[str]:
    """The jumps that are no host of the inventory. A new host with such a name would capture that jump."""
    return {hop.host.lower() for host in hosts for hop in host.jumps if isinstance(hop, Address)}
