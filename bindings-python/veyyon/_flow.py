"""The handling of effects, written once for the drivers and every framework."""

from __future__ import annotations

import logging
import os
import threading
import time
from collections.abc import Awaitable, Callable, Container, Mapping, Sequence
from concurrent.futures import Future
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict

from ._io import IO
from ._native import OWN_TOOLS, ConfigError, Effect, Request, Session, TurnView, nearest_command
from ._perform import Check, check_names, perform
from ._requests import Reply, read_reply

if TYPE_CHECKING:
    from ._native import SandboxMode

log = logging.getLogger("veyyon")
log.addHandler(logging.NullHandler())

Ask: TypeAlias = Callable[[Request], Reply | Awaitable[Reply]]
Decided: TypeAlias = Effect.RunTool | Effect.ToolResult
TOO_LATE = "The turn ended before this call could run."
_LEVELS = {"info": logging.INFO, "warning": logging.WARNING, "error": logging.ERROR}
sandbox: ContextVar[SandboxMode | None] = ContextVar("veyyon_sandbox", default=None)


def current_sandbox() -> SandboxMode | None:
    """Inside a tool, the sandbox mode that it must run under. A host that sets `host_sandbox` enforces it."""
    return sandbox.get()


class setting:
    """Gives a context variable a value for a `with` block."""

    def __init__(self, variable: ContextVar[Any], value: object) -> None:
        self._token = variable.set(value)

    def __enter__(self) -> None:
        pass

    def __exit__(self, *error: object) -> None:
        self._token.var.reset(self._token)


class Options(TypedDict, total=False):
    """What the drivers and the adapters all take."""

    ask: Ask | None
    """Shows a request and returns the reply."""
    notify: Callable[[Effect.Notice], object] | None
    """Shows a notice."""
    checks: Sequence[Check]
    """Commands and functions that must pass before any goal completes."""
    check_timeout: float
    """The seconds that a check's command may take."""
    perform: Callable[[Effect.Perform], Any] | None
    """Does a `Perform` elsewhere, as in a sandbox. It returns `(ok, output)`, or `None` to decline."""
    commands: bool
    """Whether the user's text may be a slash command."""
    max_wait: float | None
    """The longest wait to sleep through, in seconds. At a longer one the run ends, with `wake_at_ms` set."""


_FUNCTION = (Callable, type(None)), "a function"
OPTION_TYPES: dict[str, tuple[Any, str]] = {
    "ask": _FUNCTION,
    "notify": _FUNCTION,
    "checks": (object, ""),  # `check_names` looks at them
    "check_timeout": ((int, float), "a number of seconds"),
    "perform": _FUNCTION,
    "commands": (bool, "True or False"),
    "max_wait": ((int, float, type(None)), "a number of seconds, or None"),
}


def check_options(options: Mapping[str, object], types: Mapping[str, tuple[Any, str]]) -> None:
    """Refuses at set-up what would fail in mid-run, or be read backwards, as `commands="false"` would."""
    for name, value in options.items():
        if name not in types:
            raise TypeError(f"unknown option `{name}`. Known: {', '.join(types)}.")
        if not isinstance(value, types[name][0]):
            raise TypeError(f"{name} is {types[name][1]}, not {value!r}")


@dataclass(kw_only=True)
class Host:
    """`Options`, with the defaults filled in."""

    ask: Ask | None = None
    notify: Callable[[Effect.Notice], object] | None = None
    checks: Sequence[Check] = ()
    check_timeout: float = 600
    perform: Callable[[Effect.Perform], Any] | None = None
    commands: bool = True
    max_wait: float | None = None
    functions: dict[str, Callable[[], Any]] = field(default_factory=dict, init=False)
    check_names: list[str] = field(init=False)

    def __post_init__(self) -> None:
        self.check_names = check_names(self.checks, self.functions)


