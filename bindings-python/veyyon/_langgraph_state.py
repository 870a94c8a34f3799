"""A conversation in a LangGraph run, where parallel tool calls each work on a fork of the state."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Sequence
from typing import Annotated, Any

from langchain.agents.middleware import AgentState
from langchain.agents.middleware.types import PrivateStateAttr
from langgraph.channels import LastValue
from langgraph.managed.is_last_step import RemainingStepsManager
from langgraph.types import interrupt
from typing_extensions import NotRequired

from ._adapter import KEY, Conversation, Saved, Setup
from ._flow import Decided
from ._io import IO
from ._native import Effect, InputError, Request, Session, UnknownIdError, Usage
from ._plain import as_dict
from ._requests import read_reply

INPUTS = "veyyon_inputs"
STEPS_LEFT = "veyyon_steps_left"

Journal = list[list[Any]]
"""Inputs that a fork gave its session: each is a method's name, the time, then the arguments."""


class _Journals(LastValue[Any]):
    """Gathers the branches' journals by call, until `None` clears them. A reducer would cost more at each step."""

    def update(self, values: Sequence[Any]) -> bool:
        for new in values:
            self.value = {**(self.get() if self.is_available() else {}), **new} if new else {}
        return bool(values)


class State(AgentState[Any]):
    """Only the model's step writes `veyyon`. Each branch adds its inputs, which the next step folds in."""

    veyyon: NotRequired[dict[str, Any]]
    veyyon_inputs: NotRequired[Annotated[dict[str, Journal], _Journals, PrivateStateAttr]]
    veyyon_steps_left: NotRequired[Annotated[int, PrivateStateAttr, RemainingStepsManager]]


class GraphConversation(Conversation):
    """A conversation that folds in its forks, and asks by pausing the graph."""

    def replay(self, journal: Journal) -> None:
        for name, now_ms, *args in journal:
            if name == "tokens_used":
                args[0] = Usage(**args[0])
            elif name == "tool_requested":
                self.calls.setdefault(args[0], "")
            elif name == "tool_finished":
                self.running.discard(args[0])
                self.performs = [it for it in self.performs if it.call_id != args[0]]
            # A branch before this one may have ended the turn, so that the call or request never came to be.
            with contextlib.suppress(UnknownIdError):
                self.apply(name, *args, now_ms=now_ms)

    def keep_planning(self, line: str) -> None:
        """Enters plan mode if the line would. That only restricts, so it is safe whoever wrote the line."""
        if not self.host.commands or self.session.view().mode != "normal":
            return
        trial = Session(self.setup.config)
        trial.user_input(line)
        if trial.view().mode == "plan":
            self.end_turn("steered")
            self.apply("enter_plan")

    async def settle_by_interrupt(self, call_id: str) -> Decided | None:
        while isinstance(decided := await self.settle(call_id, self.host.ask, alone=True), Request):
            self.answer(decided, ask_by_interrupt(decided))
        return decided


class Fork(GraphConversation):
    """A conversation that lists its inputs for another to replay."""

    def __init__(self, setup: Setup, io: IO, saved: Saved | None, journal: Journal) -> None:
        super().__init__(setup, io, saved)
        self.journal = journal

    def apply(self, name: str, *args: object, now_ms: int | None = None) -> None:
        now_ms = now_ms or time.time_ns() // 1_000_000
        self.journal.append([name, now_ms, *(as_dict(it) if isinstance(it, Usage) else it for it in args)])
        super().apply(name, *args, now_ms=now_ms)

    def tell(self, notice: Effect.Notice) -> None:
        """The replay gives the same notices."""


def ask_by_interrupt(request: Request) -> object:
    """Pauses the graph. A reply that fits no option pauses it again, as LangGraph would replay an error."""
    shown = as_dict(request)
    while True:
        try:
            return read_reply(request, interrupt(shown))
        except InputError as error:
            shown = {**shown, "error": str(error)}


def saved_in(state: Any) -> Any:
    return state.get(KEY) or None
