"""Hosts from an ssh config. Each alias stays the address, so that OpenSSH goes on resolving it."""

import re
from pathlib import Path

from fleet.errors import FleetError
from fleet.importers.found import Found, Harvest
from fleet.inventory.address import parse_address
from fleet.ssh.client import Client
from fleet.ssh.link import Link
from fleet.ssh.route import Route
from fleet.ssh.sockets import SocketFolder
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
    source = Client(
        SocketFolder("import", client.sockets.path), UserConfig([path.absolute(), *client.config.paths[1:]])
    )
    source.on_progress = client.on_progress
    result = Harvest(aliases_jumps=True)
    routes = [Route(alias, alias) for alias in _aliases(UserConfig([path.absolute()]), result)]
    aliases = {route.name for route in routes}
    source.prefetch(routes)
    client.prefetch(routes)
    accounts: dict[object, str] = {}
    for route in routes:
        link = source.link(route)
        keys = source.own_keys(link.settings)
        if _FORGE.search(link.settings.hostname) or link.settings.user == "git":
            result.skipped.append((route.name, "a git forge"))
        elif (first := accounts.setdefault(link.account, route.name)) != route.name:
            result.skipped.append((route.name, f"the same machine and account as {first}"))
            result.same_as[route.name] = first
        elif (usual := client.link(route)).account == link.account and client.own_keys(
            usual.settings
        ) == keys:
            result.hosts.append(Found(route.name, {"address": route.address}))
        # In a file that ssh does not read, an alias would mean another machine, or none.
        elif word := _foreign_alias(link, source, client, aliases):
            result.skipped.append((route.name, f"its route needs {word}, which only that file defines"))
        else:
            result.hosts.append(Found(route.name, _spelled_out(link, keys)))
    return result


def _foreign_alias(link: Link, source: Client, client: Client, aliases: set[str]) -> str | None:
    """A word in the route that the inventory could not resolve as the file does."""
    settings = link.settings
    in_command = (word for word in re.findall(r"[\w.-]+", settings.proxycommand) if word in aliases)
    hops = (parse_address(hop).host for hop in settings.proxyjump.split(",") if hop and "%" not in hop)
    for word in (*in_command, *(hop for hop in hops if hop not in aliases)):
        if source.link(Route(word, word)).account != client.link(Route(word, word)).account:
            return word
    return None


def _aliases(config: UserConfig, result: Harvest) -> list[str]:
    for path in config.files:
        if re.search(rb"\r[ \t]*\S", path.read_bytes()):
            message = f"{path} has lines that end in CR alone, which ssh reads as one line."
            raise FleetError(message, "Save it with Unix or Windows line ends.")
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


def _spelled_out(link: Link, keys: list[str]) -> Tree:
    settings = link.settings
    table: Tree = {"address": settings.hostname, "user": settings.user}
    if settings.port != 22:
        table["port"] = settings.port
    if keys:
        table["key"] = link.expand(keys[0])
    if settings.proxycommand:
        table["ssh"] = {"ProxyCommand": settings.proxycommand.replace("%n", link.route.address)}
    if settings.proxyjump:
        table["jump"] = link.expand(settings.proxyjump)
    return table
