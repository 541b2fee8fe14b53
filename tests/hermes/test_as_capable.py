"""A synced profile can do what the default one can. Hermes's own code is the judge."""

import json
from pathlib import Path

import yaml

from fleet.hermes.catalog.installed import installed_catalog
from tests.support import tools
from tests.support.bench import entry, run

# Nothing here may reach a provider or a cloud's metadata address.
OFFLINE = {
    **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), "http://127.0.0.1:9"),
    **dict.fromkeys(("GCE_METADATA_HOST", "GCE_METADATA_IP"), "127.0.0.1:9"),
    "AWS_EC2_METADATA_DISABLED": "true",
    "NO_GCE_CHECK": "true",
}
REGISTRY = """
from hermes_cli.auth import PROVIDER_REGISTRY
answer = {p.id: [p.api_key_env_vars, p.base_url_env_var] for p in PROVIDER_REGISTRY.values()}
answer.setdefault("vertex", [[], ""])
answer["openrouter"] = [["OPENROUTER_API_KEY"], ""]
"""
UNRELATED = {
    "TELEGRAM_BOT_TOKEN": "unrelated",
    "SUDO_PASSWORD": "unrelated",
    "NOUS_REFRESH_TOKEN": "unrelated",
}
AWS = {"AWS_ACCESS_KEY_ID": "AKIDDUMMY", "AWS_SECRET_ACCESS_KEY": "dummy-secret"}


def ask_hermes(script, home):
    """The value of `answer` after the script, in Hermes's Python."""
    command = [
        tools.hermes_environment() / "bin/python",
        "-c",
        f"{script}\nimport json; print(json.dumps(answer))",
    ]
    finished = run(command, OFFLINE | {"HERMES_HOME": str(home)})
    assert finished.returncode == 0, finished.stderr
    return json.loads(finished.stdout.splitlines()[-1])


def setups(registry):
    """Default profiles: each provider with each of its keys, and other ways to set one up."""
    for name, (keys, url_variable) in registry.items():
        config = {"model": {"default": "m", "provider": name}}
        url = {url_variable: f"http://127.0.0.1:9/{name}"} if url_variable else {}
        if name == "bedrock":
            yield config | {"bedrock": {"region": "eu-central-1"}}, AWS
            yield config, AWS | {"AWS_REGION": "ap-south-1"}
        elif name == "vertex":
            yield config | {"vertex": {"region": "europe-west4", "project_id": "p"}}, {}
            yield config, {"VERTEX_REGION": "asia-east1", "VERTEX_PROJECT_ID": "q"}
        elif not keys:
            yield config, url
        for key in keys:
            yield config, {key: f"gho_key-of-{key}"} | url
        if len(keys) > 1:
            yield config, {key: f"gho_key-of-{key}" for key in keys} | url
    yield {"model": {"default": "m", "provider": "deepseek", "key_env": "MY_KEY"}}, {"MY_KEY": "my-own-key"}
    yield {"model": "m"}, {"DEEPSEEK_API_KEY": "deep-key", "GEMINI_API_KEY": "gemini-key"}
    yield {"model": "m"}, {"ANTHROPIC_TOKEN": "token-alone"}
    custom = {"default": "m", "provider": "custom", "base_url": "http://127.0.0.1:9/v1"}
    for key in ("${MY_KEY}", "${env:MY_KEY}", "/starts-like-a-path"):
        yield {"model": custom | {"api_key": key}}, {"MY_KEY": "ends in a backslash\\"}
    camel = {"baseUrl": "http://127.0.0.1:9/v1", "keyEnv": "MY_KEY"}
    yield {"model": {"default": "m", "provider": "p"}, "providers": {"p": camel}}, {"MY_KEY": "camel-key"}


def test_every_provider_resolves_as_in_the_default_profile(bench, hermes):
    registry = ask_hermes(REGISTRY, bench.folder / "scratch")
    bench.declare("[hosts.a]")
    cases, roots = list(setups(registry)), []
    for number, (config, env) in enumerate(cases):
        bench.write("hermes/config.yaml", yaml.safe_dump(config))
        bench.write("hermes/.env", "".join(f"{name}={value}\n" for name, value in (env | UNRELATED).items()))
        bench.sync()
        assert "unrelated" not in bench.env("a").values(), config
        assert bench.reports["a"].findings == [], config
        roots.append(bench.hermes_root.rename(bench.folder / f"root-{number}"))
    folders = [str(folder) for root in roots for folder in (root, root / "profiles/a")]
    script = Path(tools.ROOT, "tests/support/resolve.py").read_text()
    resolved = ask_hermes(f"FOLDERS = {folders!r}\n{script}", bench.folder / "scratch")
    working = set()
    for case, default, synced in zip(cases, resolved[::2], resolved[1::2], strict=True):
        if "${" not in (default.get("api_key") or "${") or default.get("region"):
            assert synced == default, case
            working.add(default["provider"])
        else:
            assert "error" in default or "error" not in synced, case
    keyed = {name for name, (keys, _) in registry.items() if keys}
    assert keyed | {"bedrock", "vertex"} <= working
    assert {"eu-central-1", "ap-south-1", "europe-west4", "asia-east1"} <= {r.get("region") for r in resolved}


