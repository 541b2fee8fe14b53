import json
import re
import resource
import tomllib

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fleet.errors import FleetError
from fleet.inventory.model import Host, InventoryError
from fleet.inventory.ranges import expand, fold
from fleet.inventory.selectors import select
from fleet.workspace import Workspace, route_to
from tests.support.tools import ROOT

EXAMPLE = (ROOT / "inventory.example.toml").read_text()


@pytest.fixture
def load(bench):
    def load(text):
        bench.declare(text)
        return Workspace.open(None).inventory

    return load


def jumps(host):
    return [hop.name if isinstance(hop, Host) else hop.host for hop in host.jumps]


def test_the_example_loads(load):
    hosts = load(EXAMPLE).hosts
    assert list(hosts) == ["nas", "router", "bastion", "pi1", "pi2", "pi3", "pi4", "laptop"]
    assert (hosts["pi3"].address, jumps(hosts["pi3"])) == ("192.0.2.23", ["bastion"])
    assert (hosts["laptop"].user, hosts["laptop"].port) == ("me", 2222)


def test_the_schema_accepts_the_example_and_refuses_a_misspelt_key(bench):
    schema = json.loads(bench.fleet("schema").out)
    jsonschema.validate(tomllib.loads(EXAMPLE), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"hosts": {"a": {"adress": "x"}}}, schema)


def test_layers_go_defaults_then_groups_in_the_hosts_order_then_the_host(load):
    host = load("""
        defaults = { user = "d", port = 1, notes = "D", secrets = ["A"], env = { X = "d", Y = "d" } }
        groups.one = { user = "one", port = 2, notes = "1", secrets = ["B", "A"] }
        groups.two = { user = "two", notes = "2", env = { X = "two" } }
        hosts.h = { groups = ["two", "one", "bare"], port = 3, notes = "H" }
    """).hosts["h"]
    assert (host.user, host.port, host.settings.notes) == ("one", 3, ("D", "2", "1", "H"))
    assert (host.settings.secrets, host.settings.env) == ({"A": "A", "B": "B"}, {"X": "two", "Y": "d"})


@pytest.mark.parametrize(
    "typed",
    [
        b'\xef\xbb\xbf[hosts.nas]\r\naddress = "nas.lan"\r\nuser = "pi"\r\nport = 2222\r\n',
        '[hosts.NAS]\naddress = " nas.lan "\nuser = " pi"\nport = " 2222 "',
        '[Hosts." nas "]\nAddress = "pi@nas.lan:2222"',
        '[hosts.nas]\naddress = "ssh://pi@nas.lan:2222"\nport = "2222"',
        '[hosts.nas]\naddress = "nas.lan"\nssh = { User = "pi", Port = 2222 }',
    ],
)
def test_files_as_people_type_them(load, typed):
    host = load(typed).hosts["nas"]
    assert (host.address, host.user, host.port) == ("nas.lan", "pi", 2222)


@pytest.mark.parametrize(
    ("typed", "address", "port"),
    [
        ("::1", "::1", None),
        ("[::1]", "::1", None),
        ("u@[2001:db8::7]:22", "2001:db8::7", 22),
        ("fe80::1%eth0", "fe80::1%eth0", None),
    ],
)
def test_ipv6(load, typed, address, port):
    host = load(f'hosts.a.address = "{typed}"').hosts["a"]
    assert (host.address, host.port) == (address, port)


def test_names_keep_their_case_as_addresses_and_ranges_their_padding(load, bench):
    hosts = load('[hosts.NAS]\nkey = "my keys/id"\n[hosts."n[08-10]"]\naddress = "[fd00::[8-10]]:22"').hosts
    assert {name: host.address for name, host in hosts.items()} == {
        "nas": "NAS",
        "n08": "fd00::8",
        "n09": "fd00::9",
        "n10": "fd00::10",
    }
    assert hosts["nas"].settings.key == str(bench.folder.resolve() / "my keys/id")


def test_a_host_never_inherits_a_jump_through_itself(load):
    hosts = load("""
        defaults.jump = "inner"
        groups.lab.jump = "gate"
        hosts.outer = {}
        hosts.inner.jump = "outer"
        hosts.gate.groups = ["lab"]
        hosts.pi.groups = ["lab"]
        hosts.direct.jump = false
        hosts.raw.jump = "me@edge.example:2200,outer"
    """).hosts
    assert {name: jumps(host) for name, host in hosts.items()} == {
        "outer": [],
        "inner": ["outer"],
        "gate": ["outer", "inner"],
        "pi": ["outer", "inner", "gate"],
        "direct": [],
        "raw": ["edge.example", "outer"],
    }


