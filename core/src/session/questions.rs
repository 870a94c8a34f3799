//! The `ask_user` tool, and the interview of `/guided-goal`.

use super::Session;
use super::calls::Reply;
use super::goal_tool::mistake;
use super::requests::{DISMISS, option, text_option};
use super::state::{Interview, Purpose, Setup};
use crate::args::Args;
use crate::goal::CheckOrigin;
use crate::text::trimmed;
use crate::{Level, Mode, Request, RequestKind, Role, limits};

pub(super) const INTERVIEW_QUESTIONS: u64 = 6;
const ANSWERS_OFFERED: usize = 20;

impl Session {
    pub(super) fn question_tool(&mut self, call_id: &str, args: &Args, agent: Option<String>) -> Reply {
        if !self.can_ask() {
            return Err(prompt!("nobody_to_ask").into());
        }
        let question: String =
            args.read(&["question"]).map_err(mistake)?.ok_or_else(|| mistake("Give the `question`."))?;
        limits::check_text("question", &question, limits::OBJECTIVE_CHARS).map_err(mistake)?;
        let answers = args.read_texts("options").map_err(mistake)?;
        if answers.len() > ANSWERS_OFFERED {
            return Err(mistake(format!("Offer at most {ANSWERS_OFFERED} `options`.")));
        }
        answers
            .iter()
            .try_for_each(|answer| limits::check_text("option", answer, limits::ENTRY_CHARS))
            .map_err(mistake)?;
        self.has_room_to_ask()?;
        if let Some(interview) = &mut self.state.interview {
            if interview.questions_asked >= INTERVIEW_QUESTIONS {
                return Err(prompt!("question.limit", questions = INTERVIEW_QUESTIONS));
            }
            interview.questions_asked += 1;
        }
        let mut options: Vec<_> =
            answers.iter().zip(1..).map(|(answer, n)| option(n.to_string(), answer, Role::Neutral)).collect();
        options.push(text_option("answer", "Write an answer", Role::Neutral));
        let request = Request::new(RequestKind::Question, "The agent has a question", &question, options);
        self.open_request(Request { call_id: Some(call_id.into()), agent, ..request }, Purpose::Question);
        Ok(None)
    }

    pub(super) fn answer_question(&mut self, request: &Request, option: &str, text: &str) {
        let result = match request.options.iter().find(|it| it.id == option) {
            None => Err(prompt!("dismissed").into()),
            Some(chosen) if chosen.needs_text => Ok(prompt!("question.answer", text = text)),
            Some(chosen) => {
                Ok(prompt!("question.answer", text = format!("{}\n{text}", chosen.label).trim_end()))
            }
        };
        self.finish_call(request.call_id.as_deref().unwrap_or_default(), result);
    }

    pub(super) fn start_interview(&mut self, idea: Option<&str>) -> Result<(), String> {
        self.may_enter_after_interview(Mode::Goal)?;
        if self.state.is_goal_active() {
            return Err(super::modes::how_to_leave(Mode::Goal).into());
        }
        if !self.can_ask() {
            return Err("An interview needs someone to answer. Use /goal set <objective> instead.".into());
        }
        self.end_interview();
        self.state.interview = Some(Interview::default());
        self.notify(
            Level::Info,
            "The agent will interview you, and changes nothing meanwhile. /goal drop ends that.",
        );
        let prompt = match idea.map(trimmed).filter(|idea| !idea.is_empty()) {
            Some(idea) => prompt!("interview.idea", idea = idea),
            None => prompt!("interview.start").into(),
        };
        self.queue_message(prompt, Some(Setup::Interview));
        Ok(())
    }

    pub(super) fn end_interview(&mut self) {
        if self.state.interview.take().is_some() {
            self.withdraw_messages(
                |message| message.meant_for == Some(Setup::Interview),
                "the interview ended",
            );
            self.state.interview_ended_at_message = Some(self.state.turns.messages_sent);
            let is_proposal =
                |open: &super::state::OpenRequest| matches!(open.purpose, Purpose::Proposal { .. });
            self.cancel_requests(is_proposal, prompt!("goal.proposal.cancelled"));
        }
    }

    pub(super) fn propose_goal(&mut self, call_id: &str, objective: &str, checks: &[String]) -> Reply {
        if self.state.requests.iter().any(|open| matches!(open.purpose, Purpose::Proposal { .. })) {
            return Err(prompt!("goal.proposal.open").into());
        }
        if !self.can_ask() {
            return Err(prompt!("nobody_to_ask").into());
        }
        self.has_room_to_ask()?;
        let mut body = format!("{objective}\n\nIt has {}.", super::status::budget(self.standing_budget()));
        if self.state.unfinished_goal().is_some() {
            body += " It replaces the goal that is on hold.";
        }
        if !checks.is_empty() {
            body += &format!("\nThese checks will run without asking:\n- {}", checks.join("\n- "));
        }
        let options = vec![
            option("confirm", "Start this goal", Role::Accept),
            text_option("revise", "Change it", Role::Neutral),
            option("cancel", "Cancel", Role::Reject),
        ];
        let request = Request::new(RequestKind::Confirmation, "Start this goal?", &body, options);
        let purpose = Purpose::Proposal { objective: objective.into(), checks: checks.to_vec() };
        self.open_request(Request { call_id: Some(call_id.into()), ..request }, purpose);
        Ok(None)
    }

    pub(super) fn answer_proposal(
        &mut self,
        request: &Request,
        objective: &str,
        checks: &[String],
        option: &str,
        text: &str,
    ) {
        let result = match option {
            "confirm" => self.may_enter_after_interview(Mode::Goal).map_err(mistake).map(|()| {
                self.begin_users_goal(objective, None, checks, CheckOrigin::User);
                prompt!("goal.created").into()
            }),
            "revise" => Err(prompt!("goal.proposal.revise", text = text)),
            DISMISS => Err(prompt!("dismissed").into()),
            _ => {
                self.end_interview();
                Err(prompt!("goal.proposal.cancelled").into())
            }
        };
        self.finish_call(request.call_id.as_deref().unwrap_or_default(), result);
    }
}
