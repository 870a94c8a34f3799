"""The graph's model step: it folds in the branches, starts and ends turns, and puts calls to the gate."""

from __future__ import annotations

import uuid
from collections.abc import Awaitable, Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from langchain.agents.middleware import ExtendedModelResponse, ModelRequest, ModelResponse
from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    BaseMessage,
    HumanMessage,
    RemoveMessage,
    SystemMessage,
    ToolMessage,
)
from langgraph.config import get_config
from langgraph.errors import GraphBubbleUp, GraphRecursionError
from langgraph.types import Command

from ._adapter import KEY, Setup, fingerprint
from ._flow import new_call_id
from ._io import BLOCKING, IO
from ._langgraph_state import INPUTS, STEPS_LEFT, Fork, GraphConversation, Journal, saved_in
from ._native import Effect, Usage

if TYPE_CHECKING:
    from .langchain import Middleware


# A greater drop in the steps that are left means a new call, with a lower recursion limit.
LONGEST_ROUND = 64


@dataclass
class Caller:
    """A call whose tool is running, for a subagent that it may start."""

    setup: Setup
    call_id: str
    saved: Any
    subagent_inputs: dict[str, Journal]


current_caller: ContextVar[Caller | None] = ContextVar("veyyon_caller", default=None)


def _after_last_response(messages: list[AnyMessage]) -> tuple[AIMessage | None, list[AnyMessage]]:
    for index in range(len(messages) - 1, -1, -1):
        if isinstance(response := messages[index], AIMessage):
            return response, messages[index + 1 :]
    return None, messages


def tool_message(call: Mapping[str, Any], text: str, is_error: bool, **fields: Any) -> ToolMessage:
    status = "error" if is_error else "success"
    return ToolMessage(text, tool_call_id=call["id"] or "", name=call["name"], status=status, **fields)


@lru_cache(maxsize=64)
def _system_message(own: str, context: str) -> SystemMessage:
    return SystemMessage(f"{own}\n\n{context}" if own else context)


