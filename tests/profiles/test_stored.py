"""What a released fleet stored still opens whole."""

import shutil

import pytest

from fleet.plugin.profile import FleetProfile
from tests.support.tools import ROOT


@pytest.fixture(params=sorted((ROOT / "tests/stored").iterdir()), ids=lambda path: path.name)
def stored(bench, request):
    shutil.copytree(request.param, bench.folder, dirs_exist_ok=True)
    return bench


def of_hosts(by_name):
    return {name: value for name, value in by_name.items() if name != "lab"}


def test_the_record_still_tells_fleets_values_from_the_users(stored):
    stored.declare(stored.inventory.read_text().replace("= 20", "= 30"))
    stored.edit("nas", "config.yaml", "mode: manual", "mode: smart")
    causes = stored.json("sync").causes
    assert of_hosts(causes) == {"nas": ["edit_kept"]} and not causes.get("lab")
    assert stored.config("nas")["agent"]["max_turns"] == 30


def test_the_backups_can_still_be_undone(stored):
    assert of_hosts(stored.json("undo").actions) == {"nas": "restored", "old": "restored"}
    assert stored.config("nas")["agent"]["max_turns"] == 10
    undone = stored.json("undo").actions
    assert of_hosts(undone) == {"nas": "removed", "old": "removed"} and set(undone.values()) == {"removed"}


def test_the_routes_and_the_log_of_0_2_are_still_read(bench):
    shutil.copytree(ROOT / "tests/stored/0.2", bench.folder, dirs_exist_ok=True)
    nas, lab = (FleetProfile.at(bench.profile(name)) for name in ("nas", "lab"))
    assert (nas.read_only, nas.is_hub, nas.destination.route.port, lab.is_hub) == (True, False, 9, True)
    assert "run  nas: refused\n    uptime" in bench.fleet("log").out
