"""The plugin's files, and its entry in `plugins.enabled`.

The rest of that list is the user's or the inventory's.
"""

from fleet.hermes.home import CONFIG
from fleet.plugin import NAME
from fleet.plugin.files import DISABLED, ENABLED, plugin_files
from fleet.profiles.draft import Draft, File
from fleet.profiles.plan import Difference
from fleet.profiles.record import digest
from fleet.trees import MISSING, Tree, lookup, with_value


def set_entry_aside(draft: Draft) -> None:
    """So that the merge of config.yaml sees the list as it is without fleet."""
    names = enabled_in(draft.config)
    inventory_lists_it = digest(names) in draft.last.config.get(ENABLED, ())
    if NAME in names and not inventory_lists_it:
        others = [name for name in names if name != NAME]
        is_set = bool(others) or ENABLED in draft.last.config
        draft.config = with_value(draft.config, ENABLED, others if is_set else MISSING)


def plan(draft: Draft) -> None:
    for name, content in plugin_files().items():
        draft.add_program(name, File(content))
    before, wanted = enabled_in(draft.snapshot.config), enabled_in(draft.config)
    if NAME not in wanted:
        wanted = [*wanted, NAME]
    if NAME not in before:
        draft.differences.append(Difference(CONFIG, "plugins.enabled[]", None, f'"{NAME}"'))
    disabled = lookup(draft.config, DISABLED)
    if isinstance(disabled, list) and NAME in disabled:  # it would outrank the entry
        draft.config = with_value(draft.config, DISABLED, [name for name in disabled if name != NAME])
        draft.differences.append(Difference(CONFIG, "plugins.disabled[]", f'"{NAME}"', None))
    # Hermes sorts the list when it changes it.
    draft.config = with_value(
        draft.config, ENABLED, before if sorted(map(str, before)) == sorted(map(str, wanted)) else wanted
    )


def enabled_in(config: Tree) -> list[object]:
    names = lookup(config, ENABLED)
    return names if isinstance(names, list) else []
