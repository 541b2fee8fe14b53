"""Hosts from an ssh config. Each alias stays the address, so that OpenSSH goes on resolving it."""

import re
from pathlib import Path

from fleet.errors import FleetError
from fleet.importers.found import Found, Harvest
from fleet.inventory.address import parse_address
from fleet.ssh.client import Client
from fleet.ssh.resolver import Resolved
from fleet.ssh.route import Route
from fleet.ssh.user_config import UserConfig
from fleet.trees import Tree

_FORGE = re.compile(
    r"(^|\.)(github\.com|gitlab\.com|bitbucket\.org|codeberg\.org|sr\.ht|gitee\.com|dev\.azure\.com"
    r"|visualstudio\.com|hf\.co|huggingface\.co|aur\.archlinux\.org|heroku\.com)$|^git-codecommit\."
)


def harvest(client: Client, path: Path | None) -> Harvest:
    path = path or client.config.paths[0]
    if not path.is_file():
        raise FleetError(
            f"There is no ssh config at {path}.", "Name the file, or list your hosts: fleet init USER@HOST"
        )
    source = Client("import", UserConfig([path.absolute(), *client.config.paths[1:]]), client.sockets)
    result = Harvest(aliases_jumps=True)
    routes = [Route(alias, alias) for alias in _aliases(UserConfig([path.absolute()]), result)]
    source.prefetch(routes)
    client.prefetch(routes)
    machines: dict[object, str] = {}
    for route in routes:
        settings = source.settings(route)
        machine = _machine(settings)
        if _FORGE.search(settings.hostname) or settings.user == "git":
            result.skipped.append((route.name, "a git forge"))
        elif machine in machines:
            result.skipped.append((route.name, f"the same machine and account as {machines[machine]}"))
            result.same_as[route.name] = machines[machine]
        else:
            machines[machine] = route.name
            # In a file that ssh does not read, the alias would mean another machine, or none.
            usual, keys = client.settings(route), source.own_keys(settings)
            known = _machine(usual) == machine and client.own_keys(usual) == keys
            table = {"address": route.address} if known else _spelled_out(settings, keys)
            result.hosts.append(Found(route.name, table))
    return result


def _aliases(config: UserConfig, result: Harvest) -> list[str]:
    aliases: dict[str, None] = {}
    for line in config.host_lines:
        negated = {word[1:] for word in line if word.startswith("!")}
        for word in line:
            if word.startswith("!") or word in negated or word == "*":
                continue
            if "*" in word or "?" in word:
                result.skipped.append((word, "a pattern, not one host"))
            elif _is_plain(word):
                aliases[word] = None
            else:
                result.skipped.append((word, "not usable as an address"))
    return list(aliases)


def _is_plain(alias: str) -> bool:
    try:
        return parse_address(alias).host == alias
    except ValueError:
        return False


def _machine(settings: Resolved) -> object:
    return settings.hostname, settings.port, settings.user, settings.proxyjump, settings.proxycommand


def _spelled_out(settings: Resolved, keys: list[str]) -> Tree:
    table: Tree = {"address": settings.hostname, "user": settings.user}
    if settings.port != 22:
        table["port"] = settings.port
    if keys:
        table["key"] = keys[0]
    if settings.proxycommand:
        table["ssh"] = {"ProxyCommand": settings.proxycommand}
    if settings.proxyjump:
        table["jump"] = settings.proxyjump
    return table
