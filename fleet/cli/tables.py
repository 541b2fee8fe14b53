"""Aligned columns. rich draws the live view, but its tables cost more than `fleet list` itself."""

import contextlib
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence

from fleet.cli.output import is_fancy, paint, safe, width

Row = Sequence[str]

_NARROWEST = 8


def table_lines(header: Row, rows: Sequence[Row]) -> list[str]:
    cells = [[safe(cell).replace("\n", " ").replace("\t", " ") for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    if columns := width():
        # Host names stay whole; the widest of the other columns gives way.
        while sum(widths) + 2 * (len(widths) - 1) > columns and max(widths[1:]) > _NARROWEST:
            widest = widths.index(max(widths[1:]), 1)
            widths[widest] = min(widths[widest] - 1, columns)
    status = header.index("STATUS") if "STATUS" in header and is_fancy(sys.stdout) else None
    lines: list[str] = []
    for row in cells:
        fitted = [
            cell.ljust(size) if len(cell) <= size else cell[: size - 1] + "…"
            for cell, size in zip(row, widths, strict=True)
        ]
        if status is not None and lines:
            fitted[status] = paint(fitted[status], row[status])
        lines.append("  ".join(fitted).rstrip())
    return [paint(lines[0], "bold"), *lines[1:]]


def print_table(header: Row, rows: Sequence[Row]) -> None:
    if rows:
        print("\n".join(table_lines(header, rows)))


@contextlib.contextmanager
def live_table(
    header: Row, rows: Callable[[], list[Row]], footer: Callable[[], str], keep: bool = False
) -> Iterator[None]:
    """Redraw until the block ends. Where rows outnumber the screen, those that are not ok come first."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    def draw() -> Text:
        shown, room = rows(), max(1, shutil.get_terminal_size().lines - 3)
        if len(shown) > room:
            shown = sorted(shown, key=lambda row: {"fail": 0, "warn": 1, "ok": 3}.get(row[1], 2))[:room]
        return Text.from_ansi("\n".join([*table_lines(header, shown), paint(footer(), "dim")]), no_wrap=True)

    with Live(get_renderable=draw, console=Console(), transient=not keep, refresh_per_second=8):
        yield
