"""The plugin's entry, in the default profile and beside the user's own plugins."""

import pytest
import yaml

NAS = '[hosts.nas]\naddress = "pi@nas.example"\n'
SHAPES = [
    b"",
    b"model: m",
    b"\xef\xbb\xbf# mine\r\nmodel:   m  # why\r\n\r\n# end\r\n",
    b"plugins:\n  enabled:\n    - a   # first\n    # between\n    - 'b' # last\n  disabled: []\nmodel: m\n",
    b"plugins:\n  enabled:\n  - a",
    b"plugins:\n  enabled: [ a,b ]  # flow\n",
    b"plugins:\n  enabled: []\n",
    "note: Größe 😀\t# a tab\r\nplugins:\r\n  enabled: [ä]\t\r\n".encode(),
    b"plugins:\n  disabled: [x]\nmodel: m\n",
    b"plugins: {}\nnote: fleet\n",
    b'{"model": "m", "plugins": {"disabled": []}}',
]


def is_within(small, large):
    rest = iter(large)
    return all(byte in rest for byte in small)


@pytest.mark.parametrize("text", SHAPES)
def test_the_entry_only_adds_bytes_and_leaves_with_the_last_profile(bench, text):
    config = bench.write("hermes/config.yaml", text)
    bench.declare(NAS)
    bench.sync()
    assert yaml.load(config.read_bytes(), yaml.CSafeLoader)["plugins"]["enabled"][-1] == "fleet"
    assert is_within(text, config.read_bytes()) and (bench.hermes_root / "plugins/fleet/plugin.yaml").exists()
    bench.declare("")
    bench.sync(prune=True)
    assert config.read_bytes() == text and not (bench.hermes_root / "plugins").exists()


def test_it_is_said_once_and_can_be_undone(bench):
    config = bench.write("hermes/config.yaml", "model: m\n")
    bench.declare(NAS)
    assert "plugins.enabled" in bench.fleet("sync", "--dry-run").err and config.read_text() == "model: m\n"
    result = bench.json("sync")
    assert "plugins.enabled" in result.out and result.actions == {"nas": "created"}
    assert "plugins.enabled" not in bench.fleet("sync").text
    config.write_text("later: 1\n" + config.read_text())
    assert bench.json("undo").actions == {"nas": "removed"}
    assert config.read_text() == "later: 1\nmodel: m\n" and not (bench.hermes_root / "plugins").exists()


def test_an_entry_that_hermes_has_rewritten_still_comes_out(bench):
    config = bench.write("hermes/config.yaml", "model: m\n")
    bench.declare(NAS)
    bench.sync()
    config.write_text("model: m\nplugins:\n  enabled:\n  - a\n  - fleet\n  - z\n")
    bench.declare("")
    bench.sync(prune=True)
    assert yaml.safe_load(config.read_text())["plugins"] == {"enabled": ["a", "z"]}


def test_it_stays_while_another_inventory_has_a_profile(bench):
    config = bench.write("hermes/config.yaml", "model: m\n")
    bench.declare(NAS)
    bench.sync()
    bench.fleet("sync", "-i", bench.write("other.toml", "[hosts.web]"))
    assert bench.json("undo").actions == {"nas": "removed"} and "fleet" in config.read_text()
    bench.sync()
    bench.declare("")
    bench.sync(prune=True)
    assert "fleet" in config.read_text()


def test_a_hosts_profile_that_disables_it_has_drifted(bench):
    bench.serve("nas")
    bench.edit("nas", "config.yaml", "plugins:\n", "plugins:\n  disabled: [other, fleet]\n")
    assert bench.json("check").causes == {"nas": ["profile_drift"]}
    bench.sync()
    assert bench.config("nas")["plugins"] == {"disabled": ["other"], "enabled": ["fleet"]}


@pytest.mark.parametrize("trouble", ["removed", "read-only", "missing"])
def test_without_it_sync_goes_on_and_check_says_what_is_unprotected(bench, trouble):
    config = bench.write("hermes/config.yaml", "model: m\n")
    if trouble == "read-only":
        config.chmod(0o444)
    if trouble == "missing":
        config.unlink()
    bench.serve("nas")
    if trouble == "removed":
        assert "Desktop" not in bench.fleet("check").err
        config.write_text("model: m\n")
    assert bench.fleet("sync", "--check").code == 0
    assert bench.files(bench.hermes_root).get("config.yaml") == (
        None if trouble == "missing" else b"model: m\n"
    )
    assert "Desktop" in bench.fleet("check").err


def test_in_a_hosts_profile_it_stands_beside_the_users_plugins_and_the_inventorys(bench):
    bench.declare(NAS)
    bench.sync()
    bench.edit("nas", "config.yaml", "- fleet", "- a\n  - fleet\n  - mine")
    before = bench.files()
    assert (bench.sync(), bench.reports["nas"].findings, bench.files()) == ({"nas": "unchanged"}, [], before)
    bench.edit("nas", "config.yaml", "- a\n  - fleet\n  - mine", "- fleet")
    for listed in (["one"], ["two", "fleet"], []):
        bench.declare(NAS + f"hermes.plugins.enabled = {listed}")
        assert (bench.sync(), bench.sync()) == ({"nas": "updated"}, {"nas": "unchanged"})
        assert sorted(bench.config("nas")["plugins"]["enabled"]) == sorted({*listed, "fleet"})
        assert bench.reports["nas"].findings == []
