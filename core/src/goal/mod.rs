//! The goal machine.
//!
//! A goal is active, or stopped in one of four ways. `stop` and `activate` are the only transitions. Each stop
//! records who made it and how many messages the user had sent, because the model may undo another's stop only
//! after the user has spoken again.

mod card;
mod checks;
mod guards;
mod tool;

use serde::{Deserialize, Serialize};

pub(crate) use self::card::{Card, NoteKind};
pub(crate) use self::checks::{CheckOrigin, Checks};
pub(crate) use self::guards::Guards;
pub(crate) use self::tool::{GoalCall, GoalOp};
use crate::meter::Meter;
use crate::{GoalStatus, StopReason};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Goal {
    pub number: u64,
    pub status: GoalStatus,
    pub stop: Option<Stop>,
    pub token_budget: Option<u64>,
    pub meter: Meter,
    pub guards: Guards,
    pub created_at: u64,
    pub updated_at: u64,
    /// While active, the end of a back-off. While paused, a deferred resume.
    pub wake_at_ms: Option<u64>,
    /// The user asked for a turn, which starts even in a run mode that does not continue goals.
    pub turn_requested: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stop {
    pub by: Actor,
    pub messages_sent: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Actor {
    User,
    Model,
    /// The model ended a goal that another had stopped, so that stop still binds it.
    ModelOverStop,
    Budget,
    Guard(StopReason),
}

impl Goal {
    pub fn new(number: u64, token_budget: Option<u64>, now_ms: u64) -> Self {
        Self {
            number,
            status: GoalStatus::Active,
            stop: None,
            token_budget,
            meter: Meter::default(),
            guards: Guards::default(),
            created_at: now_ms,
            updated_at: now_ms,
            wake_at_ms: None,
            turn_requested: false,
        }
    }

    /// A goal that the model makes after this one. It gains nothing to spend.
    pub fn successor(&self, number: u64, now_ms: u64) -> Self {
        Self {
            meter: self.meter.clone(),
            guards: self.guards.clone(),
            ..Self::new(number, self.token_budget, now_ms)
        }
    }

    pub fn stop(&mut self, status: GoalStatus, stop: Stop, now_ms: u64) {
        (self.status, self.stop, self.updated_at) = (status, Some(stop), now_ms);
        (self.wake_at_ms, self.turn_requested) = (None, false);
    }

    pub fn activate(&mut self, now_ms: u64) {
        (self.status, self.stop, self.updated_at, self.wake_at_ms) = (GoalStatus::Active, None, now_ms, None);
    }

    pub fn is_active(&self) -> bool {
        self.status == GoalStatus::Active
    }

    /// It will spend more unless something stops it.
    pub fn is_live(&self) -> bool {
        self.is_active() || self.wake_at_ms.is_some()
    }

    pub fn is_paused_by_model(&self) -> bool {
        self.status == GoalStatus::Paused && self.stopped_by() == Some(Actor::Model)
    }

    pub fn is_unfinished(&self) -> bool {
        !matches!(self.status, GoalStatus::Complete | GoalStatus::Dropped)
    }

    pub fn is_out_of_budget(&self) -> bool {
        self.token_budget.is_some_and(|budget| self.meter.tokens >= budget)
    }

    pub fn stopped_by(&self) -> Option<Actor> {
        self.stop.map(|stop| stop.by)
    }

    pub fn stop_reason(&self) -> Option<StopReason> {
        match self.stopped_by() {
            Some(Actor::Guard(reason)) => Some(reason),
            _ => None,
        }
    }

    /// Whether the model must wait for the user before it makes this goal, or a successor, active.
    pub fn awaits_user(&self, is_users_goal: bool, messages_heard: u64) -> bool {
        self.stop.is_some_and(|stop| {
            let is_binding = stop.by != Actor::Model || (is_users_goal && !self.is_unfinished());
            is_binding && messages_heard <= stop.messages_sent
        })
    }
}
