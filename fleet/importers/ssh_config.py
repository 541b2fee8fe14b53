"""Hosts from an ssh config. Each alias stays the address, so that OpenSSH goes on resolving it."""

import re
from pathlib import Path

from fleet.errors import FleetError
from fleet.importers.found import Found, Harvest
from fleet.importers.line_ends import refuse_lone_cr
from fleet.importers.other_config import OtherConfig, whole_link
from fleet.importers.unusable import Unusable
from fleet.inventory.address import parse_address
from fleet.ssh.client import Client
from fleet.ssh.link import Link
from fleet.ssh.resolver import Unresolvable
from fleet.ssh.route import ANY_HOST, Route
from fleet.ssh.sockets import SocketFolder
from fleet.ssh.user_config import UserConfig

_FORGE = re.compile(
    r"(^|\.)(github\.com|gitlab\.com|bitbucket\.org|codeberg\.org|sr\.ht|gitee\.com|dev\.azure\.com"
    r"|visualstudio\.com|hf\.co|huggingface\.co|aur\.archlinux\.org|heroku\.com)$|^git-codecommit\."
)
_OWN_GITLAB = re.compile(r"((alt)?ssh\.)?gitlab\.", re.IGNORECASE)
_GERRIT_PORT = 29418


def harvest(client: Client, path: Path | None) -> Harvest:
    path = path or client.config.paths[0]
    if not path.is_file():
        raise FleetError(
            f"There is no ssh config at {path}.", "Name the file, or add a host: fleet add USER@HOST"
        )
    source = Client(
        SocketFolder("import", client.sockets.path), UserConfig([path.absolute(), *client.config.paths[1:]])
    )
    source.on_progress = client.on_progress
    result = Harvest(jumps_name_own_hosts=True)
    aliases = _aliases(UserConfig([path.absolute()]), result)
    links = _machines(source, aliases, result)
    if path.absolute() == client.config.paths[0]:
        result.hosts = [Found(link.route.name, {"address": link.route.address}) for link in links]
        return result
    # In a file that ssh does not read, an alias would mean another machine, or none.
    other = OtherConfig(source, client, aliases)
    other.prefetch(links)
    for link in links:
        try:
            result.hosts.append(Found(link.route.name, other.table(link)))
        except Unusable as reason:
            result.skipped.append((link.route.name, str(reason)))
        except Unresolvable as error:
            result.skipped.append((link.route.name, error.message))
    return result


def _machines(source: Client, aliases: list[str], result: Harvest) -> list[Link]:
    """One link for each machine and account. The other aliases are noted as skipped."""
    routes = [Route(alias, alias) for alias in aliases]
    source.settings(ANY_HOST)  # a fault in the whole file ends the import, and one alias's does not
    source.prefetch(routes)
    links: dict[object, Link] = {}
    for route in routes:
        try:
            link = whole_link(source, route)
        except Unresolvable as error:
            result.skipped.append((route.name, error.message))
            continue
        if _is_forge(link):
            result.skipped.append((route.name, "a git forge"))
        elif (first := links.setdefault(link.account, link).route.name) != route.name:
            result.skipped.append((route.name, f"the same machine and account as {first}"))
            result.same_as[route.name] = first
    return list(links.values())


def _is_forge(link: Link) -> bool:
    settings = link.settings
    return (
        settings.user == "git"
        or settings.port == _GERRIT_PORT
        or _FORGE.search(settings.hostname) is not None
        or any(_OWN_GITLAB.match(name) for name in (settings.hostname, link.route.name))
    )


def _aliases(config: UserConfig, result: Harvest) -> list[str]:
    for path in config.files:
        refuse_lone_cr(path, "ssh")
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
