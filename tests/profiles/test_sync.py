import json
import os

import pytest
import yaml

from tests.support.bench import mode

NAS = '[hosts.nas]\naddress = "pi@nas.example:2222"\n'
TURNS = NAS + "hermes.agent.max_turns = {}\n"


def causes(bench, name="nas"):
    return [finding.cause for finding in bench.reports[name].findings]


def test_the_whole_target_is_in_both_files(bench):
    bench.declare('[hosts.nas]\naddress = "nas.example"\nuser = "1000"\n[hosts.gate]\nprofile = false')
    assert bench.json("sync").actions == {"nas": "created"}
    assert bench.config("nas")["terminal"] == {
        "backend": "ssh",
        "ssh_host": "nas.example",
        "ssh_user": "1000",
        "ssh_port": 22,
        "ssh_key": "",
        "cwd": "~",
        "timeout": 180,
        "persistent_shell": True,
    }
    assert bench.env("nas") == {
        "TERMINAL_ENV": "ssh",
        "TERMINAL_SSH_HOST": "nas.example",
        "TERMINAL_SSH_USER": "1000",
        "TERMINAL_SSH_PORT": "22",
        "TERMINAL_SSH_KEY": "",
        "TERMINAL_CWD": "~",
        "TERMINAL_TIMEOUT": "180",
        "HERMES_YOLO_MODE": "",
        "PATH": f"{bench.profile('nas')}/fleet-ssh:${{PATH}}",
    }
    assert bench.config("nas")["approvals"] == {"mode": "manual"}
    assert mode(bench.profile("nas") / ".env") == 0o600
    assert os.listdir(bench.hermes_root / "profiles") == ["nas"]


def test_a_host_that_plain_ssh_would_miss_gets_a_name_that_cannot_resolve(bench):
    bench.configure_ssh("Host moved.example\n Port 2200")
    bench.declare("""
        hosts.jumped = { address = "192.0.2.1", jump = "gate.example" }
        hosts.proxied = { address = "192.0.2.1", ssh.ProxyCommand = "nc %h %p" }
        hosts.pinned = { address = "moved.example", port = 22 }
    """)
    for name in bench.sync():
        assert bench.env(name)["TERMINAL_SSH_HOST"] == f"{name}.fleet.invalid"


def test_the_agent_is_told_about_its_host_in_plain_text(bench):
    bench.declare(NAS + 'groups = ["storage"]\nnotes = "Größe: ${SECRET}"')
    bench.sync()
    hint = bench.config("nas")["agent"]["environment_hint"]
    assert all(words in hint for words in ('"nas"', "storage", "absolute paths", "Größe", "SECRET"))
    assert "${" not in hint


def test_a_second_sync_writes_nothing(bench, model):
    bench.declare(NAS)
    bench.sync()
    stamps = {path: path.stat().st_mtime_ns for path in bench.hermes_root.rglob("*")}
    assert bench.sync() == {"nas": "unchanged"}
    assert stamps == {path: path.stat().st_mtime_ns for path in bench.hermes_root.rglob("*")}


def test_with_no_model_and_no_ssh_sync_succeeds_and_says_what_to_do(bench):
    bench.declare(NAS)
    result = bench.fleet("sync", env={"PATH": "/nowhere"})
    assert result.code == 0 and "hermes model" in result.err


def test_hermes_home_may_name_a_profile(bench):
    bench.declare(NAS)
    bench.fleet("sync", env={"HERMES_HOME": str(bench.profile("other"))})
    assert bench.profile("nas").is_dir()


