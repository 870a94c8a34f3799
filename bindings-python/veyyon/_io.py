"""One body of code for sync and async hosts.

Shared logic is written as coroutines that wait only through an `IO`. With `BLOCKING` they never suspend, so
`finish` runs them with no event loop.
"""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable, Coroutine
from concurrent import futures
from typing import Any, Protocol, TypeVar

T = TypeVar("T")


class IO(Protocol):
    async def call(self, function: Callable[..., Any], /, *args: Any, **named: Any) -> Any:
        """Calls the host's function, which may block."""

    async def wait(self, signal: futures.Future[None], seconds: float | None) -> None:
        """Waits for the signal, or that long."""


class _Blocking:
    async def call(self, function: Callable[..., Any], /, *args: Any, **named: Any) -> Any:
        result = function(*args, **named)
        if inspect.iscoroutine(result):
            result.close()
            raise TypeError(f"{function!r} is async: use AsyncDriver, or the framework's async call")
        return result

    async def wait(self, signal: futures.Future[None], seconds: float | None) -> None:
        with contextlib.suppress(futures.TimeoutError):
            signal.result(seconds)


class _Asyncio:
    async def call(self, function: Callable[..., Any], /, *args: Any, **named: Any) -> Any:
        import asyncio

        if inspect.iscoroutinefunction(function):
            return await function(*args, **named)
        result = await asyncio.to_thread(function, *args, **named)
        return await result if inspect.isawaitable(result) else result

    async def wait(self, signal: futures.Future[None], seconds: float | None) -> None:
        import asyncio

        await asyncio.wait([asyncio.wrap_future(signal)], timeout=seconds)


BLOCKING: IO = _Blocking()
ASYNCIO: IO = _Asyncio()


def finish(work: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine that waits only through `BLOCKING`."""
    try:
        work.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    raise RuntimeError("blocking work was suspended")
