"""An account's authorized_keys: add a key, take one out, and see why sshd ignores the file."""

import re
import shlex

from fleet.causes import Cause
from fleet.files import mode_from_ls
from fleet.findings import Finding, Fix

# One line with no backslash, '!' or single quote, so that fish and tcsh pass it on too. The key comes on
# stdin. It ends by listing what sshd's StrictModes looks at.
INSTALL = (
    "cd && umask 077 && read -r type key comment && d=.ssh && "
    "{ [ -f /etc/openwrt_release ] && [ `id -u` = 0 ] && d=/etc/dropbear; f=$d/authorized_keys; } && "
    "mkdir -p $d && touch $f && chmod 700 $d && chmod 600 $f && "
    '{ grep -v "^[[:space:]]*#" $f | grep -qF "$type $key" || '
    '{ [ -z "`tail -c 1 $f`" ] || echo >> $f; printf "%s" "$type $key $comment" >> $f && echo >> $f; }; } && '
    '{ restorecon -F $d $f >/dev/null 2>&1; echo "account `id -u` home `LC_ALL=C ls -ldn .` at $PWD"; }'
)

# Prints the files that can hold the account's keys, one a line.
LIST_FILES = (
    'set -- .ssh/authorized_keys .ssh/authorized_keys2; [ -f /etc/openwrt_release ] && [ "$(id -u)" = 0 ] &&'
    ' set -- "$@" /etc/dropbear/authorized_keys\n'
    'for file; do if [ -f "$file" ]; then echo "$file"; fi; done'
)

_HOME = re.compile(r"account (\d+) home d(\S{9})\S* +\d+ +(\d+) .* at (/.*)")


def holds(content: bytes, public_key: str) -> bool:
    return without(content, public_key) != content


def without(content: bytes, public_key: str) -> bytes:
    """The file less each line that grants this key, whatever its options and comment."""
    kind, data = (re.escape(word.encode()) for word in public_key.split()[:2])
    options = rb'(?:(?:[^\s"#]|"(?:\\.|[^"\\\n])*")+[ \t]+)?'
    grant = re.compile(rb"[ \t]*" + options + kind + rb"[ \t]+" + data + rb"(\s|$)")
    return b"".join(line for line in content.splitlines(keepends=True) if not grant.match(line))


def why_ignored(label: str, said: str) -> Finding:
    """For a host that refuses the key that was just added. `said` is what INSTALL printed."""
    refusal = f"The key is in authorized_keys, but {label} refuses it"
    if found := _HOME.search(said):
        user, letters, owner, home = found.groups()
        mode = mode_from_ls(letters)
        if mode & 0o022:
            detail = f"{refusal} while others can write to the home folder: {home} has mode {mode:03o}."
            return Finding(Cause.AUTH_DENIED, detail, Fix("On the host", f"chmod go-w {shlex.quote(home)}"))
        if owner not in (user, "0"):
            detail = f"{refusal} while the home folder, {home}, belongs to another account."
            fix = Fix("As root on the host", f"chown {user} {shlex.quote(home)}")
            return Finding(Cause.AUTH_DENIED, detail, fix)
    fix = Fix("See sshd's log there, and PubkeyAuthentication and AuthorizedKeysFile in its sshd_config.")
    return Finding(Cause.AUTH_DENIED, f"{refusal}.", fix)


def by_hand(public_key: str) -> Fix:
    return Fix("Add this line to ~/.ssh/authorized_keys there", public_key)


def not_added(label: str, said: str, public_key: str) -> Finding:
    detail = f"The login worked, but the key could not be added on {label}: {said.strip()[-200:]}"
    return Finding(Cause.SSH_ERROR, detail, by_hand(public_key))
