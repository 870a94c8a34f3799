//! Everything that a session remembers. This is also the stored format, so a change here needs a migration.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::args::Args;
use crate::cycles::Cycles;
use crate::digest::{Digest, Fingerprint, Recent};
use crate::gate::{Footprint, Grants};
use crate::goal::{Card, Goal};
use crate::meter::Responses;
use crate::plan::Plan;
use crate::{EndReason, Origin, Request, SandboxMode};

/// How many settled calls, and how many settled requests, are told apart from ids that were never issued.
const SETTLED_REMEMBERED: usize = 256;
/// How many results of calls count as "seen recently" when judging progress.
const RESULTS_REMEMBERED: usize = 128;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct State {
    pub version: u32,
    pub now_ms: u64,
    /// The source of ids for goals, requests and actions.
    pub serial: u64,
    pub choices: Choices,
    pub grants: Grants,
    pub goal: Option<Goal>,
    pub card: Card,
    pub plan: Plan,
    pub vibe: bool,
    pub interview: Option<Interview>,
    /// How many messages had been sent when an interview last ended. The model starts no goal until one more.
    pub interview_ended_at_message: Option<u64>,
    pub turns: Turns,
    pub calls: Vec<Call>,
    /// These and the messages may be large, so copies of the state share them.
    pub requests: Vec<Arc<OpenRequest>>,
    /// Messages whose turn has not started. One that is on offer is still the first.
    pub messages: Vec<Arc<Message>>,
    pub submission: Option<Submission>,
    pub completion: Option<Completion>,
    pub cycles: Cycles,
    pub responses: Responses,
    pub results: Recent<RESULTS_REMEMBERED>,
    pub settled_calls: Recent<SETTLED_REMEMBERED>,
    pub settled_requests: Recent<SETTLED_REMEMBERED>,
    /// History was compacted, and the model has not been shown the card since.
    pub card_due: bool,
    /// Stands for the warnings of the config, once they have been given as notices.
    pub warnings_shown: Fingerprint,
}

/// What the user chose by command. Where one is unset, the config decides.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Choices {
    pub permission: Option<SandboxMode>,
    pub preset: Option<String>,
    pub plan_enabled: Option<bool>,
    pub goal_enabled: Option<bool>,
    pub budget: Option<Budget>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Budget {
    pub tokens: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Interview {
    pub questions_asked: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Turns {
    pub issued: u64,
    pub current: Option<Turn>,
    /// A stale turn that the host tried to start. Calls are denied until it ends or another starts.
    pub refused: Option<u64>,
    /// Whether the goal pays for the turn that started last, late reports included. `None` until one starts.
    pub charged: Option<bool>,
    pub messages_sent: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Message {
    pub text: String,
    pub meant_for: Option<Setup>,
}

/// The mode that a prompt was written for. If that is called off, the prompt must not run without it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Setup {
    Plan,
    Interview,
    /// Carrying out an approved plan.
    Execution,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Turn {
    pub id: u64,
    pub origin: Origin,
    pub running: bool,
    pub prompt_has_card: bool,
    /// It was told to end.
    pub cut: Option<EndReason>,
    /// It is among the goal's turns already.
    pub counted: bool,
    pub made_progress: bool,
    /// The model chose a wait long enough to excuse a turn with no progress.
    pub waited: bool,
    /// How many more calls may run, now that the budget is spent.
    pub calls_left: Option<u64>,
}

/// A call that has no result yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Call {
    pub id: String,
    pub digest: Digest,
    pub agent: Option<String>,
    /// Set once it is released to the host.
    pub run: Option<Run>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Run {
    pub sandbox: SandboxMode,
    pub since_ms: u64,
    pub footprint: Footprint,
    /// Its turn has ended, so nothing waits for it.
    pub late: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct OpenRequest {
    pub request: Request,
    pub purpose: Purpose,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Purpose {
    /// `rules` are what `allow_session` was shown to save.
    Approval {
        work: Work,
        rules: Vec<String>,
    },
    Review,
    Question,
    Proposal {
        objective: String,
        checks: Vec<String>,
    },
    LeavePlan,
    PickPermission,
    PickPreset,
}

/// What an approval would let run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Work {
    Tool {
        name: String,
        #[serde(with = "crate::args::as_text")]
        args: Args,
    },
    Check {
        command: String,
    },
}

/// A plan that is to be read from its file and then reviewed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Submission {
    pub call_id: Option<String>,
    pub checks: Option<Vec<String>>,
    /// The id of the `Perform`, once it is issued.
    pub reading: Option<String>,
}

/// A `complete` call that waits for its checks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Completion {
    pub call_id: String,
    pub since_ms: u64,
    pub attempted: Vec<String>,
    /// Texts for the model.
    pub failures: Vec<String>,
    pub running: Option<CheckRun>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct CheckRun {
    pub id: String,
    pub command: String,
    pub sandbox: SandboxMode,
    pub changes: u64,
}

impl State {
    pub fn next_serial(&mut self) -> u64 {
        self.serial = self.serial.wrapping_add(1);
        self.serial
    }

    pub fn running_turn(&mut self) -> Option<&mut Turn> {
        self.turns.current.as_mut().filter(|turn| turn.running)
    }

    /// The running turn, unless it has been told to end.
    pub fn live_turn(&mut self) -> Option<&mut Turn> {
        self.running_turn().filter(|turn| turn.cut.is_none())
    }

    /// How many of the queued messages, from the first, are in an offer to the host.
    pub fn messages_on_offer(&self) -> usize {
        let is_offered =
            self.turns.current.as_ref().is_some_and(|turn| !turn.running && turn.origin == Origin::User);
        usize::from(is_offered).min(self.messages.len())
    }

    /// How many of the user's messages have been handed to the host for the model.
    pub fn messages_heard(&self) -> u64 {
        self.turns.messages_sent.saturating_sub((self.messages.len() - self.messages_on_offer()) as u64)
    }

    pub fn is_turn_running(&self) -> bool {
        self.turns.current.as_ref().is_some_and(|turn| turn.running)
    }

    pub fn unfinished_goal(&self) -> Option<&Goal> {
        self.goal.as_ref().filter(|goal| goal.is_unfinished())
    }

    pub fn is_goal_active(&self) -> bool {
        self.goal.as_ref().is_some_and(Goal::is_active)
    }

    /// The calls of this turn that the host is running.
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.calls.iter().filter_map(|call| call.run.as_ref()).filter(|run| !run.late)
    }
}

impl Turns {
    pub fn is_charged(&self) -> bool {
        self.charged == Some(true)
    }

    pub fn stop_charging(&mut self) {
        self.charged = self.charged.and(Some(false));
    }

    pub fn is_over(&self) -> bool {
        self.refused.is_some() || self.current.as_ref().is_some_and(|turn| turn.cut.is_some())
    }
}
