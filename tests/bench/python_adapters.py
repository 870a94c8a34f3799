"""What each adapter adds to a step (one model response and one tool call), beside its framework's own means.

It prints `name<TAB>nanoseconds`, and ratios to stderr. The models are scripted, and cost almost nothing.
"""

import asyncio
import gc
import os
import sqlite3
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import (
    HumanInTheLoopMiddleware,
    ModelCallLimitMiddleware,
    ToolCallLimitMiddleware,
)
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.messages.ai import UsageMetadata
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from pydantic_ai import Agent, ModelMessage, ModelResponse, RequestUsage, TextPart, ToolCallPart
from pydantic_ai.models.function import AgentInfo, FunctionModel
from pydantic_ai_harness import Goal
from pydantic_ai_harness.detect_loops import DetectLoops
from pydantic_ai_harness.permissions import Permissions
from pydantic_ai_harness.plan_mode import PlanMode
from timing import report

import veyyon.langchain
import veyyon.pydantic_ai

STEPS = 20
ROUNDS = 101
OBJECTIVE = "Read the sources"
# Each run is one turn under an active goal.
CONFIG = {"tools": {"read": "read"}, "goal": {"continuation_modes": []}}


def read(path: str) -> str:
    """Reads a file."""
    return path + "x" * 200


class Model(GenericFakeChatModel):
    def bind_tools(self, tools: Any, **options: Any) -> Any:
        return self


def langchain_run(middleware: list[Any], text: str, saver: Callable[[], Any]) -> Callable[[], object]:
    model = Model(messages=iter(()))
    agent = create_agent(
        model, [read], system_prompt="Be brief.", middleware=middleware, checkpointer=saver()
    )
    usage: UsageMetadata = {"input_tokens": 1200, "output_tokens": 80, "total_tokens": 1280}

    def run() -> None:
        calls = ({"id": f"c{n}", "name": "read", "args": {"path": f"f{n}"}} for n in range(STEPS))
        model.messages = iter(
            [
                *(AIMessage("", tool_calls=[it], usage_metadata=usage) for it in calls),
                AIMessage("Done", usage_metadata=usage),
            ]
        )
        thread: RunnableConfig = {"configurable": {"thread_id": os.urandom(8).hex()}}
        messages = agent.invoke({"messages": [{"role": "user", "content": text}]}, thread)["messages"]
        assert sum(it.text.endswith("xx") for it in messages) == STEPS

    return run


def langchain_runs(saver: Callable[[], Any]) -> dict[str, Callable[[], object]]:
    own = [
        HumanInTheLoopMiddleware({"write": True}),
        ModelCallLimitMiddleware(run_limit=1000),
        ToolCallLimitMiddleware(run_limit=1000),
    ]
    return {
        "bare": langchain_run([], OBJECTIVE, saver),
        "veyyon": langchain_run([veyyon.langchain.Middleware(CONFIG)], f"/goal set {OBJECTIVE}", saver),
        "peer": langchain_run(own, OBJECTIVE, saver),
    }


def pydantic_run(capabilities: list[Any], text: str) -> Callable[[], object]:
    ran: list[str] = []

    async def respond(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
        call = ToolCallPart("read", {"path": f"f{len(ran)}"})
        usage = RequestUsage(input_tokens=1200, output_tokens=80)
        return ModelResponse([call if len(ran) < STEPS else TextPart("Done")], usage=usage)

    agent = Agent(FunctionModel(respond), instructions="Be brief.", capabilities=capabilities)
    loop = asyncio.new_event_loop()

    @agent.tool_plain(name="read")
    async def counted(path: str) -> str:
        ran.append(path)
        return read(path)

    def run() -> None:
        ran.clear()
        assert loop.run_until_complete(agent.run(text)).output == "Done"

    return run


def pydantic_runs() -> dict[str, Callable[[], object]]:
    async def met(*_: object) -> None:
        return None

    harness = [Goal(goal=OBJECTIVE, verify=met), PlanMode(active=False), Permissions("auto"), DetectLoops()]
    return {
        "bare": pydantic_run([], OBJECTIVE),
        "veyyon": pydantic_run([veyyon.pydantic_ai.Capability(CONFIG)], f"/goal set {OBJECTIVE}"),
        "peer": pydantic_run(harness, OBJECTIVE),
    }


def compare(framework: str, runs: dict[str, Callable[[], object]]) -> None:
    def step_ns(run: Callable[[], object]) -> float:
        gc.collect()
        # Or each collection would walk all the checkpoints of earlier rounds.
        gc.freeze()
        # Processor time, so that other work on the machine counts for little.
        start = time.process_time_ns()
        run()
        return (time.process_time_ns() - start) / STEPS

    rounds = [{name: step_ns(run) for name, run in runs.items()} for _ in range(ROUNDS)]
    added = {name: statistics.median(it[name] - it["bare"] for it in rounds) for name in ("veyyon", "peer")}
    report({f"{framework} step": statistics.median(it["bare"] for it in rounds)})
    report({f"{framework} added by {name}": it for name, it in added.items()})
    print(
        f"{framework}: Veyyon adds {added['veyyon'] / added['peer']:.2f} of what the peer does",
        file=sys.stderr,
    )


if __name__ == "__main__":
    os.environ.update(LANGSMITH_TRACING="false", PYDANTIC_AI_NO_BANNER="1")
    compare("langchain, no checkpointer", langchain_runs(lambda: None))
    compare("langchain, in memory", langchain_runs(InMemorySaver))
    compare(
        "langchain, SQLite",
        langchain_runs(lambda: SqliteSaver(sqlite3.connect(":memory:", check_same_thread=False))),
    )
    compare("pydantic-ai", pydantic_runs())
