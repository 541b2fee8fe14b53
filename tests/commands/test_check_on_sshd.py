"""Really broken accounts, a stock bastion, OpenSSH 10 and the compose lab."""

import getpass
import os
import shlex
import shutil
import subprocess

from tests.support import tools
from tests.support.bench import entry, eventually, free_port, run
from tests.support.terminal import Terminal

ACCOUNTS = {
    "hermes": [],
    "chatty": [],
    "noisy": [],
    "grumpy": [],
    "fishy": [],
    "tcshy": [],
    "zshy": [],
    "aliased": [],
    "execfish": [],
    "bsd": [],
    "nobash": ["no_bash"],
    "nologin": ["no_bash"],
    "homeless": ["cwd_missing"],
    "resident": ["remote_hermes"],
    "busybox": [],
    "readonly": ["home_readonly"],
    "twostep": ["auth_denied"],
    "expired": ["auth_denied"],
}


def test_each_fault_of_an_account_is_named_and_none_is_imagined(bench, containers):
    box = containers.start("box", "faults")
    bench.declare(
        "".join(entry(account + "-at", box.port, account) for account in ACCOUNTS)
        + entry("dropbear", box.published(2222))
        + entry("allowed", box.port, "resident", "allow_remote_hermes = true")
        + entry("nowhere", box.port, extra='cwd = "~/no where"')
    )
    bench.sync()
    before = box.sh("find /home /tmp -path '*fish*' -prune -o -print | sort")
    result = bench.json("check")
    expected = {f"{account}-at": causes for account, causes in ACCOUNTS.items()}
    assert result.causes == expected | {"dropbear": [], "allowed": [], "nowhere": ["cwd_missing"]}
    assert box.sh("find /home /tmp -path '*fish*' -prune -o -print | sort") == before
    for name in ("busybox-at", "fishy-at", "tcshy-at", "nobash-at", "dropbear"):
        assert result.hosts[name]["hostname"] == "box" and "load average" in result.hosts[name]["uptime"]

    fixes = {
        name: host["findings"][0]["command"]
        for name, host in result.hosts.items()
        if name in ("nowhere", "readonly-at", "homeless-at")
    }
    assert bench.fleet(*shlex.split(fixes["nowhere"])[1:]).code == 0
    box.sh(f"{fixes['readonly-at']} && {fixes['homeless-at']}")
    assert set(map(tuple, bench.json("check", *fixes).causes.values())) == {()}
    assert bench.json("run", "nobash-at,fishy-at", "--", "hostname").hosts["nobash-at"]["stdout"] == "box\n"
    assert bench.launcher("chatty-at", "echo clean").text == "clean\n"


def test_connect_answers_a_second_factor(bench, containers):
    box = containers.start("box", "faults", password="123456")
    bench.declare(entry("box", box.port, "twostep"))
    bench.sync()
    assert "fleet connect box" in bench.fleet("check").out
    with Terminal("connect") as terminal:
        terminal.expect("password")
        terminal.type("123456\n")
        assert terminal.wait() == 0
    assert bench.launcher("box", "hostname").out == "box\n"


def test_forty_hosts_behind_a_stock_bastion_cost_it_one_login(bench, containers):
    gate = containers.start("gate")
    gate.sh("/usr/sbin/sshd -p 2200 -o MaxStartups=100 -o PidFile=none")  # stands for 40 machines
    bench.declare(
        entry("gate", gate.port)
        + '[hosts."n[1-40]"]\naddress = "hermes@127.0.1.[1-40]:2200"\njump = "gate"\n'
        + '[hosts.closed]\naddress = "127.0.0.1:1"\njump = "gate"\n'
        + '[hosts.nameless]\naddress = "no..such"\njump = "gate"'
    )
    bench.sync()
    causes = bench.json("check", "--timeout", 30).causes
    assert (causes.pop("closed"), causes.pop("nameless")) == (["refused"], ["dns"])
    assert set(map(tuple, causes.values())) == {()}
    assert gate.log.count("Accepted publickey") == 1


