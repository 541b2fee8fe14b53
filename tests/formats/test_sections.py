"""Working a section at a time gives what working on the whole file gives."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleet.errors import FleetError
from fleet.formats.alike import once_for_each_value, same
from fleet.formats.yaml_edit import edited
from fleet.formats.yaml_read import parse_config, parse_whole
from fleet.formats.yaml_sections import sections
from fleet.formats.yaml_write import render, render_config
from fleet.trees import MISSING, canonical, leaves, with_value
from tests.formats.test_edits import SHAPES, values

LINES = [
    *("a: 1", "a:", "b:", "c: |+", "d: >", "on: 1", "1: x", "e: 2020-01-01", "f: 2020-13-01", '"g": 1'),
    *('h: "open', 'i: shut"', "j: 'open", "k: shut'", "l: [open,", "m: shut]", "n: {open: 1,", "o: shut}"),
    *("  p: 1", "  p: 2", "- item", "  - item", "  text", "text", "", " ", "# note", "  # note", "\tq: 1"),
    *("r: &x 1", "s: *x", "<<: {a: 2}", "---", "...", "%YAML 1.1", "? t", ": u", "{v: 1}", "w: !!set"),
    *("x: 1\ry: 2", "z: 1\u2028...", "\ufeffa: 3"),
]
PLAIN = "# top\n" + SHAPES[SHAPES.index("# about lists") :].replace("&port ", "").replace("*port", "1")
PLAIN = PLAIN.replace('"quoted key"', "quoted")
OLD = parse_config(PLAIN, "")
PATHS = [*(path for path, _ in leaves(OLD)), *((key,) for key in OLD), ("new", "key"), ("last", "new")]


def outcome(function, *arguments):
    try:
        return repr(function(*arguments))
    except FleetError as error:
        return error.message


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(LINES), max_size=5), st.sampled_from(["", "\n"]), st.booleans())
def test_any_text_reads_as_it_does_whole(lines, end, unique_keys):
    arguments = "\n".join(lines) + end, "config.yaml", unique_keys
    assert outcome(parse_config, *arguments) == outcome(parse_whole, *arguments)


@settings(max_examples=200)
@given(st.lists(st.tuples(st.sampled_from(PATHS), values | st.just(MISSING)), min_size=1, max_size=4))
def test_any_edit_writes_what_it_does_in_a_file_that_cannot_be_cut(changes):
    new, tie = OLD, "# &\n"
    for path, value in changes:
        new = with_value(new, path, value)
    assert list(sections(PLAIN)) == list(OLD) and not sections(tie + PLAIN)
    assert tie + edited(PLAIN, OLD, new, "") == edited(tie + PLAIN, OLD, new, "")


@given(st.dictionaries(st.sampled_from(["a", "on", "1", "a b", "é\n", "x" * 200]), values, min_size=1))
def test_a_file_put_together_from_entries_is_the_one_rendered_whole(config):
    assert render_config(config) == render(config)


def test_each_reader_gets_values_of_its_own():
    parse_config("a:\n- 1\n", "")["a"].append(2)
    assert parse_config("a:\n- 1\n", "") == {"a": [1]}


@given(values, values)
def test_same_agrees_with_the_canonical_form(first, second):
    assert same(first, second) == (canonical(first) == canonical(second))
    assert same({"a": first, "b": second}, {"b": second, "a": first})


@pytest.mark.parametrize("many", [[1, True, 1.0, "1", [1], [True]], range(3000)])
def test_the_cache_keeps_values_apart(many):
    cached = once_for_each_value(canonical)
    assert [cached(value) for value in (*many, *many)] == [canonical(value) for value in (*many, *many)]
