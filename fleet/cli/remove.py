"""`fleet remove`."""

from fleet import files
from fleet.cli.explain import named
from fleet.cli.finish import finish
from fleet.cli.options import DryRun, InventoryPath, Json, NamedHosts
from fleet.cli.output import paint, safe, say
from fleet.cli.progress import ProgressLine
from fleet.cli.sync import print_actions
from fleet.commands.edit_hosts import EditOutcome
from fleet.commands.edit_hosts import remove as run_remove
from fleet.commands.find_inventory import find_inventory


def remove(
    selectors: NamedHosts, inventory: InventoryPath = None, dry_run: DryRun = False, as_json: Json = False
) -> None:
    """Take hosts out of the inventory.

    Their profiles, with the agents' memory, are moved aside. Nothing changes on
    the hosts, so your key stays there.

    \b
    Examples:
      fleet remove pi3
      fleet remove @old --dry-run
    """
    path = find_inventory(inventory)
    with ProgressLine() as progress:
        outcome = run_remove(path, selectors, dry_run, progress)
    if not as_json:
        say(f"{'Would remove' if dry_run else 'Removed'} {named(outcome.names)} from {files.tilde(path)}:")
        print_edit(outcome, dry_run)
    finish(outcome, as_json)


def print_edit(outcome: EditOutcome, dry_run: bool) -> None:
    """Every line is shown, since this is the last sight of those that went."""
    for line in outcome.changed_lines:
        print(paint(safe(f"  {line[0]} {line[1:]}"), "ok" if line[0] == "+" else "fail"))
    print_actions([result for result in outcome.hosts if result.action not in ("removed", "unchanged")])
    if dry_run:
        say("Nothing was written.")
