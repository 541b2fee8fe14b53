"""What comes along from the default profile besides the model, and what stays behind."""

import pytest

from fleet.inventory.model import InventoryError
from fleet.workspace import Workspace
from tests.hermes.test_settings import KEYS, PROVIDERS, copied, synced

MODEL = "model: {default: m, provider: acme}" + PROVIDERS
SIDE = """
auxiliary:
  vision: {provider: anthropic, model: v, api_key: ""}
  compression: {base_url: "https://side.example/v1", api_key: 12345678}
  approval: {provider: auto, model: "", timeout: 30}
delegation: {provider: other, model: d, subagent_auto_approve: true}
"""
VAULT = """
secrets:
  onepassword:
    enabled: true
    env: {DEEPSEEK_API_KEY: "op://v/deep/key", SUDO_PASSWORD: "op://v/sudo/x", LAB_SUDO: "op://v/lab/x"}
  bitwarden: {enabled: false, project_id: p}
model: {default: m, provider: deepseek}
"""


def resync(bench, env):
    bench.write("hermes/.env", env)
    bench.sync()
    return copied(bench)


def test_side_tasks_and_subagents_keep_their_providers_and_keys(bench):
    config, env = synced(bench, MODEL + SIDE)
    assert set(env.values()) == {"acme", "claude", "other", "12345678"} and "12345678" not in str(config)
    assert list(config["auxiliary"]) == ["vision", "compression"]
    assert config["delegation"] == {"provider": "other", "model": "d"} and "other" in config["providers"]


def test_a_host_with_a_server_of_its_own_sends_no_side_task_to_the_defaults(bench):
    own = 'hermes.model = { provider = "custom", base_url = "http://127.0.0.1:1/v1" }'
    config, env = synced(bench, MODEL + SIDE, own)
    assert env == {} and not config.keys() & {"auxiliary", "delegation"}
    config, env = synced(bench, MODEL + SIDE, 'hermes.auxiliary.compression.base_url = "https://two.example"')
    assert config["auxiliary"]["compression"] == {"base_url": "https://two.example"}


def test_a_providers_new_url_also_keeps_side_tasks_away(bench):
    config, env = synced(bench, MODEL + SIDE, 'hermes.providers.acme.api = "http://127.0.0.1:1/v1"')
    assert env == {} and not config.keys() & {"auxiliary", "delegation"}


@pytest.mark.parametrize(
    ("own", "name", "keeps_limits"),
    [
        ("agent.max_turns = 5", "big", True),
        ('model = "big"', "big", True),
        ('model = "small"', "small", False),
        ('model.model = "small"', "small", False),
        ('model.provider = "other"', "big", False),
        ('providers.acme.api = "http://127.0.0.1:1/v1"', "big", False),
    ],
)
def test_a_models_limits_follow_only_that_model(bench, own, name, keeps_limits):
    default = "model: {default: big, provider: acme, context_length: 1000000, max_tokens: 64000}" + PROVIDERS
    model = synced(bench, default, f"hermes.{own}")[0]["model"]
    assert (model["default"], "context_length" in model, "max_tokens" in model) == (name, *[keeps_limits] * 2)


def test_a_built_in_providers_key_goes_to_another_server_only_if_asked(bench):
    default = "model: {default: m, provider: openai-api}"
    moved = 'hermes.model.base_url = "http://127.0.0.1:1/v1"\n'
    assert synced(bench, default, 'hermes.model.base_url = "https://api.openai.com/v1"')[1] == {
        "OPENAI_API_KEY": "gpt"
    }
    proxied = "model: {default: m, provider: openai-api, base_url: 'https://proxy.example/v1'}"
    assert synced(bench, proxied, 'hermes.model.base_url = "https://api.openai.com/v1"')[1] != {}
    assert synced(bench, MODEL, moved + '[defaults]\nhermes.model.provider = "openai-api"')[1] == {}
    assert synced(bench, MODEL, moved + 'hermes.model.provider = "openai-api"')[1] == {
        "OPENAI_API_KEY": "gpt"
    }
    assert synced(bench, default, moved)[1] == {}
    (finding,) = bench.reports["a"].findings
    assert 'secrets = ["OPENAI_API_KEY"]' in finding.fix.advice
    for line, key in (('secrets = ["OPENAI_API_KEY"]', "gpt"), ('hermes.model.key_env = "ACME_KEY"', "acme")):
        env = synced(bench, default, moved + line)[1]
        assert set(env.values()) == {env["OPENAI_API_KEY"]} == {key} and bench.reports["a"].findings == []


