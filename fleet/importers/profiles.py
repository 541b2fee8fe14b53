"""Hosts from ssh profiles that the user made by hand."""

import os
from pathlib import Path

from fleet.errors import FleetError
from fleet.hermes.home import Home, read_config, read_env
from fleet.hermes.target import MACHINE_KEYS, UNRESOLVABLE, stated
from fleet.importers.found import Found, Harvest
from fleet.trees import Tree

_KEYS = {"ssh_host": "address", "ssh_user": "user", "ssh_port": "port", "ssh_key": "key"}


def harvest(home: Home, path: Path | None) -> Harvest:
    if path:
        home = Home(path.absolute().parent if path.name == "profiles" else path.absolute())
    result = Harvest()
    for name in home.profile_names():
        try:
            found = stated(read_config(home.profile(name)), read_env(home.profile(name)))
        except FleetError as error:
            result.skipped.append((name, error.message))
            continue
        found["ssh_key"] = list({os.path.expanduser(key): key for key in found["ssh_key"]}.values())
        if reason := _objection(found):
            result.skipped.append((name, reason))
            continue
        # cwd, timeout and the rest stay in the profile as the user's own values.
        table: Tree = {key: found[setting][0] for setting, key in _KEYS.items() if found[setting]}
        # Hermes gives ssh no port for 22, so the ssh config decides, as it does for a host without one.
        port = table.pop("port", "22")
        table |= {} if port == "22" else {"port": int(port) if port.isdecimal() else port}
        result.hosts.append(Found(name, table, name_is_fixed=True))
    return result


def _objection(found: dict[str, list[str]]) -> str | None:
    if "ssh" not in found["backend"]:
        return "it does not use the ssh backend"
    if not found["ssh_host"] or not found["ssh_user"]:
        return "it names no ssh host or user"
    if found["ssh_host"][0].endswith(UNRESOLVABLE):
        return "fleet made it, and its route is in that inventory"
    if key := next((key for key in MACHINE_KEYS[1:] if len(found[key]) > 1), None):
        return f"config.yaml and .env disagree on {key} ({' or '.join(found[key])}); make them agree"
    return None
