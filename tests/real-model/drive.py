"""Runs a goal on the local model, through a relay that keeps the server's own usage reports.

Usage: drive.py PORT [VEYYON_BINARY]. With no binary, the goal runs through the LangChain adapter.
"""

import json
import logging.handlers
import os
import re
import subprocess
import sys
import tempfile
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

MODEL = "SmolLM2-360M-Instruct"
TYPED = ["/goal budget 3000", "/goal set Call the read function with path notes.txt"]
# Complete, budget, no progress, loop and turn limit; or paused or dropped by the model.
ENDED_BY_ITSELF = {0, 3, 4, 5, 6, 8, 9}

charges: list[int] = []


class Relay(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        server = HTTPConnection("127.0.0.1", int(sys.argv[1]))
        body = self.rfile.read(int(self.headers["Content-Length"]))
        server.request("POST", self.path, body, {"Content-Type": "application/json"})
        response = server.getresponse()
        self.send_response_only(response.status)
        self.send_header("Content-Type", response.headers["Content-Type"])
        self.end_headers()
        for line in response:
            if line.startswith(b"data: {") and (usage := json.loads(line[6:]).get("usage")):
                cached = usage.get("prompt_tokens_details", {}).get("cached_tokens", 0)
                charges.append(usage["total_tokens"] - cached)
            self.wfile.write(line)


def terminal(url: str, workspace: str) -> tuple[int, int]:
    """Gives the number of calls through the gate, and the meter."""
    with tempfile.TemporaryDirectory() as home:
        run = subprocess.run(
            [Path(sys.argv[2]).resolve(), "--model", MODEL, "--context-window", "8192", "--base-url", url],
            input="".join(f"{line}\n" for line in TYPED),
            cwd=workspace,
            env={"HOME": home, "PATH": os.environ["PATH"]},
            stdout=subprocess.PIPE,
            text=True,
            timeout=1200,
            check=False,
        )
    print(run.stdout)
    assert run.returncode in ENDED_BY_ITSELF, f"the run ended in an error: exit code {run.returncode}"
    calls = re.findall(r"^● (?:read|write|bash) ", run.stdout, re.MULTILINE)
    return len(calls), int(re.findall(r"^Goal .* Tokens: (\d+)\.", run.stdout, re.MULTILINE)[-1])


def langchain(url: str, workspace: str) -> tuple[int, int]:
    """Gives the number of calls through the gate, and the meter."""
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI

    import veyyon

    decisions = logging.handlers.BufferingHandler(capacity=10_000)
    logging.getLogger("veyyon").addHandler(decisions)
    logging.getLogger("veyyon").setLevel(logging.INFO)
    sandboxes = []

    def read(path: str) -> str:
        """Reads a file."""
        sandboxes.append(veyyon.current_sandbox())
        return Path(workspace, path).read_text()

    guard = veyyon.langchain.Middleware(
        {"workspace": workspace, "tools": {"read": "read"}}, ask=lambda _: None
    )
    model = ChatOpenAI(model=MODEL, base_url=url, api_key="none", streaming=True, timeout=600)
    agent = create_agent(model, [read], middleware=[guard])
    state = {"messages": []}
    for line in TYPED:
        state = agent.invoke({**state, "messages": [line]})
    lines = [record.getMessage() for record in decisions.buffer]
    goal = guard.view(state).goal
    print(*lines, f"Goal {goal.status} ({goal.stop_reason}). Turns: {goal.turns}.", sep="\n")
    assert goal.status != "active" and goal.stop_reason != "errors", "the run did not end by itself"
    allowed = sum(line.startswith("allow 'read'") for line in lines)
    assert all(sandboxes) and len(sandboxes) <= allowed, "a call ran that the gate had not released"
    return len(sandboxes), goal.tokens_used


def main() -> None:
    relay = HTTPServer(("127.0.0.1", 0), Relay)
    threading.Thread(target=relay.serve_forever, daemon=True).start()
    host = terminal if sys.argv[2:] else langchain
    with tempfile.TemporaryDirectory() as workspace:
        Path(workspace, "notes.txt").write_text("The meeting is on Friday.\n")
        calls, meter = host(f"http://127.0.0.1:{relay.server_port}/v1", workspace)
    print(f"{host.__name__}: {calls} calls through the gate")
    print(f"meter {meter}; the server's {len(charges)} reports add up to {sum(charges)}")
    assert calls, "the model called none of the host's tools"
    assert meter == sum(charges) > 0, "the meter differs from the server's reports"


if __name__ == "__main__":
    main()
