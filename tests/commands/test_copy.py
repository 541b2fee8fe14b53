"""`fleet cp`, and the same code as a long-lived process calls it."""

import io
import os
import re
import signal
import socket
import struct
import tarfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleet.commands.access import Access
from fleet.commands.copy.archive import BadArchive, unpack
from fleet.commands.copy.command import copy, parse_location, write_file
from fleet.commands.run import Run
from fleet.event import Event
from fleet.ssh.masters import Masters
from fleet.workspace import Workspace
from tests.support.bench import FLEET, entry, eventually, free_port, mode, peak_megabytes

ODD = "-a b'$(x)*\né"


def make_site(bench):
    bench.write("site/index", "hello")
    bench.write(f"site/.in/{ODD}", os.urandom(300_000))
    bench.write("site/" + "long/" * 30 + "run", "#!/bin/sh").chmod(0o755)
    os.link(bench.folder / f"site/.in/{ODD}", bench.folder / "site/twin")
    (bench.folder / "site/empty").mkdir()
    (bench.folder / "site/link").symlink_to("index")
    return bench.files(bench.folder / "site")


def drafts(folder):
    return list(folder.rglob(".fleet-*"))


def test_files_and_folders_go_out_come_back_and_cross_over(bench):
    a, b = bench.serve("a", "b")
    b.greeting = "Welcome\n"
    site = make_site(bench)
    bench.write(ODD, "odd").chmod(0o700)
    result = bench.fleet("cp", "site", f"./{ODD}", "*:new/place/")
    assert result.code == 0 and "Copied to a,b: new/place/site" in result.out, result
    for server in (a, b):
        assert bench.files(server.home / "new/place/site") == site
        assert os.readlink(server.home / "new/place/site/link") == "index"
        assert mode(server.home / "new/place" / ODD) == 0o700

    (a.home / "new/place/site/index").chmod(0o640)
    (a.home / "new/place/site/theirs").write_text("kept")
    bench.write("site/index", "second")
    assert bench.fleet("cp", "site", "a:~/new/place").code == 0
    merged = site | {"index": b"second", "link": b"second", "theirs": b"kept"}
    assert bench.files(a.home / "new/place/site") == merged and mode(a.home / "new/place/site/index") == 0o640

    assert bench.json("cp", "*:new/place/site", "back").hosts["b"]["paths"] == ["back/b"]
    assert bench.files(bench.folder / "back/a/site") == merged
    assert bench.files(bench.folder / "back/b/site") == site and (bench.folder / "back/b/site/empty").is_dir()
    assert bench.fleet("cp", f"a:new/place/{ODD}", "b:new/place/site/i*x", "both").code == 0
    assert bench.files(bench.folder / "both") == {f"a/{ODD}": b"odd", "b/index": b"hello"}
    assert bench.fleet("cp", "a:new/place/site/theirs", "one").code == 0
    assert (bench.folder / "one").read_text() == "kept"

    assert bench.fleet("cp", "a:new/place/site", "b:renamed").code == 0
    assert bench.files(b.home / "renamed") == merged
    assert bench.fleet("cp", "*:new/place/site/index", "b:all").code == 0
    assert bench.files(b.home / "all") == {"a/index": b"second", "b/index": b"hello"}
    assert bench.fleet("cp", "site/.", "b:all").code == 0 and (b.home / "all/index").read_text() == "second"
    assert drafts(bench.folder) == [] and list((bench.folder / "tmp").iterdir()) == []


def test_mistakes_are_named_and_change_nothing(bench):
    a = bench.serve("a", extra=entry("down", free_port()))
    bench.write("file", "new")
    bench.write("folder/file", "new")
    (a.home / "taken").write_text("old")
    (a.home / "in/file").mkdir(parents=True)
    for arguments, code, words in (
        (["file"], 2, "then a destination"),
        (["file", "other"], 2, "both on this machine"),
        (["absent", "a:"], 2, "no file or folder absent"),
        (["file", "nobody:"], 2, "matches nobody"),
        (["file", "folder/file", "a:"], 2, "Two sources"),
        (["a:taken", "no/where"], 2, "no folder no"),
        (["file", "a:no/where"], 1, "no folder ./no"),
        (["folder", "a:taken"], 1, "in the way"),
        (["file", "a:in"], 1, "in the way"),
        (["a:absent", "file"], 1, "No such file"),
        (["a:*.log", "."], 1, "No such file"),
        (["down:file", "a:taken"], 1, "no source could be read"),
    ):
        result = bench.fleet("cp", *arguments)
        assert result.code == code and words in result.text, (arguments, result)
    assert (a.home / "taken").read_text() == "old" and (bench.folder / "file").read_text() == "new"
    assert bench.json("cp", "file", "*:").causes == {"a": [], "down": ["refused"]}
    assert drafts(bench.folder) == []


