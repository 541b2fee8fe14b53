"""Which settings of the default profile a synced one follows."""

from collections.abc import Collection
from typing import Any

from fleet.hermes.catalog.model import Catalog
from fleet.hermes.models.endpoints import choices, plain_name
from fleet.hermes.models.providers import KEY_KEYS
from fleet.hermes.toolsets import tools_of
from fleet.trees import Tree, table

_MODELS = ("model", "fallback_providers", "fallback_model", "credential_pool_strategies", "model_overrides")
# Each is a toolset, and a section of config.yaml that chooses its service.
_TOOL_SECTIONS = ("web", "browser", "image_gen", "video_gen", "tts", "x_search")
_CHOICE_KEYS = (
    *("provider", "model", "base_url", "api_mode", *KEY_KEYS),
    *("reasoning_effort", "request_overrides", "fallback_providers"),
)


def main_models(default: Tree) -> Tree:
    followed = {key: default[key] for key in _MODELS if default.get(key)}
    if isinstance(model := followed.get("model"), dict):
        # openai_runtime would hand the turn to a process on this machine. Here, api is a key.
        spelling = {"api_key": model["api"]} if model.get("api") else {}
        followed["model"] = spelling | without(model, ("openai_runtime", "api"))
    return followed


def side_models(default: Tree, own: Tree) -> Tree:
    """The models for Hermes's side tasks and subagents, except where the inventory chooses another server."""
    tasks = {
        name: task
        for name, task in table(default.get("auxiliary")).items()
        if _chooses(task) and not _names_server(table(own.get("auxiliary")).get(name))
    }
    delegation = table(default.get("delegation"))
    if _names_server(own.get("delegation")):
        delegation = {}
    # The rest of delegation is no choice of model: it can let subagents approve their own commands.
    delegation = {key: value for key, value in delegation.items() if key in _CHOICE_KEYS}
    return filled({"auxiliary": tasks, "delegation": delegation})


def provider_sections(default: Tree, config: Tree, catalog: Catalog) -> Tree:
    """A provider's own settings, such as a region, are in a section of its name."""
    names = {catalog.canonical.get(plain_name(choice.get("provider"))) for _, choice in choices(config)}
    if not table(config.get("model")).get("provider") or "auto" in str(config["model"]["provider"]):
        names |= {"openrouter", "bedrock"}  # which Hermes may pick by itself
    if "openrouter" in names:
        names.add("provider_routing")
    return filled({name: section for name, section in default.items() if name in names})


def tool_sections(default: Tree, toolsets: Collection[str], catalog: Catalog) -> Tree:
    tools = tools_of(toolsets, catalog)
    used = [name for name in _TOOL_SECTIONS if tools.issuperset(catalog.tools.get(name, [name])[:1])]
    return filled({name: table(default.get(name)) for name in used})


def declined_metrics(default: Tree) -> Tree:
    """Newer Hermes asks each profile about sharing metrics. A no holds for all; a yes is not assumed."""
    answer = table(table(default.get("telemetry")).get("shared_metrics"))
    return {"telemetry": {"shared_metrics": answer}} if answer.get("enabled") is False else {}


def filled(settings: Tree) -> Tree:
    """Without the empty values that Hermes writes for what is not set."""
    inner = {key: filled(value) if isinstance(value, dict) else value for key, value in settings.items()}
    return {key: value for key, value in inner.items() if value not in ("", None, {}, [])}


def without(value: Any, keys: tuple[str, ...]) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: inner for key, inner in value.items() if key not in keys}


def _chooses(task: object) -> bool:
    provider = plain_name(table(task).get("provider"))
    return provider not in ("", "auto") or any(table(task).get(key) for key in ("model", "base_url"))


def _names_server(choice: object) -> bool:
    return "provider" in table(choice) or "base_url" in table(choice)