class Flow:
    """A session, and those of its effects that are not yet dealt with. Threads and tasks may share it."""

    def __init__(self, session: Session, host: Host, io: IO) -> None:
        self.session = session
        self.host = host
        self.io = io
        self.turn: int | None = None
        self.end_reason: str | None = None
        self.decided: dict[str, Decided] = {}
        self.running: set[str] = set()
        self.performs: list[Effect.Perform] = []
        self.steers: list[str] = []
        self._lock = threading.RLock()
        self._signal: Future[None] | None = None
        self._asking = False
        self._performing = 0

    def apply(self, name: str, *args: object, now_ms: int | None = None) -> None:
        """Gives the session one input, and files its effects."""
        with self._lock:
            effects = getattr(self.session, name)(*args, now_ms=now_ms)
            notices = effects and [*filter(None, map(self._file, effects))]
            if self._signal:
                self._wake()
        for notice in notices:
            self.tell(notice)

    def _file(self, effect: Effect) -> Effect.Notice | None:
        # Offers, requests and waits are read from the view, where a stale one never shows.
        match effect:
            case Effect.RunTool(call_id=call_id):
                self.decided[call_id] = effect
                self.running.add(call_id)
            case Effect.ToolResult(call_id=call_id):
                self.decided[call_id] = effect
            case Effect.Ask(request=request) if request.call_id:
                self.decided.pop(request.call_id, None)
            case Effect.Perform():
                self.performs.append(effect)
            case Effect.Steer(text=text):
                self.steers.append(text)
            case Effect.EndTurn(turn=turn, reason=reason) if turn == self.turn:
                self.end_reason = str(reason)
            case Effect.Notice():
                return effect
            case Effect.Unhandled(text=text):
                hint = f" Did you mean {nearest}?" if (nearest := nearest_command(text)) else ""
                return Effect.Notice("warning", f"There is no command {text.split()[0]!r}.{hint}")
        return None

    def tell(self, notice: Effect.Notice) -> None:
        log.log(_LEVELS[notice.level], "%s", notice.text)
        if self.host.notify:
            self.host.notify(notice)

    def _wake(self) -> None:
        with self._lock:
            signal, self._signal = self._signal, None
        if signal:
            signal.set_result(None)

    def _next_change(self) -> Future[None]:
        if self._signal is None:
            self._signal = Future()
            self._signal.set_running_or_notify_cancel()  # one waiter's cancellation must not reach the others
        return self._signal

    def say(self, text: str) -> None:
        self.apply("user_input" if self.host.commands else "user_message", text)
        self.add_checks()

    def add_checks(self) -> None:
        """Gives an unfinished goal the host's own checks."""
        goal = self.session.view().goal if self.host.check_names else None
        if goal and goal.status not in ("complete", "dropped"):
            present = {check.command for check in goal.verification_state}
            for name in self.host.check_names:
                if name.strip() not in present:
                    self.apply("add_check", name)

    def request(self, call_id: str, name: str, args: object, agent: str | None = None) -> None:
        if log.isEnabledFor(logging.INFO):
            verdict = self.session.check(name, args, agent)
            log.info("%s %r (call %r): %s", verdict.decision, name, call_id, verdict.reason)
        if name in OWN_TOOLS:
            self.add_checks()
        self.decided.pop(call_id, None)
        self.apply("tool_requested", call_id, name, args, agent)

    def finish(self, call_id: str, ok: bool, output: object) -> None:
        with self._lock:
            self.running.discard(call_id)
            self.decided.pop(call_id, None)
            self.apply("tool_finished", call_id, ok, output)

    def answer(self, request: Request, reply: object) -> None:
        option, text = read_reply(request, reply)
        log.info("the user answered %r with %s", request.title, option)
        self.apply("answer", request.id, option, text)

    def open_request(self, call_id: str | None) -> Request | None:
        return next((it for it in self.session.view().requests if it.call_id == call_id), None)

    async def settle(
        self, call_id: str | None, ask: Ask | None, *, alone: bool = False
    ) -> Decided | Request | None:
        """Works until the call is decided, or with no call until nothing is left to do.

        Without `ask`, it returns the request that the call waits on. With `alone`, it does not wait for
        other calls, and returns `None` if it would have to.
        """
        while True:
            work = signal = None
            with self._lock:
                if call_id in self.decided:
                    return self.decided[call_id]
                requests = self.session.view().requests
                own = next((it for it in requests if it.call_id == call_id), None)
                if self.performs:
                    self._performing += 1
                    work = self._perform(self.performs.pop(0))
                elif own and not ask:
                    return own
                elif ask and not self._asking and (first := own if alone else next(iter(requests), None)):
                    self._asking = True
                    work = self._ask(first, ask)
                elif call_id is None or alone or not (self.running or self._asking or self._performing):
                    return None
                else:
                    signal = self._next_change()
            if work:
                await work
            elif signal:
                await self.io.wait(signal, None)

    async def _ask(self, request: Request, ask: Ask) -> None:
        try:
            self.answer(request, await self.io.call(ask, request))
        finally:
            self._asking = False
            self._wake()

    async def _perform(self, effect: Effect.Perform) -> None:
        host = self.host
        ok: bool = False
        output: object = "It was interrupted."
        try:
            done = await self.io.call(host.perform, effect) if host.perform else None
            if done is None:
                done = await perform(effect, self.session.config, host.functions, host.check_timeout, self.io)
            ok, output = done
        except ConfigError as error:
            output = str(error)
            self.tell(Effect.Notice("error", output))
        except Exception as error:
            output = describe_error(error)
        finally:
            log.info("%r %s", effect.action, "succeeded" if ok is True else "failed")
            with self._lock:
                self._performing -= 1
                self.finish(effect.call_id, ok is True, output)

    async def next_turn(self, ask: Ask | None) -> TurnView | None:
        """Starts the next turn, after whatever must come before it. It gives `None` if there is none."""
        while await self.settle(None, ask) is None:
            with self._lock:
                view = self.session.view()
                if view.turn and not view.turn.running:
                    self.turn, self.end_reason = view.turn.id, None
                    self.apply("turn_started", self.turn)
                    if self.end_reason is None:
                        return view.turn
                    self.turn = None
                    continue
                if view.wake_at_ms is None:
                    break
                signal = self._next_change()
            seconds = max(0, view.wake_at_ms / 1000 - time.time())
            if self.host.max_wait is not None and seconds > self.host.max_wait:
                break
            # A timer stands still while the machine sleeps, so look at the clock again now and then.
            await self.io.wait(signal, min(seconds + 0.001, 60))
            self.apply("tick")
        return None

    def end_turn(self, outcome: str = "done", retry_at_ms: float | None = None) -> None:
        with self._lock:
            turn, self.turn = self.turn, None
            if turn is not None:
                self.steers.clear()
                self.apply("turn_ended", turn, outcome, retry_at_ms)
                self.decided.clear()

    def take_steers(self) -> list[str]:
        if not self.steers:
            return []
        with self._lock:
            steers, self.steers = self.steers, []
        return steers

    def goal_is_active(self) -> bool:
        return self.session.view().mode == "goal"

    def end_turn_with(self, error: BaseException) -> bool:
        """Ends the turn that raised. It returns whether an active goal will try again."""
        if not isinstance(error, Exception):
            self.end_turn("interrupted")
            return False
        retry = self.goal_is_active() and may_pass(error)
        self.end_turn("retryable" if retry else "failed", retry_at_ms(error) if retry else None)
        if retry:
            log.warning("the turn failed with %s", describe_error(error))
        return retry and self.goal_is_active()


