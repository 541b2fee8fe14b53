import json
import os
import shutil
import tomllib

import pytest

from tests.support.bench import run


def written(bench):
    return tomllib.loads(bench.inventory.read_text(encoding="utf-8-sig"))


def targets(bench):
    return {name: f"{h['user']}@{h['address']}:{h['port']}" for name, h in bench.json("list").hosts.items()}


def skipped(result):
    return {
        name: host["findings"][0]["detail"]
        for name, host in result.hosts.items()
        if host["action"] == "skipped"
    }


def test_init_starts_an_inventory_and_never_overwrites_one(bench):
    assert bench.fleet("init").code == 0 and bench.json("list").hosts == {}
    assert bench.fleet("init", "other").code == 2
    bench.inventory.unlink()
    bench.fleet("init", "pi@nas.lan", "pi@[fd00::1]:2222")
    assert targets(bench) == {"nas": "pi@nas.lan:22", "ip-fd00-1": "pi@fd00::1:2222"}


def test_ssh_config_with_its_quirks(bench):
    bench.write("home/.ssh/conf.d/10 home", 'Host=Pi4 "raspberry"\r\n  HostName=192.0.2.4\r\n')
    bench.write("home/.ssh/inner", "Host inner\n HostName 192.0.2.9")
    bench.configure_ssh("""
        Include conf.d/*
        host NAS nas.lan storage  # one machine
          HostName 192.0.2.1
        Host a b
          HostName %h.lan
        Host *.example !skip.example
          User web
        Host work
          HostName github.com
        Host 10.0.0.5 test db.lan db.example
          Port 2200
        Host *
          Include inner
    """)
    assert (
        "Would add" in bench.fleet("import", "ssh-config", "--dry-run").out and not bench.inventory.exists()
    )
    result = bench.json("import", "ssh-config")
    assert {name: host["address"] for name, host in bench.json("list").hosts.items()} == {
        "pi4": "Pi4",
        "nas": "NAS",
        "a": "a",
        "b": "b",
        "ip-10-0-0-5": "10.0.0.5",
        "test-host": "test",
        "db": "db.lan",
        "db-example": "db.example",
        "inner": "inner",
    }
    assert set(skipped(result)) == {"raspberry", "nas.lan", "storage", "*.example", "work"}
    before = bench.inventory.read_bytes()
    assert "added" not in bench.json("import", "ssh-config").actions.values()
    assert bench.inventory.read_bytes() == before


def test_an_existing_inventory_keeps_its_text_and_its_defaults_redirect_no_import(bench):
    mine = b'\xef\xbb\xbf[defaults]\r\nuser = "u"\r\nport = 2200\r\njump = "old"\r\n[hosts.old] # keep'
    bench.declare(mine)
    bench.configure_ssh("Host nas\n User admin")
    bench.fleet("import", "ssh-config")
    assert bench.inventory.read_bytes().startswith(mine + b"\r\n")
    assert targets(bench)["nas"] == "admin@nas:22" and bench.json("list").hosts["nas"]["jump"] is None
    assert bench.json("import", "ssh-config").actions == {"nas": "unchanged"}


def test_aliases_from_a_file_that_ssh_does_not_read_are_spelled_out(bench):
    other = bench.write(
        "other",
        "Host gate\n HostName 192.0.2.1\n User me\nHost db\n HostName 10.0.0.2\n User me\n Port 5\n "
        "ProxyJump gate",
    )
    bench.fleet("import", "ssh-config", other)
    assert written(bench)["hosts"]["db"] == {"address": "10.0.0.2", "user": "me", "port": 5, "jump": "gate"}
    assert "added" not in bench.json("import", "ssh-config", other).actions.values()


