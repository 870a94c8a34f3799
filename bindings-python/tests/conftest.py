import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "1"
os.environ["LANGSMITH_TRACING"] = "false"
os.environ["PYDANTIC_AI_NO_BANNER"] = "1"


@pytest.fixture
def config(tmp_path):
    return {"workspace": str(tmp_path), "tools": {"bash": "shell", "read": "read", "write": "write"}}


@pytest.fixture
def ran():
    """What the tools did, in order."""
    return []


@pytest.fixture
def tools(tmp_path, ran):
    def read(path: str) -> str:
        """Reads a file."""
        ran.append(f"read {path}")
        return f"the text of {path}"

    def write(path: str, text: str = "") -> str:
        """Writes a file."""
        ran.append(f"write {path}")
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
        return "written"

    def deploy(to: str) -> str:
        """A tool that the config does not declare."""
        ran.append(f"deploy {to}")
        return f"deployed to {to}"

    return [read, write, deploy]


def completion(request, step, reports_usage):
    """A reply, or calls as `(id, name, arguments)`, in the form that the request asks for."""
    messages = request["messages"]
    assert "<veyyon-state>" not in json.dumps(messages)
    calls = [call["id"] for message in messages for call in message.get("tool_calls") or ()]
    assert calls == [message["tool_call_id"] for message in messages if message["role"] == "tool"]
    message = {"role": "assistant", "content": step if isinstance(step, str) else None}
    if not isinstance(step, str):
        message["tool_calls"] = [
            {"index": at, "id": id, "type": "function", "function": {"name": name, "arguments": args}}
            for at, (id, name, args) in enumerate(step)
        ]
    streamed = request.get("stream")
    choice = {"index": 0, "finish_reason": "stop", "delta" if streamed else "message": message}
    kind = "chat.completion.chunk" if streamed else "chat.completion"
    body = {"id": f"r{len(messages)}", "object": kind, "created": 1, "model": "m", "choices": [choice]}
    if reports_usage and (not streamed or request.get("stream_options", {}).get("include_usage")):
        body["usage"] = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    if streamed:
        return "text/event-stream", f"data: {json.dumps(body)}\n\ndata: [DONE]\n\n"
    return "application/json", json.dumps(body)


@pytest.fixture
def serve():
    """Starts an OpenAI-compatible server on this machine, and gives its base URL."""
    servers = []

    def serve(respond, reports_usage=True):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["content-length"])))
                kind, body = completion(request, respond(request), reports_usage)
                self.send_response(200)
                self.send_header("content-type", kind)
                self.end_headers()
                self.wfile.write(body.encode())

        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=[0.01], daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}/v1"

    yield serve
    for server in servers:
        server.shutdown()
