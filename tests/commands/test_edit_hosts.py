"""`fleet remove` and `fleet rename`."""

from tests.support.bench import entry

INVENTORY = """\
# The lab
[defaults]
user = "pi"   # everywhere

[hosts.gate]  # at the door
notes = "Careful."

# --- the cluster ---
[hosts."pi[1-4]"]
address = "192.0.2.[21-24]"  # static leases
jump = "gate"

[hosts.nas]
# in the cellar
address = "nas.lan"

# the end
"""


def remember(bench, name):
    bench.write(f"hermes/profiles/{name}/memories/MEMORY.md", f"I am {name}")


def test_remove_narrows_a_range_and_prunes_only_its_own(bench):
    bench.declare(INVENTORY + "[hosts.gone]")
    bench.sync()
    remember(bench, "pi2")
    bench.declare(INVENTORY)
    assert bench.fleet("remove", "pi2", "nas", "--dry-run").code == 0 and bench.profile("pi2").exists()
    for arguments, words in (
        (["gate"], "jump of pi[1-4]"),
        ([], "SEL"),
        ([""], "empty"),
        (["pi9"], "matches"),
    ):
        refused = bench.fleet("remove", *arguments)
        assert refused.code == 2 and words in refused.err
    assert bench.inventory.read_text() == INVENTORY

    result = bench.json("remove", "pi2", "nas")
    assert (result.code, result.actions) == (0, {"pi2": "pruned", "nas": "pruned"})
    assert bench.inventory.read_text() == (
        INVENTORY.replace("pi[1-4]", "pi[1,3-4]")
        .replace("[21-24]", "[21,23-24]")
        .replace('[hosts.nas]\n# in the cellar\naddress = "nas.lan"\n\n', "")
    )
    assert (bench.folder / result.hosts["pi2"]["moved_to"] / "memories/MEMORY.md").read_text() == "I am pi2"
    assert bench.sync() == dict.fromkeys(("gate", "pi1", "pi3", "pi4"), "unchanged") | {"gone": "orphaned"}
    assert '- notes = "Careful."' in bench.fleet("remove", "*").out


def test_what_would_stop_the_sync_leaves_the_inventory_as_it_is(bench):
    soul, text = (
        bench.write("SOUL.md", "Be brief."),
        '[defaults]\nsoul = "SOUL.md"\n[hosts.a]\n[hubs.lab]\n[hosts.b]\n',
    )
    bench.declare(text)
    bench.sync()
    soul.unlink()
    for arguments in (["rename", "a", "z"], ["remove", "a"]):
        refused = bench.fleet(*arguments)
        assert refused.code == 2 and "SOUL.md" in refused.err and bench.inventory.read_text() == text


def test_an_inventory_may_lie_among_the_profiles(bench):
    inventory = bench.write("hermes/profiles/inventory.toml", "[hosts.a]\n")
    bench.fleet("sync", "-i", inventory)
    assert bench.json("remove", "a", "-i", inventory).actions == {"a": "pruned"}


def test_rename_keeps_the_machine_the_memory_and_the_hosts_behind(bench):
    inner = bench.start("inner")
    gate = bench.start("gate", network={"10.0.0.1": inner})
    bench.configure_ssh(f"Host gate\n HostName 127.0.0.1\n Port {gate.port}")
    bench.declare('[hosts.gate] # an alias\n\n[hosts."n[1-2]"]\naddress = "10.0.0.[1-2]"\njump = "Gate"\n')
    bench.sync()
    remember(bench, "gate")
    remember(bench, "n1")
    for old, new in (("gate", "door"), ("n1", "db"), ("door", "porch")):
        result = bench.fleet("rename", old, new)
        assert result.code == 0, result
    assert bench.inventory.read_text() == (
        '[hosts.porch] # an alias\naddress = "gate"\nrenamed_from = "door"\n\n'
        '[hosts.n2]\naddress = "10.0.0.2"\njump = "porch"\n\n'
        '[hosts.db]\naddress = "10.0.0.1"\njump = "porch"\nrenamed_from = "n1"\n'
    )
    assert set(bench.sync().values()) == {"unchanged"}
    assert (bench.profile("porch") / "memories/MEMORY.md").read_text() == "I am gate"
    assert (bench.profile("db") / "memories/MEMORY.md").read_text() == "I am n1"
    assert bench.fleet("run", "porch,db", "--", "hostname").out == "porch: gate\ndb:    inner\n"
    # An earlier name is free again.
    assert bench.fleet("rename", "db", "n1").code == bench.fleet("rename", "n2", "door").code == 0
    assert (bench.profile("n1") / "memories/MEMORY.md").read_text() == "I am n1"


def test_a_rename_that_would_do_harm_is_refused(bench):
    text = entry("a", 1) + entry("b", 2, extra='jump = "edge"')
    text += '[groups.g]\naddress = "10.0.0.[1-2]"\n[hosts."n[1-2]"]\ngroups = ["g"]'
    bench.declare(text)
    bench.sync()
    bench.write("hermes/profiles/coder/config.yaml", "model: mine\n")
    for old, new, words in (
        ("a", "b", "already a host"),
        ("a", "coder", "already has a profile"),
        ("a", "edge", "route or the settings of b"),
        ("a", "a.lan", "a-lan"),
        ("n1", "c", "a range in groups.g"),
        ("*", "c", "several hosts"),
    ):
        result = bench.fleet("rename", old, new)
        assert result.code == 2 and words in result.err, result
    assert bench.inventory.read_text() == text
