"""`fleet add`."""

from tests.support.bench import entry, free_port
from tests.support.terminal import Terminal

PASSWORD = "pa$$ 'word'"


def test_from_nothing_and_a_password_to_a_chat(bench, containers, hermes, monkeypatch):
    box, inner = (containers.start(name, key=False, password=PASSWORD) for name in ("box", "inner"))
    monkeypatch.delenv("FLEET_INVENTORY")
    bench.key.unlink()
    bench.key.with_suffix(".pub").unlink()
    garage = (f"hermes@127.0.0.1:{box.port}", "--name", "Garage")

    wrong = bench.json("add", *garage, "--yes", "--password-stdin", input="wrong")
    assert (wrong.code, wrong.actions, wrong.causes) == (
        1,
        {"garage": "skipped"},
        {"garage": ["auth_denied"]},
    )
    assert (
        wrong.hosts["garage"]["findings"][0]["fix"] == "Check the user and the password, then add it again."
    )
    assert not bench.inventory.exists() and not bench.profile("garage").exists()

    with Terminal("add", *garage) as terminal:
        terminal.expect("Trust 1 host")
        terminal.type("y\n")
        terminal.expect("Password:")
        terminal.type(PASSWORD + "\n")
        assert terminal.wait() == 0 and "Next: fleet chat garage" in terminal.text, terminal.text
    monkeypatch.chdir(bench.home)
    assert "on-box" in bench.fleet("chat", "garage", "--", "-Q", "-q", "RUN echo on-$(hostname)").out

    behind = (f"hermes@{inner.address}", "--name", "db", "--jump", "garage", "--group", "lab")
    assert bench.json("add", *behind, "-y", "--password-stdin", input=PASSWORD).actions == {"db": "added"}
    assert bench.fleet("run", "@lab", "--", "hostname").out == "db: inner\n"
    assert not (bench.home / "inventory.toml").exists()


def test_add_appends_what_was_typed_and_only_for_hosts_that_answer(bench):
    a, b = bench.start("a"), bench.start("b")
    start = '# mine\r\n[defaults]\r\nuser = "pi"  # everywhere\r\n\r\n[Hosts.old]\r\naddress = "127.0.0.1:1"'
    bench.declare(start.encode())
    addresses = (f"127.0.0.1:{a.port}", f"127.0.0.1:{free_port()}", f"other@127.0.0.1:{b.port}")
    result = bench.json("add", *addresses, "--name", "n[1-3]", "--yes")
    assert (result.code, result.actions) == (1, {"n1": "added", "n2": "skipped", "n3": "added"})
    assert (bench.env("n1")["TERMINAL_SSH_USER"], bench.env("n3")["TERMINAL_SSH_USER"]) == ("pi", "other")
    text = bench.inventory.read_bytes()
    assert text.startswith(start.encode()) and b"n2" not in text and text.count(b"\n") == text.count(b"\r\n")

    again = bench.json("add", addresses[0])
    assert (again.code, again.actions) == (0, {"n1": "unchanged"})
    bench.write("hermes/profiles/coder/config.yaml", "model: mine\n")
    for arguments, words in (
        ([addresses[0], "--name", "old"], "already a host"),
        ([addresses[0], "--name", "coder"], "cannot get a profile"),
        ([addresses[0], "--name", "nas.lan"], "nas-lan"),
        ([addresses[0], "--name", "default"], "default-host"),
        ([*addresses, "--name", "one"], "one name for each"),
        (["pi:secret@127.0.0.1"], "password"),
        ([addresses[0], "--group", "a b"], "not a group name"),
    ):
        refused = bench.fleet("add", *arguments, "--yes")
        assert refused.code == 2 and words in refused.err, refused
    assert bench.inventory.read_bytes() == text


def test_add_and_remove_say_when_they_edit_the_default_profile(bench):
    bench.write("hermes/config.yaml", "model: m\n")
    added = bench.fleet("add", f"pi@127.0.0.1:{bench.start('a').port}", "--name", "a", "-y")
    assert added.text.count("fleet adds its plugin") == 1
    assert "plugin comes out" in bench.fleet("remove", "a").text


def test_a_profile_that_is_left_over_goes_only_to_its_own_machine(bench):
    old, new = bench.serve("nas"), bench.start("new")
    bench.declare("")
    refused = bench.fleet("add", f"hermes@127.0.0.1:{new.port}", "--name", "nas", "-y")
    assert refused.code == 2 and "left from another machine" in refused.err and new.logins == 0
    assert bench.json("add", f"hermes@127.0.0.1:{old.port}", "--name", "nas", "-y").actions == {
        "nas": "added"
    }


def test_adds_at_the_same_time_all_arrive(bench):
    bench.declare(entry("old", free_port()))
    servers = [bench.start(name) for name in "abc"]
    jobs = [bench.spawn("add", f"pi@127.0.0.1:{each.port}", "--name", each.name, "-y") for each in servers]
    assert [job.communicate() and job.returncode for job in jobs] == [0, 0, 0]
    assert sorted(bench.json("list").hosts) == ["a", "b", "c", "old"]
