//! Turns: at most one is on offer or running, and messages go before continuations.

use super::Session;
use super::state::{Message, Purpose, Setup, Turn};
use crate::cycles::Cycles;
use crate::goal::Actor;
use crate::plan::Change;
use crate::prompts::{self, Detail, Safe};
use crate::text::trimmed;
use crate::{Effect, EndReason, GoalStatus, Level, Mode, Origin, Outcome, StopReason};

impl Session {
    pub(super) fn user_message(&mut self, text: String) {
        if trimmed(&text).is_empty() {
            return;
        }
        if self.state.goal.is_some() {
            self.state.card.user_said(&text);
        }
        self.queue_message(text, None);
    }

    /// Queues a turn on the user's behalf.
    pub(super) fn queue_message(&mut self, text: String, meant_for: Option<Setup>) {
        self.withdraw_continuation();
        if let Some(goal) = self.state.goal.as_mut() {
            goal.guards.user_spoke();
            // People edit files between messages, and no tool event shows it.
            self.state.card.checks.workspace_may_have_changed();
        }
        self.state.messages.push(Message { text, meant_for }.into());
        self.state.turns.messages_sent = self.state.turns.messages_sent.saturating_add(1);
    }

    /// Takes messages out of the queue, and gives them back to the user, with `why`, unless Veyyon wrote them.
    pub(super) fn withdraw_messages(&mut self, matches: impl Fn(&Message) -> bool, why: &str) {
        if self.state.messages[..self.state.messages_on_offer()].iter().any(|message| matches(message)) {
            self.state.turns.current = None;
        }
        for message in self.state.messages.extract_if(.., |message| matches(message)).collect::<Vec<_>>() {
            self.state.turns.messages_sent = self.state.turns.messages_sent.saturating_sub(1);
            if message.meant_for == Some(Setup::Execution) {
                self.notify(Level::Warning, &format!("The approved plan was not started, because {why}."));
            } else if message.meant_for != Some(Setup::Interview) {
                self.notify(
                    Level::Warning,
                    &format!("This message was not sent, because {why}:\n{}", message.text),
                );
            }
        }
    }

    /// Makes an offered continuation stale. If the goal should still run, `settle` offers a fresh one.
    pub(super) fn withdraw_continuation(&mut self) {
        self.state.turns.current.take_if(|turn| !turn.running && turn.origin == Origin::Goal);
    }

    pub(super) fn offer_turn(&mut self) {
        if self.state.turns.current.is_some() {
            return;
        }
        let origin = match self.state.messages.is_empty() {
            // The answer decides the mode in which the message runs.
            false if self.state.requests.iter().any(|open| open.purpose == Purpose::LeavePlan) => return,
            false => Origin::User,
            true if self.should_continue() => Origin::Goal,
            true => return,
        };
        let id = self.state.turns.issued.saturating_add(1);
        let turn = Turn {
            id,
            origin,
            running: false,
            prompt_has_card: self.state.card_due,
            cut: None,
            counted: false,
            made_progress: false,
            waited: false,
            calls_left: None,
        };
        self.effects.push(Effect::StartTurn { turn: id, prompt: self.prompt_of(&turn), origin });
        (self.state.turns.issued, self.state.turns.current) = (id, Some(turn));
    }

    /// Whether the goal gets another turn now. If it may have no more, this pauses it.
    fn should_continue(&mut self) -> bool {
        let config = self.settings();
        let Some(goal) = self.state.goal.as_ref().filter(|goal| goal.is_active()) else { return false };
        let continues = goal.turn_requested || config.goal.continuation_modes.contains(&config.run_mode);
        if !continues || goal.wake_at_ms.is_some() || !self.state.requests.is_empty() {
            return false;
        }
        if goal.guards.is_at_turn_limit(config.goal.max_turns) {
            self.trip_guard(StopReason::TurnLimit);
            return false;
        }
        // The session may have been restored under a config that forbids goals.
        if let Err(refusal) = self.is_available(Mode::Goal) {
            self.stop_goal(GoalStatus::Paused, Actor::User);
            self.notify(Level::Warning, &format!("Goal paused. {refusal}"));
            return false;
        }
        true
    }

    pub(super) fn prompt_of(&self, turn: &Turn) -> String {
        let message = self.state.messages.first().map(|message| message.text.as_str()).unwrap_or_default();
        match (turn.origin, &self.state.goal) {
            (Origin::Goal, Some(goal)) => {
                let detail = if turn.prompt_has_card { Detail::Full } else { Detail::Brief };
                prompts::continuation(goal, &self.state.card, detail)
            }
            _ => match turn.prompt_has_card.then(|| self.card_reminder()).flatten() {
                Some(card) => format!("{card}\n\n{message}"),
                None => message.into(),
            },
        }
    }

