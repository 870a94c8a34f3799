//! The plan machine.
//!
//! Plan mode is on or off, and during a turn a change waits in `pending`. The draft outlives the mode when the user
//! pauses it. Approval turns the draft's latest revision into a record.

use imara_diff::{Algorithm, BasicLineDiffPrinter, Diff, InternedInput, UnifiedDiffConfig};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub on: bool,
    pub pending: Option<Change>,
    /// Always present while `on`.
    pub draft: Option<Draft>,
    /// The text is kept here, so that nothing written to the plan file later can alter what was approved.
    pub approved: Option<Approved>,
    /// The plan that was approved as the current goal. It ends with that goal, whatever is planned meanwhile.
    pub for_goal: Option<Approved>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Change {
    Enter,
    /// Leave, after asking what to do with the draft if there is one.
    Leave,
    LeaveKeepingDraft,
    LeaveDiscardingDraft,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Draft {
    pub file: String,
    pub file_state: FileState,
    pub latest: Option<Revision>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum FileState {
    /// No write to it has been seen since the latest revision.
    #[default]
    Unchanged,
    Written,
    /// What it holds was discarded.
    Discarded,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Revision {
    pub number: u32,
    pub text: String,
    pub diff: Option<String>,
    /// Commands that the model proposes as evidence, should the plan become a goal.
    pub checks: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Approved {
    pub revision: u32,
    pub text: String,
}

impl Plan {
    /// Continues a paused draft, or starts one in `file`.
    pub fn enter(&mut self, file: String) {
        (self.on, self.pending) = (true, None);
        self.draft.get_or_insert_with(|| Draft { file, ..Draft::default() });
    }

    /// A new plan ends the record of the last one, but merely passing through the mode does not.
    pub fn draft_to_change(&mut self) -> Option<&mut Draft> {
        self.approved = None;
        self.draft.as_mut()
    }

    pub fn leave(&mut self, keep_draft: bool) {
        (self.on, self.pending) = (false, None);
        if !keep_draft {
            self.draft = None;
        }
    }

    /// Leaves plan mode, and gives the revision that is now on record.
    pub fn approve(&mut self) -> Option<Revision> {
        let revision = self.draft.as_mut()?.latest.take()?;
        self.approved = Some(Approved { revision: revision.number, text: revision.text.clone() });
        self.leave(false);
        Some(revision)
    }

    pub fn file(&self) -> Option<&str> {
        self.draft.as_ref().filter(|_| self.on).map(|draft| draft.file.as_str())
    }

    pub fn has_draft(&self) -> bool {
        self.draft
            .as_ref()
            .is_some_and(|draft| draft.latest.is_some() || draft.file_state == FileState::Written)
    }

    pub fn is_on_or_entering(&self) -> bool {
        self.on || self.pending == Some(Change::Enter)
    }
}

impl Draft {
    /// Takes a submitted text as the next revision, unless it is the latest one again.
    pub fn submit(&mut self, text: String, checks: Option<Vec<String>>) {
        if self.file_state == FileState::Written {
            self.file_state = FileState::Unchanged;
        }
        self.latest = Some(match self.latest.take() {
            None => Revision { number: 1, text, diff: None, checks: checks.unwrap_or_default() },
            Some(last) if last.text == text => Revision { checks: checks.unwrap_or(last.checks), ..last },
            Some(last) => Revision {
                number: last.number.saturating_add(1),
                diff: Some(unified_diff(&last.text, &text)),
                text,
                checks: checks.unwrap_or(last.checks),
            },
        });
    }

    pub fn discard(&mut self) {
        (self.latest, self.file_state) = (None, FileState::Discarded);
    }
}

impl Revision {
    /// The first line with words in it, without its Markdown heading marks.
    pub fn title(&self) -> &str {
        let mut lines = self.text.lines().map(|line| line.trim_start_matches(['#', ' ']).trim_end());
        lines.find(|line| line.contains(char::is_alphanumeric)).unwrap_or_default()
    }
}

fn unified_diff(before: &str, after: &str) -> String {
    // Without this, adding a line at the end would also mark the old last line as changed.
    let [before, after] = [before, after].map(|text| format!("{}\n", text.trim_end_matches('\n')));
    let lines = InternedInput::new(before.as_str(), after.as_str());
    // This Myers gives up on a minimal diff rather than take quadratic time.
    let diff = Diff::compute(Algorithm::Myers, &lines);
    diff.unified_diff(&BasicLineDiffPrinter(&lines.interner), UnifiedDiffConfig::default(), &lines)
        .to_string()
}
