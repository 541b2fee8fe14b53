"""The recipes of docs/recipes.md that no other test follows."""

import os
import shutil
import subprocess

import asyncssh

from fleet.ssh.programs import find_program
from tests.support.bench import entry
from tests.support.model import call

WHERE = "RUN echo on-$(hostname)"


def test_a_nightly_report(bench, hermes):
    bench.serve("pi1", "pi2", extra="[hubs.lab]")
    result = bench.fleet("ask", "lab", call("fleet_run", hosts=["*"], command="uname -s"))
    assert result.code == 0 and f"== pi[1-2]\n{os.uname().sysname}" in result.out


def test_a_reinstalled_host(bench):
    server = bench.serve("nas")
    bench.wait_for(server.stop())
    server.host_key = asyncssh.generate_private_key("ssh-ed25519")
    bench.wait_for(server.start())
    (finding,) = bench.json("check").hosts["nas"]["findings"]
    assert finding["cause"] == "host_key_changed"
    subprocess.run(finding["command"], shell=True, check=True, capture_output=True)
    assert bench.json("enroll", "nas", "--yes").causes == {"nas": []}


def test_a_new_laptop(bench, hermes, monkeypatch):
    bench.serve("nas", extra="[hubs.lab]")
    bench.write("hermes/profiles/nas/memories/MEMORY.md", "The pool is called tank.")
    bench.fleet("disconnect")
    laptop = bench.folder / "laptop"
    laptop.mkdir()
    for name, path in (("HERMES_HOME", bench.hermes_root), ("FLEET_INVENTORY", bench.inventory)):
        monkeypatch.setenv(name, str(shutil.move(path, laptop)))
    assert bench.json("sync").actions == {"nas": "updated", "lab": "updated"}
    assert bench.json("enroll", "--yes").causes == {"nas": []}
    assert "on-nas" in hermes("nas", WHERE).out
    assert "tank" in (laptop / "hermes/profiles/nas/memories/MEMORY.md").read_text()


def test_leaving_fleet(bench, hermes):
    db = bench.start("db")
    gate = bench.start("gate", network={"10.0.0.5": db})
    bench.declare(entry("gate", gate.port) + '[hosts.db]\naddress = "hermes@10.0.0.5"\njump = "gate"')
    bench.sync()
    bench.trust(gate)
    bench.configure_ssh(f"Host db.fleet.invalid\n HostName 10.0.0.5\n ProxyJump hermes@127.0.0.1:{gate.port}")
    # OpenSSH would read the real user's config.
    bench.write("bin/ssh", f'#!/bin/sh\nexec {find_program("ssh")} -F {bench.ssh_config} "$@"').chmod(0o700)
    removal = "rm -r profiles/*/fleet-ssh profiles/*/plugins/fleet plugins/fleet"
    subprocess.run(removal, shell=True, check=True, cwd=bench.hermes_root)
    for name in ("gate", "db"):
        assert f"on-{name}" in hermes(name, WHERE).out
