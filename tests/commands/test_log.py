"""`fleet log`, and `fleet run --read-only`."""

import json
import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from fleet.log import store
from fleet.log.scrub import without_secrets
from tests.support.bench import entry, free_port, mode


def entries(bench, *arguments):
    return json.loads(bench.json("log", *arguments).out)["entries"]


def test_run_and_cp_are_logged_privately_and_without_output_or_secrets(bench):
    bench.write("hermes/.env", "LAB_API_KEY=hunter2-hunter2\n")
    bench.serve("nas", "pi", extra=entry("dead", free_port()))
    bench.fleet("run", "--", "echo out$((1+1))put hunter2-hunter2; [ $(hostname) = nas ]")
    bench.fleet("cp", "inventory.toml", "pi:")
    ran, copied = entries(bench)
    assert (ran["who"], ran["results"]) == ("run", {"ok": ["nas"], "exit 1": ["pi"], "refused": ["dead"]})
    assert (copied["who"], copied["what"], copied["hosts"]) == ("cp", "copy inventory.toml to pi:", ["pi"])
    path = bench.hermes_root / "fleet/log.jsonl"
    assert mode(path) == 0o600 and "out2put" not in path.read_text() and "hunter2" not in path.read_text()
    assert [each["hosts"] for each in entries(bench, "nas")] == [["nas"]]
    assert "run  nas: ok; pi: exit 1; dead: refused\n    echo out" in bench.fleet("log").out


def test_the_entries_of_a_renamed_or_removed_host_can_be_found(bench):
    bench.serve("nas", "pi", "other")
    bench.fleet("run", "--", "true")
    bench.fleet("rename", "nas", "barn")
    bench.fleet("remove", "pi")
    for selectors, hosts in (
        ("barn", ["nas"]),
        ("nas", ["nas"]),
        ("pi", ["pi"]),
        ("pi,oth*", ["pi", "other"]),
    ):
        assert [each["hosts"] for each in entries(bench, selectors)] == [hosts]
    assert bench.fleet("log", "never").code == 2


def test_since(bench):
    store.write(bench.hermes_root, store.Entry("run", "old", {"ok": ["nas"]}, time=1000))
    store.write(bench.hermes_root, store.Entry("run", "new\x1b[2J", {"ok": ["nas"]}))
    text = bench.fleet("log", "--since", " 1H").out
    assert "old" not in text and "new\\x1b[2J" in text
    assert bench.fleet("log", "--since", "5").code == 2


def test_a_log_that_cannot_be_written_stops_nothing(bench):
    bench.serve("nas")
    (bench.hermes_root / "fleet/log.jsonl").mkdir()
    result = bench.fleet("run", "--", "hostname")
    assert (result.code, result.text) == (0, "nas: nas\n")


def _write_many(root, who, times):
    for number in range(times):
        store.write(root, store.Entry(who, str(number), {"ok": ["x" * 20_000]}))


@pytest.mark.parametrize("times", [80, 300])
def test_writers_side_by_side_lose_only_the_oldest_entries(tmp_path, times):
    with multiprocessing.get_context("spawn").Pool(4) as pool:
        pool.starmap(_write_many, [(tmp_path, who, times) for who in "abcd"])
    kept = list(store.read(tmp_path))
    for who in "abcd":
        numbers = [int(entry.what) for entry in kept if entry.who == who]
        assert numbers == list(range(times - len(numbers), times))
    assert len(kept) == 320 if times == 80 else 200 < len(kept) < 450


def test_writers_that_all_find_the_file_full_start_one_new_file_and_lose_nothing(tmp_path):
    current, earlier = tmp_path / "fleet/log.jsonl", tmp_path / "fleet/log.1.jsonl"
    store.write(tmp_path, store.Entry("first", "", {}))
    together = threading.Barrier(8)

    def write(who):
        together.wait()
        store.write(tmp_path, store.Entry(who, "", {}))

    with ThreadPoolExecutor(8) as pool:
        for _ in range(300):
            current.write_bytes(b"")
            os.truncate(current, store.FILE_LIMIT + 1)
            list(pool.map(write, "abcdefgh"))
            assert earlier.stat().st_size > store.FILE_LIMIT
            with open(earlier, "rb") as file:
                file.seek(store.FILE_LIMIT + 1)
                lines = (file.read() + current.read_bytes()).splitlines()[1:]
            assert sorted(json.loads(line)["who"] for line in lines) == list("abcdefgh")


