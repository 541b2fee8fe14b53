import json
import sys

import pytest

from tests.importers.logins import hops_of_fleet, hops_of_ssh, keys, way
from tests.importers.test_import import skipped, written
from tests.support.bench import run

RECORDER = f"""#!{sys.executable}
import json, os, sys
with open(os.environ["RECORD"] + "/" + sys.argv[-1].split()[-1], "w") as file:
    json.dump(sys.argv[1:-1], file)
"""

HOSTS = """
    db ansible_host=192.0.2.5
    gate.example.org ansible_ssh_args=''
    own ansible_user=me ansible_port=2201 ansible_private_key_file=keys/own
    old ansible_user=new ansible_ssh_user=old ansible_host=192.0.2.6 ansible_ssh_host=192.0.2.7
    direct ansible_ssh_args='' ansible_ssh_common_args=''
    blank ansible_user=''
    null ansible_user=None
    first ansible_ssh_args='-l early -p 2202' ansible_user=late ansible_port=2203
    last ansible_ssh_extra_args='-o User=late -o Port=2204 -o ProxyJump=late.example'
    piped ansible_ssh_common_args='-o ProxyCommand="nc -x proxy:1080 %h %p"'
    aliased ansible_ssh_args='-o ProxyJump=none'
    bastion ansible_ssh_args='' ansible_ssh_common_args='' ansible_user=admin
    inner ansible_ssh_args='-J bastion'
    quoted ansible_ssh_args='-o User=\\"q\\" -o "Port 2205"'
"""


def ansible_s_own_arguments(bench, programs, folder):
    """What Ansible hands to ssh for each host. The stand-in for ssh only writes that down."""
    recorder = bench.write("recorder/ssh", RECORDER)
    recorder.chmod(0o755)
    record = bench.folder / "record"
    record.mkdir()
    command = [
        programs / "ansible",
        "all",
        "-i",
        "inventory/hosts",
        "-m",
        "raw",
        "-a",
        ": {{ inventory_hostname }}",
    ]
    env = {"RECORD": str(record), "ANSIBLE_SSH_EXECUTABLE": str(recorder)}
    result = run(command, env, input="", cwd=folder)
    assert result.returncode == 0, result.stdout + result.stderr
    return {path.name.partition(".")[0]: json.loads(path.read_text()) for path in record.iterdir()}


@pytest.mark.parametrize(
    ("files", "env"),
    [
        pytest.param(
            {
                "site/ansible.cfg": "[defaults]\nremote_user = deploy ; all\nprivate_key_file = keys/all\n"
                "[ssh_connection]\nssh_args = -o ControlMaster=auto\n  -o ProxyJump=gate.example.org",
                "home/.ansible.cfg": "[defaults]\nremote_port = 9",
            },
            {},
            id="the project's file",
        ),
        pytest.param(
            {
                "site/ansible.cfg": "[defaults]\nremote_user = unread",
                "etc/named.cfg": "[defaults]\nremote_user = file\nremote_port = 2200\nprivate_key_file = k\n"
                "[ssh_connection]\nssh_common_args = -o ProxyJump=file.example\nssh_extra_args = -4",
            },
            {
                "ANSIBLE_CONFIG": "{folder}/etc/named.cfg",
                "ANSIBLE_REMOTE_USER": "env",
                "ANSIBLE_SSH_COMMON_ARGS": "-o ProxyJump=me@one.example:2222,two.example",
            },
            id="the environment",
        ),
    ],
)
def test_each_host_leads_where_ansible_s_own_ssh_command_leads(bench, ansible, monkeypatch, files, env):
    for name, text in files.items():
        bench.write(name, text)
    for name, value in env.items():
        monkeypatch.setenv(name, value.format(folder=bench.folder))
    bench.write("site/inventory/hosts", HOSTS)
    bench.configure_ssh("Host aliased\n ProxyJump configured.example\nHost blank\n User configured")
    site = bench.folder / "site"
    if env:
        monkeypatch.chdir(site)  # otherwise fleet has to find the project's folder
    inventory = site / "inventory/hosts"
    commands = ansible_s_own_arguments(bench, ansible, site)
    assert skipped(bench.json("import", "ansible", inventory)) == {}
    imported = hops_of_fleet()
    assert set(imported) == set(commands) and len(commands) == 14
    for name, arguments in commands.items():
        meant = hops_of_ssh(bench.ssh_config, arguments)
        assert way(imported[name]) == way(meant), name
        assert keys(imported[name][-1]) == keys(meant[-1], site), name
        assert imported[name][-1]["addressfamily"] == meant[-1]["addressfamily"], name
    assert set(bench.json("import", "ansible", inventory).actions.values()) == {"unchanged"}


