"""What Hermes must be told for a hub."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from fleet import files
from fleet.hermes.home import CONFIG, Home, read_config
from fleet.hermes.toolset_kinds import HUB_TOOLSET, LOCAL_TOOLSETS
from fleet.inventory.model import Host, Problem
from fleet.inventory.ranges import fold
from fleet.trees import KeyPath, Tree, lookup, scalars

# No web: any host's output can steer the agent, which could then send what it has read anywhere.
_USUAL_TOOLSETS = ("memory", "skills")
_LISTED_IN_FULL = 50  # hosts
_SUMMARY_LIMIT = 2000  # characters


def needed_settings(table: Tree) -> Tree:
    toolsets = list(dict.fromkeys([HUB_TOOLSET, *table.get("toolsets", _USUAL_TOOLSETS)]))
    # Newer Hermes would hide a plugin's tools behind a search, which costs two more requests.
    return {"toolsets": toolsets, "hermes": {"tools": {"tool_search": {"enabled": "off"}}}}


def toolset_problems(place: KeyPath, table: Tree) -> Iterator[Problem]:
    for name in table.get("toolsets", ()):
        if name in (*LOCAL_TOOLSETS, "all", "*") or name.startswith("hermes"):
            what = f"{name} could run programs on this machine, which a hub never does"
            yield Problem((*place, "toolsets"), what, "Remove it. A hub's own tools reach its hosts.")


def hosts_for_prompt(hosts: Sequence[Host]) -> str:
    if len(hosts) <= _LISTED_IN_FULL:
        return describe_hosts(hosts, with_notes=True)
    summary = describe_hosts(hosts, with_notes=False)[:_SUMMARY_LIMIT]
    return f"{summary}\nThis is a summary. fleet_hosts gives all hosts, with their notes."


def describe_hosts(hosts: Sequence[Host], with_notes: bool) -> str:
    """What several hosts have in common is said once."""
    groups: dict[str, list[str]] = {}
    notes: dict[str, dict[str, None]] = {}
    for host in hosts:
        for group in host.settings.groups:
            groups.setdefault(group, []).append(host.name)
        for note in host.settings.notes:  # whole, since a line may rest on the one above it
            notes.setdefault(note, {})[host.name] = None
    lines = [f"Hosts ({len(hosts)}): {fold(host.name for host in hosts)}"]
    if closed := fold(host.name for host in hosts if host.settings.read_only):
        lines.append(f"Read-only: {closed}")
    lines += [f"@{group}: {fold(names)}" for group, names in groups.items()]
    if with_notes:
        for names, shared in groupby(notes, lambda note: list(notes[note])):
            lines.append(f"Notes on {fold(names)}: " + "\n".join(shared))
    return "\n".join(lines)


def deny_rules(home: Home, hosts: Sequence[Host]) -> set[str]:
    """What the user has forbidden in the default profile, or to these hosts' own agents."""
    configs = [tree for host in hosts for _, tree in host.settings.hermes]
    for folder in (home.root, *(home.profile(host.name) for host in hosts if host.settings.profile)):
        if b"deny" in (files.read_bytes(folder / CONFIG) or b""):  # parsing them all would slow each call
            configs.append(read_config(folder))
    rules = (lookup(config, ("approvals", "deny"), []) for config in configs)
    return {rule.strip() for each in rules for _, rule in scalars(each) if isinstance(rule, str)}
