"""Read-only agents, and what every agent leaves in the log."""

import json

from tests.support import servers
from tests.support.model import call, turns

CHANGES = (
    call("terminal", command="mkdir made"),
    call("terminal", command="ls > made", background=True),
    call("write_file", path="~/made", content=""),
)


def test_a_read_only_hosts_agent_only_looks_under_any_flag(bench, hermes, model):
    home = bench.serve("router", extra='read_only = true\nallow_commands = ["touch *"]').home
    looks = call("terminal", command="touch a; echo on-$(hostname)"), call("read_file", path="~/.profile")
    hermes("router", turns(*looks, *CHANGES), mode=("-z",))
    assert "on-router" in model.results[0] and "PATH=" in model.results[1]
    assert all("You may only read" in result for result in model.results[2:]) and len(model.results) == 5
    assert sorted(path.name for path in home.iterdir()) == [".profile", "a"]
    log = json.loads(bench.json("log").out)["entries"]
    assert [(entry["who"], entry["what"], *entry["results"]) for entry in log] == [
        ("agent router", "touch a; echo on-$(hostname)", "ok"),
        ("agent router", "read ~/.profile", "ok"),
        ("agent router", "mkdir made", "not run"),
        ("agent router", "ls > made", "not run"),
        ("agent router", "write ~/made", "not run"),
    ]

    env = {"CUSTOM_BASE_URL": model.url, "OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "good-key"}
    safe_mode = ("chat", "--safe-mode", "--provider", "custom", "-m", "scripted", "-Q", "-q")
    hermes("router", CHANGES[0], env, safe_mode)
    assert "needs fleet's plugin" in model.results[0] and not (home / "made").exists()


def test_a_read_only_search_takes_no_options(bench, hermes, model):
    bench.serve("router", extra="read_only = true")
    searches = (call("search_files", pattern=pattern, path="~/.profile") for pattern in ("--pre=rm", "PATH"))
    hermes("router", turns(*searches))
    assert "taken for an option" in model.results[0] and "PATH=" in model.results[1]


def test_a_read_only_agent_may_watch_its_processes_but_not_type_into_them(bench, hermes, model):
    bench.serve("router", extra='read_only = true\nhermes.tools.tool_search.enabled = "off"')
    tool = "process" if servers.is_0_19() else "process_manage"
    hermes("router", turns(call(tool, action="list"), call(tool, action="submit", session_id="x", data="y")))
    log = json.loads(bench.json("log").out)["entries"]
    assert [(entry["what"], *entry["results"]) for entry in log] == [
        ("process list", "ok"),
        ("process submit", "not run"),
    ]


def test_ask_changes_nothing_unless_allowed(bench, hermes, model):
    home = bench.serve("nas").home
    skill = call(
        "skill_manage", action="create", name="made", content="---\nname: made\ndescription: x\n---\nx"
    )
    result = bench.json("ask", "nas", turns(skill, call("terminal", command="ls"), *CHANGES))
    assert not (home / ".hermes").exists() and not (bench.profile("nas") / "skills/made").exists()
    assert (result.code, result.causes) == (0, {"nas": ["change_refused"]}) and not (home / "made").exists()
    assert "mkdir made" in result.hosts["nas"]["findings"][0]["detail"]
    result = bench.json("ask", "nas", "--allow-changes", CHANGES[0])
    assert result.causes == {"nas": []} and (home / "made").exists()


def test_ask_reports_a_change_that_a_hub_refuses_by_itself(bench, hermes, model):
    bench.serve("router", extra="read_only = true\n[hubs.lab]")
    result = bench.json("ask", "lab", call("fleet_run", hosts=["*"], command="mkdir made"))
    assert result.causes == {"lab": ["change_refused"]}


def test_ask_refuses_without_the_plugin(bench, hermes, model):
    home = bench.serve("nas").home
    result = bench.json("ask", "nas", CHANGES[0], env={"HERMES_SAFE_MODE": "1"})
    assert result.causes == {"nas": ["profile_drift"]} and not (home / "made").exists()


def test_the_yolo_option_still_works_on_an_ordinary_host(bench, hermes):
    home = bench.serve("nas", extra="hermes.approvals.timeout = 1").home
    (home / "old").mkdir()
    hermes("nas", f"RUN rm -rf {home}/old", mode=("chat", "--yolo", "-Q", "-q"))
    assert not (home / "old").exists()


def test_ask_does_not_wait_for_a_sudo_password(bench, hermes, model):
    server = bench.serve("nas")
    refusal = "#!/bin/sh\necho 'sudo: a password is required' >&2; exit 1"
    bench.write(server.folder / "bin/sudo", refusal).chmod(0o700)
    # Hermes's own prompt would wait for 45 s.
    result = bench.json("ask", "nas", "RUN sudo ls", "--timeout", 44)
    assert result.causes == {"nas": []} and "a password is required" in model.results[0]
