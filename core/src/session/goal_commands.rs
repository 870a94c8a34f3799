//! What the user, or a reviewer, does to the goal.

use super::state::Budget;
use super::{Session, status};
use crate::goal::{Actor, CheckOrigin, Goal};
use crate::{Finding, GoalStatus, Level, Mode};

impl Session {
    pub(super) fn set_goal(
        &mut self,
        objective: &str,
        budget: Option<u64>,
        checks: &[String],
    ) -> Result<(), String> {
        // Setting a goal outright is one way out of the interview.
        self.may_enter_after_interview(Mode::Goal)?;
        let verb = if self.state.unfinished_goal().is_some() { "replaced" } else { "set" };

        self.begin_users_goal(objective, budget, checks, CheckOrigin::User);
        self.request_turn();
        let budget = self.state.goal.as_ref().and_then(|goal| goal.token_budget);
        self.notify(Level::Info, &format!("Goal {verb}, with {}.", status::budget(budget)));
        self.steer(prompt!("steer.goal_set", objective = self.state.card.objective()));
        Ok(())
    }

    fn request_turn(&mut self) {
        let is_idle = !self.state.is_turn_running();
        if let Some(goal) = &mut self.state.goal {
            goal.guards.user_spoke();
            goal.guards.turn_succeeded();
            goal.turn_requested = is_idle;
        }
    }

    fn goal_to_change(&self) -> Result<&Goal, String> {
        self.state.unfinished_goal().ok_or_else(|| match &self.state.goal {
            Some(goal) => format!("The goal is {}. Start another with /goal set <objective>.", goal.status),
            None => status::NO_GOAL.into(),
        })
    }

    pub(super) fn show_goal(&mut self) {
        let text = match self.goal_view() {
            Some(goal) => status::describe(&goal, self.seconds_until_wake()),
            None => format!("{} It would have {}.", status::NO_GOAL, status::budget(self.standing_budget())),
        };
        self.notify(Level::Info, &text);
    }

    fn seconds_until_wake(&self) -> Option<u64> {
        Some(self.state.goal.as_ref()?.wake_at_ms?.saturating_sub(self.state.now_ms).div_ceil(1000))
    }

    pub(super) fn pause_goal(&mut self) -> Result<(), String> {
        let goal = self.goal_to_change()?;
        if goal.status == GoalStatus::BudgetLimited {
            return Err("The goal has already stopped, at its budget.".into());
        }
        let guard = goal.stop_reason().map(Actor::Guard);
        self.notify(Level::Info, "Goal paused. /goal resume continues it.");
        match guard {
            // The reason stays on show, but the model must now wait for another message.
            Some(guard) => self.stop_goal(GoalStatus::Paused, guard),
            None => self.stop_by_user(GoalStatus::Paused),
        }
        Ok(())
    }

    pub(super) fn drop_goal(&mut self) -> Result<(), String> {
        if self.state.interview.is_some() {
            self.end_interview();
            self.notify(Level::Info, "The interview is over, and no goal was started.");
            return Ok(());
        }
        self.goal_to_change()?;
        self.notify(Level::Info, "Goal dropped.");
        self.stop_by_user(GoalStatus::Dropped);
        Ok(())
    }

    fn stop_by_user(&mut self, status: GoalStatus) {
        let was_working_on_it = self.state.turns.is_charged();
        self.stop_goal(status, Actor::User);
        if was_working_on_it {
            self.steer(prompt!("steer.goal_stopped"));
        }
    }

    pub(super) fn resume_goal(&mut self) -> Result<(), String> {
        let goal = self.goal_to_change()?;
        if goal.is_out_of_budget() {
            return Err(format!(
                "The goal's budget is spent: {}. Raise it with /goal budget <N|off>.",
                status::spent(goal)
            ));
        }
        self.may_enter(Mode::Goal)?;
        let was_paused = goal.status == GoalStatus::Paused;
        self.activate_goal();
        self.request_turn();
        self.notify(Level::Info, "Goal resumed.");
        if was_paused {
            self.steer(prompt!("steer.goal_resumed"));
        }
        Ok(())
    }

    pub(super) fn set_budget(&mut self, tokens: Option<u64>) {
        self.state.choices.budget = Some(Budget { tokens });
        self.notify(Level::Info, &format!("This and later goals have {}.", status::budget(tokens)));
        // An ended goal gets it too, since the model's next goal inherits from that one.
        let Some(goal) = &mut self.state.goal else { return };
        goal.token_budget = tokens;
        let (was_limited, is_spent) = (goal.status == GoalStatus::BudgetLimited, goal.is_out_of_budget());
        self.goal_changed();
        if is_spent {
            return self.enforce_budget();
        }
        if self.state.running_turn().and_then(|turn| turn.calls_left.take()).is_some() {
            self.steer(prompt!("steer.budget_raised"));
        }
        if was_limited && let Err(refusal) = self.resume_goal() {
            self.stop_goal(GoalStatus::Paused, Actor::User);
            self.notify(Level::Warning, &format!("The goal stays paused. {refusal}"));
        }
    }

    pub(super) fn add_check(&mut self, command: String) -> Result<(), String> {
        self.goal_to_change()?;
        self.notify(
            Level::Info,
            &format!("The goal now completes only when this passes: {}", command.trim()),
        );
        self.state.card.checks.add(&[command], CheckOrigin::User);
        self.goal_changed();
        Ok(())
    }

    pub(super) fn add_constraint(&mut self, text: &str) -> Result<(), String> {
        self.goal_to_change()?;
        self.state.card.add_users_constraint(text);
        self.goal_changed();
        self.notify(Level::Info, "Constraint added.");
        self.steer(prompt!("steer.constraint", text = text));
        Ok(())
    }

    pub(super) fn open_finding(&mut self, id: String, text: String) {
        if let Err(refusal) = self.goal_to_change() {
            return self.notify(Level::Warning, &format!("The finding `{id}` was not recorded. {refusal}"));
        }
        let findings = &mut self.state.card.findings;
        match findings.iter_mut().find(|finding| finding.id == id) {
            Some(finding) if finding.text == text => return,
            Some(finding) => finding.text = text,
            None => findings.push(Finding { id, text }),
        }
        self.goal_changed();
    }

    pub(super) fn close_finding(&mut self, id: &str) {
        if let Some(at) = self.state.card.findings.iter().position(|finding| finding.id == id) {
            self.state.card.findings.remove(at);
            self.goal_changed();
        }
    }
}
