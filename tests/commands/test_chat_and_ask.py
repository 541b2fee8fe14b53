"""`fleet chat` and `fleet ask`, with real Hermes."""

import shlex
import signal

from tests.support.bench import entry, eventually, free_port
from tests.support.terminal import Terminal


def test_chat_hands_over_to_hermes_with_its_arguments(bench, hermes):
    server = bench.serve("nas")
    result = bench.fleet("chat", "NAS", "--", "-Q", "-q", "RUN echo on-$(hostname)")
    assert result.code == 0 and "on-nas" in result.out and server.logins == 1


def test_chat_syncs_its_own_host_when_the_inventory_has_changed(bench, hermes, model):
    bench.serve("other", "nas")
    bench.declare('[defaults]\nnotes = "Mind the cat."\n' + bench.inventory.read_text())
    result = bench.fleet("chat", "nas", "--", "-Q", "-q", "hello")
    assert result.code == 0 and "nas was updated" in result.err
    assert "Mind the cat." in str(model.turns[-1]["messages"])
    assert bench.sync() == {"other": "updated", "nas": "unchanged"}


def test_chat_refuses_with_the_fix(bench, hermes, model):
    bench.serve(
        "nas", "lost", extra='cwd = "/no/where"\n' + entry("asleep", free_port(), extra="optional = true")
    )
    bench.edit("nas", ".env", "ENV=ssh", "ENV=local")
    for name, code, words in (
        ("nas", 1, "fleet sync --force nas"),
        ("lost", 1, "mkdir -p /no/where"),
        ("asleep", 1, "refused"),
        ("nsa", 2, "Did you mean nas?"),
    ):
        result = bench.fleet("chat", name, "--", "-Q", "-q", "hello")
        assert result.code == code and words in result.err
    assert model.requests == []


def test_each_containers_own_agent_answers_and_a_dead_host_costs_nothing(bench, hermes, model, containers):
    bench.declare(
        "".join(entry(name, containers.start(name).port) for name in ("one", "two"))
        + entry("dead", free_port())
    )
    bench.sync()
    result = bench.json("ask", "*", "RUN echo on-$(hostname)")
    assert (result.code, result.causes) == (1, {"one": [], "two": [], "dead": ["refused"]})
    for name in ("one", "two"):
        answer = result.hosts[name]["answer"]
        assert answer.startswith("Result: ") and answer.endswith("}") and f"on-{name}" in answer
    assert result.hosts["dead"]["answer"] is None and len(model.turns) == 4


def test_a_prompt_is_never_an_option_and_the_conversation_can_be_carried_on(bench, hermes, model):
    bench.serve("nas")
    result = bench.fleet("ask", "nas", "--", "--yolo")
    assert result.out.startswith("== nas\nYou said: --yolo\n")
    command = shlex.split(next(line for line in result.out.splitlines() if "--resume" in line))
    assert bench.fleet(*command[1:], "-Q", "-q", "again").code == 0
    assert [message["content"] for message in model.turns[-1]["messages"] if message["role"] == "user"] == [
        "--yolo",
        "again",
    ]


def test_a_flagged_command_is_refused_without_waiting_for_an_approval(bench, hermes):
    server = bench.serve("nas", extra="hermes.approvals.timeout = 3600")
    (server.home / "data").mkdir()
    result = bench.json(
        "ask", "nas", "--allow-changes", f"RUN rm -rf {server.home}/data", env={"HERMES_YOLO_MODE": "1"}
    )
    assert "approval" in result.hosts["nas"]["answer"] and (server.home / "data").exists()


def test_answers_are_rendered_in_a_terminal(bench, hermes):
    bench.serve("nas")
    with Terminal("ask", "nas", "**tank** on <pool> and `a<b`") as terminal:
        assert terminal.wait() == 0 and "You said: tank on <pool> and a<b" in terminal.text


def test_a_provider_error_fails_the_host_with_its_cause(bench, hermes):
    bench.write("hermes/.env", "LAB_API_KEY=status-401-hunter2")
    bench.serve("nas")
    result = bench.json("ask", "nas", "hello")
    assert (result.causes, result.hosts["nas"]["answer"]) == ({"nas": ["provider_auth"]}, None)
    assert "hunter2" not in result.text


def test_a_profile_without_a_model_says_so(bench, hermes):
    bench.write("hermes/config.yaml", "")
    bench.serve("nas")
    assert bench.json("ask", "nas", "hello").causes == {"nas": ["no_model"]}


def test_a_deadline_and_ctrl_c_end_the_agents(bench, hermes, model):
    bench.serve("nas", extra='hermes.model.default = "silent"')
    late = bench.json("ask", "nas", "hello", "--timeout", 20)
    assert late.causes == {"nas": ["timeout"]} and late.hosts["nas"]["session"]
    model.requests.clear()
    job = bench.spawn("ask", "nas", "hello")
    eventually(lambda: model.turns, 90)
    job.send_signal(signal.SIGINT)
    job.communicate()
    assert job.returncode == 130 and not [line for line in bench.processes() if "--query" in line]
