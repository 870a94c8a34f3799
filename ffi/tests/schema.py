"""Checks the scenarios' JSON against the schema. Usage: schema.py SCHEMA TRANSCRIPTS"""

import json
import sys
from pathlib import Path

from jsonschema import Draft202012Validator

schema = json.loads(Path(sys.argv[1]).read_text())
Draft202012Validator.check_schema(schema)
types = {
    name: Draft202012Validator({"$defs": schema["$defs"], **body}) for name, body in schema["$defs"].items()
}
RESULTS = {"view": "SessionView", "check": "Verdict", "assemble": "ContextPlan"}

values = set()
for line in Path(sys.argv[2]).read_bytes().splitlines():
    scenario = json.loads(line)
    found = [("Config", scenario["config"])]
    for step in scenario["steps"]:
        if "effects" in step:
            found += [("Input", step["input"]), *(("Effect", effect) for effect in step["effects"])]
        elif step["op"] == "tools":
            found += [("ToolSchema", tool) for tool in step["result"]]
        elif step["op"] in RESULTS:
            found.append((RESULTS[step["op"]], step["result"]))
    values |= {(name, json.dumps(value)) for name, value in found}

for name, text in sorted(values):
    types[name].validate(json.loads(text))
assert {name for name, _ in values} == {"Config", "Input", "Effect", "ToolSchema", *RESULTS.values()}
assert types["Config"].is_valid({"goal": {"max_turns": "off"}})
assert not types["Config"].is_valid({"goal": {"max_turn": 3}})
assert not types["Input"].is_valid({"type": "turn_started", "turn": "1"})
print(f"{len(values)} values fit the schema")