def test_the_search_key_comes_only_with_the_web_tools(bench):
    synced(bench, "web: {backend: tavily, search_backend: ''}")
    assert resync(bench, KEYS + "TAVILY_API_KEY=search") == {"TAVILY_API_KEY": "search"}
    assert bench.config("a")["web"] == {"backend": "tavily"}
    bench.declare('hosts.a.toolsets = ["terminal"]')
    assert resync(bench, KEYS + "TAVILY_API_KEY=search") == {} and "web" not in bench.config("a")


def test_a_password_manager_is_asked_for_only_what_the_profile_needs(bench):
    bench.write("hermes/.op.env", "OP_SERVICE_ACCOUNT_TOKEN=op-token")
    config, env = synced(bench, VAULT)
    assert config["secrets"] == {
        "onepassword": {"enabled": True, "env": {"DEEPSEEK_API_KEY": "op://v/deep/key"}}
    }
    assert env == {"OP_SERVICE_ACCOUNT_TOKEN": "op-token"} and bench.reports["a"].findings == []
    config, _ = synced(bench, VAULT, 'secrets = { SUDO_PASSWORD = "LAB_SUDO" }')
    assert config["secrets"]["onepassword"]["env"]["SUDO_PASSWORD"] == "op://v/lab/x"
    assert "SUDO_PASSWORD" not in copied(bench) and bench.reports["a"].findings == []


def test_a_secret_can_have_another_name_in_the_profile(bench):
    layers = 'secrets = { SUDO_PASSWORD = "OTHER_KEY", ACME_KEY = "NAS_KEY" }\n'
    layers += '[defaults]\nsecrets = ["SUDO_PASSWORD"]'
    assert synced(bench, MODEL, layers)[1] == {"SUDO_PASSWORD": "other"}
    (finding,) = bench.reports["a"].findings
    assert finding.detail.startswith("NAS_KEY is not in")
    assert resync(bench, KEYS + "NAS_KEY=nas") == {"SUDO_PASSWORD": "other", "ACME_KEY": "nas"}


def test_key_env_on_a_built_in_provider_is_the_key_in_every_hermes(bench):
    assert synced(bench, "model: {default: m, provider: deepseek, key_env: MY_KEY}")[1] == {}
    assert [finding.detail.split()[0] for finding in bench.reports["a"].findings] == ["MY_KEY"]
    own = 'hermes.model = { default = "m", provider = "anthropic", key_env = "ACME_KEY" }'
    assert synced(bench, "", own)[1] == {"ACME_KEY": "acme", "ANTHROPIC_API_KEY": "acme"}


def test_without_hermes_a_newer_provider_goes_by_its_usual_variables(bench):
    bench.declare('hosts.a.hermes.model = { default = "m", provider = "ai-gateway" }')
    assert resync(bench, KEYS + "AI_GATEWAY_API_KEY=gateway") == {"AI_GATEWAY_API_KEY": "gateway"}


