use macro_rules_attribute::apply;

use super::{Origin, Request, SandboxMode};

/// Enough to redraw a UI from nothing.
#[apply(record!)]
pub struct SessionView {
    pub mode: Mode,
    /// The mode that takes over when the running turn ends.
    pub pending_mode: Option<Mode>,
    /// The sandbox mode, which also names the permission preset.
    pub permission: SandboxMode,
    pub approval_policy: ApprovalPolicy,
    /// The preset that decides which modes are available.
    pub preset: String,
    /// The text of `segments`, joined by spaces.
    pub status_line: String,
    pub segments: Vec<Segment>,
    /// Where the model writes its plan, in plan mode.
    pub plan_file: Option<String>,
    /// The host should offer a write tool, for the plan file.
    pub needs_write_tool: bool,
    /// The model to use instead of the usual one, in plan mode.
    pub model: Option<String>,
    pub reasoning_effort: Option<String>,
    pub goal: Option<GoalView>,
    /// The turn that runs or is on offer.
    pub turn: Option<TurnView>,
    /// Open requests, oldest first.
    pub requests: Vec<Request>,
    /// When to report `tick`.
    pub wake_at_ms: Option<u64>,
}

/// A turn that runs or is on offer.
#[apply(record!)]
pub struct TurnView {
    pub id: u64,
    pub origin: Origin,
    pub running: bool,
    /// The prompt, while the turn is on offer.
    pub prompt: Option<String>,
}

/// One part of the status line.
#[apply(record!)]
pub struct Segment {
    pub text: String,
    pub tone: Tone,
}

/// The goal and its card.
#[apply(record!)]
pub struct GoalView {
    pub id: String,
    pub objective: String,
    pub status: GoalStatus,
    pub token_budget: Option<u64>,
    pub tokens_used: u64,
    /// Tokens read from the provider's cache. They are charged only with `goal.count_cache_reads`.
    pub cache_read_tokens: u64,
    pub time_used_seconds: u64,
    /// Turns in which the goal was active.
    pub turns: u64,
    /// In milliseconds.
    pub created_at: u64,
    /// In milliseconds.
    pub updated_at: u64,
    /// The guard that paused the goal, if one did.
    pub stop_reason: Option<StopReason>,
    pub constraints: Vec<String>,
    pub known_decisions: Vec<String>,
    pub blockers: Vec<String>,
    pub completion_criteria: Vec<String>,
    /// The model's latest note of its next steps, or else the approved plan.
    pub current_plan: Option<String>,
    /// The most recent, oldest first.
    pub files_read: Vec<String>,
    /// The most recent, oldest first.
    pub files_modified: Vec<String>,
    /// The most recent, oldest first.
    pub commands_run: Vec<String>,
    /// Each completion check and how it stands.
    pub verification_state: Vec<CheckView>,
    pub reviewer_open_findings: Vec<Finding>,
    /// The context window, in tokens.
    pub context_budget: u64,
    pub last_material_user_instruction: Option<String>,
    /// Where detail that left the context can be found again.
    pub retrieved_detail_handles: Vec<String>,
}

/// A completion check.
#[apply(record!)]
pub struct CheckView {
    pub command: String,
    pub state: CheckState,
}

/// A reviewer's objection.
#[apply(record!)]
pub struct Finding {
    pub id: String,
    pub text: String,
}

/// What the gate would do with a call, and why.
#[apply(record!)]
pub struct Verdict {
    pub decision: Decision,
    /// One sentence.
    pub reason: String,
    /// The rule or grant that decided, if one did.
    pub rule: Option<String>,
}

/// One of Veyyon's own tools, to offer to the model.
#[apply(record!)]
pub struct ToolSchema {
    pub name: String,
    pub description: String,
    /// A JSON Schema that strict providers accept, as JSON text.
    pub parameters: String,
}

/// A slash command, for completion and help.
#[apply(record!)]
pub struct CommandInfo {
    /// What to type, such as `/goal set`.
    pub name: String,
    /// What follows it, such as `<objective>`. May be empty.
    pub arguments: String,
    pub summary: String,
}

/// The size in tokens of each part of a model request. The first three are required.
#[apply(record!)]
#[derive(Copy, Default)]
#[serde(default)]
pub struct ContextSlots {
    pub system_rules: u64,
    pub goal_card: u64,
    pub active_instructions: u64,
    /// The most recent messages, verbatim.
    pub fresh_tail: u64,
    /// The summary of older messages.
    pub compaction_prefix: u64,
    pub retrieved_detail: u64,
}

/// What to keep of each slot.
#[apply(record!)]
pub struct ContextPlan {
    /// The most that each slot may hold. A required slot is never cut.
    pub keep: ContextSlots,
    /// Compact the history down to `keep` now, then report `compacted`.
    pub compact: bool,
    /// The total size past which to compact.
    pub compact_at: u64,
    /// By how much the required slots alone exceed the window.
    pub overflow: u64,
    /// The window that was used.
    pub window: u64,
}

words! {
    /// What the session is doing. Plan, an active goal and vibe exclude one another.
    pub enum Mode {
        Normal = "normal",
        Plan = "plan",
        Goal = "goal",
        Vibe = "vibe",
    }
}

words! {
    /// What happens to a call that needs approval.
    pub enum ApprovalPolicy {
        Ask = "ask",
        /// It is denied, with no request.
        Never = "never",
    }
}

words! {
    /// How to colour a segment.
    pub enum Tone {
        Normal = "normal",
        Accent = "accent",
        Warning = "warning",
    }
}

words! {
    /// Where a goal stands.
    pub enum GoalStatus {
        Active = "active",
        Paused = "paused",
        BudgetLimited = "budget-limited",
        Complete = "complete",
        Dropped = "dropped",
    }
}

words! {
    /// The guard that paused a goal.
    pub enum StopReason {
        NoProgress = "no progress",
        Loop = "loop",
        TurnLimit = "turn limit",
        Errors = "errors",
        Interrupted = "interrupted",
        Reopened = "reopened",
    }
}

words! {
    /// How a completion check stands.
    pub enum CheckState {
        NotRun = "not run",
        Passed = "passed",
        /// It passed, but something has changed since.
        Stale = "stale",
        Failed = "failed",
    }
}

words! {
    /// The gate's answer. Deny beats ask beats allow, and they sort in that order.
    pub enum Decision {
        Allow = "allow",
        Ask = "ask",
        Deny = "deny",
    }
}
