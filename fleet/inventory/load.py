"""Find and read the inventory, reporting all of its mistakes at once."""

import os
from pathlib import Path

from fleet import files
from fleet.errors import FleetError, nearest, suggest
from fleet.inventory.hosts import Jump, Layer, hosts_of, jumps_of, settings_of
from fleet.inventory.hubs import HUB_LIMIT, hub_of
from fleet.inventory.jumps import link_jumps
from fleet.inventory.model import HOST_LIMIT, Host, Inventory, InventoryError, Problem, Rules
from fleet.inventory.schema import KEYS
from fleet.inventory.tables import clean_table, lower_keys
from fleet.inventory.toml_text import read_toml
from fleet.trees import KeyPath, Tree

_SECTIONS = ("defaults", "groups", "hosts", "hubs")
_LOCAL = Path("inventory.toml")


def locate(given: Path | None) -> Path:
    """Where the inventory is, or where a new one belongs."""
    return named_or_present(given) or _LOCAL


def named_or_present(given: Path | None) -> Path | None:
    if named := given or os.environ.get("FLEET_INVENTORY"):
        return Path(os.path.expanduser(named))
    shared = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "fleet", "inventory.toml")
    return next(filter(Path.exists, (_LOCAL, shared)), None)


def load(path: Path, rules: Rules) -> Inventory:
    try:
        text = files.read_text(path)
    except OSError as error:
        raise FleetError(
            f"Cannot read {path}: {error.strerror}.", "Name the inventory's file with -i."
        ) from None
    if text is None:
        fix = "Start one with `fleet add USER@HOST` or `fleet import ssh-config`, or name yours with -i."
        raise FleetError(f"There is no inventory at {path}.", fix)
    return parse(text, path, rules)


def parse(text: str, path: Path, rules: Rules) -> Inventory:
    return from_tables(read_toml(text, path), path, rules)


def from_tables(raw_document: Tree, path: Path, rules: Rules) -> Inventory:
    problems: list[Problem] = []
    document = lower_keys((), raw_document, problems)
    for key in [key for key in document if key not in _SECTIONS]:
        fix = "Put it under [defaults]." if key in KEYS else f"A host's table is [hosts.{key}]."
        problems.append(Problem((key,), "unknown section", suggest(key, _SECTIONS, fix)))

    def layer(place: KeyPath, raw: object) -> Layer:
        table = clean_table(place, raw, rules, problems)
        problems.extend(rules.check_table(place, table))
        return place, table

    defaults = layer(("defaults",), document.get("defaults", {}))
    groups = {
        name: layer(("groups", name), raw)
        for name, raw in lower_keys(("groups",), document.get("groups", {}), problems).items()
    }
    tables = document.get("hosts", {})
    if not isinstance(tables, dict):
        problems.append(Problem(("hosts",), "this must be a table", "Write [hosts.NAME] for each host."))
        tables = {}

    folder = path.resolve().parent
    hosts: dict[str, Host] = {}
    offers: dict[str, list[Jump]] = {}
    members: dict[str, list[str]] = {name: [] for name in groups}
    for typed, raw in tables.items():
        own = layer(("hosts", typed), raw)
        listed = dict.fromkeys(own[1].get("groups", ()))
        layers = [defaults, *(groups[name] for name in listed if name in groups), own]
        settings, jumps = settings_of(layers, folder), jumps_of(layers)
        problems.extend(rules.check_settings(settings))
        for host in hosts_of(layers, settings, problems):
            problems.extend(_name_problems(host, hosts, rules))
            hosts[host.name], offers[host.name] = host, jumps
            for group in settings.groups:
                members.setdefault(group, []).append(host.name)
        if len(hosts) > HOST_LIMIT or len(problems) > HOST_LIMIT:
            problems.append(
                Problem(own[0], f"this passes the limit of {HOST_LIMIT:,} hosts", "Split the file.")
            )
            raise InventoryError(path, problems[-1:] if len(hosts) > HOST_LIMIT else problems[:-1])
    link_jumps(hosts, offers, problems)
    problems.extend(_rename_problems(hosts))
    problems.extend(_unused_groups(members, groups))

    inventory = Inventory(path, hosts, members, [], {})
    hub_tables = lower_keys(("hubs",), document.get("hubs", {}), problems)
    if len(hub_tables) > HUB_LIMIT:
        raise InventoryError(path, [Problem(("hubs",), f"the limit is {HUB_LIMIT} hubs", "Remove some.")])
    for name, raw in hub_tables.items():
        hub = hub_of(layer(("hubs", name), raw), defaults, inventory, folder, rules, problems)
        problems.extend(rules.check_settings(hub.settings))
        inventory.hubs[name] = hub

    problems = list(dict.fromkeys(problems))
    if mistakes := [problem for problem in problems if problem.fatal]:
        raise InventoryError(path, mistakes)
    inventory.warnings.extend(problems)
    return inventory


def _name_problems(host: Host, earlier: dict[str, Host], rules: Rules) -> list[Problem]:
    place = host.settings.place
    if other := earlier.get(host.name):
        what = f"{host.name} is also defined by hosts.{other.settings.place[1]} (letter case does not count)"
        return [Problem(place, what, "Rename one, or merge the two tables.")]
    if host.settings.profile and (fault := rules.check_name(host.name)):
        return [Problem(place, fault, f'Call it {host.name}-host, with address = "{host.address}".')]
    return []


def _rename_problems(hosts: dict[str, Host]) -> list[Problem]:
    problems, claimed = [], set()
    for host in hosts.values():
        if (earlier := host.renamed_from) is None:
            continue
        place = (*host.settings.place, "renamed_from")
        if earlier in hosts:
            fix = "Sync the rename first; then remove renamed_from and use the old name again."
            problems.append(Problem(place, f"{earlier} is still a host in this inventory", fix))
        elif earlier in claimed:
            problems.append(Problem(place, f"another host is also renamed from {earlier}", "Keep one."))
        claimed.add(earlier)
    return problems


def _unused_groups(members: dict[str, list[str]], groups: dict[str, Layer]) -> list[Problem]:
    """A group needs no table, so a slip in its name would silently drop the table's settings."""
    bare = [name for name in members if name not in groups][:100]
    return [
        Problem(
            ("groups", name), f"no host is in this group, but some are in {other}", "Is one misspelt?", False
        )
        for name in groups
        if not members[name] and (other := nearest(name, bare, cutoff=0.65))
    ]
