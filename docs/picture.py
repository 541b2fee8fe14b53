"""Draw docs/check.svg from a real `fleet check` on the demo lab, in a terminal of 80 columns."""

import contextlib
import io
import os
import subprocess
import sys
from pathlib import Path

from rich.console import Console
from rich.text import Text

from fleet.commands.sync import sync
from fleet.demo.lab import Lab
from fleet.demo.scene import set_up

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

with contextlib.closing(Lab()) as lab:
    os.environ.update(lab.environment)
    sync(set_up(lab))
    tmux = ["tmux", "-S", str(lab.folder / "tmux"), "-f", os.devnull]
    # stderr has only notes about the lab's missing model.
    script = f"echo '$ fleet check'; {sys.executable} -m fleet check 2>/dev/null; tmux wait -S done; sleep 60"
    subprocess.run([*tmux, "new", "-d", "-x", "80", "-y", "24", script, ";", "wait", "done"], check=True)
    screen = subprocess.check_output([*tmux, "capture-pane", "-e", "-p"], text=True)
    subprocess.run([*tmux, "kill-server"], check=True)

console = Console(record=True, width=80, file=io.StringIO())
console.print(Text.from_ansi(screen.rstrip()))
Path(__file__).with_name("check.svg").write_text(
    console.export_svg(title="", code_format=FRAME, unique_id="t")
)
