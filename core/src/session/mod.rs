//! The session: one state, one way to change it, and the rules that span the machines.
//!
//! `apply` has three steps. `validate` finds the host's mistakes and changes nothing. `handle` cannot fail.
//! `settle` then does whatever the new state calls for, such as offering a turn, so no handler has to remember to.

mod approvals;
mod calls;
mod completion;
mod goal_commands;
mod goal_lifecycle;
mod goal_tool;
mod modes;
mod planning;
mod queries;
mod questions;
mod requests;
mod review;
mod snapshot;
mod state;
mod status;
mod turns;
mod validate;

pub use self::snapshot::{SNAPSHOT_VERSION, StateChange, check_version};
use self::state::State;
use crate::command::{self, Line};
use crate::digest::Fingerprint;
use crate::text::{printable, trimmed};
use crate::{Config, Effect, Input, Level, LoadedConfig, Moment, Result};

/// One agent's conversation, as far as goals, plans and permissions go.
#[derive(Clone)]
pub struct Session {
    loaded: LoadedConfig,
    state: State,
    /// The effects of the input in hand.
    effects: Vec<Effect>,
    /// The part of that input's time below a millisecond.
    nanos: u32,
}

impl Session {
    pub fn new(config: &LoadedConfig) -> Self {
        Self::with_state(config, State { version: SNAPSHOT_VERSION, ..State::default() })
    }

    fn with_state(config: &LoadedConfig, state: State) -> Self {
        Self { loaded: config.clone(), state, effects: Vec::new(), nanos: 0 }
    }

    /// Takes one input at a time in milliseconds, and gives all that follows from it, in order.
    ///
    /// An error is the host's mistake, and leaves the session unchanged.
    pub fn apply(&mut self, now: impl Into<Moment>, input: Input) -> Result<Vec<Effect>> {
        self.validate(&input)?;
        // The time for which a process was dead is not time spent on the goal.
        self.advance_clock(now.into(), !matches!(input, Input::Reopened {}));
        self.show_warnings();
        let stance = self.stance();
        self.handle(input);
        self.settle(stance);
        Ok(std::mem::take(&mut self.effects))
    }

    fn handle(&mut self, input: Input) {
        match input {
            Input::TurnStarted { turn } => self.turn_started(turn),
            Input::TokensUsed { usage, response_id } => self.tokens_used(usage, response_id.as_deref()),
            Input::ToolRequested { call_id, name, args, agent } => {
                self.tool_requested(call_id, name, &args, agent)
            }
            Input::ToolFinished { call_id, ok, output } => self.tool_finished(&call_id, ok, &output),
            Input::TurnEnded { turn, outcome, retry_at_ms } => self.turn_ended(turn, outcome, retry_at_ms),
            Input::Answer { request_id, option, text } => self.answer(&request_id, &option, text.as_deref()),
            Input::OpenFinding { id, text } => self.open_finding(id, text),
            Input::CloseFinding { id } => self.close_finding(&id),
            Input::Tick {} => {}
            Input::Compacted {} => self.compacted(),
            Input::Reopened {} => self.reopened(),
            Input::UserInput { text } => self.user_input(text),
            Input::UserMessage { text } => self.user_message(text),
            command => {
                self.user_acted();
                if let Err(refusal) = self.command(command) {
                    self.notify(Level::Warning, &refusal);
                }
            }
        }
    }

