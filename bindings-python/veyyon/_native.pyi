from collections.abc import Iterable, Mapping
from enum import Enum
from os import PathLike
from typing import Any, TypeAlias, final

from typing_extensions import Self, disjoint_base

_ConfigSource: TypeAlias = Config | Mapping[str, Any] | str | PathLike[str] | None

__version__: str
OWN_TOOLS: tuple[str, ...]

class Error(Exception): ...
class ConfigError(Error, ValueError): ...
class InputError(Error, ValueError): ...
class UnknownIdError(InputError): ...
class LimitError(InputError): ...
class SnapshotError(Error, ValueError): ...
class NewerVersionError(SnapshotError): ...
class StorageError(Error, OSError): ...
class LockedError(StorageError): ...
class InternalError(Error): ...

def commands() -> list[CommandInfo]:
    """The slash commands, for completion and help."""

def nearest_command(text: str) -> str | None:
    """The slash command that a mistyped one most likely meant."""

def printable(text: str) -> str:
    """The text with control and bidirectional characters made visible, for a terminal."""

@final
class Config:
    """A checked and compiled config, from a dict, JSON text, or the path of a JSON or TOML file."""
    def __new__(cls, source: _ConfigSource = None) -> Self: ...
    @property
    def warnings(self) -> list[str]:
        """What loaded but has no effect."""
    def to_dict(self) -> dict[str, Any]:
        """Every setting, with the defaults filled in."""

