"""The generated ssh and scp, called as Hermes calls them, against real OpenSSH."""

import os
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleet.ssh.checksum import cksum
from tests.support.bench import entry, eventually, free_port, mode, run
from tests.support.network import Relay
from tests.support.tools import ROOT


@settings(max_examples=25)
@given(st.binary(max_size=600))
def test_the_checksum_in_a_sockets_name_is_posix_cksum(content):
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


@pytest.mark.parametrize(
    ("include", "file"),
    [
        ("Include {}/extra", "extra"),
        ("Include {}/conf.d/*", "conf.d/box"),
        ("Include {}/new.d/*.conf", "new.d/box.conf"),
        ("Include {}/conf.*/box", "conf.d/box"),
        ("Include {}/conf.d/*", "linked"),
        ('Match exec "test -e {0}/moved"\n Include {0}/second', "moved"),
    ],
)
def test_a_file_that_the_ssh_config_newly_takes_in_changes_the_route_at_once(bench, include, file):
    first, second = bench.start("first"), bench.start("second")
    bench.write("conf.d/other", "")
    (bench.folder / "conf.d/link").symlink_to(bench.folder / "linked")
    elsewhere = f"Host box\n Port {second.port}\n"
    bench.write("second", elsewhere)
    bench.configure_ssh(f"{include.format(bench.folder)}\nHost box\n HostName 127.0.0.1\n Port {first.port}")
    bench.declare("[hosts.box]")
    bench.sync()
    assert [bench.launcher("box", "hostname").out for _ in range(2)] == ["first\n"] * 2
    bench.write(file, elsewhere)
    assert bench.launcher("box", "hostname").out == "second\n"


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
    call = [folder / "ssh", "-o", "SendEnv=MINE", "hermes@box.fleet.invalid", "bash", "-l", "-c"]
    sent = run([*call, "'echo \"$MINE\"; ps axww'"], {"MINE": "it's secret"}).stdout
    assert sent.startswith("it's secret\n") and sent.count("secret") == 1
    assert box.log.count("Accepted publickey") == 1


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


def test_any_command_and_input_arrive_unchanged_through_each_login_shell(bench, containers):
    box = containers.start_with_nushell("box")
    users = ["noisy", "zshy", "fishy", "tcshy", "nushy", "execfish"]
    bench.declare("".join(entry(user, box.port, user) for user in users))
    bench.sync()
    awkward = st.sampled_from(
        [b"'", b'"', b"\\", b"!", b"\n", b"$x", b"%s", b"\x01", b"\x7f", b"\xc3", b"\r"]
    )
    texts = st.lists(awkward | st.binary(max_size=3), max_size=12).map(lambda parts: b"".join(parts))

    @settings(max_examples=15)
    @given(texts, st.binary(max_size=200), st.integers(0, 255), st.sampled_from([[], ["-l"]]))
    def arrive(text, content, code, login):
        text = text.replace(b"\0", b"")
        script = f"printf %s {shlex.quote(os.fsdecode(text))} >&2\ncat\nexit {code}"
        for user in users:
            call = bench.ssh_call(user, "bash", *login, "-c", shlex.quote(script))
            result = subprocess.run(call, input=content, capture_output=True, timeout=60)
            assert (result.stdout, result.stderr, result.returncode) == (content, text, code), user

    arrive()
    large = os.urandom(30_000_000)
    assert subprocess.run(bench.ssh_call("fishy", "cat"), input=large, capture_output=True).stdout == large


def test_more_calls_than_sshd_has_sessions_all_come_back_clean(bench, containers):
    box = containers.start("box")
    bench.declare(entry("box", box.port))
    bench.sync()
    command = "touch in.$$; until [ $(ls in.* | wc -l) = 14 ]; do sleep 0.2; done; echo clean"
    with ThreadPoolExecutor(14) as pool:
        assert set(pool.map(lambda _: bench.launcher("box", command).text, range(14))) == {"clean\n"}
    assert box.log.count("Accepted publickey") == 2


def test_parallel_calls_share_a_login_that_fails_too(bench):
    with Relay() as silent:
        bench.declare(entry("nas", silent.port))
        bench.sync()
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(lambda _: bench.launcher("nas", "true"), range(4)))
        assert silent.accepted == 1
    for result in results:
        assert (result.code, result.out, result.err.count("\n")) == (
            255,
            "",
            1,
        ) and "nas: timeout" in result.err


@pytest.mark.parametrize("opener", ["check", "connect"])
def test_a_dead_master_on_every_hop_is_replaced_and_the_command_runs_once(bench, opener):
    pi = bench.start("pi")
    with Relay(bench.start("gate", network={"10.0.0.1": pi}).port) as link:
        bench.declare(entry("gate", link.port) + '[hosts.pi]\naddress = "10.0.0.1"\njump = "gate"')
        bench.sync()
        assert bench.fleet(opener, "pi").code == bench.launcher("pi", "true").code == 0
        link.cut()
        assert bench.launcher("pi", "echo ran | tee -a log").text == "ran\n"
    assert ((pi.home / "log").read_text(), pi.logins) == ("ran\n", 2)


