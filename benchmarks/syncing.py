"""`fleet sync` against that of fleet 0.1, which wrote less."""

from statistics import median

from benchmarks.peers import HEADER, rows
from benchmarks.rig import FLEET, ROOT, Rig, table, verified

PROGRAMS = {"fleet": FLEET, "fleet 0.1": ROOT / ".venv-first-release" / "bin" / "fleet"}
# Each step's name, what it adds to the inventory, and what sync then reports.
STEPS = (
    ("first", "", "created"),
    ("nothing to do", "", "unchanged"),
    ("one setting changed", "defaults.hermes.agent.max_turns = 30\n", "updated"),
)


def against_first_release(rig: Rig) -> None:
    table("sync (medians)", HEADER, steps(rig, 30, 9) + steps(rig, 1000, 3))


def steps(rig: Rig, count: int, rounds: int) -> list[list[str]]:
    times: dict[str, dict[str, list[float]]] = {step: {name: [] for name in PROGRAMS} for step, _, _ in STEPS}
    for number in range(rounds):
        for name, program in PROGRAMS.items():
            if rig.hermes.exists():  # not deleted: ext4 is slow to reuse inodes that were freed a moment ago
                rig.hermes.rename(rig.folder / f"before-{count}-{number}-{name}")
            rig.declare(count)
            rig.time(program, "list")  # reads the ssh config
            for step, addition, action in STEPS:
                rig.inventory.write_text(addition + rig.inventory.read_text())
                timing = verified(rig.time(program, "sync"), f"{action:11}h[0-{count - 1}]", 1)
                times[step][name].append(timing.seconds)
    return [
        row
        for step, taken in times.items()
        for row in rows(f"`sync`, {count:,} hosts, {step}", {name: median(taken[name]) for name in taken})
    ]
