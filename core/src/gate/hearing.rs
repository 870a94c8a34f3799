//! The decisions on a call's parts, added up.

use std::borrow::Cow;

use super::{Compiled, Footprint, Gate, Judgement, Restriction, Situation, Subject};
use crate::args::Args;
use crate::digest::Digest;
use crate::{Decision, SandboxMode};

/// A reason names this many parts at most.
const MAX_CLAUSES: usize = 3;
/// A call that needs more rules than this is granted as a whole.
const MAX_WANTED: usize = 8;
/// How many names on disk one call's wildcards may look at.
const DISK_BUDGET: usize = 5_000;
/// Arguments that say nothing about what a command does.
const COMMENTARY: [&str; 5] = ["description", "justification", "timeout", "timeout_ms", "timeout_seconds"];

/// How `allow_session` would settle a part that asks.
pub(super) enum Grant {
    Rule(String),
    /// By a digest, because a rule would hold code or a value, or would cover too much.
    WholeCall,
}

pub(super) struct Hearing<'a> {
    pub gate: &'a Gate,
    pub compiled: &'a Compiled,
    pub subject: Subject<'a>,
    pub situation: Situation<'a>,
    /// The allow rule that covers the tool as a whole.
    pub tool_allowed: Option<&'a str>,
    pub footprint: Footprint,
    pub sandbox: SandboxMode,
    /// The reason if nothing else needs saying.
    pub plain_reason: &'static str,
    pub disk_budget: usize,
    decision: Decision,
    clauses: Vec<String>,
    rule: Option<String>,
    lists_rules: bool,
    wanted: Vec<String>,
    wants_whole_call: bool,
    is_grantable: bool,
}

impl<'a> Hearing<'a> {
    pub fn new(gate: &'a Gate, subject: Subject<'a>, situation: Situation<'a>, lists_rules: bool) -> Self {
        Self {
            gate,
            compiled: &gate.compiled,
            subject,
            situation,
            tool_allowed: None,
            footprint: Footprint::default(),
            sandbox: situation.sandbox,
            plain_reason: "The call only reads.",
            disk_budget: DISK_BUDGET,
            decision: Decision::Allow,
            clauses: Vec::new(),
            rule: None,
            lists_rules,
            wanted: Vec::new(),
            wants_whole_call: false,
            is_grantable: true,
        }
    }

    /// The name of the mode that forbids changes, if one does.
    pub fn read_only_mode(&self) -> Option<&'static str> {
        match self.situation.restriction {
            Restriction::Planning => Some("plan mode"),
            Restriction::Interviewing => Some("the goal interview"),
            Restriction::None | Restriction::Directing => None,
        }
    }

    pub fn has_full_access(&self) -> bool {
        self.situation.sandbox == SandboxMode::DangerFullAccess
    }

    pub fn is_denied(&self) -> bool {
        self.decision == Decision::Deny
    }

    /// Widens the sandbox to what an allowed or approved part needs.
    pub fn needs(&mut self, sandbox: SandboxMode) {
        self.sandbox = self.sandbox.max(sandbox);
    }

    pub fn allow_by(&mut self, rule: &str, part: impl FnOnce() -> String) {
        self.note(Decision::Allow, Some(rule), || format!("the rule `{rule}` allows {}", part()));
    }

    pub fn deny(&mut self, rule: Option<&str>, clause: impl FnOnce() -> String) {
        self.note(Decision::Deny, rule, clause);
    }

    pub fn deny_by(&mut self, rule: &str, part: impl FnOnce() -> String) {
        self.deny(Some(rule), || format!("the rule `{rule}` denies {}", part()));
    }

    /// Asks, unless the user has granted this part.
    pub fn ask(
        &mut self,
        rule: Option<&str>,
        clause: impl FnOnce() -> String,
        grant: impl FnOnce() -> Grant,
    ) {
        let grants = &self.situation.grants.0;
        if self.lists_rules || !grants.is_empty() {
            match grant() {
                Grant::Rule(granted) if grants.contains(&granted) => return self.allow_by_grant(&granted),
                Grant::Rule(wanted) if self.wanted.contains(&wanted) => {}
                Grant::Rule(wanted) if self.wanted.len() < MAX_WANTED => self.wanted.push(wanted),
                _ => self.wants_whole_call = true,
            }
        }
        self.note(Decision::Ask, rule, clause);
    }

    pub fn ask_by(&mut self, rule: &str, part: impl FnOnce() -> String, grant: impl FnOnce() -> Grant) {
        self.ask(Some(rule), || format!("the rule `{rule}` asks about {}", part()), grant);
    }

    /// Asks for this call only: no grant settles it.
    pub fn ask_once(&mut self, clause: impl FnOnce() -> String) {
        self.is_grantable = false;
        self.note(Decision::Ask, None, clause);
    }

    pub fn judgement(mut self) -> Judgement {
        if self.awaits_grant() && !self.situation.grants.0.is_empty() {
            let digest = self.digest();
            if self.situation.grants.0.contains(&digest) {
                (self.decision, self.clauses, self.rule) = (Decision::Allow, Vec::new(), None);
                self.allow_by_grant(&digest);
            }
        }
        let reason = match self.clauses.is_empty() {
            true => Cow::Borrowed(self.plain_reason),
            false => {
                let mut sentence = self.clauses.join("; ") + ".";
                sentence.get_mut(..1).map(str::make_ascii_uppercase);
                sentence.into()
            }
        };
        let Self { decision, rule, sandbox, footprint, .. } = self;
        Judgement { decision, reason, rule, sandbox, footprint }
    }

    pub fn wanted_rules(self) -> Vec<String> {
        match (self.awaits_grant(), self.wants_whole_call) {
            (false, _) => Vec::new(),
            (true, false) => self.wanted,
            (true, true) => vec![self.digest()],
        }
    }

    fn awaits_grant(&self) -> bool {
        self.decision == Decision::Ask && self.is_grantable
    }

    fn allow_by_grant(&mut self, rule: &str) {
        self.note(Decision::Allow, Some(rule), || format!("the user allowed `{rule}` for this session"));
    }

    fn note(&mut self, decision: Decision, rule: Option<&str>, clause: impl FnOnce() -> String) {
        if decision > self.decision {
            (self.decision, self.rule) = (decision, None);
            self.clauses.clear();
        }
        if decision < self.decision {
            return;
        }
        let brings_rule = self.rule.is_none() && rule.is_some();
        if brings_rule {
            self.rule = rule.map(str::to_owned);
        }
        if brings_rule || self.clauses.len() < MAX_CLAUSES {
            let clause = clause();
            if !self.clauses.contains(&clause) {
                self.clauses.push(clause);
            }
        }
    }

    fn digest(&self) -> String {
        match self.subject {
            Subject::Command(command) => {
                format!("Bash(sha256:{})", Digest::of_call("", &Args::default(), None).with(command))
            }
            Subject::Tool { name, args } if self.footprint.command.is_some() => {
                let mut args = args.clone();
                args.0.retain(|key, _| !COMMENTARY.contains(&key.as_str()));
                format!("Bash(sha256:{})", Digest::of_call(name, &args, None))
            }
            Subject::Tool { name, args } => format!("Call(sha256:{})", Digest::of_call(name, args, None)),
        }
    }
}

/// Text from a call, on one line and short enough for a sentence.
pub(super) fn quoted(text: &str) -> String {
    let line = text.lines().next().unwrap_or_default();
    let shown = &line[..line.floor_char_boundary(160)];
    let cut = if shown.len() < text.trim_end().len() { "..." } else { "" };
    ["`", shown, cut, "`"].concat()
}
