"""Killed at any step, out of disk or raced, a sync loses nothing and the next one finishes."""

import itertools
import resource
import shutil
import sys

import pytest

from tests.support.bench import run
from tests.support.tools import ROOT

BEFORE = """
defaults.user = "pi"
hosts.changed = { address = "old.example", hermes.agent.max_turns = 1, env.GONE = "x" }
hosts.earlier.address = "renamed.example"
hosts.leaving = {}
"""
AFTER = """
defaults.user = "pi"
hosts.changed = { address = "new.example", jump = "gate.example", hermes.agent.max_turns = 2 }
hosts.later = { address = "renamed.example", renamed_from = "earlier" }
hosts.fresh = {}
"""


@pytest.fixture
def prepared(bench):
    bench.declare(BEFORE)
    for name in bench.sync():
        bench.write(f"hermes/profiles/{name}/MEMORY.md", name)
        bench.append(name, "config.yaml", "mine: 1 # comment\n")
    bench.declare(AFTER)
    return bench


def each_interruption(bench, how, *arguments):
    """Yields after each interrupted run, every time from the same start."""
    start = shutil.copytree(bench.hermes_root, bench.folder / "start")
    for step in itertools.count(1):
        shutil.rmtree(bench.hermes_root)
        shutil.copytree(start, bench.hermes_root)
        result = run([sys.executable, ROOT / "tests/support/interrupted.py", how, str(step), *arguments])
        assert "Traceback" not in result.stderr
        if "INTERRUPTED" not in result.stderr:
            assert step > 20 and result.returncode == 0
            return
        assert_safe(bench)
        yield step


def assert_safe(bench):
    for folder in bench.profile("").glob("[!.]*"):
        terminal, env = bench.config(folder.name)["terminal"], bench.env(folder.name)
        assert (terminal["backend"], env["TERMINAL_ENV"]) == ("ssh", "ssh")
        assert terminal["ssh_host"] and env["TERMINAL_SSH_HOST"] and env["PATH"]
        assert (folder / "fleet-ssh/ssh").read_text().endswith("exit 255\n")
    memories = sorted(path.read_text() for path in bench.hermes_root.rglob("MEMORY.md"))
    assert memories == ["changed", "earlier", "leaving"]


def outcome_of_a_whole_sync(bench):
    before = bench.files()
    bench.sync(prune=True)
    after = bench.files()
    bench.fleet("undo")
    assert bench.files() == before
    return after


@pytest.mark.parametrize("how", ["kill", "full"])
def test_the_next_sync_finishes_the_job(prepared, how):
    expected = outcome_of_a_whole_sync(prepared)
    for step in each_interruption(prepared, how, "sync", "--prune"):
        assert "conflict" not in prepared.sync(prune=True).values(), step
        assert prepared.files() == expected, step


def test_a_half_done_sync_looks_like_no_hand_edit_when_the_inventory_changes_again(prepared):
    for step in each_interruption(prepared, "kill", "sync"):
        prepared.declare(AFTER.replace("new.example", "third.example").replace("= 2", "= 3"))
        assert prepared.sync()["changed"] == "updated", step
        assert prepared.config("changed")["agent"]["max_turns"] == 3
        prepared.declare(AFTER)


def test_an_interrupted_undo_can_be_repeated(prepared):
    before = prepared.files()
    prepared.sync(prune=True)
    for step in each_interruption(prepared, "kill", "undo"):
        if prepared.files() != before:
            prepared.fleet("undo")
        assert prepared.files() == before, step


def test_writes_that_really_fail_change_nothing(prepared):
    before = prepared.files()
    result = prepared.fleet(
        "sync", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
    )
    assert (result.code, prepared.files()) == (1, before)
    assert "No profile changed" in result.err


def test_racing_syncs_take_turns(bench):
    bench.declare('[hosts."n[1-100]"]')
    racers = [bench.spawn("sync") for _ in range(3)]
    assert sorted(racer.communicate()[0].split()[0] for racer in racers) == [
        "created",
        "unchanged",
        "unchanged",
    ]
    assert len(list(bench.profile("").iterdir())) == 100
