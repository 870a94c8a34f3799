"""What the framework adapters share: a conversation that a framework steps through, and can store."""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, TypedDict

from ._flow import OPTION_TYPES, TOO_LATE, Decided, Flow, Host, Options, check_options, describe_error
from ._io import IO
from ._native import Config, ConfigError, Effect, Request, Session, SessionView, Usage
from ._plain import as_dict, from_dict
from ._requests import describe, refusal, typed_option

if TYPE_CHECKING:
    from ._native import _ConfigSource

KEY = "veyyon"
"""The key of Veyyon's state in each framework's storage."""

SPARE_SESSIONS = 256
BYTES_PER_TOKEN = 3
NO_TEXT = "(a message with no text)"


class AdapterOptions(Options, total=False):
    trust_annotations: bool
    """Whether a tool that MCP annotations mark as read-only counts as a `read` tool."""
    ungated: Sequence[str]
    """Tools that the framework cannot gate, and that may run all the same."""


_OPTION_TYPES = {
    **OPTION_TYPES,
    "trust_annotations": (bool, "True or False"),
    "ungated": ((list, tuple, set, frozenset), "a list of tool names"),
}


class Saved(TypedDict):
    """A conversation, as JSON-ready data."""

    session: str
    turn: int | None
    end_reason: str | None
    steers: list[str]
    calls: dict[str, str]
    shown: list[str]
    released: dict[str, str]
    effects: list[dict[str, Any]]
    history: int | None


class Setup:
    """One adapter's settings, and the kinds of the tools that it has met."""

    def __init__(self, config: _ConfigSource, options: AdapterOptions) -> None:
        check_options(options, _OPTION_TYPES)
        rest: dict[str, Any] = {"max_wait": 60, **options}
        self.trust_annotations: bool = rest.pop("trust_annotations", False)
        self.ungated = frozenset(rest.pop("ungated", ()))
        self.host = Host(**rest)
        self.config = Config(config)
        self._settings = self.config.to_dict()
        self.warned_of_estimates = False
        self._found: dict[str, str] = {}
        self._spare: dict[tuple[str, Config], Session] = {}

    def declared(self, name: str) -> bool:
        return name in self._settings["tools"]

    def learn(self, name: str, kind: str | None) -> None:
        """Gives a tool the kind that its framework shows, unless the host declared one."""
        if kind and self._found.get(name) != kind and not self.declared(name):
            self._found[name] = kind
            self.config = Config({**self._settings, "tools": {**self._found, **self._settings["tools"]}})

    def annotated_kind(self, read_only: object, open_world: object) -> str | None:
        if not self.trust_annotations or read_only is not True:
            return None
        return "network" if open_world is True else "read"

    def refuse(self, names: Iterable[str]) -> None:
        """Raises for tools that run where no gate can see them."""
        if refused := sorted(set(names) - self.ungated):
            raise ConfigError(
                f"Veyyon cannot gate {', '.join(refused)}, which the provider or the framework runs with no "
                f"hook. Remove it, or pass ungated={refused} to let it run in every mode."
            )

    def view(self, saved: Saved | None) -> SessionView:
        return self.session_for(saved).view()

    def session_for(self, saved: Saved | None) -> Session:
        if saved is None:
            return Session(self.config)
        return self._spare.pop((saved["session"], self.config), None) or Session.restore(
            saved["session"], self.config
        )

    def set_aside(self, saved: Saved, config: Config, session: Session) -> None:
        """Keeps a session that nobody uses any more, which spares the next step a restore."""
        if len(self._spare) >= SPARE_SESSIONS:
            self._spare.clear()
        self._spare[saved["session"], config] = session


def fingerprint(*values: object) -> str:
    return blake2b(repr(values).encode(), digest_size=12).hexdigest()


def mark_of(name: str, args: object) -> str:
    """Stands for a call. Most are short, and quicker kept than hashed."""
    text = repr((name, args))
    return text if len(text) < 100 else fingerprint(text)


