"""Make one list of toolsets hold wherever Hermes runs: in a terminal, under cron and in messaging."""

from collections.abc import Collection, Iterator

from fleet.errors import nearest
from fleet.hermes.catalog.model import SHIPPED, Catalog
from fleet.hermes.toolset_kinds import HUB_TOOLSET
from fleet.trees import Tree, lookup, scalars, table

DEFAULT_TOOLSETS = ["terminal", "file", "web", "memory", "skills"]
PLATFORM_TOOLSETS = "platform_toolsets"
DISABLED = ("agent", "disabled_toolsets")

_EVERYTHING = ("all", "*", "hermes")
_WITHOUT_TOOLS = ("no_mcp", "context_engine")
_SLIP = 0.75  # how alike two names must be for one to be a slip of the other


def names_in(value: object) -> list[str]:
    return [name for _, name in scalars(value) if isinstance(name, str)]


def listed_toolsets(config: Tree) -> set[str]:
    """Those that any platform has."""
    lists = (names for names in table(config.get(PLATFORM_TOOLSETS)).values() if isinstance(names, list))
    return {str(name) for names in lists for name in names}


def left_out(config: Tree, catalog: Catalog) -> list[str]:
    """The toolsets that no platform's list names.

    Disabling them covers what those lists cannot: a platform that a plugin adds, and a cron job's own list.
    """
    named = listed_toolsets(config)
    if any(_is_bundle(name, catalog) for name in named):
        return []
    needed = tools_of(named, catalog)
    # An MCP server's name is a toolset too. Hermes gives kanban's tools only to a worker that needs them.
    spared = {"kanban", *table(config.get("mcp_servers"))}
    names = {name for name, tools in catalog.tools.items() if tools and needed.isdisjoint(tools)}
    # Hermes disables tool by tool, and 0.19's browser includes web_search. Its older name does not.
    if "browser" not in names | named:
        names.add("browser_tools")
    return sorted(names - spared)


def tools_of(toolsets: Collection[str], catalog: Catalog) -> set[str]:
    if any(_is_bundle(name, catalog) for name in toolsets):
        toolsets = catalog.tools
    return {tool for name in toolsets for tool in catalog.tools.get(name, ())}


def _is_bundle(name: str, catalog: Catalog) -> bool:
    if name in _WITHOUT_TOOLS:
        return False
    return name in _EVERYTHING or name.startswith("hermes-") or catalog.tools.get(name) == []


def unknown_toolsets(names: list[str], config: Tree, catalog: Catalog = SHIPPED) -> Iterator[str]:
    """Those that neither Hermes, an MCP server nor a plugin's name accounts for."""
    servers = table(config.get("mcp_servers"))
    plugins = names_in(lookup(config, ("plugins", "enabled"), []))
    known = {*catalog.tools, *_WITHOUT_TOOLS, *servers, *plugins, HUB_TOOLSET}
    known |= {f"{name}_tools" for name in (*catalog.tools, "image")}  # their older names
    for name in names:
        if name not in known and name.removeprefix("mcp-") not in servers and not _is_bundle(name, catalog):
            yield name


def meant_toolset(name: str, catalog: Catalog) -> str | None:
    return nearest(name.lower(), catalog.tools, _SLIP)
