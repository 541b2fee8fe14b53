"""The generated ssh and scp, called as Hermes calls them, against real OpenSSH."""

import os
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleet.ssh.resolver import cksum
from tests.support.bench import entry, eventually, mode, run


@settings(max_examples=25)
@given(st.binary(max_size=600))
def test_python_and_the_shell_name_sockets_alike(content):
    assert cksum(content) == int(
        subprocess.run(["cksum"], input=content, capture_output=True).stdout.split()[0]
    )


@pytest.mark.parametrize("shell", [None, "bash"])
def test_the_launcher_and_check_share_one_connection_which_hermes_cannot_close(bench, shell):
    server = bench.serve("nas")
    if shell:  # /bin/sh is bash on macOS
        (bench.folder / "bin/sh").symlink_to(shutil.which(shell))
    assert bench.fleet("check").code == 0
    launcher = bench.profile("nas") / "fleet-ssh/ssh"
    assert run(["sh", launcher, "-o", "ControlPath=/x", "-O", "exit", "hermes@127.0.0.1"]).returncode == 0
    assert run(["sh", launcher, "-p", str(server.port), "hermes@127.0.0.1", "hostname"]).stdout == "nas\n"
    assert server.logins == 1


def test_arguments_and_exit_codes_pass_unchanged(bench):
    bench.serve("nas")
    result = bench.launcher("nas", "printf '<%s>'", "'a  b'", "'*'", "-p", "-i", "'\n'", "; exit 7")
    assert (result.out, result.code) == ("<a  b><*><-p><-i><\n>", 7)


def test_other_destinations_pass_through_untouched(bench):
    server = bench.serve("nas")
    bench.write("bin/ssh", '#!/bin/sh\nprintf "<%s>" "$@"').chmod(0o700)
    launcher = bench.profile("nas") / "fleet-ssh/ssh"
    for arguments in (
        ["git@127.0.0.1", "a b"],
        ["-p", "1", "hermes@127.0.0.1"],
        ["hermes@127.0.0.1", "port 22 is another server"],
        ["-V"],
        ["-p", str(server.port), "hermes@other"],
    ):
        path = f"{launcher.parent}:{os.environ['PATH']}"
        assert run([launcher, *arguments], {"PATH": path}).stdout == "".join(
            f"<{word}>" for word in arguments
        )


def test_the_socket_folder_comes_back_private_after_a_reboot(bench):
    bench.serve("nas")
    shutil.rmtree(bench.sockets)
    assert bench.launcher("nas", "hostname").out == "nas\n"
    assert mode(bench.sockets) == 0o700


def test_a_socket_folder_that_is_a_link_is_refused(bench):
    bench.serve("nas")
    shutil.rmtree(bench.sockets)
    bench.sockets.symlink_to(bench.home)
    assert "not yours" in bench.launcher("nas", "true").err
    assert "not yours" in bench.fleet("check").err


def test_awkward_paths_stay_text(bench, monkeypatch):
    bench.hermes_root = bench.folder / "it's a $root; %d #é"
    monkeypatch.setenv("HERMES_HOME", str(bench.hermes_root))
    key = shutil.copy(bench.key, bench.folder / "my \"key\" 100%d $x 'é'")
    bench.ssh_config.write_text(bench.ssh_config.read_text().replace("IdentityFile", "#"))
    escaped = str(key).replace('"', '\\"')
    server = bench.serve("nas", extra=f'key = "{escaped}"')
    assert bench.launcher("nas", "hostname").out == "nas\n"
    assert bench.json("check", "--reuse").causes == {"nas": []} and server.logins == 1


def test_two_jumps_and_many_hosts_share_one_login_a_hop(bench):
    targets = {f"10.0.0.{n}": bench.start(f"n{n}") for n in (1, 2, 3)}
    inner = bench.start("inner", network=targets)
    outer = bench.start("outer", network={"inner.lan": inner})
    bench.declare(
        entry("outer", outer.port)
        + """
[hosts.inner]
address = "inner.lan"
jump = "outer"
[hosts."n[1-3]"]
address = "10.0.0.[1-3]"
jump = "inner"
"""
    )
    bench.sync()
    assert [bench.launcher(f"n{n}", "hostname").text for n in (1, 2)] == ["n1\n", "n2\n"]
    assert bench.fleet("check", "--reuse").code == 0
    assert [server.logins for server in bench.servers.values()] == [1] * 5


