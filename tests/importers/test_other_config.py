import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleet.commands.import_hosts import import_hosts
from fleet.importers.proxy_command import names_for_ssh
from tests.importers.logins import expanded, hops_of_fleet, hops_of_ssh, keys, resolved, way
from tests.importers.test_import import skipped, written

ALIASES = ("gw", "bin", "db", "web")
OPTIONS = {
    "HostName": ["192.0.2.1", "192.0.2.2", "%h.lan", "fd00::1", "mine"],
    "User": ["ann", "bob"],
    "Port": ["22", "2200"],
    "IdentityFile": ["~/.ssh/%h.key", '"/keys/my key"', "keys/%n-%r"],
    "CertificateFile": ['"/keys/my %n-cert.pub"'],
    "IdentityAgent": ['"/Group Containers/agent.sock"', "none"],
    "UserKnownHostsFile": ['"/my hosts/%h" /more', "/dev/null"],
    "HostKeyAlias": ["shared"],
    "HostKeyAlgorithms": ["+ssh-rsa", "ssh-ed25519"],
    "KexAlgorithms": ["-ecdh*"],
    "AddressFamily": ["inet"],
    "BindAddress": ["192.0.2.99"],
    "StrictHostKeyChecking": ["yes"],
    "PubkeyAuthentication": ["unbound"],
    "ProxyUseFdpass": ["yes"],
}
COMMANDS = ["/usr/bin/nc -F %h %p", "/opt/gw/connect %n 100%%n", "ssh -W %h:%p gw"]
JUMPS = ["{}", "{}", "eve@{}", "{}:2222", "edge.example,{}", "%r@{}", "edge.example"]
USUAL = ["", "Host mine db\n HostName 192.0.2.50\n Port 50", "Host 192.0.2.* *.lan\n ProxyJump 198.51.100.1"]


@st.composite
def configs(draw):
    """Each alias jumps only through those before it, so there is no loop."""
    lines = []
    for index, alias in enumerate([*ALIASES, "*"]):
        lines.append(f"Host {alias}")
        names = draw(st.lists(st.sampled_from(list(OPTIONS)), unique=True, max_size=1 if alias == "*" else 6))
        lines += [f" {name} {draw(st.sampled_from(OPTIONS[name]))}" for name in names]
        if index and alias != "*":
            jumps = [f" ProxyJump {jump.format(other)}" for jump in JUMPS for other in ALIASES[:index]]
            commands = [f" ProxyCommand {command}" for command in COMMANDS]
            lines.append(draw(st.sampled_from(jumps) | st.sampled_from(commands) | st.just("")))
    return "\n".join(lines) + "\n"


@settings(max_examples=25)
@given(text=configs(), usual=st.sampled_from(USUAL))
def test_a_host_from_another_file_logs_in_as_ssh_would_or_is_skipped(bench, text, usual):
    bench.inventory.unlink(missing_ok=True)
    bench.ssh_config.write_text(usual)
    other = bench.write("other", text)
    results = import_hosts(bench.inventory, "ssh-config", other).hosts
    assert {result.name.removesuffix("-2") for result in results} == set(ALIASES)
    if not bench.inventory.exists():
        return
    unset = resolved(["-F", "/dev/null", "x"])
    for name, hops in hops_of_fleet().items():
        meant = hops_of_ssh(other, [name.removesuffix("-2")])
        assert way(hops) == way(meant)
        for got, wanted in zip(hops, meant, strict=True):
            if wanted["identityfile"] != unset["identityfile"]:
                assert keys(got)[0] in keys(wanted)
            assert [expanded(path, got) for path in got["certificatefile"]] == [
                expanded(path, wanted) for path in wanted["certificatefile"]
            ]
            names = {name.lower() for name in OPTIONS} - {"identityfile", "certificatefile"}
            if "proxycommand" not in wanted:
                names.remove("proxyusefdpass")
            for option in names:
                if wanted.get(option) != unset.get(option) and option in wanted:
                    assert got[option] == wanted[option], option


def test_options_come_along_and_an_alias_inside_a_path_is_no_obstacle(bench):
    other = bench.write(
        "other",
        """
        Host orb
          HostName 127.0.0.1
          User me
          ProxyCommand '/Applications/orb/Helper' ssh-proxy-fdpass /Users/me/.orb/orb %n
          ProxyUseFdpass yes
          HostKeyAlgorithms +ssh-rsa
          LocalForward 8080 localhost:80
        Host leaky
          ProxyCommand sshpass -p hunter2 ssh -W %h:%p 192.0.2.1
        Host round
          ProxyJump round
        Host *
          IdentityFile ~/.ssh/everywhere
        """,
    )
    result = bench.json("import", "ssh-config", other)
    assert set(skipped(result)) == {"leaky", "round"} and "hunter2" not in result.text
    assert written(bench)["hosts"]["orb"] == {
        "address": "127.0.0.1",
        "user": "me",
        "key": "~/.ssh/everywhere",
        "ssh": {
            "HostKeyAlgorithms": "+ssh-rsa",
            "ProxyCommand": "'/Applications/orb/Helper' ssh-proxy-fdpass /Users/me/.orb/orb orb",
            "ProxyUseFdpass": "yes",
        },
    }
    assert bench.json("import", "ssh-config", other).actions["orb"] == "unchanged"


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("ssh -W db:22 gw", ["gw"]),
        ("exec /usr/bin/ssh -q -i /keys/db -l web me@gw nc db 22", ["gw"]),
        ('sh -c "wake db && ssh -J a:2,me@b -oProxyJump=c -W db:22 gw"', ["gw", "a", "b", "c"]),
        ("ssh -F /etc/other -W db:22 gw", []),
        ("cloudflared access ssh --hostname db", []),
        ("/opt/ssh/gw/connect gw", []),
    ],
)
def test_only_a_name_that_ssh_looks_up_ties_a_command_to_its_file(command, names):
    assert names_for_ssh(command) == names


def test_forges_are_known_by_name_user_or_port(bench):
    bench.configure_ssh("""
        Host gitlab.example.org runner.gitlab.example.org mygitlab.lan
        Host work
          HostName GitLab.corp.example
        Host review
          Port 29418
    """)
    result = bench.json("import", "ssh-config")
    assert skipped(result) == dict.fromkeys(["gitlab.example.org", "work", "review"], "a git forge")
    assert set(written(bench)["hosts"]) == {"runner", "mygitlab"}
