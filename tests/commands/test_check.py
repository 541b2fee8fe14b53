"""Reaching hosts, logging in and profiles, against embedded servers and real OpenSSH."""

import contextlib
import os
import re
import resource
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import asyncssh
import pytest

from fleet.ssh import login
from tests.support import tools
from tests.support.bench import FLEET, Result, entry, eventually, free_port, run
from tests.support.network import Relay
from tests.support.terminal import Terminal


def fix_of(result, name):
    return result.hosts[name]["findings"][0]["fix"]


def replace_host_key(bench, server):
    bench.wait_for(server.stop())
    server.host_key = asyncssh.generate_private_key("ssh-ed25519")
    bench.wait_for(server.start())


def test_each_check_is_one_fresh_login_and_reuse_is_none(bench):
    server = bench.serve("nas")
    first = bench.json("check")
    assert (first.code, first.hosts["nas"]["status"], first.hosts["nas"]["hostname"]) == (0, "ok", "nas")
    assert "up" in first.hosts["nas"]["uptime"]
    assert bench.json("check", "--reuse").hosts["nas"]["connection"] == "reused" and server.logins == 1
    assert bench.fleet("check").code == 0 and server.logins == 2
    eventually(lambda: len(server.connections) == 1)
    assert os.listdir(server.home) == [".profile"]


def test_network_faults_are_named_even_under_loglevel_quiet(bench):
    bench.configure_ssh("LogLevel QUIET")
    gate = bench.start("gate")
    with Relay() as silent:
        bench.declare(
            entry("closed", free_port())
            + entry("silent", silent.port)
            + entry("gate", gate.port)
            + entry("asleep", free_port(), extra="optional = true")
            + '[hosts.nameless]\naddress = "no..such"\n[hosts.lost]\naddress = "10.0.0.9"\njump = "gate"'
        )
        bench.sync()
        result = bench.json("check", "--timeout", 3)
    assert result.causes == {
        "closed": ["refused"],
        "silent": ["timeout"],
        "gate": [],
        "asleep": ["refused"],
        "nameless": ["dns"],
        "lost": ["unreachable"],
    }
    assert (result.code, result.hosts["asleep"]["status"]) == (1, "warn")
    assert bench.fleet("check", "asleep").code == 0


def test_silent_hosts_wait_together_and_ctrl_c_leaves_no_process(bench):
    with contextlib.ExitStack() as stack:
        relays = [stack.enter_context(Relay()) for _ in range(40)]
        bench.declare("".join(entry(f"n{n}", relay.port) for n, relay in enumerate(relays)))
        check = bench.spawn("check", "--timeout", "600")
        eventually(lambda: all(relay.accepted for relay in relays))
        check.send_signal(signal.SIGINT)
        assert "Traceback" not in check.communicate()[1]
        assert (check.returncode, bench.processes()) == (130, [])


def test_many_accounts_on_one_silent_server_share_its_timeout(bench):
    with Relay() as silent:
        bench.declare("".join(entry(f"n{n}", silent.port, f"u{n}", "profile = false") for n in range(30)))
        assert set(map(tuple, bench.json("check", "--timeout", 1).causes.values())) == {("timeout",)}
        assert silent.accepted <= 8


def test_something_that_is_not_ssh_is_an_ssh_error(bench):
    bench.declare('[hosts.a]\nprofile = false\nssh.ProxyCommand = "echo HTTP/1.1 400"')
    assert bench.json("check").causes == {"a": ["ssh_error"]}


def test_a_dead_bastion_is_said_once(bench):
    bench.declare(entry("gate", free_port()) + '[hosts."n[1-40]"]\naddress = "10.0.0.[1-40]"\njump = "gate"')
    bench.sync()
    assert set(map(tuple, bench.json("check", "n*").causes.values())) == {("jump_failed",)}
    text = bench.fleet("check", "n*").out
    assert text.count("The jump host gate failed") == 1 and "jump_failed  n[1-40]" in text


