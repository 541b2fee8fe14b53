"""A route to a host, and the one function that turns it into ssh options."""

import hashlib
from dataclasses import dataclass, field

from fleet.ssh.user_config import quoted_path

PERSIST_SECONDS = 300

# With any of these, the address alone does not say which machine is meant.
_ROUTING = frozenset({"proxycommand", "hostname", "bindaddress", "bindinterface", "canonicalizehostname"})


@dataclass(frozen=True, slots=True)
class Route:
    """How to reach a host, as far as the inventory says. The ssh config supplies the rest."""

    name: str
    address: str
    user: str | None = None
    port: int | None = None
    key: str | None = None
    options: tuple[tuple[str, str], ...] = ()  # names in lower case
    via: "Route | None" = None
    optional: bool = field(default=False, compare=False)  # the host may be asleep

    @property
    def hops(self) -> list["Route"]:
        return [*(self.via.hops if self.via else []), self]

    @property
    def indirect(self) -> bool:
        return self.via is not None or any(
            name in _ROUTING or name == "proxyjump" for name, _ in self.options
        )

    def arguments(self) -> list[str]:
        """The options that state this last hop. They outrank every config file."""
        options = list(self.options)
        if self.key:
            options += [("identityfile", quoted_path(self.key)), ("identitiesonly", "yes")]
        if any(name in ("localforward", "remoteforward", "dynamicforward") for name, _ in options):
            options.append(("clearallforwardings", "no"))
        if self.via:
            options.insert(0, ("proxyjump", "none"))
        if self.via or any(name == "proxycommand" for name, _ in options):
            options.append(("hostkeyalias", self._host_key_alias()))
        return [
            *(["-l", self.user] if self.user else []),
            *(["-p", str(self.port)] if self.port else []),
            *(word for name, value in options for word in ("-o", f"{name}={value}")),
        ]

    def question(self) -> list[str]:
        """The arguments with which `ssh -G` resolves this last hop."""
        return [*self.arguments(), "--", self.address]

    def _host_key_alias(self) -> str:
        """A private address is another machine behind each jump host, so the way there is in the name."""
        way = [
            (hop.address.lower(), hop.port or 22, [pair for pair in hop.options if pair[0] in _ROUTING])
            for hop in self.hops
        ]
        return f"{self.address.lower().replace(':', '-').replace('%', '-')}.via-{short_hash(way, 10)}"


def short_hash(value: object, length: int) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:length]


# No ssh config names it, so it resolves to what the config says of every host.
ANY_HOST = Route("", "unmentioned.fleet.invalid")
