"""`fleet cp` against scp and parallel-scp, taking turns in the same run."""

import filecmp
import os
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks.peers import CLOSE_ROUNDS, HEADER, at_its_best, medians, rows
from benchmarks.rig import FLEET, SLOW_PORT, Rig, Timing, address, table, verified

GIGABYTE = 1000  # blocks of 1 MB


def against_scp(rig: Rig) -> None:
    large, peak = one_large_file(rig)
    small = one_small_file(rig, "loopback", 22) + one_small_file(rig, "30 ms round trip", SLOW_PORT)
    table("Copying (medians)", HEADER, large + small)
    print(f"\nfleet's peak memory with the 1 GB file: {peak:.0f} MB")


def one_large_file(rig: Rig) -> tuple[list[list[str]], float]:
    """Every copy starts with a fresh login, and makes a new file."""
    rig.declare(1)
    here, there, back = rig.folder / "large", rig.folder / "account" / "large", rig.folder / "back"
    block = os.urandom(10**6)
    with open(here, "wb") as file:
        for _ in range(GIGABYTE):
            file.write(block)
    peaks = []

    def timed(made: Path, *command: object) -> Callable[[], Timing]:
        def job() -> Timing:
            rig.close_masters()
            made.unlink(missing_ok=True)
            timing = rig.time(*command)
            filecmp.clear_cache()
            if not filecmp.cmp(here, made, shallow=False):
                sys.exit(f"{command[0]} made a file that differs.")
            if command[0] == FLEET:
                peaks.append(timing.megabytes)
            return timing

        return job

    scp, remote = ("scp", "-F", rig.ssh_config), f"bench@{address(0)}:large"
    sending = {"fleet": timed(there, FLEET, "cp", here, "h0:large"), "scp": timed(there, *scp, here, remote)}
    found = rows("Send 1 GB", medians(sending))
    fetching = {"fleet": timed(back, FLEET, "cp", "h0:large", back), "scp": timed(back, *scp, remote, back)}
    found += rows("Fetch 1 GB", medians(fetching))
    for path in (here, there, back):
        path.unlink()
    return found, max(peaks)


def one_small_file(rig: Rig, link: str, port: int, count: int = 30) -> list[list[str]]:
    rig.declare(count, port=lambda number: port)
    small, hosts = rig.folder / "small", rig.folder / "hosts"
    small.write_bytes(os.urandom(2000))
    hosts.write_text("".join(f"bench@{address(n)}:{port}\n" for n in range(count)))
    masters = f" ControlMaster auto\n ControlPersist 3600\n ControlPath {rig.folder}/p/%h\n"
    (rig.folder / "peer_config").write_text(rig.ssh_config.read_text() + masters)

    def fleet() -> Timing:
        return verified(rig.time(FLEET, "cp", "--json", small, "*:small"), '"bytes": 2000', count)

    def afresh() -> Timing:
        rig.close_masters()
        return fleet()

    def peer(config: Path) -> Callable[[], Timing]:
        def job(width: int) -> Timing:
            options = ("-h", hosts, "-p", width, "-x", f"-F {config}")
            return verified(
                rig.time("parallel-scp", *options, small, rig.folder / "account"), "SUCCESS", count
            )

        return at_its_best(job, (8, count))

    fresh = medians({"fleet": afresh, "parallel-scp": peer(rig.ssh_config)}, CLOSE_ROUNDS)
    connected = {"fleet": fleet, "parallel-scp": peer(rig.folder / "peer_config")}
    return [
        *rows(f"2 kB to {count} hosts, fresh logins, {link}", fresh),
        *rows(f"2 kB to {count} connected hosts, {link}", medians(connected, 41)),
        *rows("The client's CPU for that", medians(connected, measure="cpu_seconds")),
    ]
