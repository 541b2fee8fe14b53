"""Logins that look fine to ssh and are not, and logins that wait."""

import asyncio

import asyncssh
import pytest

from tests.support import tools
from tests.support.bench import entry, run
from tests.support.network import Relay


def clones(bench, *names):
    key = asyncssh.generate_private_key("ssh-ed25519")
    return [bench.start(name, host_key=key) for name in names]


def swap_addresses(bench, first, second):
    for server in (first, second):
        bench.wait_for(server.stop())
    first.port, second.port = second.port, first.port
    for server in (first, second):
        bench.wait_for(server.start())


def rename(server, hostname):
    (server.folder / "bin/hostname").write_text(f"#!/bin/sh\necho {hostname}\n")


def test_clones_that_swap_addresses_are_told_apart_without_any_check(bench):
    pi1, pi2 = clones(bench, "pi1", "pi2")
    bench.declare(entry("pi1", pi1.port) + entry("pi2", pi2.port))
    bench.sync()
    assert [bench.launcher(name, "hostname").out for name in ("pi1", "pi2")] == ["pi1\n", "pi2\n"]
    swap_addresses(bench, pi1, pi2)
    result = bench.launcher("pi1", "touch ran")
    assert result.code == 255 and "wrong_host" in result.err
    assert bench.json("run", "--", "touch ran").causes == {"pi1": ["wrong_host"], "pi2": ["wrong_host"]}
    assert not (pi1.home / "ran").exists() and not (pi2.home / "ran").exists()
    bench.declare(entry("pi1", pi1.port) + entry("pi2", pi2.port))
    bench.sync()
    result = bench.json("check")
    assert (result.code, result.causes) == (0, {"pi1": ["host_key_shared"], "pi2": ["host_key_shared"]})


def test_aliases_and_accounts_of_one_machine_raise_no_alarm_even_when_it_is_renamed(bench):
    server = bench.start("nas")
    with Relay(server.port) as alias:
        bench.declare(
            entry("nas", server.port) + entry("admin", server.port, "admin") + entry("alias", alias.port)
        )
        bench.sync()
        for hostname in ("nas", "storage", "storage"):
            rename(server, hostname)
            assert bench.json("check").causes == {"nas": [], "admin": [], "alias": []}


def test_an_account_that_is_added_after_the_machine_was_renamed_raises_no_alarm(bench):
    server = bench.serve("nas")
    bench.launcher("nas", "true")
    rename(server, "storage")
    bench.declare(entry("nas", server.port) + entry("admin", server.port, "admin"))
    bench.sync()
    assert bench.launcher("admin", "true").code == 0
    assert bench.json("check").causes == {"nas": [], "admin": []}


def test_a_renamed_clone_is_still_known_by_its_hostname(bench):
    pi1, pi2 = clones(bench, "pi1", "pi2")
    bench.declare(entry("pi1", pi1.port) + entry("pi2", pi2.port))
    bench.sync()
    bench.fleet("check")
    bench.declare(entry("kitchen", pi1.port, extra='renamed_from = "pi1"') + entry("pi2", pi2.port))
    swap_addresses(bench, pi1, pi2)
    bench.sync()
    assert "wrong_host" in bench.launcher("kitchen", "hostname").err


def test_clones_that_get_their_own_names_later_are_told_apart_from_then_on(bench):
    pi1, pi2 = clones(bench, "pi1", "pi2")
    bench.declare(entry("pi1", pi1.port) + entry("pi2", pi2.port))
    bench.sync()
    for names in (("raspberrypi", "raspberrypi"), ("pi1", "pi2"), ("pi1", "pi2")):
        rename(pi1, names[0]), rename(pi2, names[1])
        assert bench.fleet("check").code == 0
    swap_addresses(bench, pi1, pi2)
    assert bench.json("check").causes["pi1"][0] == "wrong_host"


