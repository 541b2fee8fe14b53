"""The package as installed, its help and completion, and the demo."""

import os
import re
import shutil
import signal
import sys
from pathlib import Path

import pytest

from fleet import __version__
from fleet.cli.app import COMMANDS
from tests.support.bench import entry, run
from tests.support.model import call
from tests.support.tools import REAL_HOME, ROOT


@pytest.mark.parametrize(
    "words",
    [["list"], ["list", "a", "--json"], ["run", "a", "!a", "-P", "2", "--timeout", "9", "--", "true"]],
)
def test_everyday_commands_load_nothing_heavy(bench, tmp_path, words):
    inventory = tmp_path / "other.toml"
    inventory.write_text("[hosts.a]")
    result = bench.fleet(words[0], "-i", str(inventory), *words[1:], env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.split("|")[-1].strip() for line in result.err.splitlines()}
    heavy = {"rich", "asyncio", "yaml", "asyncssh", "paramiko", "httpx", "jinja2", "pydantic_core"}
    assert "tomllib" in loaded and not loaded & heavy


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_has_examples_and_fits_a_terminal(bench, command):
    result = bench.fleet(*command.split(), "--help", env={"COLUMNS": "80"})
    assert result.code == 0 and "Example" in result.out and max(map(len, result.out.splitlines())) <= 80
    assert not re.search(r"<\w|x>=|[{}]", result.out)


def test_help_is_a_command_too_and_groups_by_task(bench):
    overview = bench.fleet("help")
    assert (overview.code, overview.out) == (0, bench.fleet("--help").out)
    assert "\nWork on hosts:\n" in overview.out
    assert [line.split()[0] for line in overview.out.splitlines()[-2:]] == ["schema", "export"]
    assert bench.fleet("help", "cp").out.startswith("Usage: fleet cp [OPTIONS] SOURCE... DEST\n")


def test_version(bench):
    assert bench.fleet("--version").out == f"fleet {__version__}\n"


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("", ["nas", "pi1", "pi2", "@k3s"]), ("@", ["@k3s"]), ("nas,p", ["nas,pi1", "nas,pi2"])],
)
def test_completion_offers_hosts_and_groups(bench, typed, offered):
    bench.declare('[hosts.nas]\n[hosts."pi[1-2]"]\ngroups = ["k3s"]')
    env = {"_FLEET_COMPLETE": "complete_bash", "COMP_WORDS": f"fleet check {typed}", "COMP_CWORD": "2"}
    assert bench.fleet(env=env).out.split() == offered


@pytest.mark.parametrize(
    "arguments",
    [
        ["list"],
        ["list", "-i", "."],
        ["check", "--timeout", "nan"],
        ["ask", "question"],
        ["run", "--parallel", "0", "--", "true"],
        ["help", "nothing"],
        ["import", "ansible"],
    ],
)
def test_bad_usage_exits_2_with_a_message(bench, arguments):
    result = bench.fleet(*arguments, env={"FLEET_DEBUG": ""})
    assert (result.code, result.out) == (2, "") and "rror" in result.err


def assert_demo_works(bench, *command):
    result = run([*command, "demo"])
    assert result.returncode == 0, result.stderr
    assert (
        "backend: ssh" in result.stdout
        and "cwd_missing  web" in result.stdout
        and "5 ok, 1 failed" in result.stdout
        and "fleet-ssh/ssh oldbox cat app.conf\nport = 8080\n" in result.stdout
    )
    lab = Path(result.stdout.partition("'PATH'=")[2].partition("/hermes")[0])
    assert not lab.exists() and not (bench.home / ".ssh").exists() and not (bench.home / ".hermes").exists()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_a_host_and_a_hub_work_once_installed(bench, source, request):
    uv, env = [sys.executable, "-m", "uv", "--quiet"], {"HOME": REAL_HOME, "UV_NATIVE_TLS": "1"}
    copy = bench.folder / "source"
    shutil.copytree(ROOT / "fleet", copy / "fleet", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    if source == "wheel":
        run([*uv, "build", "--wheel", copy], env, check=True)
        (package,) = (copy / "dist").glob("*.whl")
    else:
        run(
            [
                "sh",
                "-c",
                "git init && git add . && git -c user.name=t -c user.email=t@example.com commit -m t",
            ],
            cwd=copy,
            check=True,
        )
        package = f"git+file://{copy}"
    run([*uv, "venv", "--python", sys.executable, "env"], env, check=True)
    run(
        [*uv, "pip", "install", "--python", "env", "--constraint", ROOT / ".ci/constraints.txt", package],
        env,
        check=True,
    )
    shutil.rmtree(copy)
    assert_demo_works(bench, bench.folder / "env/bin/fleet")

    hermes = request.getfixturevalue("hermes")  # only now, since it cuts off the package index
    bench.declare(entry("nas", bench.start("nas").port, extra="read_only = true\n[hubs.lab]"))
    run([bench.folder / "env/bin/fleet", "sync"], check=True)
    assert not any(os.fsencode(ROOT) in content for content in bench.files().values())
    assert "on-nas" in hermes("nas", "RUN echo on-$(hostname)").out
    assert "== nas\nnas" in hermes("lab", call("fleet_run", hosts=["*"], command="hostname")).out


def test_the_demo_can_keep_its_lab_up(bench):
    demo = bench.spawn("demo", "--keep")
    env = {}
    for line in iter(demo.stdout.readline, "  hermes -p nas chat\n"):
        assert line
        if line.startswith("  export "):
            env.update([line.split()[1].split("=")])
    assert bench.json("run", "pi2", "--", "hostname", env=env).hosts["pi2"]["stdout"] == "pi2\n"
    demo.send_signal(signal.SIGINT)
    demo.communicate()
    assert demo.returncode == 0 and not os.path.exists(env["HERMES_HOME"])
