"""Veyyon for Pydantic AI: `Agent(model, capabilities=[veyyon.pydantic_ai.Capability(config)])`."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import fields, is_dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel
from pydantic_ai import (
    AgentRunResult,
    CallToolsNode,
    DeferredToolRequests,
    ModelRequestNode,
    RunContext,
    ToolDefinition,
    UsageLimits,
)
from pydantic_ai.capabilities import AbstractCapability, CapabilityOrdering
from pydantic_ai.exceptions import (
    ApprovalRequired,
    SkipModelRequest,
    SkipToolExecution,
    ToolFailed,
    UsageLimitExceeded,
    UserError,
)
from pydantic_ai.messages import (
    InstructionPart,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.result import FinalResult, StreamedRunResult, StreamedRunResultSync
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset
from pydantic_core import SchemaValidator, core_schema
from pydantic_graph import End

from ._adapter import KEY, AdapterOptions, Conversation, Saved, Setup
from ._flow import describe_error, refuse_own_names, sandbox, setting
from ._io import ASYNCIO
from ._native import OWN_TOOLS, ConfigError, Effect, Request, SessionView, Usage
from ._plain import as_dict

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._native import _ConfigSource

    _Result = AgentRunResult[Any] | StreamedRunResult[Any, Any] | StreamedRunResultSync[Any, Any]

__all__ = ["Capability"]

_DEFAULT_LIMITS = UsageLimits()
_ANY_ARGUMENTS = SchemaValidator(core_schema.any_schema())
# One at a time, so that a plan is read and checks are run after the calls before them.
_OWN_NAMES = [ToolDefinition(name=name, sequential=True) for name in OWN_TOOLS]
# The conversation and the call inside whose tool this code runs.
_caller: ContextVar[tuple[Conversation, str] | None] = ContextVar("veyyon_caller", default=None)


class _WithOwnTools(WrapperToolset[Any]):
    """Makes the names of Veyyon's tools known. Each model request gets the schemas of those on offer.

    A wrapper costs less than a toolset of its own, for which Pydantic AI would start tasks at every step.
    """

    @cached_property
    def _own(self) -> dict[str, ToolsetTool[Any]]:
        return {
            tool.name: ToolsetTool(toolset=self, tool_def=tool, max_retries=1, args_validator=_ANY_ARGUMENTS)
            for tool in _OWN_NAMES
        }

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        tools = await self.wrapped.get_tools(ctx)
        refuse_own_names(tools)
        return {**tools, **self._own}


def _saved(messages: Sequence[ModelMessage]) -> Saved | None:
    return next((it.metadata[KEY] for it in reversed(messages) if it.metadata and KEY in it.metadata), None)


def _text(content: object) -> str:
    parts = content if isinstance(content, list | tuple) else [content]
    return "\n".join(part for part in parts if isinstance(part, str))


def _as_text(messages: Sequence[ModelMessage]) -> str:
    values = (getattr(part, "content", getattr(part, "args", "")) for it in messages for part in it.parts)
    return "".join(str(value) if isinstance(value, dict) else _text(value) for value in values)


def _as_offered(call: ToolCallPart, tool_def: ToolDefinition, args: dict[str, Any]) -> dict[str, Any]:
    """Validated arguments, under the names in the tool's schema. The function may know them by others."""
    names = tool_def.parameters_json_schema.get("properties", {})
    if len(args) == 1:
        # The fields of a lone model are offered as the tool's own parameters.
        [(name, value)] = args.items()
        if is_dataclass(value):
            args = {it.name: getattr(value, it.name) for it in fields(value)}
        elif isinstance(value, BaseModel) or (isinstance(value, dict) and name not in names):
            args = dict(value)
    if args.keys() <= names.keys():
        return args
    return {**{alias: it for alias, it in call.args_as_dict().items() if alias in names}, **args}


