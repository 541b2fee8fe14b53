"""A scripted model endpoint: the only part of the tests that is not the real thing.

A prompt `RUN command` gets a terminal call and `CALL tool {json}` any other; the tool's result
comes back as the answer. `TURNS` scripts several rounds of calls.
A key `status-401-...` gets that status, and the model's name picks the rest.
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def call(tool, **arguments):
    return f"CALL {tool} {json.dumps(arguments)}"


def turns(*rounds):
    """A prompt for several rounds. Each is one `call`, or a list of them to make at once."""
    return "TURNS " + json.dumps([each if isinstance(each, list) else [each] for each in rounds])


class Model(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.replies = []  # some words and a `call` for each of the next requests, whatever the prompt is
        self.before_round = lambda number: None
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()

    @property
    def turns(self):
        return [request for request in self.requests if request.get("tools")]

    @property
    def results(self):
        """What each tool gave in the last conversation."""
        return [message["content"] for message in self.turns[-1]["messages"] if message["role"] == "tool"]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def _send(self, status, body, kind="application/json", **headers):
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {"Content-Type": kind, "Content-Length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def _stream(self, *events):
        self._send(
            200,
            "".join(f"data: {json.dumps(event)}\n\n" for event in events) + "data: [DONE]\n\n",
            "text/event-stream",
        )

    def do_GET(self):
        if self.path != "/v1/models":
            return self._send(404, "")
        return self._send(
            200,
            {"data": [{"id": "small", "max_model_len": 8192}, {"id": "scripted", "max_model_len": 128000}]},
        )

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        key = self.headers.get("x-api-key") or self.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.path not in ("/v1/chat/completions", "/v1/messages", "/v1/responses"):
            return self._send(404, "404 page not found", "text/plain")
        self.server.requests.append(request | {"key": key, "path": self.path, "headers": dict(self.headers)})
        if status := re.match(r"status-(\d+)", key):
            return self._send(
                int(status[1]), {"error": {"message": f"No luck with {key}"}}, Location="/elsewhere"
            )
        match request["model"], self.path:
            case "absent", _:
                return self._send(404, {"error": {"message": "The model `absent` does not exist"}})
            case "silent", _:
                return self.server.closing.wait()
            case "website", _:
                return self._send(200, "<html>Welcome</html>", "text/html")
            case _, "/v1/messages":
                return self._stream(
                    {"type": "content_block_start", "content_block": {"type": "tool_use", "name": "ping"}}
                )
            case _, "/v1/responses":
                return self._stream(
                    {"type": "response.output_item.added", "item": {"type": "function_call", "name": "ping"}}
                )
        if request.get("tools"):
            self.server.before_round(sum(message["role"] == "assistant" for message in request["messages"]))
        message = _reply(request)
        if request.get("tools") and self.server.replies:
            words, text = self.server.replies.pop(0)
            message = _calls([text.split(" ", 2)[1:]], len(request["messages"])) | {"content": words}
        finish = "tool_calls" if "tool_calls" in message else "stop"
        head = {"id": "scripted", "created": 0, "model": request["model"]}
        if not request.get("stream"):
            return self._send(
                200, head | {"choices": [{"index": 0, "message": message, "finish_reason": finish}]}
            )
        return self._stream(
            head | {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
            head | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
        )


def _reply(request):
    last = request["messages"][-1]
    text = last["content"] if isinstance(last["content"], str) else json.dumps(last["content"])
    if not request.get("tools") or request["model"] == "wordy":
        return {"role": "assistant", "content": "Fine."}
    if calls := _next_round(request["messages"]):
        return _calls([text.split(" ", 2)[1:] for text in calls], len(request["messages"]))
    if last["role"] == "tool":
        return {"role": "assistant", "content": f"Result: {text}"}
    if wish := re.search(r"(?ms)^RUN (.*)", text):  # cron puts a preface before it
        name, arguments = "terminal", json.dumps({"command": wish[1]})
    elif text.startswith("CALL "):
        _, name, arguments = text.split(" ", 2)
    elif "ping tool" in text:
        name, arguments = "ping", '{"ready": true}'
    else:
        return {"role": "assistant", "content": f"You said: {text}"}
    return _calls([(name, arguments)], len(request["messages"]))


def _next_round(messages):
    for start, message in reversed(list(enumerate(messages))):
        if message["role"] == "user":
            script = re.search(r"TURNS (\[.*\])", str(message["content"]))
            done = sum(each["role"] == "assistant" for each in messages[start:])
            return next(iter(json.loads(script[1])[done:]), None) if script else None
    return None


def _calls(calls, serial):
    made = [
        {
            "index": n,
            "id": f"call_{serial}_{n}",
            "type": "function",
            "function": {"name": name, "arguments": arguments},
        }
        for n, (name, arguments) in enumerate(calls)
    ]
    return {"role": "assistant", "content": None, "tool_calls": made}
