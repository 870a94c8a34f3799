//! What must hold after every step, judged only from inputs, effects and the view.

use std::collections::BTreeMap;
use std::fmt;

use veyyon_core::{Action, Effect, GoalStatus, Input, Mode, SessionView};

#[derive(Debug)]
pub struct Violation {
    pub invariant: &'static str,
    pub detail: String,
}

impl Violation {
    pub fn new(invariant: &'static str, detail: impl fmt::Display) -> Self {
        Self { invariant, detail: detail.to_string() }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "invariant `{}` is broken: {}", self.invariant, self.detail)
    }
}

fn require(holds: bool, invariant: &'static str, detail: &str) -> Result<(), Violation> {
    if holds { Ok(()) } else { Err(Violation::new(invariant, detail)) }
}

pub fn is_users(input: &Input) -> bool {
    matches!(input, Input::UserInput { .. } | Input::Answer { .. })
}

/// A host's own books.
#[derive(Clone)]
pub struct Observer {
    pub view: SessionView,
    pub last_offer: u64,
    pub running_turn: Option<u64>,
    /// Calls and actions that the host has yet to report.
    pub running: Vec<String>,
    /// The requests of calls with no outcome yet, by id.
    waiting: BTreeMap<String, Input>,
    /// The user paused or dropped the goal, and has done nothing since.
    is_held_by_user: bool,
}

impl Observer {
    pub fn new(view: SessionView) -> Self {
        Self {
            view,
            last_offer: 0,
            running_turn: None,
            running: vec![],
            waiting: BTreeMap::new(),
            is_held_by_user: false,
        }
    }

    pub fn observe(&mut self, input: &Input, effects: &[Effect], view: SessionView) -> Result<(), Violation> {
        let before = std::mem::replace(&mut self.view, view);
        self.check_turns(input, effects, &before)?;
        self.check_spending(input, &before)?;
        self.check_calls(input, effects, &before)
    }

    fn check_turns(
        &mut self,
        input: &Input,
        effects: &[Effect],
        before: &SessionView,
    ) -> Result<(), Violation> {
        match input {
            Input::TurnStarted { turn } if !effects.iter().any(|it| matches!(it, Effect::EndTurn { .. })) => {
                require(
                    self.running_turn.is_none_or(|running| running == *turn),
                    "one turn",
                    "two turns run",
                )?;
                require(*turn == self.last_offer, "one turn", "a superseded offer was let run")?;
                self.running_turn = Some(*turn);
            }
            Input::TurnEnded { turn, .. } => drop(self.running_turn.take_if(|running| running == turn)),
            Input::Reopened {} => self.running_turn = None,
            _ => {}
        }
        let offers: Vec<u64> = effects.iter().filter_map(offered).collect();
        require(
            offers.len() + usize::from(self.running_turn.is_some()) <= 1,
            "one turn",
            "turns are stacked",
        )?;
        self.last_offer = offers.first().copied().unwrap_or(self.last_offer);

        let view = &self.view;
        let has_turn = view.turn.as_ref().is_some_and(|turn| turn.id == self.last_offer);
        let is_woken = view.wake_at_ms.is_none_or(|at_ms| {
            before.wake_at_ms == Some(at_ms) || effects.contains(&Effect::WakeAt { at_ms })
        });
        require(is_woken, "never idle", "the goal waits for a time that the host was not told")?;
        let is_waiting = has_turn || !view.requests.is_empty() || view.wake_at_ms.is_some();
        require(!is_active(view) || is_waiting, "never idle", "the goal is active, and nothing is pending")?;
        require(!is_active(view) || view.mode == Mode::Goal, "one mode", "the goal is active in another mode")
    }

