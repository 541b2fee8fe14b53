"""What the plugin does for a plain chat: paths, a wrong target, and its own faults."""

import json
import os
import shlex
import signal
import socket
import subprocess

import pytest

from tests.support import servers
from tests.support.bench import FLEET, entry, eventually
from tests.support.model import call, turns
from tests.support.terminal import Terminal

WHERE = "RUN echo on-$(hostname)-now"


def write(path):
    return call("write_file", path=path, content="text")


def test_paths_are_the_hosts_own(bench, hermes, model, containers):
    box = containers.start("box")
    # As /etc and /tmp are on a Mac: a link on this machine, and a folder on the host.
    linked = bench.folder / "linked"
    linked.symlink_to(bench.folder / "tmp")
    box.sh(f"mkdir -p -m 777 {linked} {bench.folder}/tmp /srv/sub; umask 0; echo one > /srv/sub/old")
    bench.declare(entry("box", box.port, extra='cwd = "/srv/sub"'))
    bench.sync()
    hermes(
        "box",
        turns(
            write("first"),
            write("~/second"),
            write(f"{linked}/../nowhere") if servers.is_0_19() else write("first"),
            write(f"{linked}/third"),
            call("patch", mode="replace", path="./old", old_string="one", new_string="two"),
            call("read_file", path="~/second"),
        ),
    )
    written = box.sh("grep -rlx text /home /srv /tmp/fleet-lab-* | sort").split()
    assert written == ["/home/hermes/second", "/srv/sub/first", f"{linked}/third"], model.results
    assert box.sh("cat /srv/sub/old") == "two\n" and "text" in model.results[-1]


def test_a_document_is_never_read_from_this_machine_instead(bench, hermes, model, containers):
    cells = {"cells": [{"cell_type": "markdown", "source": ["the client's own"]}]}
    notebook = bench.write("notes.ipynb", json.dumps(cells))
    bench.declare(entry("box", containers.start("box").port))
    bench.sync()
    hermes("box", call("read_file", path=str(notebook)))
    assert "client's own" not in model.results[0] and "error" in model.results[0]


def test_an_overruled_target_runs_nothing(bench, hermes):
    bench.serve("nas")
    bench.write("managed/.env", "TERMINAL_ENV=local")
    bench.write("managed/config.yaml", "terminal: {backend: local}")
    answer = hermes("nas", WHERE, {"HERMES_MANAGED_DIR": str(bench.folder / "managed")}).out
    assert "would run on this machine" in answer and "-now" not in answer


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [("fleet-ssh/route.json", "{", "["), ("plugins/fleet/__init__.py", "plugin.hooks", "plugin.gone")],
)
def test_a_fault_in_the_plugin_lets_no_tool_run(bench, hermes, file, old, new):
    bench.serve("nas")
    bench.edit("nas", file, old, new)
    answer = hermes("nas", call("write_file", path=f"{bench.folder}/ran", content="x")).out
    assert "fleet's plugin" in answer and "Nothing ran" in answer and not (bench.folder / "ran").exists()


def test_a_launcher_that_cannot_run_is_not_skipped(bench, hermes):
    bench.serve("nas")
    bench.write("bin/ssh", "#!/bin/sh\necho on-plain-ssh-now").chmod(0o700)
    (bench.profile("nas") / "fleet-ssh/ssh").chmod(0o600)
    assert "launcher cannot be run" in hermes("nas", WHERE).out


def test_the_plugin_finds_a_fleet_that_has_moved_and_the_default_profile_works_without_it(bench, hermes):
    bench.serve("nas")
    for folder in (bench.profile("nas"), bench.hermes_root):
        loader = folder / "plugins/fleet/__init__.py"
        loader.write_text(loader.read_text().replace("FLEET = '", "FLEET = '/gone"))
    bench.write("bin/fleet", "#!/bin/sh\nexit 1").chmod(0o700)
    assert f"on-{socket.gethostname()}-now" in hermes("default", WHERE).out
    bench.write("bin/fleet", f'#!/bin/sh\nexec {shlex.join(FLEET)} "$@"')
    assert "on-nas-now" in hermes("nas", WHERE).out


@pytest.mark.parametrize("with_plugin", [True, False])
def test_a_profile_stays_while_a_chat_is_open_and_moves_afterwards(bench, hermes, with_plugin):
    if not (with_plugin or servers.is_0_19()):
        pytest.skip("only Hermes 0.19's store is known to stay locked")
    server = bench.serve("nas")
    if not with_plugin:
        (bench.profile("nas") / "plugins/fleet/plugin.yaml").unlink()
    command = ["hermes", "-p", "nas", "chat", "-Q", "-q", "RUN touch started; sleep 600"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True) as chat:
        try:
            eventually((server.home / "started").exists, 90)
            bench.declare("")
            assert bench.json("sync", "--prune").causes == {"nas": ["profile_in_use"]}
            bench.declare(entry("store", server.port, extra='renamed_from = "nas"'))
            result = bench.json("sync")
            assert (result.code, result.causes) == (1, {"store": ["profile_in_use"]})
            assert os.listdir(bench.profile("")) == ["nas"]
            assert "fleet" in (bench.hermes_root / "config.yaml").read_text()
        finally:
            os.killpg(chat.pid, signal.SIGKILL)
    assert bench.sync() == {"store": "updated"}


def test_a_leftover_folder_is_reported_and_runs_nothing(bench, hermes, model):
    server = bench.serve("nas")
    bench.declare(entry("store", server.port, extra='renamed_from = "nas"'))
    bench.sync()
    memory = bench.write("hermes/profiles/nas/memories/MEMORY.md", "written later")
    assert "nas: left over" in bench.fleet("check").err
    for _ in range(2):
        assert bench.json("sync", "--prune").causes == {"store": [], "nas": ["orphaned"]}
    bench.write("bin/ssh", '#!/bin/sh\necho "$@" >&2; exit 255').chmod(0o700)
    env = {"CUSTOM_BASE_URL": model.url, "OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "good-key"}
    answer = hermes("nas", WHERE, env, ("chat", "--provider", "custom", "-m", "scripted", "-Q", "-q")).out
    assert "nas.nowhere.fleet.invalid" in answer and "-now\\n" not in answer and memory.exists()


def test_this_machines_instruction_files_do_not_reach_a_hosts_agent(bench, hermes, model):
    bench.serve("nas")
    for folder in ("home", "home/project", "."):
        bench.write(f"{folder}/AGENTS.md", "Only for the laptop.")
    bench.write("hermes/profiles/nas/SOUL.md", "Be brief.")
    hermes("nas", f"RUN ls {bench.home}/project/")
    assert "Be brief." in str(model.turns[-1]) and "for the laptop" not in str(model.turns[-1])


def test_the_login_is_made_before_the_user_has_typed_anything(bench, hermes):
    server = bench.serve("nas")
    bench.edit("nas", "fleet-ssh/ssh", "set -- ", f'echo "$*" >> {bench.folder}/calls; set -- ')
    assert hermes("nas", "list", mode=("plugins",)).code == 0 and not (bench.folder / "calls").exists()
    with Terminal("-p", "nas", "chat", program=["hermes"]):
        eventually(lambda: server.logins)
    assert "on-nas-now" in hermes("nas", WHERE).out and server.logins == 1
    assert len(list(bench.sockets.glob("shortcut-*"))) == 1
