"""Addresses as people type them. Each ValueError carries what is wrong, then the fix."""

import ipaddress
import re
import unicodedata

from fleet.inventory.model import Address

_HOST = re.compile(r"\w[\w.+-]{0,252}", re.ASCII)
_USER = re.compile(r"\w[\w.@\\+-]{0,254}\$?")
_FORMS = "Write a name, an IP address or an ssh alias, such as nas.lan, pi@192.0.2.7:2222 or [::1]:22."


def parse_address(text: str) -> Address:
    user, at, rest = text.strip().removeprefix("ssh://").rpartition("@")
    host, port = rest, None
    if bracketed := re.fullmatch(r"\[([^\]]*)\](?::(.*))?", rest):
        host, port = bracketed.groups()
    elif rest.count(":") == 1:
        host, port = rest.split(":")
    host = host.strip(" ")
    if not (_HOST.fullmatch(host) or _is_ipv6(host)):
        raise ValueError(_fault(host, "address"), _FORMS)
    return Address(host, check_user(user) if at else None, None if port is None else _port(port))


def check_user(user: str) -> str:
    user = user.strip()
    if ":" in user:
        raise ValueError("a user name cannot hold ':' or a password", "Leave it out; use `fleet enroll`.")
    if not _USER.fullmatch(user) or not unicodedata.is_normalized("NFKC", user):
        raise ValueError(_fault(user, "user name"), "Write the account's name alone, such as hermes.")
    return user


def _fault(text: str, kind: str) -> str:
    if text.startswith("-"):
        return f"the {kind} starts with a dash, which ssh would read as an option"
    if "\n" in text or "\r" in text:
        return f"the {kind} has a newline in it"
    odd = next((unicodedata.name(letter, "") for letter in text if not letter.isascii()), "")
    return f"{text[:80]!r} is not a valid {kind}" + (f" (it has a {odd.lower()})" if odd else "")


def _is_ipv6(host: str) -> bool:
    try:
        ipaddress.IPv6Address(host)
    except ValueError:
        return False
    return re.fullmatch(r"[\w:.%-]+", host) is not None  # the zone may otherwise be any text


def _port(text: str) -> int:
    if not re.fullmatch(r" *[0-9]{1,5} *", text) or not 0 < int(text) < 65536:
        raise ValueError(f"{text[:20]!r} is not a port", "Use a number from 1 to 65535.")
    return int(text)
