"""Adopting, orphaning, pruning, renaming and undoing."""

import shutil

import pytest

from fleet.profiles import journal
from tests.support.bench import mode

NAS = '[hosts.nas]\naddress = "pi@nas.example"\n'
WEB = '[hosts.web]\naddress = "pi@web.example"\n'
MEMORY = "hermes/profiles/{}/memories/MEMORY.md"


@pytest.fixture
def synced(bench):
    bench.declare(NAS + WEB)
    bench.sync()
    bench.write(MEMORY.format("web"), "months of memory")
    return bench


def hand_made(bench, host="nas.example"):
    bench.write(
        "hermes/profiles/nas/config.yaml",
        "# mine\nterminal:\n  backend: local\n  cwd: /srv\napprovals: {mode: smart}\n",
    )
    bench.write(
        "hermes/profiles/nas/.env",
        f"TERMINAL_ENV=ssh\nTERMINAL_SSH_HOST={host}\nTERMINAL_SSH_USER=pi\nMINE=1\n",
    )


def test_a_hand_made_profile_with_the_same_target_is_adopted_and_never_pruned(bench):
    hand_made(bench)
    before = bench.files()
    bench.declare(NAS)
    assert bench.sync() == {"nas": "updated"}
    config, env = bench.config("nas"), bench.env("nas")
    assert (config["terminal"]["backend"], config["approvals"]["mode"], env["MINE"]) == ("ssh", "smart", "1")
    assert config["terminal"]["cwd"] == env["TERMINAL_CWD"] == "/srv"
    assert bench.sync() == {"nas": "unchanged"}
    bench.declare("")
    assert bench.sync(prune=True) == {"nas": "orphaned"}
    assert bench.json("undo").actions == {"nas": "restored"}
    assert bench.files() == before


def test_a_profile_that_points_elsewhere_is_an_untouched_conflict(bench):
    hand_made(bench, "elsewhere.example")
    before = bench.files()
    bench.declare(NAS)
    assert (bench.sync(), bench.files()) == ({"nas": "conflict"}, before)


def test_an_orphan_stays_until_pruned_and_then_moves_whole(synced):
    before = synced.files(synced.profile("web"))
    synced.declare(NAS)
    result = synced.json("sync")
    assert (result.code, result.actions["web"]) == (0, "orphaned")
    assert synced.json("sync", "nas", "--prune").actions == {"nas": "unchanged"}
    result = synced.fleet("sync", "--prune")
    (aside,) = (synced.hermes_root / "fleet/pruned").iterdir()
    assert str(aside) in result.out and synced.files(aside) == before and not synced.profile("web").exists()
    synced.fleet("undo")
    assert synced.files(synced.profile("web")) == before


def test_another_inventorys_profiles_are_neither_written_nor_pruned(synced):
    before = synced.files()
    other = synced.write("other.toml", NAS.replace("nas.example", "work.example"))
    assert synced.json("sync", "-i", other, "--prune").actions == {"nas": "conflict"}
    assert synced.files() == before


def test_a_moved_inventory_keeps_its_profiles_orphans_included(synced):
    moved = synced.write("moved.toml", NAS + "timeout = 5")
    synced.inventory.unlink()
    assert synced.json("sync", "-i", moved, "nas").actions == {"nas": "updated"}
    assert synced.json("sync", "-i", moved, "--prune").actions == {"nas": "unchanged", "web": "pruned"}


def test_an_unrelated_inventory_does_not_inherit_from_one_that_is_gone(synced):
    other = synced.write("other.toml", NAS.replace("nas.example", "work.example"))
    synced.inventory.unlink()
    assert synced.json("sync", "-i", other, "--prune").actions == {"nas": "conflict"}


@pytest.mark.parametrize("damage", [b"", b"{", b"[]", None])
def test_a_lost_record_neither_strands_nor_overwrites(synced, damage):
    synced.edit("web", "config.yaml", "mode: manual", "mode: smart")
    record = synced.profile("web") / "fleet-ssh/record.json"
    record.unlink() if damage is None else record.write_bytes(damage)
    assert synced.sync()["web"] == "unchanged"
    assert synced.config("web")["approvals"]["mode"] == "smart"
    synced.declare(NAS)
    assert synced.sync(prune=True)["web"] == "pruned"


def test_renamed_from_takes_the_memory_along_and_undo_takes_it_back(synced):
    before = synced.files()
    synced.declare(NAS + WEB.replace("hosts.web", "hosts.site") + 'renamed_from = "web"')
    assert synced.sync(prune=True) == {"nas": "unchanged", "site": "updated"}
    assert (synced.folder / MEMORY.format("site")).exists() and "/site/" in synced.env("site")["PATH"]
    assert synced.sync() == {"nas": "unchanged", "site": "unchanged"}
    synced.fleet("undo")
    assert synced.files() == before


