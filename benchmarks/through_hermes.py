"""Whole turns of real Hermes with a scripted model: a host's agent, and a hub."""

import itertools
import json
import shlex
import sys
import time
from statistics import median
from typing import NamedTuple

from benchmarks.peers import HEADER, medians, rows
from benchmarks.rig import FLEET, HERMES, ROOT, SLOW_PORT, Rig, Timing, address, table, verified
from tests.support.model import Model, call, turns
from tests.support.tools import OFFLINE_HERMES

PORTAL = ROOT / ".venv-portal" / "bin" / "portal-mcp-server"
# The rig has no network to keep Hermes from, and with a proxy it would make one more TLS context a request.
NO_DOWNLOADS = {name: value for name, value in OFFLINE_HERMES.items() if "PROXY" not in name}
HUB_ROUNDS = 9


class Turn(NamedTuple):
    timing: Timing
    answer_seconds: float  # from the start to the model's last request, which has all results
    call_seconds: list[float]  # from each request of the model to the next
    tools: list[dict]
    results: list[str]


def settings(model: Model) -> dict:
    provider = {"api": model.url, "context_length": 128000}
    return {"model": {"default": "scripted", "provider": "lab"}, "providers": {"lab": provider}}


def make_profile(rig: Rig, name: str, config: dict) -> None:
    (rig.hermes / "profiles" / name).mkdir(parents=True)
    (rig.hermes / "profiles" / name / "config.yaml").write_text(json.dumps(config))
    (rig.hermes / "profiles" / name / ".env").touch()


def turn(rig: Rig, model: Model, profile: str, calls: list[str], word: str, env: dict | None = None) -> Turn:
    moments: list[float] = []
    model.before_round = lambda number: moments.append(time.perf_counter())
    command = (HERMES, "-p", profile, "chat", "-Q", "-q", turns(*calls))
    start = time.perf_counter()
    timing = rig.time(*command, env=NO_DOWNLOADS | (env or {}))
    if len(model.results) != len(calls) or not all(word in result for result in model.results):
        sys.exit(f"{profile} did not give {word!r} each time:\n{model.results}\n{timing.output}"[:3000])
    gaps = [after - before for before, after in itertools.pairwise(moments)]
    return Turn(
        timing, moments[len(calls)] - start, gaps[: len(calls)], model.turns[-1]["tools"], model.results
    )


def one_host(rig: Rig, model: Model, link: str, port: int) -> list[list[str]]:
    rig.declare(1, port=lambda number: port)
    (rig.hermes / "config.yaml").write_text(json.dumps(settings(model)))
    rig.time(FLEET, "sync")
    terminal = {"backend": "ssh", "ssh_host": address(0), "ssh_user": "bench", "ssh_port": port, "cwd": "~"}
    toolsets = {"cli": ["terminal", "file", "web", "memory", "skills"]}
    make_profile(rig, "by-hand", settings(model) | {"terminal": terminal, "platform_toolsets": toolsets})
    # OpenSSH finds its config through passwd, so the hand-made profile gets the rig's through a wrapper.
    wrapper = rig.folder / "wrapper" / "ssh"
    wrapper.parent.mkdir(exist_ok=True)
    wrapper.write_text(f'#!/bin/sh\nexec /usr/bin/ssh -F {shlex.quote(str(rig.ssh_config))} "$@"\n')
    wrapper.chmod(0o755)
    by_hand = {"PATH": f"{wrapper.parent}:/usr/bin:/bin"}
    calls = [call("terminal", command=f"uptime; echo {number}") for number in range(10)]
    jobs = {
        "fleet": lambda: turn(rig, model, "h0", calls, "load average"),
        "a hand-made profile": lambda: turn(rig, model, "by-hand", calls, "load average", by_hand),
    }
    medians(jobs, 1, "answer_seconds")
    # Not to its exit: there Hermes waits for a thread that wakes once a second.
    return rows(f"A turn of ten tool calls, {link}", medians(jobs, 9, "answer_seconds"))