def test_an_ansible_folder_with_its_quirks(bench, ansible):
    bench.write(
        "site/hosts",
        """
        gate.example ansible_host=192.0.2.1
        localhost ansible_connection=local
        [web]
        web[01:02].example
        shop ansible_host="shop.{{ domain }}" ansible_password=hunter2
        10.0.0.5:2222 ansible_ssh_user=old ansible_ssh_private_key_file=~/.ssh/old
        [db]
        db ansible_host=10.1.0.2 ansible_ssh_common_args='-o ProxyJump=gate.example -o ControlMaster=auto'
        vaulted
        looked ansible_host="{{ lookup('pipe', 'touch ran') }}"
        unknown ansible_host="{{ nowhere }}"
        dashed ansible_host=-oProxyCommand=x
        [switches]
        sw1
        [prod:children]
        web
        db
    """,
    )
    bench.write("site/group_vars/all.yml", "ansible_user: deploy\ndomain: '{{ zone }}.example'\nzone: eu")
    bench.write("site/host_vars/db.yml", """ansible_ssh_extra_args: '-o "Ciphers aes256-ctr"' """)
    bench.write("site/group_vars/switches.yml", "ansible_connection: ansible.netcommon.network_cli")
    bench.write("site/host_vars/vaulted.yml", "ansible_host: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  3131")
    result = bench.json("import", "ansible", "site")
    assert targets(bench) == {
        "gate": "deploy@192.0.2.1:22",
        "web01": "deploy@web01.example:22",
        "web02": "deploy@web02.example:22",
        "shop": "deploy@shop.eu.example:22",
        "ip-10-0-0-5": "old@10.0.0.5:2222",
        "db": "deploy@10.1.0.2:22",
    }
    assert set(skipped(result)) == {"localhost", "vaulted", "looked", "unknown", "dashed", "sw1"}
    inventory = written(bench)
    assert inventory["defaults"] == {"user": "deploy"}
    assert inventory["hosts"]["db"] == {
        "address": "10.1.0.2",
        "jump": "gate.example",
        "ssh": {"Ciphers": "aes256-ctr"},
        "groups": ["prod", "db"],
    }
    assert inventory["hosts"]["ip-10-0-0-5"]["key"] == "~/.ssh/old"
    assert "hunter2" not in bench.inventory.read_text() + result.text and not os.path.exists("ran")
    assert "added" not in bench.json("import", "ansible", "site").actions.values()


def test_ansible_yaml_and_its_json_from_a_file_or_stdin_agree(bench, ansible):
    bench.write(
        "hosts.yml",
        "all:\n  vars: {ansible_user: u}\n  children:\n    k3s:\n      hosts:\n        pi[1:2]: "
        "{ansible_port: '2200'}",
    )
    expected = bench.fleet("import", "ansible", "hosts.yml", "--dry-run").out
    assert "[hosts.pi2]" in expected and "port = 2200" in expected
    for options in ([], ["--export"]):
        listing = run(["ansible-inventory", "-i", "hosts.yml", "--list", *options], input="").stdout
        assert bench.fleet("import", "ansible", "-", "--dry-run", input=listing).out == expected
        assert (
            bench.fleet("import", "ansible", bench.write("list.json", listing), "--dry-run").out == expected
        )


@pytest.mark.parametrize("name", ["missing.ini", "broken.ini"])
def test_no_hosts_from_ansible_is_an_error_with_its_message(bench, ansible, name):
    bench.write("broken.ini", "[web\nx ansible_password=hunter2 '")
    result = bench.fleet("import", "ansible", name)
    assert result.code == 2 and "Unable to parse" in result.err and "hunter2" not in result.err
    assert not bench.inventory.exists()


def test_a_template_cannot_reach_python_or_a_password(bench):
    hosts = {
        "a": {"ansible_host": "{{ ''.__class__.__mro__ }}"},
        "b": {"ansible_user": "{{ ansible_password }}", "ansible_password": "x"},
        "c": {},
    }
    listing = json.dumps({"_meta": {"hostvars": hosts}, "ungrouped": {"hosts": list(hosts)}})
    assert set(skipped(bench.json("import", "ansible", "-", input=listing))) == {"a", "b"}


def test_hand_made_profiles_are_adopted_with_nothing_lost(bench):
    bench.write(
        "hermes/profiles/nas/config.yaml",
        "# mine\nmodel: m\nterminal:\n  backend: ssh\n  ssh_host: nas.lan\n  timeout: 600\n",
    )
    bench.write(
        "hermes/profiles/nas/.env",
        "TERMINAL_SSH_USER=pi\nTERMINAL_SSH_PORT=2222\nTERMINAL_SSH_KEY=~/k\nMINE=1\n",
    )
    shutil.copytree(bench.profile("nas"), bench.profile("nas-too"))
    bench.write("hermes/profiles/coder/config.yaml", "model: m")
    bench.write("hermes/profiles/torn/config.yaml", "terminal: {backend: ssh, ssh_host: a, ssh_user: u}")
    bench.write("hermes/profiles/torn/.env", "TERMINAL_SSH_HOST=b")
    assert set(skipped(bench.json("import", "profiles"))) == {"coder", "torn"}
    assert bench.sync() == {"nas": "updated", "nas-too": "updated"}
    env = bench.env("nas")
    assert (env["TERMINAL_TIMEOUT"], env["MINE"], env["TERMINAL_SSH_KEY"]) == ("600", "1", f"{bench.home}/k")
    assert (bench.profile("nas") / "config.yaml").read_text().startswith("# mine\nmodel: m\n")


def from_listing(bench, hosts, group="web"):
    listing = json.dumps({"_meta": {"hostvars": hosts}, group: {"hosts": list(hosts)}})
    return bench.json("import", "ansible", "-", input=listing)


def test_a_new_name_never_captures_an_existing_jump(bench):
    bench.declare('[hosts.inner]\njump = "gw"')
    assert from_listing(bench, {"gw.office.example": {}}).actions == {"gw-office-example": "added"}


