"""Veyyon for the OpenAI Agents SDK: `await veyyon.openai_agents.Runner(agent, config).run(text)`."""

from __future__ import annotations

import asyncio
import json
import threading
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import fields, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import agents
from agents import (
    Agent,
    AgentHooks,
    AgentsException,
    ApplyPatchTool,
    Handoff,
    ItemHelpers,
    MaxTurnsExceeded,
    MessageOutputItem,
    ModelSettings,
    RunConfig,
    RunContextWrapper,
    RunInputQueue,
    RunResult,
    RunResultStreaming,
    RunState,
    ShellTool,
    Tool,
)
from agents.result import RunResultBase
from agents.run_config import DEFAULT_MAX_TURNS, CallModelData, ModelInputData
from agents.sandbox import SandboxAgent
from openai.types.responses import ResponseOutputMessage, ResponseOutputText

from ._adapter import KEY, AdapterOptions, Conversation, Saved, Setup
from ._flow import refuse_own_names, setting
from ._io import ASYNCIO
from ._native import InputError, SessionView, Usage
from ._openai_tools import Gate, caller, can_gate, own_tool, resolved, steady, subagent_of
from ._requests import Reply, read_reply

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._native import _ConfigSource

__all__ = ["Runner"]

# The SDK stores nothing but items, so the state is an item, in a role that no user or model can write.
_STATE = "<veyyon-state>"
_CALLS = ("function_call", "custom_tool_call", "shell_call", "apply_patch_call")
_SERVER_OPTIONS = ("previous_response_id", "auto_previous_response_id", "conversation_id")
_current: ContextVar[_Run | None] = ContextVar("veyyon_run", default=None)
_thread = threading.local()


def _is_state(item: Any) -> bool:
    content = item.get("content") if isinstance(item, dict) and item.get("role") == "developer" else None
    return isinstance(content, str) and content.startswith(_STATE)


def _saved(items: Any) -> Saved | None:
    return next((json.loads(it["content"][len(_STATE) :]) for it in reversed(items) if _is_state(it)), None)


def _without_state(items: Any) -> list[Any]:
    return [item for item in ItemHelpers.input_to_new_input_list(items) if not _is_state(item)]


def _input_of(source: RunResultBase | RunState[Any]) -> Any:
    return source._original_input if isinstance(source, RunState) else source.input


def _text(item: Mapping[str, Any]) -> str:
    content = item.get("content") or ""
    return content if isinstance(content, str) else "\n".join(it["text"] for it in content if "text" in it)


def _as_text(items: list[Any]) -> str:
    return "".join(f"{_text(it)}{it.get('arguments', '')}{it.get('output', '')}" for it in items)


def _message(text: str) -> Any:
    return {"role": "user", "content": text}


class _Stop(AgentsException):
    """Ends a run in place of its next model request."""


class _Hooks(AgentHooks[Any]):
    """An agent's own hooks, and Veyyon's. Unlike a run's hooks, they go with an agent used as a tool."""

    def __init__(self, own: AgentHooks[Any] | None) -> None:
        self.own = own or AgentHooks()
        for name in vars(AgentHooks.__origin__):  # type: ignore[attr-defined]
            if name.startswith("on_") and name != "on_llm_end":
                setattr(self, name, getattr(self.own, name))

    async def on_llm_end(self, context: RunContextWrapper[Any], agent: Agent[Any], response: Any) -> None:
        await self.own.on_llm_end(context, agent, response)
        if run := _current.get():
            await run.after_response(context, agent, response)


def _guard(agent: Agent[Any], setup: Setup, seen: set[int]) -> None:
    """Hooks the agent and all that it can reach. The hooks do nothing outside a `Runner`'s run."""
    if id(agent) in seen:
        return
    seen.add(id(agent))
    setup.refuse([agent.name] if isinstance(agent, SandboxAgent) else _ungated(agent.tools))
    if not isinstance(agent.hooks, _Hooks):
        agent.hooks = _Hooks(agent.hooks)
    if "get_all_tools" not in vars(agent):
        vars(agent)["get_all_tools"] = _Discovery(agent)
    targets = (it._agent_ref and it._agent_ref() if isinstance(it, Handoff) else it for it in agent.handoffs)
    for other in (*targets, *map(subagent_of, agent.tools)):
        if isinstance(other, Agent):
            _guard(other, setup, seen)


