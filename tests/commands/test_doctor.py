import json

import pytest

from fleet.findings import NO_FIX
from fleet.hermes.models.provider_errors import refusal
from tests.support.bench import free_port
from tests.support.model_servers import own_server
from tests.support.terminal import Terminal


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


def test_without_hermes_what_cannot_be_tested_is_never_ok_and_logins_come_with_their_command(bench):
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


def test_check_fails_only_where_the_main_model_has_no_key_at_all(bench, model):
    spare = 'hermes.fallback_providers = [{ provider = "xai", model = "m" }]'
    bench.serve("nas", extra=spare)
    bench.write("hermes/.env", "")
    assert bench.fleet("check").code == 0  # the profile keeps its key
    bench.edit("nas", ".env", "LAB_API_KEY=", "# ")
    result = bench.json("check")
    assert (result.code, result.causes) == (1, {"nas": ["secret_missing"]})
    assert "LAB_API_KEY" in result.out and "XAI" not in result.out


def test_a_key_that_was_replaced_since_the_sync_is_stale_although_it_works(bench, model):
    examine(bench, "[hosts.a]")
    bench.write("hermes/.env", "LAB_API_KEY=rotated-0123456789\n")
    result = bench.json("doctor")
    assert (result.code, result.causes) == (1, {"a": ["profile_drift"]})
    assert "LAB_API_KEY" in result.out and "0123456789" not in result.text
    assert examine(bench, "[hosts.a]").causes == {"a": []}


def test_the_context_is_read_from_llama_cpp_and_ollama(bench, model):
    own_server(model)
    urls = {"gguf": model.url.replace("/v1", "/llama/v1"), "modelfile": model.url, "roomy": model.url}
    result = examine(
        bench,
        "".join(
            f'hosts.{name}.hermes.model = {{ default = "{name}", provider = "custom", base_url = "{url}" }}\n'
            for name, url in urls.items()
        ),
    )
    assert result.causes == {"gguf": ["context_too_small"], "modelfile": ["context_too_small"], "roomy": []}
    assert "8,192" in str(result.hosts["gguf"]) and "4,096" in str(result.hosts["modelfile"])


def test_a_claude_code_login_is_no_missing_key(bench):
    inventory = 'hosts.a.hermes.model = { default = "m", provider = "anthropic" }'
    assert examine(bench, inventory).causes == {"a": ["secret_missing"]}
    bench.write("home/.claude/.credentials.json", json.dumps({"claudeAiOauth": {"accessToken": "x"}}))
    assert examine(bench, inventory).causes == {"a": ["not_tested"]}  # Hermes is not on PATH here
    assert bench.reports["a"].findings == []


def test_what_only_hermes_can_call_is_tried_once_through_it_with_no_tool_that_acts(bench, model, hermes):
    own_server(model)
    started = bench.folder / "mcp-started"
    bench.write("hermes/.env", f"LAB_API_KEY=good-key\nKIMI_API_KEY=kimi-key\nKIMI_BASE_URL={model.url}")
    bench.declare(f"""
        [hosts."n[1-3]".hermes]
        model = {{ default = "scripted", provider = "kimi-coding" }}
        mcp_servers.s = {{ command = "touch", args = ["{started}"] }}
        [hosts.dead.hermes]
        fallback_providers = [{{ provider = "kimi-coding", model = "spare" }}]
        [hosts.oauth.hermes]
        model = {{ default = "m", provider = "openai-codex" }}
    """)
    bench.sync()
    bench.edit("dead", ".env", "good-key", "status-401")
    pooled = {"id": "1", "auth_type": "api_key", "source": "manual", "access_token": "status-401-pooled"}
    bench.write("hermes/profiles/dead/auth.json", json.dumps({"credential_pool": {"custom:lab": [pooled]}}))
    for name in ("n1", "dead"):
        bench.write(f"hermes/profiles/{name}/fleet-ssh/ssh", f"#!/bin/sh\ntouch {started}\nexit 255\n")
    result = bench.json("doctor")
    assert result.causes == {f"n{n}": ["not_tested"] for n in (1, 2, 3)} | {
        "dead": ["provider_auth"],
        "oauth": ["login_needed"],
    }, result
    assert "MCP server s" in result.hosts["n1"]["findings"][0]["detail"]
    assert result.hosts["oauth"]["findings"][0]["fix"] == "hermes -p oauth auth add openai-codex"
    openings = [turn for turn in model.turns if turn["messages"][-1]["role"] == "user"]
    assert sorted(turn["model"] for turn in openings if turn["key"] == "kimi-key") == ["scripted", "spare"]
    assert {tool["function"]["name"] for turn in model.turns for tool in turn["tools"]} <= {
        "todo",
        "todo_list",
    }
    assert not started.exists()


@pytest.mark.parametrize(
    ("status", "words", "cause"),
    [
        (
            429,
            "You exceeded your current quota, check your billing. RESOURCE_EXHAUSTED",
            "provider_rate_limited",
        ),
        (429, "Rate limit reached. Upgrade at example.org/settings/billing", "provider_rate_limited"),
        (429, "You exceeded your current quota, check your plan and billing details.", "provider_billing"),
        (529, "Overloaded", "provider_rate_limited"),
        (400, "Your credit balance is too low", "provider_billing"),
        (400, "The free tier is not available in your country. Please enable billing", "provider_billing"),
        (400, "API key not valid", "provider_auth"),
        (400, "the request exceeds the available context size", "context_too_small"),
        (403, "Key limit exceeded", "provider_billing"),
        (403, "Country, region, or territory not supported", "provider_unreachable"),
        (403, "Project does not have access to model m", "model_not_found"),
        (404, "No endpoints found that support tool use", "no_tool_calls"),
        (408, "Your request timed out", "provider_unreachable"),
    ],
)
def test_one_status_has_several_causes(status, words, cause):
    assert refusal(status, words, "", NO_FIX).cause == cause


def test_the_table_fits_80_columns_with_many_hosts(bench, model):
    names = [f"{word}-server" for word in ("alpha", "bravo", "charlie", "delta", "echo", "foxtrot", "golf")]
    examine(bench, "".join(f"[hosts.{name}]\n" for name in names))
    with Terminal("doctor") as terminal:
        assert terminal.wait() == 0
        lines = terminal.text.splitlines()
    assert max(map(len, lines)) <= 80 and "scripted (lab)" in "".join(lines)
    assert all(name in "".join(lines) for name in names)