@final
class Session:
    """One conversation's goal, plan and permissions. Each input returns the effects to handle, in order."""
    def __new__(cls, config: _ConfigSource = None) -> Self: ...
    @staticmethod
    def restore(text: str, config: _ConfigSource = None) -> Session:
        """The session that gave this snapshot, exactly. Rules and other settings come from `config`."""
    @staticmethod
    def open(path: str | PathLike[str], config: _ConfigSource = None) -> Session:
        """The session kept in that file, which is created if need be and locked until `close`."""
    def close(self) -> None:
        """Releases the session's file. Later inputs fail."""
    def __enter__(self) -> Self: ...
    def __exit__(self, *_error: object) -> None: ...
    @property
    def config(self) -> Config: ...
    def view(self) -> SessionView:
        """Enough to redraw a UI from nothing."""
    def context(self) -> str:
        """The text for the model's system prompt. Read it before each model request."""
    def tools(self) -> list[dict[str, Any]]:
        """Veyyon's own tools now on offer: `name`, `description` and `parameters`, a JSON Schema."""
    def tool_names(self) -> list[str]:
        """The names in `tools()`, for hosts that keep the schemas in a form of their own."""
    def check(self, name: str, args: object, agent: str | None = None) -> Verdict:
        """What the gate would do with this call, and why. Nothing changes."""
    def check_command(self, command: str) -> Verdict:
        """What the gate would do with this shell command, and why. Nothing changes."""
    def assemble(self, slots: ContextSlots, window: int | None = None) -> ContextPlan:
        """What to keep of each part of a model request, and when to compact."""
    def snapshot(self) -> str:
        """The state as JSON text, for `restore`."""
    def user_input(self, text: str, *, now_ms: float | None = None) -> list[Effect]:
        """A line that the user typed: a slash command or a message."""
    def user_message(self, text: str, *, now_ms: float | None = None) -> list[Effect]:
        """A message that is never read as a command, for text from elsewhere."""
    def set_goal(
        self,
        objective: str,
        token_budget: int | str | None = None,
        checks: Iterable[str] = (),
        *,
        now_ms: float | None = None,
    ) -> list[Effect]:
        """`/goal set`: creates or replaces the goal. `checks` are commands that must pass first."""
    def show_goal(self, *, now_ms: float | None = None) -> list[Effect]:
        """`/goal show`: describes the goal and its card in a notice."""
    def pause_goal(self, *, now_ms: float | None = None) -> list[Effect]:
        """`/goal pause`."""
    def resume_goal(self, *, now_ms: float | None = None) -> list[Effect]:
        """`/goal resume`."""
    def drop_goal(self, *, now_ms: float | None = None) -> list[Effect]:
        """`/goal drop`."""
    def set_budget(self, token_budget: int | str | None, *, now_ms: float | None = None) -> list[Effect]:
        """`/goal budget`: sets the budget of this and later goals, or lifts it with `None`."""
    def add_check(self, command: str, *, now_ms: float | None = None) -> list[Effect]:
        """`/goal add-check`: a command that must pass before the goal completes."""
    def add_constraint(self, text: str, *, now_ms: float | None = None) -> list[Effect]:
        """`/goal add-constraint`: a rule that stays in the model's context until the goal ends."""
    def guided_goal(self, idea: str | None = None, *, now_ms: float | None = None) -> list[Effect]:
        """`/guided-goal`: has the model interview the user and propose a goal."""
    def open_finding(self, id: str, text: str, *, now_ms: float | None = None) -> list[Effect]:
        """A reviewer's finding, which blocks completion until it is closed."""
    def close_finding(self, id: str, *, now_ms: float | None = None) -> list[Effect]:
        """A finding is dealt with."""
    def toggle_plan(self, *, now_ms: float | None = None) -> list[Effect]:
        """`/plan`, or Shift+Tab."""
    def enter_plan(self, prompt: str | None = None, *, now_ms: float | None = None) -> list[Effect]:
        """`/plan <prompt>`: enters plan mode and submits the prompt."""
    def leave_plan(self, *, now_ms: float | None = None) -> list[Effect]:
        """`/plan off`."""
    def review_plan(self, *, now_ms: float | None = None) -> list[Effect]:
        """`/plan-review`: opens the review of the current draft again."""
    def toggle_vibe(self, *, now_ms: float | None = None) -> list[Effect]:
        """`/vibe`."""
    def set_permission(self, preset: SandboxMode | str, *, now_ms: float | None = None) -> list[Effect]:
        """`/permission <preset>`."""
    def pick_permission(self, *, now_ms: float | None = None) -> list[Effect]:
        """`/permissions`: opens a picker."""
    def set_preset(self, name: str | None = None, *, now_ms: float | None = None) -> list[Effect]:
        """`/preset`: chooses which modes are available, or opens a picker with no name."""
    def show_settings(self, *, now_ms: float | None = None) -> list[Effect]:
        """`/settings`: shows the settings."""
    def set_setting(self, key: Setting | str, value: bool, *, now_ms: float | None = None) -> list[Effect]:
        """`/settings <key> <value>`."""
    def turn_started(self, turn: int, *, now_ms: float | None = None) -> list[Effect]:
        """The host is about to run that turn. A stale one gets `EndTurn`."""
    def tokens_used(
        self, usage: Usage, response_id: str | None = None, *, now_ms: float | None = None
    ) -> list[Effect]:
        """A model response was billed. Figures that repeat a `response_id` are its running totals."""
    def tool_requested(
        self, call_id: str, name: str, args: object, agent: str | None = None, *, now_ms: float | None = None
    ) -> list[Effect]:
        """The model wants a tool. `args` is a mapping or JSON text, and `agent` names a subagent."""
    def tool_finished(
        self, call_id: str, ok: bool, output: object = "", *, now_ms: float | None = None
    ) -> list[Effect]:
        """A `RunTool` or a `Perform` is done. `output` may be any value."""
    def turn_ended(
        self,
        turn: int,
        outcome: Outcome | str = "done",
        retry_at_ms: float | None = None,
        *,
        now_ms: float | None = None,
    ) -> list[Effect]:
        """The turn is over. `retry_at_ms` goes with the outcome `retryable`."""
    def answer(
        self, request_id: str, option: str, text: str | None = None, *, now_ms: float | None = None
    ) -> list[Effect]:
        """The user's reply to an `Ask`. Any request takes the option `dismiss`."""
    def tick(self, *, now_ms: float | None = None) -> list[Effect]:
        """A wake time came."""
    def compacted(self, *, now_ms: float | None = None) -> list[Effect]:
        """The host compacted the history."""
    def reopened(self, *, now_ms: float | None = None) -> list[Effect]:
        """The process restarted."""

