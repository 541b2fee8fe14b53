"""The shape of the source."""

import ast
import subprocess
import sys

from tests.support.tools import ROOT

LAYERS = [
    {"__main__"},
    {"cli"},
    {"commands"},
    {"importers", "demo"},
    {"profiles"},
    {"plugin"},
    {"workspace", "launcher", "log"},
    {"hermes"},
    {"inventory", "ssh", "formats", "reading"},
    {"results"},
    {"files", "processes", "parallel", "progress", "findings", "trees"},
    {"errors", "event", "masking", "causes", "__init__", "__version__"},
]


def packages_used(source):
    """The parts of fleet that this code imports, in any spelling."""
    for node in ast.walk(ast.parse(source)):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "a relative import would hide its layer"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        yield from (name.split(".")[1] for name in names if name.startswith("fleet."))


def test_every_spelling_of_an_import_is_seen():
    source = "import os, fleet.cli.app\nfrom fleet import files\ndef f():\n from fleet.ssh.mux import x"
    assert list(packages_used(source)) == ["cli", "files", "ssh"]


def test_imports_run_one_way_and_only_the_cli_prints():
    depth = {name: index for index, layer in enumerate(LAYERS) for name in layer}
    for path in (ROOT / "fleet").rglob("*.py"):
        own = path.relative_to(ROOT / "fleet").parts[0].removesuffix(".py")
        for used in packages_used(path.read_text()):
            assert used == own or depth[used] > depth[own], f"{path} imports {used}"
        names = {node.id for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Name)}
        assert own == "cli" or not names & {"print", "typer"}, path


def test_every_class_says_what_it_is():
    trees = {path: ast.parse(path.read_text()) for path in (ROOT / "fleet").rglob("*.py")}
    classes = [
        (path, node) for path, tree in trees.items() for node in tree.body if isinstance(node, ast.ClassDef)
    ]
    assert [f"{path}: {node.name}" for path, node in classes if not ast.get_docstring(node)] == []


def test_the_launcher_and_the_plugin_need_only_the_standard_library():
    paths = [
        path for package in ("launcher", "plugin") for path in (ROOT / "fleet" / package).glob("[a-z]*.py")
    ]
    modules = ", ".join(f"fleet.{path.parent.name}.{path.stem}" for path in paths)
    subprocess.run([sys.executable, "-S", "-c", f"import {modules}"], cwd=ROOT, check=True)
