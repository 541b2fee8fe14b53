"""fleet and its peers on the same work, taking turns in the same run."""

import itertools
from collections.abc import Callable
from pathlib import Path
from statistics import median

from benchmarks.rig import FLEET, OTHER_TOOLS, SILENT_PORT, SLOW_PORT, Rig, Timing, address, table, verified

COMMAND = "hostname && uptime"
ROUNDS = 5
CLOSE_ROUNDS = 15  # where the tools are within the noise of five rounds

Job = Callable[[], Timing]


def medians(jobs: dict[str, Job], rounds: int = ROUNDS, measure: str = "seconds") -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in jobs}
    for _, (name, job) in itertools.product(range(rounds), jobs.items()):
        times[name].append(getattr(job(), measure))
    return {name: median(values) for name, values in times.items()}


def at_its_best(job: Callable[[int], Timing], widths: tuple[int, ...]) -> Job:
    """With whichever fan-out is fastest."""
    best = min(widths, key=lambda width: job(width).seconds)
    return lambda: job(best)


def pssh(
    rig: Rig, count: int, options: str, port: Callable[[int], int] = lambda n: 22, dead: int = 0
) -> Callable[[int], Timing]:
    hosts = rig.folder / "hosts"
    hosts.write_text("".join(f"bench@{address(n)}:{port(n)}\n" for n in range(count)))
    return lambda width: verified(
        rig.time(
            "parallel-ssh",
            "-h",
            hosts,
            "-p",
            width,
            "-t",
            0,
            "-i",
            "-x",
            options,
            COMMAND,
            code=4 if dead else 0,
        ),
        "load average",
        count - dead,
    )


def check(rig: Rig, count: int, *options: str, dead: int = 0) -> Job:
    return lambda: verified(rig.time(FLEET, "check", *options, code=int(dead > 0)), ", load ", count - dead)


def rows(work: str, times: dict[str, float]) -> list[list[str]]:
    ours = times.pop("fleet")
    return [
        [work, f"{ours:.3f} s", peer, f"{theirs:.3f} s", f"{theirs / ours:.2f}x"]
        for peer, theirs in times.items()
    ]


def connected_hosts(rig: Rig, count: int, rounds: int) -> list[list[str]]:
    rig.declare(count, quick_kex=True)
    masters = f" ControlMaster auto\n ControlPersist 3600\n ControlPath {rig.folder}/p/%h\n"
    (rig.folder / "peer_config").write_text(rig.ssh_config.read_text() + masters)
    options = f"-F {rig.folder}/peer_config"
    hosts = ",".join(map(address, range(count)))
    pssh(rig, count, options)(32)  # opens the peers' masters
    ansible = {"ANSIBLE_SSH_ARGS": options, "ANSIBLE_SSH_USETTY": "false", "ANSIBLE_PIPELINING": "true"}
    commands = {
        "pdsh": lambda n: rig.time(
            "pdsh",
            "-R",
            "ssh",
            "-l",
            "bench",
            "-f",
            n,
            "-w",
            hosts,
            COMMAND,
            env={"PDSH_SSH_ARGS": f"{options} -l %u %h"},
        ),
        "clush": lambda n: rig.time("clush", "-l", "bench", "-f", n, "-o", options, "-w", hosts, COMMAND),
        "ansible -m raw": lambda n: rig.time(
            OTHER_TOOLS / "ansible",
            "all",
            "-i",
            hosts,
            "-u",
            "bench",
            "-f",
            n,
            "-m",
            "raw",
            "-a",
            COMMAND,
            env=ansible,
        ),
    }
    jobs = {"pssh": at_its_best(pssh(rig, count, options), (8, 32, 128))}
    for name, command in commands.items():
        widths = (8, 32) if "ansible" in name else (8, 32, 128)
        jobs[name] = at_its_best(lambda n, run=command: verified(run(n), "load average", count), widths)
    jobs["fleet"] = lambda: verified(rig.time(FLEET, "run", "--json", "--", COMMAND), "load average", count)
    jobs["fleet"]()
    times = medians(jobs, rounds)
    cpu = medians({name: jobs[name] for name in ("fleet", "pssh")}, ROUNDS, "cpu_seconds")
    others = medians({name: jobs[name] for name in ("fleet", "pssh")}, ROUNDS, "others_cpu_seconds")
    return [
        *rows(f"`run`, {count} connected hosts", times),
        *rows("The client's CPU for that", cpu),
        *rows("The hosts' and the masters' CPU for that", others),
    ]


def fresh_logins(
    rig: Rig, work: str, count: int = 50, port: Callable[[int], int] = lambda n: 22, dead: int = 0
) -> list[list[str]]:
    rig.declare(count, port=port)
    rig.time(FLEET, "sync")
    peer = at_its_best(pssh(rig, count, f"-F {rig.ssh_config} -o ConnectTimeout=10", port, dead), (8, count))
    return rows(
        work, medians({"fleet": check(rig, count, dead=dead), "pssh": peer}, 3 if dead else CLOSE_ROUNDS)
    )


def profiles(rig: Rig, count: int = 30) -> list[list[str]]:
    rig.declare(count)
    names = itertools.count()

    def first() -> Timing:
        # Not deleted: ext4 is slow to reuse inodes that were freed a moment ago.
        if (rig.hermes / "profiles").exists():
            (rig.hermes / "profiles").rename(rig.folder / f"earlier-{next(names)}")
        return verified(rig.time(FLEET, "sync"), f"created    h[0-{count - 1}]", 1)

    def by_hand() -> Timing:
        command = (
            OTHER_TOOLS / "hermes",
            "profile",
            "create",
            f"p{next(names)}",
            "--no-alias",
            "--no-skills",
        )
        return verified(rig.time(*command, env={"HERMES_HOME": str(rig.folder / "by-hand")}), "created", 1)

    times = medians(
        {
            "first": first,
            "hermes": by_hand,
        }
    )
    peer = {f"`hermes profile create` x {count:,}": times["hermes"] * count}
    return rows(f"first `sync`, {count:,} hosts", {"fleet": times["first"], **peer})


def start_up(rig: Rig) -> list[list[str]]:
    rig.declare(5)
    empty = "import typer\napp = typer.Typer()\n@app.command()\ndef nothing(): pass\napp()"
    jobs = {
        "fleet": lambda: verified(rig.time(FLEET, "list"), "bench", 5),
        "an empty Typer command": lambda: rig.time(Path(FLEET).with_name("python"), "-c", empty),
    }
    return rows("`list`, 5 hosts", medians(jobs, 31))


HEADER = ["Work", "fleet", "Peer", "Its time", "fleet's speed"]


def against_peers(rig: Rig) -> None:
    found = [
        *start_up(rig),
        *profiles(rig),
        *fresh_logins(rig, "`check`, 50 fresh logins"),
    ]
    table("Against peers (medians)", HEADER, found)


def running(rig: Rig) -> None:
    table("run (medians)", HEADER, connected_hosts(rig, 30, 21) + connected_hosts(rig, 400, 9))


def bad_links(rig: Rig) -> None:
    found = [
        *fresh_logins(rig, "`check`, 50 hosts, 30 ms round trip", port=lambda n: SLOW_PORT),
        *fresh_logins(
            rig, "`check`, 100 hosts, 10 silent", 100, lambda n: SILENT_PORT if n % 10 == 9 else 22, 10
        ),
    ]
    table("Bad links (medians)", HEADER, found)
