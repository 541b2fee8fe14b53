"""Aliases of a file that ssh does not read, written out so that they mean the same without it."""

import os
import re
from dataclasses import replace

from fleet.importers import proxy_command
from fleet.importers.login_options import ALGORITHMS, PROXY, ROUTING, LoginOptions, Options
from fleet.importers.unusable import Unusable
from fleet.inventory.address import parse_address
from fleet.ssh.client import Client
from fleet.ssh.keys import filled_in
from fleet.ssh.link import Link
from fleet.ssh.resolver import Unresolvable, paths_in
from fleet.ssh.route import ANY_HOST, Route
from fleet.ssh.user_config import UserConfig, quoted
from fleet.trees import Tree

_PATHS = ("CertificateFile", "IdentityAgent", "PKCS11Provider", "RevokedHostKeys", "SecurityKeyProvider")
_PATH_LISTS = ("GlobalKnownHostsFile", "UserKnownHostsFile")
_WITH_TOKENS = ("CertificateFile", "KnownHostsCommand", "ProxyCommand", "RevokedHostKeys")


def whole_link(client: Client, route: Route) -> Link:
    """The link, also through a ProxyJump that has % tokens."""
    link = client.link(route)
    if "%" not in link.settings.proxyjump:
        return link
    return client.link(replace(route, options=(("proxyjump", link.expand(link.settings.proxyjump)),)))


class OtherConfig:
    """Compares what that file makes of an alias with what the user's own config would."""

    def __init__(self, source: Client, usual: Client, aliases: list[str]) -> None:
        self._source, self._usual = LoginOptions(source), LoginOptions(usual)
        self._aliases = set(aliases)
        system = Client(source.sockets, UserConfig(usual.config.paths[1:]))
        self._defaults = LoginOptions(system).of(ANY_HOST)

    def prefetch(self, links: list[Link]) -> None:
        self._usual.client.prefetch(link.route for link in links)
        self._source.prefetch(link.route for link in links)
        self._usual.prefetch(map(_direct_route, links))

    def table(self, link: Link) -> Tree:
        if self._means_the_same(link):
            return {"address": link.route.address}
        settings = link.settings
        self._check_proxy_command(link)
        route = _direct_route(link)
        table: Tree = {"address": settings.hostname, "user": settings.user}
        if route.port or self._usual.client.settings(route).port != settings.port:
            table["port"] = settings.port
        options = self._lacking(link, route)
        if keys := options.pop("IdentityFile", None):
            table["key"] = self._key(link, keys)
            options.pop("IdentitiesOnly", None)  # a key implies it
        if link.via:
            table["jump"] = ",".join(self._hops(link.via))
        if options:
            table["ssh"] = {name: self._written(link, name, values) for name, values in options.items()}
        return table

    def _means_the_same(self, link: Link) -> bool:
        try:
            usual = whole_link(self._usual.client, Route(link.route.name, link.route.address))
        except Unresolvable:
            return False
        return usual.account == link.account and not any(self._lacking(hop, hop.route) for hop in link.hops)

    def _lacking(self, link: Link, route: Route) -> Options:
        """What the user's config must be told, for `route` to log in as `link` does."""
        wanted, given = self._source.of(link.route), self._usual.of(route)
        lacking = {
            name: values
            for name, values in wanted.items()
            if name not in PROXY
            and values != given.get(name)
            and (name in ROUTING or values != self._defaults.get(name))
        }
        lacking |= {name: [] for name in ROUTING if name in given and name not in wanted}
        if link.via:
            return lacking  # a jump outranks every other proxy
        if "ProxyCommand" in wanted:
            names = ("ProxyCommand", "ProxyUseFdpass")
            lacking |= {name: wanted[name] for name in names if wanted[name] != given.get(name)}
            if "%" in wanted["ProxyCommand"][0] and route != link.route:
                lacking["ProxyCommand"] = wanted["ProxyCommand"]  # %n would be another name
        elif "ProxyCommand" in given or "ProxyJump" in given:
            lacking["ProxyCommand"] = ["none"]
        return lacking

    def _check_proxy_command(self, link: Link) -> None:
        command = link.expand(link.settings.proxycommand)
        proxy_command.refuse_password(command)
        for name in proxy_command.names_for_ssh(command):
            if name in self._aliases and not self._means_the_same(self._alias(name)):
                raise Unusable(f"its route needs {name}, which only that file defines")

    def _alias(self, name: str) -> Link:
        return whole_link(self._source.client, Route(name, name))

    def _hops(self, hop: Link) -> list[str]:
        """The way up to and with this hop. An alias stands for its host, and the first for its jumps too."""
        try:
            name = parse_address(hop.route.name).host
        except ValueError as error:
            raise Unusable(f"jump: {error.args[0]}") from None
        if name in self._aliases:
            alias = self._alias(name)
            if alias.account == hop.account or (hop.route.name == name and not hop.route.options):
                return [name]
            if hop.via and alias.label == hop.label:
                return [*self._hops(hop.via), name]
        settings = hop.settings
        lacking = list(self._lacking(hop, Route(name, settings.hostname, settings.user, settings.port)))
        if not hop.via and settings.proxyjump:
            lacking.append("ProxyJump")
        if lacking:
            raise Unusable(f"its jump {hop.route.name} needs {lacking[0]}, which a jump cannot say")
        if hop.via:
            return [*self._hops(hop.via), hop.label]
        return [hop.label]

    def _key(self, link: Link, keys: list[str]) -> str:
        """The inventory takes one key: of those that exist, the host's own before one for every host."""
        own = self._source.client.own_keys(link.settings)
        paths = [_key_path(link, key) for key in sorted(keys, key=lambda key: key not in own)]
        return next((path for path in paths if os.path.exists(os.path.expanduser(path))), paths[0])

    def _written(self, link: Link, name: str, values: list[str]) -> str | list[str]:
        """From the form that `ssh -G` prints to the form that ssh reads."""
        if not values:
            raise Unusable(f"your own ssh config gives {link.settings.hostname} a {name}, and that file none")
        if name in _WITH_TOKENS:
            values = [_with_alias(link, value) for value in values]
        if name in _PATHS:
            values = [_word(value) for value in values]
        elif name in _PATH_LISTS:
            values = [" ".join(map(_word, paths_in(values[0])))]
        elif name in ALGORITHMS and values[0].startswith(usual := f"{self._defaults[name][0]},"):
            values = ["+" + values[0].removeprefix(usual)]
        if len(values) == 1:
            return values[0]
        return values


def _direct_route(link: Link) -> Route:
    """The route that the inventory would have, before any options."""
    settings = link.settings
    port = None if settings.port == 22 else settings.port
    return Route(link.route.name, settings.hostname, settings.user, port)


def _with_alias(link: Link, text: str) -> str:
    """Fill in the tokens that stand for the alias, which is no longer the address."""
    tokens = {"%n": link.route.address, "%k": link.settings.hostkeyalias or link.route.address}
    return re.sub("%.", lambda match: tokens.get(match[0], match[0]), text)


def _key_path(link: Link, key: str) -> str:
    """An inventory's key has no tokens or variables, and starts from the inventory's folder."""
    if unknown := {token for token in re.findall("%.", key) if filled_in(link, token) == token}:
        raise Unusable(f"the name of its key has {min(unknown)}, which fleet cannot fill in")
    path = filled_in(link, key)
    if path.startswith("~"):
        return path
    return os.path.abspath(path)


def _word(text: str) -> str:
    if re.search(r"""[\s"'\\#]""", text):
        return quoted(text)
    return text
