"""Draw the README's pictures from real runs, in a terminal of 80 columns: python -m docs.picture"""

import contextlib
import io
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from rich.console import Console
from rich.text import Text

from fleet.commands.sync import sync
from fleet.demo.scene import set_up
from tests.support import tools
from tests.support.bench import Bench, eventually
from tests.support.model import Model, call

FRAME = """<svg xml:space="preserve" viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{ font: 20.26px "DejaVu Sans Mono", Menlo, monospace; white-space: pre; }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})" class="{unique_id}-matrix">{matrix}</g>
</svg>
"""


@contextlib.contextmanager
def new_bench() -> Iterator[Bench]:
    with contextlib.closing(Bench()) as bench:
        os.environ.update(bench.environment | tools.OFFLINE_HERMES)
        yield bench


@contextlib.contextmanager
def terminal(bench: Bench, script: str) -> Iterator[Callable[..., str]]:
    def tmux(*words: str) -> str:
        socket = str(bench.folder / "tmux")
        return subprocess.check_output(["tmux", "-u", "-S", socket, "-f", os.devnull, *words], text=True)

    tmux("new", "-d", "-x", "80", "-y", "100", f"{script}; sleep 60")
    try:
        yield tmux
    finally:
        tmux("kill-server")


def screen_with(tmux: Callable[..., str], words: str) -> list[str]:
    eventually(lambda: words in tmux("capture-pane", "-p"))
    time.sleep(1)  # for the rest to be drawn
    return tmux("capture-pane", "-e", "-p").rstrip().splitlines()


def draw(name: str, lines: list[str]) -> None:
    console = Console(record=True, width=80, file=io.StringIO())
    console.print(Text.from_ansi("\n".join(lines)))
    Path(__file__).with_name(name).write_text(console.export_svg(title="", code_format=FRAME, unique_id="t"))


def draw_check() -> None:
    with new_bench() as bench:
        sync(set_up(bench))
        # stderr has only notes about the lab's missing model.
        with terminal(bench, f"echo '$ fleet check'; {sys.executable} -m fleet check 2>/dev/null") as tmux:
            draw("check.svg", screen_with(tmux, " ok, "))


def draw_hub() -> None:
    question = "Which hosts have old logs? Clean them up."
    with new_bench() as bench, Model() as model:
        (bench.folder / "bin/hermes").symlink_to(tools.hermes_environment() / "bin/hermes")
        provider = {"api": model.url, "context_length": 128000}
        settings = {"model": {"default": "scripted", "provider": "lab"}, "providers": {"lab": provider}}
        bench.write("hermes/config.yaml", json.dumps(settings))
        bench.serve("nas", "pi1", "pi2", "pi3", extra="[hubs.lab]")
        for name in ("pi1", "pi3"):
            bench.write(f"hosts/{name}/home/logs/app.log.gz", b"old")
        model.replies = [
            (None, call("fleet_run", hosts=["*"], command="find . -name '*.log.gz'")),
            (
                "Only pi1 and pi3 have old logs.",
                call("fleet_run", hosts=["pi1", "pi3"], command="rm logs/*.log.gz"),
            ),
        ]
        with terminal(bench, f"{sys.executable} -m fleet chat") as tmux:
            screen_with(tmux, "\u276f")
            tmux("send-keys", question)
            screen_with(tmux, question)
            tmux("send-keys", "Enter")
            lines = screen_with(tmux, "Deny")
    first = next(number for number, line in enumerate(lines) if question in line)
    last = max(number for number, line in enumerate(lines) if "\u2570" in line)  # the prompt's lower edge
    draw("hub.svg", lines[first : last + 1])


draw_check()
draw_hub()