@pytest.mark.parametrize(
    ("on_disk", "inventory", "action", "result", "said"),
    [
        (20, 20, "unchanged", 20, []),
        (10, 20, "updated", 20, []),
        (None, 10, "updated", 10, []),
        (10, None, "updated", None, []),
        (99, None, "unchanged", 99, []),
        (99, 10, "unchanged", 99, ["edit_kept"]),
        (99, 20, "conflict", 99, ["conflict"]),
    ],
)
def test_the_merge_table(bench, on_disk, inventory, action, result, said):
    bench.declare(TURNS.format(10))
    bench.sync()
    bench.edit("nas", "config.yaml", "  max_turns: 10\n", f"  max_turns: {on_disk}\n" if on_disk else "")
    bench.declare(TURNS.format(inventory) if inventory else NAS)
    assert (bench.sync()["nas"], causes(bench)) == (action, said)
    assert bench.config("nas")["agent"].get("max_turns") == result
    assert bench.sync()["nas"] == ("conflict" if action == "conflict" else "unchanged")


def test_the_users_own_key_conflicts_with_the_inventory_but_beats_the_default_profile(bench):
    bench.declare(NAS)
    bench.sync()
    bench.append("nas", "config.yaml", "model: mine\ndisplay: {skin: dark}\n")
    bench.write("hermes/config.yaml", "model: theirs")
    assert bench.sync() == {"nas": "unchanged"}
    bench.declare(NAS + 'hermes.display.skin = "light"')
    assert bench.sync() == {"nas": "conflict"}
    assert bench.sync(force=True) == {"nas": "updated"}
    assert (bench.config("nas")["model"], bench.config("nas")["display"]) == ("mine", {"skin": "light"})


def test_a_conflict_holds_back_neither_a_new_address_nor_a_rotated_secret(bench, model):
    bench.declare(TURNS.format(10))
    bench.sync()
    bench.edit("nas", "config.yaml", "max_turns: 10", "max_turns: 99")
    bench.declare(TURNS.format(20).replace("nas.example", "new.example"))
    bench.write("hermes/.env", "LAB_API_KEY=rotated")
    assert bench.fleet("sync").code == 1
    assert (bench.env("nas")["TERMINAL_SSH_HOST"], bench.env("nas")["LAB_API_KEY"]) == (
        "new.example",
        "rotated",
    )
    assert bench.config("nas")["agent"]["max_turns"] == 99


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        (".env", "TERMINAL_ENV=ssh", "TERMINAL_ENV=local"),
        (".env", "KEY=\n", "KEY=/k\n"),
        ("config.yaml", "2222", "22"),
    ],
)
def test_an_edited_target_leaves_the_profile_untouched_until_forced(bench, file, old, new):
    bench.declare(NAS)
    bench.sync()
    bench.edit("nas", file, old, new)
    before = bench.files()
    bench.declare(TURNS.format(5))
    assert (bench.sync(), causes(bench), bench.files()) == ({"nas": "conflict"}, ["profile_drift"], before)
    assert bench.sync(force=True) == {"nas": "updated"}
    assert old in (bench.profile("nas") / file).read_text()


def test_a_rewrite_of_the_same_values_is_no_change(bench, model):
    bench.declare(TURNS.format(10))
    bench.sync()
    (bench.profile("nas") / "config.yaml").write_text(
        yaml.safe_dump(bench.config("nas") | {"_config_version": 30})
    )
    assert (bench.sync(), causes(bench)) == ({"nas": "unchanged"}, [])


def test_comments_bom_and_crlf_stay(bench):
    bench.declare(TURNS.format(10))
    bench.sync()
    path = bench.profile("nas") / "config.yaml"
    mine = b"\xef\xbb\xbf# mine\r\nflag: off # really\r\n" + path.read_bytes().replace(b"\n", b"\r\n")
    path.write_bytes(mine)
    bench.declare(TURNS.format(20))
    bench.sync()
    assert path.read_bytes() == mine.replace(b"max_turns: 10", b"max_turns: 20")


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("config.yaml", "a: 1\napi_key: sk-hidden: [\n"),
        ("config.yaml", "a: 1\na: 2\n"),
        (".env", 'A=1\nKEY="sk-hidden\n'),
    ],
)
def test_a_broken_file_is_left_alone_and_named_with_its_line(bench, file, text):
    bench.declare(NAS + "[hosts.other]")
    bench.sync()
    (bench.profile("nas") / file).write_text(text)
    result = bench.json("sync", "--force")
    assert (result.code, result.actions) == (1, {"nas": "conflict", "other": "unchanged"})
    assert f"{bench.profile('nas') / file}, line 2" in result.out and "sk-hidden" not in result.text
    assert (bench.profile("nas") / file).read_text() == text


