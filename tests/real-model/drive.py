"""Runs a goal on the local model, through a relay that keeps the server's own usage reports.

Usage: drive.py VEYYON_BINARY PORT
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

TYPED = "/goal budget 3000\n/goal set Call the read function with path notes.txt\n"
# Complete, budget, no progress, loop and turn limit; or paused or dropped by the model.
ENDED_BY_ITSELF = {0, 3, 4, 5, 6, 8, 9}

charges: list[int] = []


class Relay(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        server = HTTPConnection("127.0.0.1", int(sys.argv[2]))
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


def main() -> None:
    relay = HTTPServer(("127.0.0.1", 0), Relay)
    threading.Thread(target=relay.serve_forever, daemon=True).start()
    flags = ["--model", "SmolLM2-360M-Instruct", "--context-window", "8192"]
    flags += ["--base-url", f"http://127.0.0.1:{relay.server_port}/v1"]
    with (
        tempfile.TemporaryDirectory() as home,
        tempfile.TemporaryDirectory() as workspace,
    ):
        Path(workspace, "notes.txt").write_text("The meeting is on Friday.\n")
        run = subprocess.run(
            [Path(sys.argv[1]).resolve(), *flags],
            input=TYPED,
            cwd=workspace,
            env={"HOME": home, "PATH": os.environ["PATH"]},
            stdout=subprocess.PIPE,
            text=True,
            timeout=1200,
            check=False,
        )
    print(run.stdout)
    calls = re.findall(r"^● (?:read|write|bash) ", run.stdout, re.MULTILINE)
    meter = int(re.findall(r"^Goal .* Tokens: (\d+)\.", run.stdout, re.MULTILINE)[-1])
    print(f"exit code {run.returncode}; {len(calls)} calls through the gate")
    print(f"meter {meter}; the server's {len(charges)} reports add up to {sum(charges)}")
    assert calls, "the model called none of the host's tools"
    assert meter == sum(charges) > 0, "the meter differs from the server's reports"
    assert run.returncode in ENDED_BY_ITSELF, "the run ended in an error"


if __name__ == "__main__":
    main()
