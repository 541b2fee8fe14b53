"""First contact with sshd containers that take only a password."""

import getpass
import hashlib
import shlex
from socket import gethostname

import pytest

from tests.support import tools
from tests.support.bench import FLEET, Result, entry, mode, run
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


def make_key(bench, name, passphrase=""):
    run(["ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", bench.folder / name], check=True)
    return (bench.folder / f"{name}.pub").read_text()


def test_rotation_installs_the_new_key_over_the_old_and_retires_that_only_then(bench, containers):
    box = containers.start("box", "faults")
    old, path = f"{bench.key}.pub", "~hermes/.ssh/authorized_keys"
    others = f"# {bench.public_key}{make_key(bench, 'friend')}"
    lines = f'{others}from="*,a b" {bench.public_key}'
    box.sh(f"printf %s {shlex.quote(lines)} >>{path}")
    hosts = entry("one", box.port) + entry("bear", box.published(2222), "trusted")
    bench.configure_ssh('IdentityAgent "/no such/agent"\nSetEnv A="b c"\nCiphers aes256-ctr')
    bench.declare(hosts)
    assert bench.fleet("enroll", "--yes").code == 0
    refused = bench.fleet("enroll", "--retire", old)
    assert refused.code == 2 and "lock you out" in refused.err
    assert bench.fleet("enroll", "--retire", "inventory.toml").code == 2

    new, second = make_key(bench, "new"), make_key(bench, "second")
    bench.declare('[defaults]\nkey = "new"\n' + hosts + entry("two", box.port, extra='key = "second"'))
    result = bench.json("enroll")  # with no terminal, and no password
    assert result.code == 0 and all(host["installed"] for host in result.hosts.values()), result
    assert box.sh(f"cat {path}").endswith(new + second)

    inventory = bench.inventory.read_text()
    bench.declare(f'{inventory}[hosts.inner]\naddress = "127.0.0.1"\njump = "hermes@127.0.0.1:{box.port}"')
    assert "inner is reached through" in bench.fleet("enroll", "one", "--retire", old).err
    bench.declare(inventory)

    # A key that the host takes, but that cannot sign, is no proof.
    make_key(bench, "locked", "passphrase")
    bench.declare(bench.inventory.read_text().replace('"second"', '"locked"'))
    result = bench.json("enroll", "--retire", old)
    assert result.causes == {"one": ["skipped"], "bear": [], "two": ["key_locked"]}, result
    assert box.sh(f"cat {path}").startswith(bench.public_key)
    assert box.sh("cat ~trusted/.ssh/authorized_keys") == new

    bench.declare(bench.inventory.read_text().replace('"locked"', '"second"'))
    result = bench.json("enroll", "--retire", old)
    assert (result.code, [host["retired"] for host in result.hosts.values()]) == (0, [True, False, True])
    assert box.sh(f"cat {path}") == others + new + second + (bench.folder / "locked.pub").read_text()
    assert box.sh(f"stat -c '%U %a' {path}") == "hermes 600\n"
    assert "ssh config still names" in result.out

    # The key that the profile still names is a way in too.
    third = make_key(bench, "third")
    bench.declare('[defaults]\nkey = "third"\n' + hosts)
    assert bench.fleet("enroll", "one").code == 0 and box.sh(f"cat {path}").endswith(third)
    (bench.folder / "third").unlink()
    assert bench.json("enroll", "one").causes == bench.json("check", "one").causes == {"one": ["key_missing"]}


def test_a_home_that_others_can_write_is_named_and_two_keys_share_one_wrong_password(bench, containers):
    box = containers.start("box", key=False, password=PASSWORD)
    box.sh("chmod 777 ~hermes")
    bench.declare(entry("a", box.port, extra='key = "a"') + entry("b", box.port, extra='key = "b"'))
    assert bench.fleet(*UNATTENDED, input="wrong").code == 1 and box.log.count(" password for") == 1
    result = bench.fleet(*UNATTENDED, input=PASSWORD)
    assert result.code == 1 and "mode 777" in result.out and "chmod go-w /home/hermes" in result.out
    assert "Installed" not in result.text and "fleet enroll" not in result.text
    box.sh("chmod go-w /home/hermes")
    assert bench.fleet("enroll").code == 0
    assert len(box.sh("cat ~hermes/.ssh/authorized_keys").splitlines()) == 2


