//! A session as JSON text.

use serde::Deserialize;

use super::Session;
use super::state::State;
use crate::{Error, LoadedConfig, Result, suggest};

/// The version of the stored format that this release writes.
pub const SNAPSHOT_VERSION: u32 = 1;

#[derive(Deserialize)]
struct Versioned {
    version: u64,
}

impl Session {
    /// The whole state as JSON, with an integer `version`. The config is not part of it.
    pub fn snapshot(&self) -> String {
        serde_json::to_string(&self.state).expect("the state has only string keys")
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

/// Reads the text again, more slowly, to name the cause.
fn diagnose(snapshot: &str, error: &serde_json::Error) -> Error {
    if let Ok(Versioned { version }) = serde_json::from_str(snapshot)
        && let Err(error) = check_version(version)
    {
        return error;
    }
    let located = suggest::read_naming_keys::<State>(&mut serde_json::Deserializer::from_str(snapshot));
    damaged(&located.err().unwrap_or_else(|| error.to_string()))
}

/// States that no session reaches, and in which one would enforce the wrong thing or wait for ever.
fn contradiction(state: &State) -> Option<&'static str> {
    let modes_on =
        [state.plan.is_on_or_entering(), state.vibe, state.is_goal_active(), state.interview.is_some()];
    let is_waiting = |id: &str| state.calls.iter().any(|call| call.id == id && call.run.is_none());
    let requests = state.requests.iter().filter_map(|open| open.request.call_id.as_deref());
    let mut awaited = requests.chain(state.completion.iter().map(|completion| completion.call_id.as_str()));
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
