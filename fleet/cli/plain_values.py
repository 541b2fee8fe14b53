"""Typer converts every value with pydantic, even text to text, and loading that is a third of start-up."""

import os
import re
from functools import partial
from pathlib import Path
from typing import Any, get_type_hints


def pass_plain_values(command: Any, ctx: Any) -> None:
    """Defaults, words, digits and readable paths go straight through. Typer converts or refuses the rest."""
    hints = get_type_hints(command.callback)
    for parameter in command.get_params(ctx):
        parameter.process_value = partial(_process, parameter, hints.get(parameter.name))


def _process(parameter: Any, hint: object, ctx: Any, value: Any) -> Any:
    if value is parameter.default and not parameter.required:
        return value
    if value and parameter.callback is None:
        if hint in (str, str | None):
            return value
        if hint in (list[str], list[str] | None):
            return list(value)
        if hint == Path | None and os.access(value, os.R_OK):
            return Path(value)
    if parameter.callback and isinstance(value, str) and re.fullmatch("[0-9]{1,9}", value):
        if hint is int:
            return parameter.callback(ctx, parameter, int(value))
        if hint in (float, float | None):
            return parameter.callback(ctx, parameter, float(value))
    return type(parameter).process_value(parameter, ctx, value)
