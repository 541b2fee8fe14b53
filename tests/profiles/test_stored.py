"""What a released fleet stored still opens whole."""

import shutil

import pytest

from tests.support.tools import ROOT


@pytest.fixture(params=sorted((ROOT / "tests/stored").iterdir()), ids=lambda path: path.name)
def stored(bench, request):
    shutil.copytree(request.param, bench.folder, dirs_exist_ok=True)
    return bench


def test_the_record_still_tells_fleets_values_from_the_users(stored):
    stored.declare(stored.inventory.read_text().replace("= 20", "= 30"))
    stored.edit("nas", "config.yaml", "mode: manual", "mode: smart")
    assert stored.json("sync").causes == {"nas": ["edit_kept"]}
    assert stored.config("nas")["agent"]["max_turns"] == 30


def test_the_backups_can_still_be_undone(stored):
    assert stored.json("undo").actions == {"nas": "restored", "old": "restored"}
    assert stored.config("nas")["agent"]["max_turns"] == 10
    assert stored.json("undo").actions == {"nas": "removed", "old": "removed"}
