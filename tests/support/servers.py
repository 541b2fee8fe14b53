"""Hermes's long-running processes."""

import contextlib
import json
import os
import signal
import socket
import subprocess

import httpx

from tests.support import tools
from tests.support.bench import eventually, free_port, run

KEY = "0123456789abcdef0123456789abcdef"


def is_0_19():
    return not list(tools.hermes_environment().glob("lib/*/site-packages/tools/terminal_scope.py"))


@contextlib.contextmanager
def _listening(bench, port, arguments, env):
    log = bench.folder / f"hermes-{port}.log"
    with open(log, "w") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        process = subprocess.Popen(
            ["hermes", *arguments], **streams, env=os.environ | env, start_new_session=True
        )

    def answers():
        assert process.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        eventually(answers, 60)
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def converse(address, *turns, env=None):
    """One new session for each "PROFILE=PROMPT". Gives the answers."""
    client = [tools.hermes_environment() / "bin/python", tools.ROOT / "tests/support/rpc_client.py"]
    result = run([*client, address, *turns], env)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


@contextlib.contextmanager
def serve(bench, *before):
    """The Desktop app's backend. Gives its address for `converse`."""
    port = free_port()
    arguments = [*before, "serve", "--port", str(port), *(["--isolated"] if before else [])]
    with _listening(bench, port, arguments, {"HERMES_DASHBOARD_SESSION_TOKEN": KEY}):
        yield f"ws://127.0.0.1:{port}/api/ws?token={KEY}"


class Gateway:
    """A gateway's API server, which stands for any messaging platform."""

    def __init__(self, port):
        headers = {"Authorization": f"Bearer {KEY}"}
        self.http = httpx.Client(
            base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=120, trust_env=False
        )

    def say(self, text, profile=None):
        prefix = f"/p/{profile}" if profile else ""
        body = {"model": "hermes-agent", "messages": [{"role": "user", "content": text}]}
        response = self.http.post(f"{prefix}/v1/chat/completions", json=body)
        assert response.status_code == 200, response.text
        return response.json()["choices"][0]["message"]["content"]

    def say_and_answer(self, text, choice, profile=None):
        """Gives the approval that was asked for, and the final answer."""
        runs = f"/p/{profile}/v1/runs" if profile else "/v1/runs"
        started = self.http.post(runs, json={"input": text})
        assert started.is_success, started.text
        run, asked = f"{runs}/{started.json()['run_id']}", None
        with self.http.stream("GET", f"{run}/events") as stream:
            for line in stream.iter_lines():
                event = json.loads(line[5:]) if line.startswith("data:") else {}
                if event.get("event") == "approval.request":
                    asked = event
                    assert self.http.post(f"{run}/approval", json={"choice": choice}).is_success
                elif event.get("event") in ("run.completed", "run.failed"):
                    return asked, event.get("output") or event.get("error")
        raise AssertionError("the run gave no answer")


@contextlib.contextmanager
def gateway(bench, *before):
    port = free_port()
    folder = bench.profile(before[-1]) if before else bench.hermes_root
    with open(folder / "config.yaml", "a") as config:
        config.write(f"platforms: {{api_server: {{enabled: true, extra: {{key: '{KEY}', port: {port}}}}}}}\n")
    with _listening(bench, port, [*before, "gateway", "run"], {}):
        server = Gateway(port)
        with server.http:
            yield server
