import multiprocessing
import sys

from benchmarks import copying, peers, scale, syncing, through_hermes
from benchmarks.rig import Rig

PARTS = {
    "peers": peers.against_peers,
    "run": peers.running,
    "agent": through_hermes.agents,
    "hub": through_hermes.hub,
    "sync": syncing.against_first_release,
    "links": peers.bad_links,
    "cp": copying.against_scp,
    "scale": scale.every_command,
    "offline": scale.at_the_limit,
}


def run_part(name: str) -> None:
    with Rig() as rig:
        print(f"\n{name}: {rig.describe()}")
        PARTS[name](rig)


if unknown := set(sys.argv[1:]) - PARTS.keys():
    sys.exit(f"Unknown part {unknown.pop()}. The parts are: {', '.join(PARTS)}")
for name in sys.argv[1:] or PARTS:
    # A child's peak memory starts at its parent's, so no part may inherit what another has used.
    part = multiprocessing.get_context("fork").Process(target=run_part, args=(name,))
    part.start()
    part.join()
    if part.exitcode:
        sys.exit(1)