def piped(bench, hosts, **options):
    listing = json.dumps({"_meta": {"hostvars": hosts}, "ungrouped": {"hosts": list(hosts)}})
    return bench.json("import", "ansible", "-", input=listing, **options)


def test_settings_apply_to_piped_json_and_what_they_rule_out_is_skipped(bench, ansible):
    bench.write("ansible.cfg", "[defaults]\ntransport = local\nremote_user = deploy\nverbosity = 1")
    script = bench.write("bin/hop.sh", "").resolve()
    ssh = {"ansible_connection": "ssh"}
    hosts = {
        "local": {},
        "wrapped": ssh | {"ansible_ssh_executable": "tsh"},
        "filed": ssh | {"ansible_ssh_args": "-F ssh.cfg"},
        "miko": {"ansible_connection": "paramiko", "ansible_paramiko_host": "192.0.2.9"},
        "db": ssh | {"ansible_ssh_args": f"-F {bench.ssh_config} -o 'ProxyCommand=bin/hop.sh %h'"},
    }
    reasons = skipped(piped(bench, hosts))
    assert set(reasons) == {"local", "wrapped", "filed", "miko"}
    assert "local" in reasons["local"] and "tsh" in reasons["wrapped"] and "ssh.cfg" in reasons["filed"]
    assert written(bench)["hosts"] == {"db": {"user": "deploy", "ssh": {"ProxyCommand": f"{script} %h"}}}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"vault_password = hunter2\n[defaults]", "no section headers"),
        (b"[defaults]\rremote_user = a", "CR alone"),
    ],
)
def test_settings_that_ansible_cannot_read_end_the_import(bench, ansible, content, cause):
    bench.write("ansible.cfg", content)
    result = piped(bench, {"db": {}})
    assert result.code == 2 and cause in result.text and "hunter2" not in result.text
    assert not bench.inventory.exists()


def test_an_ansible_cfg_is_not_passed_over_for_want_of_ansible(bench):
    bench.write("ansible.cfg", "[defaults]\nremote_user = deploy")
    result = piped(bench, {"db": {}}, env={"PATH": str(bench.folder / "bin")})
    assert result.code == 2 and "ansible-config is not on PATH" in result.text


def test_a_file_in_the_project_does_not_replace_a_proxy_s_program_or_host(bench):
    for name in ("ssh", "bastion", "key"):
        bench.write(name, "")
    piped(bench, {"db": {"ansible_ssh_common_args": "-o 'ProxyCommand=ssh -i key -W %h:%p bastion'"}})
    command = written(bench)["hosts"]["db"]["ssh"]["ProxyCommand"]
    assert command == f"ssh -i {bench.folder.resolve()}/key -W %h:%p bastion"


def test_a_key_s_tokens_are_filled_in_or_the_host_is_skipped(bench, monkeypatch):
    monkeypatch.setenv("KEYS", "/srv/keys")
    names = {"home": "%d/.ssh/a", "variable": "${KEYS}/100%%", "each": "keys/%h"}
    reasons = skipped(piped(bench, {host: {"ansible_private_key_file": key} for host, key in names.items()}))
    assert list(reasons) == ["each"] and "%h" in reasons["each"]
    assert written(bench)["hosts"] == {"home": {"key": "~/.ssh/a"}, "variable": {"key": "/srv/keys/100%"}}


@pytest.mark.parametrize(
    "document",
    [
        {"all": {"hosts": {"db": {"ansible_host": "192.0.2.5"}}}},
        {"_meta": {}, "all": {"hosts": 5}},
        {"_meta": {}, "all": {"hosts": ["db"], "children": [{}]}},
    ],
)
def test_piped_json_that_is_no_listing_is_refused(bench, document):
    result = bench.fleet("import", "ansible", "-", input=json.dumps(document))
    assert result.code == 2 and "ansible-inventory --list" in result.err and not bench.inventory.exists()
