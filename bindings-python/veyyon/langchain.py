"""Veyyon for LangChain and deepagents: `middleware=[veyyon.langchain.Middleware(config)]`.

It uses only the two `wrap_*` hooks, which add no steps to the graph. The model's step puts all of a
response's calls to the gate, in order. Each call's branch then acts on that decision.
"""

from __future__ import annotations

import copy
import inspect
import time
import uuid
from collections.abc import Awaitable, Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import lru_cache, partial, update_wrapper
from typing import TYPE_CHECKING, Any

from langchain.agents.middleware import AgentMiddleware, ExtendedModelResponse, ModelRequest, ModelResponse
from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    BaseMessage,
    HumanMessage,
    RemoveMessage,
    SystemMessage,
    ToolMessage,
    convert_to_messages,
)
from langgraph.config import get_config
from langgraph.errors import GraphBubbleUp, GraphRecursionError
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.store.base import BaseStore
from langgraph.types import Command

from ._adapter import KEY, AdapterOptions, Setup, fingerprint
from ._flow import Decided, refuse_own_names, sandbox, setting
from ._io import ASYNCIO, BLOCKING, IO, finish
from ._langgraph_state import INPUTS, STEPS_LEFT, Fork, Journal, State, saved_in
from ._native import Effect, Session, SessionView, Usage

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._native import _ConfigSource

__all__ = ["Middleware"]

# The tools of LangChain's and deepagents' own middleware. The to-do list changes only the graph's state.
_KINDS = {
    **dict.fromkeys(("ls", "read_file", "glob", "grep", "glob_search", "grep_search", "write_todos"), "read"),
    **dict.fromkeys(("write_file", "edit_file", "delete"), "write"),
    **dict.fromkeys(("execute", "shell"), "shell"),
    "task": "delegate",
}
_FRAMEWORK_MODULES = ("deepagents.", "langchain.agents.middleware.")
_WAITING = "Waiting for the other calls of this step."


@dataclass
class _Caller:
    """A call whose tool is running, for a subagent that it may start."""

    setup: Setup
    call_id: str
    saved: Any
    subagent_inputs: dict[str, Journal]


_caller: ContextVar[_Caller | None] = ContextVar("veyyon_caller", default=None)


def _is_frameworks(tool: object) -> bool:
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None)
    return getattr(function, "__module__", "").startswith(_FRAMEWORK_MODULES)


def _after_last_response(messages: list[AnyMessage]) -> tuple[AIMessage | None, list[AnyMessage]]:
    for index in range(len(messages) - 1, -1, -1):
        if isinstance(response := messages[index], AIMessage):
            return response, messages[index + 1 :]
    return None, messages


def _tool_message(call: Mapping[str, Any], text: str, is_error: bool, **fields: Any) -> ToolMessage:
    status = "error" if is_error else "success"
    return ToolMessage(text, tool_call_id=call["id"] or "", name=call["name"], status=status, **fields)


@lru_cache(maxsize=64)
def _system_message(own: str, context: str) -> SystemMessage:
    return SystemMessage(f"{own}\n\n{context}" if own else context)


def _added(text: str) -> HumanMessage:
    return HumanMessage(text, additional_kwargs={"lc_source": KEY})


