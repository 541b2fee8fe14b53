"""Shells that wait for the next command, on real sshd."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from fleet.ssh import spares
from fleet.ssh.command import Command
from fleet.ssh.framing import quote
from fleet.ssh.spare import UntilMark
from tests.support.bench import entry, eventually
from tests.support.hub import HubProcess
from tests.support.network import Relay
from tests.support.remotes import remotes


def command(text, **options):
    return Command(text, shell="bash or sh", only_reads=True, **options)


def waiting(box):
    return box.sh("pgrep -f 'fleet_[s]cript' || true").split()


def prepare(box, remote):
    """Gives the process id of the shell that then waits."""
    remote.masters.spares.close()
    assert remote.run(command("true")).exit_code == 0
    eventually(lambda: not waiting(box))
    remote.masters.spares.prepare([remote.link])
    return eventually(lambda: waiting(box))[0]


@pytest.fixture
def box(containers):
    return containers.start("box", "faults")


def test_a_waiting_shell_runs_a_command_as_a_new_one_does(bench, box):
    users = ("hermes", "noisy", "grumpy", "zshy", "fishy", "tcshy", "nobash")
    bench.declare("".join(entry(f"as-{user}", box.port, user) for user in users))
    with remotes() as hosts:
        for user in users:
            shell = prepare(box, hosts[f"as-{user}"])
            for earlier in ("cd /; export LEFT=over; printf x; set -e; exec >/dev/null", "fi", "exec true"):
                hosts[f"as-{user}"].run(command(earlier))
            assert hosts[f"as-{user}"].run(command("printf %s $PWD$LEFT")).stdout.decode() == f"/home/{user}"
            done = hosts[f"as-{user}"].run(command("echo $$ 'é!'\ncat; echo \"\\\\\" >&2; exit 3 # end"))
            assert (done.stdout.decode(), done.stderr, done.exit_code) == (f"{shell} é!\n", b"\\\n", 3), user


def test_a_command_with_no_input_gets_dev_null_from_a_new_shell_and_a_waiting_one(bench, box):
    bench.declare(entry("box", box.port))
    with remotes() as hosts:
        look = command("readlink /proc/self/fd/0")
        assert hosts["box"].run(look).stdout == b"/dev/null\n"
        prepare(box, hosts["box"])
        assert hosts["box"].run(look).stdout == b"/dev/null\n"


def test_a_long_command_runs_in_a_waiting_shell_that_finds_no_program(bench, box):
    box.sh("sed -i '1i PATH=/nowhere:/opt/sh' ~hermes/.bashrc; mkdir /opt/sh; ln -s /bin/sh /opt/sh")
    bench.declare(entry("box", box.port))
    with remotes() as hosts:
        shell = prepare(box, hosts["box"])
        assert hosts["box"].run(command(f"echo $$\n: {'x' * 5000}")).stdout.decode() == f"{shell}\n"


def test_any_text_reaches_a_waiting_shell_unchanged(bench, box):
    bench.declare(entry("box", box.port))
    with remotes() as hosts:
        prepare(box, hosts["box"])

        @given(st.text(st.characters(codec="utf-8", exclude_characters="\0")))
        @example(" a\\ 'b' \"$c\" %s ")
        def check(text):
            assert hosts["box"].run(command(f"printf %s {quote(text)}")).stdout == text.encode()

        check()


@given(st.lists(st.text("<ab>\n", max_size=6)))
def test_a_stream_is_passed_on_up_to_its_mark_however_it_is_cut(pieces):
    passed = bytearray()
    stream = UntilMark(b"<a", passed.extend)
    for piece in pieces:
        stream(piece.encode())
    stream.flush()
    before, _, rest = "".join(pieces).encode().partition(b"<a")
    assert (passed, stream.after_mark) == (before, rest.partition(b"\n")[0] if b"\n" in rest else None)


def test_no_command_gets_the_output_of_another(bench, box):
    bench.declare(entry("box", box.port))
    with remotes() as hosts:
        shell = prepare(box, hosts["box"])
        outlives_timeout = "timeout --foreground 1 sh -c '(sleep 2; echo late) | cat'"
        for text in ("(sleep 0.3; echo late) &", "true > >(sleep 0.3; echo late)", outlives_timeout):
            assert hosts["box"].run(command(text)).stdout == b"late\n"
        assert hosts["box"].run(command("true && echo $$ 2>&1 |& cat")).stdout.decode() == f"{shell}\n"
        with ThreadPoolExecutor(4) as pool:
            ran = list(pool.map(hosts["box"].run, [command(f"seq {n}000; exit {n}") for n in range(1, 11)]))
        assert [(len(each.stdout.split()), each.exit_code) for each in ran] == [
            (n * 1000, n) for n in range(1, 11)
        ]


def test_a_command_runs_once_whatever_became_of_the_waiting_shell(bench, box):
    count = command("echo ran >> log; wc -l < log")
    with Relay(box.port) as link:
        bench.declare(entry("box", link.port))
        with remotes(patience=3) as hosts:
            box.sh(f"kill {prepare(box, hosts['box'])}")
            assert (hosts["box"].run(count).stdout, link.accepted) == (b"1\n", 1)
            prepare(box, hosts["box"])
            bench.fleet("disconnect")
            assert (hosts["box"].run(count).stdout, link.accepted) == (b"2\n", 2)
            prepare(box, hosts["box"])
            hosts["box"].run(command("true"))
            link.cut()
            assert (hosts["box"].run(count).stdout, link.accepted) == (b"3\n", 3)


def test_a_shell_that_is_still_starting_costs_no_login(bench, box):
    with Relay(box.port) as link:
        bench.declare(entry("box", link.port))
        with remotes(patience=3) as hosts:
            prepare(box, hosts["box"])
            hosts["box"].masters.spares.close()
            box.sh("sed -i '1i [ -e slept ] || { touch slept; sleep 30; }' ~hermes/.bashrc")
            hosts["box"].masters.spares.prepare([hosts["box"].link])
            eventually(lambda: "sleep 30" in box.sh("ps ax"))
            assert (hosts["box"].run(command("echo ran")).stdout, link.accepted) == (b"ran\n", 1)


def test_a_host_that_falls_silent_and_comes_back_never_runs_what_was_given_up(bench, box):
    bench.declare(entry("box", box.port))
    bench.fleet("run", "--", "true")
    with remotes(timeout=3) as hosts:
        prepare(box, hosts["box"])
        hosts["box"].run(command("true"))
        with box.paused():
            assert hosts["box"].run(command("touch ran")).failure
        eventually(lambda: not waiting(box))
        assert box.sh("find /home -name ran") == ""


def test_a_late_command_is_ended_and_an_unused_shell_leaves(bench, box, monkeypatch):
    bench.declare(entry("box", box.port))
    with remotes() as hosts:
        prepare(box, hosts["box"])
        hosts["box"].run(command("true"))
        late = hosts["box"].run(command("printf so-far; sleep 606; true", deadline=2))
        assert "fleet has ended it" in late.failure.detail and "sleep 606" not in box.sh("ps ax")
        assert late.stdout == b"so-far"
        hosts["box"].masters.spares.close()
        box.sh("sed -i '1i touch started' ~hermes/.bashrc")
        monkeypatch.setattr(spares, "LIFETIME", 2)
        hosts["box"].masters.spares.prepare([hosts["box"].link])
        eventually(lambda: box.sh("find /home -name started"))
        eventually(lambda: not waiting(box))


def test_a_silent_host_keeps_a_hub_from_getting_ready_on_no_other(bench, box):
    with Relay() as silent:
        bench.declare(entry("asleep", silent.port) + entry("box", box.port) + "[hubs.lab]")
        bench.sync()
        with HubProcess(bench.profile("lab")):
            eventually(lambda: waiting(box))
            assert any(f"-p {silent.port}" in line for line in bench.processes())  # that login still waits


def test_a_hub_keeps_a_shell_waiting_until_a_change_or_its_end(bench, box):
    bench.declare(entry("box", box.port) + "[hubs.lab]\nallow_commands = ['sed -i *']")
    bench.sync()
    with HubProcess(bench.profile("lab")) as hub:
        [shell] = eventually(lambda: waiting(box))
        for _ in range(2):
            assert hub.call("run", hosts=["box"], command="echo $$") == f"== box\n{shell}"
        hub.call("write", hosts=["box"], path=".bashrc", content="export PLACE=cellar\n")
        assert hub.call("run", hosts=["box"], command="echo $PLACE") == "== box\ncellar"
        eventually(lambda: waiting(box))
        hub.call("run", hosts=["box"], command="sed -i s/cellar/attic/ .bashrc")
        assert hub.call("run", hosts=["box"], command="echo $PLACE") == "== box\nattic"
        eventually(lambda: waiting(box))
    eventually(lambda: not waiting(box))
