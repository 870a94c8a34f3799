"""`Driver` and `AsyncDriver`: your own model loop, with every effect handled."""

from __future__ import annotations

import json
import sys
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ._flow import (
    OPTION_TYPES,
    TOO_LATE,
    Flow,
    Host,
    Options,
    check_options,
    describe_error,
    new_call_id,
    refuse_own_names,
    sandbox,
    setting,
)
from ._io import ASYNCIO, BLOCKING, IO, finish
from ._native import OWN_TOOLS, Effect, InputError, Request, Session, TurnView, Usage
from ._perform import Check, check_names

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

    from ._native import Origin

Tools = Mapping[str, Callable[..., Any]]

# Enough to answer every call of the last response, so that the history stays whole.
MAX_CALLS_AFTER_END = 64


class _Overrun(BaseException):
    """Breaks a loop that goes on calling tools in an ended turn. `except Exception` must not catch it."""


class Result(str):
    """The text to give the model as a call's result."""

    is_error: bool
    """The call was denied, or it failed."""
    value: Any
    """What the tool returned, if it ran."""

    def __new__(cls, text: str, is_error: bool = False, value: Any = None) -> Self:
        result = super().__new__(cls, text)
        result.is_error, result.value = is_error, value
        return result

    @property
    def text(self) -> str:
        return str(self)


class _Turn:
    def __init__(self, flow: Flow, tools: Tools, offer: TurnView) -> None:
        self._flow = flow
        self._tools = tools
        self._calls_after_end = 0
        self._unfinished: dict[str, tuple[object, ...]] = {}
        self.id: int = offer.id
        self.prompt: str = offer.prompt or ""
        """The next user message."""
        self.origin: Origin = offer.origin

    def __repr__(self) -> str:
        return f"<{type(self).__name__} id={self.id} origin={self.origin!r} running={self.running}>"

    @property
    def running(self) -> bool:
        """False once the turn must stop, as when its budget is spent. Look before each model request."""
        return self._flow.turn == self.id and self._flow.end_reason is None

    @property
    def context(self) -> str:
        """The text for the system prompt. It can change in mid-turn, so read it for each model request."""
        return self._flow.session.context()

    @property
    def tools(self) -> list[dict[str, Any]]:
        """Veyyon's own tools, to offer beside yours: dicts of `name`, `description` and `parameters`."""
        return self._flow.session.tools()

    def steering(self) -> list[str]:
        """Takes the messages to add before the next model request, after all tool results."""
        return self._flow.take_steers()

    def tokens_used(self, usage: Usage, response_id: str | None = None) -> None:
        """Meters one model response."""
        self._flow.apply("tokens_used", usage, response_id)

    def end(self, outcome: str = "done", retry_at_ms: float | None = None) -> None:
        """Ends the turn with an outcome of your choice. Otherwise leaving the `with` block ends it."""
        if self._flow.turn == self.id:
            self._flow.end_turn(outcome, retry_at_ms)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if error is None or isinstance(error, _Overrun):
            self.end()
            return True
        return self._flow.turn == self.id and self._flow.end_turn_with(error)

    async def _call(self, name: str, args: object, call_id: str | None, agent: str | None) -> Result:
        flow = self._flow
        if flow.turn != self.id:
            raise InputError(f"turn {self.id} is over: call tools inside its `with` block")
        if not self.running:
            self._calls_after_end += 1
            if self._calls_after_end > MAX_CALLS_AFTER_END:
                raise _Overrun
        call, call_id = (name, args, agent), call_id or new_call_id()
        # Some providers give parallel calls one id. Under it, a call could take another's verdict.
        while (holder := self._unfinished.setdefault(call_id, call)) is not call:
            if holder == call:
                return Result("A call with this id is already running.", True)
            call_id = new_call_id()
        try:
            return await self._gate_and_run(name, args, call_id, agent)
        finally:
            del self._unfinished[call_id]

    async def _gate_and_run(self, name: str, args: object, call_id: str, agent: str | None) -> Result:
        flow = self._flow
        known = name in self._tools or name in OWN_TOOLS
        flow.request(call_id, name, args, agent)
        # The loop guard must see a call to a tool that does not exist, but the user need not.
        if not known and (request := flow.open_request(call_id)):
            flow.answer(request, None)
        decided = await flow.settle(call_id, flow.host.ask)
        flow.decided.pop(call_id, None)
        if isinstance(decided, Effect.RunTool):
            result = Result("This call was started and cut off. See what it did before you repeat it.", True)
            try:
                if known and not decided.repeat:
                    with setting(sandbox, decided.sandbox):
                        result = await self._run(self._tools[name], args)
            finally:
                flow.finish(call_id, not result.is_error, result)
        elif isinstance(decided, Effect.ToolResult):
            result = Result(decided.text, decided.is_error)
        else:
            result = Result(TOO_LATE, True)
        return result if known else Result(f"There is no tool {name!r}. Use {', '.join(self._tools)}.", True)

    async def _run(self, tool: Callable[..., Any], args: Any) -> Result:
        try:
            if isinstance(args, str | bytes):
                args = json.loads(args) if args.strip() else None
            elif hasattr(args, "model_dump"):
                args = args.model_dump()
            value = await self._flow.io.call(tool, **(args or {}))
        except Exception as error:
            return Result(describe_error(error), True)
        return value if isinstance(value, Result) else Result(_as_text(value), value=value)


