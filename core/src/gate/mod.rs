//! The gate: whether a call may run, as a pure function of the config, the call and the situation.
//!
//! A call is taken apart into the tool, the programs that it runs and the paths that it touches. Each part
//! gets its own decision, and the strictest one stands.

mod call;
mod commands;
mod files;
mod guarded;
mod hearing;
mod runs;
mod settings;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::guarded::Guarded;
pub use self::guarded::SandboxPaths;
use self::hearing::Hearing;
use crate::args::Args;
use crate::paths::Paths;
pub use crate::paths::{Links, NoLinks, PathEntry};
use crate::rules::{Compiler, Rules};
use crate::shell::Table;
use crate::{ApprovalPolicy, Config, Decision, Result, SandboxMode, Tools};

/// The compiled rules, tool kinds and program table. Sessions share it.
#[derive(Clone)]
pub(crate) struct Gate {
    compiled: Arc<Compiled>,
    /// The keys of a session's own file, which is protected.
    session_file: Option<Arc<[String]>>,
}

struct Compiled {
    paths: Paths,
    guarded: Guarded,
    tools: Tools,
    table: Table,
    allow: Rules,
    ask: Rules,
    deny: Rules,
    host_sandbox: bool,
    block_reads_outside: bool,
    block_writes_outside: bool,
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

/// What the user allowed for the rest of the session. Each part of a call has one spelling as a rule, so a
/// grant is looked up and never matched as a pattern.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Grants(BTreeSet<String>);

impl Gate {
    /// Compiles the config. What cannot be honoured but is safe to leave out goes to `warnings`.
    pub fn new(config: &Config, links: Box<dyn Links>, warnings: &mut Vec<String>) -> Result<Self> {
        settings::check(&config.permissions, warnings)?;
        let paths = Paths::new(config, links)?;
        let guarded = Guarded::new(config, &paths)?;
        let is_guarded = &|pattern: &_| guarded.is_named_by(pattern, &paths);
        let mut compiler = Compiler { config, paths: &paths, is_guarded, warnings };
        let compiled = Compiled {
            allow: compiler.compile(Decision::Allow)?,
            ask: compiler.compile(Decision::Ask)?,
            deny: compiler.compile(Decision::Deny)?,
            paths,
            guarded,
            tools: config.tools.clone(),
            table: Table::new(&config.permissions.programs)?,
            host_sandbox: config.host_sandbox,
            block_reads_outside: config.permissions.block_reads_outside,
            block_writes_outside: config.permissions.block_writes_outside,
        };
        Ok(Self { compiled: Arc::new(compiled), session_file: None })
    }

    /// The same gate, which also protects a session's file and those whose names begin with its name.
    pub fn protecting(&self, path: &str) -> Self {
        Self { compiled: self.compiled.clone(), session_file: Some(self.compiled.paths.keys_of(path).into()) }
    }

    /// The sandbox mode and the policy that a session starts with.
    pub fn starting_permission(config: &Config) -> (SandboxMode, ApprovalPolicy) {
        settings::starting_permission(&config.permissions)
    }

    /// A path made absolute against the workspace, with `~` expanded and links left alone.
    pub fn absolute(&self, path: &str) -> String {
        let paths = &self.compiled.paths;
        paths.native(&paths.normal(&paths.workspace, &paths.with_home(path))).into_owned()
    }

    pub fn judge(&self, subject: Subject<'_>, situation: Situation<'_>) -> Judgement {
        let mut hearing = Hearing::new(self, subject, situation, false);
        hearing.hear();
        hearing.judgement()
    }

    /// The rules that `allow_session` would save for a call that asks. Empty where no grant can apply.
    pub fn rules_to_grant(&self, subject: Subject<'_>, situation: Situation<'_>) -> Vec<String> {
        let mut hearing = Hearing::new(self, subject, situation, true);
        hearing.hear();
        hearing.wanted_rules()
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
