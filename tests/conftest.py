import os
import subprocess

import pytest
from hypothesis import HealthCheck, settings

from tests.support import tools
from tests.support.bench import Bench, eventually
from tests.support.containers import Containers
from tests.support.model import Model

# The tests start fleet a thousand times, and compiling it each time would triple their length.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture
def bench(monkeypatch):
    """A user's machine of the test's own: home, ssh config, Hermes root and embedded servers."""
    bench = Bench()
    for name in list(os.environ):
        if name.startswith(("HERMES_", "TERMINAL_", "FLEET_", "SSH_", "XDG_")) or name.endswith(
            ("_API_KEY", "_TOKEN", "_BASE_URL")
        ):
            monkeypatch.delenv(name)
    for name, value in bench.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(bench.folder)
    yield bench
    bench.close()


@pytest.fixture
def model(bench):
    """A scripted model endpoint, set up as the default profile's."""
    with Model() as model:
        bench.write(
            "hermes/config.yaml",
            "model: {default: scripted, provider: lab}\n"
            f"providers:\n  lab: {{api: '{model.url}', key_env: LAB_API_KEY, context_length: 128000}}\n",
        )
        bench.write("hermes/.env", "LAB_API_KEY=good-key-0123456789\n")
        yield model


@pytest.fixture
def hermes(bench, model, monkeypatch):
    """Real Hermes, first on PATH."""
    (bench.folder / "bin" / "hermes").symlink_to(tools.hermes_environment() / "bin" / "hermes")
    for name, value in tools.OFFLINE_HERMES.items():
        monkeypatch.setenv(name, value)
    return bench.hermes


@pytest.fixture
def agent(bench):
    """An empty ssh-agent, which the bench's ssh config names. Gives the environment for ssh-add."""
    socket = bench.folder / "agent"
    with subprocess.Popen(["ssh-agent", "-D", "-a", socket], stdout=subprocess.DEVNULL) as process:
        try:
            eventually(socket.exists)
            bench.ssh_config.write_text(f"IdentityAgent {socket}\n{bench.ssh_config.read_text()}")
            yield {"SSH_AUTH_SOCK": str(socket)}
        finally:
            process.terminate()


@pytest.fixture
def containers(bench):
    containers = Containers(bench)
    yield containers
    containers.close()