def test_a_new_name_is_never_a_hubs_or_an_earlier_one(bench):
    bench.declare('[hosts.new]\nrenamed_from = "nas"\n[hubs.lab]')
    assert list(from_listing(bench, {"nas.example": {}, "lab": {}}).actions) == ["nas-example", "lab-2"]
    bench.write("hermes/profiles/lab/config.yaml", "terminal: {backend: ssh, ssh_host: a, ssh_user: u}")
    assert skipped(bench.json("import", "profiles")) == {
        "lab": "in the inventory, this name belongs to a hub"
    }


def test_a_profile_that_is_left_over_keeps_its_name_for_its_own_machine(bench):
    bench.declare('hosts.nas.address = "192.0.2.1"\nhosts.pi.address = "192.0.2.2"')
    bench.sync()
    bench.declare("")
    hosts = {"nas": {"ansible_host": "192.0.2.9"}, "pi": {"ansible_host": "192.0.2.2"}}
    assert list(from_listing(bench, hosts).actions) == ["nas-2", "pi"]


def test_hosts_with_jumps_are_unchanged_when_imported_again(bench):
    hosts = {"w3": {"ansible_ssh_common_args": "-J 192.0.2.1"}, "w1": {"ansible_host": "192.0.2.1"}}
    from_listing(bench, hosts)
    assert written(bench)["hosts"]["w3"]["jump"] == "w1"
    assert from_listing(bench, hosts).actions == {"w1": "unchanged", "w3": "unchanged"}


def test_options_that_turn_off_host_keys_or_the_session_stay_behind(bench):
    options = "-o UserKnownHostsFile=/dev/null -o SessionType=default -C"
    from_listing(bench, {"a": {"ansible_ssh_common_args": options}})
    assert written(bench)["hosts"]["a"]["ssh"] == {"Compression": "yes"}


def test_one_bad_host_is_skipped_alone(bench):
    hosts = {
        "bogus": {"ansible_ssh_common_args": "-o Bogus=1"},
        "behind": {"ansible_ssh_common_args": "-J bogus"},
        "leaky": {"ansible_password": "hunter2", "ansible_user": "{{ hostvars.leaky.ansible_password }}"},
        "grouped": {"ansible_host": "{{ 'in' if 'web' in group_names | default([]) else 'out' }}"},
    }
    assert set(skipped(from_listing(bench, hosts))) == {"bogus", "leaky"}
    assert written(bench)["hosts"] == {
        "behind": {"jump": "ssh://bogus", "groups": ["web"]},
        "grouped": {"address": "in", "groups": ["web"]},
    }


def test_one_address_by_two_routes_is_two_machines(bench):
    blocks = (
        f"Host db{s}\n HostName 10.0.1.5\n ProxyJump mid{s}\nHost mid{s}\n HostName 10.0.0.1\n "
        f"ProxyJump gw{s}\n"
        for s in "ab"
    )
    bench.configure_ssh("".join(blocks) + "Host vm1 vm2\n HostName localhost\n ProxyCommand connect-vm %n")
    assert bench.json("import", "ssh-config").actions == dict.fromkeys(
        ["mida", "midb", "dba", "dbb", "vm1", "vm2"], "added"
    )


def test_a_route_from_a_foreign_file_is_carried_whole_or_not_at_all(bench):
    other = bench.write(
        "other",
        """
        Host gw
          HostName 192.0.2.1
          Port 2200
        Host gw2
          HostName 192.0.2.2
          ProxyJump gw
        Host near
          ProxyJump admin@gw
          IdentityFile ~/.ssh/%h.key
        Host far
          ProxyJump admin@gw2
        Host piped
          ProxyCommand ssh -W %h:%p gw
    """,
    )
    assert set(skipped(bench.json("import", "ssh-config", other))) == {"piped"}
    assert written(bench)["hosts"]["far"]["jump"] == "gw,admin@192.0.2.2:22"
    near = written(bench)["hosts"]["near"]
    assert (near["jump"], near["key"]) == ("admin@192.0.2.1:2200", "~/.ssh/near.key")


def test_a_host_behind_a_skipped_alias_is_skipped_too(bench):
    blocks = "Host gw\n HostName 192.0.2.1\nHost piped\n ProxyCommand ssh -W %h:%p gw\n"
    other = bench.write("other", blocks + "Host behind\n ProxyJump piped")
    assert set(skipped(bench.json("import", "ssh-config", other))) == {"piped", "behind"}


def test_an_ssh_config_with_cr_line_ends_is_refused_with_the_cause(bench):
    other = bench.write("other", b"Host nas\r  HostName 192.0.2.1\r")
    result = bench.fleet("import", "ssh-config", other)
    assert result.code == 2 and "CR alone" in result.err and not bench.inventory.exists()
