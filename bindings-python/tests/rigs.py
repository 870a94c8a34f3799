"""One interface to an agent in each real framework, with that framework's scripted model.

A script's step is a reply, a list of calls, or an exception. Each response costs 110 tokens. Every run
builds a new agent and adapter and reads the state back from the framework's store, as a new process would.
"""

import asyncio
import itertools
import json
from dataclasses import dataclass

import agents
import pydantic_ai
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic_ai import messages as pai
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.usage import RequestUsage

import veyyon.langchain
import veyyon.openai_agents
import veyyon.pydantic_ai


@dataclass
class Seen:
    """One model request."""

    system: str
    tools: list[str]
    messages: list[tuple[str, str]]


class Script:
    def __init__(self, steps):
        self.steps, self.seen, self.ids = iter(steps), [], itertools.count()

    def next(self, seen):
        self.seen.append(seen)
        step = next(self.steps, None)
        assert step is not None, "the model was called once too often"
        if isinstance(step, Exception):
            raise step
        return step if isinstance(step, str) else [(f"c{next(self.ids)}", *call) for call in step]


def langchain_model(script):
    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self.bind(tools=[convert_to_openai_tool(tool)["function"]["name"] for tool in tools])

        def _generate(self, messages, stop=None, run_manager=None, tools=(), **options):
            roles = {"human": "user", "ai": "assistant", "tool": "tool"}
            system = "".join(it.text for it in messages if it.type == "system")
            history = [(roles[it.type], it.text) for it in messages if it.type != "system"]
            step = script.next(Seen(system, [*tools], history))
            calls = [] if isinstance(step, str) else [{"id": i, "name": n, "args": a} for i, n, a in step]
            usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
            message = AIMessage("" if calls else step, tool_calls=calls, usage_metadata=usage)
            return ChatResult(generations=[ChatGeneration(message=message)])

    return Model(messages=iter(()))


def openai_model(script):
    def respond(call):
        history = [
            ("tool", str(it["output"])) if "output" in it else (it.get("role", "assistant"), text_of(it))
            for it in call.input
        ]
        model.enqueue(ModelStep.respond(respond))
        step = script.next(Seen(call.system_instructions or "", [it.name for it in call.tools], history))
        if isinstance(step, str):
            output = [assistant_message(step, item_id=f"m{next(script.ids)}")]
        else:
            output = [
                args(i) if callable(args) else function_call(name, args, call_id=i) for i, name, args in step
            ]
        usage = agents.Usage(requests=1, input_tokens=100, output_tokens=10, total_tokens=110)
        return ModelStep(output=output, usage=usage)

    def text_of(item):
        content = item.get("content") or ""
        return content if isinstance(content, str) else content[0]["text"]

    model = ScriptedModel([ModelStep.respond(respond)])
    return model


def pydantic_model(script):
    def respond(messages, info):
        roles = {"user-prompt": "user", "tool-return": "tool", "retry-prompt": "tool"}
        parts = [part for message in messages for part in message.parts]
        history = [(roles.get(it.part_kind, "assistant"), str(getattr(it, "content", ""))) for it in parts]
        step = script.next(Seen(info.instructions or "", [it.name for it in info.function_tools], history))
        output = (
            [pai.TextPart(step)] if isinstance(step, str) else [pai.ToolCallPart(n, a, i) for i, n, a in step]
        )
        return pai.ModelResponse(output, usage=RequestUsage(input_tokens=100, output_tokens=10))

    return FunctionModel(respond)


class Rig:
    """`say` and `answer` run the agent, and set `output`, `view` and `pauses`, the calls that wait."""

    def __init__(self, config, steps, tools, subagent_steps=None, **options):
        self.config, self.tools, self.options = config, tools, options
        self.script = Script(steps)
        self.subagent = subagent_steps and Script(subagent_steps)
        self.seen = self.script.seen
        self.stored = None

    def reply_to_all(self, reply):
        self.answer(*[reply] * self.pauses)


