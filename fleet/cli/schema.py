"""`fleet schema`."""

import json

from fleet.inventory.schema import json_schema


def schema() -> None:
    """Print the inventory's JSON Schema, for editors.

    \b
    Example:
      fleet schema > inventory.schema.json
    """
    print(json.dumps(json_schema(), indent=2))
