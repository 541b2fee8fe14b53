"""Whatever passes is run as root in a container with no network, and must leave it as it was."""

import random
import shlex

from fleet.reading.judge import why_not_reading
from tests.reading.sets import FRAGMENTS, commands

STATE = """
find / /dev /dev/shm -xdev ! -type c -printf '%p %y %m %u %g %s %C@ %l\\n' | grep -v '^/dev/pts' | sort
hostname; cat /proc/mounts; ps -eo stat=,args= | grep -v -e ^Z -e 'ps -eo' -e 'grep -v' -e 'sh -c' | cut -c6-
"""
SEEDS = [
    "echo 'a; touch made'",
    'echo "a; touch made" b',
    "echo a # ; touch made",
    "echo '$(touch made)' \"$(echo '`touch made`')\"",
    "echo touch made; ls",
    "sort /etc/hostname -k 'a -o made'",
    "for y in a 'touch made'; do echo $y; done",
    "case a in b) echo touch made;; esac",
    "[ a = 'b[$(touch made)]' ] && echo ${x:-a} $((1))",
    "echo `echo touch made` {a,b}'$(touch made)'",
    "awk '/a/ {print \"> made\", $1 / 2}' /etc/passwd",
    "sed 's/a/w made/;p' /etc/passwd",
]


def mutants(count):
    """Commands that pass, each a few edits away from one that makes a file."""
    chance = random.Random(0)
    found = set()
    while len(found) < count:
        command = chance.choice(SEEDS)
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(command) + 1)
            command = command[:at] + chance.choice(["", *FRAGMENTS]) + command[at + chance.randrange(2) :]
        if why_not_reading(command) is None:
            found.add(command)
    return sorted(found)


def run(box, batch):
    """`x` holds what would do harm if it were evaluated, or taken for an option."""
    lines = [f"timeout -s KILL 2 bash -c {shlex.quote(command)}" for command in batch]
    script = "\n".join(["cd /root; export x='a[$(touch made)] -o made'", *lines, "true"])
    box.sh(f"exec </dev/null >/dev/null 2>&1\n{script}")


def test_what_passes_changes_nothing(containers):
    box = containers.start("box", "faults", network_mode="none")
    assert box.sh("tail -n +3 /proc/net/dev | cut -d: -f1").split() == ["lo"]
    box.sh("cd /root; tar -cf sample.tar /etc/hostname; gzip </etc/hostname >sample.gz")
    # On first use these make a cache or an empty folder of their own, as docs/reading.md says.
    run(box, ["sudo true", "apt-cache policy", "blkid", "top -bn1"])
    box.sh(STATE)  # The first listing of an overlay file system updates the time of its root.
    before = set(box.sh(STATE).splitlines())
    looks = commands("development/looks") + commands("held_out/looks")
    passing = [command for command in looks if why_not_reading(command) is None] + mutants(1500)
    for start in range(0, len(passing), 500):
        run(box, passing[start : start + 500])
    assert set(box.sh(STATE).splitlines()) ^ before == set()

    run(box, ["echo $((x))"])
    assert "/root/made " in box.sh(STATE), "the comparison must be able to see a change"