# write_stubs.py writes everything below.

@disjoint_base
class Effect:
    """What the host should do. Handle an input's effects in order."""
    @final
    class StartTurn(Effect):
        """Run a turn with this prompt as the next user message. Report `turn_started` first."""

        __match_args__ = ("turn", "prompt", "origin")
        @property
        def turn(self) -> int: ...
        @property
        def prompt(self) -> str: ...
        @property
        def origin(self) -> Origin: ...
        def __new__(cls, turn: int, prompt: str, origin: Origin | str) -> Self: ...

    @final
    class EndTurn(Effect):
        """Stop that turn, or do not start it, and report `turn_ended`. Its later calls are denied."""

        __match_args__ = ("turn", "reason")
        @property
        def turn(self) -> int: ...
        @property
        def reason(self) -> EndReason: ...
        def __new__(cls, turn: int, reason: EndReason | str) -> Self: ...

    @final
    class RunTool(Effect):
        """Run the call under that sandbox mode, then report `tool_finished`. With `repeat`, it was released
        before."""

        __match_args__ = ("call_id", "sandbox", "repeat")
        @property
        def call_id(self) -> str: ...
        @property
        def sandbox(self) -> SandboxMode: ...
        @property
        def repeat(self) -> bool: ...
        def __new__(cls, call_id: str, sandbox: SandboxMode | str, repeat: bool) -> Self: ...

    @final
    class ToolResult(Effect):
        """Give this to the model as the call's result: a denial, or the answer of one of Veyyon's own
        tools."""

        __match_args__ = ("call_id", "text", "is_error")
        @property
        def call_id(self) -> str: ...
        @property
        def text(self) -> str: ...
        @property
        def is_error(self) -> bool: ...
        def __new__(cls, call_id: str, text: str, is_error: bool) -> Self: ...

    @final
    class Ask(Effect):
        """Show the request to the user, then report `answer`."""

        __match_args__ = ("request",)
        @property
        def request(self) -> Request: ...
        def __new__(cls, request: Request) -> Self: ...

    @final
    class Steer(Effect):
        """Add this text before the next model request, after all tool results."""

        __match_args__ = ("text",)
        @property
        def text(self) -> str: ...
        def __new__(cls, text: str) -> Self: ...

    @final
    class Perform(Effect):
        """Do this on Veyyon's behalf, then report `tool_finished` with this `call_id`, which is not the
        model's."""

        __match_args__ = ("call_id", "action", "sandbox")
        @property
        def call_id(self) -> str: ...
        @property
        def action(self) -> Action: ...
        @property
        def sandbox(self) -> SandboxMode: ...
        def __new__(cls, call_id: str, action: Action, sandbox: SandboxMode | str) -> Self: ...

    @final
    class WakeAt(Effect):
        """Report `tick` at that time."""

        __match_args__ = ("at_ms",)
        @property
        def at_ms(self) -> int: ...
        def __new__(cls, at_ms: int) -> Self: ...

    @final
    class Notice(Effect):
        """Tell the user."""

        __match_args__ = ("level", "text")
        @property
        def level(self) -> Level: ...
        @property
        def text(self) -> str: ...
        def __new__(cls, level: Level | str, text: str) -> Self: ...

    @final
    class Unhandled(Effect):
        """A slash command that is not Veyyon's, as typed."""

        __match_args__ = ("text",)
        @property
        def text(self) -> str: ...
        def __new__(cls, text: str) -> Self: ...