@pytest.mark.parametrize(
    "command",
    [
        "mysql -u root -ps3cr3t db",
        "DB_PASSWORD='a s3cr3t' ./migrate",
        "curl -H 'Authorization: Bearer s3cr3t' https://example.org",
        "curl -u me:s3cr3t https://example.org",
        "git clone https://me:s3cr3t@example.org/x",
        "SECRET_KEY_BASE=s3cr3t ./serve",
        "nmcli con modify home wifi-sec.psk s3cr3t",
        "wpa_passphrase home s3cr3t",
        "pihole -a -p s3cr3t",
        "pihole setpassword s3cr3t",
        "useradd -m -p s3cr3t pi",
        "ipmitool -U admin -P s3cr3t sdr",
        "mosquitto_sub -u me -P s3cr3t -t x",
        "htpasswd -cb users me s3cr3t",
        "smbclient -L nas -U me%s3cr3t",
        "kubectl create secret generic db --from-literal=url=s3cr3t",
        "k3s agent --token s3cr3t",
        "echo s3cr3t | sudo -S true",
        "echo pi:s3cr3t | chpasswd",
        "cat > .env <<END\nX=s3cr3t\nEND",
        "cat <<A 3<<A\nx\nA\ns3cr3t\nA",
        "sh -c 'cat <<\"E\"\ns3cr3t\nE'",
        "cat <<E\nx\nE\ncat <<E\ns3cr3t\nE",
        "echo 'a&s3cr3t' | sudo -S true",
        'echo "a\\";s3cr3t" | sudo -k -S true',
        "echo s3cr3t 2>/dev/null | sudo --stdin true",
        "sh -c 'echo s3cr3t | sudo -S true'",
        "curl -H 'Authorization: token s3cr3t' https://example.org",
        'curl -d \'{"password": "a s3cr3t"}\' https://example.org',
        "mysql -e 'use a; select 1' -ps3cr3t",
        "smbclient -U 'me%s3cr3t' -L nas",
        "wpa_passphrase home 'a|s3cr3t'",
        "env 'TOKEN='s3cr3t x",
        r'sh -c "sudo -S ls <<< a\\ s3cr3t"',
        r'bash -c "echo \"s3cr3t\" | sudo -S ls"',
        r'bash -c "mysql -u \"root\" -ps3cr3t db"',
        '"$HOME/bin/sshpass" -p s3cr3t ssh x',
        'env X="$(PGPASSWORD="a s3cr3t" psql)"',
        'env X="$(echo "a s3cr3t" | sudo -S ls)"',
        "true;# don't\nPASSWORD='a s3cr3t' x",
        "sudo -S ls <<< $(echo s3cr3t)",
        "sudo -S ls <<< `echo s3cr3t`",
        "cat <<E\n\tE\ns3cr3t\nE",
        "env API_KEY2=a\\ s3cr3t x",
        "true # don't\nPASSWORD='a s3cr3t' x",
    ],
)
def test_what_stands_in_a_secrets_place_is_masked(command):
    masked = without_secrets(command, [])
    assert "s3cr3t" not in masked and masked[:3] == command[:3]


@pytest.mark.parametrize(
    ("command", "logged"),
    [
        ("grep 'token=' app.conf", "grep 'token=' app.conf"),
        ('grep "Failed password " auth.log', 'grep "Failed password " auth.log'),
        ("curl -H 'X-Token: abc' nas", "curl -H 'X-Token: ********' nas"),
        ('grep x <<< "a b"', "grep x <<< ********"),
        ("cat <<'END' | tee a\ndon't\nEND", "cat <<'END' | tee a\n********\nEND"),
    ],
)
def test_a_mask_hides_no_later_command(command, logged):
    assert without_secrets(f"{command}\nrm -r 'x y'", []) == f"{logged}\nrm -r 'x y'"


@pytest.mark.parametrize("line", ["SUDO_PASSWORD=correct horse # mine", "KEY2 = 'correct horse'\r"])
def test_a_profiles_secret_is_masked_whole(tmp_path, line):
    (tmp_path / ".env").write_text(f"{line}\nA=b\n")
    assert without_secrets("unlock 'correct horse'", [tmp_path]) == "unlock '********'"


@pytest.mark.parametrize("line", ["export A=1 API_KEY=s3cr3t B=2", "# API_KEY=s3cr3t (old)"])
def test_a_secret_that_shares_its_line_is_masked(tmp_path, line):
    (tmp_path / ".env").write_text(line)
    assert without_secrets("unlock s3cr3t", [tmp_path]) == "unlock ********"


def test_run_read_only_refuses_a_change_before_any_connection(bench):
    nas, pi = bench.serve("nas", "pi", extra='allow_commands = ["touch *"]')
    for hosts, command in (("*", "touch a"), ("pi", "touch a; rm b"), ("pi", "ls > a")):
        result = bench.fleet("run", "--read-only", hosts, "--", command)
        assert result.code == 2 and "Nothing ran" in result.err
    assert nas.logins == pi.logins == 0
    assert bench.fleet("run", "--read-only", "pi", "--", "touch a && ls").out == "pi: a\n"
