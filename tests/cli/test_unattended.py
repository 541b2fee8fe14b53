"""From any directory and from cron, and what `list` shows."""

from tests.support.bench import entry, free_port


def test_the_inventory_that_made_the_profiles_is_found_if_there_is_one(bench, monkeypatch):
    bench.declare("[hosts.nas]")
    bench.sync()
    monkeypatch.delenv("FLEET_INVENTORY")
    monkeypatch.chdir(bench.home)
    assert list(bench.json("list").hosts) == ["nas"]
    other = bench.write("other.toml", "[hosts.vps]")
    bench.fleet("sync", "-i", other)
    result = bench.fleet("list")
    assert result.code == 2 and "other.toml" in result.err and "inventory.toml" in result.err
    other.unlink()
    assert list(bench.json("list").hosts) == ["nas"]
    bench.write("home/inventory.toml", "[hosts.here]")
    assert list(bench.json("list").hosts) == ["here"]


def test_quiet_prints_only_what_needs_attention(bench):
    behind = entry("behind", free_port(), extra='optional = true\njump = "asleep"')
    bench.serve("good", "bad", extra=entry("asleep", free_port(), extra="optional = true") + behind)
    bench.write("file", "text")
    for command in (["sync"], ["check"], ["enroll"], ["cp", "file", "*:"], ["run", "--", "hostname"]):
        result = bench.fleet(command[0], "--quiet", *command[1:])
        assert (result.code, result.text) == (0, ""), command
    result = bench.fleet("run", "-q", "--", "hostname; [ $(hostname) = good ]")
    assert (result.code, result.out) == (1, "bad (exit 1): bad\n") and "asleep" not in result.err
    bench.edit("bad", ".env", "ENV=ssh", "ENV=local")
    result = bench.fleet("check", "-q")
    assert result.code == 1 and "profile_drift  bad" in result.out and "good" not in result.out
    bench.declare(bench.inventory.read_text() + "[hosts.new]")
    assert bench.fleet("sync", "new", "--check", "-q").out == "A sync would change new.\n"


def test_list_shows_where_an_alias_leads(bench):
    bench.configure_ssh("Host nas\n HostName 192.0.2.9\n ProxyJump me@edge\n User pi")
    bench.declare('[hosts.nas]\n[hosts.db]\naddress = "pi@10.0.0.5"\njump = "nas"')
    rows = [line.split() for line in bench.fleet("list").out.splitlines()[1:]]
    assert rows == [["nas", "192.0.2.9", "pi", "22", "me@edge"], ["db", "10.0.0.5", "pi", "22", "nas"]]
    nas = bench.json("list").hosts["nas"]
    assert (nas["address"], nas["real_address"], nas["jump"]) == ("nas", "192.0.2.9", None)