def _as_text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    try:
        text = json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, dict | list) else None
    except (TypeError, ValueError):
        text = None
    # Providers' clients cannot send the lone surrogates that stand for undecodable file names.
    return (text or ("" if value is None else str(value))).encode(errors="replace").decode()


class Turn(_Turn):
    """One turn of a `Driver`. Use it in a `with` block, which reports how it ended."""

    def call(
        self, name: str, args: object = None, call_id: str | None = None, agent: str | None = None
    ) -> Result:
        """Gates a tool call, asks if need be, runs it and records it. `args` is a mapping or JSON text."""
        return finish(self._call(name, args, call_id, agent))


class AsyncTurn(_Turn):
    """One turn of an `AsyncDriver`. Use it in a `with` or `async with` block, which reports how it ended."""

    async def call(
        self, name: str, args: object = None, call_id: str | None = None, agent: str | None = None
    ) -> Result:
        """Gates a tool call, asks if need be, runs it and records it. `args` is a mapping or JSON text."""
        return await self._call(name, args, call_id, agent)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        return self.__exit__(kind, error, trace)


def _print_notice(notice: Effect.Notice) -> None:
    print(notice.text, file=sys.stderr)


class _Driver:
    _io: IO

    def __init__(self, session: Session, tools: Tools | None = None, **options: Unpack[Options]) -> None:
        if not isinstance(session, Session):
            raise TypeError("a driver takes a session, such as veyyon.Session(config)")
        if not isinstance(tools or {}, Mapping) or not all(map(callable, (tools or {}).values())):
            raise TypeError('tools maps names to functions, as in {"read": read}')
        check_options(options, OPTION_TYPES)
        self.session = session
        self._tools = dict(tools or {})
        refuse_own_names(self._tools)
        options.setdefault("notify", _print_notice)
        options["ask"] = options.get("ask") or self._dismiss
        self._flow = Flow(session, Host(**options), self._io)

    def _dismiss(self, request: Request) -> None:
        self._flow.tell(Effect.Notice("warning", f"Dismissed, since the driver has no ask=: {request.title}"))

    def send(self, text: str) -> None:
        """Gives the session a line from the user, such as `/goal pause`. Any thread may, at any time."""
        self._flow.say(text)

    def set_goal(
        self, objective: str, token_budget: int | str | None = None, checks: Sequence[Check] = ()
    ) -> None:
        """Sets a goal for `turns()` to run. A check is a shell command or a function."""
        names = check_names(checks, self._flow.host.functions)
        self._flow.apply("set_goal", objective, token_budget, names)
        self._flow.add_checks()

    def compacted(self) -> None:
        """Reports that you compacted the history. The goal's card follows, in `steering()` or a prompt."""
        self._flow.apply("compacted")

    def _begin(self, text: str | None) -> None:
        flow = self._flow
        if flow.turn is not None:
            raise InputError(f"turn {flow.turn} is still running: give this driver more text with send()")
        flow.apply("tick")
        # A snapshot taken in mid-turn holds a turn that nobody is running.
        if (turn := self.session.view().turn) and turn.running:
            flow.turn = turn.id
            flow.end_turn("steered")
        if text is not None:
            flow.say(text)


class Driver(_Driver):
    """Runs your model loop under a session, and handles every effect.

    `tools` maps names to functions, which get the model's arguments as keywords.
    """

    _io = BLOCKING

    def turns(self, text: str | None = None) -> Iterator[Turn]:
        """Gives the session the user's line, then yields each turn until the session is idle."""
        self._begin(text)
        while offer := finish(self._flow.next_turn(self._flow.host.ask)):
            turn = Turn(self._flow, self._tools, offer)
            try:
                yield turn
                turn.end()
            finally:
                turn.end("interrupted")


class AsyncDriver(_Driver):
    """`Driver` for asyncio. Tools, checks and `ask` may be async; plain functions run in a thread."""

    _io = ASYNCIO

    async def turns(self, text: str | None = None) -> AsyncIterator[AsyncTurn]:
        """Gives the session the user's line, then yields each turn until the session is idle."""
        self._begin(text)
        while offer := await self._flow.next_turn(self._flow.host.ask):
            turn = AsyncTurn(self._flow, self._tools, offer)
            try:
                yield turn
                turn.end()
            finally:
                turn.end("interrupted")
