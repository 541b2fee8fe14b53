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

if unknown := set(sys.argv[1:]) - PARTS.keys():
    sys.exit(f"Unknown part {unknown.pop()}. The parts are: {', '.join(PARTS)}")
with Rig() as rig:
    print(rig.describe())
    for name in sys.argv[1:] or PARTS:
        PARTS[name](rig)