@disjoint_base
class Action:
    """Work that the core needs from the host."""
    @final
    class ReadPlan(Action):
        """Report the file's text as the output."""

        __match_args__ = ("path",)
        @property
        def path(self) -> str: ...
        def __new__(cls, path: str) -> Self: ...

    @final
    class RunCheck(Action):
        """Run the shell command in the workspace. `ok` means exit status 0."""

        __match_args__ = ("command",)
        @property
        def command(self) -> str: ...
        def __new__(cls, command: str) -> Self: ...

    @final
    class StopWorkers(Action):
        """Vibe mode ended: stop its subagents."""

        __match_args__ = ()
        def __new__(cls) -> Self: ...

@final
class Request:
    """Anything that waits for the user: an approval, a plan review, a question, a confirmation or a
    picker."""

    __match_args__ = ("id", "kind", "title", "body", "call_id", "agent", "revision", "diff", "options")
    @property
    def id(self) -> str: ...
    @property
    def kind(self) -> RequestKind: ...
    @property
    def title(self) -> str: ...
    @property
    def body(self) -> str:
        """Markdown for a plan, otherwise plain text."""
    @property
    def call_id(self) -> str | None:
        """The tool call that waits for the answer."""
    @property
    def agent(self) -> str | None:
        """The subagent that made that call."""
    @property
    def revision(self) -> int | None:
        """A plan's revision number, from 1."""
    @property
    def diff(self) -> str | None:
        """A unified diff from the plan's previous revision."""
    @property
    def options(self) -> list[RequestOption]: ...
    def __new__(
        cls,
        id: str,
        kind: RequestKind | str,
        title: str,
        body: str,
        call_id: str | None,
        agent: str | None,
        revision: int | None,
        diff: str | None,
        options: list[RequestOption],
    ) -> Self: ...

@final
class RequestOption:
    """One way to answer a request."""

    __match_args__ = ("id", "label", "needs_text", "role")
    @property
    def id(self) -> str: ...
    @property
    def label(self) -> str: ...
    @property
    def needs_text(self) -> bool:
        """The answer must carry the user's text."""
    @property
    def role(self) -> Role: ...
    def __new__(cls, id: str, label: str, needs_text: bool, role: Role | str) -> Self: ...

class Origin(str, Enum):
    """Who a turn is for."""

    USER = "user"
    GOAL = "goal"
    def __new__(cls, value: str) -> Self: ...

class EndReason(str, Enum):
    """Why a turn must stop."""

    STALE = "stale"
    BUDGET = "budget"
    LOOP = "loop"
    def __new__(cls, value: str) -> Self: ...

class SandboxMode(str, Enum):
    """What a running tool may change. Each also names a permission preset."""

    READ_ONLY = "read-only"
    WORKSPACE_WRITE = "workspace-write"
    DANGER_FULL_ACCESS = "danger-full-access"
    def __new__(cls, value: str) -> Self: ...

class Level(str, Enum):
    """How much a notice matters."""

    INFO = "info"
    WARNING = "warning"
    ERROR = "error"
    def __new__(cls, value: str) -> Self: ...

class RequestKind(str, Enum):
    """What a request is about."""

    APPROVAL = "approval"
    PLAN_APPROVAL = "plan_approval"
    QUESTION = "question"
    CONFIRMATION = "confirmation"
    PICKER = "picker"
    def __new__(cls, value: str) -> Self: ...

class Role(str, Enum):
    """How to style an option. Focus the first `reject` option of an approval."""

    ACCEPT = "accept"
    REJECT = "reject"
    NEUTRAL = "neutral"
    def __new__(cls, value: str) -> Self: ...

class Outcome(str, Enum):
    """How a turn ended."""

    DONE = "done"
    INTERRUPTED = "interrupted"
    STEERED = "steered"
    RETRYABLE = "retryable"
    FAILED = "failed"
    def __new__(cls, value: str) -> Self: ...

class Setting(str, Enum):
    """What `/settings` can change."""

    PLAN_ENABLED = "plan.enabled"
    GOAL_ENABLED = "goal.enabled"
    def __new__(cls, value: str) -> Self: ...

