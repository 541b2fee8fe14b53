"""`fleet demo`."""

import contextlib
import os
import shlex
import sys
import threading
from typing import Annotated

import typer

from fleet.cli.check_table import check_with_progress, print_check
from fleet.cli.output import paint, say
from fleet.cli.sync import print_actions
from fleet.commands.sync import sync
from fleet.errors import FleetError
from fleet.hermes.home import CONFIG, ENV
from fleet.ssh.login import DEFAULT_TIMEOUT
from fleet.ssh.programs import find_program


def demo(
    keep: Annotated[
        bool, typer.Option("--keep", help="Keep the lab up until Ctrl-C, to try things on it.")
    ] = False,
) -> None:
    """Sync and check a throwaway lab of SSH servers.

    It needs no Docker, root, Hermes or API key, and touches neither ~/.ssh nor ~/.hermes.

    \b
    Examples:
      fleet demo
      fleet demo --keep
    """
    if not find_program("ssh"):
        raise FleetError("ssh is not on PATH.", "Install the OpenSSH client: sudo apt install openssh-client")
    from fleet.demo.lab import Lab  # asyncssh would slow `fleet --help`
    from fleet.demo.scene import read_from_oldbox, set_up

    with contextlib.closing(Lab()) as lab:
        os.environ.update(lab.environment)
        workspace = set_up(lab)
        say(f"{len(lab.servers)} SSH servers are running on loopback, with a throwaway key.")
        _step("cat inventory.toml")
        print(lab.inventory.read_text(), end="")
        _step("fleet sync")
        print_actions(sync(workspace).hosts)
        _step(f"cat hermes/profiles/nas/{CONFIG} hermes/profiles/nas/{ENV}")
        for name in (CONFIG, ENV):
            print((workspace.home.profile("nas") / name).read_text(), end="")
        say("\noldbox's shell prints a greeting. Over plain ssh, Hermes would take it for part of a file:")
        _step("ssh oldbox cat app.conf")
        print(read_from_oldbox(lab, workspace, through_fleet=False), end="")
        _step("hermes/profiles/oldbox/fleet-ssh/ssh oldbox cat app.conf")
        print(read_from_oldbox(lab, workspace, through_fleet=True), end="")
        _step("fleet check")
        print_check(
            check_with_progress(
                workspace, list(workspace.inventory.hosts.values()), DEFAULT_TIMEOUT, reuse=False, live=True
            ).hosts
        )
        say("\nweb is broken on purpose: plain ssh works there, but each of Hermes's commands would fail.")
        if not keep:
            say("Next: `fleet demo --keep` to try this lab, or `fleet add USER@HOST` for yours.")
            return
        say("\nThe lab is up until Ctrl-C. Its commands run on this machine, as you. In another terminal:\n")
        for name, value in lab.environment.items():
            print(f"  export {name}={shlex.quote(value)}")
        print("  fleet run -- hostname")
        print("  hermes model && fleet sync   # the lab has no model yet")
        print("  hermes -p nas chat")
        sys.stdout.flush()
        with contextlib.suppress(KeyboardInterrupt):
            threading.Event().wait()


def _step(command: str) -> None:
    print("\n" + paint(f"$ {command}", "bold"))