def _ungated(tools: list[Tool]) -> list[str]:
    refuse_own_names([tool.name for tool in tools])
    return [tool.name for tool in tools if not can_gate(tool)]


class _Discovery:
    """An agent's `get_all_tools`, which also sees MCP tools and tools that are added later."""

    def __init__(self, agent: Agent[Any]) -> None:
        self.agent = agent
        self.stand_ins: dict[int, Tool] = {}

    async def __call__(self, context: RunContextWrapper[Any]) -> list[Tool]:
        tools = await type(self.agent).get_all_tools(self.agent, context)
        if run := _current.get():
            run.talk.setup.refuse(_ungated(tools))
            tools = [*tools, *([] if caller.get() else map(own_tool, run.talk.session.tools()))]
        return [self.steady(tool) if can_gate(tool) else tool for tool in tools]

    def steady(self, tool: Tool) -> Tool:
        if not isinstance(tool, ShellTool | ApplyPatchTool):
            return self.gated(tool)
        if id(tool) not in self.stand_ins:
            self.stand_ins[id(tool)] = steady(tool, partial(self.gated, tool))
        return self.stand_ins[id(tool)]

    def gated(self, tool: Tool) -> Tool:
        run = _current.get()
        return run.gate.wrap(tool, self.agent.name if caller.get() else None) if run else tool


class Runner:
    """Runs an agent with goals, plans and permissions.

    The state is one item of the conversation: in `to_input_list()`, in a `RunState` and in a `session`.
    """

    def __init__(
        self, agent: Agent[Any], config: _ConfigSource = None, **options: Unpack[AdapterOptions]
    ) -> None:
        self.agent = agent
        self._setup = Setup(config, options)
        _guard(agent, self._setup, set())

    def view(self, source: RunResultBase | RunState[Any] | list[Any]) -> SessionView:
        """The mode, the goal and the open requests, from a result, a `RunState` or a list of items."""
        return self._setup.view(_saved(source if isinstance(source, list) else _input_of(source)))

    def state_item(self, result: RunResultBase) -> Any:
        """The item to put in the next input when the server keeps the history, as with `conversation_id`."""
        return next(item for item in result.input if _is_state(item))

    async def run(
        self,
        input: str | list[Any] | RunState[Any],
        *,
        answers: Mapping[str, Reply] | None = None,
        on_event: Callable[[Any], object] | None = None,
        **options: Any,
    ) -> RunResultBase:
        """`agents.Runner.run`, whose other options it takes. With `on_event` the run is streamed to that.

        `answers` replies to a `RunState`'s requests by their ids, where approve or reject says too little.
        """
        _guard(self.agent, self._setup, set())
        stored = await options["session"].get_items() if options.get("session") else []
        given = _input_of(input) if isinstance(input, RunState) else input
        saved = _saved(given) or _saved(stored)
        run = _Run(self.agent, Conversation(self._setup, ASYNCIO, saved), options, on_event)
        if answers:
            run.answer(input, answers)
        with setting(_current, run), setting(caller, None):
            try:
                result = await (run.drive(input) if isinstance(input, RunState) else run.start(input, stored))
            except BaseException as error:
                run.talk.end_turn_with(error)
                await run.store()
                raise
        result.input = [*_without_state(result.input), await run.store()]
        if getattr(result, "_original_input", None) is not None:
            vars(result)["_original_input"] = [
                *_without_state(vars(result)["_original_input"]),
                result.input[-1],
            ]
        return result

    def run_sync(self, input: str | list[Any] | RunState[Any], **options: Any) -> RunResultBase:
        """`run`, for code with no event loop."""
        # One loop serves all of a thread's calls, since the SDK's HTTP client is tied to the loop that used it.
        if not hasattr(_thread, "loop"):
            _thread.loop = asyncio.new_event_loop()
        loop: asyncio.AbstractEventLoop = _thread.loop
        task = loop.create_task(self.run(input, **options))
        try:
            return loop.run_until_complete(task)
        finally:
            task.cancel()
            loop.run_until_complete(asyncio.wait([task]))