def test_a_lost_link_is_255_and_ends_nothing(bench, containers):
    box = containers.start("box")
    with Relay(box.port) as link:
        bench.declare(entry("box", link.port))
        bench.sync()
        call = subprocess.Popen(
            bench.ssh_call("box", "sleep 605"), stdin=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
        eventually(lambda: "sleep 605" in box.sh("ps ax"))
    assert b"connection was lost" in call.communicate()[1] and call.returncode == 255
    assert "sleep 605" in box.sh("ps ax")


def test_a_call_that_is_killed_while_the_shell_starts_runs_nothing(bench, containers):
    box = containers.start("box")
    bench.declare(entry("box", box.port))
    bench.sync()
    bench.launcher("box", "true")
    box.sh("sed -i '1i touch starting; until [ -e go ]; do sleep 0.1; done' ~hermes/.bashrc")
    with subprocess.Popen(bench.ssh_call("box", "touch ran"), stdin=subprocess.DEVNULL) as call:
        eventually(lambda: "starting" in box.sh("ls ~hermes"))
        call.kill()
    eventually(lambda: not any("launcher" in line for line in bench.processes()))
    box.sh("touch ~hermes/go")
    eventually(lambda: "bash" not in box.sh("ps -u hermes || true"))
    assert "ran" not in box.sh("ls ~hermes")


def test_a_host_that_is_down_behind_a_bastion_that_hermes_opened_gets_its_own_cause(bench, containers):
    gate = containers.start("gate")
    bench.declare(entry("gate", gate.port) + entry("down", free_port(), extra='jump = "gate"'))
    bench.sync()
    assert "down: refused" in bench.launcher("down", "true").err
    assert bench.json("check", "down", "--reuse").causes == {"down": ["refused"]}


def test_one_launcher_serves_every_profile_of_the_root(bench):
    gate = bench.start("gate", network={"10.0.0.1": bench.start("pi")})
    bench.declare(entry("gate", gate.port) + '[hosts.pi]\naddress = "10.0.0.1"\njump = "gate"')
    bench.sync()
    _, *arguments = bench.ssh_call("pi", "hostname")
    assert run([bench.ssh_call("gate")[0], *arguments]).stdout == "pi\n"

    shutil.copytree(bench.profile("pi"), bench.profile("backup"))
    gate.network["10.0.0.2"] = bench.start("new-pi")
    bench.declare(bench.inventory.read_text().replace("10.0.0.1", "10.0.0.2"))
    bench.sync()
    assert run([bench.ssh_call("gate")[0], *arguments]).stdout == "new-pi\n"


def test_on_a_gateways_path_only_the_calls_of_hermess_backend_are_taken(bench):
    server = bench.serve("nas")
    launcher, destination = bench.ssh_call("nas")[0], ["-p", str(server.port), "hermes@127.0.0.1", "hostname"]
    shared = {"FLEET_SHARED_PATH": "1"}
    assert run([launcher, "-o", "ControlPath=/tmp/hermes-ssh/1.sock", *destination], shared).stdout == "nas\n"
    bench.write("bin/ssh", "#!/bin/sh\necho plain").chmod(0o700)
    assert run([launcher, *destination], shared).stdout == "plain\n"


def test_no_damaged_file_in_the_socket_folder_changes_a_route(bench):
    right, wrong = bench.start("right"), bench.start("wrong")
    bench.configure_ssh(f"Host 127.0.0.1\n ProxyCommand ssh -F {bench.folder}/plain -W 10.0.0.1:22 gate")
    gate = bench.start("gate", network={"10.0.0.1": right})
    plain = bench.ssh_config.read_text().rpartition("Host *\n")[2]
    bench.write("plain", f"{plain}HostName 127.0.0.1\nPort {gate.port}\nStrictHostKeyChecking accept-new")
    bench.declare(entry("box", wrong.port))
    bench.sync()
    for damage in (
        lambda content: b"",
        lambda content: content[:-9],
        lambda content: content.replace(b"ssh -F", b"ssh -f"),
    ):
        assert bench.launcher("box", "hostname").out == "right\n"
        bench.fleet("disconnect")
        for path in filter(Path.is_file, bench.sockets.iterdir()):
            path.write_bytes(damage(path.read_bytes()))
        assert bench.json("run", "--", "hostname").hosts["box"]["stdout"] == "right\n"
    assert wrong.logins == 0


def test_a_call_over_an_open_master_loads_nothing_slow(bench):
    bench.serve("nas")
    bench.launcher("nas", "true")
    bench.edit("nas", "fleet-ssh/ssh", " -I -S ", " -X importtime -I -S ")
    loaded = {line.split("|")[-1].strip() for line in bench.launcher("nas", "true").err.splitlines()}
    assert "fleet.ssh.session" in loaded and not loaded & {"re", "enum", "typing", "collections", "json"}


def test_a_fleet_that_has_moved_is_found_on_path_and_one_that_is_gone_is_named(bench):
    bench.serve("nas")
    bench.edit("nas", "fleet-ssh/ssh", "launcher=", "launcher=/gone")
    only = {"PATH": str(bench.folder / "bin")}
    result = bench.launcher("nas", "hostname", env=only)
    assert (result.code, result.err.count("\n")) == (255, 1) and "fleet sync" in result.err
    (bench.folder / "bin/fleet").symlink_to(Path(sys.executable).with_name("fleet"))
    assert bench.launcher("nas", "hostname").text == "nas\n"


def test_a_profile_that_another_copy_of_fleet_wrote_fails_no_host(bench):
    bench.declare(entry("nas", bench.start("nas").port))
    copy = shutil.copytree(ROOT / "fleet", bench.folder / "copy/fleet").parent
    assert bench.fleet("sync", env={"PYTHONPATH": str(copy)}).code == 0
    result = bench.json("check")
    assert (result.code, result.causes) == (0, {"nas": ["profile_drift"]})
    assert bench.sync() == {"nas": "updated"}
