"""Goal mode, plan mode and permissions for any LLM agent.

`Session` decides, and does no I/O. `Driver` runs your own model loop under a session, and `veyyon.langchain`,
`veyyon.openai_agents` and `veyyon.pydantic_ai` do that for those frameworks.
"""

from . import _native

TYPE_CHECKING = False  # `typing` takes longer to import than this package does
if TYPE_CHECKING:
    from ._driver import AsyncDriver, AsyncTurn, Driver, Result, Turn
    from ._flow import current_sandbox
    from ._native import *  # noqa: F403
    from ._native import __version__ as __version__
    from ._plain import as_dict
    from ._requests import ask_in_terminal
else:
    _MODULES = {
        **dict.fromkeys(("AsyncDriver", "AsyncTurn", "Driver", "Result", "Turn"), "._driver"),
        "as_dict": "._plain",
        "ask_in_terminal": "._requests",
        "current_sandbox": "._flow",
    }

    def __getattr__(name: str) -> object:
        if name in ("langchain", "openai_agents", "pydantic_ai") or name in _MODULES:
            from importlib import import_module

            module = import_module(_MODULES.get(name, f".{name}"), __name__)
            value = getattr(module, name) if name in _MODULES else module
        else:
            value = getattr(_native, name)
        globals()[name] = value
        return value

    def __dir__() -> list[str]:
        return __all__


del TYPE_CHECKING

# ruff: noqa: F405
__all__ = [
    "OWN_TOOLS",
    "Action",
    "ApprovalPolicy",
    "AsyncDriver",
    "AsyncTurn",
    "CheckState",
    "CheckView",
    "CommandInfo",
    "Config",
    "ConfigError",
    "ContextPlan",
    "ContextSlots",
    "Decision",
    "Driver",
    "Effect",
    "EndReason",
    "Error",
    "Finding",
    "GoalStatus",
    "GoalView",
    "InputError",
    "InternalError",
    "Level",
    "LimitError",
    "LockedError",
    "Mode",
    "NewerVersionError",
    "Origin",
    "Outcome",
    "Request",
    "RequestKind",
    "RequestOption",
    "Result",
    "Role",
    "SandboxMode",
    "Segment",
    "Session",
    "SessionView",
    "Setting",
    "SnapshotError",
    "StopReason",
    "StorageError",
    "Tone",
    "Turn",
    "TurnView",
    "UnknownIdError",
    "Usage",
    "UsageFormat",
    "Verdict",
    "as_dict",
    "ask_in_terminal",
    "commands",
    "current_sandbox",
    "nearest_command",
    "printable",
]
