"""Hubs in the inventory, and their profiles."""

import pytest

from fleet.workspace import Workspace

HOSTS = """
[defaults]
user = "pi"
toolsets = ["terminal", "web"]
allow_commands = ["sync"]

[groups.k3s]
notes = "Part of the cluster."

[hosts."pi[1-4]"]
address = "192.0.2.[1-4]"
groups = ["k3s"]

[hosts.router]
address = "192.0.2.9"
read_only = true
notes = "Costs ${MONEY}."
"""


def members(name):
    return [host.name for host in Workspace.open(None).inventory.hubs[name].members]


def hint(bench, name):
    return bench.config(name)["agent"]["environment_hint"]


def test_a_hub_gets_a_profile_that_knows_its_hosts_and_has_no_terminal(bench):
    bench.declare(HOSTS + '[hubs.lab]\n[hubs.K3S]\nhosts = " @K3s, !pi4"\nallow_commands = "a, b"')
    assert bench.sync()["lab"] == "created" and set(bench.sync().values()) == {"unchanged"}
    assert members("k3s") == ["pi1", "pi2", "pi3"]
    assert Workspace.open(None).inventory.hubs["k3s"].settings.allow_commands == ("sync", "a, b")
    config = bench.config("lab")
    assert {tuple(names) for names in config["platform_toolsets"].values()} == {("fleet", "memory", "skills")}
    assert {"terminal", "web"} <= set(config["agent"]["disabled_toolsets"])
    for words in (
        "Hosts (5): pi[1-4],router",
        "Read-only: router",
        "@k3s: pi[1-4]",
        "router: Costs $ {MONEY}.",
    ):
        assert words in hint(bench, "lab")
    assert hint(bench, "lab").count("Part of the cluster.") == 1 and "router" not in hint(bench, "k3s")
    result = bench.launcher("lab", "hostname")
    assert result.code == 255 and "lab is a hub" in result.err


def test_notes_that_share_lines_stay_whole(bench):
    notes = {"a": "Never restart:\\n- smbd", "b": "Safe:\\n- smbd\\nNever restart:\\n- postgres"}
    bench.declare("".join(f'hosts.{name}.notes = "{text}"\n' for name, text in notes.items()) + "[hubs.lab]")
    bench.sync()
    for name, text in notes.items():
        assert f"Notes on {name}: " + text.replace("\\n", "\n") in hint(bench, "lab")


def test_past_50_hosts_the_prompt_has_a_summary(bench):
    bench.declare('[hosts."n[1-51]"]\nprofile = false\nnotes = "A long story."\n[hubs.lab]')
    bench.sync()
    assert "n[1-51]" in hint(bench, "lab") and "story" not in hint(bench, "lab")


def test_a_hub_is_merged_undone_and_pruned_like_a_host(bench):
    bench.declare(HOSTS + "[hubs.lab]")
    bench.sync()
    bench.append("lab", "config.yaml", "display: {skin: mine}\n")
    bench.declare(HOSTS + '[hubs.lab]\nnotes = "Be brief."')
    assert bench.json("sync", "lab").actions == {"lab": "updated"}
    assert "Be brief." in hint(bench, "lab") and bench.config("lab")["display"] == {"skin": "mine"}
    assert bench.fleet("undo").code == 0 and "Be brief." not in hint(bench, "lab")
    bench.declare(HOSTS)
    assert bench.sync()["lab"] == "orphaned" and bench.sync(prune=True)["lab"] == "pruned"


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("[hubs.router]", "router is a host's name"),
        ("[hubs.default]", "Hermes reserves"),
        ('[hubs."my lab"]', "cannot name a profile"),
        ('[hubs.lab]\naddress = "x"', "A hub's keys are"),
        ('[hubs.lab]\nhost = ["pi1"]', "Did you mean hosts?"),
        ("[hubs.lab]\nhosts = []", "it is empty"),
        ('[hubs.lab]\nhosts = ["!ruoter"]', "Did you mean router?"),
        ('[hubs.lab]\ntoolsets = ["terminal"]', "on this machine"),
        ('[hubs.lab]\ntoolsets = ["hermes-cli"]', "on this machine"),
    ],
)
def test_mistakes_are_named(bench, table, words):
    bench.declare(HOSTS + table)
    result = bench.fleet("list")
    assert result.code == 2 and words in " ".join(result.err.split())


def test_rename_and_remove_leave_each_hub_its_hosts(bench):
    hubs = (
        '[hubs.most]\nhosts = ["!router"]\n[hubs.one]\nhosts = ["router"]\n[hubs.few]\nhosts = ["!pi[3-4]"]'
    )
    bench.declare(HOSTS + hubs)
    bench.sync()
    assert bench.fleet("rename", "router", "gate").code == 0
    assert members("most") == ["pi1", "pi2", "pi3", "pi4"] and members("one") == ["gate"]
    refused = bench.fleet("rename", "pi4", "shed")
    assert refused.code == 2 and "hub few" in refused.err
    assert bench.fleet("remove", "gate").code == 0
    assert members("most") == ["pi1", "pi2", "pi3", "pi4"] and members("one") == []
    assert set(bench.sync().values()) == {"unchanged"}


def test_check_covers_a_hub_and_its_hosts(bench):
    bench.serve("nas", "pi", extra='[hubs.lab]\nhosts = ["nas"]')
    result = bench.json("check", "lab")
    assert result.causes == {"nas": [], "lab": []} and result.hosts["lab"]["hub_of"] == ["nas"]
    assert list(bench.json("check", "!lab").hosts) == list(bench.json("check", "*").hosts) == ["nas", "pi"]
    assert "2 hosts and 1 hub: 3 ok" in bench.fleet("check").out
    bench.edit("lab", ".env", "ENV=ssh", "ENV=local")
    assert bench.json("check").causes == {"nas": [], "pi": [], "lab": ["profile_drift"]}
    assert "lab is a hub" in bench.fleet("run", "lab", "--", "true").err
