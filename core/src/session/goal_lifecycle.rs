//! Starts, stops and charges the goal, whoever asks for it.

use super::Session;
use super::state::Turn;
use crate::goal::{Actor, Card, CheckOrigin, Goal, Stop};
use crate::text::trimmed;
use crate::{Effect, GoalStatus, Level, Mode, Origin, Outcome, StopReason, Usage};

/// How many calls a turn may still make once the budget is spent.
const WRAP_UP_CALLS: u64 = 5;

impl Session {
    /// Starts a goal on the user's word: a new meter and a new card.
    pub(super) fn begin_users_goal(
        &mut self,
        objective: &str,
        budget: Option<u64>,
        checks: &[String],
        origin: CheckOrigin,
    ) {
        let mut card =
            Card { users_objective: Some(trimmed(objective).replace("\r\n", "\n")), ..Card::default() };
        card.checks.add(checks, origin);
        let goal = Goal::new(self.state.next_serial(), budget.or(self.standing_budget()), self.state.now_ms);
        self.stop_charging();
        self.end_interview();
        self.state.interview_ended_at_message = None;
        (self.state.results, self.state.plan.for_goal) = Default::default();
        if let Some(turn) = self.state.running_turn() {
            turn.counted = false;
        }
        self.begin_goal(goal, card);
    }

    pub(super) fn begin_goal(&mut self, goal: Goal, card: Card) {
        self.cancel_completion();
        (self.state.goal, self.state.card, self.state.plan.approved) = (Some(goal), card, None);
        self.withdraw_continuation();
        self.charge_turn_if_goal_is_active();
    }

    /// The budget that a new goal gets.
    pub(super) fn standing_budget(&self) -> Option<u64> {
        self.state.choices.budget.map_or(self.settings().goal.token_budget, |budget| budget.tokens)
    }

    pub(super) fn activate_goal(&mut self) {
        if let Some(goal) = &mut self.state.goal {
            goal.activate(self.state.now_ms);
        }
        self.withdraw_continuation();
        self.charge_turn_if_goal_is_active();
    }

    pub(super) fn stop_goal(&mut self, status: GoalStatus, by: Actor) {
        let Some(goal) = &mut self.state.goal else { return };
        goal.stop(status, Stop { by, messages_sent: self.state.turns.messages_sent }, self.state.now_ms);
        if !goal.is_unfinished() {
            self.state.plan.for_goal = None;
        }
        if by == Actor::User {
            self.stop_charging();
        }
        if by == Actor::User || status == GoalStatus::Dropped {
            self.cancel_completion();
        }
        self.withdraw_continuation();
    }

    /// Marks a change to the goal that keeps its status.
    pub(super) fn goal_changed(&mut self) {
        if let Some(goal) = &mut self.state.goal {
            goal.updated_at = self.state.now_ms;
        }
        self.withdraw_continuation();
    }

    /// Pauses a goal that would otherwise go on spending.
    pub(super) fn trip_guard(&mut self, reason: StopReason) {
        // The user's interrupt also takes over a pause that the model made in that turn, and could undo at will.
        let overrules_model = reason == StopReason::Interrupted && self.state.turns.is_charged();
        if self
            .state
            .goal
            .as_ref()
            .is_some_and(|goal| goal.is_live() || (overrules_model && goal.is_paused_by_model()))
        {
            self.stop_goal(GoalStatus::Paused, Actor::Guard(reason));
            let why = super::status::explain(reason);
            self.notify(
                Level::Warning,
                &format!("Goal paused ({reason}): {why}. /goal resume continues it."),
            );
        }
    }

    pub(super) fn charge_turn_if_goal_is_active(&mut self) {
        if let Some(turn) = self.state.turns.current.as_mut().filter(|turn| turn.running)
            && let Some(goal) = self.state.goal.as_mut().filter(|goal| goal.is_active())
        {
            let is_new = !std::mem::replace(&mut turn.counted, true);
            goal.meter.turns = goal.meter.turns.saturating_add(is_new.into());
            self.state.turns.charged = Some(true);
        }
    }

