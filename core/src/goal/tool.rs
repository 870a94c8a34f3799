//! Reads the arguments of the `goal` tool.

use serde::Deserialize;

use super::NoteKind;
use crate::args::Args;

/// Keys under which models try to set a budget.
const BUDGET_KEYS: [&str; 4] = ["token_budget", "tokenBudget", "budget", "max_tokens"];
const LONGEST_WAIT_SECONDS: f64 = 30.0 * 24.0 * 3600.0;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum GoalOp {
    Create,
    Get,
    #[serde(alias = "completed")]
    Complete,
    #[serde(alias = "active")]
    Resume,
    #[serde(alias = "dropped")]
    Drop,
    #[serde(alias = "paused")]
    Pause,
    Note,
}

pub(crate) struct GoalCall {
    pub op: GoalOp,
    pub objective: Option<String>,
    pub checks: Vec<String>,
    pub note: Option<(NoteKind, String)>,
    pub resume_after_ms: Option<u64>,
    pub names_a_budget: bool,
}

impl GoalCall {
    /// The error says how to mend the call.
    pub fn parse(args: &Args) -> Result<Self, String> {
        let objective: Option<String> = args.read(&["objective"])?;
        let op = match (args.read(&["op"])?, args.read(&["status"])?) {
            (None, None | Some(GoalOp::Resume)) if objective.is_some() => Some(GoalOp::Create),
            (op, status) => op.or(status),
        };
        let op = op.ok_or("Give `op`: create, get, complete, resume, drop, pause or note.")?;
        let note_kind = args.read(&["note_kind", "kind"])?.unwrap_or(NoteKind::Decision);
        let resume_after_ms = match args.read::<f64>(&["resume_after_seconds"])? {
            None | Some(0.0) => None,
            Some(seconds) if (0.0..=LONGEST_WAIT_SECONDS).contains(&seconds) => {
                Some((seconds * 1000.0).ceil() as u64)
            }
            Some(_) => {
                return Err(format!("`resume_after_seconds` must be between 1 and {LONGEST_WAIT_SECONDS}."));
            }
        };
        Ok(Self {
            op,
            objective,
            checks: args.read_texts("checks")?,
            note: args.read(&["note", "text"])?.map(|text| (note_kind, text)),
            resume_after_ms,
            names_a_budget: BUDGET_KEYS.iter().any(|key| args.get(key).is_some()),
        })
    }
}
