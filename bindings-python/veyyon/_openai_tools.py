"""Gated copies of the OpenAI Agents SDK's tools.

The SDK can pause only from `needs_approval`, so a call that must ask is submitted there. Every call meets the
gate again where it runs, which is the place that nothing skips.
"""

from __future__ import annotations

import asyncio
import contextlib
import copy
import inspect
import json
from collections.abc import Awaitable, Callable, Sequence
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any, TypeAlias

from agents import ApplyPatchTool, CustomTool, FunctionTool, ShellTool, Tool, ToolSearchTool
from agents.editor import ApplyPatchOperation, ApplyPatchResult

from ._adapter import Conversation, fingerprint
from ._flow import describe_error, sandbox, setting
from ._native import OWN_TOOLS, Effect, Request, SandboxMode

Parts: TypeAlias = Sequence[tuple[str, object]]
"""The id and arguments of each thing that one call does, such as each command of a shell call."""

caller: ContextVar[str | None] = ContextVar("veyyon_caller", default=None)
"""The call inside whose tool this code runs. An agent that runs there is a subagent."""


def can_gate(tool: Tool) -> bool:
    if isinstance(tool, ShellTool):
        return tool.executor is not None
    return isinstance(tool, FunctionTool | ApplyPatchTool | CustomTool | ToolSearchTool)


