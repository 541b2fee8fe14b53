"""An ssh command line, taken apart."""

from __future__ import annotations

import os

# Set where the launcher is on the PATH of other profiles' sessions too, whose own use of ssh must not change.
SHARED_PATH = "FLEET_SHARED_PATH"

_WITH_VALUE = "BbcDEeFIiJLlmOoPpQRSWw"
_ELSEWHERE = ("F", "J", "proxyjump", "proxycommand", "hostname")  # with these, the destination is not fleet's
_MORE_THAN_A_COMMAND = "DfGLNORstWw"


class Call:
    """What a caller asks of ssh."""

    def __init__(self, arguments: list[str]) -> None:
        self.arguments = arguments
        self.host = ""
        self.words: list[str] = []  # the command
        self.variables: list[str] = []  # the names to send along
        self.special: list[str] = []  # options that only ssh itself can serve, with their values
        self._options: dict[str, str] = {}  # by letter, or by name in lower case. The first value wins
        rest = self._read_options(arguments)
        if rest:
            user, _, self.host = rest[0].rpartition("@")
            self._options.setdefault("l", user or self._options.get("user", ""))
            ended = arguments[-len(rest) - 1 : -len(rest)] == ["--"]
            self.words = rest[1:] if ended else self._read_options(rest[1:])

    @property
    def user(self) -> str:
        return self._options.get("l", "")

    @property
    def port(self) -> str:
        return self._options.get("p") or self._options.get("port", "")

    @property
    def key(self) -> str:
        return self._options.get("i", "")

    @property
    def sets_own_route(self) -> bool:
        return any(name in self._options for name in _ELSEWHERE)

    @property
    def is_for_the_launcher(self) -> bool:
        return SHARED_PATH not in os.environ or "/hermes-ssh/" in self._options.get("controlpath", "")

    @property
    def closes_master(self) -> bool:
        return self._options.get("O") in ("exit", "stop")

    @property
    def has_input(self) -> bool:
        return "n" not in self._options

    @property
    def is_plain_command(self) -> bool:
        return bool(self.words) and not self.special and not self.sets_own_route and self.is_for_the_launcher

    def _read_options(self, arguments: list[str]) -> list[str]:
        """Gives the arguments that follow the options."""
        rest = list(arguments)
        while rest and rest[0].startswith("-") and rest[0] != "-":
            letters = rest.pop(0)[1:]
            if letters == "-":
                break
            while letters:
                letter, letters, value = letters[0], letters[1:], ""
                if letter in _WITH_VALUE:
                    value, letters = letters or (rest.pop(0) if rest else ""), ""
                self._note(letter, value)
        return rest

    def _note(self, name: str, value: str) -> None:
        if name in _MORE_THAN_A_COMMAND:
            self.special.append(f"-{name}{value}")
        if name == "o":
            name, _, value = value.strip().replace("=", " ", 1).partition(" ")
            name, value = name.lower(), value.strip(" =")
        if name == "sendenv":
            self.variables += filter(str.isidentifier, value.split())
        self._options.setdefault(name, value)