class LangChain(Rig):
    def build(self, **more):
        self.stored = self.stored or InMemorySaver()
        self.adapter = veyyon.langchain.Middleware(self.config, **self.options)
        tools = [*self.tools]
        if self.subagent:
            inner = create_agent(
                langchain_model(self.subagent), self.tools, middleware=[self.adapter], name="worker"
            )

            def worker(input: str) -> str:
                """Delegates."""
                return inner.invoke({"messages": [input]})["messages"][-1].text

            tools.append(worker)
        middleware = [self.adapter, *more.pop("middleware", ())]
        model = langchain_model(self.script)
        return create_agent(
            model, tools, system_prompt="Be brief.", middleware=middleware, checkpointer=self.stored, **more
        )

    def invoke(self, agent, given, settings):
        return agent.invoke(given, settings)

    def run(self, given, cap=None, **more):
        settings = {"configurable": {"thread_id": "t"}, **({"recursion_limit": cap * 2} if cap else {})}
        result = self.invoke(self.build(**more), given, settings)
        self.interrupts = sorted(result.get("__interrupt__", []), key=lambda it: it.value.get("call_id"))
        self.pauses, self.view = len(self.interrupts), self.adapter.view(result)
        self.output = result["messages"][-1].text

    def say(self, text, **more):
        self.run({"messages": [] if text is None else [text]}, **more)

    def answer(self, *replies):
        self.run(Command(resume={it.id: reply for it, reply in zip(self.interrupts, replies, strict=True)}))


class LangChainAsync(LangChain):
    def invoke(self, agent, given, settings):
        return asyncio.run(agent.ainvoke(given, settings))


class OpenAIAgents(Rig):
    on_event = None

    def build(self):
        tools = [
            it if hasattr(it, "name") else agents.function_tool(it, strict_mode=False) for it in self.tools
        ]
        if self.subagent:
            inner = agents.Agent("worker", model=openai_model(self.subagent), tools=[*tools])
            tools.append(inner.as_tool("worker", "Delegates."))
        self.agent = agents.Agent(
            "main", instructions="Be brief.", model=openai_model(self.script), tools=tools
        )
        self.adapter = veyyon.openai_agents.Runner(self.agent, self.config, **self.options)

    def run(self, given, **more):
        result = self.adapter.run_sync(given, on_event=self.on_event, **more)
        self.pauses, self.view = len(result.interruptions), self.adapter.view(result)
        self.stored = json.dumps(result.to_input_list())
        self.state = result.to_state().to_string() if self.pauses else None
        self.output = result.final_output

    def say(self, text, cap=None, **more):
        self.build()
        message = [] if text is None else [{"role": "user", "content": text}]
        self.run(json.loads(self.stored or "[]") + message, **({"max_turns": cap} if cap else {}), **more)

    def answer(self, *replies):
        self.build()
        state = asyncio.run(agents.RunState.from_string(self.agent, self.state))
        answers = {}
        for item, request, reply in zip(state.get_interruptions(), self.view.requests, replies, strict=True):
            if isinstance(reply, bool):
                (state.approve if reply else state.reject)(item)
            else:
                answers[request.id] = reply
        self.run(state, answers=answers)


class OpenAIAgentsStreamed(OpenAIAgents):
    def on_event(self, event):
        assert event.type


class PydanticAI(Rig):
    def run(self, text, cap=None, **more):
        self.adapter = veyyon.pydantic_ai.Capability(self.config, **self.options)
        tools = [*self.tools]
        if self.subagent:
            inner = pydantic_ai.Agent(
                pydantic_model(self.subagent), tools=self.tools, capabilities=[self.adapter], name="worker"
            )

            async def worker(input: str) -> str:
                return (await inner.run(input)).output

            tools.append(worker)
        agent = pydantic_ai.Agent(
            pydantic_model(self.script),
            instructions="Be brief.",
            tools=tools,
            output_type=[str, pydantic_ai.DeferredToolRequests],
            capabilities=[self.adapter],
        )
        history = pai.ModelMessagesTypeAdapter.validate_json(self.stored or "[]")
        limits = cap and pydantic_ai.UsageLimits(request_limit=cap)
        result = agent.run_sync(text, message_history=history, usage_limits=limits, **more)
        self.stored, self.view, self.output = (
            result.all_messages_json(),
            self.adapter.view(result),
            result.output,
        )
        self.pauses = 0 if isinstance(self.output, str) else len(self.output.approvals)

    say = run

    def answer(self, *replies):
        results = pydantic_ai.DeferredToolResults()
        for call, reply in zip(self.output.approvals, replies, strict=True):
            results.approvals[call.tool_call_id] = reply is not False
            if not isinstance(reply, bool):
                results.metadata[call.tool_call_id] = reply
        self.run(None, deferred_tool_results=results)


RIGS = [LangChain, LangChainAsync, OpenAIAgents, OpenAIAgentsStreamed, PydanticAI]
