"""The things that fleet manages in a profile. Each is a function that adds its share to a draft."""

from collections.abc import Callable

from fleet.profiles.draft import Draft
from fleet.profiles.parts import config, config_file, copies, env, launcher, plugin, shared_settings

# In order: the keys that .env needs depend on the model that config.yaml ends up with.
PARTS: tuple[Callable[[Draft], None], ...] = (
    launcher.plan,
    shared_settings.copy_across,
    plugin.set_entry_aside,
    config.plan,
    plugin.plan,
    config_file.plan,
    env.plan,
    copies.plan,
    shared_settings.report_disagreement,
)
