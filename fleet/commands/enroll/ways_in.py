"""The logins that may still work where a host does not know the inventory's key."""

import contextlib
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from fleet.errors import FleetError
from fleet.hermes.home import read_env
from fleet.hermes.target import ENV_NAMES
from fleet.inventory.model import Host
from fleet.ssh import keys
from fleet.ssh.client import Client
from fleet.ssh.link import Link
from fleet.ssh.user_config import quoted_path
from fleet.workspace import Workspace


def key_in_profile(workspace: Workspace, host: Host) -> str | None:
    """The inventory's key at the time of the last sync."""
    with contextlib.suppress(FleetError, OSError):
        return read_env(workspace.home.profile(host.name)).get(ENV_NAMES["ssh_key"]) or None
    return None


def other_ways_in(client: Client, link: Link, earlier_keys: Iterable[Path]) -> list[Link]:
    """One link that offers every other key at once, since a host counts refused logins.

    A second follows, without the agent's own keys, for a host that hangs up after a few.
    """
    tried = keys.key_for(link)
    candidates = [*earlier_keys]
    has_untried_agent = False
    if link.route.key:
        plain = client.link(replace(link.route, key=None))
        candidates += [keys.key_for(plain), *keys.other_keys(plain)]
        has_untried_agent = bool(os.environ.get("SSH_AUTH_SOCK"))
    untried = [key for key in dict.fromkeys(candidates) if key != tried and keys.is_present(key)]
    if not (untried or has_untried_agent):
        return []
    options = (*link.route.options, *(("identityfile", quoted_path(key)) for key in untried))
    only_files = (*options, ("identitiesonly", "yes"))
    return [client.link(replace(link.route, key=None, options=each)) for each in (options, only_files)]
