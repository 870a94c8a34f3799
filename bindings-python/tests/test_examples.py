"""Every example, run through the providers' real clients against a scripted server on this machine."""

import json
import os
import re
import subprocess
import sys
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
    calls = [it for it in messages if it["role"] == "tool"]
    if messages[-1]["role"] == "tool":
        return "Done."
    name, args = ("goal", {"op": "complete"}) if calls else ("write", {"path": "hello.txt", "text": "hi"})
    return [(f"c{len(calls)}", name, json.dumps(args))]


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
