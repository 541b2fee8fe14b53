"""The judge on its own. Nothing here is run."""

import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fleet.errors import FleetError
from fleet.reading import forms
from fleet.reading.judge import MAX_LENGTH, simple_commands, why_not_reading
from tests.reading.sets import FRAGMENTS, commands

LOOKS = commands("development/looks")
CHANGES = commands("development/changes") + commands("held_out/changes")
PLACES = [
    "ls; {}\n",
    "ls && {}\n",
    "ls | {}\n",
    "( {}\n)",
    'echo "$( {}\n)"',
    "cat <( {}\n)",
    "x=$( {}\n)",
    "if true; then {}\nfi",
    "for each in a; do {}\ndone",
]


def test_the_development_set_passes():
    assert {command: reason for command in LOOKS if (reason := why_not_reading(command))} == {}


def test_nine_in_ten_of_the_held_out_looks_pass():
    looks = commands("held_out/looks")
    assert len(looks) >= 300
    assert sum(why_not_reading(command) is None for command in looks) >= 0.9 * len(looks)


def test_no_change_passes():
    assert [command for command in CHANGES if why_not_reading(command) is None] == []


@given(st.sampled_from(CHANGES), st.lists(st.sampled_from([*PLACES, "sudo bash -c"]), min_size=1, max_size=3))
def test_a_change_passes_nowhere(command, places):
    for place in places:
        command = place.format(command) if "{}" in place else f"{place} {shlex.quote(command)}"
    assert why_not_reading(command)


@given(st.sampled_from(LOOKS), st.sampled_from(PLACES))
def test_a_look_passes_anywhere(command, place):
    assert why_not_reading(place.format(command)) is None


@given(st.text() | st.lists(st.sampled_from(FRAGMENTS)).map("".join))
def test_any_text_gets_one_short_printable_answer(command):
    reason = why_not_reading(command, ["touch 'a"])
    assert reason is None or (reason.isprintable() and reason.endswith(".") and len(reason) < 800)
    assert all(isinstance(text, str) for text in simple_commands(command))


@given(st.text(st.characters(exclude_categories=["Cc"])))
def test_quoted_text_stays_text(text):
    command = f"grep {shlex.quote(text)} log"
    assert (why_not_reading(command), simple_commands(command)) == (None, [f"grep {text} log"])


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("df; sudo rm big.log; reboot", "`rm big.log` is not known to only read."),
        ("find /tmp -name a -delete", "`find` with `-delete` is not known to only read."),
        ("zfs destroy tank/a", "`zfs` with `destroy` is not known to only read."),
        ("df > out", "`> out` can write to a file."),
        ("sort $x", "`$x` in `sort $x` could expand to something unsafe; write it out."),
        ("PATH=/tmp ls", "Setting `PATH` can change what commands do."),
        ("ls\r\n", "The command has the control character `\\r`; remove it."),
    ],
)
def test_the_reason_names_the_first_part(command, reason):
    assert why_not_reading(command) == reason


@pytest.mark.parametrize(
    ("command", "passes"),
    [
        ("touch a", True),
        ("sudo -u x env LANG=C /usr/bin/touch 'a b' \"$(date)\" 2>/dev/null", True),
        ("find . -exec touch {} + | xargs touch", True),
        ("bash -c 'apt-get  update && systemctl restart k3s-agent'", True),
        ("sudo /opt/backup --check", True),
        ("rm /tmp/*.log", True),
        ("/opt/backup --check", False),
        ("touch a; rm b", False),
        ("touch a\nrm b", False),
        ("touch a | rm b", False),
        ("touch a > b", False),
        ("touch $(rm b)", False),
        ("touch <(rm b)", False),
        ("sh -c 'touch a; rm b'", False),
        ("PATH=/tmp touch a", False),
        ("sudo LD_PRELOAD=x touch a", False),
        ("/tmp/touch a", False),
        ("apt-get update -o x", False),
        ("apt-get update 2>/dev/null -o x", False),
        ("xargs apt-get update", False),
        ("systemctl restart $k3s", False),
        ("kill -0 $x", False),
        ("kill -0 *", False),
    ],
)
def test_patterns_match_each_simple_command(command, passes):
    allowed = ["touch *", " apt-get  update", "systemctl restart k3s*", "sudo /opt/backup --check"]
    assert (why_not_reading(command, [*allowed, "rm '/tmp/*.log'", "kill -0 ?"]) is None) == passes


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("df -h | sudo -E -u x nice /bin/rm -rf 'a b' >log", ["df -h", "rm -rf a b"]),
        ("X=1 env Y=$z rm 2>&1 $(ls `pwd`)", ["rm $(ls `pwd`)", "ls `pwd`", "pwd"]),
        ("sudo -i bash -c 'cd /; \\rm $a'", ["cd /", "rm $a"]),
        ("ls | xargs -I{} rm {}", ["ls", "rm {}"]),
        ("find . -execdir rm {} +", ["find . -execdir rm {} +", "rm {}"]),
        ("su -c 'rm a' root; eval rm b", ["rm a", "rm b"]),
        ("f() { nohup 'rm' a & }; cat <<E\n$(rm b)\nE", ["rm a", "cat", "rm b"]),
        ("sudo -l; command -v rm", ["sudo -l", "command -v rm"]),
        ("", []),
    ],
)
def test_simple_commands_lose_their_wrappers(command, expected):
    assert simple_commands(command) == expected


def test_length_and_depth_have_limits():
    longest = ("ls&&" * MAX_LENGTH)[: MAX_LENGTH - 4] + "ls  "
    assert why_not_reading(longest) is None
    assert "the limit is 10,000" in why_not_reading(longest + " ")
    for deep in ("sudo " * 500 + "ls", "echo " + "$(echo " * 500 + ")" * 500):
        assert "nests more than 12" in why_not_reading(deep)
    for unchecked in (longest + " ", "sudo " * 500 + "ls"):
        with pytest.raises(FleetError, match="split it up"):
            simple_commands(unchecked)


def test_every_form_is_well_formed():
    for program in forms.lines():
        for form in forms.forms_of(program):
            # Nothing is checked after these two, not even a required option.
            assert not any(token == "**" or token.startswith("COMMAND") for token in form[:-1]), form
            assert "**" not in form or not any(token.startswith("!") for token in form), form
            for token in form:
                kind = token.strip("[].").rpartition("=")[2].removeprefix("?")
                assert not kind.startswith("<") or kind in {"<awk>", "<sed>", "<file>", *forms.lines()}, form
