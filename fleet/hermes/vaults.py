"""Hermes's `secrets` section, with which it fetches variables from a password manager when it starts."""

from fleet.trees import Tree, lookup, table

SECTION = "secrets"
LOGIN_FILE = ".op.env"  # beside .env, for 1Password's own token

# For each source, the setting that names the variable with its own token, and that setting's default.
_TOKENS = {
    "bitwarden": ("access_token_env", "BWS_ACCESS_TOKEN"),
    "onepassword": ("service_account_token_env", "OP_SERVICE_ACCOUNT_TOKEN"),
}
_COMPANIONS = {
    "bitwarden": ("BWS_SERVER_URL",),
    "onepassword": ("OP_ACCOUNT", "OP_CONNECT_HOST", "OP_CONNECT_TOKEN"),
}


def sources(config: Tree) -> dict[str, Tree]:
    return {name: entry for name, entry in table(config.get(SECTION)).items() if table(entry).get("enabled")}


def narrowed(default: Tree, needed: dict[str, str]) -> Tree:
    """The default profile's section, to fetch only `needed`: each variable, with its source's name."""
    kept = {}
    for name, entry in sources(default).items():
        if _has_map(name, entry):
            mapped = table(entry.get("env"))
            entry = entry | {
                "env": {own: mapped[theirs] for own, theirs in needed.items() if theirs in mapped}
            }
            if not entry["env"]:
                continue
        kept[name] = entry
    if not kept:
        return {}
    return {key: value for key, value in default[SECTION].items() if not isinstance(value, dict)} | kept


def may_supply(config: Tree, variable: str) -> bool:
    """A source with no map of variables gives whatever it holds."""
    return any(
        not _has_map(name, entry) or lookup(entry, ("env", variable), None)
        for name, entry in sources(config).items()
    )


def login_variables(config: Tree) -> list[str]:
    """What the sources themselves log in with."""
    names = []
    for name, entry in sources(config).items():
        settings = dict([_TOKENS[name]] if name in _TOKENS else []) | entry
        names += [str(value) for key, value in settings.items() if str(key).endswith("_env") and value]
        names += _COMPANIONS.get(name, ())
    return names


def _has_map(name: str, entry: Tree) -> bool:
    return name == "onepassword" or bool(table(entry.get("env")))
