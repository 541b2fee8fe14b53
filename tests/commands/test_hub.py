"""A hub's tools, on real SSH servers."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fleet.causes import Cause
from fleet.commands.hub.folding import LIMIT, Said, folded, remark_on
from fleet.findings import warning
from fleet.inventory.ranges import expand
from fleet.results import HostResult
from tests.support.bench import entry, eventually, free_port
from tests.support.hub import HubProcess

HUB = 'read_only = true\n[hubs.lab]\nhosts = ["!other"]\nallow_commands = ["touch *"]\n'


@pytest.fixture
def homes(bench):
    servers = bench.serve("other", "pi1", "pi2", "router", extra=HUB)
    return {server.name: server.home for server in servers}


@pytest.fixture
def hub(bench, homes):
    with HubProcess(bench.profile("lab")) as hub:
        yield hub


def having(homes, name):
    return [host for host, home in homes.items() if (home / name).exists()]


def test_reading_asks_nothing_and_equal_results_come_once(hub):
    assert hub.call("run", hosts=["*"], command="echo {a,b} | cat") == "== pi[1-2],router\na b"
    assert hub.question is None
    text = hub.call("run", hosts="pi*", command="hostname; ls nothing")
    assert text.startswith("== pi1 (exit 2)\npi1\n\n[stderr] ls:") and "== pi2" in text
    assert "timeout" in hub.call("run", hosts=["pi1"], command="sleep 60", timeout="0.2")
    long = hub.call("run", hosts=["*"], command="hostname; seq 200000")
    assert (
        len(long) < LIMIT + 500
        and long.count("\n200000") == 3
        and "characters cut" in long
        and "grep" in long
    )


def test_a_change_runs_only_after_a_yes_to_exactly_that(hub, homes):
    hub.call("run", "denied", hosts=["pi*"], command="mkdir no\x1b[2K")
    assert hub.question == "Run on pi[1-2], as the login user:\nmkdir no\\x1b[2K"
    hub.call("run", hosts=["pi*"], command="touch a; mkdir yes")
    assert hub.question and having(homes, "yes") == ["pi1", "pi2"] and not having(homes, "no\x1b[2K")
    hub.call("run", hosts=["pi*"], command="touch allowed")
    assert hub.question is None and having(homes, "allowed") == ["pi1", "pi2"]
    hub.call("run", "denied", hosts=["pi1"], command="reboot", sudo=True)
    assert "as ROOT" in hub.question


def test_the_question_says_where_the_login_is_roots(bench):
    bench.declare(entry("pve", free_port(), "root") + entry("pi", free_port()) + "[hubs.lab]")
    bench.sync()
    with HubProcess(bench.profile("lab")) as hub:
        hub.call("run", "denied", hosts=["pve"], command="rm x")
        assert hub.question == "Run on pve, as ROOT:\nrm x"
        hub.call("run", "denied", hosts=["*"], command="rm x")
        assert hub.question == "Run on pve,pi, as ROOT on pve and as the login user elsewhere:\nrm x"


def test_a_read_only_host_and_a_host_outside_the_hub_are_never_changed(hub, homes):
    for tool, args in (
        ("run", {"hosts": ["*"], "command": "touch x"}),
        ("write", {"hosts": ["*"], "path": "x", "content": ""}),
        ("copy", {"source": "pi1:.profile", "destination": "router:x"}),
    ):
        assert "On router you may only read" in hub.call(tool, **args)
    for tool, args in (
        ("run", {"hosts": ["pi1", "other"], "command": "touch x"}),
        ("copy", {"source": "other:.profile", "destination": "pi1:x"}),
        ("ask", {"hosts": ["other"], "question": "hello"}),
    ):
        assert "It has: pi[1-2],router" in hub.call(tool, **args)
    for source in ("/etc/hostname", "./a:b", ":x"):
        assert "HOSTS:PATH" in hub.call("copy", source=source, destination="pi1:x")
    assert "must list" in hub.call("run", hosts=[], command="touch x")
    assert having(homes, "x") == [] and "other" not in hub.call("hosts")


def test_writing_shows_the_diff_and_keeps_to_it(hub, homes):
    assert hub.call("write", hosts=["pi*"], path="~/a b", content="one\ntwo\n") == "== pi[1-2] (written)"
    assert "(a new file)" in hub.question

    def edit():
        (homes["pi2"] / "a b").write_text("two\nmine\n")

    text = hub.call("write", meanwhile=edit, hosts=["pi*"], path="a b", old="two", new="2")
    assert hub.question.endswith("pi[1-2]:a b\n@@ -1,2 +1,2 @@\n one\n-two\n+2")
    assert "pi2 (conflict: The file changed after" in text
    assert [(homes[name] / "a b").read_text() for name in ("pi1", "pi2")] == ["one\n2\n", "two\nmine\n"]
    assert "occurs 0 times" in hub.call("write", hosts=["pi1"], path="a b", old="three", new="3")
    assert (
        "already so" in hub.call("write", hosts=["pi1"], path="a b", content="one\n2\n") and not hub.question
    )


def test_no_file_is_replaced_that_was_shown_as_new(hub, homes):
    (homes["pi1"] / "mine").write_text("mine")
    for path in ("~root/no-such-folder/mine", "~", "mine/"):
        assert "must name a file" in hub.call("write", "denied", hosts=["pi1"], path=path, content="new")
    hub.call("write", hosts=["pi1"], path="absent/../mine", content="new")
    assert (homes["pi1"] / "mine").read_text() == "mine"


def test_arguments_that_a_model_left_blank_are_not_given(hub, homes):
    for args, content in (
        ({"content": "one", "old": None, "new": ""}, "one"),
        ({"content": None, "old": "one", "new": "two"}, "two"),
        ({"content": "", "old": "two", "new": "three"}, "three"),
        ({"content": "", "old": "", "new": "four"}, "three"),
        ({"content": "", "old": "", "new": ""}, ""),
    ):
        hub.call("write", hosts=["pi1"], path="x", **args)
        assert (homes["pi1"] / "x").read_text() == content


def test_copying_goes_from_host_to_host(hub, homes):
    (homes["router"] / "conf").write_text("x")
    hub.call("copy", source="router:conf", destination="pi*:")
    assert "router:conf" in hub.question and having(homes, "conf") == ["pi1", "pi2", "router"]
    failed = hub.call("copy", source="router:absent", destination="pi1:")
    assert "router (copy_failed" in failed and "\nread" not in failed


def test_a_host_that_cannot_log_in_holds_up_no_other_and_says_how_to_go_on(bench):
    loop, locked, nas = bench.serve("loop", "locked", "nas", extra="[hubs.lab]")
    key, locked.authorized_key = locked.authorized_key, ""
    bench.configure_ssh("Host round\n ProxyJump round")
    bench.declare(bench.inventory.read_text().replace(f"hermes@127.0.0.1:{loop.port}", "round"))
    with HubProcess(bench.profile("lab")) as hub:
        eventually(lambda: nas.logins)
        assert "must run `fleet check`" in hub.call("run", hosts=["locked"], command="hostname")
        locked.authorized_key = key
        bench.fleet("check", "locked")
        assert hub.call("run", hosts=["locked"], command="hostname") == "== locked\nlocked"


def test_a_timeout_of_months_is_no_error(bench):
    bench.serve("nas", extra="[hubs.lab]\ntimeout = 9999999")
    with HubProcess(bench.profile("lab")) as hub:
        assert hub.call("run", hosts=["nas"], command="hostname") == "== nas\nnas"


def test_a_warning_does_not_replace_the_outcome():
    result = HostResult("pi", [warning(Cause.HOST_KEY_NEW, "First contact.")])
    assert remark_on(result, "written") == "written; host_key_new: First contact."


def test_the_deny_rules_of_a_host_and_of_the_default_profile_hold(bench, hub, homes):
    bench.edit("pi2", "config.yaml", "approvals:\n", "approvals:\n  deny: ['cat *secret*']\n")
    assert "deny rule" in hub.call("run", hosts=["pi*"], command="true; cat my-secret")
    assert "deny rule" not in hub.call("run", hosts=["pi1"], command="cat my-secret")
    bench.write("hermes/config.yaml", "approvals: {deny: ['mkdir *']}")
    assert "deny rule" in hub.call("run", hosts=["pi1"], command="mkdir x")


def test_the_process_connects_ahead_follows_the_inventory_and_ends_its_commands(bench):
    nas, pi = bench.serve("nas", "pi", extra='[hubs.lab]\nhosts = "nas"\nallow_commands = ["*"]\n')
    with HubProcess(bench.profile("lab")) as hub:
        eventually(lambda: nas.logins)
        assert hub.call("run", hosts=["*"], command="hostname") == "== nas\nnas"
        assert (nas.logins, pi.logins) == (1, 0)
        text = bench.inventory.read_text()
        bench.declare(text + "[oops")
        assert hub.call("run", hosts=["*"], command="hostname").startswith("Error:")
        bench.declare(text.replace('hosts = "nas"', 'hosts = "pi"'))
        command = f"touch started; sh -c 'sleep 300; : {bench.folder}'"
        ticket = hub.ask(do="propose", tool="fleet_run", args={"hosts": ["*"], "command": command})["ticket"]
        hub.send(do="conclude", ticket=ticket, approval="approved")
        eventually((pi.home / "started").exists)
    eventually(lambda: not [line for line in bench.processes() if "sleep 300" in line])


def test_on_real_accounts_the_command_means_what_was_judged(bench, containers):
    port = containers.start("box", "faults").port
    accounts = "".join(entry(f"as-{user}", port, user) for user in ("hermes", "fishy"))
    bench.declare(accounts + "[hubs.lab]")
    bench.sync()
    with HubProcess(bench.profile("lab")) as hub:
        text = hub.call("run", hosts=["*"], command='for n in 1 2; do echo "$n!"; done')
    assert text == "== as-hermes,as-fishy\n1!\n2!"


def test_every_call_is_logged(bench, hub):
    hub.call("run", hosts=["pi*"], command="ls")
    hub.call("run", "denied", hosts=["pi1"], command="rm x")
    hub.call("run", hosts=["router"], command="rm x")
    hub.call("write", hosts=["pi1"], path="x", content="private words")
    log = bench.json("log", "lab").out
    assert [
        (each["who"], each["what"], each["approval"], each["results"]) for each in json.loads(log)["entries"]
    ] == [
        ("hub lab", "ls", "reads", {"ok": ["pi1", "pi2"]}),
        ("hub lab", "rm x", "denied", {"not run": ["pi1"]}),
        ("hub lab", "rm x", "refused", {"not run": ["router"]}),
        ("hub lab", "write x", "approved", {"ok": ["pi1"]}),
    ]


@given(
    st.lists(
        st.tuples(st.sampled_from(["", "exit 1"]), st.integers(0, 200), st.integers(0, 3000)), max_size=150
    )
)
def test_folded_results_are_bounded_and_name_every_host_once(results):
    said = [(f"h{n}", Said(remark, f"{kind} " * size)) for n, (remark, kind, size) in enumerate(results)]
    text = folded(said, "")
    titles = re.findall(r"(?m)^(?:== |Not shown: )(\S+)", text)
    names = [
        name for title in titles for part in re.findall(r"h(?:\[.*?\]|\d+)", title) for name in expand(part)
    ]
    assert sorted(names) == sorted(name for name, _ in said) and len(text) < 1.5 * LIMIT
