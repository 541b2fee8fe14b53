"""The core as a long-lived front end uses it: many commands through one Masters."""

import os
import shutil

import pytest

from fleet.event import Event
from fleet.results import HostResult
from fleet.ssh import login
from fleet.ssh.command import Command, Sudo
from fleet.ssh.fan_out import fan_out
from fleet.ssh.masters import Masters
from fleet.ssh.remote import Remote
from fleet.workspace import Workspace, route_to
from tests.support.bench import entry
from tests.support.network import Relay
from tests.support.remotes import remotes


def test_commands_go_on_after_the_master_the_socket_folder_and_the_host_have_gone(bench):
    server = bench.serve("nas")
    with remotes(retry_after=0) as hosts:
        nas, hostname = hosts["nas"], Command("hostname")
        assert nas.run(hostname).stdout == b"nas\n"
        login.close(nas.link.socket)
        assert nas.run(hostname).stdout == b"nas\n"
        login.close(nas.link.socket)
        shutil.rmtree(bench.sockets)
        assert nas.run(hostname).stdout == b"nas\n"
        bench.wait_for(server.stop())
        login.close(nas.link.socket)
        assert nas.run(hostname).failure.cause == "refused"
        bench.wait_for(server.start())
        assert (nas.run(hostname).stdout, server.logins) == (b"nas\n", 4)


def test_a_refused_login_is_not_retried_until_another_has_worked(bench):
    server = bench.start("nas")
    key, server.authorized_key = server.authorized_key, ""
    with Relay(server.port) as counter:
        bench.declare(entry("nas", counter.port))
        with remotes(retry_after=0) as hosts:
            for _ in range(3):
                assert hosts["nas"].run(Command("true")).failure.cause == "auth_denied"
            assert counter.accepted == 1
            server.authorized_key = key
            bench.fleet("connect")
            assert hosts["nas"].run(Command("true")).exit_code == 0
            bench.fleet("disconnect")
            assert hosts["nas"].run(Command("true")).exit_code == 0


def test_many_commands_leave_no_descriptor_open(bench):
    bench.serve("nas")
    with remotes() as hosts:
        hosts["nas"].run(Command("true"))
        before = len(os.listdir("/dev/fd"))
        for _ in range(40):
            assert hosts["nas"].run(Command("cat", stdin=b"x")).stdout == b"x"
        assert len(os.listdir("/dev/fd")) < before + 10  # the embedded server's come and go


@pytest.mark.parametrize("shell", ["login", "bash", "bash -l", "sh", "plain"])
def test_input_arrives_from_bytes_and_from_a_descriptor(bench, shell):
    bench.serve("nas")
    content = os.urandom(3_000_000)
    with remotes() as hosts, open(bench.write("input", content), "rb") as file:
        for stdin in (content, file.fileno()):
            chunks = []
            assert hosts["nas"].run(Command("cat", shell=shell, stdin=stdin), chunks.append).exit_code == 0
            assert b"".join(chunks) == content
        assert hosts["nas"].run(Command("exit 3", shell=shell, stdin=content)).exit_code == 3


def test_a_fan_out_can_be_stopped_from_another_thread(bench):
    bench.serve("a", "b")
    workspace = Workspace.open(None)
    visits = [(route_to(host), HostResult(name)) for name, host in workspace.inventory.hosts.items()]

    def job(remote: Remote, result):
        result.findings.append(remote.run(Command("echo up; sleep 600"), lambda _: stop.set()).failure)

    with Event() as stop:
        fan_out(Masters(workspace.client), visits, job, parallel=1, stop=stop)
    assert [[finding.cause for finding in result.findings] for _, result in visits] == [["interrupted"], []]


def test_sudo_gets_the_password_once_and_the_command_never(bench, containers):
    box = containers.start("box", "faults", password="right one")
    bench.declare("".join(entry(user, box.port, user) for user in ("admin", "trusted", "doer", "chatty")))
    asked = []

    def as_root(user, password, text="id -u; cat", **options):
        sudo = Sudo(lambda: asked.append(user) or password)
        return hosts[user].run(Command(text, stdin=b"input", sudo=sudo, **options))

    with remotes() as hosts:
        for user in ("admin", "trusted", "doer"):
            execution = as_root(user, "right one")
            assert (execution.stdout, execution.stderr, execution.exit_code) == (b"0\ninput", b"", 0), user
        assert asked == ["admin"]
        assert "tried once" in as_root("admin", "wrong").failure.detail and asked == ["admin"] * 2
        assert (
            as_root("admin", None).failure.cause
            == as_root("chatty", "right one").failure.cause
            == "sudo_failed"
        )
        assert "fleet has ended it" in as_root("admin", "right one", "sleep 600", deadline=2).failure.detail
    assert "sleep" not in box.sh("ps ax")