@pytest.mark.parametrize(
    "setting",
    [
        'hermes.providers.p = { baseUrl = "https://x", keyEnv = "ACME_KEY" }',
        'hermes.providers.p = { api = "https://x", api_key = "${env:ACME_KEY}" }',
        'hermes.mcp_servers.s = { command = "${userHome}/s", env.TOKEN = "${env:ACME_KEY}" }',
        'secrets = ["ACME_KEY"]\nhermes.secrets.onepassword.env.X_API_KEY = "op://vault/item/key"',
        'secrets = ["ACME_KEY"]\ntoolsets = ["notes", "s"]\n'
        'hermes = { plugins.enabled = ["n"], mcp_servers.s.command = "x" }',
    ],
)
def test_what_hermes_accepts_passes_without_a_word(bench, setting):
    assert synced(bench, "", setting)[1] == {"ACME_KEY": "acme"}
    assert Workspace.open(None).inventory.warnings == bench.reports["a"].findings == []


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        (
            'toolsets = ["termnal"]',
            "defaults.toolsets Hermes has no toolset called termnal Did you mean terminal?",
        ),
        ('hermes.agent.disabled_toolsets = ["browsr"]', "Did you mean browser?"),
        ('hermes.approvals.mode = "manaul"', "Did you mean manual?"),
        ('secrets = { SUDO_PASSWORD = "hunter2" }', "not their values"),
        ('secrets = ["hunter2-pasted"]', "not a variable's name"),
        ('hermes.auxiliary.vision.api_key = "/hunter2"', "looks like a secret"),
        ("env.A = 'x #hunter2\\'", "final backslash"),
    ],
)
def test_slips_are_refused(bench, setting, words):
    bench.declare(f"[hosts.a]\n[hosts.b]\n[defaults]\n{setting}")
    with pytest.raises(InventoryError) as caught:
        Workspace.open(None)
    (problem,) = caught.value.problems
    said = f"{problem.where} {problem.what} {problem.fix}"
    assert words in said and "hunter2" not in said


def test_no_value_under_env_is_shown(bench):
    bench.declare('hosts.a.env.PGPASSWORD = "hunter2"')
    shown = bench.fleet("sync", "--dry-run").text + bench.json("sync", "--dry-run").text
    assert "PGPASSWORD" in shown and "hunter2" not in shown


def test_a_toolset_that_the_user_adds_or_an_mcp_server_is_not_disabled(bench):
    config, _ = synced(bench, "", 'hermes.mcp_servers.spotify.command = "x"')
    assert {"todo", "spotify"} & {*config["agent"]["disabled_toolsets"]} == {"todo"}
    path = bench.profile("a") / "config.yaml"
    path.write_text(
        path.read_text()
        .replace("terminal,", "terminal, todo,", 1)
        .replace("- terminal", "- terminal\n  - todo", 1)
    )
    assert bench.sync() == {"a": "updated"} and bench.sync() == {"a": "unchanged"}
    assert "todo" not in bench.config("a")["agent"]["disabled_toolsets"]


def test_a_side_task_that_the_user_pointed_elsewhere_gets_no_key_of_the_defaults(bench):
    synced(bench, MODEL)
    bench.append("a", "config.yaml", "auxiliary: {compression: {base_url: 'https://mine.example'}}\n")
    config, env = synced(bench, MODEL + SIDE)
    assert config["auxiliary"]["compression"] == {"base_url": "https://mine.example"}
    assert "12345678" not in env.values() and config["auxiliary"]["vision"]["model"] == "v"


def test_a_provider_s_spare_keys_and_settings_come_along_and_its_other_keys_do_not(bench):
    synced(bench, "model: {default: m, provider: deepseek}")
    wanted = {"API_KEY": "one", "API_KEY_2": "sk-0123456789abcdef0123", "KEY_TTL": "60", "REGION": "eu"}
    others = {"API_KEY_4": "after-a-gap", "API_KEY_OLD": "old", "API_KEY2": "two", "PASS": "word"}
    env = "".join(f"DEEPSEEK_{name}={value}\n" for name, value in (wanted | others).items())
    assert resync(bench, env) == {f"DEEPSEEK_{name}": value for name, value in wanted.items()}
    bench.declare('hosts.a.secrets = { DEEPSEEK_API_KEY = "OWN" }')
    own = resync(bench, env + "OWN=mine")
    assert own["DEEPSEEK_API_KEY"] == "mine" and "DEEPSEEK_API_KEY_2" not in own
