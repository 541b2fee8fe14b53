"""A client of the Desktop or TUI backend, for Hermes's Python: rpc_client.py URL|tui PROFILE=PROMPT..."""

import itertools
import json
import subprocess
import sys

from websockets.sync.client import connect

if sys.argv[1] == "tui":
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    backend = subprocess.Popen([sys.executable, "-m", "tui_gateway.entry"], **pipes)
    send, receive, close = (
        lambda text: backend.stdin.write(text + "\n"),
        backend.stdout.readline,
        backend.kill,
    )
else:
    socket = connect(sys.argv[1], proxy=None)
    send, receive, close = socket.send, socket.recv, socket.close
numbers = itertools.count(1)


def wait_for(wanted):
    while not wanted(message := json.loads(receive())):
        pass
    return message


def request(method, **params):
    number = next(numbers)
    send(json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}))
    return wait_for(lambda message: message.get("id") == number)["result"]


try:
    for turn in sys.argv[2:]:
        profile, _, prompt = turn.partition("=")
        session = request("session.create", profile=profile)["session_id"]
        request("prompt.submit", session_id=session, text=prompt)
        done = wait_for(lambda message: message.get("params", {}).get("type") == "message.complete")
        print(json.dumps(done["params"]["payload"]["text"]))
finally:
    close()
