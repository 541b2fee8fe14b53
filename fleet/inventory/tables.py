"""Turn one table as typed into a clean one, noting each mistake and going on without it."""

from fleet.errors import suggest
from fleet.inventory.model import Problem, Rules
from fleet.inventory.schema import HUB_KEYS, KEYS
from fleet.inventory.values import Mistakes, attempt
from fleet.trees import KeyPath, Tree

_OWN_KEYS = {"user": "user", "port": "port", "identityfile": "key", "proxyjump": "jump"}
_OTHER_WORDS = {"host": "address", "hostname": "address", "ip": "address", "username": "user", **_OWN_KEYS}
RESERVED_SSH = frozenset(
    {"host", "match", "include", "controlmaster", "controlpath", "controlpersist", "batchmode"}
    | {"remotecommand", "requesttty", "sessiontype", "stdinnull", "forkafterauthentication"}
)


def lower_keys(place: KeyPath, raw: object, problems: list[Problem]) -> Tree:
    if not isinstance(raw, dict):
        fix = f"Start it with a [{'.'.join(place)}] line, with single brackets."
        problems.append(Problem(place, "this must be a table", fix))
        return {}
    result: Tree = {}
    for key, value in raw.items():
        if key.strip().lower() in result:
            what = "it is given twice, in ways that differ only in case or spaces"
            problems.append(Problem((*place, key), what, "Keep one of them."))
        result[key.strip().lower()] = value
    return result


def clean_table(place: KeyPath, raw: object, rules: Rules, problems: list[Problem]) -> Tree:
    table = lower_keys(place, raw, problems)
    if "ssh" in table:
        table["ssh"] = _ssh_options(place, table, problems)
    for key in ("groups", "renamed_from"):
        if key in table and place[0] != "hosts":
            problems.append(Problem((*place, key), f"only a host can have {key}", "Move it to the host."))
            del table[key]
    known = HUB_KEYS if place[0] == "hubs" else KEYS
    clean = {}
    for key, value in table.items():
        if key not in known:
            problems.append(_unknown_key(place, key, value, rules))
            continue
        mistakes: Mistakes = []
        result = attempt(known[key].clean, value, (key,), mistakes)
        for keys, error in mistakes:
            # Under secrets, what is no variable's name may be its value.
            problems.append(Problem((*place, *(keys[:1] if key == "secrets" else keys)), *error.args))
        if not mistakes:
            clean[key] = result
    return clean


def _ssh_options(place: KeyPath, table: Tree, problems: list[Problem]) -> Tree:
    """The ssh table, less the options that have a key of their own, which move there."""
    options = {}
    typed = lower_keys((*place, "ssh"), table["ssh"], problems)
    if str(typed.get("proxyjump", "")).strip().lower() == "none" and "proxycommand" not in typed:
        options["proxyjump"] = "none"  # `jump = false` alone would leave a jump of the ssh config in force
    for name, value in typed.items():
        here = (*place, "ssh", name)
        if name in RESERVED_SSH:
            problems.append(Problem(here, "fleet and Hermes need this option for themselves", "Remove it."))
        elif not (name.isascii() and name.isalnum()):
            problems.append(Problem(here, "not the name of an ssh option", "See `man ssh_config`."))
        elif name not in _OWN_KEYS:
            options[name] = value
        elif table.setdefault(_OWN_KEYS[name], value) != value:
            problems.append(Problem(here, f"it contradicts {_OWN_KEYS[name]}", "Keep one of them."))
    if table.get("jump") and "proxycommand" in options:
        problems.append(Problem(place, "it has both jump and ssh.ProxyCommand", "Keep one of them."))
    return options


def _unknown_key(place: KeyPath, key: str, value: object, rules: Rules) -> Problem:
    here = (*place, key)
    if place[0] == "hubs":
        keys = suggest(key, HUB_KEYS, f"A hub's keys are {', '.join(HUB_KEYS)}.")
        return Problem(here, "unknown key", rules.advice_on_key(key) or keys)
    if key in _OTHER_WORDS:
        return Problem(here, "unknown key", f"Did you mean {_OTHER_WORDS[key]}?")
    if key == "password":
        return Problem(here, "the inventory holds no secret", "Remove it; `fleet enroll` installs a key.")
    if advice := rules.advice_on_key(key):
        return Problem(here, "unknown key", advice)
    if place[0] == "hosts" and isinstance(value, dict) and not _near_table_key(key):
        name, dotted_name = place[1], f"{place[1]}.{key}"
        while len(value) == 1 and isinstance(inner := next(iter(value.values())), dict):
            dotted_name, value = f"{dotted_name}.{next(iter(value))}", inner
        fix = f'Write [hosts.{name}] and put address = "{dotted_name}" under it.'
        return Problem(here, "a dot in a host's name makes TOML nest one table in another", fix)
    return Problem(here, "unknown key", suggest(key, KEYS, f"The keys are {', '.join(KEYS)}."))


def _near_table_key(key: str) -> bool:
    return key != "home" and bool(suggest(key, ("hermes", "ssh", "env"), ""))
