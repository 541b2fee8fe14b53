import pytest

from tests.support import tools


@pytest.fixture
def ansible(bench):
    """Real Ansible's ansible-inventory on PATH. Gives the folder of its other programs."""
    program = tools.hermes_environment() / "bin/ansible-inventory"
    if not program.exists():
        tools.lacking("ansible-core is not installed in .venv-hermes; tests/run installs it")
    (bench.folder / "bin/ansible-inventory").symlink_to(program)
    return program.parent
