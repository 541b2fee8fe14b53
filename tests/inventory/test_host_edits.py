"""Whatever way the TOML is written, an edit changes only what it is meant to."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleet.errors import FleetError
from fleet.hermes.home import Home
from fleet.hermes.rules import HermesRules
from fleet.inventory.edit import InventoryFile
from fleet.inventory.host_edits import HostEdits
from fleet.inventory.load import parse
from fleet.inventory.model import Host

TOP = '[defaults]\njump = "gate" # keep 1\n[groups.far]\naddress = "me@far.lan:23"\n'
GATES = ["[hosts.gate]\n", '[ hosts . "Gate" ] # [x]\n  Address = "g.lan"\n', "[hosts.gate.env]\nA = 1\n"]
UNDER_HOSTS = """[hosts]
inline = { user = "x", ssh = { ProxyJump = "me@edge, gate" } }
'in[1-3]' = { address = "10.1.0.[1-3]", port = 23 } # it has a "quote
dotted.user = "d"
"do[8-11]".address = "10.2.0.[08-11]"
dotted.notes = 'a # b'
"""
TABLES = [
    '[hosts."r[1-2]n[1-3]"]\naddress = "u@10.3.0.[1-6]:2200"\n'
    '[hosts."r[1-2]n[1-3]".hermes.agent]\nmax_turns = 5\n',
    '[hosts."f[3,1,2]"]\ngroups = [\n  "far", # ]\n]\nrenamed_from = "was[1-3]"\n',
    '[hosts.text]\nnotes = """\n[hosts.gate]\njump = "gate"\n"""\n',
    '[hosts."Up[1-2]"]\n',
    '[[hosts.deep.hermes.fallback_providers]]\nprovider = "openrouter"\nmodel = "m"\n',
]


def test_an_edit_by_another_program_is_not_overwritten(bench):
    bench.declare("[hosts.old]\n")
    file = InventoryFile(bench.inventory)
    file.add_hosts({"mine": {}})
    bench.declare("[hosts.theirs]\n")
    with pytest.raises(FleetError, match="changed by another program"):
        file.save()
    assert bench.inventory.read_text() == "[hosts.theirs]\n"


@pytest.mark.parametrize("listed", ['["a,b" # why\n]', '["c"\n, "a,b"\n, "c"]'])
def test_an_item_with_two_hosts_is_renamed_in_any_layout(listed):
    text = f"[hosts.a]\n[hosts.b]\n[hosts.c]\n[hubs.lab]\nhosts = {listed}\n"
    edits = HostEdits(text, read(text))
    edits.rename(read(text).hosts["b"], "z", None)
    assert {"a", "z"} <= {host.name for host in read(edits.text).hubs["lab"].members}


def read(text):
    return parse(text, Path("inventory.toml"), HermesRules(Home(Path("/nonexistent"))))


def meanings(inventory, old=None, new=None):
    def name(host):
        return new if host.name == old else host.name

    return {
        name(host): (
            (host.address, host.user, host.port, host.settings.notes, host.settings.env),
            [tree for _, tree in host.settings.hermes],
            [name(hop) if isinstance(hop, Host) else hop for hop in host.jumps],
            host.name == old or host.name == "fresh" or host.renamed_from,
        )
        for host in inventory.hosts.values()
    }


@st.composite
def inventories(draw):
    tables = draw(st.permutations([draw(st.sampled_from(GATES)), *TABLES]))
    text = (
        TOP + UNDER_HOSTS + "".join(f"\n# keep {number}\n{table}" for number, table in enumerate(tables, 2))
    )
    if draw(st.booleans()):
        text = text.removesuffix("\n")
    return text.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))


def assert_layout_kept(before, after):
    assert [f"# keep {number}" in after for number in range(2, 8)] == [True] * 6
    assert after.count("\r\n") == (after.count("\n") if "\r\n" in before else 0)


@settings(max_examples=120)
@given(inventories(), st.data())
def test_removing_leaves_every_other_host_as_it_was(text, data):
    before = read(text)
    names = data.draw(st.sets(st.sampled_from(sorted(before.hosts.keys() - {"gate"})), min_size=1))
    edits = HostEdits(text, before)
    edits.remove(names)
    expected = {name: meaning for name, meaning in meanings(before).items() if name not in names}
    assert meanings(read(edits.text)) == expected
    assert_layout_kept(text, edits.text)


@settings(max_examples=150)
@given(inventories(), st.data())
def test_renaming_changes_nothing_but_the_name(text, data):
    before = read(text)
    old = data.draw(st.sampled_from(["gate", *sorted(before.hosts)]))
    edits = HostEdits(text, before)
    edits.rename(before.hosts[old], "fresh", old)
    after = read(edits.text)
    assert meanings(after) == meanings(before, old, "fresh") and after.hosts["fresh"].renamed_from == old
    assert_layout_kept(text, edits.text)


@given(st.lists(st.sampled_from(["a", "B", "c", "a, c", "d"]), min_size=1, unique=True), st.booleans())
def test_a_hubs_list_keeps_the_comments_on_its_other_hosts(items, inline):
    listed = "".join(f'  "{item}", # why {item}\n' for item in items) + '  "e", # why e\n'
    hub = f"[hubs]\nlab = {{ hosts = [\n{listed}] }}\n" if inline else f"[hubs.lab]\nhosts = [\n{listed}]\n"
    text = "".join(f"[hosts.{name}]\n" for name in "abcde") + hub
    before = read(text)
    removal, renaming = HostEdits(text, before), HostEdits(text, before)
    removal.remove(["d"])
    renaming.rename(before.hosts["d"], "z", None)
    members = {host.name for host in before.hubs["lab"].members}
    for edits, new in ((removal, set()), (renaming, {"z"} if "d" in members else set())):
        assert {host.name for host in read(edits.text).hubs["lab"].members} == members - {"d"} | new
        if "a, c" not in items:
            assert all(f'  "{item}", # why {item}\n' in edits.text for item in {*items, "e"} - {"d"})
