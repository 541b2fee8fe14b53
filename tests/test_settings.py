"""Models, providers, keys and MCP servers, said once."""

import pytest

from fleet.inventory.model import InventoryError
from fleet.workspace import Workspace

KEYS = """
OPENROUTER_API_KEY=router
ANTHROPIC_API_KEY=claude
ANTHROPIC_TOKEN=oauth
OPENAI_API_KEY=gpt
ACME_KEY=acme
OTHER_KEY=other
SUDO_PASSWORD=sudo
TELEGRAM_BOT_TOKEN=bot
TERMINAL_ENV=local
"""
PROVIDERS = """
providers:
  acme: {api: "https://llm.acme.example/v1", key_env: ACME_KEY}
  other: {api: "https://llm.other.example/v1", key_env: OTHER_KEY}
"""


def synced(bench, default, inventory=""):
    bench.write("hermes/config.yaml", default)
    bench.write("hermes/.env", KEYS)
    bench.declare("[hosts.a]\n" + inventory)
    bench.sync()
    return bench.config("a"), copied(bench)


def copied(bench):
    return {k: v for k, v in bench.env("a").items() if not k.startswith(("TERMINAL_", "HERMES_", "PATH"))}


@pytest.mark.parametrize(
    ("default", "values"),
    [
        ("model: vendor/model", {"router"}),
        ("model: {default: m, provider: openrouter}", {"router"}),
        ("model: {default: m, provider: claude}", {"claude"}),
        ("model: {default: m, provider: openai-api}", {"gpt"}),
        ("model: {default: m, provider: custom, base_url: 'http://127.0.0.1:1/v1'}", set()),
        ("model: {default: m, provider: nous}", set()),
        ("model: {default: m, provider: 'custom:acme'}" + PROVIDERS, {"acme"}),
        (
            "model: {default: m, provider: acme}\nfallback_providers: [{provider: anthropic, model: c}]"
            + PROVIDERS,
            {"acme", "claude"},
        ),
        (
            "model: {default: m, provider: old}\ncustom_providers: [{name: old, base_url: 'http://x', "
            "key_env: OTHER_KEY}]",
            {"other"},
        ),
    ],
)
def test_only_the_keys_that_the_model_needs_are_copied(bench, default, values):
    assert set(synced(bench, default)[1].values()) == values
    assert bench.reports["a"].findings == []


def test_only_model_settings_follow_the_default_profile_and_they_follow_at_each_sync(bench):
    bench.write("hermes/auth.json", "{}")
    rest = (
        "credential_pool_strategies: {acme: random}\nplatforms: {telegram: {}}\nterminal: {docker_image: x}"
    )
    config, _ = synced(bench, "model: {default: m, provider: acme, openai_runtime: codex}" + PROVIDERS + rest)
    assert (config["model"], list(config["providers"])) == ({"default": "m", "provider": "acme"}, ["acme"])
    assert config["credential_pool_strategies"] == {"acme": "random"}
    assert "platforms" not in config and "docker_image" not in config["terminal"]
    assert not (bench.profile("a") / "auth.json").exists()
    config, env = synced(bench, "model: {default: n, provider: other}" + PROVIDERS)
    assert (list(config["providers"]), env) == (["other"], {"OTHER_KEY": "other"})


INLINE = "model: {default: m, provider: custom, base_url: 'https://one.example/v1', api_key: inline-one}"


def test_an_inline_key_moves_to_env(bench):
    config, env = synced(bench, INLINE)
    ((name, value),) = env.items()
    assert (config["model"]["api_key"], value) == (f"${{{name}}}", "inline-one")


@pytest.mark.parametrize(
    ("default", "inventory"),
    [
        (INLINE, 'hermes.model.provider = "anthropic"'),
        (INLINE, 'hermes.model.base_url = "https://two.example/v1"'),
        (
            "model: {default: m, provider: acme}" + PROVIDERS,
            'hermes.providers.acme.api = "https://two.example/v1"',
        ),
        (
            "",
            'hermes.model.provider = "anthropic"\n[defaults.hermes.model]\nprovider = "custom"\n'
            'default = "m"\nbase_url = "https://one.example"\napi_key = "${ACME_KEY}"',
        ),
    ],
)
def test_no_key_goes_to_another_provider(bench, default, inventory):
    config, env = synced(bench, default, inventory)
    assert set(env.values()) <= {"claude"}
    assert (
        "one.example" not in str(config)
        and "ACME_KEY" not in str(config)
        and "api_key" not in config["model"]
    )