@pytest.mark.parametrize(
    ("text", "place", "words"),
    [
        ('hosts.a.adress = "x"', "hosts.a.adress", "Did you mean address?"),
        ("[host.a]", "host", "Did you mean hosts?"),
        ('[hosts.nas.lan]\nuser = "x"', "hosts.nas.lan", 'address = "nas.lan"'),
        ('[hosts."nas.lan"]', 'hosts."nas.lan"', "nas-lan"),
        ("[hosts.test]", "hosts.test", "reserves"),
        ("[hosts.nas]\n[hosts.NAS]", "hosts.NAS", "letter case"),
        ('hosts."p[1-4]".address = "h[1-3]"', 'hosts."p[1-4]".address', "uneven"),
        ('hosts."p[1-4]".address = "one"', 'hosts."p[1-4]".address', "uneven"),
        ('[hosts."p[4-1]"]', 'hosts."p[4-1]"', "[1-4]"),
        ('[hosts."n[1-999999999]"]', 'hosts."n[1-999999999]"', "10,000"),
        ('[hosts."a[1-6000]"]\n[hosts."b[1-6000]"]', 'hosts."b[1-6000]"', "10,000"),
        ('hosts.a.jump = "b"\nhosts.b.jump = "a"', "hosts.a.jump", "a -> b -> a"),
        ('hosts.a.jump = "a"', "hosts.a.jump", "loop"),
        ('hosts.a.jump = "me@b"\nhosts.b.address = "x"', "hosts.a.jump", '"b" alone'),
        ('hosts.a.address = "-oProxyCommand=x"', "hosts.a.address", "dash"),
        ('hosts.a.address = "a\\nb"', "hosts.a.address", "newline"),
        ('hosts.a.address = "a;reboot"', "hosts.a.address", "not a valid"),
        ('hosts.a.user = "\uff50i"', "hosts.a.user", "fullwidth"),
        ('hosts.a.user = "-x"', "hosts.a.user", "dash"),
        ('hosts.a.user = "a\\nb"', "hosts.a.user", "newline"),
        ('hosts.a = { address = "x@h", user = "y" }', "hosts.a.address", "Keep one"),
        ("hosts.a.port = 70000", "hosts.a.port", "65535"),
        ("hosts.a.port = true", "hosts.a.port", "number"),
        ('hosts.a.env.X = "${HOME}"', "hosts.a.env.X", "expand"),
        ('hosts.a.cwd = "/a/${B}"', "hosts.a.cwd", "expand"),
        ('hosts.a.env.TERMINAL_SSH_HOST = "x"', "hosts.a.env.TERMINAL_SSH_HOST", "Set address"),
        ('hosts.a.env.PATH = "/x"', "hosts.a.env.PATH", "target"),
        ('defaults.secrets = ["HERMES_MANAGED_DIR"]', "defaults.secrets.HERMES_MANAGED_DIR", "target"),
        ('groups.g.hermes.terminal.backend = "local"', "groups.g.hermes.terminal.backend", "target"),
        ('hosts.a.hermes.terminal = "local"', "hosts.a.hermes.terminal", "target"),
        ('hosts.a.hermes.TERMINAL_ENV = "local"', "hosts.a.hermes.TERMINAL_ENV", "target"),
        ('hosts.a.ssh.ControlPath = "/x"', "hosts.a.ssh.controlpath", "Remove"),
        ('hosts.a.ssh.Ciphers = "x\\nHost *"', "hosts.a.ssh.ciphers", "newline"),
        ('hosts.a.renamed_from = "b"\n[hosts.b]', "hosts.a.renamed_from", "still a host"),
        ("[[hosts]]\nname = 1", "hosts", "[hosts.NAME]"),
    ],
)
def test_each_mistake_is_explained(load, text, place, words):
    with pytest.raises(InventoryError) as caught:
        load(text)
    assert words in " ".join(f"{p.what} {p.fix}" for p in caught.value.problems if p.where == place)


def test_all_mistakes_come_at_once_and_nothing_is_written(bench):
    bench.declare(
        'hosts.a = { prot = 1, jump = "b" }\nhosts.b.jump = "a"\n'
        'hosts.root.env.PATH = "x"\nhosts.c.hermes.model.provider = "nope"'
    )
    result = bench.fleet("sync")
    assert result.code == 2
    for place in (
        "hosts.a.prot",
        "hosts.a.jump",
        "hosts.root",
        "hosts.root.env.PATH",
        "hosts.c.hermes.model.provider",
    ):
        assert f"{bench.inventory}: {place}: " in result.err
    assert not bench.hermes_root.exists()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"#" * (10 * 2**20 + 1), "10 MB"),
        ("[hosts.a]".encode("utf-16"), "UTF-8"),
        (b"\n[hosts.pi[1-4]]", "line 2"),
        (b"a" + b".a" * 200 + b"=1", "levels"),
    ],
    ids=["huge", "utf-16", "syntax", "deep"],
)
def test_unreadable_files_are_refused_with_the_cause(load, content, words):
    with pytest.raises(FleetError, match=words):
        load(content)


@pytest.mark.parametrize("form", ["{} = 1", "[{}]", "x = {{ {} = 1 }}"])
@pytest.mark.parametrize("part", ["a", '"a,="', " 'a' "])
def test_a_key_of_thousands_of_parts_is_refused_in_little_memory(bench, form, part):
    bench.declare(form.format(".".join([part] * 20_000)))
    result = bench.fleet("list", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**28, 2**28)))
    assert result.code == 2 and "limit of 50 levels" in result.err


