"""Results as few words for the model: equal ones once, and all within a limit."""

from collections.abc import Iterable
from typing import NamedTuple

from fleet.causes import TURNED_DOWN
from fleet.commands.capture import Capture
from fleet.inventory.ranges import fold
from fleet.results import HostResult

LIMIT = 16_000  # characters
_LEAST_SHARE = 200


class Said(NamedTuple):
    """What one host has to say: a remark on how it went, and the start and end of its text."""

    remark: str
    start: str
    end: str = ""
    left_out: int = 0  # characters between the two
    fingerprint: bytes = b""


def remark_on(result: HostResult, if_done: str = "") -> str:
    """The findings on one line, after `if_done` unless the host failed or was left out."""
    remarks = [if_done] if if_done and result.ending == "ok" else []
    for finding in result.findings:
        # A hub does not repeat a login that was turned down.
        way_out = (
            " (once it is mended, the user must run `fleet check`)" if finding.cause in TURNED_DOWN else ""
        )
        remarks.append(f"{finding.cause}{way_out}: {finding.detail}")
    return "; ".join(remarks)


def excerpt(remark: str, stdout: Capture, stderr: Capture) -> Said:
    start, end, left_out = "", "", 0
    pieces = (stdout.texts(), ["\n[stderr] " * bool(stderr.size)], stderr.texts())
    for text in (text for piece in pieces for text in piece):
        room = LIMIT - len(start)
        start, end = start + text[:room], end + text[room:]
        left_out += max(0, len(end) - LIMIT)
        end = end[-LIMIT:]
    return Said(remark, start, end, left_out, stdout.fingerprint + stderr.fingerprint)


def folded(results: Iterable[tuple[str, Said]], how_to_get_more: str) -> str:
    groups: dict[Said, list[str]] = {}
    for name, said in results:
        groups.setdefault(said, []).append(name)
    # Failures come first, so that they are not what is cut.
    order = sorted(groups, key=lambda said: not said.remark)
    shown, hidden = order[: LIMIT // _LEAST_SHARE], order[LIMIT // _LEAST_SHARE :]
    share = _fair_share([len(said.start) + len(said.end) for said in shown])
    blocks = [_block(groups[said], said, share) for said in shown]
    if hidden:
        blocks.append(f"Not shown: {fold(name for said in hidden for name in groups[said])[:2000]}")
    if hidden or any(len(said.start) + len(said.end) > share for said in shown):
        blocks.append(f"[Some text was cut. {how_to_get_more}]")
    return "\n".join(blocks)


def _fair_share(lengths: list[int]) -> int:
    """The longest that any text may be, if short ones stay whole."""
    room = LIMIT
    for index, length in enumerate(sorted(lengths)):
        share = room // (len(lengths) - index)
        if length > share:
            return share
        room -= length
    return LIMIT


def _block(names: list[str], said: Said, share: int) -> str:
    text = said.start + said.end
    if len(text) > share:
        half = share // 2
        cut = len(text) - 2 * half + said.left_out
        text = f"{text[:half]}\n[... {cut:,} characters cut ...]\n{text[-half:]}"
    title = f"== {fold(names)} ({said.remark[:300]})" if said.remark else f"== {fold(names)}"
    return f"{title}\n{text.strip(chr(10)) or '(no output)'}" if text or not said.remark else title
