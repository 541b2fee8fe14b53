"""fleet_write: read the file on each host, show the user the difference, and write just that."""

import difflib
from dataclasses import dataclass

from fleet.causes import Cause
from fleet.commands.access import Access
from fleet.commands.copy.command import write_file
from fleet.commands.copy.scripts import path_word
from fleet.commands.hub.folding import Said, folded, remark_on
from fleet.commands.hub.proposal import Proposal, Request
from fleet.errors import FleetError
from fleet.findings import Finding
from fleet.inventory.ranges import fold
from fleet.results import HostResult
from fleet.ssh.command import Command
from fleet.ssh.remote import Remote

SIZE_LIMIT = 1024 * 1024
_ABSENT = 66  # an exit code that neither the shell nor head has


@dataclass(slots=True)
class _File(HostResult):
    """The file as it is on one host."""

    content: bytes | None = None  # None if there is no such file


def write(request: Request) -> Proposal | str:
    path, hosts, why = request.text("path"), request.hosts, "This writes a file."
    what = f"write {path}"
    # Hosts would not read these as they write them, so the diff would be of another file.
    if path.endswith("/") or (path.startswith("~") and not path.startswith("~/")):
        raise FleetError("path must name a file.", "Write it in full, with no ~USER and no / at its end.")
    # Some models fill in every argument, the unused ones with null or "".
    filled = {name for name in ("content", "old", "new") if request.args.get(name)}
    if filled not in ({"content"}, {"old"}, {"old", "new"}) and (filled or request.args.get("content") != ""):
        raise FleetError("Give either content, or old and new.")
    request.refuse_read_only(what, hosts, why)
    files = _read(request.access, [host.name for host in hosts], path)
    # Hosts with the same file get the same change.
    changes: dict[tuple[bytes | None, bytes], list[str]] = {}
    for file in files:
        if file.status != "fail" and (new := _new_content(request, file)) not in (None, file.content):
            changes.setdefault((file.content, new or b""), []).append(file.name)
    changing = {name for names in changes.values() for name in names}
    others = [
        (file.name, Said(remark_on(file, "already so"), "")) for file in files if file.name not in changing
    ]
    if not changes:
        return "Nothing was written.\n" + folded(others, "")

    def do(access: Access) -> str:
        now = {file.name: file for file in _read(access, sorted(changing), path)}
        results: list[HostResult] = []
        for (old, new), names in changes.items():
            for file in map(now.__getitem__, names):
                if file.status != "fail" and file.content != old:
                    file.findings.append(Finding(Cause.CONFLICT, "The file changed after the user saw it."))
            results += [now[name] for name in names if now[name].status == "fail"]
            ready = [host for host in hosts if host.name in names and now[host.name].status != "fail"]
            results += write_file(access, ready, path, new).hosts
        access.log(what, results)
        return folded(
            [*((result.name, Said(remark_on(result, "written"), "")) for result in results), *others], ""
        )

    diffs: dict[str, list[str]] = {}
    for (old, new), names in changes.items():
        diffs.setdefault(_diff(old, new), []).extend(names)
    details = "\n".join(f"{fold(names)}:{path}\n{diff}" for diff, names in diffs.items())
    return request.change(what, "Write", [host for host in hosts if host.name in changing], why, do, details)


def _read(access: Access, names: list[str], path: str) -> list[_File]:
    quoted = path_word(path)
    script = f'f={quoted}; [ -e "$f" ] || exit {_ABSENT}; [ -f "$f" ] && head -c {SIZE_LIMIT + 1} "$f"'
    files = [_File(name) for name in names]

    def read(remote: Remote, file: _File) -> None:
        chunks: list[bytes] = []
        execution = remote.run(
            Command(script, shell="sh", sudo=access.sudo(file.name), deadline=60), chunks.append
        )
        content = b"".join(chunks)
        if execution.failure:
            file.findings.append(Finding(execution.failure.cause, execution.failure.detail))
        elif execution.exit_code not in (0, _ABSENT):
            said = execution.stderr.decode(errors="replace").strip() or "It is no plain file."
            file.findings.append(Finding(Cause.COPY_FAILED, said))
        elif len(content) > SIZE_LIMIT:
            file.findings.append(
                Finding(Cause.COPY_FAILED, "The file is over 1 MB. Use fleet_run or fleet_copy.")
            )
        elif execution.exit_code == 0:
            file.content = content

    access.visit(files, read)
    for file in files:
        if any(finding.cause is Cause.SKIPPED for finding in file.findings):
            raise FleetError("The work was interrupted. Nothing was written.")
    return files


def _new_content(request: Request, file: _File) -> bytes | None:
    if not request.args.get("old"):
        return request.text("content", may_be_empty=True).encode(errors="replace")
    old, new = (request.text(name, may_be_empty=True).encode(errors="replace") for name in ("old", "new"))
    if file.content is None:
        file.findings.append(Finding(Cause.CONFLICT, "There is no such file."))
    elif (times := file.content.count(old)) != 1:
        file.findings.append(Finding(Cause.CONFLICT, f"old occurs {times} times, and must occur once."))
    else:
        return file.content.replace(old, new)
    return None


def _diff(old: bytes | None, new: bytes) -> str:
    before, after = (
        (content or b"").decode(errors="backslashreplace").splitlines(True) for content in (old, new)
    )
    lines = list(difflib.unified_diff(before, after, n=1))[2:]
    text = "".join(line if line.endswith("\n") else f"{line}\n(no newline at the end)\n" for line in lines)
    return ("(a new file)\n" if old is None else "") + text.rstrip("\n")