def test_a_provider_that_is_newer_than_fleet_needs_no_release(bench, hermes, model):
    plugin = f"""
        from providers import register_provider
        from providers.base import ProviderProfile
        register_provider(ProviderProfile(name="novel", env_vars=("ODD_NAME_KEY",), base_url="{model.url}"))
    """
    bench.write("hermes/plugins/model-providers/novel/__init__.py", plugin)
    bench.write("hermes/plugins/model-providers/novel/plugin.yaml", "name: novel\nkind: model-provider\n")
    bench.write("hermes/.env", "ODD_NAME_KEY=novel-key")
    bench.serve("nas", extra='hermes.model = { default = "scripted", provider = "novel" }')
    assert "You said: hello" in hermes("nas", "hello").out
    assert {turn["key"] for turn in model.turns} == {"novel-key"}


def test_hermes_is_found_behind_a_wrapper_and_asked_once(bench):
    python = tools.hermes_environment() / "bin/python"
    counting = bench.write("spy/python3", f'#!/bin/sh\necho >> {bench.folder}/asked\nexec {python} "$@"\n')
    wrapper = bench.write("bin/hermes", f'#!/bin/sh\nexec "{counting}" -m hermes_cli.main "$@"\n')
    assert installed_catalog(bench.hermes_root).answers == {}
    for program in (counting, wrapper):
        program.chmod(0o700)
    first = installed_catalog(bench.hermes_root)
    assert first.answers.keys() >= {"providers", "tools", "platforms", "tool_variables", "stock_soul"}
    assert installed_catalog(bench.hermes_root) == first and (bench.folder / "asked").read_text() == "\n"
    counting.write_text("#!/bin/sh\nexit 1\n")  # an upgrade that fleet cannot read
    assert installed_catalog(bench.hermes_root) == first


TOOLS = """
import model_tools, toolsets
from hermes_cli.config import load_config
from hermes_cli.tools_config import PLATFORMS, _get_platform_tools
toolsets.TOOLSETS["hermes-future"] = toolsets.TOOLSETS["hermes-telegram"]
config = load_config()
def offered(names):
    found = model_tools.get_tool_definitions(names, config["agent"]["disabled_toolsets"], quiet_mode=True)
    return sorted(tool["function"]["name"] for tool in found)
# Stands in for the keys and programs that would make every tool available.
model_tools.registry.get_definitions = lambda names, **options: [
    {"type": "function", "function": {"name": name, "description": "", "parameters": {"type": "object"}}}
    for name in names if not name.startswith(("kanban", "browser_cdp", "browser_dialog"))
]
answer = {name: offered(sorted(_get_platform_tools(config, name))) for name in (*PLATFORMS, "future")}
for_cron = config["platform_toolsets"]["cron"]
answer["a cron job's own list"] = offered([*for_cron, "code_execution", "delegation", "todo"])
"""


def test_toolsets_hold_on_every_platform(bench, hermes):
    bench.declare("""
        defaults.hermes.tools.tool_search.enabled = "off"
        hosts.usual = {}
        hosts.narrow.toolsets = ["memory"]
    """)
    bench.sync()
    narrow = ask_hermes(TOOLS, bench.profile("narrow"))
    assert narrow.pop("webhook") == [] and {tuple(names) for names in narrow.values()} == {("memory",)}
    usual = ask_hermes(TOOLS, bench.profile("usual"))
    assert usual.pop("webhook") == [
        "web_extract",
        "web_search",
    ]  # anyone may call it, so it gains no terminal
    assert {"terminal", "patch", "web_search", "memory", "skill_view"} <= set(usual["cli"])
    assert {
        name: set(names) ^ set(usual["cli"]) for name, names in usual.items() if names != usual["cli"]
    } == {}


def test_the_agent_has_its_persona_skills_memory_and_search(bench, hermes, model):
    bench.write("hermes/.env", "LAB_API_KEY=good\nTAVILY_API_KEY=search-key")
    server = bench.serve("nas")
    hermes("nas", "hello")  # Hermes now gives the profile its stock persona
    bench.write("SOUL.md", "\ufeffYou are the keeper of the rack.")
    bench.write("skills/zfs/SKILL.md", "---\nname: zfs\ndescription: Scrub the tank\n---\nRun a scrub.\n")
    bench.declare(entry("nas", server.port, extra='soul = "SOUL.md"\nskills = ["skills"]'))
    assert bench.sync() == {"nas": "updated"}
    hermes("nas", "hello")
    turn = model.turns[-1]
    assert "keeper of the rack" in str(turn["messages"][0]) and "Scrub the tank" in str(turn["messages"][0])
    names = {tool["function"]["name"] for tool in turn["tools"]}
    assert names >= {"memory", "skill_view", "web_search", "terminal"} and "execute_code" not in names
    assert bench.sync() == {"nas": "unchanged"} and bench.reports["nas"].findings == []
