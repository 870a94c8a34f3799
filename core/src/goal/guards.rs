//! The counts that stop a goal whatever the model does.

use serde::{Deserialize, Serialize};

const IDLE_TURNS_ALLOWED: u32 = 2;
const RETRIES_ALLOWED: u32 = 5;
const FIRST_BACK_OFF_MS: u64 = 2000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Guards {
    idle_turns: u32,
    /// A change of objective has reset `idle_turns` since the last productive turn.
    objective_changed: bool,
    retryable_turns: u32,
    automatic_turns: u32,
}

impl Guards {
    pub fn user_acted(&mut self) {
        self.idle_turns = 0;
    }

    pub fn user_spoke(&mut self) {
        (self.idle_turns, self.automatic_turns) = (0, 0);
    }

    pub fn model_changed_objective(&mut self) {
        if !std::mem::replace(&mut self.objective_changed, true) {
            self.idle_turns = 0;
        }
    }

    pub fn automatic_turn_started(&mut self) {
        self.automatic_turns = self.automatic_turns.saturating_add(1);
    }

    pub fn is_at_turn_limit(&self, max_turns: Option<u32>) -> bool {
        max_turns.is_some_and(|most| self.automatic_turns >= most)
    }

    pub fn progress_made(&mut self) {
        (self.idle_turns, self.objective_changed) = (0, false);
    }

    /// Counts a turn with no progress, and says whether the goal has stalled.
    pub fn turn_was_idle(&mut self) -> bool {
        self.idle_turns = self.idle_turns.saturating_add(1);
        self.idle_turns >= IDLE_TURNS_ALLOWED
    }

    pub fn turn_succeeded(&mut self) {
        self.retryable_turns = 0;
    }

    /// Counts a retryable turn, and gives the back-off unless there have been too many.
    pub fn back_off_ms(&mut self) -> Option<u64> {
        self.retryable_turns = self.retryable_turns.saturating_add(1);
        (self.retryable_turns < RETRIES_ALLOWED).then(|| FIRST_BACK_OFF_MS << (self.retryable_turns - 1))
    }
}
