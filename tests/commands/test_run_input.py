"""Piped input and --sudo."""

import hashlib
import os
import resource
import subprocess

from tests.support.bench import FLEET, entry, peak_megabytes, run
from tests.support.terminal import Terminal

PASSWORD = "pa$$ 'word'"


def stdouts(result):
    return {name: host["stdout"] for name, host in result.hosts.items()}


def test_every_host_gets_the_whole_input_from_a_pipe_or_a_file(bench):
    a, b = bench.serve("a", "b")
    assert bench.fleet("run", "a", "--", "cat > motd", input="new\n").code == 0
    assert (a.home / "motd").read_text() == "new\n"
    text = os.urandom(400_000).hex()
    for options in ([], ["--parallel", 1]):
        assert stdouts(bench.json("run", *options, "--", "cat", input=text)) == {"a": text, "b": text}
    with open(bench.write("fix.sh", "echo skipped\nhostname\n"), "rb", buffering=0) as script:
        script.readline()
        result = bench.json("run", "--", "bash -s", input=None, stdin=script)
    assert stdouts(result) == {"a": "a\n", "b": "b\n"}
    assert stdouts(bench.json("run", "-n", "--", "cat", input="text")) == {"a": "", "b": ""}
    # One host that stops reading holds no other back.
    assert bench.fleet("run", "--", "[ $(hostname) = a ] || cat > all", input=text).code == 0
    assert (b.home / "all").read_text() == text


def test_a_pipe_that_stays_open_is_not_waited_for(bench):
    bench.serve("a", "b")
    reader, writer = os.pipe()
    for selector in ("a", "*"):
        assert bench.fleet("run", selector, "--", "true", input=None, stdin=reader).code == 0
    os.write(writer, b"first\n")
    result = bench.json("run", "--parallel", 1, "--", "head -1", input=None, stdin=reader)
    assert stdouts(result) == {"a": "first\n", "b": "first\n"}
    os.close(reader)
    os.close(writer)


def test_long_input_costs_no_memory_also_one_host_at_a_time(bench):
    bench.serve("a", "b")
    size = 140_000_000
    pipeline = [
        "sh",
        "-c",
        f'head -c {size} /dev/zero | "$@"',
        "sh",
        *FLEET,
        "run",
        "-P",
        "1",
        "--",
        "md5sum",
    ]
    with open(bench.folder / "out", "w+") as out:
        assert peak_megabytes(pipeline, out) < 100
        out.seek(0)
        assert out.read() == f"a,b: {hashlib.md5(bytes(size)).hexdigest()}  -\n"


def test_input_that_cannot_be_kept_never_passes_for_the_whole(bench):
    servers = bench.serve("a", "b")
    bench.fleet("run", "--", "true")
    result = run(
        [*FLEET, "run", "--", "cat > part && mv part whole"],
        input="x" * 3_000_000,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000)),
    )
    assert result.returncode == 1 and "could not read or keep the input" in result.stderr
    assert not any((server.home / "whole").exists() for server in servers)


def test_sudo_from_a_pipe_a_secret_or_one_prompt(bench, containers):
    box = containers.start("box", "faults", password=PASSWORD)
    box.sh("echo 'fishy ALL=(ALL) ALL' >>/etc/sudoers; cp -r ~admin/.ssh /root/ && chown -R root /root/.ssh")
    users = {"admin": "admin", "fishy": "fishy", "trusted": "trusted", "doer": "doer", "top": "root"}
    hosts = "".join(entry(name, box.port, user) for name, user in users.items())
    bench.declare(hosts)
    piped = ("run", "--sudo", "--password-stdin")

    result = bench.json(*piped, "--", "id -u && id -un; cat; ps axww", input=f"{PASSWORD}\r\ninput\n")
    assert all(text.startswith("0\nroot\ninput\n") for text in stdouts(result).values()), result
    assert PASSWORD not in result.text
    wrong = bench.json(*piped, "admin,doer", "--", "cat", input="wrong\n")
    assert wrong.causes == {"admin": ["sudo_failed"], "doer": []} and wrong.hosts["doer"]["stdout"] == ""
    assert "tried once" in wrong.out
    assert "--password-stdin" in bench.fleet("run", "--sudo", "admin", "--", "true").err
    assert bench.fleet("run", "--password-stdin", "--", "true").code == 2

    bare = bench.json("run", "admin", "--", "sudo id -u").hosts["admin"]["findings"][0]
    assert (bare["cause"], bare["command"]) == ("command_failed", "fleet run --sudo admin -- 'id -u'")

    with Terminal("run", "--sudo", "trusted,doer,top", "--", "id -u") as terminal:
        assert terminal.wait() == 0 and "Password" not in terminal.text
    with Terminal("run", "--sudo", "--", "id -u") as terminal:
        terminal.expect("Password for sudo: ")
        terminal.type(PASSWORD + "\n")
        assert terminal.wait() == 0 and "admin,fishy,trusted,doer,top: 0" in terminal.text
        assert terminal.text.count("Password") == 1 and PASSWORD not in terminal.text
    with Terminal("run", "--sudo", "admin", "--", "touch /ran") as terminal:
        terminal.expect("Password for sudo: ")
        terminal.type("\x03")
        assert terminal.wait() == 130 and "ran" not in box.sh("ls /").split()

    bench.declare(
        entry("admin", box.port, "admin", 'secrets = ["SUDO_PASSWORD"]') + entry("f", box.port, "fishy")
    )
    result = bench.json("run", "--sudo", "--", "true", env={"SUDO_PASSWORD": PASSWORD})
    assert result.causes == {"admin": [], "f": ["sudo_failed"]}
    bench.fleet("sync", env={"SUDO_PASSWORD": PASSWORD})
    assert bench.fleet("run", "--sudo", "admin", "--", "true", input=None, stdin=subprocess.DEVNULL).code == 0
