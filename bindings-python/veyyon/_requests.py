"""Showing a request to a person, and reading the reply."""

from __future__ import annotations

import sys
import threading
from collections.abc import Mapping
from typing import TypeAlias

from ._native import InputError, Request, RequestOption, printable

Reply: TypeAlias = str | bool | tuple[str, str | None] | Mapping[str, str | None] | None
"""An option's id; an id and text, as a pair or as `{"option", "text"}`; yes or no; or `None` to dismiss."""

Answer: TypeAlias = tuple[str, str | None]

DISMISS: Answer = ("dismiss", None)
_terminal = threading.Lock()


def read_reply(request: Request, reply: object) -> Answer:
    """The option and text that a reply means. A question also takes its answer as bare text."""
    if reply is None:
        return DISMISS
    if isinstance(reply, bool):
        role = "accept" if reply else "reject"
        fitting = ((it.id, None) for it in request.options if it.role == role and not it.needs_text)
        return next(fitting, DISMISS)
    text = None
    if isinstance(reply, Mapping):
        text, reply = reply.get("text"), reply.get("option")
    elif isinstance(reply, tuple | list) and len(reply) == 2:
        reply, text = reply
    if reply == "dismiss":
        return DISMISS
    option = next((it for it in request.options if reply in (it.id, it.label)), None)
    if option is None and request.kind == "question" and isinstance(reply or text, str):
        option, text = next((it for it in request.options if it.needs_text), None), text or reply
    if option is None:
        known = ", ".join([*(it.id for it in request.options), "dismiss"])
        raise InputError(f"{reply!r} does not answer this request; its options are {known}")
    if option.needs_text and not (isinstance(text, str) and text.strip()):
        raise InputError(f"the option {option.id} needs text: reply with ({option.id!r}, text)")
    return option.id, text if isinstance(text, str) else None


def refusal(request: Request, feedback: str | None) -> Answer:
    """The answer that stands for a framework's own rejection."""
    written = next((it for it in request.options if it.needs_text), None)
    return (written.id, feedback) if written and feedback and feedback.strip() else read_reply(request, False)


def describe(request: Request) -> str:
    """The request as text, with its options numbered."""
    title = f"{request.title} (subagent {request.agent})" if request.agent else request.title
    options = "\n".join(f"  {number}. {it.label}" for number, it in enumerate(request.options, 1))
    return printable("\n\n".join(filter(None, [title, request.body, request.diff, options])))


def typed_option(request: Request, line: str) -> RequestOption | None:
    """The option that a person means by a number, an id or a label."""
    line = line.strip().removesuffix(".").casefold()
    named = {name.casefold(): it for it in request.options for name in (it.label, it.id)}
    numbered = {str(number): it for number, it in enumerate(request.options, 1)}
    return numbered.get(line) or named.get(line)


def ask_in_terminal(request: Request) -> Reply:
    """Shows a request on standard error and reads the choice. An empty line or end of input dismisses it."""
    with _terminal:
        return _ask(request)


def _ask(request: Request) -> Reply:
    def read(prompt: str) -> str:
        print(prompt, end="", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip()

    print(f"\n{describe(request)}", file=sys.stderr)
    while line := read(f"Choose 1-{len(request.options)}, or Enter to dismiss: "):
        option = typed_option(request, line)
        if option and not option.needs_text:
            return option.id
        if option and (text := read(f"{printable(option.label)}: ")):
            return option.id, text
        if not option and request.kind == "question" and any(it.needs_text for it in request.options):
            return {"text": line}
    return None