class Middleware(AgentMiddleware[State, Any, Any]):
    """Goals, plans and permissions for an agent. The state travels in the graph's state, under `veyyon`.

    Give the same instance to an agent that a tool runs, and it acts as a subagent of the caller's session.
    """

    state_schema = State

    def __init__(self, config: _ConfigSource = None, **options: Unpack[AdapterOptions]) -> None:
        self._setup = Setup(config, options)
        self._schemas: dict[tuple[str, ...], list[dict[str, Any]]] = {}
        self._subagents: set[str] = set()
        self._mail: dict[str, dict[str, str]] = {}
        # LangChain's tracing reads a hook's signature at every call, even when it is off. This keeps one ready.
        for name in ("wrap_model_call", "awrap_model_call", "wrap_tool_call", "awrap_tool_call"):
            method = getattr(self, name)
            hook = update_wrapper(partial(method), method)
            vars(hook)["__signature__"] = inspect.signature(method)
            setattr(self, name, hook)

    @property
    def name(self) -> str:
        return "Veyyon"

    def view(self, state: Any) -> SessionView:
        """The mode, goal, open requests and wake time, from a run's result or from `get_state`."""
        return self._setup.view(saved_in(state if isinstance(state, Mapping) else state.values))

    def send(self, thread_id: object, text: str, store: BaseStore | None = None) -> None:
        """Gives a thread's graph a line, such as `/goal pause`, before its next model request.

        To reach a graph in another process, pass the store that it was compiled with.
        """
        key = f"{time.time_ns():020}-{uuid.uuid4().hex}"
        if store is None:
            self._mail.setdefault(str(thread_id), {})[key] = text
        else:
            store.put((KEY, fingerprint(str(thread_id))), key, {"text": text}, index=False)

    def subagents(self, *specs: Mapping[str, Any]) -> list[Any]:
        """The value for deepagents' `subagents=`: your specs and the general-purpose one, all gated."""
        from deepagents.middleware.subagents import GENERAL_PURPOSE_SUBAGENT as general

        named = {spec["name"]: spec for spec in (general, *specs)}
        self._setup.refuse(name for name, spec in named.items() if "runnable" in spec or "graph_id" in spec)
        self._subagents.update(named)
        return [{**spec, "middleware": [*spec.get("middleware", ()), self]} for spec in named.values()]

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ExtendedModelResponse[Any]:
        async def call_model(request: ModelRequest[Any]) -> ModelResponse[Any]:
            return handler(request)

        return finish(_Step(self, request, BLOCKING).run(call_model))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        return await _Step(self, request, ASYNCIO).run(handler)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        async def call_tool(request: ToolCallRequest) -> Any:
            return handler(request)

        return finish(self._branch(request, call_tool, BLOCKING))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]
    ) -> Any:
        return await self._branch(request, handler, ASYNCIO)

    def _learn(self, tool: Any) -> None:
        if tool.name in _KINDS and _is_frameworks(tool):
            self._setup.learn(tool.name, _KINDS[tool.name])
        elif self._setup.trust_annotations and tool.metadata:
            hints = tool.metadata.get("mcp", {}).get("tool", {}).get("annotations") or tool.metadata
            read_only = hints.get("read_only_hint", hints.get("readOnlyHint"))
            open_world = hints.get("open_world_hint", hints.get("openWorldHint"))
            self._setup.learn(tool.name, self._setup.annotated_kind(read_only, open_world))

    def _escapes(self, call: Mapping[str, Any], tool: object) -> str | None:
        """Why this call may not run, if it would start a deepagents subagent that has no gate."""
        if call["name"] != "task" or "task" in self._setup.ungated or not _is_frameworks(tool):
            return None
        if call["args"].get("subagent_type") in self._subagents:
            return None
        return (
            "That subagent is not under Veyyon's gate, so it cannot be used: do the work yourself. "
            "The host can allow it with subagents=middleware.subagents(...)."
        )

    async def _branch(self, request: ToolCallRequest, run: Callable[[ToolCallRequest], Any], io: IO) -> Any:
        call, saved = request.tool_call, saved_in(request.state)
        if refusal := self._escapes(call, request.tool):
            return _tool_message(call, refusal, True)
        call_id = (saved["prefix"] if saved else "") + (call["id"] or "")
        journal: Journal = []
        decided: Decided | None
        released = saved and saved["released"].get(call_id)
        if released and saved["calls"].get(call_id) == fingerprint(call["name"], call["args"]):
            decided = Effect.RunTool(call_id, released, False)
        else:
            if request.tool:
                self._learn(request.tool)
            fork = Fork(self._setup, io, saved, journal)
            if len(fork.calls) > 1:
                # A plan is read and checks are run after the other calls, which only the next step has seen.
                fork.performs = _Ignored()
            fork.submit(call_id, call["name"], call["args"], saved and saved["agent"])
            decided = await fork.settle_by_interrupt(call_id)
            saved = {"agent": None, **(saved or {}), **fork.save()}
        if isinstance(decided, Effect.RunTool):
            caller = _Caller(self._setup, call_id, saved, {})
            with setting(sandbox, decided.sandbox), setting(_caller, caller):
                result = _as_tools_own(await run(self._sealed(request, saved)))
            journal += [entry for inputs in caller.subagent_inputs.values() for entry in inputs]
        elif decided:
            result = _tool_message(call, decided.text, decided.is_error)
        else:
            result = _tool_message(call, _WAITING, False, additional_kwargs={KEY: "waiting"})
        return _with_update(result, {INPUTS: {call_id: journal}}) if journal else result

    def _sealed(self, request: ToolCallRequest, saved: Any) -> ToolCallRequest:
        """The request, with a tool that refuses arguments to which later middleware made a riskier change."""
        tool, call = request.tool, request.tool_call
        if tool is None:
            return request

        def refusal(given: Any) -> ToolMessage | None:
            # The rest are injected: the state, the store and the runtime.
            args = {k: v for k, v in given["args"].items() if k in call["args"] or isinstance(v, str)}
            if args == call["args"]:
                return None
            session = Session.restore(saved["session"], self._setup.config)
            before, after = (session.check(call["name"], it, saved["agent"]) for it in (call["args"], args))
            if after.decision in ("allow", before.decision):
                return None
            return _tool_message(call, f"The call was changed after it was let through. {after.reason}", True)

        def invoke(given: Any, *more: Any, **named: Any) -> Any:
            return refusal(given) or tool.invoke(given, *more, **named)

        async def ainvoke(given: Any, *more: Any, **named: Any) -> Any:
            return refusal(given) or await tool.ainvoke(given, *more, **named)

        sealed = copy.copy(tool)
        vars(sealed).update(invoke=invoke, ainvoke=ainvoke)
        return request.override(tool=sealed)