def test_a_new_host_key_is_a_warning_with_its_fingerprint_once(bench):
    server = bench.serve("nas")
    bench.known_hosts.unlink()
    (finding,) = bench.json("check").hosts["nas"]["findings"]
    assert (finding["cause"], finding["severity"]) == ("host_key_new", "warn")
    assert server.host_key.get_fingerprint() in finding["detail"]
    assert bench.json("check").hosts["nas"]["status"] == "ok"


@pytest.mark.parametrize("policy", ["", "StrictHostKeyChecking no"])
def test_a_changed_host_key_is_never_accepted_and_the_fix_can_be_pasted(bench, policy):
    bench.configure_ssh(policy)
    server = bench.serve("nas")
    replace_host_key(bench, server)
    result = bench.json("check")
    assert result.causes == {"nas": ["host_key_changed"]}
    assert bench.launcher("nas", "true").code == 255 and server.logins == 0
    run(["sh", "-c", fix_of(result, "nas").partition(": ")[2]])
    assert bench.fleet("check").code == 0


@pytest.mark.parametrize(
    "policy", ["StrictHostKeyChecking yes", "Match final all\n StrictHostKeyChecking yes"]
)
def test_strict_host_key_checking_is_honoured_by_hermes_too(bench, policy):
    bench.configure_ssh(policy)
    server = bench.serve("nas")
    bench.known_hosts.unlink()
    assert bench.json("check").causes == {"nas": ["host_key_unknown"]}
    assert bench.launcher("nas", "true").code == 255 and server.logins == 0


def test_a_revoked_key_fails_although_a_master_lives_and_v_repeats_it(bench):
    server = bench.serve("nas")
    bench.fleet("check")
    server.authorized_key = ""
    assert bench.json("check").causes == {"nas": ["auth_denied"]}
    by_hand = bench.fleet("check", "-v").out.partition("# nas\n")[2].splitlines()[0]
    assert "Permission denied" in run(shlex.split(by_hand)).stderr


def test_faults_of_the_key_file(bench):
    server = bench.start("nas")
    for name in ("loose", "locked", "pem"):
        shutil.copy(bench.key, bench.folder / name)
    (bench.folder / "loose").chmod(0o644)
    run(["ssh-keygen", "-p", "-P", "", "-N", "secret", "-f", bench.folder / "locked"])
    (bench.folder / "pem").unlink()
    run(["ssh-keygen", "-t", "ecdsa", "-m", "PEM", "-N", "secret", "-f", bench.folder / "pem"])
    (bench.folder / "pem.pub").unlink()
    bench.ssh_config.write_text(bench.ssh_config.read_text().replace("IdentityFile", "#"))
    bench.declare(
        "".join(
            entry(name, server.port, extra=f'key = "{name}"') for name in ("absent", "loose", "locked", "pem")
        )
    )
    bench.sync()
    result = bench.json("check")
    assert result.causes == {
        "absent": ["key_missing"],
        "loose": ["key_permissions"],
        "locked": ["key_locked"],
        "pem": ["key_locked"],
    }
    run(["sh", "-c", fix_of(result, "loose")])
    assert bench.fleet("check", "loose").code == 0


@pytest.mark.parametrize(
    "command", [("check", "--reuse", "--timeout", "2"), ("run", "--timeout", "4", "--", "echo ran >> log")]
)
def test_a_master_left_hanging_by_a_cut_link_is_replaced(bench, command):
    server = bench.start("nas")
    with Relay(server.port) as link:
        bench.declare(entry("nas", link.port))
        bench.sync()
        bench.fleet("check")
        link.cut()
        assert bench.fleet(*command).code == 0 and server.logins == 2
        if command[0] == "run":
            assert (server.home / "log").read_text() == "ran\n"