@final
class Usage:
    """The tokens of one model response."""

    __match_args__ = ("input", "output", "cache_read", "cache_write")
    @property
    def input(self) -> int:
        """Input tokens that were neither read from the cache nor written to it."""
    @property
    def output(self) -> int:
        """Output tokens, reasoning included."""
    @property
    def cache_read(self) -> int: ...
    @property
    def cache_write(self) -> int: ...
    def __new__(cls, input: int, output: int, cache_read: int = 0, cache_write: int = 0) -> Self: ...
    @staticmethod
    def parse(format: UsageFormat | str, raw: object) -> Usage:
        """Reads a provider's usage report, or a whole response, as a dict or as the SDK's object."""

class UsageFormat(str, Enum):
    """Whose usage report this is. The caller names it, because the same keys mean different things."""

    OPENAI_CHAT = "openai-chat"
    OPENAI_RESPONSES = "openai-responses"
    ANTHROPIC = "anthropic"
    GEMINI = "gemini"
    BEDROCK = "bedrock"
    LANGCHAIN = "langchain"
    PYDANTIC_AI = "pydantic-ai"
    def __new__(cls, value: str) -> Self: ...

@final
class SessionView:
    """Enough to redraw a UI from nothing."""

    __match_args__ = (
        "mode",
        "pending_mode",
        "permission",
        "approval_policy",
        "preset",
        "status_line",
        "segments",
        "plan_file",
        "needs_write_tool",
        "model",
        "reasoning_effort",
        "goal",
        "turn",
        "requests",
        "wake_at_ms",
    )
    @property
    def mode(self) -> Mode: ...
    @property
    def pending_mode(self) -> Mode | None:
        """The mode that takes over when the running turn ends."""
    @property
    def permission(self) -> SandboxMode:
        """The sandbox mode, which also names the permission preset."""
    @property
    def approval_policy(self) -> ApprovalPolicy: ...
    @property
    def preset(self) -> str:
        """The preset that decides which modes are available."""
    @property
    def status_line(self) -> str:
        """The text of `segments`, joined by spaces."""
    @property
    def segments(self) -> list[Segment]: ...
    @property
    def plan_file(self) -> str | None:
        """Where the model writes its plan, in plan mode."""
    @property
    def needs_write_tool(self) -> bool:
        """The host should offer a write tool, for the plan file."""
    @property
    def model(self) -> str | None:
        """The model to use instead of the usual one, in plan mode."""
    @property
    def reasoning_effort(self) -> str | None: ...
    @property
    def goal(self) -> GoalView | None: ...
    @property
    def turn(self) -> TurnView | None:
        """The turn that runs or is on offer."""
    @property
    def requests(self) -> list[Request]:
        """Open requests, oldest first."""
    @property
    def wake_at_ms(self) -> int | None:
        """When to report `tick`."""
    def __new__(
        cls,
        mode: Mode | str,
        pending_mode: Mode | str | None,
        permission: SandboxMode | str,
        approval_policy: ApprovalPolicy | str,
        preset: str,
        status_line: str,
        segments: list[Segment],
        plan_file: str | None,
        needs_write_tool: bool,
        model: str | None,
        reasoning_effort: str | None,
        goal: GoalView | None,
        turn: TurnView | None,
        requests: list[Request],
        wake_at_ms: int | None,
    ) -> Self: ...

@final
class TurnView:
    """A turn that runs or is on offer."""

    __match_args__ = ("id", "origin", "running", "prompt")
    @property
    def id(self) -> int: ...
    @property
    def origin(self) -> Origin: ...
    @property
    def running(self) -> bool: ...
    @property
    def prompt(self) -> str | None:
        """The prompt, while the turn is on offer."""
    def __new__(cls, id: int, origin: Origin | str, running: bool, prompt: str | None) -> Self: ...

@final
class Segment:
    """One part of the status line."""

    __match_args__ = ("text", "tone")
    @property
    def text(self) -> str: ...
    @property
    def tone(self) -> Tone: ...
    def __new__(cls, text: str, tone: Tone | str) -> Self: ...

