//! Finds the host's mistakes before anything changes.

use super::Session;
use super::requests::DISMISS;
use crate::digest::Fingerprint;
use crate::goal::{CheckOrigin, Checks};
use crate::limits::{self, check_text};
use crate::text::clipped;
use crate::{Error, Input, RequestKind, Result, suggest};

impl Session {
    pub(super) fn validate(&self, input: &Input) -> Result<()> {
        match input {
            Input::UserInput { text } => {
                // A command must get through however many messages wait, or nothing could stop the run.
                within("input", text, limits::TEXT_BYTES)?;
                if self.is_queue_full()
                    && matches!(crate::command::parse(text), crate::command::Line::Message)
                {
                    return self.validate_message(text);
                }
                Ok(())
            }
            Input::UserMessage { text } | Input::EnterPlan { prompt: Some(text) } => {
                self.validate_message(text)
            }
            Input::GuidedGoal { idea } => self.validate_message(idea.as_deref().unwrap_or_default()),
            Input::SetGoal { objective, token_budget, checks } => {
                check_text("objective", objective, limits::OBJECTIVE_CHARS)?;
                Checks::validate(checks)?;
                validate_budget(*token_budget)
            }
            Input::SetBudget { token_budget } => validate_budget(*token_budget),
            Input::AddCheck { command } => {
                Ok(self.state.card.checks.has_room_for(std::slice::from_ref(command), CheckOrigin::User)?)
            }
            Input::AddConstraint { text } => Ok(self.state.card.has_room_for_constraint(text)?),
            Input::OpenFinding { id, text } => Ok(self.state.card.has_room_for_finding(id, text)?),
            Input::TurnStarted { turn } | Input::TurnEnded { turn, .. }
                if !(1..=self.state.turns.issued).contains(turn) =>
            {
                Err(Error::UnknownId { message: format!("Turn {turn} was never offered.") })
            }
            Input::ToolRequested { call_id, name, args, agent } => {
                if call_id.is_empty() {
                    return Err(Error::input(
                        "The call id is empty. Where a provider gives none, make one up.",
                    ));
                }
                within("call id", call_id, limits::NAME_BYTES)?;
                within("tool name", name, limits::NAME_BYTES)?;
                within("agent name", agent.as_deref().unwrap_or_default(), limits::NAME_BYTES)?;
                within("text of the arguments", args, limits::TEXT_BYTES)
            }
            Input::ToolFinished { call_id, .. } => self.validate_finish(call_id),
            Input::Answer { request_id, option, text } => {
                within("answer", text.as_deref().unwrap_or_default(), limits::TEXT_BYTES)?;
                self.validate_answer(request_id, option)
            }
            _ => Ok(()),
        }
    }

    fn is_queue_full(&self) -> bool {
        self.state.messages.len() >= limits::QUEUED_MESSAGES
    }

    fn validate_message(&self, text: &str) -> Result<()> {
        if self.is_queue_full() {
            return Err(Error::Limit {
                message: format!("{} messages already wait for a turn.", limits::QUEUED_MESSAGES),
            });
        }
        within("message", text, limits::TEXT_BYTES)
    }

    fn validate_finish(&self, call_id: &str) -> Result<()> {
        let call = self.state.calls.iter().rfind(|call| call.id == call_id);
        if call.is_some_and(|call| call.run.is_some())
            || self.is_reading_plan(call_id)
            || self.is_running_check(call_id)
            || self.state.settled_calls.contains(Fingerprint::of(call_id))
        {
            return Ok(());
        }
        let problem = if call.is_some() { "has not been released by RunTool" } else { "was never requested" };
        Err(Error::UnknownId { message: format!("The call `{}` {problem}.", clipped(call_id, 80)) })
    }

    fn validate_answer(&self, request_id: &str, option: &str) -> Result<()> {
        let Some(open) = self.state.requests.iter().find(|open| open.request.id == request_id) else {
            if self.state.settled_requests.contains(Fingerprint::of(request_id)) {
                return Ok(());
            }
            return Err(Error::UnknownId {
                message: format!("The request `{}` was never made.", clipped(request_id, 80)),
            });
        };
        let mut known: Vec<&str> = open.request.options.iter().map(|option| option.id.as_str()).collect();
        known.push(DISMISS);
        // A host with four fixed buttons may send this where nothing can be saved. It then allows the one call.
        let is_fixed_button = open.request.kind == RequestKind::Approval && option == "allow_session";
        if known.contains(&option) || is_fixed_button {
            return Ok(());
        }
        Err(Error::UnknownId {
            message: format!(
                "The request has no such option: {}",
                suggest::unknown("option", option, &known)
            ),
        })
    }
}

fn validate_budget(token_budget: Option<u64>) -> Result<()> {
    match token_budget {
        Some(0) => Err(Error::input("A budget is at least one token. For no limit, give none.")),
        _ => Ok(()),
    }
}

fn within(what: &str, text: &str, most_bytes: usize) -> Result<()> {
    if text.len() <= most_bytes {
        return Ok(());
    }
    let most = if most_bytes >= 1 << 20 {
        format!("{} MiB", most_bytes >> 20)
    } else {
        format!("{most_bytes} bytes")
    };
    Err(Error::Limit { message: format!("The {what} is longer than the limit of {most}.") })
}
