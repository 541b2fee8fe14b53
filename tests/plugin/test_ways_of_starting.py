"""However real Hermes starts, a profile's commands run on its host or not at all."""

import socket

import pytest

from tests.support import servers
from tests.support.bench import entry, run
from tests.support.model import call

WHERE = "RUN echo on-$(hostname)-now"
HERE = f"on-{socket.gethostname()}-now"


@pytest.fixture
def hosts(bench, hermes):
    """nas is reached directly, and router only through a jump."""
    router = bench.start("router")
    gate = bench.start("gate", network={"10.0.0.1": router})
    inventory = entry("nas", bench.start("nas").port) + entry("gate", gate.port, extra="profile = false")
    bench.declare(inventory + '[hosts.router]\naddress = "hermes@10.0.0.1"\njump = "gate"\n')
    bench.sync()


def only_with_0_19():
    if not servers.is_0_19():
        pytest.skip("this way of starting is tested on Hermes 0.19")


def is_refused(answer, name):
    return "-now" not in answer and f"hermes -p {name} chat" in answer


def test_safe_mode(bench, hosts, hermes, model):
    # It ignores config.yaml, so the model must come from elsewhere.
    env = {"CUSTOM_BASE_URL": model.url, "OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "good-key"}
    mode = ("chat", "--safe-mode", "--provider", "custom", "-m", "scripted", "-Q", "-q")
    assert "on-router-now" in hermes("router", WHERE, env, mode).out


def test_the_tui_backend(bench, hosts):
    only_with_0_19()
    (answer,) = servers.converse("tui", f"={WHERE}", env={"HERMES_HOME": str(bench.profile("router"))})
    assert "on-router-now" in answer


def test_the_shared_desktop_backend_refuses_hosts_and_keeps_the_default_profile_here(bench, hosts):
    only_with_0_19()
    with servers.serve(bench) as address:
        nas, router, default, again = servers.converse(
            address, *(f"{name}={WHERE}" for name in ("nas", "router", "", "nas"))
        )
    assert is_refused(nas, "nas") and is_refused(router, "router") and is_refused(again, "nas"), (nas, router)
    assert HERE in default


def test_a_hosts_own_desktop_backend_serves_only_that_host(bench, hosts):
    only_with_0_19()
    with servers.serve(bench, "-p", "nas") as address:
        nas, router, default = servers.converse(
            address, *(f"{name}={WHERE}" for name in ("nas", "router", "default"))
        )
    assert "on-nas-now" in nas and is_refused(router, "router") and is_refused(default, "default"), (
        nas,
        router,
        default,
    )


def test_a_shared_gateway(bench, hosts):
    with open(bench.hermes_root / "config.yaml", "a") as config:
        config.write("gateway: {multiplex_profiles: true}\n")
    for name in ("nas", "router"):
        if not servers.is_0_19():  # there, each profile has a key of its own for the API
            bench.append(name, ".env", f"API_SERVER_KEY={servers.KEY}\n")
    with servers.gateway(bench) as gateway:
        nas, router, default = (gateway.say(WHERE, name) for name in ("nas", "router", None))
    assert HERE in default
    if servers.is_0_19():
        assert is_refused(nas, "nas") and is_refused(router, "router"), (nas, router)
    else:
        assert "on-nas-now" in nas and "on-router-now" in router, (nas, router)


def test_a_hosts_own_gateway(bench, hosts):
    only_with_0_19()
    with servers.gateway(bench, "-p", "router") as gateway:
        assert "on-router-now" in gateway.say(WHERE)


def test_cron(bench, hosts, model):
    created = run(["hermes", "-p", "router", "cron", "create", "1h", WHERE, "--name", "where"], input="")
    assert created.returncode == 0, created.stderr
    run(["hermes", "-p", "router", "cron", "run", "where"], input="")
    run(["hermes", "-p", "router", "cron", "tick"], input="")
    assert "on-router-now" in model.results[0]


def test_delegation_and_execute_code(bench, hosts, hermes, model):
    bench.declare(
        bench.inventory.read_text()
        + 'toolsets = ["terminal", "delegation", "code_execution"]\nhermes.approvals.mode = "off"'
    )
    bench.sync()
    hermes("router", call("delegate_task", goal=WHERE), mode=("-z",))
    said = [
        message["content"]
        for turn in model.turns
        for message in turn["messages"]
        if message["role"] == "tool"
    ]
    assert any("on-router-now" in text for text in said) and not any(HERE in text for text in said)
    code = "import subprocess; print('on-' + subprocess.getoutput('hostname') + '-now')"
    assert "on-router-now" in hermes("router", call("execute_code", code=code), mode=("-z",)).out
