"""Start-up files that get in the frame's way, on real sshd."""

import itertools
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fleet.ssh.command import Command
from fleet.ssh.framing import Frame, quote
from tests.support.bench import entry, eventually
from tests.support.network import Relay
from tests.support.remotes import remotes

LONG = " " * 1000  # a script with this in it is read in blocks


def test_a_command_that_was_given_up_never_runs_once_a_slow_shell_has_started(bench, containers):
    box = containers.start("box", "faults")
    starts = {"fishy": ".config/fish/config.fish", "tcshy": ".cshrc", "zshy": ".zshenv"}
    bench.declare("".join(entry(user, box.port, user) for user in starts))
    assert bench.fleet("run", "--", "true").code == 0
    for user, file in starts.items():
        box.sh(f"mkdir -p ~{user}/.config/fish; echo 'sleep 4' >> ~{user}/{file}")
    assert bench.json("run", "--timeout", 1, "--", "touch ran").out.count("Nothing ran") == 3
    eventually(lambda: not box.sh("pgrep -u fishy,tcshy,zshy 'fish|tcsh|zsh' || true"))
    assert box.sh("find /home -name ran") == ""


def test_start_up_files_that_ask_trap_and_lock(bench, containers):
    box = containers.start("box", "faults")
    box.sh("""sed -i '1i read -p "update? " answer; trap "" USR1 PIPE' ~hermes/.bashrc""")
    box.sh("echo 'exec 9>/tmp/lock; read answer' > ~hermes/.bash_profile")
    box.sh("sed -i '1i cat >/dev/null' ~noisy/.bashrc")
    bench.declare(entry("box", box.port) + entry("greedy", box.port, "noisy"))
    with remotes() as hosts:
        for shell, padding in itertools.product(("login", "bash", "bash -l", "sh", "bash or sh"), ("", LONG)):
            command = Command(f"cat; echo once{padding}", shell=shell, stdin=b"input ", deadline=30)
            execution = hosts["box"].run(command)
            assert (execution.stdout, execution.stderr) == (b"input once\n", b""), shell
            command.stdin = b""
            assert "reads all input" in str(hosts["greedy"].run(command).failure), shell


@pytest.mark.parametrize("sh", ["dash", "bash", "busybox", "zsh"])
def test_no_sh_takes_the_input_of_a_long_script_for_more_script(bench, containers, sh):
    box = containers.start("box", "faults")
    box.sh(f"ln -s $(command -v {sh}) /usr/local/bin/sh")
    bench.declare(entry("box", box.port))
    endings = {"true": 0, "exit 7": 7, "read -r first; false": 1, "echo $((1/0))": None, "if": None}
    with remotes() as hosts:
        for script, code in endings.items():
            command = Command(f"sleep 0.1{LONG}\n{script}", shell="sh", stdin=b"touch ran\n" * 9)
            ended = hosts["box"].run(command).exit_code
            assert ended == code if code is not None else ended > 0, script
        assert hosts["box"].run(Command(f"cat{LONG}", shell="sh", stdin=b"\0\xff")).stdout == b"\0\xff"
    assert box.sh("find /home -name ran") == ""


def test_an_account_with_a_forced_command_is_asked_one_question_a_login(bench, containers):
    box = containers.start("box")
    box.sh("""sed -i 's/^/command="echo ran >> log; echo forced" /' ~hermes/.ssh/authorized_keys""")
    bench.declare(entry("box", box.port))
    for _ in range(3):
        assert bench.json("run", "--", "anything").hosts["box"]["stdout"] == "forced\n"
    assert box.sh("cat ~hermes/log") == "ran\n" * 4


def test_a_link_that_is_lost_after_a_check_replaced_its_master_is_still_a_lost_link(bench, containers):
    box = containers.start("box")
    with Relay(box.port) as link:
        bench.declare(entry("box", link.port))
        bench.sync()
        call = subprocess.Popen(
            bench.ssh_call("box", "sleep 606"), stdin=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
        eventually(lambda: "sleep 606" in box.sh("ps ax"))
        assert bench.fleet("check").code == 0
        box.sh("pkill -o -u hermes sshd")
        assert b"connection was lost" in call.communicate()[1]


@pytest.mark.parametrize("shell", ["sh", "bash"])
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")), st.sampled_from([0, 1000]), st.data())
def test_a_script_runs_unchanged_and_not_at_all_if_it_is_cut_short(shell, text, padding, data):
    frame = Frame(Command(f"printf %s {quote(text)}{' ' * padding}; exit 7; : 'end'", shell=shell))

    def run(opening):
        return subprocess.run(["sh", "-c", frame.line], input=opening, capture_output=True)

    whole = run(frame.opening)
    assert (whole.returncode, whole.stdout.partition(b"\n")[2]) == (7, text.encode())
    missing = data.draw(st.integers(2, 40) | st.integers(2, len(frame.opening)))
    assert run(frame.opening[:-missing]).stdout == b""


@pytest.mark.parametrize("shell", ["sh", "bash"])
@given(st.lists(st.sampled_from(["\necho ran\n", "; echo ran;", " # ", "'", '"', "\\", "}", "`"])), st.data())
def test_no_part_of_a_long_script_runs_if_its_front_was_swallowed(shell, pieces, data):
    frame = Frame(Command(f"exit{LONG}{''.join(pieces)}; echo ran # end", shell=shell))
    start = data.draw(st.integers(frame.opening.index(LONG.encode()), len(frame.opening)))
    done = subprocess.run(["sh", "-c", frame.line], input=frame.opening[start:], capture_output=True)
    assert done.stdout == b""


def test_a_bash_whose_read_lacks_blocks_runs_the_script_too():
    frame = Frame(Command("echo 'a b'", shell="bash"))
    as_in_3_2 = frame.opening.replace(b"read -r -N", b"read -r -Z")
    done = subprocess.run(["sh", "-c", frame.line], input=as_in_3_2, capture_output=True)
    assert as_in_3_2 != frame.opening
    assert (done.stdout.partition(b"\n")[2], done.stderr) == (b"a b\n", frame.stderr_mark + b"\n")


def test_a_search_for_processes_does_not_find_the_shell_that_runs_it(bench, containers):
    box = containers.start("box", "faults")
    bench.declare(entry("bash", box.port) + entry("zsh", box.port, "zshy"))
    with remotes() as hosts:
        for name, shell in itertools.product(("bash", "zsh"), ("login", "bash or sh")):
            execution = hosts[name].run(Command("pgrep -af no-such-daemon", shell=shell))
            assert (execution.exit_code, execution.stdout) == (1, b""), (name, shell)


def test_a_syntax_error_is_the_commands_own_failure_and_shows_no_frame(bench, containers):
    box = containers.start("box", "faults")
    bench.declare(entry("bash", box.port) + entry("zsh", box.port, "zshy"))
    for host in bench.json("run", "--", "echo )").hosts.values():
        assert host["exit_code"] in (1, 2) and " error near " in host["stderr"], host
        assert "fleet" not in host["stderr"]


def test_ending_a_process_by_its_pattern_as_root_does_not_end_the_command_itself(bench, containers):
    box = containers.start("box", "faults")
    box.sh("sleep 607 >/dev/null 2>&1 &")
    bench.declare(entry("box", box.port, "trusted"))
    assert bench.fleet("run", "--sudo", "--", "pkill -f 'sleep 607'").code == 0
    eventually(lambda: "sleep 607" not in box.sh("ps ax"))
