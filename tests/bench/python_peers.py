"""A shell verdict and the import, beside the peers. It prints `name<TAB>nanoseconds`, and ratios to stderr.

Usage: python_peers.py [FOLDER], where FOLDER holds `*.jsonl` files of `{"command": ...}` lines. The commands
are only judged, never run.
"""

import json
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import cedarpy
from pydantic_ai import RunContext, RunUsage, ToolCallPart, ToolDefinition
from pydantic_ai.exceptions import ApprovalRequired, SkipToolExecution, ToolFailed
from pydantic_ai.models.test import TestModel
from pydantic_ai_harness.permissions import PermissionRule, Permissions
from pydantic_ai_harness.permissions._rules import decide
from timing import report

import veyyon

ALLOW = ["git status", "git diff", "git log", "go test", "npm test", "cargo build", "make test"]
DENY = ["git push", "rm -rf", "curl"]
SAMPLE = 1000


def harness_gate(rules: list[PermissionRule[None]]) -> Callable[[str], bool]:
    """The hook in which the harness judges a call, run with no event loop around it."""
    gate = Permissions("auto", rules=rules)
    context = RunContext(deps=None, model=TestModel(), usage=RunUsage())
    tool = ToolDefinition(name="bash", metadata={"code_arg_name": "command", "code_arg_language": "shell"})
    call = ToolCallPart("bash")

    def is_denied(command: str) -> bool:
        try:
            gate.before_tool_execute(context, call=call, tool_def=tool, args={"command": command}).send(None)
        except (StopIteration, ApprovalRequired):
            return False
        except (SkipToolExecution, ToolFailed):
            return True
        raise RuntimeError("the hook waited")

    return is_denied


def judges() -> dict[str, Callable[[str], object]]:
    """The same ten rules in each. The peers get them ready parsed."""
    rules = {"allow": [f"Bash({it} *)" for it in ALLOW], "deny": [f"Bash({it} *)" for it in DENY]}
    session = veyyon.Session({"tools": {"bash": "shell"}, "permissions": rules})
    harness: list[PermissionRule[None]] = [PermissionRule("allow", command=it) for it in ALLOW]
    harness += [PermissionRule("deny", command=it) for it in DENY]
    policy = '{}(principal, action, resource) when {{ context.command like "{}*" }};'
    texts = [policy.format("permit", it) for it in ALLOW] + [policy.format("forbid", it) for it in DENY]
    policies, entities = cedarpy.PolicySet.from_str("\n".join(texts)), cedarpy.Entities.from_json_str("[]")
    who = {"principal": 'Agent::"a"', "action": 'Action::"run"', "resource": 'Tool::"bash"'}
    return {
        "veyyon": lambda it: session.check("bash", {"command": it}).decision == "deny",
        "pydantic-ai-harness": harness_gate(harness),
        "pydantic-ai-harness's matcher alone": lambda it: (
            (rule := decide(harness, command=it, command_arg="command", args={"command": it}, posix=True))
            and rule.verdict == "deny"
        ),
        "cedarpy": lambda it: (
            not cedarpy.is_authorized({**who, "context": {"command": it}}, policies, entities).allowed
        ),
    }


def verdict_times(folder: Path) -> dict[str, float]:
    """The median, over a seeded sample of commands, of each one's best time in five passes."""
    lines = [line for file in sorted(folder.glob("*.jsonl")) for line in file.read_bytes().splitlines()]
    commands = [
        json.loads(line)["command"] for line in random.Random(0).sample(lines, min(SAMPLE, len(lines)))
    ]
    every = judges()
    best = {name: [float("inf")] * len(commands) for name in every}
    for _ in range(5):
        for name, judge in every.items():
            assert judge("git push origin")
            assert not judge("git status -s")
            for at, command in enumerate(commands):
                start = time.perf_counter_ns()
                judge(command)
                best[name][at] = min(best[name][at], time.perf_counter_ns() - start)
    return {name: statistics.median(times) for name, times in best.items()}


def import_times() -> dict[str, float]:
    code = "import time; start = time.perf_counter_ns(); import {}; print(time.perf_counter_ns() - start)"
    names = ("veyyon", "cedarpy")
    rounds = [
        {name: int(subprocess.check_output([sys.executable, "-c", code.format(name)])) for name in names}
        for _ in range(21)
    ]
    return {name: statistics.median(it[name] for it in rounds) for name in names}


def compare(work: str, times: dict[str, float]) -> None:
    report({f"{work} {name}": it for name, it in times.items()})
    for name in [*times][1:]:
        print(f"{work}: {times[name] / times['veyyon']:.1f} times as fast as {name}", file=sys.stderr)


if __name__ == "__main__":
    compare("import", import_times())
    if len(sys.argv) > 1 and any(Path(sys.argv[1]).glob("*.jsonl")):
        compare("real_verdict", verdict_times(Path(sys.argv[1])))
    else:
        print("no folder of commands was given, so verdicts were not compared", file=sys.stderr)
