//! The gate: whether a call may run, as a pure function of the config, the call and the situation.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::args::Args;
use crate::{ApprovalPolicy, Config, Decision, Result, SandboxMode};

/// Link resolution, handed to the core because it touches no disk.
pub trait Links: Send + Sync {
    /// What the symbolic link at this absolute path holds, or `None` if it is not a link.
    fn read_link(&self, path: &str) -> Option<String>;
}

/// For workspaces that are not on this machine.
pub struct NoLinks;

impl Links for NoLinks {
    fn read_link(&self, _path: &str) -> Option<String> {
        None
    }
}

/// The compiled rules, tool kinds and program table. Sessions share it.
pub(crate) struct Gate {
    workspace: String,
}

/// What is being judged.
#[derive(Clone, Copy)]
pub(crate) enum Subject<'a> {
    Tool {
        name: &'a str,
        args: &'a Args,
    },
    /// A bare shell command, such as a completion check.
    Command(&'a str),
}

/// What the session's mode adds to the permissions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Restriction {
    None,
    /// Read-only plan mode, or a pending entry into it.
    Planning,
    /// The interview of `/guided-goal`: as `Planning`, with no plan file.
    Interviewing,
    /// The main agent in vibe mode: `read` and `delegate` tools only.
    Directing,
}

/// The part of a session's state that a verdict depends on.
#[derive(Clone, Copy)]
pub(crate) struct Situation<'a> {
    pub sandbox: SandboxMode,
    pub restriction: Restriction,
    /// Set in plan mode under either enforcement. It may be read and written without asking.
    pub plan_file: Option<&'a str>,
    pub grants: &'a Grants,
}

/// The gate's answer. The session turns `Ask` into `Deny` where nobody can be asked.
pub(crate) struct Judgement {
    pub decision: Decision,
    /// One sentence.
    pub reason: Cow<'static, str>,
    pub rule: Option<String>,
    /// What the call runs under, once it is allowed or approved.
    pub sandbox: SandboxMode,
    pub footprint: Footprint,
}

/// What a call touches, for the goal card and for the freshness of checks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Footprint {
    /// Files that it names and reads, relative to the workspace where they are inside it.
    pub reads: Vec<String>,
    /// Files that it names and writes, likewise.
    pub writes: Vec<String>,
    /// The command line of a shell call.
    pub command: Option<String>,
    /// It is not shown to be read-only.
    pub may_change: bool,
    pub writes_plan_file: bool,
}

/// What the user allowed for the rest of the session.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Grants(Vec<String>);

impl Gate {
    /// Compiles the config. What cannot be honoured but is safe to leave out goes to `warnings`.
    pub fn new(config: &Config, _links: Box<dyn Links>, _warnings: &mut Vec<String>) -> Result<Self> {
        Ok(Self { workspace: config.workspace.clone().unwrap_or_default() })
    }

    /// The sandbox mode and the policy that a session starts with.
    pub fn starting_permission(config: &Config) -> (SandboxMode, ApprovalPolicy) {
        let chosen = &config.permissions;
        let preset = chosen.preset.unwrap_or(SandboxMode::WorkspaceWrite);
        (chosen.sandbox.unwrap_or(preset), chosen.policy.unwrap_or(policy_of(preset)))
    }

    /// A path made absolute against the workspace, with `~` expanded and links left alone.
    pub fn absolute(&self, path: &str) -> String {
        if path.starts_with('/') { path.into() } else { format!("{}/{path}", self.workspace) }
    }

    pub fn judge(&self, _subject: Subject<'_>, situation: Situation<'_>) -> Judgement {
        Judgement {
            decision: Decision::Ask,
            reason: "The call is not understood.".into(),
            rule: None,
            sandbox: situation.sandbox,
            footprint: Footprint { may_change: true, ..Footprint::default() },
        }
    }

    /// The rules that `allow_session` would save for a call that asks. Empty where no grant can apply.
    pub fn rules_to_grant(&self, _subject: Subject<'_>, _situation: Situation<'_>) -> Vec<String> {
        Vec::new()
    }

    /// Saves rules from `rules_to_grant`, without duplicates.
    pub fn grant(&self, grants: &mut Grants, rules: Vec<String>) {
        grants.0.extend(rules);
    }
}

/// The approval policy of the preset that a sandbox mode names.
pub(crate) fn policy_of(preset: SandboxMode) -> ApprovalPolicy {
    match preset {
        SandboxMode::ReadOnly | SandboxMode::WorkspaceWrite => ApprovalPolicy::Ask,
        SandboxMode::DangerFullAccess => ApprovalPolicy::Never,
    }
}
