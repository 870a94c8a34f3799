//! What the model does to the goal. None of it raises what may be spent.

use super::calls::Reply;
use super::{Session, status};
use crate::args::Args;
use crate::goal::{Actor, CheckOrigin, Checks, Goal, GoalCall, GoalOp};
use crate::limits;
use crate::text::{clipped, trimmed};
use crate::{GoalStatus, Level, Mode, prompts};

/// A turn that ends in a wait this long is not counted as idle.
const REAL_WAIT_MS: u64 = 30_000;

/// Words a fault in the model's own arguments.
pub(super) fn mistake(problem: impl Into<String>) -> String {
    prompt!("mistake", problem = problem.into().as_str())
}

impl Session {
    pub(super) fn goal_tool(&mut self, call_id: &str, args: &Args, is_subagent: bool) -> Reply {
        let call = GoalCall::parse(args).map_err(mistake)?;
        if is_subagent && call.op != GoalOp::Get {
            return Err(prompt!("main_agent_only").into());
        }
        let reply = match call.op {
            GoalOp::Create => self.model_creates(call_id, &call),
            GoalOp::Get => Ok(Some(match &self.state.goal {
                Some(goal) => prompts::goal(goal, &self.state.card),
                None => prompt!("goal.none").into(),
            })),
            GoalOp::Complete => self.model_completes(call_id),
            GoalOp::Resume => self.model_resumes(),
            GoalOp::Pause if call.note.is_some() => {
                self.model_notes(&call).and_then(|_| self.model_pauses(call.resume_after_ms))
            }
            GoalOp::Pause => self.model_pauses(call.resume_after_ms),
            GoalOp::Drop => self.model_drops(),
            GoalOp::Note => self.model_notes(&call),
        };
        let mention = |text: String| {
            if call.names_a_budget { format!("{text} {}", prompt!("goal.budget_ignored")) } else { text }
        };
        reply.map(|text| text.map(mention)).map_err(mention)
    }

    pub(super) fn goal_for_model(&self) -> Result<&Goal, String> {
        self.state.unfinished_goal().ok_or_else(|| self.status_for_model())
    }

    fn status_for_model(&self) -> String {
        match &self.state.goal {
            Some(goal) => prompt!("goal.status", status = goal.status.as_str()),
            None => prompt!("goal.none").into(),
        }
    }

    /// Whether the model may make a goal active.
    fn model_may_start(&self) -> Result<(), String> {
        self.may_enter(Mode::Goal).map_err(|why| prompt!("goal.users_step", why = why.as_str()))?;
        match &self.state.goal {
            Some(goal) if goal.is_out_of_budget() => Err(prompt!("goal.out_of_budget").into()),
            Some(goal)
                if goal
                    .awaits_user(self.state.card.users_objective.is_some(), self.state.messages_heard()) =>
            {
                Err(prompt!("goal.awaits_user", status = goal.status.as_str()))
            }
            _ => Ok(()),
        }
    }

    fn model_creates(&mut self, call_id: &str, call: &GoalCall) -> Reply {
        let objective = trimmed(call.objective.as_deref().ok_or_else(|| mistake("Give the `objective`."))?);
        limits::check_text("objective", objective, limits::OBJECTIVE_CHARS).map_err(mistake)?;
        Checks::validate(&call.checks).map_err(mistake)?;
        if self.state.interview.is_some() {
            return self.propose_goal(call_id, objective, &call.checks);
        }
        let is_replacing = self.state.unfinished_goal().is_some();
        let was_declined =
            self.state.interview_ended_at_message.is_some_and(|sent| self.state.messages_heard() <= sent);
        if !self.state.is_goal_active() && was_declined {
            return Err(prompt!("goal.proposal.cancelled").into());
        }
        if !is_replacing && !self.settings().goal.model_can_create {
            return Err(prompt!("goal.cannot_create").into());
        }
        self.model_may_start()?;

        let mut card =
            if is_replacing { self.state.card.clone() } else { self.state.card.clone().into_next() };
        card.checks.drop_the_models();
        card.checks.has_room_for(&call.checks, CheckOrigin::Model).map_err(mistake)?;
        card.checks.add(&call.checks, CheckOrigin::Model);
        card.models_objective =
            (card.users_objective.as_deref() != Some(objective)).then(|| objective.into());
        let (number, now_ms) = (self.state.next_serial(), self.state.now_ms);
        let mut goal = match &self.state.goal {
            Some(earlier) => earlier.successor(number, now_ms),
            None => Goal::new(number, self.standing_budget(), now_ms),
        };
        if self.state.card.objective() != objective {
            goal.guards.model_changed_objective();
        }
        let verb = if is_replacing { "replaced the goal with" } else { "started a goal" };
        self.notify(
            Level::Info,
            &format!("The agent {verb}: {} ({})", clipped(objective, 500), status::spent(&goal)),
        );

        self.begin_goal(goal, card);
        Ok(Some(prompt!("goal.created").into()))
    }

