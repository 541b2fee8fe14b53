"""The short cuts to `ssh -G` give what ssh itself gives."""

import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleet.ssh.client import Client
from fleet.ssh.route import Route
from fleet.ssh.sockets import SocketFolder
from tests.support.bench import run

NAMES = ["a", "B", "ab"]
patterns = st.lists(st.sampled_from([*NAMES, "*", "a*", "!a", '"B"', "b"]), min_size=1, max_size=2).map(
    " ".join
)
lines = st.one_of(
    patterns.map("Host {}".format),
    patterns.map("host={} # note\r".format),
    st.integers(1, 9).map("  Port {}".format),
    st.sampled_from(["User x", "User y", "HostName %h.lan", "IdentityFile /k", "Match all"]),
)


def test_hosts_that_share_a_question_resolve_as_ssh_resolves_each(bench):
    @settings(max_examples=40)
    @given(
        st.lists(lines | st.just("Include inc*"), max_size=10),
        st.lists(lines, max_size=6),
        st.sampled_from(NAMES),
    )
    def agree(top, included, name):
        bench.ssh_config.write_text("\n".join(top))
        bench.write("home/.ssh/included", "\n".join(included))
        client = Client(SocketFolder("scope"))
        client.prepare()
        whole = run([*client.command, "-G", name], check=True).stdout
        ((user, port, _),) = client.users_and_ports([Route(name, name)])
        assert f"\nuser {user}\n" in whole and f"\nport {port}\n" in whole

    agree()


def test_hundreds_of_aliases_resolve_and_an_edit_to_an_included_file_is_seen(bench):
    hosts = "".join(f"Host n{n}\n Port {n}\n" for n in range(1, 251))
    bench.configure_ssh(f"Include {bench.write('hosts', hosts)}")
    bench.declare('[hosts."n[1-250]"]')
    assert [host["port"] for host in bench.json("list").hosts.values()] == list(range(1, 251))
    bench.write("hosts", hosts.replace("Port 7\n", "Port 9\n"))
    assert bench.json("list", "n7").hosts["n7"]["port"] == 9
    bench.write("hosts", hosts + "Host other\n Bogus 1")
    assert "bogus" in bench.fleet("list").err


def test_nothing_is_remembered_of_a_config_that_runs_commands(bench):
    bench.configure_ssh(f'Match exec "test -e {bench.folder}/away"\n Port 2200')
    bench.declare("[hosts.a]")
    assert bench.json("list").hosts["a"]["port"] == 22
    shutil.copy(bench.inventory, bench.folder / "away")
    assert bench.json("list").hosts["a"]["port"] == 2200


@pytest.mark.parametrize("name", ['say "hi"', "back\\slash", "100%d", "a [b] *", "it's ${X} #1"])
def test_any_folder_may_hold_the_ssh_config(bench, name):
    config = bench.write(f"{name}/config", "Host nas\n Port 2200")
    bench.declare("[hosts.nas]")
    env = {"HOME": str(config.parent), "FLEET_SSH_CONFIG": str(config)}
    assert bench.fleet("sync", env=env).code == 0 and bench.env("nas")["TERMINAL_SSH_PORT"] == "2200"
