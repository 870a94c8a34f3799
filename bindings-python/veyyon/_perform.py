"""What Veyyon asks its host to do: read the plan file, and run completion checks."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from ._io import IO
from ._native import Action, Config, ConfigError, Effect

Check: TypeAlias = str | Callable[[], Any]
"""A shell command, or a function that returns whether it passed, alone or with its output."""

FUNCTION_PREFIX = "python:"
KEPT_OUTPUT_BYTES = 64 * 1024


def check_names(checks: Sequence[Check], functions: dict[str, Callable[[], Any]]) -> list[str]:
    """The names under which the session keeps these checks. Each function is added to `functions`."""
    if isinstance(checks, str) or callable(checks):
        raise TypeError(f"checks is a list of commands and functions, not {checks!r}")
    return [_check_name(check, functions) for check in checks]


def _check_name(check: Check, functions: dict[str, Callable[[], Any]]) -> str:
    if isinstance(check, str):
        return check
    if not callable(check):
        raise TypeError(f"checks is a list of commands and functions, and {check!r} is neither")
    name = stem = FUNCTION_PREFIX + getattr(check, "__name__", type(check).__name__)
    count = 1
    while functions.setdefault(name, check) != check:
        count += 1
        name = f"{stem}-{count}"
    return name


async def perform(
    effect: Effect.Perform, config: Config, functions: Mapping[str, Callable[[], Any]], timeout: float, io: IO
) -> tuple[bool, object]:
    """Does the action on this machine, unless the config says that it belongs elsewhere."""
    settings = config.to_dict()
    remote = not settings["resolve_links"]
    match effect.action:
        case Action.ReadPlan(path=path):
            return True, Path(settings["workspace"], path).read_bytes()
        case Action.RunCheck(command=command) if command.startswith(FUNCTION_PREFIX):
            if command not in functions:
                raise ConfigError(f"The check {command} did not run: the host must pass it in checks=.")
            return _verdict(await io.call(functions[command]))
        case Action.RunCheck(command=command):
            if remote or (settings["host_sandbox"] and effect.sandbox != "danger-full-access"):
                place = "in its remote workspace" if remote else "in its sandbox"
                raise ConfigError(f"The check did not run: the host must pass perform= to run it {place}.")
            return await _run(command, settings["workspace"], timeout, io)
    return True, ""


def _verdict(result: object) -> tuple[bool, object]:
    passed, output = result if isinstance(result, tuple) and len(result) == 2 else (result, "")
    # An exit status or an error message would be read backwards as a truth value.
    if not isinstance(passed, bool):
        return False, f"The check returned {result!r}. It must return True, False or (passed, output)."
    return passed, output


async def _run(command: str, folder: str, timeout: float, io: IO) -> tuple[bool, bytes]:
    # A file, unlike a pipe, neither fills up nor stays open in a server that the check leaves behind.
    with tempfile.TemporaryFile() as output:
        # The gate judged the command as bash.
        process = subprocess.Popen(
            ["bash", "-c", command],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            status = await io.call(process.wait, timeout)
            ending = f"\n[exit status {status}]" if status else ""
        except subprocess.TimeoutExpired:
            status, ending = None, f"\n[stopped after {timeout:g} seconds]"
        finally:
            if hasattr(os, "killpg"):
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            process.wait()
        output.seek(max(0, output.seek(0, os.SEEK_END) - KEPT_OUTPUT_BYTES))
        return status == 0, output.read() + ending.encode()
