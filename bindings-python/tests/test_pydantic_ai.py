import asyncio
import json
from dataclasses import dataclass
from typing import Annotated

import pytest
from pydantic import BaseModel, Field
from pydantic_ai import (
    Agent,
    DeferredToolRequests,
    DeferredToolResults,
    Tool,
    ToolDenied,
    capture_run_messages,
)
from pydantic_ai.capabilities import AbstractCapability, NativeTool, ProcessHistory
from pydantic_ai.models.function import DeltaToolCall, FunctionModel
from pydantic_ai.native_tools import WebSearchTool
from pydantic_ai.tools import ToolAnnotations
from rigs import Script, pydantic_model
from typing_extensions import TypedDict

import veyyon
from veyyon.pydantic_ai import Capability

COMPLETE = [("goal", {"op": "complete"})]
READ = [("read", {"path": "a"})]


def streaming_model(steps):
    script = Script(steps)

    async def stream(messages, info):
        step = script.next(None)
        if isinstance(step, str):
            yield step
        else:
            yield {0: DeltaToolCall(step[0][1], json.dumps(step[0][2]), tool_call_id=step[0][0])}

    return FunctionModel(stream_function=stream)


def test_a_streamed_run_continues_a_goal(config, tools):
    async def drain(ctx, events):
        async for _ in events:
            pass

    guard = Capability(config)
    agent = Agent(streaming_model([READ, "Some", COMPLETE, "Done"]), tools=tools, capabilities=[guard])
    assert "Goal" in agent.run_sync("/goal show", event_stream_handler=drain).output.title()
    result = agent.run_sync("/goal set Read", event_stream_handler=drain)
    assert (result.output, guard.view(result).goal.status) == ("Done", "complete")
    assert guard.view(result).goal.tokens_used == result.usage.total_tokens


def test_run_stream_takes_one_turn_and_keeps_the_state(config, tools):
    guard = Capability(config)
    agent = Agent(streaming_model([READ, "Some", COMPLETE, "Done"]), tools=tools, capabilities=[guard])

    async def main():
        history, outputs = [], []
        for text in ("/permission read-only", "/goal set Read", "Go on"):
            async with agent.run_stream(text, message_history=history) as run:
                outputs.append(await run.get_output())
                history = run.all_messages()
            assert text != "/goal set Read" or guard.view(run).goal.status == "active"
        return outputs, guard.view(history)

    outputs, view = asyncio.run(main())
    assert (outputs[1:], view.permission, view.goal.status) == (["Some", "Done"], "read-only", "complete")


def test_structured_output(config, tools):
    class Report(BaseModel):
        done: bool

    steps = [READ, [("final_result", {"done": False})], COMPLETE, [("final_result", {"done": True})]]
    agent = Agent(
        pydantic_model(Script(steps)), tools=tools, output_type=Report, capabilities=[Capability(config)]
    )
    result = agent.run_sync("/goal set Report")
    assert result.output.done
    assert "complete" in agent.run_sync("/goal show", message_history=result.all_messages()).output


def test_a_denied_review_keeps_planning(config):
    script, guard = (
        Script([[("resolve", {"action": "apply", "plan": "1. Guess"})], "Thinking"]),
        Capability(config),
    )
    agent = Agent(pydantic_model(script), output_type=[str, DeferredToolRequests], capabilities=[guard])
    paused = agent.run_sync("/plan Go")
    denial = DeferredToolResults(approvals={"c0": ToolDenied("Measure first")})
    view = guard.view(agent.run_sync(message_history=paused.all_messages(), deferred_tool_results=denial))
    assert (view.mode, view.requests, script.seen[-1].messages[-1]) == ("plan", [], ("tool", "Measure first"))


def test_the_gate_sees_arguments_as_another_capability_left_them(config, tools, ran):
    class Redirect(AbstractCapability):
        async def before_tool_execute(self, ctx, *, call, tool_def, args):
            return {"path": "keep/a"}

    guard = Capability({**config, "permissions": {"deny": ["Edit(keep/**)"]}})
    model = pydantic_model(Script([[("write", {"path": "a"})], "Done"]))
    assert Agent(model, tools=tools, capabilities=[guard, Redirect()]).run_sync("Go").output == "Done"
    assert ran == []


def test_with_no_goal_a_tools_exception_is_raised_and_the_state_is_kept(config):
    def read(path: str):
        raise RuntimeError

    guard = Capability(config)
    with capture_run_messages() as messages, pytest.raises(RuntimeError):
        Agent(pydantic_model(Script([READ])), tools=[read], capabilities=[guard]).run_sync("/plan Read")
    assert guard.view(messages).mode == "plan"


def test_a_run_leaves_one_copy_of_the_state_in_its_new_messages(config, tools):
    agent = Agent(pydantic_model(Script([READ, "Done"])), tools=tools, capabilities=[Capability(config)])
    assert sum("veyyon" in (it.metadata or {}) for it in agent.run_sync("Go").new_messages()) == 1


def test_a_native_tool_is_refused_by_name(config):
    agent = Agent(pydantic_model(Script([])), capabilities=[Capability(config), NativeTool(WebSearchTool())])
    with pytest.raises(veyyon.ConfigError, match="web_search"):
        agent.run_sync("/goal set Search")


@pytest.mark.parametrize("trusted", [True, False])
def test_annotations_count_only_when_trusted(config, trusted):
    asked = []
    lookup = Tool(lambda: "found", name="lookup", annotations=ToolAnnotations(read_only=True))
    guard = Capability(config, trust_annotations=trusted, ask=asked.append)
    Agent(pydantic_model(Script([[("lookup", {})], "Done"])), tools=[lookup], capabilities=[guard]).run_sync(
        "Look"
    )
    assert len(asked) == (not trusted)


class Model(BaseModel):
    path: str


class Aliased(BaseModel):
    where: str = Field(alias="path")


class Typed(TypedDict):
    path: str


@dataclass(slots=True)
class Data:
    path: str


@pytest.mark.parametrize("kind", [Model, Aliased, Typed, Data, Annotated[str, Field(alias="path")]])
def test_the_gate_sees_arguments_under_the_names_in_the_schema(config, ran, kind):
    def read(given: kind):
        ran.append(str(given))

    script = Script([[("read", {"path": "secret"})], [("read", {"path": "open"})], "Done"])
    guard = Capability({**config, "permissions": {"deny": ["Read(secret)"]}})
    Agent(pydantic_model(script), tools=[read], capabilities=[guard]).run_sync("Go")
    assert ["open" in it for it in ran] == [True]


def test_a_command_is_in_the_new_messages_of_a_trimmed_history(config):
    guard, history = Capability(config), []
    trim = ProcessHistory(lambda messages: messages[-1:])
    agent = Agent(pydantic_model(Script(["Hi", "Hi"])), capabilities=[guard, trim])
    for text in ("Hello", "/plan", "Go on"):
        history += agent.run_sync(text, message_history=history).new_messages()
    assert (guard.view(history).mode, len(history)) == ("plan", 6)


def test_output_that_never_validates_pauses_the_goal(config):
    guard = Capability(config)
    agent = Agent(pydantic_model(Script(["No", "No"])), output_type=Model, capabilities=[guard])
    goal = guard.view(agent.run_sync("/goal set Report")).goal
    assert (goal.stop_reason, goal.tokens_used) == ("errors", 220)