class _Run:
    """One call of `Runner.run`. A goal's turns follow one another inside a single run of the SDK."""

    def __init__(
        self,
        agent: Agent[Any],
        talk: Conversation,
        options: dict[str, Any],
        on_event: Callable[[Any], object] | None,
    ) -> None:
        self.agent, self.talk, self.on_event = agent, talk, on_event
        config = options.get("run_config") or RunConfig()
        config = RunConfig(**config) if isinstance(config, dict) else config
        if on_event and agent.model_settings.resolve(config.model_settings).include_usage is None:
            # The SDK asks for a stream's usage only at OpenAI's own address.
            settings = ModelSettings(include_usage=True).resolve(config.model_settings)
            config = replace(config, model_settings=settings)
        self.own_filter = config.call_model_input_filter
        self.queue = config.input_queue or RunInputQueue()
        config = replace(config, call_model_input_filter=self.before_request, input_queue=self.queue)
        # The SDK's default cap cannot be lifted in mid-run, so it is kept here, for runs with no goal.
        self.requests_left = None if "max_turns" in options else DEFAULT_MAX_TURNS
        self.options = {"max_turns": None, **options, "run_config": config}
        self.steers: set[str] = set()
        self.gate = Gate(talk)
        self.gate.after_call = self.queue_steers
        self.context = RunContextWrapper(options.get("context"))
        self.history: list[Any] = []
        """The input of the latest model request."""
        self.sent: dict[str | None, ModelInputData] = {}
        """The latest model request of the main agent, and of each call's subagent."""
        self.response_id: str | None = None

    async def store(self) -> Any:
        item = {"role": "developer", "content": _STATE + json.dumps(self.talk.save())}
        if self.options.get("session"):
            await self.options["session"].add_items([item])
        return item

    async def start(self, input: str | list[Any], stored: list[Any]) -> RunResultBase:
        self.talk.collect({})
        items = self.history = _without_state(input)
        said = items[-1] if items and items[-1].get("role") == "user" else None
        started = await self.talk.begin(_text(said) if said else None)
        if started is None:
            return self.stopped(None)
        prompt, added = started
        if said and prompt:
            parts = [] if isinstance(said["content"], str) else said["content"]
            attached = [part for part in parts if "text" not in part]
            content = [{"type": "input_text", "text": prompt}, *attached] if attached else prompt
            items[-1] = {**said, "content": content}
        if not any(self.options.get(key) for key in _SERVER_OPTIONS):
            first: Any = next((item for item in (*stored, *items) if not _is_state(item)), {})
            self.talk.see_history(_text(first))
        return await self.drive([*items, *map(_message, [*added, *self.talk.take_steers()])])

    def answer(self, state: object, answers: Mapping[str, Reply]) -> None:
        if not isinstance(state, RunState):
            raise InputError("answers= goes with the RunState of the run that paused: `result.to_state()`")
        requests = {request.id: request for request in self.talk.session.view().requests}
        if unknown := sorted(answers.keys() - requests.keys()):
            raise InputError(f"no open request has the id {unknown[0]!r}; `view(state).requests` lists them")
        for request_id, answer in [(key, read_reply(requests[key], it)) for key, it in answers.items()]:
            self.talk.answer(requests[request_id], answer)
            call_id = (requests[request_id].call_id or "").partition("#")[0]
            for item in state.get_interruptions():
                # This only lets the call reach the gate, which now has the answer.
                if f"/{call_id}".endswith(f"/{item.call_id}"):
                    state.approve(item)

    async def drive(self, input: Any) -> RunResultBase:
        talk = self.talk
        while True:
            try:
                self.queue_steers()
                try:
                    result = await self.run_sdk(input)
                finally:
                    self.take_back_steers()
            except _Stop as stop:
                return self.stopped(stop)
            except Exception as error:
                if not talk.survives(error, cap=isinstance(error, MaxTurnsExceeded)):
                    raise
                if (prompts := await talk.advance()) is None:
                    return self.stopped(error)
                input = [*([] if self.options.get("session") else self.history), *map(_message, prompts)]
                self.options["context"] = self.context.context
                if self.options.get("previous_response_id") or self.options.get("auto_previous_response_id"):
                    self.options["previous_response_id"] = self.response_id or self.options.get(
                        "previous_response_id"
                    )
                continue
            if not result.interruptions:
                talk.collect({})
                talk.end_turn()
                return result
            needless = [it for it in result.interruptions if await self.gate.needless(it.raw_item)]
            if not needless:
                return result
            input = result.to_state()
            for item in needless:
                input.approve(item)

    async def run_sdk(self, input: Any) -> RunResult | RunResultStreaming:
        if self.on_event is None:
            return await agents.Runner.run(self.agent, input, **self.options)
        result = agents.Runner.run_streamed(self.agent, input, **self.options)
        async for event in result.stream_events():
            await resolved(self.on_event(event))
        return result

    def stopped(self, error: Exception | None) -> RunResult:
        """The result of a run that ends with Veyyon's words and not the model's."""
        text = self.talk.reply()
        content = ResponseOutputText(type="output_text", text=text, annotations=[])
        reply = ResponseOutputMessage(
            id=KEY, type="message", role="assistant", status="completed", content=[content]
        )
        so_far = getattr(error, "run_data", None)
        kept: dict[str, Any] = {
            it.name: getattr(so_far, it.name, [])
            for it in fields(RunResult)
            if it.name.endswith(("_results", "_responses"))
        }
        return RunResult(
            input=so_far.input if so_far else self.history,
            new_items=[*(so_far.new_items if so_far else []), _Reply(self.agent, reply)],
            final_output=text,
            context_wrapper=self.context,
            _last_agent=self.agent,
            **kept,
        )

    def queue_steers(self) -> None:
        if self.talk.end_reason is None and caller.get() is None:
            for text in self.talk.take_steers():
                self.queue.add_input(text)
                self.steers.add(text)

    def take_back_steers(self) -> None:
        """A `RunState` does not keep the queue, so what the model has not yet seen returns to the state."""
        for text in self.queue.take_pending_input():
            (self.talk.steers.append if text in self.steers else self.queue.add_input)(text)

    async def before_request(self, data: CallModelData[Any]) -> ModelInputData:
        talk, items = self.talk, [item for item in data.model_data.input if not _is_state(item)]
        if not isinstance(data.agent.hooks, _Hooks):
            talk.setup.refuse([f"the agent {data.agent.name}"])
        instructions = data.model_data.instructions
        if caller.get() is None:
            self.agent, self.history = data.agent, items
            items = await self.catch_up(items)
            instructions = "\n\n".join(filter(None, [instructions, talk.session.context()])) or None
        elif talk.end_reason:
            raise _Stop("The turn was stopped.")
        request = ModelInputData(items, instructions)
        if self.own_filter:
            request = await resolved(self.own_filter(replace(data, model_data=request)))
        self.sent[caller.get()] = request
        return request

    async def catch_up(self, items: list[Any]) -> list[Any]:
        talk = self.talk
        if talk.calls:
            outputs = (it for it in items if it.get("type") == "function_call_output")
            talk.collect({it["call_id"]: (False, it["output"]) for it in outputs})
        if talk.goal_is_active():
            self.requests_left = None
        elif self.requests_left is not None:
            self.requests_left -= 1
            if self.requests_left < 0:
                raise MaxTurnsExceeded(f"Max turns ({DEFAULT_MAX_TURNS}) exceeded")
        if talk.turn is None:
            # A message from the host's own input queue came after the turn had ended.
            await talk.begin(_text(items[-1]), is_users=False)
        # The queue has been read for this request, so what comes up now goes with this request alone.
        if (added := await talk.advance()) is None:
            raise _Stop
        return [*items, *map(_message, added)]

    async def after_response(self, context: RunContextWrapper[Any], agent: Agent[Any], response: Any) -> None:
        talk = self.talk
        sent = self.sent.pop(caller.get(), None) or ModelInputData([], None)
        talk.responded(
            Usage.parse("openai-responses", response.usage),
            lambda: ((sent.instructions or "") + _as_text(sent.input), _as_text(response.to_input_items())),
        )
        self.gate.note_blank_calls(context, response.output)
        if caller.get():
            return
        self.context, self.response_id = context, response.response_id
        calls = [item for item in response.output if getattr(item, "type", None) in _CALLS]
        self.gate.expect([call.call_id for call in calls if call.type == "function_call"])
        if calls or not any(getattr(item, "type", None) == "message" for item in response.output):
            return self.queue_steers()
        talk.end_turn()
        for text in await talk.advance() or ():
            self.queue.add_input(text)


class _Reply(MessageOutputItem):
    def to_input_item(self) -> Any:
        # Providers reject an item id that they did not issue.
        return {"role": "assistant", "content": ItemHelpers.text_message_output(self)}