def test_a_profile_that_hermes_renamed_is_followed_and_never_pruned(synced):
    synced.profile("web").rename(synced.profile("site"))
    assert synced.sync(prune=True) == {"nas": "unchanged", "web": "conflict"}
    synced.declare(NAS + WEB.replace("hosts.web", "hosts.site"))
    assert synced.sync(prune=True) == {"nas": "unchanged", "site": "updated"}
    assert '"site"' in synced.config("site")["agent"]["environment_hint"]


def test_a_clone_is_the_users_own(synced):
    shutil.copytree(synced.profile("web"), synced.profile("copy"))
    assert "copy" not in synced.sync(prune=True)
    synced.declare(NAS + WEB + '[hosts.copy]\naddress = "pi@third.example"')
    assert synced.sync()["copy"] == "conflict"
    synced.declare(NAS + WEB + WEB.replace("hosts.web", "hosts.copy"))
    assert synced.sync()["copy"] == "updated"
    synced.declare(NAS + WEB)
    assert synced.sync(prune=True)["copy"] == "orphaned"


def test_a_tombstone_does_not_hide_a_new_profile(bench):
    tombstone = bench.write("hermes/profiles/.deleted/nas", "deleted")
    bench.declare(NAS)
    assert bench.sync() == {"nas": "created"} and not tombstone.exists()
    bench.fleet("undo")
    assert bench.files() == {".deleted/nas": b"deleted"}


def test_undo_goes_back_one_changing_sync_at_a_time(bench):
    states = []
    for text in (NAS, NAS + "timeout = 5\n", NAS + "port = 7\n" + WEB):
        states.append(bench.files())
        bench.declare(text)
        bench.sync()
        bench.sync()
    for state in reversed(states):
        assert bench.fleet("undo").code == 0
        assert bench.files() == state
    assert "no sync" in bench.fleet("undo").err


def test_undo_keeps_later_edits_and_takes_back_the_rest(synced):
    synced.declare(NAS + "hermes.agent.max_turns = 5\nhermes.display.skin = 'a'\nenv.X = '1'\n" + WEB)
    synced.sync()
    synced.edit("nas", "config.yaml", "skin: a", "skin: mine # why")
    synced.append("nas", ".env", "MINE=1\n")
    assert synced.json("undo").causes == {"nas": ["edit_kept"]}
    assert "max_turns" not in synced.config("nas")["agent"] and "X" not in synced.env("nas")
    assert "skin: mine # why" in (synced.profile("nas") / "config.yaml").read_text()
    assert synced.env("nas")["MINE"] == "1"


def test_undo_never_mixes_two_targets(synced):
    synced.declare(NAS.replace("nas.example", "new.example") + WEB)
    synced.sync()
    synced.edit("nas", ".env", "PORT=22", "PORT=2200")
    before = synced.files()
    assert (synced.json("undo").actions, synced.files()) == ({"nas": "conflict"}, before)


def test_undo_leaves_a_new_profile_that_has_memories(synced):
    assert synced.json("undo").actions == {"nas": "removed", "web": "conflict"}
    assert (synced.folder / MEMORY.format("web")).read_text() == "months of memory"


def test_backups_are_private_and_bounded(bench):
    for timeout in range(1, 15):
        bench.declare(NAS + f"timeout = {timeout}")
        bench.sync()
    backups = list((bench.hermes_root / "fleet/backups").iterdir())
    assert len(backups) == journal.KEPT
    assert {mode(path) for path in backups} == {0o600} and mode(backups[0].parent) == 0o700


def test_an_undo_that_meets_a_broken_file_can_be_tried_again(synced):
    before = synced.files()
    synced.declare(NAS + "timeout = 5\n" + WEB)
    synced.sync()
    synced.append("nas", "config.yaml", "broken: [")
    assert synced.json("undo").actions == {"nas": "conflict"}
    synced.edit("nas", "config.yaml", "broken: [", "")
    assert (synced.json("undo").actions, synced.files()) == ({"nas": "restored"}, before)


def test_a_relative_key_moves_with_the_inventory(bench):
    bench.declare(NAS + 'key = "id"')
    bench.sync()
    moved = bench.write("elsewhere/inventory.toml", bench.inventory.read_text())
    bench.inventory.unlink()
    assert bench.json("sync", "-i", moved).actions == {"nas": "updated"}


