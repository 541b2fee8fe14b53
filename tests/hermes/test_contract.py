"""Real Hermes, through profiles that fleet made. Only the model is scripted."""

import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from fleet.hermes.models.providers import BUILT_IN, CANONICAL, CUSTOM
from tests.support import servers, tools
from tests.support.bench import entry, eventually, run
from tests.support.model import call

MISLEADING = {
    "TERMINAL_ENV": "local",
    "TERMINAL_SSH_HOST": "127.0.0.1",
    "TERMINAL_SSH_PORT": "1",
    "TERMINAL_SSH_KEY": "/no/key",
    "TERMINAL_CWD": "/no/dir",
    "HERMES_YOLO_MODE": "1",
}
WHERE = "RUN echo on-$(hostname)-now"


@pytest.mark.parametrize("mode", [("chat", "-Q", "-q"), ("-z",)])
@pytest.mark.parametrize("env", [{}, MISLEADING], ids=["clean", "misleading"])
def test_the_command_runs_on_the_right_container(bench, hermes, containers, mode, env):
    box = containers.start("real-nas")
    bench.declare(entry("nas", box.port, extra=f'key = "{bench.key}"'))
    assert bench.fleet("sync").code == bench.fleet("check").code == 0
    result = hermes("nas", "RUN hostname && uptime", env, mode)
    assert "real-nas\\n" in result.out and "load average" in result.out, result
    assert box.log.count("Accepted publickey") == 1


def test_the_agent_gets_its_notes_tools_and_provider(bench, hermes, model):
    bench.serve("nas", extra='notes = "Tank ${LAB_API_KEY}"')
    assert "on-nas-now" in hermes("nas", WHERE, MISLEADING).out
    turn = model.turns[0]
    system = turn["messages"][0]["content"]
    assert 'host "nas"' in system and "Tank" in system and "good-key" not in system
    assert turn["key"] == "good-key-0123456789"
    assert {"terminal", "read_file"} <= {tool["function"]["name"] for tool in turn["tools"]}


def test_neither_a_second_chat_nor_a_check_ends_a_running_command(bench, hermes):
    server = bench.serve("nas")
    bench.fleet("check")
    with ThreadPoolExecutor() as pool:
        first = pool.submit(
            hermes, "nas", "RUN touch started; until [ -e go ]; do sleep 0.1; done; echo sur''vived"
        )
        try:
            eventually((server.home / "started").exists, 90)
            assert "on-nas-now" in hermes("nas", WHERE).out and server.logins == 1
            assert bench.fleet("check").code == 0
        finally:
            (server.home / "go").touch()
        assert "survived" in first.result().out
    assert server.logins == 2


def test_one_private_address_behind_two_jumps_is_two_machines(bench, hermes):
    local = bench.start("local")  # what the address reaches with no jump at all
    inventory = ""
    for site in ("east", "west"):
        gate = bench.start(f"{site}-gate", network={"127.0.0.1": bench.start(site)})
        inventory += entry(f"{site}-gate", gate.port) + entry(site, local.port, extra=f'jump = "{site}-gate"')
    bench.declare(inventory)
    bench.sync()
    assert "on-east-now" in hermes("east", WHERE).out and "on-west-now" in hermes("west", WHERE).out
    assert bench.fleet("check").code == 0
    shutil.rmtree(bench.profile("east") / "fleet-ssh")
    # Without the launcher, plain ssh would read the real ~/.ssh.
    bench.write("bin/ssh", f'#!/bin/sh\nexec {shutil.which("ssh")} -F {bench.ssh_config} "$@"').chmod(0o700)
    result = hermes("east", WHERE)
    assert "Could not resolve hostname east.fleet.invalid" in result.out and local.logins == 0


def test_an_alias_with_include_port_and_remote_command(bench, hermes):
    server = bench.start("aliased")
    bench.write(
        "home/.ssh/more",
        f"Host Box\n HostName 127.0.0.1\n Port {server.port}\n RemoteCommand tmux attach\n RequestTTY force",
    )
    bench.configure_ssh("Include more")
    bench.declare("[hosts.Box]")
    bench.sync()
    assert bench.fleet("check").code == 0
    assert "on-aliased-now" in hermes("box", WHERE).out and server.logins == 1