    fn stop_charging(&mut self) {
        self.state.turns.stop_charging();
        if let Some(turn) = self.state.running_turn() {
            turn.calls_left = None;
        }
    }

    pub(super) fn tokens_used(&mut self, report: Usage, response_id: Option<&str>) {
        let growth = self.state.responses.growth(response_id, report);
        let count_cache_reads = self.settings().goal.count_cache_reads;
        // A report belongs to the turn that started last, which may have come before the goal.
        let charged = self.state.turns.charged;
        if let Some(goal) = self.state.goal.as_mut().filter(|goal| charged.unwrap_or(goal.is_active())) {
            goal.meter.charge(growth, count_cache_reads);
            self.enforce_budget();
        }
    }

    pub(super) fn enforce_budget(&mut self) {
        let Some(goal) = self.state.goal.as_ref().filter(|goal| goal.is_out_of_budget()) else { return };
        if goal.is_active() || goal.is_paused_by_model() {
            let spent = super::status::spent(goal);
            self.stop_goal(GoalStatus::BudgetLimited, Actor::Budget);
            self.notify(
                Level::Warning,
                &format!("The goal reached its budget: {spent}. /goal budget <N> raises it."),
            );
        }
        if self.state.turns.is_charged()
            && let Some(turn) = self.state.running_turn().filter(|turn| turn.calls_left.is_none())
        {
            turn.calls_left = Some(WRAP_UP_CALLS);
            self.steer(prompt!("steer.wrap_up", calls = WRAP_UP_CALLS));
        }
    }

    /// Applies the guards to a turn that ended without being told to.
    pub(super) fn judge_turn(&mut self, turn: &Turn, outcome: Outcome, retry_at_ms: Option<u64>) {
        let Some(goal) = self.state.goal.as_mut() else { return };
        if turn.made_progress {
            goal.guards.progress_made();
        }
        match outcome {
            Outcome::Interrupted => self.trip_guard(StopReason::Interrupted),
            Outcome::Failed => self.trip_guard(StopReason::Errors),
            Outcome::Retryable if !goal.is_live() => {}
            Outcome::Retryable => match goal.guards.back_off_ms() {
                None => self.trip_guard(StopReason::Errors),

                Some(back_off_ms) => {
                    let now_ms = self.state.now_ms;
                    let earliest =
                        goal.wake_at_ms.filter(|_| !goal.is_active()).unwrap_or(now_ms).max(now_ms);
                    let at_ms = retry_at_ms.unwrap_or(now_ms.saturating_add(back_off_ms)).max(earliest);
                    let seconds = (at_ms - now_ms).div_ceil(1000);
                    self.notify(
                        Level::Warning,
                        &format!("The turn failed. The goal tries again in {seconds} s."),
                    );
                    self.wait_until(at_ms);
                }
            },
            Outcome::Done | Outcome::Steered => {
                goal.guards.turn_succeeded();
                if goal.is_active() {
                    goal.wake_at_ms = None;
                }
                let is_excused = outcome == Outcome::Steered
                    || turn.origin == Origin::User
                    || turn.made_progress
                    || (turn.waited && !goal.is_active());
                if !is_excused && goal.is_live() && goal.guards.turn_was_idle() {
                    self.trip_guard(StopReason::NoProgress);
                }
            }
        }
    }

    pub(super) fn wait_until(&mut self, at_ms: u64) {
        if let Some(goal) = &mut self.state.goal {
            goal.wake_at_ms = Some(at_ms);
            self.effects.push(Effect::WakeAt { at_ms });
        }
    }

    /// Ends a wait whose time has come. A deferred resume also waits for any other mode to end.
    pub(super) fn wake_if_due(&mut self) {
        let wake_at_ms = self.state.goal.as_ref().and_then(|goal| goal.wake_at_ms);
        if wake_at_ms.is_some_and(|at_ms| at_ms <= self.state.now_ms)
            && (self.state.is_goal_active() || self.may_enter(Mode::Goal).is_ok())
        {
            self.activate_goal();
        }
    }
}
