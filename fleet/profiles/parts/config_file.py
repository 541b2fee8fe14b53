"""The text of config.yaml, once every part has added its keys."""

from fleet import files
from fleet.formats.alike import same
from fleet.formats.yaml_write import render_config
from fleet.hermes.home import CONFIG
from fleet.profiles.draft import Draft, File


def plan(draft: Draft) -> None:
    snapshot = draft.snapshot
    if not draft.exists:
        draft.files[CONFIG] = File(render_config(draft.config).encode())
    elif not same(draft.config, snapshot.config):
        draft.files[CONFIG] = File(
            snapshot.config_holding(draft.config), snapshot.mode(CONFIG) or files.PRIVATE
        )