    /// Carries out a user's command. The error tells the user why not, and nothing has changed.
    fn command(&mut self, input: Input) -> Result<(), String> {
        match input {
            Input::SetGoal { objective, token_budget, checks } => {
                self.set_goal(&objective, token_budget, &checks)?
            }
            Input::ShowGoal {} => self.show_goal(),
            Input::PauseGoal {} => self.pause_goal()?,
            Input::ResumeGoal {} => self.resume_goal()?,
            Input::DropGoal {} => self.drop_goal()?,
            Input::SetBudget { token_budget } => self.set_budget(token_budget),
            Input::AddCheck { command } => self.add_check(command)?,
            Input::AddConstraint { text } => self.add_constraint(trimmed(&text))?,
            Input::GuidedGoal { idea } => self.start_interview(idea.as_deref())?,
            Input::TogglePlan {} => self.toggle_plan()?,
            Input::EnterPlan { prompt } => self.enter_plan(prompt)?,
            Input::LeavePlan {} => self.leave_plan()?,
            Input::ReviewPlan {} => self.review_plan()?,
            Input::ToggleVibe {} => self.toggle_vibe()?,
            Input::SetPermission { preset } => self.set_permission(preset),
            Input::PickPermission {} => self.pick_permission(),
            Input::SetPreset { name: Some(name) } => self.set_preset(&name)?,
            Input::SetPreset { name: None } => self.pick_preset(),
            Input::ShowSettings {} => self.show_settings(),
            Input::SetSetting { key, value } => self.set_setting(key, value)?,
            other => debug_assert!(false, "{other:?} is not a command"),
        }
        Ok(())
    }

    fn user_input(&mut self, text: String) {
        let command = match command::parse(&text) {
            Line::Message => return self.user_message(text),
            Line::Foreign => return self.effects.push(Effect::Unhandled { text }),
            Line::Command(input) => Ok(input),
            Line::BareGoal(_) if self.state.unfinished_goal().is_some() => {
                Err("There is a goal already. To replace it, use /goal set <objective>.".into())
            }
            Line::BareGoal(objective) => Ok(command::set_goal(objective)),
            Line::Mistake(message) => Err(message),
        };
        match command
            .and_then(|input| self.validate(&input).map(|()| input).map_err(|error| error.to_string()))
        {
            Ok(input) => self.handle(input),
            Err(message) => self.notify(Level::Warning, &message),
        }
    }

    fn settle(&mut self, before: modes::Stance) {
        self.wake_if_due();
        // Requests may have been restored under a config with nobody to answer them.
        let are_unanswerable = !self.state.requests.is_empty() && !self.can_ask();
        if self.stance() != before || are_unanswerable {
            self.judge_approvals_again();
        }
        if are_unanswerable {
            self.cancel_requests(|_| true, prompt!("nobody_to_ask"));
        }
        self.advance_submission();
        self.advance_completion();
        self.offer_turn();
    }

    fn show_warnings(&mut self) {
        if self.loaded.warnings().is_empty() {
            return;
        }
        let warnings = Fingerprint::of(&self.loaded.warnings().concat());
        if std::mem::replace(&mut self.state.warnings_shown, warnings) != warnings {
            self.loaded.clone().warnings().iter().for_each(|warning| self.notify(Level::Warning, warning));
        }
    }

    fn advance_clock(&mut self, now: Moment, counts: bool) {
        let elapsed_ms = now.ms.saturating_sub(self.state.now_ms);
        (self.state.now_ms, self.nanos) = (self.state.now_ms + elapsed_ms, now.nanos);
        if counts
            && self.state.turns.is_charged()
            && self.state.is_turn_running()
            && let Some(goal) = &mut self.state.goal
        {
            goal.meter.time_ms = goal.meter.time_ms.saturating_add(elapsed_ms);
        }
    }

    fn user_acted(&mut self) {
        if let Some(goal) = &mut self.state.goal {
            goal.guards.user_acted();
        }
    }

    fn notify(&mut self, level: Level, text: &str) {
        self.effects.push(Effect::Notice { level, text: printable(text).into_owned() });
    }

    /// Tells the model of a change in mid-turn. Between turns, the next context or prompt does that.
    fn steer(&mut self, text: impl Into<String>) {
        if self.state.live_turn().is_some() {
            self.effects.push(Effect::Steer { text: text.into() });
        }
    }

    fn settings(&self) -> &Config {
        self.loaded.config()
    }
}
