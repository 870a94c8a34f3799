"""The vocabulary as JSON-ready data, for checkpoints and for sending to a browser."""

from __future__ import annotations

import re
from typing import Any

from ._native import Action, Effect

_VARIANTS = {
    re.sub("(?<=.)(?=[A-Z])", "_", name).lower(): variant
    for enum in (Effect, Action)
    for name, variant in vars(enum).items()
    if isinstance(variant, type)
}
_TAGS = {variant: tag for tag, variant in _VARIANTS.items()}


def as_dict(value: object) -> dict[str, Any]:
    """An effect, request, view or verdict as plain dicts, lists and strings, in the form of Veyyon's JSON."""
    kind: Any = type(value)
    fields = {name: _plain(getattr(value, name)) for name in kind.__match_args__}
    return {"type": _TAGS[kind], **fields} if kind in _TAGS else fields


def _plain(value: object) -> object:
    if isinstance(value, str):
        return str(value)
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value if value is None or isinstance(value, int) else as_dict(value)


def from_dict(data: dict[str, Any]) -> Any:
    """The effect that `as_dict` gave this for. It is not for `Ask`, whose request the session keeps."""
    fields = {name: from_dict(it) if isinstance(it, dict) else it for name, it in data.items()}
    return _VARIANTS[fields.pop("type")](**fields)