@final
class GoalView:
    """The goal and its card."""

    __match_args__ = (
        "id",
        "objective",
        "status",
        "token_budget",
        "tokens_used",
        "cache_read_tokens",
        "time_used_seconds",
        "turns",
        "created_at",
        "updated_at",
        "stop_reason",
        "constraints",
        "known_decisions",
        "blockers",
        "completion_criteria",
        "current_plan",
        "files_read",
        "files_modified",
        "commands_run",
        "verification_state",
        "reviewer_open_findings",
        "context_budget",
        "last_material_user_instruction",
        "retrieved_detail_handles",
    )
    @property
    def id(self) -> str: ...
    @property
    def objective(self) -> str: ...
    @property
    def status(self) -> GoalStatus: ...
    @property
    def token_budget(self) -> int | None: ...
    @property
    def tokens_used(self) -> int: ...
    @property
    def cache_read_tokens(self) -> int:
        """Tokens read from the provider's cache. They are charged only with `goal.count_cache_reads`."""
    @property
    def time_used_seconds(self) -> int: ...
    @property
    def turns(self) -> int:
        """Turns in which the goal was active."""
    @property
    def created_at(self) -> int:
        """In milliseconds."""
    @property
    def updated_at(self) -> int:
        """In milliseconds."""
    @property
    def stop_reason(self) -> StopReason | None:
        """The guard that paused the goal, if one did."""
    @property
    def constraints(self) -> list[str]: ...
    @property
    def known_decisions(self) -> list[str]: ...
    @property
    def blockers(self) -> list[str]: ...
    @property
    def completion_criteria(self) -> list[str]: ...
    @property
    def current_plan(self) -> str | None:
        """The model's latest note of its next steps, or else the approved plan."""
    @property
    def files_read(self) -> list[str]:
        """The most recent, oldest first."""
    @property
    def files_modified(self) -> list[str]:
        """The most recent, oldest first."""
    @property
    def commands_run(self) -> list[str]:
        """The most recent, oldest first."""
    @property
    def verification_state(self) -> list[CheckView]:
        """Each completion check and how it stands."""
    @property
    def reviewer_open_findings(self) -> list[Finding]: ...
    @property
    def context_budget(self) -> int:
        """The context window, in tokens."""
    @property
    def last_material_user_instruction(self) -> str | None: ...
    @property
    def retrieved_detail_handles(self) -> list[str]:
        """Where detail that left the context can be found again."""
    def __new__(
        cls,
        id: str,
        objective: str,
        status: GoalStatus | str,
        token_budget: int | None,
        tokens_used: int,
        cache_read_tokens: int,
        time_used_seconds: int,
        turns: int,
        created_at: int,
        updated_at: int,
        stop_reason: StopReason | str | None,
        constraints: list[str],
        known_decisions: list[str],
        blockers: list[str],
        completion_criteria: list[str],
        current_plan: str | None,
        files_read: list[str],
        files_modified: list[str],
        commands_run: list[str],
        verification_state: list[CheckView],
        reviewer_open_findings: list[Finding],
        context_budget: int,
        last_material_user_instruction: str | None,
        retrieved_detail_handles: list[str],
    ) -> Self: ...

@final
class CheckView:
    """A completion check."""

    __match_args__ = ("command", "state")
    @property
    def command(self) -> str: ...
    @property
    def state(self) -> CheckState: ...
    def __new__(cls, command: str, state: CheckState | str) -> Self: ...

@final
class Finding:
    """A reviewer's objection."""

    __match_args__ = ("id", "text")
    @property
    def id(self) -> str: ...
    @property
    def text(self) -> str: ...
    def __new__(cls, id: str, text: str) -> Self: ...

@final
class Verdict:
    """What the gate would do with a call, and why."""

    __match_args__ = ("decision", "reason", "rule")
    @property
    def decision(self) -> Decision: ...
    @property
    def reason(self) -> str:
        """One sentence."""
    @property
    def rule(self) -> str | None:
        """The rule or grant that decided, if one did."""
    def __new__(cls, decision: Decision | str, reason: str, rule: str | None) -> Self: ...

