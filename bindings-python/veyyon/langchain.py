"""Veyyon for LangChain and deepagents: `middleware=[veyyon.langchain.Middleware(config)]`.

It uses only the two `wrap_*` hooks, which add no steps to the graph. The model's step puts all of a
response's calls to the gate, in order. Each call's branch then acts on that decision.
"""

from __future__ import annotations

import copy
import inspect
import operator
import time
import uuid
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from langchain.agents.middleware import AgentMiddleware, ExtendedModelResponse, ModelRequest, ModelResponse
from langchain_core.messages import (
    HumanMessage,
    ToolMessage,
    convert_to_messages,
)
from langgraph.errors import GraphBubbleUp
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.store.base import BaseStore
from langgraph.types import Command, GraphOutput

from ._adapter import KEY, AdapterOptions, Setup, fingerprint, mark_of
from ._flow import Decided, describe_error, refuse_own_names, sandbox, setting
from ._io import ASYNCIO, BLOCKING, IO, finish
from ._langgraph_state import INPUTS, Fork, Journal, State, saved_in
from ._langgraph_step import Caller, Step, current_caller, tool_message
from ._native import ConfigError, Effect, Session, SessionView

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


def _is_frameworks(tool: object) -> bool:
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None)
    return getattr(function, "__module__", "").startswith(_FRAMEWORK_MODULES)


def _runs_the_tool(handler: object) -> bool:
    """Whether the handler is the tool node's own, so that no later middleware can change the call."""
    return getattr(handler, "__module__", None) == ToolCallRequest.__module__


class Middleware(AgentMiddleware[State, Any, Any]):
    """Goals, plans and permissions for an agent. The state travels in the graph's state, under `veyyon`.

    Give the same instance to an agent that a tool runs, and it acts as a subagent of the caller's session.
    """

    state_schema = State

    def __init__(self, config: _ConfigSource = None, **options: Unpack[AdapterOptions]) -> None:
        self._setup = Setup(config, options)
        self._schemas: dict[tuple[str, ...], list[dict[str, Any]]] = {}
        self._met: tuple[list[Any], dict[str, Any]] = [], {}
        self._subagents: set[str] = set()
        self._mail: dict[str, dict[str, str]] = {}
        # LangChain's tracing reads a hook's signature at every call, even when it is off. This keeps one ready.
        for name in ("wrap_model_call", "awrap_model_call", "wrap_tool_call", "awrap_tool_call"):
            method = getattr(self, name)
            hook = partial(method)
            vars(hook).update(__name__=name, __signature__=inspect.signature(method))
            setattr(self, name, hook)

    @property
    def name(self) -> str:
        return "Veyyon"

    def view(self, state: Any) -> SessionView:
        """The mode, goal, open requests and wake time, from a run's result or from `get_state`."""
        if not isinstance(state, Mapping):
            state = state.value if isinstance(state, GraphOutput) else state.values
        return self._setup.view(saved_in(state))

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

        return finish(Step(self, request, BLOCKING).run(call_model))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ExtendedModelResponse[Any]:
        return await Step(self, request, ASYNCIO).run(handler)

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]) -> Any:
        async def call_tool(request: ToolCallRequest) -> Any:
            return handler(request)

        return finish(self._branch(request, call_tool, BLOCKING, _runs_the_tool(handler)))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]
    ) -> Any:
        return await self._branch(request, handler, ASYNCIO, _runs_the_tool(handler))

    def _meet(self, tools: list[Any]) -> dict[str, Any]:
        """Refuses the tools that cannot be gated, learns the kinds of the rest, and gives those by name."""
        known, by_name = self._met
        if len(tools) == len(known) and all(map(operator.is_, tools, known)):
            return by_name
        by_name = {tool.name: tool for tool in tools if not isinstance(tool, dict)}
        refuse_own_names(by_name)
        self._setup.refuse(
            tool.get("name") or tool.get("type") or next(iter(tool))
            for tool in tools
            if isinstance(tool, dict)
            and (
                tool.get("type", "function") != "function" or not {"name", "function", "title"} & tool.keys()
            )
        )
        for tool in by_name.values():
            self._learn(tool)
        self._met = [*tools], by_name
        return by_name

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

    async def _branch(
        self, request: ToolCallRequest, run: Callable[[ToolCallRequest], Any], io: IO, is_innermost: bool
    ) -> Any:
        call, saved = request.tool_call, saved_in(request.state)
        if refusal := self._escapes(call, request.tool):
            return tool_message(call, refusal, True)
        call_id = (saved["prefix"] if saved else "") + (call["id"] or "")
        journal: Journal = []
        decided: Decided | None
        released = saved and saved["released"].get(call_id)
        if released and saved["calls"].get(call_id) == mark_of(call["name"], call["args"]):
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
            caller = Caller(self._setup, call_id, saved, {})
            try:
                with setting(sandbox, decided.sandbox), setting(current_caller, caller):
                    result = _as_tools_own(
                        await run(request if is_innermost else self._sealed(request, saved))
                    )
            except (GraphBubbleUp, ConfigError):
                raise
            except Exception as error:
                # Raising would leave the goal active, and lose the other calls' results and a subagent's tokens.
                if self._setup.view(saved).mode != "goal":
                    raise
                result = tool_message(call, describe_error(error), True)
            journal += [entry for inputs in caller.subagent_inputs.values() for entry in inputs]
        elif decided:
            result = tool_message(call, decided.text, decided.is_error)
        else:
            result = tool_message(call, _WAITING, False, additional_kwargs={KEY: "waiting"})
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
            return tool_message(call, f"The call was changed after it was let through. {after.reason}", True)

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
