"""Loads fleet's plugin from where fleet is installed. `fleet sync` writes this file, and overwrites edits."""

import importlib
import importlib.util
import os
import subprocess
import sys
from typing import Any

FLEET = '/tmp/fleet-v2/env/lib/python3.11/site-packages/fleet'
PYTHON = '/tmp/fleet-v2/env/bin/python'


def register(ctx: Any) -> None:
    try:
        _import_fleet()
        importlib.import_module("fleet.plugin.hooks").register(ctx, _fleet_command())
    except Exception as error:
        fault = f"{type(error).__name__}: {error}"
        ctx.register_hook("pre_tool_call", lambda **call: _refuse_in_fleet_profiles(fault))


def _fleet_command() -> list[str]:
    return [PYTHON, "-m", "fleet"] if os.path.isdir(FLEET) and os.path.exists(PYTHON) else ["fleet"]


def _import_fleet() -> None:
    if "fleet" in sys.modules:
        return
    folder = FLEET
    if not os.path.isdir(f"{folder}/plugin"):
        folder = subprocess.check_output(["fleet", "--package-folder"], stdin=subprocess.DEVNULL, text=True)
    spec = importlib.util.spec_from_file_location("fleet", f"{folder.rstrip(os.linesep)}/__init__.py")
    assert spec and spec.loader
    package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    sys.modules["fleet"] = package


def _refuse_in_fleet_profiles(fault: str) -> dict[str, str] | None:
    try:
        profile = importlib.import_module("hermes_constants").get_hermes_home()
        if not os.path.exists(f"{profile}/fleet-ssh/record.json"):
            return None
    except Exception as error:  # Hermes would run the tool if this raised
        fault = str(error)
    advice = "Tell the user to install or upgrade fleet, run `fleet sync`, and start Hermes again."
    return {"action": "block", "message": f"fleet's plugin cannot load ({fault}). Nothing ran. {advice}"}