    fn card_reminder(&self) -> Option<String> {
        let goal = self.state.unfinished_goal()?;
        let mut card = self.state.card.clone();
        // A message that still waits must not be given as one that was received.
        card.last_instruction.take_if(|_| !self.state.messages.is_empty());
        Some(prompt!("card", goal = Safe(&prompts::goal(goal, &card))))
    }

    pub(super) fn compacted(&mut self) {
        self.state.card_due = self.state.unfinished_goal().is_some();
        if self.state.live_turn().is_some() {
            self.show_card_if_due();
        }
    }

    fn show_card_if_due(&mut self) {
        if std::mem::take(&mut self.state.card_due)
            && let Some(card) = self.card_reminder()
        {
            self.steer(card);
        }
    }

    pub(super) fn turn_started(&mut self, id: u64) {
        let turns = &mut self.state.turns;
        let Some(turn) = turns.current.as_mut().filter(|turn| turn.id == id) else {
            if !self.state.is_turn_running() {
                self.state.turns.refused = Some(id);
            }
            return self.effects.push(Effect::EndTurn { turn: id, reason: EndReason::Stale });
        };
        if std::mem::replace(&mut turn.running, true) {
            return self.effects.extend(turn.cut.map(|reason| Effect::EndTurn { turn: id, reason }));
        }
        (turns.refused, turns.charged) = (None, Some(false));
        self.state.card_due &= !turn.prompt_has_card;
        let origin = turn.origin;
        if origin == Origin::User && !self.state.messages.is_empty() {
            self.state.messages.remove(0);
        }
        match (origin, &mut self.state.goal) {
            (Origin::User, Some(goal)) => goal.guards.user_acted(),
            (Origin::Goal, Some(goal)) => {
                goal.turn_requested = false;
                goal.guards.automatic_turn_started();
            }
            (_, None) => {}
        }
        self.charge_turn_if_goal_is_active();
        self.show_card_if_due();
    }

    pub(super) fn turn_ended(&mut self, id: u64, outcome: Outcome, retry_at_ms: Option<u64>) {
        self.state.turns.refused.take_if(|refused| *refused == id);
        match &self.state.turns.current {
            Some(turn) if turn.id == id && !turn.running => {
                // The host never reported the start, so it is too late to steer.
                let (emitted, card_due) = (self.effects.len(), self.state.card_due && !turn.prompt_has_card);
                self.turn_started(id);
                self.effects.truncate(emitted);
                self.state.card_due = card_due;
            }
            Some(turn) if turn.id == id => {}
            _ => return,
        }
        if let Some(turn) = self.close_turn().filter(|turn| turn.cut.is_none()) {
            self.judge_turn(&turn, outcome, retry_at_ms);
        }
        self.apply_pending_plan_change();
    }

    fn close_turn(&mut self) -> Option<Turn> {
        self.withdraw_waiting_calls();
        self.mark_running_calls_late();
        self.state.cycles = Cycles::default();
        self.state.turns.current.take()
    }

    /// Tells the host to stop the running turn. It stays current until the host reports its end.
    pub(super) fn cut_turn(&mut self, reason: EndReason) {
        let Some(turn) = self.state.live_turn() else { return };
        turn.cut = Some(reason);
        let turn = turn.id;
        self.withdraw_waiting_calls();
        self.effects.push(Effect::EndTurn { turn, reason });
    }

    pub(super) fn reopened(&mut self) {
        self.close_turn();
        self.state.turns.refused = None;
        self.state.turns.stop_charging();
        if self.state.plan.pending == Some(Change::Leave) {
            // A restart asks nothing, and loses nothing.
            self.state.plan.pending = Some(Change::LeaveKeepingDraft);
        }
        self.apply_pending_plan_change();
        self.withdraw_requests(|_| true);
        self.withdraw_submission(prompt!("withdrawn"));
        self.state.card.checks.workspace_may_have_changed();
        if self.settings().goal.resume_on_open {
            let now_ms = self.state.now_ms;
            if let Some(wake_at_ms) = self.state.goal.as_mut().and_then(|goal| goal.wake_at_ms.as_mut()) {
                *wake_at_ms = now_ms;
            }
            return;
        }
        self.withdraw_messages(|_| true, "the session restarted");
        self.trip_guard(StopReason::Reopened);
    }
}
