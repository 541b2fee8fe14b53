"""Whether the inventory's key would still log in if the user removed the key that did."""

import tempfile
from pathlib import Path

from fleet import files
from fleet.causes import Cause
from fleet.findings import Finding, fleet_fix, warning
from fleet.ssh.diagnose import lacks_our_key
from fleet.ssh.login_findings import OtherKey
from fleet.ssh.one_key import options_for_one_key
from fleet.ssh.remote import Remote


def key_refused(remote: Remote, other: OtherKey) -> list[Finding]:
    if not (other.own_was_refused or _is_refused_alone(remote)):
        return []
    detail = (
        f"The host refuses the inventory's key, {files.tilde(remote.link.route.key or '')}. "
        f"The login works only through {files.tilde(other.path)}."
    )
    return [warning(Cause.KEY_REFUSED, detail, fleet_fix("Install it before you remove the other", "enroll"))]


def _is_refused_alone(remote: Remote) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        options = options_for_one_key(remote.masters.client, remote.link, Path(folder, "config"))
        failure = remote.masters.try_login(remote.link, remote.stop, options).failure
    return failure is not None and lacks_our_key(failure)
