import shlex
import signal

import pytest

from tests.support.bench import FLEET, entry, eventually, free_port, peak_megabytes, run
from tests.support.network import Relay


def test_identical_output_is_shown_once_under_a_folded_list(bench):
    bench.serve("pi1", "pi2", "pi3", "nas")
    result = bench.fleet("run", "--", "hostname", "|", "cut -c1-2")
    assert (result.code, result.out, result.err) == (0, "pi[1-3]: pi\nnas:     na\n", "")
    mixed = bench.fleet("run", "--", "case $(hostname) in pi1) echo a; echo b;; pi2) ;; *) printf c; esac")
    assert mixed.out == "pi2 (no output)\npi3,nas: c\n== pi1\na\nb\n"


def test_streams_and_exit_code_stay_apart_and_255_is_the_commands_own(bench):
    bench.serve("nas")
    command = ("--", "echo out; echo err >&2; exit 255")
    result = bench.json("run", *command)
    host = result.hosts["nas"]
    assert (host["stdout"], host["stderr"], host["exit_code"]) == ("out\n", "err\n", 255)
    assert (result.code, result.causes) == (1, {"nas": ["command_failed"]})
    plain = bench.fleet("run", *command)
    assert (plain.out, plain.err) == ("nas (exit 255): out\n", "nas (stderr): err\n\n1 host: 1 failed\n")
    assert bench.fleet("run", "--", "echo err >&2; exit 3").err.startswith("nas (exit 3, stderr): err\n")
    assert bench.fleet("run", "--", "exit 3").out == "nas (exit 3, no output)\n"
    assert "exited with 3" in bench.fleet("run", "--stream", "--", "exit 3").err


def test_a_lost_connection_has_no_exit_code_and_the_command_is_not_repeated(bench):
    server = bench.serve("nas")
    job = bench.spawn("run", "--json", "--", "echo ran >> log; sleep 600")
    eventually((server.home / "log").exists)
    bench.wait_for(server.stop())
    bench.wait_for(server.start())
    out, _ = job.communicate()
    assert '"exit_code": null' in out and "connection was lost" in out and job.returncode == 1
    assert (server.home / "log").read_text() == "ran\n"


def test_a_command_killed_by_a_signal_is_no_lost_connection(bench):
    bench.serve("nas")
    assert bench.json("run", "--", "kill -9 $$").causes == {"nas": ["command_failed"]}


def test_a_rolling_change_goes_in_order_and_fail_fast_stops_it(bench):
    bench.serve("a", "b", "c")
    log = bench.folder / "log"
    command = f"hostname >> {log}; sleep 0.1; echo done >> {log}; [ $(hostname) != b ]"
    result = bench.json("run", "--parallel", 1, "--fail-fast", "--", command)
    assert result.causes == {"a": [], "b": ["command_failed"], "c": ["skipped"]}
    assert log.read_text().split() == ["a", "done", "b", "done"]


def test_stream_prints_lines_as_they_come(bench):
    server = bench.serve("nas")
    job = bench.spawn(
        "run", "--stream", "--", "echo first; until [ -e go ]; do sleep 0.05; done; echo e >&2; printf last"
    )
    assert job.stdout.readline() == "nas: first\n"
    (server.home / "go").touch()
    assert job.communicate() == ("nas: last\n", "nas: e\n")


@pytest.mark.parametrize("options", [[], ["--stream"], ["--json"]])
def test_a_host_cannot_take_over_the_terminal(bench, options):
    bench.serve("nas")
    result = bench.fleet("run", *options, "--", r"printf 'a\033]0;x\007\r\377\302\233\303\251'")
    assert result.code == 0 and all(letter.isprintable() or letter == "\n" for letter in result.out)
    assert "é" in (result.hosts["nas"]["stdout"] if options == ["--json"] else result.out)


def test_floods_are_cut_and_cost_no_memory(bench):
    bench.serve("a", "b", "c")
    flood = "yes $(hostname)1234567890123456789 | head -c 68000000"
    with open(bench.folder / "out", "w+") as out:
        assert peak_megabytes([*FLEET, "run", "--json", "--", flood], out) < 100
        out.seek(0)
        hosts = [
            (line.count("output_cut"), len(line) - line.count("\\n")) for line in out if "stdout" in line
        ]
    assert len(hosts) == 3
    assert all(cut == 1 and 0 < size - 64 * 2**20 < 500 for cut, size in hosts)


def test_a_timeout_keeps_the_output_so_far_and_ends_the_command(bench):
    server = bench.serve("nas", extra="optional = true")
    command = "trap 'echo told > log; exit' TERM; echo early; sleep 600 & wait"
    result = bench.json("run", "--timeout", 2, "--", command)
    assert (result.code, result.causes, result.hosts["nas"]["stdout"]) == (1, {"nas": ["timeout"]}, "early\n")
    assert "fleet has ended it" in result.out and (server.home / "log").read_text() == "told\n"