def test_a_hanging_bastion_master_is_replaced_too(bench):
    gate = bench.start("gate", network={"10.0.0.1": bench.start("pi")})
    with Relay(gate.port) as link:
        bench.declare(entry("gate", link.port) + '[hosts.pi]\naddress = "10.0.0.1"\njump = "gate"')
        bench.sync()
        bench.fleet("check")
        link.cut()
        assert bench.json("check", "pi", "--reuse", "--timeout", 2).causes == {"pi": []}


def test_a_shell_that_hangs_is_a_timeout(bench):
    server = bench.serve("nas")
    (server.folder / "bin/hostname").write_text("#!/bin/sh\nsleep 600")
    assert bench.json("check", "--timeout", 2).causes == {"nas": ["timeout"]}


def test_a_jump_only_host_needs_only_the_login(bench):
    bench.declare(entry("router", bench.start("router", greeting="noise").port, extra="profile = false"))
    assert bench.json("check").causes == {"router": []}


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda bench: shutil.rmtree(bench.profile("nas")), "profile_missing"),
        (lambda bench: bench.edit("nas", ".env", "ENV=ssh", "ENV=local"), "profile_drift"),
        (lambda bench: bench.edit("nas", "config.yaml", "hermes", "other"), "profile_drift"),
        (lambda bench: bench.append("nas", "config.yaml", "a: ["), "profile_drift"),
        (lambda bench: bench.append("nas", ".env", "PATH=/usr/bin\n"), "profile_drift"),
        (lambda bench: bench.append("nas", "fleet-ssh/ssh", "x"), "profile_drift"),
        (lambda bench: (bench.profile("nas") / "fleet-ssh/ssh").chmod(0o600), "profile_drift"),
        (lambda bench: (bench.profile("nas") / ".env").chmod(0o644), "profile_drift"),
        (lambda bench: bench.write("managed/config.yaml", "terminal: {backend: local}"), "profile_drift"),
        (lambda bench: bench.write("managed/.env", "TERMINAL_SSH_HOST=other"), "profile_drift"),
        (lambda bench: bench.edit("nas", ".env", "CWD=~", "CWD=~/gone"), "cwd_missing"),
    ],
)
def test_faults_of_the_profile(bench, damage, cause):
    bench.serve("nas")
    damage(bench)
    result = bench.json("check", env={"HERMES_MANAGED_DIR": str(bench.folder / "managed")})
    assert (result.code, result.causes) == (1, {"nas": [cause]})


def test_a_launcher_on_a_noexec_mount_fails(bench):
    isolated = tools.namespace("--mount")
    bench.serve("nas")
    script = 'mount --bind "$0" "$0" && mount -o remount,bind,noexec "$0" && exec "$@"'
    result = Result(run([*isolated, "sh", "-c", script, bench.hermes_root, *FLEET, "check", "--json"]))
    assert (result.code, result.causes) == (1, {"nas": ["profile_drift"]}) and "noexec" in result.out


def test_missing_local_programs_are_said_once(bench):
    bench.serve("a", "b")
    only = {"PATH": str(bench.folder / "bin")}
    assert bench.fleet("check", env=only).text.count("ssh is not on PATH") == 1
    (bench.folder / "bin/ssh").symlink_to(shutil.which("ssh"))
    text = bench.fleet("check", env=only).text
    assert text.count("scp is not on PATH") == text.count("hermes is not on PATH") == 1


def test_few_open_files_fail_no_host(bench):
    server = bench.start("nas")
    bench.declare("".join(entry(f"n{n}", server.port, extra="profile = false") for n in range(70)))
    limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))}
    assert bench.fleet("check", **limited).code == 0
    assert bench.fleet("run", "--", "sleep 0.3", **limited).code == 0


def test_the_table_fills_in_on_a_terminal_and_is_plain_elsewhere(bench):
    server = bench.start("quick")
    with Relay() as silent:
        bench.declare(entry("quick", server.port) + entry("slow", silent.port))
        bench.trust(server)
        bench.sync()
        with Terminal("check", "--timeout", "600") as terminal:
            terminal.expect(r"quick +ok +quick +\d+ ms.*\nslow +\.\.\.")
            terminal.type("\x03")
            assert terminal.wait() == 130
    with Terminal("check", env={"NO_COLOR": "1"}) as terminal:
        assert terminal.wait() == 1
        assert "refused" in terminal.text and "\x1b" not in terminal.raw
        assert max(len(line) for line in re.split("[\r\n]", terminal.text)) <= 80
    assert "\x1b" not in bench.fleet("check").text