def test_a_profile_that_stays_with_the_old_provider_does_not_get_the_new_ones_key(bench):
    synced(bench, INLINE)
    bench.edit("a", "config.yaml", "default: m", "default: mine")
    config, env = synced(bench, INLINE.replace("one", "two"))
    assert env[config["model"]["api_key"].strip("${}")] == "inline-one"
    assert "inline-two" not in env.values()


def test_named_variables_come_along_but_a_sudo_password_must_be_asked_for(bench):
    servers = (
        'hermes.mcp_servers.s = { command = "x", env = { A = "${OTHER_KEY}", B = "${SUDO_PASSWORD}" } }\n'
    )
    assert synced(bench, "", servers)[1] == {"OTHER_KEY": "other"}
    assert [finding.cause for finding in bench.reports["a"].findings] == ["secret_missing"]
    assert synced(bench, "", servers + 'secrets = ["SUDO_PASSWORD"]')[1]["SUDO_PASSWORD"] == "sudo"


def test_a_secret_that_is_not_found_is_a_warning_and_the_old_value_stays(bench):
    bench.declare('hosts.a.secrets = ["FROM_SHELL"]')
    bench.fleet("sync", env={"FROM_SHELL": "it's #1"})
    result = bench.json("sync")
    assert (result.code, result.causes, copied(bench)) == (
        0,
        {"a": ["secret_missing"]},
        {"FROM_SHELL": "it's #1"},
    )
    bench.fleet("sync", env={"FROM_SHELL": "rotated"})
    assert copied(bench) == {"FROM_SHELL": "rotated"}


def test_settings_layer_and_keep_their_meaning(bench):
    config, _ = synced(
        bench,
        "",
        """
        groups = ["g"]
        toolsets = ["terminal"]
        hermes.agent.max_turns = "30"
        hermes.providers.p.models."Qwen3.8".context_length = 256000
        [groups.g.hermes]
        approvals.mode = "off"
        providers.p.api = "https://p.example/v1"
    """,
    )
    assert (config["agent"]["max_turns"], config["approvals"]["mode"]) == (30, "off")
    assert config["providers"]["p"] == {
        "api": "https://p.example/v1",
        "models": {"Qwen3.8": {"context_length": 256000}},
    }
    assert config["platform_toolsets"]["cli"] == ["terminal"]


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ('hermes.providers.p = { api = "https://x", key_evn = "K" }', "Did you mean key_env?"),
        ('hermes.providers.p.key_env = "K"', "no URL"),
        ('hermes.providers.p.api = "x.example/v1"', "scheme"),
        ('hermes.providers.anthropic.api = "https://x"', "built-in"),
        ('hermes.model.provider = "antropic"', "Did you mean anthropic?"),
        ('hermes.model.provider = "custom"', "base_url"),
        ('hermes.fallback_providers = [{ provider = "nope", model = "m" }]', "neither a built-in"),
        ('hermes.fallback_providers = [{ provider = "anthropic" }]', "a provider and a model"),
        ('hermes.credential_pool_strategies.p = "round-robin"', "Did you mean round_robin?"),
        ('hermes.mcp_servers.s.args = ["x"]', "neither a command nor a url"),
        ('hermes.providers.p = { api = "https://x", api_key = "hunter2" }', "key_env"),
        ('hermes.providers.p = { api = "https://x", key_env = "hunter2-pasted" }', "variable's name"),
        ('hermes.mcp_servers.s = { url = "https://x", headers.Authorization = "Bearer hunter2" }', "${NAME}"),
        ('hermes.mcp_servers.s.url = "https://x/?api_key=hunter2"', "${NAME}"),
        ('env.OPENAI_API_KEY = "hunter2"', 'secrets = ["OPENAI_API_KEY"]'),
    ],
)
def test_what_hermes_would_drop_and_literal_secrets_are_refused(bench, setting, words):
    bench.declare("[hosts.a]\n" + setting)
    with pytest.raises(InventoryError) as caught:
        Workspace.open(None)
    said = " ".join(f"{problem.where} {problem.what} {problem.fix}" for problem in caught.value.problems)
    assert words in said and "hunter2" not in said


def test_a_key_that_is_merely_unknown_passes_through_with_a_warning(bench):
    bench.declare('hosts.a.hermes.providers.p = { api = "https://x", brand_new_knob = 1 }')
    result = bench.fleet("sync")
    assert result.code == 0 and "brand_new_knob: warning" in result.err
    assert bench.config("a")["providers"]["p"]["brand_new_knob"] == 1