def test_a_large_file_takes_no_memory_and_an_interrupted_one_leaves_the_old(bench):
    a = bench.serve("a")
    with open(bench.folder / "large", "wb") as large:
        large.truncate(120_000_000)
        with open(os.devnull, "w") as out:
            assert peak_megabytes([*FLEET, "cp", "large", "a:"], out) < 100
            assert peak_megabytes([*FLEET, "cp", "a:large", "back"], out) < 100
        assert (bench.folder / "back").stat().st_size == 120_000_000
        large.truncate(10**11)
    (a.home / "large").write_text("old")
    job = bench.spawn("cp", "large", "a:")
    eventually(lambda: list(a.home.glob(".fleet-*")))
    job.send_signal(signal.SIGINT)
    job.communicate()
    assert job.returncode == 130 and (a.home / "large").read_text() == "old"
    eventually(lambda: not drafts(a.home))


def test_a_replaced_file_keeps_its_access_list(bench):
    target = bench.serve("a").home / "file"
    target.write_text("a longer, older text")
    # Linux's form: a version, then tag, rights and id for owner, one user, group, mask and others.
    entries = [(1, 6, -1), (2, 6, 4242), (4, 0, -1), (16, 6, -1), (32, 0, -1)]
    rights = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *each) for each in entries)
    try:
        os.setxattr(target, "system.posix_acl_access", rights)
    except (AttributeError, OSError):
        pytest.skip("this file system has no access lists in Linux's form")
    assert bench.fleet("cp", bench.write("file", "new"), "a:").code == 0
    assert (target.read_text(), os.getxattr(target, "system.posix_acl_access")) == ("new", rights)


def test_a_link_from_one_copy_does_not_lead_the_next_one_outside(bench):
    a = bench.serve("a")
    outside = bench.write("outside/file", "mine").parent
    (a.home / "data").mkdir()
    (a.home / "data/way").symlink_to(outside)
    assert bench.fleet("cp", "a:data", "got/").code == 0
    (a.home / "data/way").unlink()
    (a.home / "data/way").mkdir()
    (a.home / "data/way/file").write_text("theirs")
    for source, destination in (("a:data", "got/"), ("a:data/w*", "got/data")):
        result = bench.fleet("cp", source, destination)
        assert result.code == 1 and "is a link" in result.out
    assert bench.files(outside) == {"file": b"mine"}


def test_a_link_with_two_names_is_fetched_under_both(bench):
    snapshots = bench.serve("a").home / "snapshots"
    snapshots.mkdir()
    (snapshots / "first").symlink_to("elsewhere")
    os.link(snapshots / "first", snapshots / "second", follow_symlinks=False)
    assert bench.fleet("cp", "a:snapshots", "got").code == 0
    assert [os.readlink(bench.folder / "got" / name) for name in ("first", "second")] == ["elsewhere"] * 2


NAMES = st.sampled_from(
    ["a", "b", "a/b", "a/file", "..", "../out", "a/../../out", "OUT", "OUT/file", ".", ""]
)
KINDS = st.sampled_from(
    [tarfile.REGTYPE, tarfile.DIRTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE]
)


@settings(max_examples=300)
@given(st.lists(st.tuples(NAMES, KINDS, NAMES), max_size=4))
def test_no_archive_writes_outside_its_folder(tmp_path_factory, members):
    root = tmp_path_factory.mktemp("unpack", numbered=True)
    outside = root / "out"
    outside.mkdir()
    (outside / "file").write_text("mine")
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, kind, link in [(".", tarfile.DIRTYPE, ""), *members]:
            member = tarfile.TarInfo(name.replace("OUT", str(outside)))
            member.type, member.linkname, member.mode = kind, link.replace("OUT", str(outside)), 0o6777
            archive.addfile(member)
    stream.seek(0)
    try:
        unpack(stream, root / "item", 0)
    except (BadArchive, FileExistsError, FileNotFoundError):
        assert members
    assert sorted(os.listdir(root)) == ["item", "out"] and os.listdir(outside) == ["file"]
    assert ((outside / "file").read_text(), (outside / "file").stat().st_nlink) == ("mine", 1)
    assert not any(
        path.lstat().st_mode & 0o6022 for path in (root / "item").iterdir() if not path.is_symlink()
    )


@pytest.mark.parametrize("is_stopped", [False, True])
def test_one_masters_serves_writes_copies_and_commands(bench, is_stopped):
    a, b = bench.serve("a", "b")
    workspace = Workspace.open(None)
    hosts = list(workspace.inventory.hosts.values())
    with Event() as stop:
        access = Access(workspace, Masters(workspace.client), stop)
        if is_stopped:
            stop.set()
            assert [r.findings[0].cause for r in write_file(access, hosts, "f", b"x").hosts] == [
                "skipped"
            ] * 2
            return
        assert [r.paths for r in write_file(access, hosts, "~/f", b"\0one").hosts] == [["f"], ["f"]]
        assert write_file(access, hosts, "~", b"").hosts[0].findings[0].detail == "./ is a folder."
        source, destination = (parse_location(text, workspace.inventory) for text in ("a:f", "b:g"))
        assert [result.bytes for result in copy(access, [source], destination).hosts] == [4, 4]
        assert Run("cmp f g", bench.folder).on(access, hosts[1:]).hosts[0].exit_code == 0
    assert (b.home / "g").read_bytes() == b"\0one" and a.logins == b.logins == 1