def one_call(rig: Rig) -> list[list[str]]:
    rig.declare(1)
    rig.time(FLEET, "sync")
    master = ("-o", "ControlMaster=auto", "-o", "ControlPersist=60", "-S", rig.folder / "p" / "one")
    command = (f"bench@{address(0)}", "bash", "-c", "uptime")
    launcher = rig.hermes / "profiles" / "h0" / "fleet-ssh" / "ssh"
    jobs = {
        "fleet": lambda: verified(rig.time(launcher, *command), "load average", 1),
        "ssh with a master": lambda: verified(
            rig.time("ssh", "-F", rig.ssh_config, *master, *command), "load average", 1
        ),
    }
    medians(jobs, 2)
    return rows("One call through the launcher", medians(jobs, 41))


def agents(rig: Rig) -> None:
    with Model() as model:
        found = one_call(rig) + one_host(rig, model, "loopback", 22)
        found += one_host(rig, model, "30 ms round trip", SLOW_PORT)
    table("A host's agent (medians)", HEADER, found)


def hub(rig: Rig, count: int = 30) -> None:
    rig.declare(count, quick_kex=True)
    rig.inventory.write_text(rig.inventory.read_text() + "[hubs.lab]\n")
    login = {"user": "bench", "key": f"{rig.folder}/key", "known_hosts": f"{rig.folder}/known_hosts"}
    hosts = {f"h{n}": {"host": address(n), "tags": ["all"], **login} for n in range(count)}
    (rig.folder / "hosts.yaml").write_text(json.dumps({"hosts": hosts}))
    server = {"command": str(PORTAL), "env": {"PORTAL_HOSTS_YAML": f"{rig.folder}/hosts.yaml"}}
    # Hermes warns of a call that is repeated with the same result.
    commands = [f"uname -s; echo {number}" for number in range(8)]
    calls = {
        "lab": [call("fleet_run", hosts=["*"], command=command) for command in commands],
        "portal": [
            call("mcp__portal__remote_exec", group_tag="all", command=command, timeout=60)
            for command in commands
        ],
    }
    with Model() as model:
        (rig.hermes / "config.yaml").write_text(json.dumps(settings(model)))
        rig.time(FLEET, "sync")
        peer = {
            "mcp_servers": {"portal": server},
            "platform_toolsets": {"cli": ["portal", "memory", "skills"]},
        }
        make_profile(rig, "portal", settings(model) | peer | {"tools": {"tool_search": {"enabled": "off"}}})
        taken: dict[str, list[Turn]] = {name: [] for name in calls}
        for _, name in itertools.product(range(HUB_ROUNDS + 1), calls):
            rig.close_masters()  # both sides log in afresh
            taken[name].append(turn(rig, model, name, calls[name], "Linux"))
    for ours, theirs in zip(taken["lab"][-1].results, taken["portal"][-1].results, strict=True):
        if f"== h[0-{count - 1}]\nLinux" not in ours or theirs.count("Linux") < count:
            sys.exit(f"Not every host answered:\n{ours}\n{theirs}")

    def own_tools(each: Turn) -> int:
        return len(
            json.dumps([tool for tool in each.tools if tool["function"]["name"][:3] in ("fle", "mcp")])
        )

    measures = {
        "A fan-out over open connections": (lambda each: median(each.call_seconds[1:]), "{:.3f} s"),
        "A whole turn with eight of them": (lambda each: each.timing.seconds, "{:.2f} s"),
        "Its tools' definitions, in characters": (own_tools, "{:,.0f}"),
        "A result when all hosts answer alike, in characters": (lambda each: len(each.results[0]), "{:,.0f}"),
    }
    found = []
    for work, (measure, form) in measures.items():
        ours, theirs = (median(map(measure, taken[name][1:])) for name in calls)
        found.append([work, form.format(ours), form.format(theirs), f"{theirs / ours:.2f}x"])
    table(f"A hub on {count} hosts (medians)", ["Work", "fleet", "portal-mcp-server", "fleet's lead"], found)