def test_a_clone_that_is_a_jump_host_is_verified_too(bench):
    gates = clones(bench, "gate1", "gate2")
    for gate in gates:
        gate.network = {"10.0.0.1": bench.start(f"behind-{gate.name}")}
    inventory = "".join(entry(gate.name, gate.port) for gate in gates)
    bench.declare(inventory + '[hosts.pi]\naddress = "10.0.0.1"\njump = "gate1"')
    bench.sync()
    bench.fleet("check")
    swap_addresses(bench, *gates)
    assert "gate1 failed (wrong_host)" in bench.launcher("pi", "hostname").err


@pytest.mark.parametrize("trouble", ["mount -o remount,bind,ro .", "cat /dev/zero > filler"])
def test_a_key_that_cannot_be_recorded_refuses_hermes(bench, trouble):
    server = bench.serve("nas")
    (bench.folder / "disk").mkdir()
    bench.configure_ssh(f"UserKnownHostsFile {bench.folder}/disk/known_hosts")
    script = f'mount -t tmpfs -o size=4k none disk && cd disk && {{ {trouble}; exec "$@"; }}'
    result = run([*tools.namespace("--mount"), "sh", "-c", script, "sh", *bench.ssh_call("nas", "touch ran")])
    assert result.returncode == 255 and "known_hosts_readonly" in result.stderr
    assert not (server.home / "ran").exists()


def test_check_names_a_known_hosts_that_cannot_be_written_and_accepts_dev_null(bench):
    bench.serve("nas")
    bench.configure_ssh(f"UserKnownHostsFile {bench.folder}/no/such/file")
    assert bench.json("check").causes == {"nas": ["known_hosts_readonly"]}
    bench.configure_ssh("UserKnownHostsFile /dev/null")
    assert bench.json("check").causes == {"nas": []}


def test_a_login_that_waits_for_the_user_shows_what_the_server_said(bench):
    class Waiting(asyncssh.SSHServer):
        def connection_made(self, connection):
            self.connection = connection

        async def begin_auth(self, username):
            self.connection.send_auth_banner("To authenticate, visit: https://login.example/a1\n")
            await asyncio.sleep(60)

    async def listen():
        key = asyncssh.generate_private_key("ssh-ed25519")
        return await asyncssh.listen(
            "127.0.0.1", 0, server_factory=Waiting, server_host_keys=[key], config=None
        )

    bench.declare(entry("nas", bench.wait_for(listen()).get_port(), extra="profile = false"))
    finding = bench.json("check", "--timeout", 3).hosts["nas"]["findings"][0]
    assert "https://login.example/a1" in finding["detail"] and finding["command"] == "fleet connect nas"


def test_a_certificate_that_fails_behind_a_jump_names_host_key_alias(bench, containers):
    box = containers.start("box")
    box.sh(
        "cd /etc/ssh && ssh-keygen -q -t ed25519 -N '' -f ca && "
        "ssh-keygen -q -s ca -I inner -h -n 127.0.0.1 ssh_host_ed25519_key.pub && "
        "/usr/sbin/sshd -p 2200 -o PidFile=none -o HostCertificate=/etc/ssh/ssh_host_ed25519_key-cert.pub"
    )
    inventory = entry("gate", box.port, extra='ssh.StrictHostKeyChecking = "accept-new"')
    inventory += entry("inner", 2200, extra='jump = "gate"')
    bench.known_hosts.write_text("@cert-authority *,![127.0.0.1]:* " + box.sh("cat /etc/ssh/ca.pub"))
    bench.configure_ssh("StrictHostKeyChecking yes")
    bench.declare(inventory)
    bench.sync()
    finding = bench.json("check", "inner").hosts["inner"]["findings"][0]
    assert finding["cause"] == "host_key_unknown"
    bench.declare(inventory + finding["command"])
    bench.sync()
    assert bench.json("check", "inner").causes == {"inner": []}


def test_a_sleeping_optional_host_is_given_up_early(bench):
    with Relay() as silent:
        bench.declare(entry("laptop", silent.port, extra="optional = true"))
        result = bench.json("run", "--", "true")
    assert result.code == 0 and "gave no answer in 2 s" in result.out
