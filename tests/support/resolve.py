"""Run by Hermes's Python, after a line that sets FOLDERS: what the model resolves to in each profile."""

import json
import os
import socket
from pathlib import Path

from agent import vertex_adapter
from hermes_cli.env_loader import load_hermes_dotenv
from hermes_cli.runtime_provider import resolve_runtime_provider


def refuse(*arguments, **options):
    raise OSError("this test has no network")


def resolve(folder):
    os.environ["HERMES_HOME"] = folder
    load_hermes_dotenv(hermes_home=folder)
    # Vertex's resolver would fetch a token from Google, so only its region and project are read.
    if "provider: vertex" in Path(folder, "config.yaml").read_text():
        project = vertex_adapter._resolve_project_override()
        return {"provider": "vertex", "region": vertex_adapter._resolve_region(), "project": project}
    try:
        runtime = resolve_runtime_provider()
    except Exception as error:
        return {"error": str(error)}
    return {key: runtime.get(key) for key in ("provider", "base_url", "api_key", "api_mode", "region")}


socket.socket.connect = socket.getaddrinfo = refuse
answer = []
for folder in FOLDERS:  # noqa: F821
    # A process for each, since Hermes keeps what it has read.
    reader, writer = os.pipe()
    if os.fork() == 0:
        try:
            os.write(writer, json.dumps(resolve(folder)).encode())
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        answer.append(json.load(pipe))
    os.wait()
