"""The scripted model as llama.cpp and Ollama serve it, and as one that obeys doctor's prompt in Hermes."""

import io
import json

from tests.support.model import _Handler


def own_server(model):
    """Models `gguf`, `modelfile` and `roomy` state their context as those servers do."""
    model.RequestHandlerClass = _OwnServer
    return model


class _OwnServer(_Handler):
    def do_GET(self):
        if self.path == "/llama/v1/models":
            listed = {"id": "gguf", "owned_by": "llamacpp", "meta": {"n_ctx_train": 131072}}
            return self._send(200, {"data": [listed]})
        if self.path == "/llama/props":
            return self._send(200, {"model_alias": "gguf", "default_generation_settings": {"n_ctx": 8192}})
        return super().do_GET()

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/api/show":
            parameters = "stop  <end>\nnum_ctx  4096" if request.get("model") == "modelfile" else ""
            return self._send(200, {"parameters": parameters, "model_info": {"x.context_length": 131072}})
        last = request.get("messages", [{}])[-1]
        if request.get("tools") and "your todo tool" in str(last.get("content")):
            last["content"] = f"CALL {request['tools'][0]['function']['name']} {{}}"
        body = json.dumps(request).encode()
        self.path = self.path.removeprefix("/llama")
        self.headers.replace_header("Content-Length", str(len(body)))
        self.rfile = io.BytesIO(body)
        return super().do_POST()