def test_a_timeout_also_ends_other_groups_and_says_what_it_could_not_end(bench, containers):
    box = containers.start("box", "faults")
    bench.declare(entry("box", box.port, "trusted"))
    ended = bench.fleet("run", "--timeout", 2, "--", "setsid sleep 601 & timeout 600 sleep 602; true")
    assert "fleet has ended it" in ended.text
    eventually(lambda: "sleep" not in box.sh("ps ax"), 5)
    as_root = bench.fleet("run", "--timeout", 2, "--", "sudo sh -c 'sleep 603; true'; true")
    assert "may still be running" in as_root.text and "sleep 603" in box.sh("ps ax")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_the_command_and_starts_no_other(bench, number):
    slow, waiting = bench.serve("slow", "waiting")
    command = "trap 'touch told; exit' TERM; touch started; sleep 600 & wait"
    job = bench.spawn("run", "--parallel", "1", "--", command)
    eventually((slow.home / "started").exists)
    job.send_signal(number)
    _, err = job.communicate()
    assert job.returncode == 130 and "interrupted  slow" in err and "skipped  waiting" in err
    assert (slow.home / "told").exists() and not (waiting.home / "started").exists()
    bench.fleet("disconnect")
    eventually(lambda: not bench.processes())
    assert list((bench.folder / "tmp").iterdir()) == []


def in_shell(arguments, redirection):
    return run(["bash", "-o", "pipefail", "-c", f"{shlex.join([*FLEET, *arguments])} {redirection}"])


@pytest.mark.parametrize("options", [[], ["--stream"], ["--json"]])
def test_output_that_cannot_be_written_is_exit_1_since_the_command_ran(bench, options):
    server = bench.serve("nas")
    result = in_shell(["run", *options, "--", "touch ran; echo text"], ">/dev/full")
    assert result.returncode == 1 and "No space left" in result.stderr and (server.home / "ran").exists()
    assert "Exception" not in result.stderr


@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
def test_a_closed_stream_counts_as_dev_null(bench, closed):
    server = bench.serve("nas")
    assert in_shell(["run", "--", "echo ran | tee log"], closed).returncode == 0
    assert (server.home / "log").read_text() == "ran\n"


def test_a_reader_that_leaves_stops_a_rolling_change_and_says_where(bench):
    _, second = bench.serve("a", "b")
    command = "touch ran; while echo line; do sleep 0.05; done"
    result = in_shell(["run", "--stream", "--parallel", "1", "--", command], "| head -1")
    assert (result.returncode, result.stdout) == (1, "a: line\n") and not (second.home / "ran").exists()
    assert "interrupted  a" in result.stderr and "skipped  b" in result.stderr


def test_a_host_that_is_down_fails_alone(bench):
    bench.serve(
        "up", extra=entry("down", free_port()) + entry("asleep", free_port(), extra="optional = true")
    )
    hosts = bench.json("run", "--", "true").hosts
    assert [(host["status"], host["exit_code"]) for host in hosts.values()] == [
        ("ok", 0),
        ("fail", None),
        ("warn", None),
    ]


def test_a_limit_on_the_command_does_not_lengthen_the_wait_for_a_sleeping_host(bench):
    with Relay() as silent:
        bench.declare(entry("asleep", silent.port, extra="optional = true"))
        [finding] = bench.json("run", "--timeout", 9, "--", "true").hosts["asleep"]["findings"]
    assert " 2 s" in finding["detail"]


def test_a_fix_names_the_inventory_that_was_named(bench):
    bench.serve("nas")
    other = bench.inventory.rename(bench.folder / "my lab.toml")
    command = "echo fleet run; echo 'sudo: a terminal is required' >&2"
    words = ["fleet", "run", "-i", str(other), "--sudo", "nas", "--", command]
    [finding] = bench.json("run", "-i", other, "--", command).hosts["nas"]["findings"]
    assert shlex.split(finding["command"]) == words
    assert finding["command"] in bench.fleet("run", "-i", other, "--", command).err


def test_a_long_command_arrives_whole(bench):
    bench.serve("nas")
    assert bench.json("run", "--", f"echo {'x' * 30000} | wc -c").hosts["nas"]["stdout"].strip() == "30001"


def test_the_command_must_follow_two_dashes(bench):
    bench.serve("nas")
    result = bench.fleet("run", "nas", "uptime")
    assert result.code == 2 and "after `--`" in result.err


def test_a_stall_cuts_off_nothing_and_runs_the_command_once(bench, containers):
    box = containers.start("box")
    bench.declare(entry("box", box.port))
    bench.sync()
    long = bench.spawn("run", "--", "touch started; until [ -e go ]; do sleep 0.1; done; echo survived")
    eventually(lambda: "started" in box.sh("ls ~hermes"))
    with box.paused():
        assert bench.json("check", "--reuse", "--timeout", 2).causes == {"box": ["timeout"]}
        assert bench.json("run", "--timeout", 4, "--", "echo given up >> log").causes == {"box": ["timeout"]}
        patient = bench.spawn("run", "--", "echo ran >> log")
        # It has given up on the silent master, and is logging in afresh.
        eventually(lambda: any("/new-" in line and "-f -N" in line for line in bench.processes()))
    patient.communicate()
    box.sh("touch ~hermes/go")
    assert "survived" in long.communicate()[0]
    assert (patient.returncode, box.sh("cat ~hermes/log")) == (0, "ran\n")


def test_a_rolling_run_outlives_its_bastions_connection(bench):
    first, second = bench.start("n1"), bench.start("n2")
    gate = bench.start("gate", network={"10.0.0.1": first, "10.0.0.2": second})
    bench.declare(entry("gate", gate.port) + '[hosts."n[1-2]"]\naddress = "10.0.0.[1-2]"\njump = "gate"')
    job = bench.spawn(
        "run", "n*", "--parallel", "1", "--", "touch started; [ $(hostname) = n2 ] || sleep 600"
    )
    eventually((first.home / "started").exists)

    async def drop():
        for connection in list(gate.connections):
            connection.abort()

    bench.wait_for(drop())
    assert "n2 (no output)\n" in job.communicate()[0] and gate.logins == 2
