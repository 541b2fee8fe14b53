"""The names that a Hermes knows: fleet's own table, with the installed Hermes's answers on top."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from fleet.hermes.models.providers import BUILT_IN, Provider
from fleet.trees import Tree

_PLAIN_TOOLSETS = (
    "clarify code_execution computer_use cronjob delegation discord discord_admin feishu_doc feishu_drive "
    "file homeassistant image_gen kanban memory project session_search skills spotify terminal todo tts "
    "video video_gen vision x_search yuanbao"
)
# Of a toolset's tools, only enough to tell which toolsets share one. A bundle of toolsets has none.
_TOOLS: dict[str, list[str]] = (
    {name: [name] for name in _PLAIN_TOOLSETS.split()}
    | {"web": ["web_search"], "search": ["web_search"], "browser": ["browser_navigate", "web_search"]}
    | {name: [] for name in ("coding", "context_engine", "debugging", "safe")}
)
_PLATFORMS = (
    "api_server bluebubbles cli cron dingtalk discord email feishu google_chat homeassistant irc line matrix "
    "mattermost ntfy photon qqbot raft signal simplex slack sms teams telegram wecom wecom_callback weixin "
    "whatsapp whatsapp_cloud yuanbao"
)
_SEARCH_VARIABLES = (
    "BRAVE_SEARCH_API_KEY EXA_API_KEY FIRECRAWL_API_KEY FIRECRAWL_API_URL PARALLEL_API_KEY SEARXNG_URL "
    "TAVILY_API_KEY TAVILY_BASE_URL"
)
_TOOL_VARIABLES = {name: ["web_search"] for name in _SEARCH_VARIABLES.split()}
_STOCK_SOUL = "2765a846e1bb371d78d3b93b403dfb0f8d1ba1a9895edb5f608367abfe81194d"


@dataclass(frozen=True)
class Catalog:
    """Providers, toolsets and platforms. Without `answers`, they are those of Hermes 0.19."""

    answers: Tree = field(default_factory=dict)  # what survey.py.txt printed

    @cached_property
    def providers(self) -> dict[str, Provider]:
        """In the order in which Hermes looks for a key when no provider is named."""
        found = {"openrouter": BUILT_IN["openrouter"]}
        for name, entry in self.answers.get("providers", {}).items():
            ours = BUILT_IN.get(name, Provider(oauth=entry["oauth"]))
            found[name] = ours._replace(
                keys=tuple(entry["keys"]) or ours.keys,
                url_variable=entry["url_variable"] or ours.url_variable,
                aliases=(*ours.aliases, *entry["aliases"]),
            )
        return found | {name: entry for name, entry in BUILT_IN.items() if name not in found}

    @cached_property
    def canonical(self) -> dict[str, str]:
        """Each provider's name, by every name that it goes by."""
        aliases = {alias: name for name, entry in self.providers.items() for alias in entry.aliases}
        return aliases | {name: name for name in self.providers}

    @cached_property
    def tools(self) -> dict[str, list[str]]:
        """By toolset."""
        return dict(self.answers.get("tools") or _TOOLS)

    @cached_property
    def platforms(self) -> list[str]:
        return sorted({*_PLATFORMS.split(), *self.answers.get("platforms", ())})

    @cached_property
    def tool_variables(self) -> dict[str, list[str]]:
        """The tools that each variable configures."""
        return {**_TOOL_VARIABLES, **self.answers.get("tool_variables", {})}

    @property
    def stock_souls(self) -> set[str]:
        """The SHA-256 of each SOUL.md that Hermes itself puts in a profile that has none."""
        return {_STOCK_SOUL, self.answers.get("stock_soul", _STOCK_SOUL)}


SHIPPED = Catalog()


def variable_stem(provider: str) -> str:
    """How most providers' variables begin: ai-gateway has AI_GATEWAY_API_KEY."""
    return re.sub(r"\W", "_", provider).upper()
