//! The goal card: what must outlive the transcript. Every part of it is bounded.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::Checks;
use crate::Finding;
use crate::digest::push_bounded;
use crate::limits::{self, Problem};
use crate::text::{clipped, push_escaped};

const NOTES_KEPT: usize = 12;
const FILES_READ_KEPT: usize = 24;
const FILES_MODIFIED_KEPT: usize = 48;
const COMMANDS_KEPT: usize = 12;
const LEDGER_ENTRY_BYTES: usize = 200;
const INSTRUCTION_BYTES: usize = 2000;

/// A message made only of these words changes nothing about the work.
const ACKNOWLEDGEMENTS: &[&str] = &[
    "ahead", "carry", "continue", "go", "going", "good", "great", "k", "keep", "lgtm", "nice", "ok", "okay",
    "on", "please", "proceed", "resume", "sure", "thank", "thanks", "y", "yep", "yes", "you",
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Card {
    /// What the user asked for. It stays when the model rewrites the objective.
    pub users_objective: Option<String>,
    pub models_objective: Option<String>,
    pub users_constraints: Vec<String>,
    pub models_constraints: Vec<String>,
    pub decisions: Ledger<NOTES_KEPT>,
    pub blockers: Ledger<NOTES_KEPT>,
    pub criteria: Ledger<NOTES_KEPT>,
    pub handles: Ledger<NOTES_KEPT>,
    pub next_steps: Option<String>,
    pub findings: Vec<Finding>,
    pub last_instruction: Option<String>,
    pub checks: Checks,
    pub files_read: Ledger<FILES_READ_KEPT>,
    pub files_modified: Ledger<FILES_MODIFIED_KEPT>,
    pub commands_run: Ledger<COMMANDS_KEPT>,
}

/// The last `N` distinct entries, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ledger<const N: usize>(pub VecDeque<String>);

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum NoteKind {
    Decision,
    Constraint,
    Blocker,
    /// Clears the blocker with that text.
    Unblocked,
    Criterion,
    Plan,
    Handle,
}

impl<const N: usize> Ledger<N> {
    fn note(&mut self, entry: String) {
        // Paths share their beginnings, so their endings tell them apart soonest.
        let ending = |text: &str| text.as_bytes().last_chunk::<8>().copied();
        if let Some(at) = self.0.iter().position(|known| ending(known) == ending(&entry) && *known == entry) {
            self.0.remove(at);
        }
        push_bounded(&mut self.0, entry, N);
    }

    /// Records what tools did. Only the last `N` can stay, and long ones are cut.
    pub fn record(&mut self, entries: impl IntoIterator<Item = String, IntoIter: ExactSizeIterator>) {
        let entries = entries.into_iter();
        let surplus = entries.len().saturating_sub(N);
        for entry in entries.skip(surplus) {
            self.note(if entry.len() > LEDGER_ENTRY_BYTES {
                clipped(&entry, LEDGER_ENTRY_BYTES).into()
            } else {
                entry
            });
        }
    }

    pub fn to_vec(&self) -> Vec<String> {
        self.0.iter().cloned().collect()
    }
}

impl Card {
    pub fn objective(&self) -> &str {
        self.models_objective.as_deref().or(self.users_objective.as_deref()).unwrap_or_default()
    }

    pub fn constraints(&self) -> impl Iterator<Item = &String> {
        self.users_constraints.iter().chain(&self.models_constraints)
    }

    pub fn has_room_for_constraint(&self, text: &str) -> Result<(), Problem> {
        limits::check_text("constraint", text, limits::ENTRY_CHARS)?;
        has_room("constraints", self.users_constraints.len(), limits::ENTRIES)
    }

    pub fn add_users_constraint(&mut self, text: &str) {
        self.models_constraints.retain(|known| known != text);
        if !self.users_constraints.iter().any(|known| known == text) {
            self.users_constraints.push(text.into());
        }
    }

    pub fn has_room_for_finding(&self, id: &str, text: &str) -> Result<(), Problem> {
        limits::check_text("finding's id", id, limits::NOTE_CHARS)?;
        limits::check_text("finding", text, limits::ENTRY_CHARS)?;
        has_room(
            "open findings",
            self.findings.iter().filter(|finding| finding.id != id).count(),
            limits::ENTRIES,
        )
    }

    pub fn note(&mut self, kind: NoteKind, text: &str) -> Result<(), Problem> {
        let most = if kind == NoteKind::Plan { limits::ENTRY_CHARS } else { limits::NOTE_CHARS };
        limits::check_text("note", text, most)?;
        let text = text.trim().to_owned();
        match kind {
            NoteKind::Decision => self.decisions.note(text),
            NoteKind::Blocker => self.blockers.note(text),
            NoteKind::Criterion => self.criteria.note(text),
            NoteKind::Handle => self.handles.note(text),
            NoteKind::Plan => self.next_steps = Some(text),
            NoteKind::Unblocked => {
                // The model has seen the blocker escaped.
                let is_meant = |blocker: &String| {
                    let mut shown = String::new();
                    push_escaped(&mut shown, blocker);
                    *blocker == text || shown == text
                };
                let at = self.blockers.0.iter().position(is_meant);
                self.blockers
                    .0
                    .remove(at.ok_or(Problem::Invalid("No blocker has exactly that text.".into()))?);
            }
            NoteKind::Constraint if self.constraints().any(|known| *known == text) => {}
            // A constraint is never dropped, so a full list refuses the new one.
            NoteKind::Constraint => {
                has_room("constraints from the model", self.models_constraints.len(), NOTES_KEPT)?;
                self.models_constraints.push(text);
            }
        }
        Ok(())
    }

    pub fn user_said(&mut self, message: &str) {
        let message = clipped(message.trim(), INSTRUCTION_BYTES);
        let mut words =
            message.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
        if words.any(|word| !ACKNOWLEDGEMENTS.iter().any(|known| known.eq_ignore_ascii_case(word))) {
            self.last_instruction = Some(message.into());
        }
    }

    /// The card of a goal that the model starts after this one has ended.
    pub fn into_next(self) -> Self {
        Self {
            checks: self.checks,
            users_constraints: self.users_constraints,
            findings: self.findings,
            last_instruction: self.last_instruction,
            ..Self::default()
        }
    }
}

fn has_room(what: &str, count: usize, most: usize) -> Result<(), Problem> {
    if count < most { Ok(()) } else { Err(Problem::Limit(format!("A goal has at most {most} {what}."))) }
}