def test_a_renamed_from_that_comes_late_is_pointed_out_and_nothing_is_pruned(synced):
    renamed = NAS + WEB.replace("hosts.web", "hosts.site")
    synced.declare(renamed)
    synced.sync()
    synced.declare(renamed + 'renamed_from = "web"')
    assert synced.sync(prune=True)["web"] == "orphaned"
    assert "already has a profile" in synced.reports["web"].findings[0].detail


def test_the_same_address_behind_a_jump_is_not_the_same_target(bench):
    hand_made(bench)
    bench.declare(NAS + 'jump = "gate.example"')
    assert bench.sync() == {"nas": "conflict"}


def two_inventories(bench):
    first, second = bench.write("a.toml", NAS), bench.write("b.toml", WEB)
    for inventory in (first, second):
        bench.fleet("sync", "-i", inventory)
    return first, second


def test_undo_keeps_to_its_inventory(bench):
    first, second = two_inventories(bench)
    assert bench.json("undo", "-i", first).actions == {"nas": "removed"}
    again = bench.fleet("undo", "-i", first)
    assert str(second) in again.err and bench.profile("web").exists()


def test_undo_with_no_inventory_in_sight_does_not_guess(bench):
    first, _ = two_inventories(bench)
    unnamed = {"FLEET_INVENTORY": ""}
    assert bench.fleet("undo", env=unnamed).code == 2
    bench.fleet("undo", "-i", first)
    assert bench.json("undo", env=unnamed).actions == {"web": "removed"}


def test_one_inventorys_syncs_push_out_no_backup_of_another(bench):
    first = bench.write("a.toml", NAS)
    bench.fleet("sync", "-i", first)
    for timeout in range(1, journal.KEPT + 2):
        bench.declare(WEB + f"timeout = {timeout}")
        bench.sync()
    assert bench.json("undo", "-i", first).actions == {"nas": "removed"}


def test_undo_leaves_a_profile_that_another_inventory_took_over(synced):
    synced.declare(NAS + "timeout = 5\n" + WEB)
    synced.sync()
    synced.fleet("sync", "--force", "-i", synced.write("other.toml", NAS + "timeout = 5\nnotes = 'x'"))
    before = synced.files()
    assert (synced.json("undo").actions, synced.files()) == ({"nas": "conflict"}, before)


def test_undo_follows_an_inventory_that_has_moved(synced):
    synced.declare(NAS + "timeout = 5\n" + WEB)
    synced.sync()
    moved = synced.inventory.rename(synced.folder / "moved.toml")
    synced.fleet("sync", "-i", moved)
    assert synced.json("undo", "-i", moved).actions == {"nas": "restored"}
    assert synced.env("nas")["TERMINAL_TIMEOUT"] == "180"


def test_syncs_that_write_nothing_keep_no_backup_and_push_out_none(synced):
    synced.edit("nas", "config.yaml", "timeout: 180", "timeout: 999")
    synced.declare(NAS + "timeout = 5\n" + WEB)
    synced.sync(force=True)
    backups = synced.files(synced.hermes_root / "fleet")
    synced.declare(NAS + "timeout = 6\n" + WEB)
    obstacle = synced.profile("nas") / ".env.fleet-draft"  # stops root too
    obstacle.mkdir()
    for _ in range(journal.KEPT + 1):
        synced.sync()
        assert [finding.cause for finding in synced.reports["nas"].findings] == ["write_failed"]
    assert synced.files(synced.hermes_root / "fleet") == backups
    obstacle.rmdir()
    synced.fleet("undo")
    assert synced.config("nas")["terminal"]["timeout"] == 999


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", ""),
        ('jump = "gate"', 'jump = "gate"'),
        ('address = "x"\njump = "east"', 'address = "x"\njump = "west"'),
    ],
)
def test_a_rename_that_would_change_the_machine_is_a_conflict(bench, before, after):
    bench.declare(f"[hosts.old]\n{before}")
    bench.sync()
    untouched = bench.files()
    bench.declare(f'[hosts.new]\nrenamed_from = "old"\n{after}')
    assert (bench.sync(prune=True), bench.files()) == ({"new": "conflict"}, untouched)
    assert bench.sync(force=True) == {"new": "updated"}


def test_a_rename_to_another_name_of_the_same_machine_goes_through(bench):
    bench.configure_ssh("Host old new\n HostName 192.0.2.1")
    bench.declare("[hosts.old]")
    bench.sync()
    bench.declare('[hosts.new]\nrenamed_from = "old"\nuser = "other"')
    assert bench.sync() == {"new": "updated"}


def test_a_host_that_gave_up_its_profile_is_not_said_to_have_left(synced):
    synced.declare(NAS + WEB + "profile = false")
    assert "profile = false" in synced.fleet("sync").out