def test_a_broken_default_profile_takes_no_model_away(bench, model):
    bench.declare(NAS)
    bench.sync()
    bench.write("hermes/config.yaml", "model: [")
    assert bench.fleet("sync").code == 2
    assert bench.config("nas")["model"]["default"] == "scripted"


def test_a_symlinked_file_is_written_through(bench):
    bench.declare(TURNS.format(10))
    bench.sync()
    link, real = bench.profile("nas") / "config.yaml", bench.folder / "dotfiles.yaml"
    link.rename(real)
    link.symlink_to(real)
    bench.declare(TURNS.format(20))
    bench.sync()
    assert link.is_symlink() and "max_turns: 20" in real.read_text()


@pytest.mark.parametrize("target", ["hermes/.env", "hermes/profiles/other/.env"])
def test_a_file_of_another_profile_is_refused(bench, model, target):
    bench.declare(NAS + "[hosts.other]")
    bench.sync()
    (bench.profile("nas") / ".env").unlink()
    (bench.profile("nas") / ".env").symlink_to(bench.folder / target)
    before = (bench.folder / target).read_bytes()
    assert bench.sync(force=True) == {"nas": "conflict", "other": "unchanged"}
    assert (bench.folder / target).read_bytes() == before


def test_a_loose_env_and_a_lost_launcher_are_mended(bench):
    bench.declare(NAS)
    bench.sync()
    before = bench.files()
    (bench.profile("nas") / ".env").chmod(0o644)
    (bench.profile("nas") / "fleet-ssh/ssh").unlink()
    assert bench.sync() == {"nas": "updated"}
    assert (mode(bench.profile("nas") / ".env"), bench.files()) == (0o600, before)


def test_dry_run_shows_each_key_and_no_secret_and_check_exits_1(bench, model):
    bench.declare(TURNS.format(10))
    assert bench.fleet("sync", "--check").code == 1
    assert "good-key" not in bench.fleet("sync", "--dry-run").text
    assert not (bench.hermes_root / "profiles").exists()
    bench.sync()
    assert bench.fleet("sync", "--check").code == 0
    before = bench.files()
    bench.declare(TURNS.format(20))
    bench.write("hermes/.env", "LAB_API_KEY=rotated-key")
    result = bench.fleet("sync", "--dry-run")
    assert "agent.max_turns: 10 -> 20" in result.out and "LAB_API_KEY: ******** -> ********" in result.out
    assert "-key" not in result.text + bench.json("sync", "--dry-run").text
    assert (result.code, bench.files()) == (0, before)
    assert b"good-key" not in before["nas/fleet-ssh/record.json"]


def test_500_hosts_get_a_summary(bench):
    bench.declare('[hosts."n[1-500]"]')
    assert len(bench.fleet("sync", "--dry-run").out.splitlines()) < 100
    assert bench.fleet("sync").out.split() == ["created", "n[1-500]"]


def test_a_record_from_a_newer_fleet_is_not_overwritten(bench):
    bench.declare(NAS)
    bench.sync()
    record = bench.profile("nas") / "fleet-ssh/record.json"
    record.write_text(json.dumps({"version": 2}))
    assert bench.sync(force=True) == {"nas": "conflict"}
    assert json.loads(record.read_text()) == {"version": 2}


def test_an_edit_to_one_of_two_twins_says_which_hermes_takes(bench):
    bench.declare(NAS)
    bench.sync()
    bench.edit("nas", "config.yaml", "timeout: 180", "timeout: 600")
    assert "TERMINAL_TIMEOUT differ" in bench.fleet("sync").out
