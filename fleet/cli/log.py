"""`fleet log`."""

import json
import time
from dataclasses import asdict
from datetime import datetime
from typing import Annotated

import typer

from fleet.cli.options import InventoryPath, Json, Selectors, open_workspace
from fleet.cli.output import note, paint, safe, wrapped
from fleet.commands.log import entries, names_in_log, seconds_in
from fleet.hermes.home import Home
from fleet.inventory.ranges import fold
from fleet.log.store import Entry, read


def log(
    selectors: Selectors = None,
    inventory: InventoryPath = None,
    since: Annotated[
        str | None, typer.Option("--since", metavar="AGE", help="Only newer entries, such as 30m, 1h or 2d.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Show what agents, hubs, run and cp have done.

    The log holds commands and paths, and no output.

    \b
    Examples:
      fleet log --since 1h
      fleet log nas --json
    """
    seconds = None if since is None else seconds_in(since)
    logged, names = list(read(Home.of_user().root)), None
    if selectors:
        names = names_in_log(logged, open_workspace(inventory)[0].inventory, selectors)
    found = entries(logged, names, seconds)
    if as_json:
        print(json.dumps({"entries": list(map(_as_json, found))}))
    elif found:
        print("\n".join(map(_as_text, found)))
    else:
        note("The log has no such entry." if selectors or since else "The log is empty.")


def _as_json(entry: Entry) -> dict[str, object]:
    moment = datetime.fromtimestamp(entry.time).astimezone().isoformat(timespec="seconds")
    hosts = [name for names in entry.results.values() for name in names]
    return asdict(entry) | {"time": moment, "hosts": hosts, "approval": entry.approval or None}


def _as_text(entry: Entry) -> str:
    moment = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(entry.time))
    who = ", ".join(filter(None, (entry.who, "as root" * entry.as_root, entry.approval)))
    endings = [
        paint(safe(f"{fold(names)}: {ending}"), "ok" if ending == "ok" else "fail")
        for ending, names in entry.results.items()
    ]
    heading = f"{paint(moment, 'dim')}  {paint(safe(who), 'bold')}  {'; '.join(endings)}"
    return f"{heading}\n{wrapped(entry.what, '    ')}"