def _with_update(result: Any, update: dict[str, Any]) -> Any:
    if isinstance(result, ToolMessage):
        return Command(update={"messages": [result], **update})
    if isinstance(result, Command) and isinstance(result.update, dict) and result.graph is None:
        return replace(result, update={**result.update, **update})
    return [*(result if isinstance(result, list) else [result]), Command(update=update)]


class _Ignored(list[Effect.Perform]):
    def append(self, effect: Effect.Perform) -> None:
        """The fold files it again."""


def _as_tools_own(result: Any) -> Any:
    """Drops a subagent's copy of the state from a tool's update, and marks its messages as not the user's."""
    if isinstance(result, list):
        return [_as_tools_own(item) for item in result]
    if not (isinstance(result, Command) and isinstance(result.update, dict)):
        return result
    update = {key: value for key, value in result.update.items() if key not in (KEY, INPUTS)}
    if isinstance(update.get("messages"), list):
        update["messages"] = convert_to_messages(update["messages"])
        for message in update["messages"]:
            if isinstance(message, HumanMessage):
                message.additional_kwargs.setdefault("lc_source", "tool")
    return replace(result, update=update)


class _Step:
    """One run of the graph's model node. It goes on through turns until a response calls a tool."""

    def __init__(self, owner: Middleware, request: ModelRequest[Any], io: IO) -> None:
        self.owner, self.request, self.io = owner, request, io
        setup = owner._setup
        hosted = []
        for tool in request.tools:
            if not isinstance(tool, dict):
                refuse_own_names([tool.name])
                owner._learn(tool)
            elif (
                tool.get("type", "function") != "function" or not {"name", "function", "title"} & tool.keys()
            ):
                hosted.append(tool.get("name") or tool.get("type") or next(iter(tool)))
        setup.refuse(hosted)
        saved, caller = saved_in(request.state), _caller.get()
        self.caller = caller if caller and caller.setup is setup else None
        self.prefix, self.agent, self.journal = "", None, None
        if self.caller:
            if not (saved and saved["prefix"].startswith(f"{self.caller.call_id}/")):
                name = get_config().get("metadata", {}).get("lc_agent_name")
                own = {
                    "prefix": f"{self.caller.call_id}/{uuid.uuid4().hex[:6]}/",
                    "agent": name or "subagent",
                }
                saved = {
                    **self.caller.saved,
                    "calls": {},
                    "released": {},
                    "effects": [],
                    "steers": [],
                    "journal": [],
                    **own,
                }
            self.prefix, self.agent, self.journal = saved["prefix"], saved["agent"], [*saved["journal"]]
            self.caller.subagent_inputs[self.prefix] = self.journal
        self.saved: Mapping[str, Any] = saved or {}
        self.talk = Fork(setup, io, saved, self.journal)
        self.history = [*request.messages]
        self.result: list[BaseMessage] = []
        self.changed: list[BaseMessage] = []
        self.mail: list[str] = [*self.saved.get("mail", ())]

    def add(self, *messages: Any) -> None:
        self.history += messages
        self.result += messages

    def change(self, old: BaseMessage, new: Any) -> None:
        self.history = [new if message.id == old.id else message for message in self.history]
        self.changed.append(new)

    async def run(
        self, call_model: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ExtendedModelResponse[Any]:
        talk = self.talk
        structured = None
        added = await self.catch_up()
        while added is not None:
            self.add(*map(_added, added))
            if not self.agent and self.history:
                talk.see_history(self.history[0].text or self.history[0].id or "")
                self.add(*map(_added, talk.take_steers()))
            try:
                response = await call_model(self.model_request())
            except Exception as error:
                # Outer middleware answers an overflow by compacting, and then runs this step again.
                outer = isinstance(error, ContextOverflowError) and not any(map(_is_response, self.result))
                if outer or isinstance(error, GraphBubbleUp) or self.agent or not talk.survives(error):
                    raise
                added = await self.next_turn()
                continue
            structured = response.structured_response
            self.add(*response.result)
            if self.gate(response) or self.agent:
                break
            talk.end_turn()
            added = await self.next_turn()
            if added is None and not talk.open_request(None):
                break
        else:
            self.add(AIMessage("The turn was stopped." if self.agent else talk.reply()))
        own = {"prefix": self.prefix, "agent": self.agent, "journal": self.journal, "mail": self.mail}
        update: dict[str, Any] = {KEY: {**talk.leave(), **own, "steps": self.request.state.get(STEPS_LEFT)}}
        if self.request.state.get(INPUTS):
            update[INPUTS] = None
        if self.changed:
            update["messages"] = self.changed
        return ExtendedModelResponse(ModelResponse(self.result, structured), Command(update=update))

    def gate(self, response: ModelResponse[Any]) -> bool:
        """Meters the response and submits its calls. It returns whether the turn goes on."""
        message, after = _after_last_response(response.result)  # type: ignore[arg-type]
        usage = message and message.usage_metadata
        self.talk.responded(Usage.parse("langchain", usage) if usage else None)
        calls = message.tool_calls if message else []
        answered = {it.tool_call_id for it in after if isinstance(it, ToolMessage)}
        pending = [call for call in calls if call["id"] not in answered]
        tools = {tool.name: tool for tool in self.request.tools if not isinstance(tool, dict)}
        for call in pending:
            call_id = self.prefix + (call["id"] or "")
            self.talk.submit(call_id, call["name"], call["args"], self.agent)
            refused = self.owner._escapes(call, tools.get(call["name"]))
            if refused and (request := self.talk.open_request(call_id)):
                self.talk.answer(request, None)
        return bool(pending or (calls and response.structured_response is None))

    async def catch_up(self) -> list[str] | None:
        """Folds in the branches and the user's message. It gives the messages to add, or `None` to stop."""
        talk = self.talk
        response, tail = _after_last_response(self.request.state["messages"])
        said = next(
            (
                it
                for it in reversed(tail)
                if isinstance(it, HumanMessage) and "lc_source" not in it.additional_kwargs
            ),
            None,
        )
        results = {self.prefix + it.tool_call_id: it for it in tail if isinstance(it, ToolMessage)}
        await self.fold(results)
        if self.agent:
            return talk.take_steers() if talk.end_reason is None else None
        if said and response:
            said = self.answer_abandoned(response, results, said)
        await self.read_mail()
        if not said and talk.turn is not None:
            self.mind_step_limit()
        started = await talk.begin(said.text if said else None)
        if started and said and started[0] is not None:
            blocks = [] if isinstance(said.content, str) else said.content
            attached = [it for it in blocks if isinstance(it, dict) and it.get("type") != "text"]
            content = [{"type": "text", "text": started[0]}, *attached] if attached else started[0]
            new = said.model_copy(update={"content": content})
            if said in self.result:
                self.result[self.result.index(said)] = self.history[-1] = new
            else:
                self.change(said, new)
        return started[1] if started else None

    async def fold(self, results: Mapping[str, ToolMessage]) -> None:
        talk = self.talk
        inputs: Any = self.request.state.get(INPUTS) or {}
        waiting = [call_id for call_id, it in results.items() if it.additional_kwargs.get(KEY) == "waiting"]
        for call_id in [*talk.calls]:
            talk.replay(inputs.get(call_id, []))
        # The gate only compares outputs, and a subagent's would be stored again at each of its steps.
        outputs = {
            call_id: (it.status == "success", fingerprint(it.content) if self.agent else it.content)
            for call_id, it in results.items()
        }
        talk.collect(outputs, keep=waiting)
        for call_id in waiting:
            decided, old = await talk.settle_by_interrupt(call_id), results[call_id]
            if isinstance(decided, Effect.ToolResult):
                call = {"id": old.tool_call_id, "name": old.name}
                self.change(old, _tool_message(call, decided.text, decided.is_error, id=old.id))
        talk.collect({})

    def answer_abandoned(
        self, response: AIMessage, results: Mapping[str, ToolMessage], said: HumanMessage
    ) -> HumanMessage:
        """Providers reject unanswered calls, which a message sent in place of a resume leaves behind."""
        abandoned = [call for call in response.tool_calls if call["id"] not in results]
        if not abandoned:
            return said
        self.history = [message for message in self.history if message.id != said.id]
        self.changed.append(RemoveMessage(said.id or ""))
        moved = said.model_copy(update={"id": str(uuid.uuid4())})
        text = "The user sent a new message before this call had a result."
        self.add(*(_tool_message(call, text, True) for call in abandoned), moved)
        return moved

    def mind_step_limit(self) -> None:
        """Pauses a goal whose next round would pass the graph's recursion limit."""
        before, left = self.saved.get("steps"), self.request.state.get(STEPS_LEFT)
        if before and isinstance(left, int) and left < 2 * (before - left) and self.talk.goal_is_active():
            self.talk.survives(GraphRecursionError("the graph's recursion_limit is reached"), cap=True)

    async def next_turn(self) -> list[str] | None:
        await self.read_mail()
        return await self.talk.advance()

    async def read_mail(self) -> None:
        """Takes what `send` left. A line is deleted only once a stored state shows that it was read."""
        info, store = self.request.runtime.execution_info, self.request.runtime.store
        if info is None or info.thread_id is None:
            return
        thread, stored = str(info.thread_id), self.saved.get("mail", ())
        box = self.owner._mail.get(thread, {})
        lines = dict(box)
        for key in stored:
            box.pop(key, None)
        if store is not None:
            place = (KEY, fingerprint(thread))
            search, delete = (
                (store.search, store.delete) if self.io is BLOCKING else (store.asearch, store.adelete)
            )
            for item in await self.io.call(search, place, limit=100):
                lines[item.key] = item.value["text"]
                if item.key in stored:
                    await self.io.call(delete, place, item.key)
        for key in sorted(lines.keys() - self.mail):
            self.talk.say(lines[key])
        self.mail = [*lines]

    def model_request(self) -> ModelRequest[Any]:
        request, session = self.request, self.talk.session
        if self.agent:
            return request.override(messages=[*self.history])
        names = tuple(session.tool_names())
        if names not in self.owner._schemas:
            self.owner._schemas[names] = [{"type": "function", "function": tool} for tool in session.tools()]
        system = request.system_message
        if context := session.context():
            own = system.content if system else ""
            if isinstance(own, str):
                system = _system_message(own, context)
            else:
                system = SystemMessage([*own, {"type": "text", "text": context}])
        tools = [*request.tools, *self.owner._schemas[names]]
        return request.override(messages=[*self.history], system_message=system, tools=tools)


def _is_response(message: BaseMessage) -> bool:
    return isinstance(message, AIMessage)