def test_owners_modes_and_odd_hosts_with_no_sftp(bench, containers):
    box = containers.start("box", "faults", password="secret")
    box.sh(
        "rm /usr/lib/openssh/sftp-server /usr/bin/scp; echo old >/etc/app; chown fishy:noisy /etc/app;"
        "chmod 6750 /etc/app; ln -s app /etc/alias; mkdir -m 777 /srv/open; echo old >/srv/open/f;"
        "chmod 666 /srv/open/f; install -d -o tcshy ~tcshy/bin; ln -s /usr/bin/bsdtar ~tcshy/bin/tar;"
        "echo 'setenv PATH ~/bin:/usr/bin:/bin' >~tcshy/.cshrc"
    )
    odd = ("fishy", "tcshy", "noisy", "nobash", "busybox")
    bench.declare("".join(entry(user, box.port, user) for user in (*odd, "admin", "doer")))
    bench.write("app", "new")
    refused = bench.fleet("cp", "app", "admin:/etc/app")
    assert refused.code == 1 and "--sudo" in refused.out
    assert "Cannot keep the owner" in bench.fleet("cp", "app", "admin:/srv/open/f").out
    assert box.sh("ls -A /srv/open; cat /srv/open/f") == "f\nold\n"
    assert (
        bench.fleet("cp", "--sudo", "--password-stdin", "app", "admin:/etc/alias", input="secret").code == 0
    )
    assert (
        box.sh("stat -c '%U:%G %a' /etc/app; cat /etc/app; readlink /etc/alias")
        == "fishy:noisy 6750\nnewapp\n"
    )
    box.sh("cd ~admin; touch plain shared; chown admin:root plain shared; chmod 640 shared")
    assert bench.fleet("cp", "app", "admin:plain").code == 0
    assert "Cannot keep the owner" in bench.fleet("cp", "app", "admin:shared").out
    assert bench.fleet("cp", "--sudo", "doer:/etc/shadow", "shadow").code == 0
    assert mode(bench.folder / "shadow") == 0o640
    assert bench.json("cp", "--sudo", "app", "doer:~").hosts["doer"]["paths"] == ["app"]
    assert box.sh("cat ~doer/app") == "new"

    site = make_site(bench)
    everyone = ",".join(odd)
    for _ in range(2):
        result = bench.fleet("cp", "site", "app", f"{everyone}:")
        assert result.code == 0, result
    result = bench.fleet("cp", f"{everyone}:si[a-z]e", f"{everyone}:app", "back")
    assert result.code == 0, result
    for user in odd:
        assert bench.files(bench.folder / "back" / user / "site") == site, user
        assert (bench.folder / "back" / user / "app").read_text() == "new"
    assert box.sh("find /home /etc -name '.fleet-*'") == ""


def test_a_name_that_looks_like_a_pattern_is_copied_as_the_file_that_it_is(bench):
    a, b = bench.serve("a", "b")
    for name in ("report[1].txt", "log1.txt"):
        (a.home / name).write_text(name)
    for side, folder in (("", bench.folder), ("b:", b.home)):
        assert bench.fleet("cp", "a:report[1].txt", f"{side}report").code == 0
        assert (folder / "report").read_text() == "report[1].txt"
        assert bench.fleet("cp", "a:log[1].txt", f"{side}new/logs").code == 0
        assert bench.files(folder / "new/logs") == {"log1.txt": b"log1.txt"}
        assert bench.fleet("cp", "a:none*", f"{side}none").code == 1 and not (folder / "none").exists()


def test_sockets_and_pipes_are_named_as_left_out_in_both_directions(bench, containers):
    folder = bench.write("site/run/file", "text").parent
    os.mkfifo(folder / "pipe")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("site/run/socket")
    for path in (folder.parent, folder, folder / "file"):
        path.chmod(0o755)
    box = containers.start("box", "faults", mounts=[(folder.parent, "/srv/site")])
    users = ("noisy", "busybox", "bsd")
    bench.declare("".join(entry(user, box.port, user) for user in users))
    bench.fleet("run", "--", "true")  # meets the host's key
    for arguments in (("site", "*:"), ("*:/srv/site", "back")):
        for user, host in bench.json("cp", *arguments).hosts.items():
            [finding] = host["findings"]
            assert (host["status"], finding["cause"]) == ("warn", "left_out"), (user, finding)
            assert sorted(re.findall(r"run/\w+", finding["detail"])) == ["run/pipe", "run/socket"], user
    assert bench.files(bench.folder / "back") == {f"{user}/site/run/file": b"text" for user in users}
    assert bench.fleet("log").out.count("cp  noisy,busybox,bsd: ok") == 2