def test_keys_that_only_an_agent_holds_are_a_way_in_and_a_proof(bench, agent):
    server = bench.serve("nas")
    new = make_key(bench, "new")
    run(["ssh-add", bench.key, bench.folder / "new"], agent, check=True)
    for name in ("id_ed25519", "new"):
        (bench.folder / name).unlink()
    bench.declare(bench.inventory.read_text() + 'key = "new"')
    # This server never reads authorized_keys, so only the old key can log in.
    result = bench.fleet("enroll", "--retire", f"{bench.key}.pub", env=agent)
    assert result.code == 1 and "is in authorized_keys, but" in result.out, result
    assert (server.home / ".ssh/authorized_keys").read_text() == new
    bench.declare(bench.inventory.read_text() + '\nssh.IdentitiesOnly = "no"')
    assert bench.json("enroll", env=agent).causes == {"nas": ["auth_denied"]}
    server.authorized_key = new
    assert bench.fleet("enroll", env=agent).code == 0


@pytest.mark.parametrize("spelling", ["${KEYS}/old-USER", "FOLDER/old-%u", "FOLDER/old-%C"])
def test_an_old_key_is_no_proof_however_the_ssh_config_spells_it(bench, monkeypatch, spelling):
    server = bench.serve("nas")
    (server.home / ".ssh").mkdir()
    (server.home / ".ssh/authorized_keys").write_text(bench.public_key)
    monkeypatch.setenv("KEYS", str(bench.folder))
    user = getpass.getuser()
    connection = f"{gethostname()}127.0.0.1{server.port}hermes"
    for suffix in (user, hashlib.sha1(connection.encode()).hexdigest()):
        bench.write(f"old-{suffix}", bench.key.read_bytes()).chmod(0o600)
    named = spelling.replace("USER", user).replace("FOLDER", str(bench.folder))
    bench.ssh_config.write_text(bench.ssh_config.read_text().replace(str(bench.key), named))
    if "%C" not in spelling:  # how ssh works that one out depends on its version
        assert "lock you out" in bench.fleet("enroll", "--retire", f"{bench.key}.pub").err
    make_key(bench, "new")
    bench.declare(bench.inventory.read_text() + 'key = "new"')
    # This server never reads authorized_keys, so only the old key can log in.
    result = bench.json("enroll", "--retire", f"{bench.key}.pub")
    assert (server.home / ".ssh/authorized_keys").read_text().startswith(bench.public_key)
    assert result.causes == {"nas": ["auth_denied"]}
    assert "is in authorized_keys, but" in result.out


def test_a_host_whose_key_cannot_be_recorded_fails_alone_and_is_not_added(bench):
    bench.serve("known")
    new, other = bench.start("new"), bench.start("other")
    inventory = bench.inventory.read_text() + entry("new", new.port)
    bench.declare(inventory)
    script = 'mount --bind -o ro known_hosts known_hosts && exec "$@"'
    read_only = [*tools.namespace("--mount"), "sh", "-c", script, "sh", *FLEET]
    result = Result(run([*read_only, "enroll", "--yes", "--json"], input=""))
    assert (result.code, result.causes) == (1, {"known": [], "new": ["known_hosts_readonly"]})
    arguments = ["add", f"pi@127.0.0.1:{other.port}", "--name", "other", "--yes", "--json"]
    result = Result(run([*read_only, *arguments], input=""))
    assert (result.actions, result.causes) == ({"other": "skipped"}, {"other": ["known_hosts_readonly"]})
    assert bench.inventory.read_text() == inventory and not bench.profile("other").exists()


def test_a_pub_file_given_as_the_key_is_named_as_the_mistake(bench):
    server = bench.serve("nas")
    bench.key.with_suffix(".pub").chmod(0o644)
    for key in ("absent.pub", "id_ed25519.pub"):
        bench.declare(entry("nas", server.port, extra=f'key = "{key}"'))
        result = bench.json("enroll", "--yes")
        assert result.causes == {"nas": ["key_missing"]} and "without .pub" in result.out
    assert list(bench.folder.glob("absent*")) == [] and not (server.home / ".ssh").exists()


def test_a_host_key_that_is_commented_out_is_recorded_again(bench):
    bench.serve("nas")
    known_hosts = bench.folder / "known_hosts"
    known_hosts.write_text(f"# {known_hosts.read_text()}")
    bench.configure_ssh("StrictHostKeyChecking yes")
    assert bench.json("enroll", "-y").causes == {"nas": []}