    fn model_resumes(&mut self) -> Reply {
        if !self.goal_for_model()?.is_active() {
            self.model_may_start()?;
            self.activate_goal();
            self.notify(Level::Info, "The agent resumed the goal.");
        }
        Ok(Some(self.status_for_model()))
    }

    fn model_pauses(&mut self, resume_after_ms: Option<u64>) -> Reply {
        let is_live = self.goal_for_model()?.is_live();
        let Some(wait_ms) = resume_after_ms else {
            // Pausing a stopped goal must not make the stop the model's own, to undo at will.
            if is_live {
                self.stop_goal(GoalStatus::Paused, Actor::Model);
                self.notify(Level::Info, "The agent paused the goal. /goal resume continues it.");
            }
            return Ok(Some(self.status_for_model()));
        };
        if !is_live {
            self.model_may_start()?;
        }
        let seconds = wait_ms.div_ceil(1000);
        self.stop_goal(GoalStatus::Paused, Actor::Model);
        self.notify(Level::Info, &format!("The agent paused the goal for {seconds} s."));
        self.wait_until(self.state.now_ms.saturating_add(wait_ms));
        if let Some(turn) = self.state.running_turn() {
            turn.waited = wait_ms >= REAL_WAIT_MS;
        }
        Ok(Some(prompt!("goal.deferred", seconds = seconds)))
    }

    fn model_drops(&mut self) -> Reply {
        let goal = self.goal_for_model()?;
        // A goal that the user or a guard paused is the user's to resume.
        if goal.status == GoalStatus::Paused && goal.awaits_user(false, self.state.messages_heard()) {
            return Err(prompt!("goal.awaits_user", status = goal.status.as_str()));
        }
        self.model_ends_goal(GoalStatus::Dropped);
        self.notify(Level::Warning, "The agent dropped the goal.");
        Ok(Some(self.status_for_model()))
    }

    /// Ending a goal that another has stopped does not free the model to start the next one.
    pub(super) fn model_ends_goal(&mut self, status: GoalStatus) {
        let heard = self.state.messages_heard();
        let binding =
            self.state.goal.as_ref().filter(|goal| goal.awaits_user(false, heard)).and_then(Goal::stopped_by);
        self.stop_goal(status, if binding.is_some() { Actor::ModelOverStop } else { Actor::Model });
    }

    fn model_notes(&mut self, call: &GoalCall) -> Reply {
        self.goal_for_model()?;
        if call.note.is_none() && call.checks.is_empty() {
            return Err(mistake("Give the `note`, or `checks` to add."));
        }
        let card = &mut self.state.card;
        card.checks.has_room_for(&call.checks, CheckOrigin::Model).map_err(mistake)?;
        call.note.iter().try_for_each(|(kind, text)| card.note(*kind, text)).map_err(mistake)?;
        card.checks.add(&call.checks, CheckOrigin::Model);
        self.goal_changed();
        Ok(Some(prompt!("goal.noted").into()))
    }
}
