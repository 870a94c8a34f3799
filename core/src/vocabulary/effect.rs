use macro_rules_attribute::apply;

/// What the host should do. Handle an input's effects in order.
#[apply(tagged!)]
pub enum Effect {
    /// Run a turn with this prompt as the next user message. Report `turn_started` first.
    StartTurn { turn: u64, prompt: String, origin: Origin },
    /// Stop that turn, or do not start it, and report `turn_ended`. Its later calls are denied.
    EndTurn { turn: u64, reason: EndReason },
    /// Run the call under that sandbox mode, then report `tool_finished`. With `repeat`, it was released before.
    RunTool { call_id: String, sandbox: SandboxMode, repeat: bool },
    /// Give this to the model as the call's result: a denial, or the answer of one of Veyyon's own tools.
    ToolResult { call_id: String, text: String, is_error: bool },
    /// Show the request to the user, then report `answer`.
    Ask { request: Request },
    /// Add this text before the next model request, after all tool results.
    Steer { text: String },
    /// Do this on Veyyon's behalf, then report `tool_finished` with this `call_id`, which is not the model's.
    Perform { call_id: String, action: Action, sandbox: SandboxMode },
    /// Report `tick` at that time.
    WakeAt { at_ms: u64 },
    /// Tell the user.
    Notice { level: Level, text: String },
    /// A slash command that is not Veyyon's, as typed.
    Unhandled { text: String },
}

/// Work that the core needs from the host.
#[apply(tagged!)]
pub enum Action {
    /// Report the file's text as the output.
    ReadPlan { path: String },
    /// Run the shell command in the workspace. `ok` means exit status 0.
    RunCheck { command: String },
    /// Vibe mode ended: stop its subagents.
    StopWorkers {},
}

/// Anything that waits for the user: an approval, a plan review, a question, a confirmation or a picker.
#[apply(record!)]
pub struct Request {
    pub id: String,
    pub kind: RequestKind,
    pub title: String,
    /// Markdown for a plan, otherwise plain text.
    pub body: String,
    /// The tool call that waits for the answer.
    pub call_id: Option<String>,
    /// The subagent that made that call.
    pub agent: Option<String>,
    /// A plan's revision number, from 1.
    pub revision: Option<u32>,
    /// A unified diff from the plan's previous revision.
    pub diff: Option<String>,
    pub options: Vec<RequestOption>,
}

/// One way to answer a request.
#[apply(record!)]
pub struct RequestOption {
    pub id: String,
    pub label: String,
    /// The answer must carry the user's text.
    pub needs_text: bool,
    pub role: Role,
}

words! {
    /// Who a turn is for.
    pub enum Origin {
        User = "user",
        Goal = "goal",
    }
}

words! {
    /// Why a turn must stop.
    pub enum EndReason {
        /// The offer no longer stands.
        Stale = "stale",
        /// The budget and the calls allowed for wrapping up are spent.
        Budget = "budget",
        /// The model repeats itself.
        Loop = "loop",
    }
}

words! {
    /// What a running tool may change. Each also names a permission preset.
    pub enum SandboxMode {
        ReadOnly = "read-only",
        WorkspaceWrite = "workspace-write",
        DangerFullAccess = "danger-full-access",
    }
}

words! {
    /// How much a notice matters.
    pub enum Level {
        Info = "info",
        Warning = "warning",
        Error = "error",
    }
}

words! {
    /// What a request is about.
    pub enum RequestKind {
        Approval = "approval",
        PlanApproval = "plan_approval",
        Question = "question",
        Confirmation = "confirmation",
        Picker = "picker",
    }
}

words! {
    /// How to style an option. Focus the first `reject` option of an approval.
    pub enum Role {
        Accept = "accept",
        Reject = "reject",
        Neutral = "neutral",
    }
}
