"""The shared scenarios, replayed through the Python methods."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

import veyyon
from veyyon import as_dict


def transcripts():
    if path := os.environ.get("VEYYON_TRANSCRIPTS"):
        text = Path(path).read_text(encoding="utf-8")
    else:
        command = ["cargo", "run", "-q", "-p", "veyyon-tests", "--example", "transcripts"]
        text = subprocess.check_output(command, cwd=Path(__file__).parent, encoding="utf-8")
    found = [json.loads(line) for line in text.split("\n") if line]
    assert found
    return found


@pytest.mark.parametrize("scenario", transcripts(), ids=lambda it: it["name"])
def test_scenario(scenario):
    config = veyyon.Config(scenario["config"])
    session = veyyon.Session(config)
    for step in scenario["steps"]:
        match step["op"]:
            case "apply":
                assert apply(session, step) == step.get("error", step.get("effects")), step["input"]
            case "view":
                assert as_dict(session.view()) == step["result"]
            case "context":
                assert session.context() == step["result"]
            case "tools":
                expected = [{**it, "parameters": json.loads(it["parameters"])} for it in step["result"]]
                assert session.tools() == expected
            case "check":
                assert as_dict(session.check(step["name"], step["args"], step["agent"])) == step["result"]
            case "assemble":
                plan = session.assemble(veyyon.ContextSlots(**step["slots"]), step["window"])
                assert as_dict(plan) == step["result"]
            case "restore":
                session = veyyon.Session.restore(session.snapshot(), config)
            case unknown:
                pytest.fail(f"unknown step {unknown}")


def apply(session, step):
    arguments = dict(step["input"])
    method = getattr(session, arguments.pop("type"))
    if "usage" in arguments:
        arguments["usage"] = veyyon.Usage(**arguments["usage"])
    try:
        return [as_dict(effect) for effect in method(**arguments, now_ms=step["now_ms"])]
    except veyyon.Error as error:
        return re.sub("(?<=.)(?=[A-Z])", "_", type(error).__name__.removesuffix("Error")).lower()
