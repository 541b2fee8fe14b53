"""The docs' examples run, and their tables cover what the code has."""

import re

import pytest
import typer

from fleet.causes import Cause
from fleet.cli.app import build_app
from fleet.inventory.schema import HUB_KEYS, KEYS
from tests.support.tools import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = {
    f"{page.stem}-{number}": text
    for page in PAGES
    for number, text in enumerate(re.findall(r"```toml\n(.*?)```", page.read_text(), re.DOTALL))
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_each_inventory_example_syncs(bench, name):
    groups = re.findall(r"\[groups\.(\w+)", EXAMPLES[name])
    bench.declare(f"{EXAMPLES[name]}\n[hosts.reader]\ngroups = {groups}\n")
    bench.write("SOUL.md", "Be brief.")
    bench.write("skills/zfs/SKILL.md", "Scrub monthly.")
    result = bench.json("sync")
    assert (result.code, result.err, set(result.actions.values())) == (0, "", {"created"})


def test_every_key_command_and_option_is_documented():
    assert all(f"`{key}`" in (ROOT / "docs/inventory.md").read_text() for key in KEYS)
    assert all(f"`{key}`" in (ROOT / "docs/hubs.md").read_text() for key in HUB_KEYS)
    rows = (ROOT / "docs/commands.md").read_text().splitlines()
    for name, command in typer.main.get_command(build_app("")).commands.items():
        row = next(row for row in rows if re.match(rf"\| `fleet {name}\b", row))
        options = {
            option for parameter in command.params for option in parameter.opts if option.startswith("--")
        }
        assert set(re.findall(r"`(--[\w-]+)`", row)) == options - {"--inventory", "--json"}


def test_every_cause_has_a_row_and_is_in_use():
    source = "".join(path.read_text() for path in (ROOT / "fleet").rglob("*.py") if path.name != "causes.py")
    rows = re.findall(r"^\| `(\w+)`", (ROOT / "docs/troubleshooting.md").read_text(), re.MULTILINE)
    assert sorted(rows) == sorted(Cause)
    assert set(re.findall(r"Cause\.(\w+)", source)) == {cause.name for cause in Cause}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / file).read_text(), re.MULTILINE)
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings
        ]
