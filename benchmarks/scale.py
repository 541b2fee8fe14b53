"""Every command at several sizes, with the account in the inventory and in the ssh config."""

import json
from collections.abc import Iterator

from benchmarks.peers import COMMAND, check
from benchmarks.rig import FLEET, Rig, Timing, address, table, verified
from tests.support.model import Model

Steps = Iterator[tuple[str, Timing]]


def offline(rig: Rig, count: int, aliases: bool) -> Steps:
    def sync(action: str, *options: str) -> Timing:
        return verified(rig.time(FLEET, "sync", *options), f"{action:11}h[0-{count - 1}]", 1)

    yield "list, first time", verified(rig.time(FLEET, "list"), "bench", count)
    yield "list", verified(rig.time(FLEET, "list"), "bench", count)
    yield "sync --dry-run", sync("created", "--dry-run")
    yield "sync, first", sync("created")
    yield "sync, nothing to do", sync("unchanged")
    hosts = rig.inventory.read_text()
    rig.inventory.write_text("defaults.hermes.agent.max_turns = 30\n" + hosts)
    yield "sync, one setting changed", sync("updated")
    yield "undo", verified(rig.time(FLEET, "undo"), f"restored   h[0-{count - 1}]", 1)
    rig.inventory.write_text(hosts)
    yield "export", verified(rig.time(FLEET, "export", "nemo-fabric", "h1"), "nvidia.fabric.hermes", 1)
    yield "rename", verified(rig.time(FLEET, "rename", "h1", "other"), "+ [hosts.other]", 1)
    yield "remove", verified(rig.time(FLEET, "remove", "other"), "- [hosts.other]", 1)
    rig.inventory.write_text(hosts)
    rig.time(FLEET, "sync")
    source: list[object] = ["ssh-config"]
    if not aliases:
        variables = {f"h{n}": {"ansible_host": address(n), "ansible_user": "bench"} for n in range(count)}
        source = ["ansible", rig.folder / "ansible.json"]
        (rig.folder / "ansible.json").write_text(
            json.dumps({"_meta": {"hostvars": variables}, "web": {"hosts": list(variables)}})
        )
    yield (
        "import",
        verified(rig.time(FLEET, "import", *source, "-i", rig.folder / "new.toml"), f"h[0-{count - 1}]", 1),
    )
    (rig.folder / "new.toml").unlink()


def online(rig: Rig, count: int) -> Steps:
    with Model() as model:
        yield (
            "doctor",
            verified(rig.time(FLEET, "doctor", env={"OPENROUTER_BASE_URL": model.url}), f"{count:,} ok", 1),
        )
    yield "check", check(rig, count)()
    yield "check --reuse", check(rig, count, "--reuse")()
    limited = ("sh", "-c", 'ulimit -S -n 256 && exec "$@"', "sh", FLEET)
    for name in ("run, first on a connection", "run, again"):
        yield name, verified(rig.time(*limited, "run", "--json", "--", COMMAND), "load average", count)
    # A stand-in for Hermes that answers at once leaves fleet's own share of the time.
    hermes = rig.folder / "bin" / "hermes"
    hermes.write_text("#!/bin/sh\necho answered")
    hermes.chmod(0o755)
    yield "chat, up to Hermes's start", verified(rig.time(FLEET, "chat", "h1"), "answered", 1)
    yield (
        "ask, without the agents' time",
        verified(rig.time(FLEET, "ask", "--allow-changes", "*", "Why?"), "answered", count),
    )
    yield (
        "cp, a small file",
        verified(rig.time(FLEET, "cp", "--json", rig.ssh_config, "*:copy"), '"ok"', count),
    )
    yield "log", verified(rig.time(FLEET, "log"), f"h[0-{count - 1}]:copy", 1)
    yield "disconnect", verified(rig.time(FLEET, "disconnect"), f"h[0-{count - 1}]", 1)
    if count <= 100:  # these two are a login, and two logins, a host
        yield "connect", verified(rig.time(FLEET, "connect"), f"disconnect`: h[0-{count - 1}]", 1)
        rig.time(FLEET, "disconnect")
        yield "enroll, keys already in place", verified(rig.time(FLEET, "enroll"), ", load ", count)


def measure(rig: Rig, title: str, sizes: tuple[int, ...], connected: bool) -> None:
    results: dict[str, dict[tuple[int, bool], Timing]] = {}
    for count in sizes:
        for aliases in (False, True):
            rig.declare(count, aliases, quick_kex=True)
            for name, timing in (*offline(rig, count, aliases), *(online(rig, count) if connected else ())):
                results.setdefault(name, {})[count, aliases] = timing._replace(output="")

    def cell(timings: dict[tuple[int, bool], Timing], count: int) -> str:
        return (
            " / ".join(f"{timings[count, aliases].seconds:.2f}" for aliases in (False, True))
            if (count, False) in timings
            else ""
        )

    rows = [
        [
            name,
            *(cell(timings, count) for count in sizes),
            f"{max(timing.megabytes for timing in timings.values()):.0f}",
        ]
        for name, timings in results.items()
    ]
    table(
        f"{title} (seconds, one run: inventory / ssh config)",
        ["Command", *(f"{n:,} hosts" for n in sizes), "Peak MB"],
        rows,
    )


def every_command(rig: Rig) -> None:
    measure(rig, "Every command", (5, 30, 1000), connected=True)


def at_the_limit(rig: Rig) -> None:
    measure(rig, "At the limit", (10_000,), connected=False)
