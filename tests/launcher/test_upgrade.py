"""Profiles that the released fleet wrote, from the project's own history."""

import subprocess

import pytest

from tests.support import tools
from tests.support.bench import entry

RELEASED = "63b5971"


@pytest.fixture
def released(bench):
    """The environment in which `fleet` is version 0.1."""
    archive = subprocess.run(["git", "archive", RELEASED, "fleet"], cwd=tools.ROOT, capture_output=True)
    if archive.returncode:
        tools.lacking("this checkout lacks the project's history")
    (bench.folder / "released").mkdir()
    subprocess.run(["tar", "xf", "-"], input=archive.stdout, cwd=bench.folder / "released", check=True)
    return {"PYTHONPATH": str(bench.folder / "released")}


def test_they_work_until_a_sync_replaces_their_launcher_and_undo_brings_it_back(bench, released):
    pi = bench.start("pi")
    gate = bench.start("gate", network={"10.0.0.1": pi})
    inventory = entry("gate", gate.port) + '[hosts.pi]\naddress = "10.0.0.1"\njump = "gate"'
    bench.declare(inventory)
    assert bench.fleet("sync", env=released).code == 0
    before = bench.files()
    assert bench.fleet("connect").code == 0
    assert (bench.launcher("pi", "hostname").text, pi.logins) == ("pi\n", 1)
    result = bench.json("check")
    assert (result.code, result.causes) == (0, {"gate": ["profile_drift"], "pi": ["profile_drift"]})

    bench.declare(inventory.replace("10.0.0.1", "10.0.0.2"))
    drift = bench.json("check", "pi").hosts["pi"]["findings"][-1]
    assert (drift["cause"], drift["severity"]) == ("profile_drift", "fail")
    bench.declare(inventory)

    assert bench.sync() == {"gate": "updated", "pi": "updated"}
    assert bench.json("check").causes == {"gate": [], "pi": []}
    assert (bench.launcher("pi", "hostname").text, pi.logins) == ("pi\n", 1)
    assert bench.fleet("undo").code == 0 and bench.files() == before
    assert bench.launcher("pi", "hostname").text == "pi\n"