async def resolved(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


class Gate:
    """The gate for one run of the SDK."""

    def __init__(self, talk: Conversation) -> None:
        self.talk = talk
        self.after_call: Callable[[], None] = lambda: None
        self.order: dict[str, asyncio.Event] = {}
        """The last response's calls, each with whether it has started or paused."""
        self._policies: dict[tuple[str | None, str], Callable[..., Awaitable[bool]]] = {}
        self._unasked: dict[str, Callable[[], Awaitable[bool]]] = {}

    def note_blank_calls(self, context: object, output: Sequence[Any]) -> None:
        for call in output:
            if getattr(call, "type", None) == "function_call" and _is_blank(call.arguments):
                name = ".".join(filter(None, [call.namespace, call.name]))
                if policy := self._policies.get((caller.get(), name)):
                    self._unasked[call.call_id] = partial(policy, context, {}, call.call_id)

    async def needless(self, call: Any) -> bool:
        """Whether the SDK paused only because it cannot read the arguments, and so skipped `needs_approval`."""
        if getattr(call, "type", None) != "function_call":
            return False
        if _is_blank(call.arguments):
            policy = self._unasked.pop(call.call_id, None)
            return policy is not None and not await policy()
        # The gate answers these with an error.
        return _object(call.arguments) is None

    def expect(self, call_ids: Sequence[str]) -> None:
        self.order = {call_id: asyncio.Event() for call_id in call_ids}

    def _reached(self, call_id: str) -> None:
        if event := self.order.get(call_id):
            event.set()

    async def _let_earlier_calls_start(self, call_id: str) -> None:
        """A plan is read and checks are run after the calls before them, once the session knows of those."""
        for earlier, event in self.order.items():
            if earlier == call_id:
                return
            # A call that a guardrail turned away never starts.
            with contextlib.suppress(asyncio.TimeoutError):
                await asyncio.wait_for(event.wait(), 1)

    async def must_pause(self, name: str, parts: Parts, agent: str | None) -> bool | None:
        """Whether the call waits for the user, or `None` if it is denied, so that nobody need be asked."""
        talk = self.talk
        talk.refresh()
        if name in OWN_TOOLS:
            await self._let_earlier_calls_start(parts[0][0])
        else:
            decisions = [talk.session.check(name, args, agent).decision for _, args in parts]
            if "deny" in decisions or talk.end_reason:
                return None
            asking = zip(parts, decisions, strict=True)
            parts = [] if talk.host.ask else [part for part, decision in asking if decision == "ask"]
        paused = False
        for call_id, args in parts:
            talk.submit(call_id, name, args, agent)
            self._reached(call_id)
            paused |= isinstance(await talk.decide(call_id), Request)
        return paused

    async def run(
        self,
        name: str,
        parts: Parts,
        agent: str | None,
        tool: Callable[[], Any],
        refused: Callable[[str], Any] = str,
        always_approved: bool = False,
    ) -> Any:
        talk, released = self.talk, []
        ok, output = False, None
        try:
            # Nobody is asked about one command of a call when another of them is denied.
            for call_id, args in sorted(parts, key=lambda it: self._is_denied(name, it, agent), reverse=True):
                talk.submit(call_id, name, args, agent)
                self._reached(call_id)
                request = talk.open_request(call_id)
                approved = request and (always_approved or (request.id in talk.shown and not talk.host.ask))
                decided = await talk.decide(call_id, True if approved else None)
                while isinstance(decided, Request):
                    # It is too late to pause, as when a call needs a second approval.
                    talk.answer(decided, None)
                    decided = await talk.decide(call_id)
                if isinstance(decided, Effect.ToolResult):
                    talk.calls.pop(call_id, None)
                    return refused(decided.text)
                released.append(decided)
            if not released:
                return refused("The call is empty.")
            # Commands that share a call run under the strictest of their sandbox modes.
            strictest = min(released, key=lambda it: [*SandboxMode].index(it.sandbox))
            with setting(sandbox, strictest.sandbox), setting(caller, parts[0][0]):
                output = await resolved(tool())
            ok = True
            return output
        except Exception as error:
            output = describe_error(error)
            raise
        finally:
            for release in released:
                talk.finish(release.call_id, ok, output)
            self.after_call()

    def _is_denied(self, name: str, part: tuple[str, object], agent: str | None) -> bool:
        return self.talk.session.check(name, part[1], agent).decision == "deny"

    def wrap(self, tool: Any, agent: str | None) -> Tool:
        """A copy of the tool that runs only through the gate. `agent` names a subagent."""
        setup, name = self.talk.setup, tool.name
        gated = copy.copy(tool)
        prefix = f"{caller.get()}/" if agent else ""

        def pausing(split: Callable[[Any, str], Parts]) -> Callable[..., Awaitable[bool]]:
            async def needs_approval(context: Any, args: Any, call_id: str) -> bool:
                paused = await self.must_pause(name, split(args, prefix + call_id), agent)
                if paused is False:
                    paused = await _setting_for(tool.needs_approval, context, args, call_id)
                    if paused:
                        self._reached(call_id)
                return bool(paused)

            return needs_approval

        if isinstance(tool, ShellTool):
            setup.learn(name, "shell")
            gated.needs_approval = pausing(_commands)
            execute: Any = tool.executor
            gated.executor = lambda it: self.run(
                name, _commands(it.data.action, prefix + it.data.call_id), agent, lambda: execute(it)
            )
        elif isinstance(tool, ApplyPatchTool):
            setup.learn(name, "write")
            gated.needs_approval = pausing(_edits)
            gated.editor = _editor(
                lambda it: self.run(
                    name,
                    _edits(it, prefix + (it.call_id or "")),
                    agent,
                    lambda: getattr(tool.editor, it.type)(it),
                    lambda text: ApplyPatchResult(status="failed", output=text),
                )
            )
        elif isinstance(tool, FunctionTool | CustomTool):
            is_function = isinstance(tool, FunctionTool)
            if isinstance(tool, FunctionTool):
                name = tool.qualified_name
                setup.learn(name, self._kind(tool))

            def whole(args: Any, call_id: str) -> Parts:
                return [(call_id, _parsed(args) if is_function else {"input": args})]

            async def invoke(context: Any, args: str) -> Any:
                parts = whole(args, prefix + context.tool_call_id)
                # The approval of an unreadable call may be `needless`'s and not the user's: only a standing one counts.
                own_id = "" if is_function and _object(args) is None else context.tool_call_id
                always = context.is_tool_approved(tool.name, own_id) is True
                return await self.run(
                    name, parts, agent, lambda: tool.on_invoke_tool(context, args), str, always
                )

            gated.needs_approval, gated.on_invoke_tool = pausing(whole), invoke
            self._policies[caller.get(), name] = gated.needs_approval
        result: Tool = gated
        return result

    def _kind(self, tool: FunctionTool) -> str | None:
        if subagent_of(tool):
            return "delegate"
        hints = tool.mcp_annotations
        return self.talk.setup.annotated_kind(hints.read_only_hint, hints.open_world_hint) if hints else None


def steady(tool: ShellTool | ApplyPatchTool, current: Callable[[], Any]) -> Tool:
    """A stand-in that passes each use on to `current()`, the tool as the present run gates it.

    The SDK resumes these two kinds only if they are the very objects that paused.
    """

    async def needs_approval(*args: Any) -> Any:
        return await _setting_for(current().needs_approval, *args)

    def edit(operation: ApplyPatchOperation) -> Any:
        return getattr(current().editor, operation.type)(operation)

    if isinstance(tool, ShellTool):
        return replace(tool, needs_approval=needs_approval, executor=lambda it: current().executor(it))
    return replace(tool, needs_approval=needs_approval, editor=_editor(edit))


async def _setting_for(needs_approval: Any, *call: Any) -> Any:
    return await resolved(needs_approval(*call)) if callable(needs_approval) else needs_approval


def _editor(edit: Callable[[ApplyPatchOperation], Any]) -> Any:
    return SimpleNamespace(create_file=edit, update_file=edit, delete_file=edit)


def subagent_of(tool: object) -> Any:
    """The agent behind a tool from `Agent.as_tool`. The SDK has no public name for it."""
    return getattr(tool, "_agent_instance", None)


def own_tool(schema: dict[str, Any]) -> FunctionTool:
    async def unanswered(context: Any, args: str) -> str:
        return f"{schema['name']} works only in a run of veyyon.openai_agents.Runner."

    return FunctionTool(schema["name"], schema["description"], schema["parameters"], unanswered)


def _is_blank(args: str) -> bool:
    """Whether this is what some providers send for a tool with no parameters."""
    return args.strip() in ("", "null")


def _object(args: str) -> dict[str, Any] | None:
    try:
        parsed = json.loads(args)
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) else None


def _parsed(args: Any) -> object:
    """Arguments as the SDK reads them, so that `needs_approval` and the tool show the gate the same call."""
    if not isinstance(args, str):
        return args
    parsed = {} if _is_blank(args) else _object(args)
    return args if parsed is None else parsed


def _commands(action: Any, call_id: str) -> Parts:
    # Each is judged alone: joined, a quote in one could hide the next.
    return [(f"{call_id}#{at}", {"command": command}) for at, command in enumerate(action.commands)]


def _edits(operation: ApplyPatchOperation, call_id: str) -> Parts:
    paths = filter(None, [operation.path, operation.move_to])
    edits = [{"path": path, "operation": operation.type, "diff": operation.diff} for path in paths]
    return [(f"{call_id}#{fingerprint(edit)}", edit) for edit in edits]
