//! The evidence that completion needs.

use serde::{Deserialize, Serialize};

use crate::limits::{self, Problem};
use crate::{CheckState, CheckView};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Checks {
    list: Vec<Check>,
    /// Grows whenever the workspace may have changed. A pass holds only for the count at which its run began.
    changes: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Check {
    command: String,
    origin: CheckOrigin,
    last_run: Option<Run>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Run {
    passed: bool,
    changes: u64,
}

/// Who stands behind a check, the least trusted first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CheckOrigin {
    /// Judged like any command, and gone when the model replaces the goal.
    Model,
    /// Proposed with a plan that the user approved: judged like any command, but the model cannot shed it.
    Plan,
    /// Runs without asking.
    User,
}

impl Checks {
    pub fn validate(commands: &[String]) -> Result<(), Problem> {
        Self::default().has_room_for(commands, CheckOrigin::User)
    }

    /// Each origin has its own room, so that the model cannot crowd out the user.
    pub fn has_room_for(&self, commands: &[String], origin: CheckOrigin) -> Result<(), Problem> {
        if self.list.iter().filter(|check| check.origin == origin).count() + commands.len() > limits::ENTRIES
        {
            return Err(Problem::Limit(format!("A goal has at most {} checks.", limits::ENTRIES)));
        }
        commands.iter().try_for_each(|command| limits::check_text("check", command, limits::ENTRY_CHARS))
    }

    pub fn add(&mut self, commands: &[String], origin: CheckOrigin) {
        for command in commands.iter().map(|command| command.trim().replace("\r\n", "\n")) {
            match self.list.iter_mut().find(|check| check.command == command) {
                Some(check) => check.origin = check.origin.max(origin),
                None => self.list.push(Check { command, origin, last_run: None }),
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    pub fn drop_the_models(&mut self) {
        self.list.retain(|check| check.origin != CheckOrigin::Model);
    }

    pub fn workspace_may_have_changed(&mut self) {
        self.changes = self.changes.wrapping_add(1);
    }

    pub fn changes(&self) -> u64 {
        self.changes
    }

    pub fn record(&mut self, command: &str, passed: bool, changes: u64) {
        if let Some(check) = self.list.iter_mut().find(|check| check.command == command) {
            check.last_run = Some(Run { passed, changes });
        }
    }

    /// The checks that have not passed since the last change.
    pub fn unproven(&self) -> impl Iterator<Item = (&str, CheckOrigin)> {
        let unproven = self.list.iter().filter(|check| self.state(check) != CheckState::Passed);
        unproven.map(|check| (check.command.as_str(), check.origin))
    }

    pub fn views(&self) -> Vec<CheckView> {
        self.list
            .iter()
            .map(|check| CheckView { command: check.command.clone(), state: self.state(check) })
            .collect()
    }

    fn state(&self, check: &Check) -> CheckState {
        match check.last_run {
            None => CheckState::NotRun,
            Some(Run { passed: false, .. }) => CheckState::Failed,
            Some(run) if run.changes == self.changes => CheckState::Passed,
            Some(_) => CheckState::Stale,
        }
    }
}
