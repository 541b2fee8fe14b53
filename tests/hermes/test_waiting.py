"""How real Hermes waits for a command, once the plugin has mended that."""

import json

from tests.support import tools
from tests.support.bench import run

_WAIT_FOR_TWO_COMMANDS = """
import json, subprocess, time
from fleet.hermes.inside.waiting import wake_when_commands_end
from tools.environments.ssh import SSHEnvironment

blind_sleeps = []
time.sleep = blind_sleeps.append
wake_when_commands_end()
wake_when_commands_end()
backend = object.__new__(SSHEnvironment)

def wait_for(script, timeout):
    command = subprocess.Popen(["sh", "-c", script], stdout=subprocess.PIPE, text=True)
    result = backend._wait_for_process(command, timeout=timeout)
    return result["returncode"], result["output"].split()[0]

ended, late = wait_for("sleep 0.3; echo done; exit 3", 60), wait_for("echo up; exec sleep 600", 1)
print(json.dumps([ended, late, blind_sleeps]))
"""


def test_hermes_never_sleeps_past_a_commands_end_and_still_times_one_out(bench):
    python = tools.hermes_environment() / "bin" / "python"
    done = run([python, "-c", _WAIT_FOR_TWO_COMMANDS], cwd=tools.ROOT)
    assert json.loads(done.stdout or "null") == [[3, "done"], [124, "up"], []], done.stderr
