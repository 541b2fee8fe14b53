"""fleet_hosts, fleet_run, fleet_copy and fleet_ask. Each gives its answer, or a proposal."""

import fnmatch
import math
import tempfile
from dataclasses import replace

from fleet.causes import Cause
from fleet.commands.access import Access
from fleet.commands.copy.command import Location, copy, describe_copy
from fleet.commands.hub.folding import LIMIT, Said, excerpt, folded, remark_on
from fleet.commands.hub.proposal import Proposal, Request
from fleet.commands.reading import why_not_read_only
from fleet.commands.run import Run, RunResult
from fleet.errors import FleetError
from fleet.hermes.hubs import deny_rules, describe_hosts
from fleet.hermes.target import COMMAND_TIMEOUT
from fleet.reading.judge import simple_commands, why_not_reading
from fleet.workspace import route_to

HOSTS_AHEAD = 100  # a larger hub gets ready for the others only as it needs them
_LONGEST_TIMEOUT = 3600  # seconds


def list_hosts(request: Request) -> str:
    text = describe_hosts(request.members, with_notes=True)
    if len(text) > 2 * LIMIT:
        return describe_hosts(request.members, with_notes=False)[: 2 * LIMIT] + "\n[The notes were left out.]"
    return text


def run(request: Request) -> Proposal:
    command, hosts, deadline = request.text("command"), request.hosts, _deadline(request)
    commands = [command, *simple_commands(command)]
    if request.access.as_root:
        commands += [f"sudo {each}" for each in commands]
    names = [host.name for host in hosts]
    for rule in deny_rules(request.access.workspace.home, hosts):
        if any(fnmatch.fnmatchcase(each.strip().lower(), rule.lower()) for each in commands):
            request.refuse(
                command, names, f"The user's deny rule {rule!r} forbids it. Do not try another way."
            )

    only_reads = not why_not_reading(command)

    def do(access: Access) -> str:
        with tempfile.TemporaryDirectory(prefix="fleet-hub-") as spool:
            job = Run(command, spool, deadline, shell="bash or sh", only_reads=only_reads)
            results = job.on(access, hosts).hosts
            said = [
                (result.name, excerpt(_ending(result), result.stdout, result.stderr)) for result in results
            ]
        if only_reads:  # the model's next command is often for the same hosts
            reached = [host for host, each in zip(hosts, results, strict=True) if each.exit_code is not None]
            link = access.masters.client.link
            access.masters.spares.prepare(link(route_to(host)) for host in reached[:HOSTS_AHEAD])
        return folded(said, "Narrow it with grep, head or tail, or name fewer hosts.")

    reasons = why_not_read_only(command, hosts, request.hub.settings.allow_commands)
    if not reasons:
        return Proposal(command, names, do, commands=commands, only_reads=only_reads)
    why = next(iter(reasons.values()))
    request.refuse_read_only(command, [host for host in hosts if host.name in reasons], why)
    proposal = request.change(command, "Run", hosts, why, do, command)
    return replace(proposal, commands=commands)


def _deadline(request: Request) -> float:
    given = request.args.get("timeout") or request.hub.settings.timeout or COMMAND_TIMEOUT
    try:
        seconds = float(given)
    except (TypeError, ValueError):
        seconds = math.nan
    if not seconds > 0:
        raise FleetError("timeout must be a number of seconds.")
    return min(seconds, max(_LONGEST_TIMEOUT, request.hub.settings.timeout or 0))


def _ending(result: RunResult) -> str:
    if result.exit_code is None:
        return remark_on(result)
    remarks = [f"exit {result.exit_code}"] if result.exit_code else []
    for finding in result.findings:
        if finding.fix.command == "fleet run --sudo":
            remarks.append("sudo has no terminal here; set the sudo argument instead")
        elif finding.cause is Cause.OUTPUT_CUT:
            remarks.append(finding.detail)
    return "; ".join(remarks)


def copy_between(request: Request) -> Proposal:
    source, destination = (_location(request, name) for name in ("source", "destination"))

    def do(access: Access) -> str:
        results = copy(access, [source], destination).hosts
        said = []
        for result in results:
            was_read = result.ending == "ok" and not result.paths
            said.append(
                (result.name, Said(remark_on(result), "read" if was_read else " ".join(result.paths)))
            )
        return folded(said, "Look with fleet_run.")

    what, why = describe_copy([source], destination), "A copy writes files."
    request.refuse_read_only(what, destination.hosts, why)
    return request.change(what, "Write", destination.hosts, why, do, what)


def _location(request: Request, name: str) -> Location:
    selector, colon, path = request.text(name).partition(":")
    if not (colon and selector.strip()) or "/" in selector:
        raise FleetError(f"{name} must be HOSTS:PATH. A hub cannot reach the user's own machine.")
    return Location(path, request.select([selector]))


def ask_agents(request: Request) -> str:
    # It is a third of a hub's start, and seldom needed.
    from fleet.commands.ask import AGENT_SECONDS, AGENTS_AT_ONCE, Question, ask

    # Hermes would attach a picture from this machine if its path came first.
    question = Question(f"The hub {request.hub.name} asks:\n{request.text('question')}", AGENT_SECONDS)
    hosts = [host for host in request.hosts if host.settings.profile]
    said = [(host.name, Said("it has no agent", "")) for host in request.hosts if not host.settings.profile]
    access = request.access
    results = ask(access.workspace, hosts, question, access.stop, parallel=AGENTS_AT_ONCE).hosts
    access.approval = "reads"
    access.log("ask their agents a question", results)
    said += [(result.name, Said(remark_on(result), result.answer or "")) for result in results]
    return folded(said, "Ask fewer hosts, or for a shorter answer.")
