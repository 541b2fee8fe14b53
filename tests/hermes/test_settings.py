"""Models, providers, keys and MCP servers, said once."""

import pytest

from fleet.inventory.model import InventoryError
from fleet.workspace import Workspace

KEYS = """
OPENROUTER_API_KEY=router
ANTHROPIC_API_KEY=claude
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
        ('hermes.mcp_servers.s = { command = "x", args = ["--api-key", "hunter2"] }', "${NAME}"),
        ('hermes.mcp_servers.s = { command = "x", args = ["--token=hunter2"] }', "${NAME}"),
        ('hermes.mcp_servers.s = { url = "https://x", headers.X-Auth = "hunter2" }', "${NAME}"),
        (
            'hermes.providers.p = { api = "https://x", key_env = "gsk_hunter2AbCdEfGhIjKlMn" }',
            "variable's name",
        ),
        ('secrets = ["gsk_hunter2AbCdEfGhIjKlMn"]', "not their values"),
        ("hermes.model = 5", "a name or a table"),
        ('hermes.model.base_url = "localhost:11434"', "scheme"),
        ('hermes.credential_pool_strategies = "random"', "a table"),
        ('hermes.fallback_providers = [{ provider = "xai", model = "m", key_evn = "K" }]', "key_env?"),
        (
            'hermes = { model.provider = "p", providers.p = { api = "https://x", enabled = false } }',
            "enabled",
        ),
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


CUSTOM = '[defaults.hermes.model]\ndefault = "m"\nbase_url = "https://one.example"\napi_key = "${ACME_KEY}"\n'


@pytest.mark.parametrize(
    ("default", "inventory"),
    [
        ("", 'hermes.model.provider = "anthropic"\n' + CUSTOM),
        ("", 'hermes.model = { provider = "custom", base_url = "https://two.example" }\n' + CUSTOM),
        (INLINE.replace("api_key", "api"), 'hermes.model.base_url = "https://two.example"'),
    ],
)
def test_no_key_or_url_outlives_a_change_of_server_between_layers(bench, default, inventory):
    config, env = synced(bench, default, inventory)
    assert set(env.values()) <= {"claude"} and "one" not in str(config["model"])


def test_a_providers_url_is_one_setting_under_any_of_its_names(bench):
    layers = 'hermes.providers.p.base_url = "https://two.example"\n[defaults]\nhermes.providers.p.api = "https://one.example"'
    assert synced(bench, "", layers)[0]["providers"] == {"p": {"base_url": "https://two.example"}}


def test_a_stray_url_variable_redirects_no_key(bench, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "https://stray.example")
    assert synced(bench, "model: {default: m, provider: anthropic}")[1] == {"ANTHROPIC_API_KEY": "claude"}
    bench.write("hermes/.env", "ACME_KEY=acme\nCUSTOM_BASE_URL=https://stray.example")
    bench.declare('hosts.a.hermes.model.provider = "custom"\n' + CUSTOM)
    bench.sync()
    assert copied(bench) == {"ACME_KEY": "acme"}


def test_openais_key_is_not_copied_for_openrouter(bench):
    bench.write("hermes/.env", "OPENAI_API_KEY=gpt")
    bench.declare('hosts.a.hermes.model = { default = "m", provider = "openrouter" }')
    assert (bench.json("sync").causes, copied(bench)) == ({"a": ["secret_missing"]}, {})


def test_a_hand_edited_url_does_not_get_the_next_providers_key(bench):
    default = "model: {default: m, provider: acme}" + PROVIDERS
    synced(bench, default)
    bench.edit("a", "config.yaml", "llm.acme", "eu.acme")
    config, env = synced(
        bench, default.replace("acme.example", "new.example").replace("ACME_KEY", "OTHER_KEY")
    )
    assert (config["providers"]["acme"]["key_env"], env) == ("ACME_KEY", {"ACME_KEY": "acme"})
    bench.sync(force=True)
    assert (bench.config("a")["providers"]["acme"]["key_env"], copied(bench)) == (
        "OTHER_KEY",
        {"OTHER_KEY": "other"},
    )


def test_an_edited_model_keeps_its_provider_when_the_default_moves_on(bench):
    synced(bench, "model: {default: m, provider: acme}" + PROVIDERS)
    bench.edit("a", "config.yaml", "default: m", "default: mine")
    config, env = synced(bench, "model: {default: c, provider: anthropic}")
    assert (list(config["providers"]), env) == (["acme"], {"ACME_KEY": "acme"})


def test_a_rotation_after_a_lost_record_is_not_skipped_silently(bench):
    synced(bench, "model: m")
    (bench.profile("a") / "fleet-ssh/record.json").unlink()
    bench.write("hermes/.env", "OPENROUTER_API_KEY=rotated")
    assert bench.sync() == bench.sync() == {"a": "conflict"}
    bench.sync(force=True)
    assert copied(bench) == {"OPENROUTER_API_KEY": "rotated"}


def test_spellings_that_hermes_ignores_get_one_that_it_reads(bench):
    config, env = synced(
        bench,
        "",
        """
        hermes.model = { default = "m", provider = "custom", base_url = "https://x", key_env = "ACME_KEY" }
        hermes.providers.p = { api = "https://y.example", api_key_env = "OTHER_KEY" }
    """,
    )
    assert (config["model"]["api_key"], config["providers"]["p"]["key_env"]) == ("${ACME_KEY}", "OTHER_KEY")
    assert set(env.values()) == {"acme", "other"}


def test_numbers_as_keys_follow_too(bench):
    default = (
        "model: {default: m, provider: p}\nproviders: {p: {api: 'http://x', extra_body: {logit_bias: "
        "{50256: -9}}}}"
    )
    synced(bench, default)
    assert synced(bench, default.replace("-9", "-5"))[0]["providers"]["p"]["extra_body"] == {
        "logit_bias": {50256: -5}
    }
