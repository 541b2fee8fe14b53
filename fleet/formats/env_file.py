"""Read and edit .env in a form that both of Hermes's readers take the same way."""

import io
import logging
import re
from collections.abc import Mapping

from dotenv import dotenv_values
from dotenv.parser import parse_stream

# The launcher's line has a quoted key. python-dotenv reads it as PATH; Hermes's line reader,
# which would not expand ${PATH}, takes it for another variable.
LAUNCHER_KEY = "'PATH'"

_BINDING = re.compile(
    r"""(?P<blank>\s*\n)? (?P<lead>[ \t]*(?:export[ \t]+)?) [^=]*
    (?: =[ \t]* (?P<quoted>"(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*')? )? (?P<rest>.*)""",
    re.DOTALL | re.VERBOSE,
)

CANNOT_HOLD = "holds ${, a line break, or a final backslash after text that needs quotes"

logging.getLogger("dotenv").setLevel(logging.ERROR)


def expanded_values(text: str) -> dict[str, str]:
    return {key: value for key, value in dotenv_values(stream=io.StringIO(text)).items() if value is not None}


def can_hold(value: str) -> bool:
    needs_quotes = re.search(r"""\A["'#\s]|\s#""", value)
    return "${" not in value and value.isprintable() and not (value.endswith("\\") and needs_quotes)


def line(key: str, value: str) -> str:
    # The python-dotenv in Hermes takes a backslash before the closing quote for an escape, even if doubled.
    if not (re.fullmatch(r"[\w@%+=:,./~${}-]*", value) or value.endswith("\\")):
        value = '"' + value.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return f"{key}={value}"


def _is_misread(value: str, source: str) -> bool:
    return value.endswith("\\") and source.rstrip().endswith('\\"') and can_hold(value)


class EnvFile:
    """The lines of a .env file, and the values that they give."""

    def __init__(self, text: str) -> None:
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._entries: list[tuple[str | None, str]] = []
        self.values: dict[str, str] = {}  # unexpanded
        self.broken_line: int | None = None
        for binding in parse_stream(io.StringIO(text, newline="")):
            key, source = binding.key, binding.original.string
            if key == "PATH" and source.lstrip().startswith(LAUNCHER_KEY):
                key = LAUNCHER_KEY
            elif key == "PATH":
                self.values.pop(LAUNCHER_KEY, None)  # the user's later line would outrank the launcher
            if binding.error and re.search("[\"']", source):  # an open quote would swallow new lines
                self.broken_line = binding.original.line + source[: -len(source.lstrip())].count("\n")
            self._entries.append((key, source))
            if key is not None and binding.value is not None:
                self.values[key] = binding.value

    def edited(self, values: Mapping[str, str]) -> str:
        """The text, changed to hold `values`. Other lines, comments, `export` and CRLF stay."""
        changed = {key for key in (*values, *self.values) if values.get(key) != self.values.get(key)}
        changed |= {key for key, source in self._entries if key and _is_misread(values.get(key, ""), source)}
        appended = {key: values[key] for key in values if key in changed}
        pieces = []
        for key, source in self._entries:
            if key is None or key not in changed:
                pieces.append(source)
                continue
            parts = _BINDING.match(source)
            assert parts is not None
            pieces.append(parts["blank"] or "")
            # Hermes's line reader would take a trailing comment for part of the value.
            if comment := re.search(r"#.*" if parts["quoted"] else r"(?<=\s)#.*", parts["rest"]):
                pieces.append(comment[0].rstrip() + self._newline)
            if key in values and key != LAUNCHER_KEY:
                pieces.append(parts["lead"] + line(key, values[key]) + self._newline)
                appended.pop(key, None)
        text = "".join(pieces)
        if appended and text and not text.endswith("\n"):
            text += self._newline
        return text + "".join(line(key, value) + self._newline for key, value in appended.items())
