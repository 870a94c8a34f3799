//! Words for the user about where things stand.

use super::Session;
use crate::command::short_count;
use crate::goal::Goal;
use crate::{ApprovalPolicy, GoalStatus, GoalView, SandboxMode, Segment, StopReason, Tone};

pub(super) const NO_GOAL: &str = "There is no goal. Start one with /goal set <objective>.";
const WARN_FROM_PERCENT: u128 = 90;
/// How many of a ledger's latest entries `/goal show` lists.
const LEDGER_ENTRIES_SHOWN: usize = 8;

impl Session {
    pub(super) fn segments(&self) -> Vec<Segment> {
        let mut segments = Vec::new();
        let mut push = |text: &str, tone| segments.push(Segment { text: text.into(), tone });
        match &self.state {
            state if state.plan.pending.is_some() => push("plan...", Tone::Accent),
            state if state.plan.on => push("plan", Tone::Accent),
            state if state.vibe => push("vibe", Tone::Accent),
            state if state.interview.is_some() => push("interview", Tone::Accent),
            _ => {}
        }
        match self.permission() {
            (SandboxMode::DangerFullAccess, ApprovalPolicy::Never) => push("yolo", Tone::Warning),
            (SandboxMode::DangerFullAccess, ApprovalPolicy::Ask) => push("full-access", Tone::Warning),
            (SandboxMode::ReadOnly, _) => push("read-only", Tone::Normal),
            (SandboxMode::WorkspaceWrite, _) => {}
        }
        if let Some(goal) = self.state.unfinished_goal() {
            match goal.status {
                GoalStatus::Active => push("goal", Tone::Accent),
                GoalStatus::Paused => push("goal paused", Tone::Normal),
                status => push(&format!("goal {status}"), Tone::Warning),
            }
            let used = short_count(goal.meter.tokens);
            match goal.token_budget {
                None => push(&used, Tone::Normal),
                Some(budget) => {
                    let percent = u128::from(goal.meter.tokens) * 100 / u128::from(budget.max(1));
                    let tone = if percent >= WARN_FROM_PERCENT { Tone::Warning } else { Tone::Normal };
                    push(&format!("{used}/{} {percent}%", short_count(budget)), tone);
                }
            }
        }
        segments
    }
}

pub(super) fn budget(tokens: Option<u64>) -> String {
    tokens.map_or("no token budget".into(), |tokens| format!("a budget of {tokens} tokens"))
}

pub(super) fn spent(goal: &Goal) -> String {
    match goal.token_budget {
        Some(budget) => format!("{} of {budget} tokens used", goal.meter.tokens),
        None => format!("{} tokens used", goal.meter.tokens),
    }
}

pub(super) fn explain(reason: StopReason) -> &'static str {
    match reason {
        StopReason::NoProgress => "two turns in a row did nothing new",
        StopReason::Loop => "the agent kept repeating the same calls",
        StopReason::TurnLimit => "it ran goal.max_turns turns without you",
        StopReason::Errors => "its turns failed",
        StopReason::Interrupted => "you stopped the turn",
        StopReason::Reopened => "the session was restarted",
    }
}

/// The text of `/goal show`.
pub(super) fn describe(goal: &GoalView, wakes_in_seconds: Option<u64>) -> String {
    let mut text = format!("Goal: {}\nStatus: {}", goal.objective, goal.status);
    if let Some(reason) = goal.stop_reason {
        text += &format!(" ({reason}: {})", explain(reason));
    }
    if let Some(seconds) = wakes_in_seconds {
        text += &format!(", continues in {}", duration(seconds));
    }
    text += &match goal.token_budget {
        Some(budget) => format!(
            "\nTokens: {} of {budget}, {} left",
            goal.tokens_used,
            budget.saturating_sub(goal.tokens_used)
        ),
        None => format!("\nTokens: {}, no budget", goal.tokens_used),
    };
    if goal.cache_read_tokens > 0 {
        text += &format!(" ({} read from cache)", goal.cache_read_tokens);
    }
    text += &format!("\nTime: {}\nTurns: {}", duration(goal.time_used_seconds), goal.turns);

    let checks: Vec<_> =
        goal.verification_state.iter().map(|check| format!("{} ({})", check.command, check.state)).collect();
    let findings: Vec<_> =
        goal.reviewer_open_findings.iter().map(|it| format!("{}: {}", it.id, it.text)).collect();
    let plan: Vec<_> =
        goal.current_plan.iter().map(|plan| crate::text::clipped(plan.trim(), 600).into_owned()).collect();
    let latest = |ledger: &'_ [String]| ledger[ledger.len().saturating_sub(LEDGER_ENTRIES_SHOWN)..].to_vec();
    let sections = [
        ("Constraints", goal.constraints.as_slice()),
        ("Checks", &checks),
        ("Done when", &goal.completion_criteria[checks.len()..]),
        ("Open findings", &findings),
        ("Blockers", &goal.blockers),
        ("Plan", &plan),
        ("Decisions", &goal.known_decisions),
        ("Modified lately", &latest(&goal.files_modified)),
        ("Read lately", &latest(&goal.files_read)),
        ("Run lately", &latest(&goal.commands_run)),
        ("Detail", &goal.retrieved_detail_handles),
    ];
    for (heading, entries) in sections.into_iter().filter(|(_, entries)| !entries.is_empty()) {
        text += &format!("\n{heading}:");
        entries.iter().for_each(|entry| text += &format!("\n  {}", entry.replace('\n', "\n  ")));
    }
    text
}

fn duration(seconds: u64) -> String {
    match seconds {
        0..60 => format!("{seconds} s"),
        60..3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        _ => format!("{} h {} min", seconds / 3600, seconds / 60 % 60),
    }
}