@pytest.mark.parametrize("edited", ["target", "jump"])
def test_an_edited_alias_never_reuses_the_old_connection(bench, edited):
    first, second = bench.start("first"), bench.start("second")
    gates = [
        bench.start(f"gate{n}", network={"10.0.0.1": server}) for n, server in enumerate((first, second))
    ]
    second.host_key = first.host_key
    bench.wait_for(second.stop()), bench.wait_for(second.start())

    def point_at(index):
        if edited == "target":
            bench.configure_ssh(f"Host box\n HostName 127.0.0.1\n Port {(first, second)[index].port}")
        else:
            bench.configure_ssh(
                "Host box\n HostName 10.0.0.1\n ProxyJump gate\nHost gate\n HostName 127.0.0.1\n Port "
                f"{gates[index].port}"
            )

    point_at(0)
    bench.declare("[hosts.box]")
    bench.sync()
    assert bench.fleet("check").code == 0
    assert (bench.launcher("box", "hostname").out, first.logins) == ("first\n", 1)
    point_at(1)
    assert bench.launcher("box", "hostname").out == "second\n"
    assert (bench.json("run", "--", "hostname").hosts["box"]["stdout"], second.logins) == ("second\n", 1)


def test_an_edited_inventory_never_reuses_the_old_connection(bench):
    bench.serve("old")
    assert bench.fleet("check").code == 0
    bench.declare(entry("old", bench.start("new").port))
    bench.sync()
    assert bench.launcher("old", "hostname").out == "new\n"


def test_scp_and_sent_variables_take_the_route_too(bench, containers):
    gate, box = containers.start("gate"), containers.start("box")
    bench.declare(entry("gate", gate.port) + f'[hosts.box]\naddress = "hermes@{box.address}"\njump = "gate"')
    bench.sync()
    folder = bench.profile("box") / "fleet-ssh"
    assert (
        run(
            [
                folder / "scp",
                "-o",
                "ControlPath=/x",
                bench.write("note", "hello"),
                "hermes@box.fleet.invalid:/tmp/note",
            ]
        ).returncode
        == 0
    )
    assert box.sh("cat /tmp/note") == "hello"
    sent = run(
        [folder / "ssh", "-o", "SendEnv=LC_MINE", "hermes@box.fleet.invalid", "echo $LC_MINE"],
        {"LC_MINE": "sent"},
    )
    assert sent.stdout == "sent\n"


@pytest.mark.parametrize("hop", ["gate", "hermes@gate", "a-gate-with-a-rather-long-name.example"])
def test_a_jump_from_the_ssh_config_is_one_login_for_hermes_and_fleet(bench, hop):
    gate = bench.start("gate", network={f"10.0.0.{n}": bench.start(f"in{n}") for n in (1, 2)})
    blocks = "".join(f"Host in{n}\n HostName 10.0.0.{n}\n ProxyJump {hop}\n" for n in (1, 2))
    bench.configure_ssh(f"{blocks}Host *gate*\n HostName 127.0.0.1\n Port {gate.port}")
    bench.declare("[hosts.gate]\n[hosts.in1]\n[hosts.in2]")
    bench.sync()
    assert bench.fleet("connect", "gate" if hop == "gate" else "in1").code == 0
    gate.authorized_key = ""  # as if each login needed a code
    assert bench.launcher("in2", "hostname").text == "in2\n"
    assert bench.fleet("check", "in1,in2").code == 0 and gate.logins == 1
    assert bench.fleet("disconnect").code == 0
    eventually(lambda: not bench.processes())


def test_the_launcher_runs_nothing_on_a_jump_host(bench):
    gate = bench.start("gate", network={"10.0.0.1": bench.start("pi")})
    gate.greeting = None  # any session there would now break the connection
    bench.declare(entry("gate", gate.port) + '[hosts.pi]\naddress = "10.0.0.1"\njump = "gate"')
    bench.sync()
    assert bench.launcher("pi", "hostname").text == "pi\n"