def test_watch_shows_a_host_going_down_and_coming_back(bench):
    server = bench.serve("nas")
    with Terminal("check", "--watch") as terminal:
        terminal.expect(r"nas +ok +\d+[.,]\d+ +\d+ ms +\d+ s")
        bench.wait_for(server.stop())
        terminal.expect(r"nas +fail .* refused")
        bench.wait_for(server.start())
        terminal.expect(r"nas +ok")
        terminal.type("\x03")
        assert terminal.wait() == 130
    assert server.logins == 2


def test_watch_sees_a_profile_change_and_outlives_a_cleaned_socket_folder(bench):
    server = bench.serve("nas")
    with Terminal("check", "--watch", env={"NO_COLOR": "1"}) as terminal:
        terminal.expect(r"nas  ok")
        bench.declare(entry("nas", server.port, extra="timeout = 5"))
        terminal.expect(r"nas  fail  profile_drift")
        for socket in filter(Path.is_socket, list(bench.sockets.iterdir())):
            login.close(str(socket))
        shutil.rmtree(bench.sockets, ignore_errors=True)
        bench.sync()
        terminal.expect(r"nas  ok")
        eventually(lambda: server.logins >= 2)
        terminal.type("\x03")
        assert terminal.wait() == 130


def test_watch_does_not_retry_a_refused_login(bench):
    denying, clock = bench.start("denying"), bench.start("clock")
    denying.authorized_key = ""
    (clock.folder / "bin/hostname").write_text("#!/bin/sh\necho tick | tee -a ticks")
    with Relay(denying.port) as counter:
        bench.declare(entry("denying", counter.port) + entry("clock", clock.port))
        bench.sync()
        with Terminal("check", "--watch"):
            eventually(
                lambda: (
                    (clock.home / "ticks").exists() and (clock.home / "ticks").read_text().count("tick") >= 3
                )
            )
        assert counter.accepted == 1


def test_connect_takes_a_passphrase_and_holds_until_disconnect(bench):
    server = bench.serve("nas")
    foreign = [
        "ssh",
        "-F",
        bench.ssh_config,
        "-S",
        bench.folder / "mine",
        "-p",
        str(server.port),
        "127.0.0.1",
    ]
    assert subprocess.call([*foreign, "-M", "-f", "-N"]) == 0
    run(["ssh-keygen", "-p", "-P", "", "-N", "open sesame", "-f", bench.key])
    assert bench.json("check").causes == {"nas": ["key_locked"]}
    with Terminal("connect") as terminal:
        terminal.expect("passphrase")
        terminal.type("open sesame\n")
        assert terminal.wait() == 0
    assert bench.launcher("nas", "hostname").out == "nas\n"
    result = bench.fleet("check")
    assert result.code == 0 and "`fleet connect` holds" in result.out and server.logins == 2
    assert bench.json("disconnect").hosts["nas"]["closed"]
    assert bench.json("check").causes == {"nas": ["key_locked"]}
    assert run([*foreign, "-O", "exit"]).returncode == 0


def test_a_held_connection_through_a_jump_outlives_its_terminal(bench):
    pi = bench.start("pi")
    bench.declare(
        entry("gate", bench.start("gate", network={"10.0.0.1": pi}).port)
        + '[hosts.pi]\naddress = "10.0.0.1"\njump = "gate"'
    )
    bench.sync()
    with Terminal("connect", "pi") as terminal:
        assert terminal.wait() == 0
    assert (bench.json("check", "pi").hosts["pi"]["connection"], pi.logins) == ("held", 1)