def test_hermes_own_edits_renames_and_clones(bench, hermes):
    server = bench.serve("nas")

    def manage(*arguments):
        assert run(["hermes", *arguments], input="").returncode == 0

    manage("-p", "nas", "config", "set", "terminal.timeout", "180")
    manage("-p", "nas", "config", "set", "display.skin", "mono")
    manage("profile", "create", "twin", "--clone-all", "--clone-from", "nas", "--no-alias")
    assert bench.sync(prune=True) == {"nas": "unchanged"} and bench.reports["nas"].findings == []
    manage("profile", "rename", "nas", "store")
    assert bench.sync(prune=True) == {"nas": "conflict"}
    bench.declare(entry("store", server.port))
    assert bench.sync(prune=True) == {"store": "updated"}
    assert "on-nas-now" in hermes("store", WHERE).out and bench.config("store")["display"]["skin"] == "mono"


@pytest.mark.parametrize("status", [401, 429])
def test_failover(bench, hermes, model, status):
    bench.write("hermes/.env", f"LAB_API_KEY=status-{status}-key\nSPARE_KEY=spare-key")
    bench.serve(
        "nas",
        extra=f"""
        hermes.agent.api_max_retries = 1
        hermes.providers.spare = {{ api = "{model.url}", key_env = "SPARE_KEY" }}
        hermes.fallback_providers = [{{ provider = "spare", model = "second" }}]
    """,
    )
    assert "on-nas-now" in hermes("nas", WHERE).out
    assert (model.turns[0]["key"], model.turns[-1]["key"], model.turns[-1]["model"]) == (
        f"status-{status}-key",
        "spare-key",
        "second",
    )


def test_an_inline_key_still_works_from_env(bench, hermes, model):
    bench.write(
        "hermes/config.yaml",
        f"model: {{default: scripted, provider: custom, base_url: '{model.url}', api_key: inline-key}}",
    )
    bench.serve("nas")
    assert "You said: hello" in hermes("nas", "hello").out and model.turns[0]["key"] == "inline-key"


def with_mcp_server(bench):
    bench.write("hermes/.env", "LAB_API_KEY=good-key-0123456789\nVAULT_TOKEN=secret-4711")
    return f"""
        [hosts.nas.hermes.mcp_servers.vault]
        command = "{tools.hermes_environment()}/bin/python"
        args = ["{tools.ROOT}/tests/support/mcp_server.py"]
        env.VAULT_TOKEN = "${{VAULT_TOKEN}}"
    """


def test_an_mcp_tool_is_called_with_its_secret(bench, hermes):
    # Newer Hermes would hide the tool behind a search.
    offered = 'hermes.mcp_discovery_timeout = 60\nhermes.tools.tool_search.enabled = "off"\n'
    bench.serve("nas", extra=offered + with_mcp_server(bench))
    assert "token ends in 4711" in hermes("nas", call("mcp__vault__reveal")).out


def test_nemo_fabric_works_on_the_host_or_not_at_all(bench, hermes, model):
    if not list(tools.hermes_environment().glob("lib/*/site-packages/nemo_fabric")):
        tools.lacking("NeMo Fabric is not installed beside this Hermes")
    host = bench.start("far")
    gate = bench.start("gate", network={"10.0.0.1": host})
    bench.declare(
        entry("gate", gate.port)
        + '[hosts.nas]\naddress = "10.0.0.1"\njump = "gate"\ntimeout = 77\nhermes.agent.max_turns = 9\n'
        + with_mcp_server(bench)
    )
    bench.sync()
    exported = bench.fleet("export", "nemo-fabric", "nas")
    assert "no approvals" in exported.err and "good-key" not in exported.out and "4711" not in exported.out
    assert "'max_turns': 9" in exported.out and "'terminal_timeout': 77" in exported.out
    agent = [tools.hermes_environment() / "bin/python", bench.write("nas_agent.py", exported.out.encode())]
    result = run([*agent, WHERE])
    assert "on-far-now" in result.stdout, result.stderr
    assert model.turns[0]["key"] == "good-key-0123456789"
    assert "token ends in 4711" in run([*agent, call("mcp__vault__reveal")]).stdout
    shutil.rmtree(bench.profile("nas"))
    asked = len(model.requests)
    result = run([*agent, WHERE])
    assert result.returncode == 1 and "is gone" in result.stderr and len(model.requests) == asked


def test_the_table_of_providers_agrees_with_hermes(bench, hermes):
    if not servers.is_0_19():
        pytest.skip("the table is that of Hermes 0.19; fleet asks a newer one for its own")
    script = (
        "import json; from hermes_cli.auth import PROVIDER_REGISTRY as known;"
        "print(json.dumps({name: [p.inference_base_url, p.api_key_env_vars] for name, p in known.items()}))"
    )
    theirs = json.loads(subprocess.check_output([tools.hermes_environment() / "bin/python", "-c", script]))
    for name, (url, keys) in theirs.items():
        ours = BUILT_IN[CANONICAL[name]]
        assert ours.url in ("", url) and list(ours.keys) == keys[: len(ours.keys)] and name not in CUSTOM
