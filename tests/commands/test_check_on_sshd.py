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
    "noisy": ["noisy_shell"],
    "grumpy": ["noisy_shell"],
    "fishy": ["shell_quoting"],
    "tcshy": ["shell_quoting"],
    "nobash": ["no_bash"],
    "nologin": ["no_bash"],
    "homeless": ["cwd_missing"],
    "resident": ["remote_hermes"],
    "busybox": ["tar_incompatible"],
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
    before = box.sh("find /home /tmp -path '*/fish*' -prune -o -print | sort")
    result = bench.json("check")
    expected = {f"{account}-at": causes for account, causes in ACCOUNTS.items()}
    assert result.causes == expected | {"dropbear": [], "allowed": [], "nowhere": ["cwd_missing"]}
    assert box.sh("find /home /tmp -path '*/fish*' -prune -o -print | sort") == before
    for name in ("busybox-at", "fishy-at", "tcshy-at", "nobash-at", "dropbear"):
        assert result.hosts[name]["hostname"] == "box" and "load average" in result.hosts[name]["uptime"]

    fixes = {
        name: host["findings"][0]["fix"].split(": ", 1)[1]
        for name, host in result.hosts.items()
        if name in ("nowhere", "noisy-at", "readonly-at", "homeless-at")
    }
    assert bench.fleet(*shlex.split(fixes["nowhere"])[1:]).code == 0
    box.sh(
        f"{fixes['readonly-at']} && {fixes['homeless-at']} && sed -i '1i {fixes['noisy-at']}' "
        "/home/noisy/.bashrc"
    )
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


def test_a_locale_that_the_host_lacks_has_its_own_fix(bench, containers):
    bench.configure_ssh("SendEnv LC_*")
    host = entry("box", containers.start("box").port)
    bench.declare(host)
    bench.sync()
    result = bench.json("check", env={"LC_ALL": "de_DE.UTF-8"})
    assert result.causes == {"box": ["noisy_shell"]}
    bench.declare(host + result.hosts["box"]["findings"][0]["fix"].rpartition(": ")[2])
    bench.sync()
    assert bench.json("check", env={"LC_ALL": "de_DE.UTF-8"}).causes == {"box": []}