def new_call_id() -> str:
    return f"call_{os.urandom(8).hex()}"


def refuse_own_names(tools: Container[str]) -> None:
    for name in OWN_TOOLS:
        if name in tools:
            raise ConfigError(f"tools: `{name}` is the name of one of Veyyon's own tools; rename yours")


def describe_error(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _causes(error: BaseException) -> list[BaseException]:
    causes = [error]
    while (cause := causes[-1].__cause__) and cause not in causes:
        causes.append(cause)
    return causes


def may_pass(error: BaseException) -> bool:
    """Whether this is a rate limit, an overloaded server or a lost connection, in any SDK's classes."""
    for cause in _causes(error):
        response = getattr(cause, "response", None)
        codes = (getattr(it, name, None) for it in (cause, response) for name in ("status_code", "code"))
        if status := next((code for code in codes if isinstance(code, int) and 400 <= code < 600), None):
            return status in (408, 429) or status >= 500
        names = " ".join(kind.__name__ for kind in type(cause).__mro__)
        if any(part in names for part in ("Timeout", "ConnectionError", "ConnectError")):
            return True
    return False


def retry_at_ms(error: BaseException) -> float | None:
    """When the server's `Retry-After` header, in seconds, says to try again."""
    for cause in _causes(error):
        headers = getattr(getattr(cause, "response", cause), "headers", None) or {}
        seconds = str(headers.get("retry-after", ""))
        if seconds.isdecimal() and len(seconds) < 10:
            return (time.time() + int(seconds)) * 1000
    return None