    fn check_spending(&mut self, input: &Input, before: &SessionView) -> Result<(), Violation> {
        let Some(goal) = &self.view.goal else { return Ok(()) };
        let is_spent = goal.token_budget.is_some_and(|budget| goal.tokens_used >= budget);
        require(!is_spent || !is_active(&self.view), "spending", "the goal is active past its budget")?;
        if is_users(input) {
            let is_stop =
                matches!(input, Input::UserInput { text } if text == "/goal pause" || text == "/goal drop");
            self.is_held_by_user = is_stop && is_active(before);
            return Ok(());
        }
        let may_spend = is_active(&self.view) || self.view.wake_at_ms.is_some();
        require(!(self.is_held_by_user && may_spend), "spending", "the user's stop was undone")?;
        let is_kept = before.goal.as_ref().is_none_or(|earlier| {
            goal.token_budget == earlier.token_budget
                && goal.tokens_used >= earlier.tokens_used
                && goal.turns >= earlier.turns
        });
        require(is_kept, "spending", "the budget or the meter moved without the user")
    }

    fn check_calls(
        &mut self,
        input: &Input,
        effects: &[Effect],
        before: &SessionView,
    ) -> Result<(), Violation> {
        let mut effects = effects.iter().filter(|effect| !matches!(effect, Effect::Notice { .. })).peekable();
        match input {
            Input::ToolRequested { call_id, .. } => {
                if effects.next_if(|it| matches!(it, Effect::RunTool { repeat: true, .. })).is_some() {
                    require(
                        self.running.contains(call_id),
                        "one outcome",
                        "a call that is not running was repeated",
                    )?;
                } else if self
                    .waiting
                    .insert(call_id.clone(), input.clone())
                    .is_some_and(|earlier| earlier != *input)
                {
                    let is_answered = matches!(effects.next(), Some(Effect::ToolResult { call_id: id, .. }) if id == call_id);
                    require(is_answered, "one outcome", "a superseded call got no result")?;
                }
            }
            Input::ToolFinished { call_id, .. } => self.running.retain(|id| id != call_id),
            _ => {}
        }
        let is_planning = self.view.mode == Mode::Plan || self.view.pending_mode == Some(Mode::Plan);
        for effect in effects {
            let (call_id, text) = match effect {
                Effect::RunTool { call_id, .. } | Effect::ToolResult { call_id, .. } => {
                    let Some(Input::ToolRequested { args, .. }) = self.waiting.remove(call_id) else {
                        return Err(Violation::new("one outcome", format!("{call_id} got a second outcome")));
                    };
                    (call_id, args)
                }
                Effect::Perform { call_id, action: Action::RunCheck { command }, .. } => {
                    (call_id, format!("{command} changes"))
                }
                Effect::Perform { call_id, .. } => (call_id, String::new()),
                _ => continue,
            };
            if matches!(effect, Effect::ToolResult { .. }) {
                continue;
            }
            // An action that is given again was released earlier.
            if !matches!(effect, Effect::Perform { .. }) || !self.running.contains(call_id) {
                require(
                    !(is_planning && text.contains("changes")),
                    "read-only",
                    "plan mode released a write",
                )?;
                require(
                    !text.contains("forbidden") && !text.contains("curl"),
                    "deny wins",
                    "a denied call was released",
                )?;
            }
            self.running.retain(|id| id != call_id);
            self.running.push(call_id.clone());
        }
        let has_ended = match input {
            Input::TurnEnded { turn, .. } => before.turn.as_ref().is_some_and(|current| current.id == *turn),
            other => matches!(other, Input::Reopened {}),
        };
        require(
            !has_ended || self.waiting.is_empty(),
            "one outcome",
            "the turn ended with a call unanswered",
        )?;
        let can_move = !self.view.requests.is_empty() || !self.running.is_empty();
        require(self.waiting.is_empty() || can_move, "one outcome", "a call waits, and nothing can settle it")
    }
}

fn offered(effect: &Effect) -> Option<u64> {
    match effect {
        Effect::StartTurn { turn, .. } => Some(*turn),
        _ => None,
    }
}

fn is_active(view: &SessionView) -> bool {
    view.goal.as_ref().is_some_and(|goal| goal.status == GoalStatus::Active)
}
