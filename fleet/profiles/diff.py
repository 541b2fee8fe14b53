"""A value as text that is safe to show."""

import json
from typing import Any

from fleet.formats.alike import once_for_each_value
from fleet.hermes.secrets import masked
from fleet.hermes.target import ENV_NAMES
from fleet.trees import MISSING, KeyPath


def shown(value: Any, key: KeyPath) -> str | None:
    if value is MISSING:
        return None
    return _shown((value, key))


@once_for_each_value
def _shown(value_and_key: tuple[Any, KeyPath]) -> str:
    value, key = value_and_key
    safe = value if key[0] in ENV_NAMES.values() else masked(value, key)
    return json.dumps(safe, ensure_ascii=False, default=str, skipkeys=True)
