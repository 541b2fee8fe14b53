"""The things that fleet manages in a profile. Each is a function that adds its share to a draft."""

from collections.abc import Callable

from fleet.profiles.draft import Draft
from fleet.profiles.parts import config, env, launcher, shared_settings

# In order: the keys that .env needs depend on the model that config.yaml ends up with.
PARTS: tuple[Callable[[Draft], None], ...] = (
    launcher.plan,
    shared_settings.copy_across,
    config.plan,
    env.plan,
    shared_settings.report_disagreement,
)