@final
class CommandInfo:
    """A slash command, for completion and help."""

    __match_args__ = ("name", "arguments", "summary")
    @property
    def name(self) -> str:
        """What to type, such as `/goal set`."""
    @property
    def arguments(self) -> str:
        """What follows it, such as `<objective>`. May be empty."""
    @property
    def summary(self) -> str: ...
    def __new__(cls, name: str, arguments: str, summary: str) -> Self: ...

@final
class ContextSlots:
    """The size in tokens of each part of a model request. The first three are required."""

    __match_args__ = (
        "system_rules",
        "goal_card",
        "active_instructions",
        "fresh_tail",
        "compaction_prefix",
        "retrieved_detail",
    )
    @property
    def system_rules(self) -> int: ...
    @property
    def goal_card(self) -> int: ...
    @property
    def active_instructions(self) -> int: ...
    @property
    def fresh_tail(self) -> int:
        """The most recent messages, verbatim."""
    @property
    def compaction_prefix(self) -> int:
        """The summary of older messages."""
    @property
    def retrieved_detail(self) -> int: ...
    def __new__(
        cls,
        system_rules: int = 0,
        goal_card: int = 0,
        active_instructions: int = 0,
        fresh_tail: int = 0,
        compaction_prefix: int = 0,
        retrieved_detail: int = 0,
    ) -> Self: ...

@final
class ContextPlan:
    """What to keep of each slot."""

    __match_args__ = ("keep", "compact", "compact_at", "overflow", "window")
    @property
    def keep(self) -> ContextSlots:
        """The most that each slot may hold. A required slot is never cut."""
    @property
    def compact(self) -> bool:
        """Compact the history down to `keep` now, then report `compacted`."""
    @property
    def compact_at(self) -> int:
        """The total size past which to compact."""
    @property
    def overflow(self) -> int:
        """By how much the required slots alone exceed the window."""
    @property
    def window(self) -> int:
        """The window that was used."""
    def __new__(
        cls, keep: ContextSlots, compact: bool, compact_at: int, overflow: int, window: int
    ) -> Self: ...

class Mode(str, Enum):
    """What the session is doing. Plan, an active goal and vibe exclude one another."""

    NORMAL = "normal"
    PLAN = "plan"
    GOAL = "goal"
    VIBE = "vibe"
    def __new__(cls, value: str) -> Self: ...

class ApprovalPolicy(str, Enum):
    """What happens to a call that needs approval."""

    ASK = "ask"
    NEVER = "never"
    def __new__(cls, value: str) -> Self: ...

class Tone(str, Enum):
    """How to colour a segment."""

    NORMAL = "normal"
    ACCENT = "accent"
    WARNING = "warning"
    def __new__(cls, value: str) -> Self: ...

class GoalStatus(str, Enum):
    """Where a goal stands."""

    ACTIVE = "active"
    PAUSED = "paused"
    BUDGET_LIMITED = "budget-limited"
    COMPLETE = "complete"
    DROPPED = "dropped"
    def __new__(cls, value: str) -> Self: ...

class StopReason(str, Enum):
    """The guard that paused a goal."""

    NO_PROGRESS = "no progress"
    LOOP = "loop"
    TURN_LIMIT = "turn limit"
    ERRORS = "errors"
    INTERRUPTED = "interrupted"
    REOPENED = "reopened"
    def __new__(cls, value: str) -> Self: ...

class CheckState(str, Enum):
    """How a completion check stands."""

    NOT_RUN = "not run"
    PASSED = "passed"
    STALE = "stale"
    FAILED = "failed"
    def __new__(cls, value: str) -> Self: ...

class Decision(str, Enum):
    """The gate's answer. Deny beats ask beats allow, and they sort in that order."""

    ALLOW = "allow"
    ASK = "ask"
    DENY = "deny"
    def __new__(cls, value: str) -> Self: ...
