import json

import pytest

from tests.support.bench import free_port


def examine(bench, inventory, *options):
    bench.declare(inventory)
    bench.sync()
    return bench.json("doctor", *options)


def test_one_request_covers_every_profile_with_the_same_settings(bench, model):
    result = examine(bench, '[hosts."n[1-20]"]\n[hosts.gate]\nprofile = false')
    assert result.code == 0 and {host["status"] for host in result.hosts.values()} == {"ok"}
    assert [(request["key"], request["model"]) for request in model.requests] == [
        ("good-key-0123456789", "scripted")
    ]


@pytest.mark.parametrize(
    ("status", "cause", "code"),
    [
        (401, "provider_auth", 1),
        (403, "provider_auth", 1),
        (402, "provider_billing", 1),
        (400, "model_not_found", 1),
        (429, "provider_rate_limited", 0),
        (503, "provider_unreachable", 1),
        (307, "provider_unreachable", 1),
    ],
)
def test_each_refusal_has_its_cause_and_never_shows_the_key(bench, model, status, cause, code):
    bench.write("hermes/.env", f"LAB_API_KEY=status-{status}-hunter2")
    result = examine(bench, "[hosts.a]")
    assert (result.causes, result.code) == ({"a": [cause]}, code)
    assert "hunter2" not in result.text and result.hosts["a"]["findings"][0]["fix"]


def test_faults_of_the_model_and_the_url(bench, model):
    models = {
        "absent": "model_not_found",
        "wordy": "no_tool_calls",
        "silent": "provider_unreachable",
        "website": "provider_unreachable",
    }
    inventory = (
        "".join(f'hosts.{name}.hermes.model.default = "{name}"\n' for name in models)
        + f"""
        hosts.stated.hermes.model.context_length = 32000
        hosts.listed.hermes.model = {{ default = "small", provider = "custom", base_url = "{model.url}" }}
        hosts.stopped.hermes.providers.lab.api = "http://127.0.0.1:{free_port()}/v1"
        hosts.mistyped.hermes.providers.lab.api = "{model.url}/oops"
        hosts.keyless.hermes.providers.lab.key_env = "NOT_SET"
    """
    )
    rest = {
        "stated": "context_too_small",
        "listed": "context_too_small",
        "stopped": "provider_unreachable",
        "mistyped": "provider_unreachable",
        "keyless": "secret_missing",
    }
    assert examine(bench, inventory, "--timeout", 2).causes == {
        name: [cause] for name, cause in (models | rest).items()
    }


def test_a_working_fallback_does_not_hide_a_dead_primary_and_each_gets_its_own_key(bench, model):
    bench.write("hermes/.env", "LAB_API_KEY=status-401\nSPARE_KEY=spare\nOPENAI_API_KEY=not-theirs")
    result = examine(
        bench,
        f"""
        [hosts.a.hermes]
        providers.spare = {{ api = "{model.url}", key_env = "SPARE_KEY" }}
        providers.open = {{ api = "{model.url}" }}
        fallback_providers = [
            {{ provider = "spare", model = "second" }}, {{ provider = "open", model = "third" }},
        ]
    """,
    )
    assert result.causes == {"a": ["provider_auth"]}
    assert {request["model"]: request["key"] for request in model.requests} == {
        "scripted": "status-401",
        "second": "spare",
        "third": "",
    }


@pytest.mark.parametrize(
    ("transport", "path", "header"),
    [
        ("anthropic_messages", "/v1/messages", "x-api-key"),
        ("codex_responses", "/v1/responses", "authorization"),
    ],
)
def test_other_transports(bench, model, transport, path, header):
    assert examine(bench, f'hosts.a.hermes.providers.lab.transport = "{transport}"').causes == {"a": []}
    (request,) = model.requests
    assert request["path"] == path and header in map(str.lower, request["headers"])


def test_a_built_in_provider_goes_to_the_url_that_came_with_its_key(bench, model):
    bench.write("hermes/config.yaml", "model: {default: m, provider: deepseek}")
    bench.write("hermes/.env", f"DEEPSEEK_API_KEY=deep\nDEEPSEEK_BASE_URL={model.url}")
    assert examine(bench, "[hosts.a]").causes == {"a": []} and model.requests[0]["key"] == "deep"


def test_it_is_the_profiles_own_settings_that_are_tried(bench, model):
    examine(bench, "[hosts.a]\n[hosts.b]")
    bench.edit("a", ".env", "good-key", "status-401")
    assert bench.json("doctor").causes == {"a": ["provider_auth"], "b": []}


def test_what_cannot_be_tested_is_never_ok_and_logins_come_with_their_command(bench):
    result = examine(
        bench,
        """
        hosts.empty = {}
        hosts.cloud.hermes.model = { default = "m", provider = "bedrock" }
        hosts.oauth.hermes.model = { default = "m", provider = "nous" }
        hosts.oauth.hermes.mcp_servers.valet = { url = "https://mcp.example", auth = "oauth" }
    """,
    )
    assert result.causes == {
        "empty": ["no_model"],
        "cloud": ["not_tested"],
        "oauth": ["login_needed", "login_needed"],
    }
    assert [f["fix"] for f in result.hosts["oauth"]["findings"]] == [
        "hermes -p oauth auth add nous",
        "hermes -p oauth mcp login valet",
    ]
    bench.write("hermes/profiles/oauth/auth.json", json.dumps({"providers": {"nous": {"access_token": "x"}}}))
    bench.write("hermes/profiles/oauth/mcp-tokens/valet.json", "{}")
    assert bench.json("doctor", "oauth").causes == {"oauth": ["not_tested", "not_tested"]}


def test_check_spends_no_tokens(bench, model):
    bench.serve("nas")
    assert bench.fleet("check").code == 0 and model.requests == []


def test_a_bad_port_or_proxy_is_a_finding(bench, model):
    expected = {"a": ["provider_unreachable"]}
    assert examine(bench, 'hosts.a.hermes.providers.lab.api = "http://127.0.0.1:99999/v1"').causes == expected
    examine(bench, "[hosts.a]")
    for scheme in ("socks", "socks5"):
        assert (
            bench.json("doctor", env={"ALL_PROXY": f"{scheme}://127.0.0.1:9", "NO_PROXY": ""}).causes
            == expected
        )
