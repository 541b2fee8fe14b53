"""First contact with sshd containers that take only a password."""

from tests.support.bench import entry, mode
from tests.support.terminal import Terminal

PASSWORD = "pa$$ 'word'"
UNATTENDED = ("enroll", "--yes", "--password-stdin")


def fingerprint(box):
    return box.sh("ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub").split()[1]


def test_from_no_key_to_green_with_one_password_and_a_jump(bench, containers):
    gate, inner = (containers.start(name, key=False, password=PASSWORD) for name in ("gate", "inner"))
    gate.sh(
        "install -d -m 777 -o hermes ~hermes/.ssh && cd ~hermes/.ssh && printf '# old' > "
        "authorized_keys && chown hermes *"
    )
    bench.declare(
        '[defaults]\nkey = "~/.ssh/new"\n'
        + entry("gate", gate.port)
        + f'[hosts.inner]\naddress = "hermes@{inner.address}"\njump = "gate"'
    )
    with Terminal("enroll") as terminal:
        terminal.expect(r"Make the key pair ~/.ssh/new.*\[y/N\]")
        terminal.type("y\n")
        terminal.expect(r"Trust 1 host")
        assert fingerprint(gate) in terminal.text and "password" not in gate.log
        terminal.type("y\n")
        terminal.expect("Password:")
        terminal.type(PASSWORD + "\n")
        terminal.expect(r"Trust 1 host")
        assert fingerprint(inner) in terminal.text
        terminal.type("y\n")
        assert terminal.wait() == 0, terminal.text
        assert "2 hosts: 2 ok" in terminal.text and PASSWORD not in terminal.text
    public = (bench.home / ".ssh/new.pub").read_text()
    assert gate.sh("cat ~hermes/.ssh/authorized_keys") == "# old\n" + public
    assert gate.sh("stat -c %a ~hermes/.ssh ~hermes/.ssh/authorized_keys").split() == ["700", "600"]
    assert mode(bench.home / ".ssh/new") == 0o600
    assert bench.launcher("inner", "hostname").out == "inner\n"
    assert bench.fleet("enroll").code == 0 and gate.log.count("Accepted password") == 1


def test_only_hosts_that_refuse_the_key_get_the_password_and_a_wrong_one_is_tried_once(bench, containers):
    keyed, other = (
        containers.start("keyed", password=PASSWORD),
        containers.start("other", key=False, password="different"),
    )
    closed = containers.start("closed", key=False)
    bench.declare(entry("keyed", keyed.port) + entry("other", other.port) + entry("closed", closed.port))
    result = bench.json(*UNATTENDED, input=PASSWORD + "\r\n")
    assert result.causes == {"keyed": [], "other": ["auth_denied"], "closed": ["auth_denied"]}
    assert [box.log.count(" password for") for box in (keyed, other, closed)] == [0, 1, 0]
    assert not any(PASSWORD.encode() in content for content in bench.files(bench.folder).values())


def test_nothing_is_sent_or_recorded_without_a_yes_or_to_a_changed_key(bench, containers):
    box = containers.start("box", key=False, password=PASSWORD)
    bench.declare(entry("box", box.port))
    with Terminal("enroll") as terminal:
        terminal.expect("Trust")
        terminal.type("\n")
        assert terminal.wait() == 1
    assert bench.fleet("enroll", "--password-stdin", input=PASSWORD).code == 2
    assert not bench.known_hosts.exists()
    bench.trust(bench.start("impostor"), f"[127.0.0.1]:{box.port}")
    assert bench.json(*UNATTENDED, input=PASSWORD).causes == {"box": ["host_key_changed"]}
    assert " password for" not in box.log


def test_odd_shells_dropbear_and_aliases(bench, containers):
    box = containers.start("box", "faults", key=False, password=PASSWORD)
    bench.write("included", f"Host alias\n HostName 127.0.0.1\n Port {box.port}\n User chatty")
    bench.configure_ssh(f"Include {bench.folder}/included\nStrictHostKeyChecking yes\nHashKnownHosts yes")
    bench.known_hosts.write_text(f"@cert-authority *.example {bench.public_key}")
    bench.declare(
        "[defaults]\nprofile = false\n[hosts.alias]\n"
        + entry("bear", box.published(2222))
        + "".join(entry(user, box.port, user) for user in ("fishy", "tcshy", "nobash"))
    )
    result = bench.json(*UNATTENDED, input=PASSWORD)
    assert {host["status"] for host in result.hosts.values()} == {"ok"}, result


def test_an_account_that_is_both_a_host_and_a_jump_gets_one_try(bench, containers):
    gate = containers.start("gate", key=False, password="different")
    bench.configure_ssh(
        f"Host gate\n HostName 127.0.0.1\n Port {gate.port}\n User hermes\nHost inner\n ProxyJump hermes@gate"
    )
    bench.declare("[hosts.gate]\n[hosts.inner]")
    assert bench.json(*UNATTENDED, input=PASSWORD).causes == {
        "gate": ["auth_denied"],
        "inner": ["jump_failed"],
    }
    assert gate.log.count(" password for") == 1
