"""`fleet remove` and `fleet rename` on a profile that a chat has open."""

import os
import signal
import subprocess

from tests.support.bench import eventually


def test_an_open_profile_stays_whole_and_moves_once_the_chat_has_ended(bench, hermes):
    server = bench.serve("nas")
    bench.write("hermes/profiles/nas/memories/MEMORY.md", "I am nas")
    inventory = bench.inventory.read_text()
    command = ["hermes", "-p", "nas", "chat", "-Q", "-q", "RUN touch started; sleep 600"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True) as chat:
        try:
            eventually((server.home / "started").exists, 90)
            env = bench.env("nas")
            removed = bench.json("remove", "nas")
            assert (removed.code, removed.causes) == (1, {"nas": ["profile_in_use"]})
            assert removed.hosts["nas"]["findings"][0]["command"] == "fleet sync --prune"
            bench.declare(inventory)
            renamed = bench.json("rename", "nas", "store")
            assert (renamed.code, renamed.causes) == (1, {"store": ["profile_in_use"]})
            assert os.listdir(bench.profile("")) == ["nas"] and bench.env("nas") == env
            assert chat.poll() is None and server.logins == 1 and server.connections
        finally:
            os.killpg(chat.pid, signal.SIGKILL)
    assert bench.sync() == {"store": "updated"}
    assert (bench.profile("store") / "memories/MEMORY.md").read_text() == "I am nas"
