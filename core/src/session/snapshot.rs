//! A session as JSON text.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Session;
use super::state::State;
use crate::meter::Responses;
use crate::text::clipped;
use crate::{Error, LoadedConfig, Result};

/// The version of the stored format that this release writes.
pub const SNAPSHOT_VERSION: u32 = 1;

/// A change to a snapshot under one key, or under several that are joined by `/`. Values are JSON text.
pub enum StateChange {
    Value {
        key: &'static str,
        old: String,
        new: String,
    },
    /// In an array, `removed` items from index `at` gave way to `added`.
    Splice {
        key: &'static str,
        at: usize,
        removed: usize,
        added: Vec<String>,
    },
}

#[derive(Deserialize)]
struct Versioned {
    version: u64,
}

impl Session {
    /// The whole state as JSON, with an integer `version`. The config is not part of it.
    pub fn snapshot(&self) -> String {
        json(&self.state)
    }

    /// How the snapshot differs from that of an earlier copy of this session. A store can write just this, and never
    /// pay for a large part that is unchanged.
    pub fn changes_since(&self, earlier: &Self) -> Vec<StateChange> {
        let mut changes = Vec::new();
        macro_rules! compare {
            ($($key:ident),+) => {
                // With no `..`, a new field cannot be forgotten here.
                let State { requests, messages, responses: Responses { ids, totals }, $($key),+ } = &self.state;
                changes.extend(splice("requests", &earlier.state.requests, requests));
                changes.extend(splice("messages", &earlier.state.messages, messages));
                // Apart, these two long queues spare the store from parsing them to find what changed.
                changes.extend(replacement("responses/ids", &earlier.state.responses.ids, ids));
                changes.extend(replacement("responses/totals", &earlier.state.responses.totals, totals));
                $(changes.extend(replacement(stringify!($key), &earlier.state.$key, $key));)+
            };
        }
        compare! {
            version, now_ms, serial, choices, grants, goal, card, plan, vibe, interview, interview_ended_at_message,
            turns, calls, submission, completion, cycles, results, settled_calls,
            settled_requests, card_due, warnings_shown
        }
        changes
    }

    /// The session that made the snapshot, under this config. Nothing is paused or withdrawn.
    pub fn restore(snapshot: &str, config: &LoadedConfig) -> Result<Self> {
        let snapshot = snapshot.trim_start_matches('\u{FEFF}');
        let state: State = serde_json::from_str(snapshot).map_err(|error| diagnose(snapshot, &error))?;
        check_version(state.version.into())?;
        match contradiction(&state) {
            Some(problem) => Err(damaged(problem)),
            None => Ok(Self::with_state(config, state)),
        }
    }
}

fn splice<T: Serialize>(key: &'static str, old: &[Arc<T>], new: &[Arc<T>]) -> Option<StateChange> {
    let is_same = |(old, new): &(&Arc<T>, &Arc<T>)| Arc::ptr_eq(old, new);
    let at = old.iter().zip(new).take_while(is_same).count();
    let kept = old[at..].iter().rev().zip(new[at..].iter().rev()).take_while(is_same).count();
    let (removed, added) = (old.len() - at - kept, &new[at..new.len() - kept]);
    (removed + added.len() > 0).then(|| StateChange::Splice {
        key,
        at,
        removed,
        added: added.iter().map(json).collect(),
    })
}

fn replacement<T: PartialEq + Serialize>(key: &'static str, old: &T, new: &T) -> Option<StateChange> {
    (old != new).then(|| StateChange::Value { key, old: json(old), new: json(new) })
}

fn json(part: &impl Serialize) -> String {
    serde_json::to_string(part).expect("the state has only string keys")
}

/// Refuses a version of the stored format that this release cannot read.
pub fn check_version(version: u64) -> Result<()> {
    match version {
        0 => Err(damaged("there is no version 0")),
        _ if version > SNAPSHOT_VERSION.into() => Err(Error::NewerVersion {
            message: format!(
                "This session is stored in format version {version}, which is newer than this release's version \
                 {SNAPSHOT_VERSION}. Upgrade Veyyon to open it."
            ),
        }),
        _ => Ok(()),
    }
}

/// A newer version explains any other fault, so it is named first.
fn diagnose(snapshot: &str, error: &serde_json::Error) -> Error {
    if let Ok(Versioned { version }) = serde_json::from_str(snapshot)
        && let Err(error) = check_version(version)
    {
        return error;
    }
    // The last key before the fault locates it, at no cost in code for a second reader of the whole state.
    let line = snapshot.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let before = line[..line.floor_char_boundary(error.column())].rsplit_once("\":");
    let key = before.and_then(|(head, _)| head.rsplit_once('"')).map(|(_, key)| format!(", near `{key}`"));
    damaged(&clipped(&format!("{error}{}", key.unwrap_or_default()), 600))
}

/// States that no session reaches, and in which one would enforce the wrong thing or wait for ever.
fn contradiction(state: &State) -> Option<&'static str> {
    let modes_on =
        [state.plan.is_on_or_entering(), state.vibe, state.is_goal_active(), state.interview.is_some()];
    let is_waiting = |id: &str| state.calls.iter().any(|call| call.id == id && call.run.is_none());
    let requests = state.requests.iter().filter_map(|open| open.request.call_id.as_deref());
    let mut awaited = requests
        .chain(state.submission.iter().filter_map(|submission| submission.call_id.as_deref()))
        .chain(state.completion.iter().map(|completion| completion.call_id.as_str()));
    if modes_on.into_iter().filter(|on| *on).count() > 1 {
        Some("two modes that exclude each other are on")
    } else if state.plan.on && state.plan.draft.is_none() {
        Some("plan mode has no plan file")
    } else if state.turns.current.as_ref().is_some_and(|turn| turn.id != state.turns.issued) {
        Some("the current turn is not the last one offered")
    } else if !awaited.all(is_waiting) {
        Some("a request belongs to no waiting call")
    } else {
        None
    }
}

fn damaged(problem: &str) -> Error {
    Error::Snapshot { message: format!("The snapshot is damaged: {problem}") }
}