@pytest.mark.parametrize("quote", ['"', "'", '"""', "'''"])
def test_dots_in_text_and_comments_are_no_levels(load, quote):
    dots = "a." * 99
    assert load(f"# {dots}\nhosts.a.notes = {quote}{dots}{quote}").hosts["a"].settings.notes == (dots,)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("user\u00a0= 'a'", "no-break space"),
        ("user = \u201ca\u201d", "quotation mark"),
        ("```", "```"),
        ("a = 1\rb = 2", "CR"),
    ],
)
def test_syntax_errors_from_pasting_name_their_cause(load, line, words):
    with pytest.raises(FleetError) as caught:
        load(f"[hosts.a]\n{line}\n")
    assert "line 2" in caught.value.message and words in caught.value.fix


def test_a_misspelt_group_is_pointed_out(load):
    (warning,) = load('groups.k3s.user = "pi"\nhosts.a.groups = ["k3"]').warnings
    assert warning.where == "groups.k3s"


@pytest.mark.parametrize(
    ("selectors", "names"),
    [
        (["NAS"], "nas"),
        (["pi*"], "pi1 pi2 pi3 pi4"),
        (["pi[1,3-4],nas"], "nas pi1 pi3 pi4"),
        (["@k3s", "!pi2"], "pi1 pi3 pi4"),
        (["!@k3s,!laptop"], "nas router bastion"),
    ],
)
def test_selectors(load, selectors, names):
    assert [host.name for host in select(load(EXAMPLE), selectors)] == names.split()


@pytest.mark.parametrize(
    ("selector", "words"), [("nsa", "nas"), ("@k8s", "@k3s"), ("!pi9", "pi"), ("", "Name a host")]
)
def test_a_selector_that_matches_nothing_names_the_nearest(load, selector, words):
    with pytest.raises(FleetError) as caught:
        select(load(EXAMPLE), [selector])
    assert words in caught.value.fix


@given(st.sets(st.from_regex(r"[ab]{1,2}[0-9]{0,3}(-x)?", fullmatch=True), min_size=1))
def test_folding_loses_and_gains_no_name(names):
    terms = re.findall(r"(?:\[[^\]]*\]|[^,])+", fold(names))
    assert sorted(name for term in terms for name in expand(term)) == sorted(names)


def test_what_is_left_out_comes_from_the_ssh_config(bench):
    bench.configure_ssh("Host NAS\n User admin\n Port 2200\nHost *.lan\n User lan\nHost *\n User everyone")
    bench.declare('[hosts.NAS]\n[hosts.a]\naddress = "a.lan"\n[hosts.b]\nport = 5')
    listed = {name: (host["user"], host["port"]) for name, host in bench.json("list").hosts.items()}
    assert listed == {"nas": ("admin", 2200), "a": ("lan", 22), "b": ("everyone", 5)}
    bench.configure_ssh("Match originalhost b\n User matched")
    assert bench.json("list").hosts["b"]["user"] == "matched"


def test_proxyjump_none_also_unsets_a_jump_of_the_ssh_config(bench):
    bench.configure_ssh("Host a b\n ProxyJump gate")
    bench.declare('[groups.far]\njump = "x"\n[hosts.a]\ngroups = "far"\nssh.ProxyJump = "None"\n[hosts.b]')
    workspace = Workspace.open(None)
    a, b = (workspace.client.link(route_to(host)) for host in workspace.inventory.hosts.values())
    assert (a.via, a.settings.hostkeyalias, b.via.route.name) == (None, "", "gate")
    bench.declare('[defaults]\nssh.ProxyJump = "none"\n[hosts.a]\nssh.ProxyCommand = "tunnel"')
    workspace = Workspace.open(None)
    assert workspace.client.link(route_to(workspace.inventory.hosts["a"])).settings.proxycommand == "tunnel"


def test_an_option_that_ssh_rejects_stops_the_sync(bench):
    bench.declare('hosts.a.ssh.Compresion = "yes"')
    result = bench.fleet("sync")
    assert result.code == 2 and "compresion" in result.err
    assert not bench.profile("a").exists()


def test_the_inventory_is_found_in_order(bench, monkeypatch):
    monkeypatch.delenv("FLEET_INVENTORY")
    bench.write("home/.config/fleet/inventory.toml", "[hosts.shared]")
    assert list(bench.json("list").hosts) == ["shared"]
    bench.declare("[hosts.here]")
    assert list(bench.json("list").hosts) == ["here"]
    env = {"FLEET_INVENTORY": str(bench.write("e.toml", "[hosts.named]"))}
    assert list(bench.json("list", env=env).hosts) == ["named"]
    assert list(bench.json("list", "-i", bench.write("i.toml", "[hosts.given]"), env=env).hosts) == ["given"]