class Capability(AbstractCapability[Any]):
    """Goals, plans and permissions for an agent. The state travels in the message history.

    Give the same instance to an agent that a tool runs, and it acts as a subagent of the caller's session.
    """

    def __init__(self, config: _ConfigSource = None, **options: Unpack[AdapterOptions]) -> None:
        self._setup = Setup(config, options)
        self._definitions: dict[tuple[str, ...], list[ToolDefinition]] = {}

    def view(self, source: _Result | Sequence[ModelMessage]) -> SessionView:
        """The mode, the goal and the open requests, from a run's result or its messages."""
        messages = source if isinstance(source, Sequence) else source.all_messages()
        return self._setup.view(_saved(messages))

    def get_ordering(self) -> CapabilityOrdering:
        # The gate must see the arguments that run, after any other capability has changed them.
        return CapabilityOrdering(position="innermost")

    def get_wrapper_toolset(self, toolset: AbstractToolset[Any]) -> AbstractToolset[Any]:
        return _WithOwnTools(toolset)

    async def for_run(self, ctx: RunContext[Any]) -> Capability:
        run = copy.copy(self)
        run._start(ctx)
        return run

    def _start(self, ctx: RunContext[Any]) -> None:
        caller = _caller.get()
        self._agent: str | None = None
        self._prefix = ""
        if caller and caller[0].setup is self._setup:
            self._talk, self._prefix = caller[0], f"{caller[1]}/"
            self._agent = (ctx.agent and ctx.agent.name) or "subagent"
        else:
            self._talk = Conversation(self._setup, ASYNCIO, _saved(ctx.messages))
        self._begun = False
        self._stopped: str | None = None
        self._lifted: UsageLimits | None = None
        self._messages = ctx.messages
        self._holder: ModelMessage | None = None

    def _save(self, request: ModelMessage | None = None) -> None:
        """Keeps the state on the run's latest request. A streamed response enters the history as a copy."""
        message = request or self._holder or (self._messages[-1] if self._messages else None)
        if self._agent or message is None:
            return
        if self._holder and self._holder is not message and self._holder.metadata:
            self._holder.metadata = {k: v for k, v in self._holder.metadata.items() if k != KEY} or None
        message.metadata = {**(message.metadata or {}), KEY: self._talk.save()}
        self._holder = message

    async def wrap_run(self, ctx: RunContext[Any], *, handler: Any) -> AgentRunResult[Any]:
        try:
            result: AgentRunResult[Any] = await handler()
            return result
        except BaseException as error:
            if not self._agent:
                self._talk.end_turn_with(error)
                self._save()
            raise
        finally:
            if self._lifted:
                self._lifted.request_limit = _DEFAULT_LIMITS.request_limit

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        talk, parameters = self._talk, request_context.model_request_parameters
        outside = [tool.name for tool in parameters.function_tools if tool.kind == "external"]
        self._setup.refuse([*outside, *(tool.kind for tool in parameters.native_tools)])
        self._messages = ctx.messages
        if not await self._prepare(ctx, request_context):
            self._stopped = "The turn was stopped." if self._agent else talk.reply()
            self._save(ctx.messages[-1])
            # Skipped here, a run whose history was trimmed has no `new_messages()`, and so loses the state.
            # On the class, that later hook would make Pydantic AI copy every tool's schema at every step.
            vars(self)["prepare_model_request"] = self._skip
            return request_context
        # Veyyon's own limits replace the default cap, but never one that the host chose.
        if ctx.usage_limits == _DEFAULT_LIMITS and ctx.usage_limits and talk.goal_is_active():
            self._lifted = ctx.usage_limits
            self._lifted.request_limit = None
        tools = [tool for tool in parameters.function_tools if tool.name not in OWN_TOOLS]
        instructions = parameters.instruction_parts
        if not self._agent:
            tools += self._own_definitions()
            if context := talk.session.context():
                instructions = [*(instructions or ()), InstructionPart(context)]
        request_context.model_request_parameters = replace(
            parameters, function_tools=tools, instruction_parts=instructions
        )
        return request_context

    async def _skip(self, ctx: RunContext[Any], request_context: ModelRequestContext) -> ModelRequestContext:
        if self._stopped is not None:
            raise SkipModelRequest(ModelResponse([TextPart(self._stopped)]))
        return request_context

    def _own_definitions(self) -> list[ToolDefinition]:
        names = tuple(self._talk.session.tool_names())
        if names not in self._definitions:
            self._definitions[names] = [
                ToolDefinition(
                    name=tool["name"],
                    description=tool["description"],
                    parameters_json_schema=tool["parameters"],
                )
                for tool in self._talk.session.tools()
            ]
        return self._definitions[names]

    async def _prepare(self, ctx: RunContext[Any], request_context: ModelRequestContext) -> bool:
        """Brings the session up to date and adds its messages. It returns whether to call the model."""
        talk, request = self._talk, ctx.messages[-1]
        if self._agent or not isinstance(request, ModelRequest):
            return talk.end_reason is None
        if talk.calls:
            returns = [part for part in request.parts if isinstance(part, ToolReturnPart)]
            talk.collect({part.tool_call_id: (part.outcome == "success", part.content) for part in returns})
        parts = [*request.parts]
        said = next((part for part in reversed(parts) if isinstance(part, UserPromptPart)), None)
        if not self._begun or talk.turn is None:
            text = _text(said.content) if said and (self._begun or said.content == ctx.prompt) else None
            # What a tool or another capability enqueues later is never a command.
            started = await talk.begin(text, is_users=not self._begun)
            self._begun = True
            if started is None:
                return False
            prompt, added = started
            if said and prompt:
                others = [] if isinstance(said.content, str) else [*said.content]
                attached = [item for item in others if not isinstance(item, str)]
                parts[parts.index(said)] = replace(said, content=[prompt, *attached] if attached else prompt)
        elif (more := await talk.advance()) is None:
            return False
        else:
            added = more
        first = parts if len(ctx.messages) == 1 else request_context.messages[0].parts
        talk.see_history("".join(_text(getattr(part, "content", "")) for part in first[:2]))
        if any(part.part_kind == "compaction" for message in ctx.messages[-2:] for part in message.parts):
            talk.apply("compacted")
        parts += [UserPromptPart(text) for text in (*added, *talk.take_steers())]
        if parts != request.parts:
            request.parts = parts
            if (sent := request_context.messages[-1]) is not request and isinstance(sent, ModelRequest):
                sent.parts = parts
        self._save(request)
        return True

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        if self._stopped is None:
            usage = response.usage
            self._talk.responded(
                Usage.parse("pydantic-ai", vars(usage))
                if usage.input_tokens or usage.output_tokens
                else None,
                lambda: (_as_text(request_context.messages), _as_text([response])),
            )
            if request_context.streaming:
                self._save()
        return response

    async def before_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: dict[str, Any]
    ) -> dict[str, Any]:
        talk, call_id = self._talk, self._prefix + call.tool_call_id
        if hints := tool_def.annotations:
            self._setup.learn(call.tool_name, self._setup.annotated_kind(hints.read_only, hints.open_world))
        offered = args if call.tool_name in OWN_TOOLS else _as_offered(call, tool_def, args)
        talk.submit(call_id, call.tool_name, offered, self._agent)
        reply = ctx.tool_call_metadata
        chosen = isinstance(reply, dict) and ("option" in reply or "text" in reply)
        decided = await talk.decide(call_id, (reply if chosen else True) if ctx.tool_call_approved else None)
        if isinstance(decided, Request) and self._agent:
            # Pydantic AI cannot pause a run inside another run's tool.
            talk.answer(decided, None)
            decided = await talk.decide(call_id)
        if isinstance(decided, Request):
            raise ApprovalRequired({KEY: as_dict(decided)})
        if isinstance(decided, Effect.ToolResult):
            talk.calls.pop(call_id, None)
            if decided.is_error:
                raise ToolFailed(decided.text)
            raise SkipToolExecution(decided.text)
        sandbox.set(decided.sandbox)
        return args

    async def wrap_tool_execute(
        self, ctx: RunContext[Any], *, call: ToolCallPart, tool_def: ToolDefinition, args: Any, handler: Any
    ) -> Any:
        talk, call_id = self._talk, self._prefix + call.tool_call_id
        ok, output = False, None
        try:
            with setting(sandbox, None), setting(_caller, (talk, call_id)):
                output = await handler(args)
            ok = True
            return output
        except Exception as error:
            output = describe_error(error)
            raise
        finally:
            if call_id in talk.running:
                talk.finish(call_id, ok, output)

    async def after_node_run(self, ctx: RunContext[Any], *, node: Any, result: Any) -> Any:
        if self._stopped is not None:
            # The reply is text, whatever the agent's output type, so it must not go on to validation.
            result, self._stopped = End(FinalResult(self._stopped)), None
        elif not isinstance(result, End) or self._agent:
            return result
        elif not isinstance(result.data.output, DeferredToolRequests):
            self._talk.collect({})
            self._talk.end_turn()
            # `run_stream` has handed out its output by now, and cannot go on.
            if isinstance(node, CallToolsNode) and (following := await self._next_request()):
                return following
        self._messages = ctx.messages
        self._save()
        return result

    async def _next_request(self) -> ModelRequestNode[Any, Any] | None:
        prompts = await self._talk.advance()
        return ModelRequestNode(ModelRequest([UserPromptPart(text) for text in prompts])) if prompts else None

    async def on_node_run_error(self, ctx: RunContext[Any], *, node: Any, error: Exception) -> Any:
        if self._agent or not self._begun or isinstance(error, UserError | ConfigError):
            raise error
        if not self._talk.survives(error, cap=isinstance(error, UsageLimitExceeded)):
            raise error
        if following := await self._next_request():
            return following
        self._stopped = self._talk.reply()
        ctx.messages.append(ModelResponse([TextPart(self._stopped)]))
        return End(FinalResult(self._stopped))