def test_a_network_that_is_down_is_unreachable(bench):
    isolated = tools.namespace("--net")  # where not even loopback is up
    bench.serve("nas")
    assert Result(run([*isolated, *FLEET, "check", "--json"])).causes == {"nas": ["unreachable"]}


def test_a_cwd_that_is_closed_on_this_machine_is_a_fault():
    script = "import os, sys; from fleet.hermes.probe import local_findings as find\n"
    script += "os.getuid() or os.setuid(65534); print(*(each.cause for each in find(sys.argv[1:])))"
    with tempfile.TemporaryDirectory(dir="/tmp") as closed:
        os.chmod(closed, 0)
        assert run([sys.executable, "-c", script, closed, "/", "/no/where"]).stdout == "cwd_missing\n"


def test_giving_up_on_a_silent_host_leaves_its_bastions_connection_alone(bench, containers):
    gate = containers.start("gate")
    # A listener whose queue is full drops further attempts, as a firewall would, until it goes.
    listener = "$s = IO::Socket::INET->new(LocalAddr => q(127.0.0.1:2300), Listen => 1); "
    listener += "@c = map IO::Socket::INET->new(PeerAddr => q(127.0.0.1:2300), Timeout => 1), 1..2; "
    listener += "open F, q(>/tmp/full); sleep 1 while -e q(/tmp/full)"
    gate.sh(f"perl -MIO::Socket -e '{listener}' >/dev/null 2>&1 & until [ -e /tmp/full ]; do sleep 0.1; done")
    bench.declare(entry("gate", gate.port) + entry("silent", 2300, extra='jump = "gate"'))
    bench.sync()
    assert bench.json("check", "--timeout", 4).causes == {"gate": [], "silent": ["timeout"]}
    gate.sh("rm /tmp/full")
    eventually(lambda: "port 2300: failed" in gate.log, 90)
    assert bench.json("check", "gate", "--reuse").hosts["gate"]["connection"] == "reused"


def test_a_refused_key_with_a_token_in_its_name_is_not_missing(bench):
    bench.serve("nas").authorized_key = ""
    bench.key.rename(bench.folder / "key-hermes")
    bench.ssh_config.write_text(
        bench.ssh_config.read_text().replace(str(bench.key), f"{bench.folder}/key-%r")
    )
    assert bench.json("check").causes == {"nas": ["auth_denied"]}


def with_a_new_key(bench):
    server, new = bench.serve("nas"), bench.folder / "a new Schlüssel"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", new], check=True)
    bench.declare(entry("nas", server.port, extra=f'key = "{new}"'))
    bench.sync()
    return server, new


def test_watch_keeps_the_warning_about_an_old_key_until_another_login(bench):
    server, new = with_a_new_key(bench)
    ticks = server.home / "ticks"
    (server.folder / "bin/hostname").write_text("#!/bin/sh\necho tick | tee -a ticks")
    with Terminal("check", "--watch", env={"NO_COLOR": "1"}) as terminal:
        eventually(lambda: ticks.exists() and ticks.read_text().count("tick") >= 4)
        terminal.expect("nas  warn  key_refused")
        assert "nas  ok" not in terminal.text
        server.authorized_key += new.with_suffix(".pub").read_text()
        bench.fleet("check")
        terminal.expect("nas  ok")


@pytest.mark.parametrize("in_agent", [False, True])
def test_a_login_that_works_only_through_an_old_key_in_the_ssh_config_is_a_warning(bench, agent, in_agent):
    server, new = with_a_new_key(bench)
    if in_agent:
        run(["ssh-add", bench.key], agent, check=True)
    result = bench.json("check")
    assert (result.code, result.causes) == (0, {"nas": ["key_refused"]})
    [finding] = result.hosts["nas"]["findings"]
    assert str(bench.key) in finding["detail"] and finding["command"] == "fleet enroll nas"
    server.authorized_key += new.with_suffix(".pub").read_text()
    assert bench.json("check").causes == {"nas": []}
