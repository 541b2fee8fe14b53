"""One persona and one set of skills, copied into each profile and owned as keys are."""

import os
import shutil

import pytest

from fleet.profiles.originals import FILE_LIMIT
from tests.support.bench import mode

INVENTORY = '[defaults]\nsoul = "SOUL.md"\nskills = ["skills"]\n[hosts.a]\n[hosts.b]\n'
ZFS = "skills/zfs/SKILL.md"


@pytest.fixture
def synced(bench):
    bench.write("SOUL.md", "Be brief.")
    bench.write(ZFS, "one")
    bench.write("skills/zfs/scripts/scrub", b"\xff\x00").chmod(0o755)
    bench.write("skills/zfs/.env", "TOKEN=x")
    bench.write("skills/ops/backup/SKILL.md", "backup")
    bench.write("skills/README.md", "no skill")
    bench.declare(INVENTORY)
    assert bench.sync() == {"a": "created", "b": "created"}
    return bench


def copies(bench, name):
    found = bench.files(bench.profile(name))
    return {path: content for path, content in found.items() if path.startswith(("SOUL", "skills"))}


def causes(bench, name):
    return [finding.cause for finding in bench.reports[name].findings]


def test_each_profile_gets_its_own_copy(synced):
    assert (
        copies(synced, "a")
        == copies(synced, "b")
        == {
            "SOUL.md": b"Be brief.",
            ZFS: b"one",
            "skills/zfs/scripts/scrub": b"\xff\x00",
            "skills/ops/backup/SKILL.md": b"backup",
        }
    )
    assert mode(synced.profile("a") / "skills/zfs/scripts/scrub") == 0o700
    assert synced.sync() == {"a": "unchanged", "b": "unchanged"}


def test_an_edit_stays_in_its_profile_and_is_reported(synced):
    synced.edit("a", ZFS, "one", "mine")
    assert synced.sync() == {"a": "unchanged", "b": "unchanged"} and causes(synced, "a") == ["edit_kept"]
    assert ((synced.folder / ZFS).read_bytes(), copies(synced, "b")[ZFS]) == (b"one", b"one")
    synced.write(ZFS, "two")
    assert synced.sync() == {"a": "conflict", "b": "updated"} and copies(synced, "a")[ZFS] == b"mine"
    synced.sync(force=True)
    assert copies(synced, "a")[ZFS] == b"two"
    synced.fleet("undo")
    assert copies(synced, "a")[ZFS] == b"mine"


def test_only_fleets_own_copies_are_removed_and_undo_brings_them_back(synced):
    synced.write("hermes/profiles/a/skills/learnt/SKILL.md", "the agent's")
    synced.edit("a", "SOUL.md", "brief", "kind")
    before = synced.files()
    synced.declare("[hosts.a]\n[hosts.b]")
    synced.sync()
    assert copies(synced, "a") == {"SOUL.md": b"Be kind.", "skills/learnt/SKILL.md": b"the agent's"}
    assert not (synced.profile("b") / "skills").exists()
    assert synced.fleet("undo").code == 0 and synced.files() == before
    assert mode(synced.profile("a") / "skills/zfs/scripts/scrub") == 0o700


def test_undo_keeps_a_later_edit_and_takes_back_the_rest(synced):
    synced.write(ZFS, "two")
    synced.write("SOUL.md", "Be thorough.")
    synced.sync()
    synced.edit("a", ZFS, "two", "mine")
    assert synced.json("undo").causes == {"a": ["edit_kept"], "b": []}
    assert (copies(synced, "a")[ZFS], copies(synced, "a")["SOUL.md"]) == (b"mine", b"Be brief.")


def test_lists_add_up_and_a_later_skill_replaces_one_of_its_name(synced):
    synced.write("other/zfs/SKILL.md", "b's own")
    synced.declare(INVENTORY + 'skills = "other/zfs/"\nsoul = false')
    synced.sync()
    assert copies(synced, "b") == {ZFS: b"b's own", "skills/ops/backup/SKILL.md": b"backup"}


def test_a_persona_that_the_user_wrote_is_not_overwritten(bench):
    bench.declare("[hosts.a]")
    bench.sync()
    bench.write("hermes/profiles/a/SOUL.md", "mine")
    bench.write("SOUL.md", "fleet's")
    bench.declare('hosts.a.soul = "SOUL.md"')
    assert bench.sync() == {"a": "conflict"} and copies(bench, "a") == {"SOUL.md": b"mine"}


def test_nothing_is_written_through_a_link_in_a_profile(synced):
    (synced.profile("a") / "skills").rename(synced.folder / "shared")
    (synced.profile("a") / "skills").symlink_to(synced.folder / "shared")
    synced.write(ZFS, "two")
    assert synced.sync() == {"a": "conflict", "b": "updated"}
    assert (synced.folder / "shared/zfs/SKILL.md").read_text() == "one"


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda top: (top / "SOUL.md").unlink(), "SOUL.md is not a file"),
        (lambda top: (top / "SOUL.md").write_bytes(b"\xff"), "not UTF-8"),
        (lambda top: (top / "skills").rename(top / "gone"), "is not a folder"),
        (lambda top: (top / ZFS).rename(top / "skills/zfs/skill.md"), "Call it SKILL.md"),
        (lambda top: (top / "skills/zfs/key").symlink_to(top / "SOUL.md"), "a link that leaves"),
        (lambda top: [(top / f"skills/zfs/{n}").touch() for n in range(FILE_LIMIT)], "2,000 files"),
        (
            lambda top: (
                [os.truncate(path, 9 << 20) for path in top.glob("skills/**/*.md")]
                + [os.truncate(top / "SOUL.md", 9 << 20)]
            ),
            "20 MB",
        ),
    ],
)
def test_a_bad_original_stops_the_sync_before_it_writes(synced, spoil, words):
    before = synced.files()
    spoil(synced.folder)
    result = synced.fleet("sync")
    assert result.code == 2 and words in result.err and synced.files() == before


@pytest.mark.parametrize(("old", "new"), [("ref", "ref/a.md"), ("ref/a.md", "ref")])
def test_a_file_that_becomes_a_folder_or_the_reverse_names_what_to_remove(synced, old, new):
    def remove(top):
        path = top / "skills/zfs/ref"
        shutil.rmtree(path) if path.is_dir() else path.unlink()

    synced.write(f"skills/zfs/{old}", "old")
    synced.sync()
    remove(synced.folder)
    synced.write(f"skills/zfs/{new}", "new")
    assert synced.sync()["a"] == "conflict"
    assert "profiles/a/skills/zfs/ref is a" in synced.reports["a"].findings[0].detail
    remove(synced.profile("a"))
    assert synced.sync()["a"] == "updated" and copies(synced, "a")[f"skills/zfs/{new}"] == b"new"
    assert synced.sync()["a"] == "unchanged"
