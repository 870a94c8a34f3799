"""Every example, run through the providers' real clients against a scripted server on this machine.

With VEYYON_MODEL_URL set to an OpenAI-compatible base URL, the frameworks' examples also run on that model.
"""

import json
import os
import re
import subprocess
import sys
import threading
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted((ROOT / "bindings-python/examples").glob("*.py"))
BLOCKS = {
    f"{page.name}:{number}": code
    for page in sorted([ROOT / "README.md", *(ROOT / "docs").glob("*.md")])
    if page.exists()
    for number, code in enumerate(re.findall(r"^```python\n(.*?)^```", page.read_text(), re.M | re.S), 1)
}


def scripted(request):
    """Writes the file and stops, then completes the goal when it is continued."""
    messages = request["messages"]
    assert "<veyyon-state>" not in json.dumps(messages)
    calls = [call["id"] for message in messages for call in message.get("tool_calls") or ()]
    assert calls == [message["tool_call_id"] for message in messages if message["role"] == "tool"]
    if messages[-1]["role"] == "tool":
        message = {"content": "Done."}
    else:
        name, args = ("goal", {"op": "complete"}) if calls else ("write", {"path": "hello.txt", "text": "hi"})
        function = {"name": name, "arguments": json.dumps(args)}
        message = {
            "content": None,
            "tool_calls": [{"id": f"c{len(calls)}", "type": "function", "function": function}],
        }
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **message}}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    return {
        "id": "r",
        "object": "chat.completion",
        "created": 1,
        "model": "m",
        "choices": [choice],
        "usage": usage,
    }


@pytest.fixture
def serve():
    servers = []

    def serve(respond):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.dumps(respond(json.loads(self.rfile.read(int(self.headers["content-length"])))))
                self.send_response(200)
                self.send_header("content-type", "application/json")
                self.end_headers()
                self.wfile.write(body.encode())

        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=[0.01], daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}/v1"

    yield serve
    for server in servers:
        server.shutdown()


def run(code, url, folder):
    environment = {**os.environ, "OPENAI_BASE_URL": url, "OPENAI_API_KEY": "none"}
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env=environment, input="", capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("name", BLOCKS)
def test_docs(name, serve, tmp_path):
    run(BLOCKS[name], serve(scripted), tmp_path)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda it: it.stem)
def test_example(example, serve, tmp_path):
    assert len(example.read_text().splitlines()) < 30
    assert run(example.read_text(), serve(scripted), tmp_path) == "Done.\ncomplete, 440 tokens\n"
    assert (tmp_path / "hello.txt").read_text() == "hi"


@pytest.mark.skipif("VEYYON_MODEL_URL" not in os.environ, reason="set VEYYON_MODEL_URL to use a real model")
@pytest.mark.parametrize("example", EXAMPLES, ids=lambda it: it.stem)
def test_real_model(example, serve, tmp_path):
    responses = []

    def forward(request):
        body = json.dumps({**request, "max_tokens": 50, "temperature": 0}).encode()
        url = os.environ["VEYYON_MODEL_URL"].rstrip("/") + "/chat/completions"
        with urllib.request.urlopen(
            urllib.request.Request(url, body, {"content-type": "application/json"})
        ) as reply:
            responses.append(json.load(reply))
        return responses[-1]

    # A small model needs to be told which tool to use.
    code = example.read_text().replace("Write hi to hello.txt", "Call the write function with path hello.txt")
    last_line = run(code.replace("5000", "1500"), serve(forward), tmp_path).splitlines()[-1]
    usages = [it["usage"] for it in responses]
    billed = sum(
        it["total_tokens"] - it.get("prompt_tokens_details", {}).get("cached_tokens", 0) for it in usages
    )
    calls = [
        call["function"]["name"]
        for it in responses
        for call in it["choices"][0]["message"].get("tool_calls") or ()
    ]
    print(f"{last_line}; {len(responses)} responses; calls: {calls}")
    assert re.fullmatch(f"(complete|paused|budget-limited|dropped), {billed} tokens", last_line)
