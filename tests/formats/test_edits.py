"""Edits to config.yaml and .env change the meant values and nothing else."""

import json
import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from fleet.errors import FleetError
from fleet.formats.env_file import LAUNCHER_KEY, EnvFile, can_hold, expanded_values
from fleet.formats.yaml_edit import edited
from fleet.formats.yaml_write import render
from fleet.trees import MISSING, leaves, with_value
from tests.support.bench import run
from tests.support.tools import hermes_environment

SHAPES = """\
# top
---
base: &base   # anchored
  timeout: 5
  tools: &tools [a, b]   # flow
merged:
  <<: *base
  extra: off
alias: *base
also: *tools

# about lists
flush:
- one   # first
# between
- two
indented:
    deeper:
        - "x"
        - {k: v}

# about text
text: |   # header
  line # not a comment

  more
folded: >-
  a
  b
kept: |+
  x

empty:
"quoted key": 'é 😀'
flow: {a: 1, b: {c: 2}}
port: &port 0123
same: *port
last:
  only: 12:30  # sexagesimal
# end
"""
TRAPS = [
    "off",
    "no",
    "y",
    "0123",
    "10:22",
    "1e3",
    "~",
    "",
    "null",
    "a: b",
    "#x",
    "é\n😀",
    " x",
    "=",
    "<<",
    "2020-01-01",
]
values = st.recursive(
    st.sampled_from([*TRAPS, 1, True, 1e-7, 2.5, None]) | st.text(max_size=6),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(TRAPS), inner, max_size=2),
    max_leaves=4,
)
OLD = yaml.safe_load(SHAPES)
PATHS = [
    *(path for path, _ in leaves(OLD)),
    *((key,) for key in OLD),
    ("new", "key"),
    ("base", "new"),
    ("alias", "new"),
    ("merged", "new"),
    ("empty", "new"),
]
COMMENTS = [
    "top",
    "anchored",
    "flow",
    "about lists",
    "first",
    "between",
    "about text",
    "header",
    "sexagesimal",
    "end",
]


@settings(max_examples=400)
@given(
    st.lists(st.tuples(st.sampled_from(PATHS), values | st.just(MISSING)), min_size=1, max_size=4),
    st.sampled_from(["\n", "\r\n"]),
)
def test_any_edit_gives_the_meant_values_and_keeps_every_comment(changes, newline):
    new = OLD
    for path, value in changes:
        new = with_value(new, path, value)
    result = edited(SHAPES.replace("\n", newline), OLD, new, "config.yaml")
    assert yaml.safe_load(result) == new
    assert all(f"# {comment}" in result for comment in COMMENTS)
    assert set(re.findall(r"\r?\n", result)) == {newline}


@given(values)
def test_written_values_mean_the_same_in_yaml_1_1_and_1_2(value):
    text = render({"key": value})
    assert yaml.safe_load(text) == YAML(typ="safe", pure=True).load(text) == {"key": value}


def test_one_change_in_a_long_file_changes_one_line():
    text = "".join(
        f"# section {n}\ns{n}:\n    long: {'word ' * 30}end\n    list:\n      - a\n    n: {n}   # note\n\n"
        for n in range(200)
    )
    old = yaml.safe_load(text)
    assert text.count("\n") == 1400
    assert edited(text, old, with_value(old, ("s77", "n"), 5), "") == text.replace(" n: 77 ", ' "n": 5 ')


@pytest.mark.parametrize("text", ["", "# only a comment", "---\n", "{}", "a: 1", "  a: 1\n", "a: 1\n...\n"])
def test_keys_can_be_added_to_odd_files(text):
    old = yaml.safe_load(text) or {}
    new = old | {"b": {"c": [1]}}
    assert yaml.safe_load(edited(text, old, new, "")) == new


def test_an_edit_that_would_change_another_value_is_refused():
    text = "a: |\n  any line after this one would add a newline to it"
    with pytest.raises(FleetError, match="cannot edit"):
        edited(text, yaml.safe_load(text), yaml.safe_load(text) | {"b": 1}, "config.yaml")


def line_reader(text):
    """How Hermes's second reader takes .env."""
    pairs = (
        line.strip().removeprefix("export ").partition("=")
        for line in text.split("\n")
        if "=" in line and not line.startswith("#")
    )
    return {
        key: re.sub(r'\\(["\\])', r"\1", value[1:-1]) if value.startswith('"') else value
        for key, _, value in pairs
    }


@given(
    st.text(max_size=12).filter(can_hold)
    | st.sampled_from(["a b", "a#b", " #", "it's", '"', "\\n", "$HOME", "x\\"])
)
def test_env_values_read_the_same_in_both_readers(value):
    text = EnvFile("A=1\n").edited({"A": "1", "KEY": value, "Z": 'a "b"'})
    assert expanded_values(text) == line_reader(text) == {"A": "1", "KEY": value, "Z": 'a "b"'}


def test_env_edits_keep_export_comments_and_crlf():
    env = EnvFile("# top\r\n\r\nexport A=1 # why\r\nB='#2'\r\nGONE=x\r\nC=3")
    assert (
        env.edited({"A": "9", "B": "#2", "C": "3", "D": "4"})
        == "# top\r\n\r\n# why\r\nexport A=9\r\nB='#2'\r\nC=3\r\nD=4\r\n"
    )


def test_the_launcher_line_moves_behind_a_users_own_path():
    env = EnvFile("'PATH'=/launcher:${PATH}\nPATH=/mine\n")
    assert (
        expanded_values(env.edited(env.values | {LAUNCHER_KEY: "/launcher:${PATH}"}))["PATH"]
        == "/launcher:/mine"
    )


def test_a_final_backslash_is_read_rightly_by_the_dotenv_that_hermes_has():
    values = {"OLD": "was quoted\\", "PLAIN": "x\\", "ODD": "a \"b\" 'c'#d\\\\", "NEXT": 'a "b"'}
    text = EnvFile('OLD="was quoted\\\\"\n').edited(values)
    script = "import dotenv, json, sys; print(json.dumps(dotenv.dotenv_values(stream=sys.stdin)))"
    read = run([hermes_environment() / "bin/python", "-c", script], input=text)
    assert json.loads(read.stdout) == line_reader(text) == values