class Step:
    """One run of the graph's model node. It goes on through turns until a response calls a tool."""

    def __init__(self, owner: Middleware, request: ModelRequest[Any], io: IO) -> None:
        self.owner, self.request, self.io = owner, request, io
        setup = owner._setup
        self.tools = owner._meet(request.tools)
        saved, caller = saved_in(request.state), current_caller.get()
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
        self.talk = (
            GraphConversation(setup, io, saved)
            if self.journal is None
            else Fork(setup, io, saved, self.journal)
        )
        self.history = [*request.messages]
        self.result: list[BaseMessage] = []
        self.changed: list[BaseMessage] = []
        self.commanded = False
        """Whether a command started this step's turn. The graph stores nothing of a step that raises."""
        self.mail: list[str] = [*self.saved.get("mail", ())]

    def add(self, *messages: Any) -> None:
        self.history += messages
        self.result += messages

    def say(self, texts: list[str]) -> None:
        for text in texts:
            self.add(HumanMessage(text, additional_kwargs={"lc_source": KEY}))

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
            self.say(added)
            if not self.agent and self.history:
                first = self.history[0]
                # `text` builds an object at each use.
                talk.see_history(
                    (first.content if isinstance(first.content, str) else first.text) or first.id or ""
                )
                self.say(talk.take_steers())
            request = self.model_request()
            try:
                response = await call_model(request)
            except Exception as error:
                # Outer middleware answers an overflow by compacting, and then runs this step again.
                outer = isinstance(error, ContextOverflowError) and not any(map(_is_response, self.result))
                if outer or isinstance(error, GraphBubbleUp) or self.agent:
                    raise
                if not talk.survives(error, always=self.commanded):
                    raise
                added = await self.next_turn()
                continue
            structured = response.structured_response
            self.add(*response.result)
            if self.gate(request, response) or self.agent:
                # Asked here, requests come one at a time, and a grant settles those after it.
                while talk.host.ask and (requests := talk.session.view().requests):
                    talk.answer(requests[0], await self.io.call(talk.host.ask, requests[0]))
                break
            talk.end_turn()
            added = await self.next_turn()
            if added is None and not talk.open_request(None):
                break
            self.add(*_answers_to_malformed_calls(response))
        else:
            self.add(AIMessage("The turn was stopped." if self.agent else talk.reply()))
        own = {"prefix": self.prefix, "agent": self.agent, "journal": self.journal, "mail": self.mail}
        update: dict[str, Any] = {KEY: {**talk.leave(), **own, "steps": self.request.state.get(STEPS_LEFT)}}
        if self.request.state.get(INPUTS):
            update[INPUTS] = None
        if self.changed:
            update["messages"] = self.changed
        return ExtendedModelResponse(ModelResponse(self.result, structured), Command(update=update))

    def gate(self, request: ModelRequest[Any], response: ModelResponse[Any]) -> bool:
        """Meters the response and submits its calls. It returns whether the turn goes on."""
        message, after = _after_last_response(response.result)  # type: ignore[arg-type]
        usage = message and message.usage_metadata
        self.talk.responded(
            Usage.parse("langchain", usage) if usage else None,
            lambda: (_as_text([request.system_message, *request.messages]), _as_text([message])),
        )
        calls = message.tool_calls if message else []
        answered = {it.tool_call_id for it in after if isinstance(it, ToolMessage)}
        pending = [call for call in calls if call["id"] not in answered]
        ids: set[str] = set()
        for call in pending:
            # Some providers give no ids, or the same one to parallel calls.
            own = call["id"] = call["id"] if call["id"] and call["id"] not in ids else new_call_id()
            ids.add(own)
            call_id = self.prefix + own
            self.talk.submit(call_id, call["name"], call["args"], self.agent)
            refused = self.owner._escapes(call, self.tools.get(call["name"]))
            if refused and (asked := self.talk.open_request(call_id)):
                self.talk.answer(asked, None)
        return bool(pending or (calls and response.structured_response is None))

    async def catch_up(self) -> list[str] | None:
        """Folds in the branches and the user's message. It gives the messages to add, or `None` to stop."""
        talk = self.talk
        response, tail = _after_last_response(self.request.state["messages"])
        unanswered = [
            it for it in tail if isinstance(it, HumanMessage) and "lc_source" not in it.additional_kwargs
        ]
        said = unanswered.pop() if unanswered else None
        if said and talk.turn is not None and self.last_round():
            # Within one call of the graph, only middleware can have added it.
            said = None
        results = {self.prefix + it.tool_call_id: it for it in tail if isinstance(it, ToolMessage)}
        released = {*talk.running}
        await self.fold(results)
        if self.agent:
            return talk.take_steers() if talk.end_reason is None else None
        if said and response:
            said = self.answer_abandoned(response, results, released, said)
        # The graph stores nothing of a step that is cancelled, so a `/plan <prompt>` may have been lost.
        for earlier in unanswered if said else ():
            talk.keep_planning(earlier.text)
        await self.read_mail()
        if not said and talk.turn is not None:
            self.mind_step_limit()
        started = await talk.begin(said.text if said else None)
        if started and said and started[0] is not None:
            self.commanded = True
            if said.id is None:
                # deepagents gives no id to a message that came as a bare string, so it cannot be replaced.
                return [started[0], *started[1]]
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
        for call_id in [*talk.calls] if inputs else ():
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
                self.change(old, tool_message(call, decided.text, decided.is_error, id=old.id))
        if waiting:
            talk.collect({})

    def answer_abandoned(
        self, response: AIMessage, results: Mapping[str, ToolMessage], released: set[str], said: HumanMessage
    ) -> HumanMessage:
        """Providers reject unanswered calls, which a message sent in place of a resume leaves behind."""
        abandoned = [call for call in response.tool_calls if call["id"] not in results]
        if not abandoned:
            return said
        self.history = [message for message in self.history if message.id != said.id]
        self.changed.append(RemoveMessage(said.id or ""))
        moved = said.model_copy(update={"id": str(uuid.uuid4())})
        for call in abandoned:
            # The graph drops the results of a step that did not finish, even of calls that did.
            fate = "may have run, so look before you repeat it" if call["id"] in released else "has no result"
            self.add(tool_message(call, f"The user sent a new message. This call {fate}.", True))
        self.add(moved)
        return moved

    def last_round(self) -> int:
        """The graph's steps since the last model step, or 0 in a new call of the graph, which counts anew."""
        before, left = self.saved.get("steps"), self.request.state.get(STEPS_LEFT)
        taken = before - left if before and isinstance(left, int) else 0
        return taken if 0 < taken <= LONGEST_ROUND else 0

    def mind_step_limit(self) -> None:
        """Pauses a goal whose next round would pass the graph's recursion limit."""
        left: Any = self.request.state.get(STEPS_LEFT)
        if (steps := self.last_round()) and left < 2 * steps and self.talk.goal_is_active():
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
        if not (box or self.mail or store is not None):
            return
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
        if vars(request.model).get("stream_usage", False) is None:
            # `ChatOpenAI` asks for a stream's usage only at OpenAI's own address.
            request = request.override(model=request.model.model_copy(update={"stream_usage": True}))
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
        schemas = self.owner._schemas[names]
        if request.response_format is not None:
            # Structured output may need strict tools, and LangChain marks only those that it wraps itself.
            schemas = [schema["function"] for schema in schemas]
        tools = [*request.tools, *schemas]
        return request.override(messages=[*self.history], system_message=system, tools=tools)


def _answers_to_malformed_calls(response: ModelResponse[Any]) -> list[ToolMessage]:
    """LangChain adds these between steps, which is too late for a request of the same step."""
    calls = [call for it in response.result if isinstance(it, AIMessage) for call in it.invalid_tool_calls]
    text = "The arguments are not a valid JSON object. Send the call again."
    return [tool_message(call, text, True) for call in calls if call["id"] is not None]


def _as_text(messages: list[Any]) -> str:
    return "".join(f"{it.text}{getattr(it, 'tool_calls', None) or ''}" for it in messages if it)


def _is_response(message: BaseMessage) -> bool:
    return isinstance(message, AIMessage)