def test_openssh_10_penalties_are_not_provoked(bench, monkeypatch):
    programs, port, log = tools.openssh_10(), free_port(), bench.folder / "sshd.log"
    monkeypatch.setenv("PATH", f"{programs}:{bench.environment['PATH']}")
    for name in ("host_key", "wrong"):
        run(["ssh-keygen", "-t", "ed25519", "-N", "", "-f", bench.folder / name])
    bench.ssh_config.write_text(bench.ssh_config.read_text().replace("IdentityFile", "#"))
    config = bench.write(
        "sshd_config",
        f"""
        ListenAddress 127.0.0.1:{port}
        HostKey {bench.folder}/host_key
        AuthorizedKeysFile {bench.key}.pub
        StrictModes no
        PidFile none
        PermitUserRC no
        SetEnv HOME={bench.home}
        PerSourcePenalties authfail:200 noauth:400 min:300
    """,
    )
    user = getpass.getuser()
    if os.getuid() == 0:
        os.makedirs("/var/empty", exist_ok=True)  # sshd's chroot, which a conda package cannot make
    bench.declare(
        "".join(
            entry(name, port, user, f'key = "{key}"') for name, key in (("good", bench.key), ("bad", "wrong"))
        )
    )
    bench.sync()
    with subprocess.Popen([programs / "sshd", "-D", "-f", config, "-E", log]) as sshd:
        try:
            eventually(lambda: log.exists() and "Server listening" in log.read_text())
            assert bench.json("check").causes == {"good": [], "bad": ["auth_denied"]}
            assert bench.json("check", "good").causes == {"good": []}
            assert bench.json("run", "good", "--", "exit 255").hosts["good"]["exit_code"] == 255
            # A second refusal does bring the penalty, so one retry or port probe above would have.
            bench.fleet("check", "bad")
            eventually(lambda: bench.json("check", "good").causes == {"good": ["ssh_error"]})
        finally:
            sshd.terminate()


def test_the_compose_lab_works_with_its_inventory(bench, containers):
    lab = shutil.copytree(
        tools.ROOT / "docker", bench.folder / "docker", ignore=shutil.ignore_patterns("lab")
    )
    try:
        started = run([lab / "up"], {"BASE_IMAGE": tools.BASE_IMAGE})
        assert started.returncode == 0, started.stderr
        env = {
            "FLEET_INVENTORY": str(lab / "inventory.toml"),
            "FLEET_SSH_CONFIG": str(lab / "lab/ssh_config"),
        }
        bench.fleet("sync", env=env)
        result = bench.json("check", env=env)
        assert result.code == 0
        assert [host["hostname"] for host in result.hosts.values()] == ["bastion", "nas", "web", "db"]
    finally:
        run([lab / "up", "down"])


def test_run_keeps_to_the_login_shell_without_its_greeting_and_needs_no_bash(bench, containers):
    box = containers.start_with_nushell("box")
    bench.configure_ssh("SendEnv LC_*")  # for a locale that the host lacks, bash prints a warning
    commands = {
        "noisy": "echo ${BASH_VERSION:+own}",
        "grumpy": "echo own",
        "zshy": "print own",
        "fishy": "set word own; echo $word",
        "tcshy": "set word = own; echo $word",
        "nushy": "print (['o' 'wn'] | str join)",
        "nobash": "echo own",
    }
    bench.declare("".join(entry(user, box.port, user) for user in commands))
    for user, command in commands.items():
        host = bench.json("run", user, "--", command, env={"LC_ALL": "de_DE.UTF-8"}).hosts[user]
        assert (host["stdout"], host["stderr"], host["exit_code"]) == ("own\n", "", 0), user
    mistyped = bench.json("run", "noisy,fishy", "--", "echo 'open").hosts
    for host in mistyped.values():
        assert host["status"] == "fail" and host["stderr"] and not host["stdout"], host


def test_a_timeout_ends_all_that_the_command_started_but_not_what_it_left_behind(bench, containers):
    box = containers.start("box", "faults")
    users = ("hermes", "fishy", "tcshy", "nobash")
    bench.declare(
        "".join(entry(f"{user}-at", box.port, user) for user in users) + entry("bear", box.published(2222))
    )
    bench.fleet("run", "--", "true")
    stubborn = """sh -c 'trap "" TERM; sleep 601 & sleep 602'"""
    assert set(map(tuple, bench.json("run", "--timeout", 4, "--", stubborn).causes.values())) == {
        ("timeout",)
    }
    eventually(lambda: "sleep 60" not in box.sh("ps ax"), 5)
    bench.fleet("run", "hermes-at", "--timeout", 2, "--", "sleep 603 &")
    assert "sleep 603" in box.sh("ps ax")


def test_a_shell_that_is_too_slow_for_hermes_fails_whatever_the_timeout(bench, containers):
    box = containers.start("box", "faults")
    box.sh("sed -i '1i sleep 11' ~noisy/.bashrc; echo 'sleep 11' > ~hermes/.bash_profile")
    bench.declare(entry("each-call", box.port, "noisy") + entry("once", box.port))
    bench.sync()
    result = bench.json("check", "--timeout", 60)
    assert result.causes == {"each-call": ["timeout"], "once": ["slow_shell"]}
    assert [host["status"] for host in result.hosts.values()] == ["fail", "warn"]