class Conversation(Flow):
    """A flow whose loop belongs to a framework, which may stop it at any step and go on elsewhere."""

    def __init__(self, setup: Setup, io: IO, saved: Saved | None) -> None:
        self.setup = setup
        self._config = setup.config
        session = setup.session_for(saved)
        super().__init__(session, setup.host, io)
        self.is_new = saved is None
        self.notices: list[str] = []
        self.calls: dict[str, str] = dict(saved["calls"]) if saved else {}
        """The mark of each call since the last model request."""
        self.shown: list[str] = list(saved["shown"]) if saved else []
        """The requests for which the framework has paused."""
        self._history = saved["history"] if saved else None
        if saved:
            self.turn, self.end_reason, self.steers = saved["turn"], saved["end_reason"], [*saved["steers"]]
            for call_id, sandbox in saved["released"].items():
                self._file(Effect.RunTool(call_id, sandbox, False))
            for effect in saved["effects"]:
                self._file(from_dict(effect))

    def save(self) -> Saved:
        released, others = {}, []
        for effect in (*self.decided.values(), *self.performs):
            if isinstance(effect, Effect.RunTool):
                released[effect.call_id] = str(effect.sandbox)
            else:
                others.append(as_dict(effect))
        return {
            "session": self.session.snapshot(),
            "turn": self.turn,
            "end_reason": self.end_reason,
            "steers": [*self.steers],
            "calls": dict(self.calls),
            "shown": [*self.shown],
            "released": released,
            "effects": others,
            "history": self._history,
        }

    def leave(self) -> Saved:
        """Saves the conversation, which must not be used again."""
        saved = self.save()
        self.setup.set_aside(saved, self._config, self.session)
        return saved

    def refresh(self) -> None:
        """Takes up tool kinds that the setup has learnt meanwhile."""
        if self._config is not self.setup.config:
            self._config = self.setup.config
            self.session = Session.restore(self.session.snapshot(), self._config)

    def tell(self, notice: Effect.Notice) -> None:
        self.notices.append(notice.text)
        super().tell(notice)

    def submit(self, call_id: str, name: str, args: object, agent: str | None = None) -> None:
        """Requests a call, unless the framework is only coming back to it."""
        mark = mark_of(name, args)
        if self.calls.get(call_id) != mark:
            self.refresh()
            self.calls[call_id] = mark
            self.request(call_id, name, args, agent)

    def finish(self, call_id: str, ok: bool, output: object) -> None:
        self.calls.pop(call_id, None)
        super().finish(call_id, ok, output)

    async def decide(self, call_id: str, reply: object = None) -> Decided | Request:
        """The call's outcome, or a request to pause for. `reply` is what the framework resumed with."""
        request = None if reply is None else self.open_request(call_id)
        # A yes to the call itself is no answer to a review or a question that nobody has seen.
        if request and (request.id in self.shown or request.kind == "approval"):
            self.answer(request, reply)
        decided = await self.settle(call_id, self.host.ask)
        if isinstance(decided, Request):
            self.shown.append(decided.id)
        return decided or Effect.ToolResult(call_id, TOO_LATE, True)

    def collect(self, results: Mapping[str, tuple[bool, object]], keep: Sequence[str] = ()) -> None:
        """Closes the calls that the framework dealt with by itself, given the results in its history."""
        for call_id in [it for it in self.calls if it not in keep]:
            ok, output = results.get(call_id, (False, None))
            if call_id not in self.decided and (request := self.open_request(call_id)):
                self.answer(request, refusal(request, str(output)) if output else None)
            if call_id in self.running:
                self.finish(call_id, ok, output)
            self.calls.pop(call_id, None)
            self.decided.pop(call_id, None)
        self.shown.clear()

    def see_history(self, first_message: str) -> None:
        """Reports a compaction when the history no longer starts as it did."""
        mark = zlib.crc32(first_message.encode(errors="replace"))
        if self._history not in (None, mark):
            self.apply("compacted")
        self._history = mark

    def hear(self, text: str) -> None:
        """Takes the message that starts a run. It may answer a request that the last reply showed."""
        self.end_turn("steered")
        self.apply("tick")
        request = self.open_request(None) if self.host.commands else None
        if request:
            choice, *rest = re.split(r"[:.]?\s+", text.strip(), maxsplit=1)
            option = typed_option(request, text)
            if option and not option.needs_text:
                return self.answer(request, option.id)
            if rest and (option := typed_option(request, choice)) and option.needs_text:
                return self.answer(request, (option.id, rest[0]))
            self.answer(request, None)
        return self.say(text if text.strip() else NO_TEXT)

    async def advance(self) -> list[str] | None:
        """The messages to add before the next model request, or `None` if there must be no request."""
        if self.turn is not None and self.end_reason is None:
            return self.take_steers()
        self.end_turn()
        offer = await self.next_turn(self.host.ask)
        return [offer.prompt or "", *self.take_steers()] if offer else None

    async def begin(self, text: str | None, *, is_users: bool = True) -> tuple[str | None, list[str]] | None:
        """Starts a run. It gives what to put in place of the user's text if that differs, and what to add."""
        # A history from before Veyyon was added may end with tool results, and no message.
        heard = text is not None or self.is_new
        if heard and is_users:
            self.hear(text or "")
        elif heard:
            self.apply("user_message", text if text and text.strip() else NO_TEXT)
        elif self.turn is None:
            self.apply("tick")
        self.is_new = False
        added = await self.advance()
        if added is None or not heard:
            return None if added is None else (None, added)
        prompt, *rest = added
        if prompt in (text, NO_TEXT):
            return None, rest
        return (None, added) if text is None else (prompt, rest)

    def responded(self, usage: Usage | None, texts: Callable[[], tuple[str, str]]) -> None:
        """Meters one model response. `texts` gives the request and the response, should it report no usage."""
        self.notices.clear()
        if usage and (usage.input or usage.output or usage.cache_read or usage.cache_write):
            self.apply("tokens_used", usage)
        elif self.session.view().goal:
            # A budget must hold against an endpoint that reports nothing, too.
            if not self.setup.warned_of_estimates:
                self.setup.warned_of_estimates = True
                Flow.tell(
                    self, Effect.Notice("warning", "The model reports no usage, so tokens are estimated.")
                )
            sent, received = (len(it.encode(errors="replace")) // BYTES_PER_TOKEN + 1 for it in texts())
            self.apply("tokens_used", Usage(sent, received))

    def survives(self, error: Exception, *, cap: bool = False, always: bool = False) -> bool:
        """Ends the turn that raised, or met the framework's cap. It returns whether to go on, and not raise."""
        taken = always or self.goal_is_active() or self.end_reason is not None
        if taken:
            self.tell(Effect.Notice("warning" if cap else "error", describe_error(error)))
        if cap:
            if self.goal_is_active():
                self.apply("pause_goal")
            self.end_turn("steered")
        else:
            self.end_turn_with(error)
        return taken

    def reply(self) -> str:
        """What to tell the user when a run ends with no word from the model."""
        view = self.session.view()
        parts = [*self.notices]
        self.notices.clear()
        if request := self.open_request(None):
            parts.append(f"{describe(request)}\n\nReply with a number, followed by any text that it needs.")
        if not parts and self.end_reason:
            parts.append(f"The turn was stopped: {self.end_reason}.")
        idle = f"The goal is {view.goal.status}." if view.goal else "There is nothing to do."
        return "\n\n".join(parts) or idle
