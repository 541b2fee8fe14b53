"""A hub in real Hermes: who is asked, and what happens when nobody can be."""

import json
import time

import pytest

from tests.support import servers
from tests.support.bench import eventually, run
from tests.support.model import call, turns
from tests.support.terminal import Terminal

LOOK = call("fleet_run", hosts=["*"], command="echo on-$(hostname)")


def change(name):
    return call("fleet_run", hosts=["*"], command=f"mkdir {name}")


@pytest.fixture
def made(bench, hermes):
    """The folders that were made, with how many hosts have each."""
    homes = [server.home for server in bench.serve("pi1", "pi2", extra="[hubs.lab]")]

    def count():
        names = [path.name for home in homes for path in home.glob("[!.]*")]
        return {name: names.count(name) for name in names}

    return count


def has_ended(bench):
    return eventually(lambda: not [line for line in bench.processes() if "--serve-plugin" in line])


def test_a_single_query_reads_but_changes_nothing(bench, hermes, model, made):
    forbidden = call("fleet_run", hosts=["*"], command="mkfs.ext4 /dev/fleet-test-none")
    ask = call("fleet_ask", hosts=["pi1"], question="RUN mkdir asked")
    result = bench.fleet("chat", "--", "-Q", "-q", turns(LOOK, change("x"), forbidden, ask))
    assert result.code == 0, result
    looked, changed, formatted, asked = model.results
    assert "== pi1\non-pi1\n== pi2\non-pi2" in looked and "nobody is here to ask" in changed
    assert "Hermes never lets" in formatted and "change_refused" in asked
    assert any(
        turn["messages"][-1]["content"] == "The hub lab asks:\nRUN mkdir asked" for turn in model.turns
    )
    tools = {tool["function"]["name"] for tool in model.turns[0]["tools"]}
    assert {"fleet_run", "fleet_write", "memory"} < tools and not tools & {
        "terminal",
        "read_file",
        "web_search",
    }
    assert "Hosts (2): pi[1-2]" in str(model.turns[0]["messages"][0])
    assert made() == {} and has_ended(bench)


@pytest.mark.parametrize(
    "mode", [("-t", "all", "-z"), ("chat", "--yolo", "-t", "fleet,terminal,file", "-Q", "-q")]
)
def test_no_flag_skips_the_question_or_reaches_this_machine(bench, hermes, model, made, mode):
    local = bench.folder / "local"
    here = call("terminal", command=f"touch {local}"), call("write_file", path=str(local), content="")
    hermes("lab", turns(change("x"), *here), mode=mode)
    assert "needs the user's yes" in model.results[0] and ("-z" in mode or "--yolo" in model.results[0])
    assert made() == {} and not local.exists()


def test_without_the_plugin_a_hub_runs_nothing(bench, hermes, model, made):
    env = {"CUSTOM_BASE_URL": model.url, "OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "good-key"}
    mode = ("chat", "--safe-mode", "--provider", "custom", "-m", "scripted", "-Q", "-q")
    hermes("lab", f"RUN touch {bench.folder}/local", env, mode)
    assert "lab is a hub" in model.results[0] and not (bench.folder / "local").exists()


def test_hermes_does_not_probe_the_terminal_that_a_hub_lacks(bench, hermes, model, made):
    bench.edit("lab", "fleet-ssh/ssh", "#!/bin/sh\n", f"#!/bin/sh\ntouch {bench.folder}/probed\n")
    hermes("lab", LOOK)
    assert "on-pi1" in model.results[0] and not (bench.folder / "probed").exists()


def test_cron_reads_but_changes_nothing(bench, model, made):
    hermes = ["hermes", "-p", "lab", "cron"]
    assert run([*hermes, "create", "1h", turns(LOOK, change("x")), "--name", "job"], input="").returncode == 0
    run([*hermes, "run", "job"], input="")
    run([*hermes, "tick"], input="")
    assert "on-pi2" in model.results[0] and "nobody is here to ask" in model.results[1] and made() == {}


def test_allow_and_deny_in_a_terminal(bench, hermes, model):
    with open(bench.hermes_root / "config.yaml", "a") as config:  # or newer Hermes would ask first
        config.write("telemetry: {shared_metrics: {enabled: false, send: false, offer_version: 2}}\n")
    home = bench.serve("pi1").home
    content = "".join(f"line {number}\n" for number in range(12))
    write = call("fleet_write", hosts=["*"], path="file", content=content)
    with Terminal("chat") as terminal:
        terminal.expect(r"Add the hub lab, for 1 host\? \[Y/n\]")
        terminal.type("\n")
        terminal.expect("\u276f")
        terminal.type(turns(change("yes"), change("no"), write))
        terminal.expect(r"\]\]")
        time.sleep(0.2)  # newer Hermes takes an Enter right after text for part of a paste
        terminal.type("\r")
        for shown, key in (
            (r"(?is)deny.*login user:\s+mkdir\s+yes", "1"),
            (r"(?is)deny.*login user:\s+mkdir\s+no", "4"),
            (r"(?is)\+line 11.*deny", "1"),
        ):
            terminal.expect(shown)
            asked = len(model.turns)
            terminal.type(key)
            eventually(lambda asked=asked: terminal.text and len(model.turns) > asked)
        assert "Run on pi1, as the login user" in terminal.text
    assert "did not agree" in model.results[1] and (home / "file").read_text() == content
    assert (home / "yes").exists() and not (home / "no").exists() and has_ended(bench)
    log = json.loads(bench.json("log").out)["entries"]
    assert [entry["approval"] for entry in log] == ["approved", "denied", "approved"]


def test_allow_and_deny_through_a_gateway(bench, made):
    # Hermes 0.19 gives a hub a gateway of its own. Newer versions serve all profiles from one.
    own, profile = (("-p", "lab"), None) if servers.is_0_19() else ((), "lab")
    if profile:
        with open(bench.hermes_root / "config.yaml", "a") as config:
            config.write("gateway: {multiplex_profiles: true}\n")
        bench.append("lab", ".env", f"API_SERVER_KEY={servers.KEY}\n")
    with servers.gateway(bench, *own) as gateway:
        asked, answer = gateway.say_and_answer(LOOK, "deny", profile)
        assert asked is None and "on-pi2" in answer
        for name, choice in (("no", "deny"), ("yes", "always"), ("other", "deny")):
            asked, answer = gateway.say_and_answer(change(name), choice, profile)
            assert f"Run on pi[1-2], as the login user:\nmkdir {name}" in asked["description"], answer
    assert made() == {"yes": 2} and has_ended(bench)


def test_a_toolset_made_of_others_gives_a_hub_only_its_harmless_tools(bench, hermes, model):
    bench.serve("nas", extra='[hubs.lab]\ntoolsets = ["coding"]')
    hermes("lab", turns(call("skills_list"), call("terminal", command="true")))
    assert "Nothing ran" not in model.results[0] and "A hub has no terminal" in model.results[1]
