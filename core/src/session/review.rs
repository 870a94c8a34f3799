//! Submitting a plan, and its review. Only the user's answer settles one.

use serde::Deserialize;

use super::Session;
use super::calls::Reply;
use super::goal_tool::mistake;
use super::requests::{option, text_option};
use super::state::{Purpose, Setup, Submission};
use crate::args::Args;
use crate::digest::Fingerprint;
use crate::goal::{CheckOrigin, Checks};
use crate::plan::FileState;
use crate::text::{clipped, printable, trimmed};
use crate::{Action, Effect, Level, Mode, Request, RequestKind, Role, SandboxMode, limits};

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Resolution {
    Apply,
    Discard,
}

impl Session {
    pub(super) fn plan_tool(&mut self, call_id: &str, args: &Args, is_subagent: bool) -> Reply {
        if is_subagent {
            return Err(prompt!("main_agent_only").into());
        }
        let Some(draft) = self.state.plan.draft.as_ref().filter(|_| self.state.plan.on) else {
            return Err(prompt!("plan.off").into());
        };
        let action = args.read(&["action"]).map_err(mistake)?.unwrap_or(Resolution::Apply);
        let text: Option<String> = args.read(&["plan"]).map_err(mistake)?;
        let checks = Some(args.read_texts("checks").map_err(mistake)?).filter(|checks| !checks.is_empty());
        checks.iter().try_for_each(|checks| Checks::validate(checks)).map_err(mistake)?;
        let is_reviewing = self
            .state
            .requests
            .iter()
            .any(|it| it.purpose == Purpose::Review && it.request.call_id.is_some());
        if is_reviewing
            || self.state.submission.as_ref().is_some_and(|submission| submission.call_id.is_some())
        {
            return Err(prompt!("plan.in_review").into());
        }
        if action == Resolution::Apply {
            if !self.can_ask() {
                return Err(prompt!("plan.nobody_to_ask").into());
            }
            if text.is_none() && draft.file_state == FileState::Discarded {
                return Err(prompt!("plan.missing", file = draft.file.as_str()));
            }
            self.has_room_to_ask()?;
        }
        // A review that the user opened is of a draft that is about to be outdated.
        self.withdraw_requests(|open| open.purpose == Purpose::Review);
        self.forget_submission_of(None);
        match (action, text) {
            (Resolution::Discard, _) => {
                self.state.plan.draft.iter_mut().for_each(|draft| draft.discard());
                return Ok(Some(prompt!("plan.discarded").into()));
            }
            (Resolution::Apply, Some(text)) => self.submit(Some(call_id.into()), &text, checks)?,
            (Resolution::Apply, None) => {
                self.state.submission =
                    Some(Submission { call_id: Some(call_id.into()), checks, reading: None });
            }
        }
        Ok(None)
    }

    pub(super) fn review_plan(&mut self) -> Result<(), String> {
        if !self.state.plan.has_draft() {
            return Err("There is no plan to review. /plan <prompt> asks for one.".into());
        }
        if !self.can_ask() {
            return Err("A review needs someone to answer it, and this session cannot ask.".into());
        }
        if let Some(open) = self.state.requests.iter().find(|open| open.purpose == Purpose::Review) {
            self.effects.push(Effect::Ask { request: open.request.clone() });
            return Ok(());
        }
        if !self.state.plan.on {
            self.may_enter(Mode::Plan)?;
            if self.state.is_turn_running() {
                return Err("The draft is paused. Review it when this turn has ended.".into());
            }
            self.start_planning();
        }
        if self.state.plan.draft.as_ref().is_some_and(|draft| draft.file_state == FileState::Written) {
            self.state.submission.get_or_insert(Submission { call_id: None, checks: None, reading: None });
        } else if self.state.submission.is_none() {
            self.open_review(None);
        }
        Ok(())
    }

    /// Has the plan file read, once no running call can still be writing it.
    pub(super) fn advance_submission(&mut self) {
        if self.state.submission.as_ref().is_some_and(|it| it.reading.is_none())
            && self.state.runs().next().is_none()
        {
            let id = format!("veyyon-plan-{}", self.state.next_serial());
            self.state.submission.iter_mut().for_each(|submission| submission.reading = Some(id.clone()));
            self.effects.extend(self.plan_read_effect());
        }
    }

    pub(super) fn plan_read_effect(&self) -> Option<Effect> {
        let call_id = self.state.submission.as_ref()?.reading.clone()?;
        let action = Action::ReadPlan { path: self.state.plan.file()?.into() };
        Some(Effect::Perform { call_id, action, sandbox: SandboxMode::ReadOnly })
    }

    pub(super) fn is_reading_plan(&self, id: &str) -> bool {
        self.state.submission.as_ref().is_some_and(|submission| submission.reading.as_deref() == Some(id))
    }

    pub(super) fn plan_read(&mut self, ok: bool, output: &str) {
        let Some(Submission { call_id, checks, .. }) = self.state.submission.clone() else { return };
        self.forget_submission_of(call_id.as_deref());
        let file = self.state.plan.file().unwrap_or_default().to_owned();
        let submitted = match ok {
            true => self.submit(call_id.clone(), output, checks),
            false => {
                Err(prompt!("plan.unreadable", file = file.as_str(), output = &*clipped(output.trim(), 300)))
            }
        };
        match (submitted, call_id) {
            (Ok(()), _) => {}
            (Err(text), Some(call_id)) => self.finish_call(&call_id, Err(text)),
            (Err(_), None) => {
                self.notify(Level::Warning, &format!("The plan file {file} is missing, empty or over 1 MiB."))
            }
        }
    }

    /// Stops waiting for the plan file on behalf of that call, or of the user. A late report is accepted and ignored.
    pub(super) fn forget_submission_of(&mut self, call_id: Option<&str>) {
        let submission = self.state.submission.take_if(|submission| submission.call_id.as_deref() == call_id);
        if let Some(id) = submission.and_then(|submission| submission.reading) {
            self.state.settled_calls.push(Fingerprint::of(&id));
        }
    }

    pub(super) fn withdraw_submission(&mut self, why: &str) {
        match self.state.submission.as_ref().and_then(|submission| submission.call_id.clone()) {
            Some(call_id) => self.withdraw_call(&call_id, why),
            None => self.forget_submission_of(None),
        }
    }

    fn submit(
        &mut self,
        call_id: Option<String>,
        text: &str,
        checks: Option<Vec<String>>,
    ) -> Result<(), String> {
        let draft = self.state.plan.draft_to_change().ok_or(prompt!("plan.off"))?;
        if text.len() > limits::PLAN_BYTES {
            return Err(prompt!("plan.too_long").into());
        }
        if trimmed(text).is_empty() {
            return Err(prompt!("plan.missing", file = draft.file.as_str()));
        }
        // What goes on record is exactly what the user is shown.
        draft.submit(printable(text.trim_start_matches('\u{FEFF}')).into_owned(), checks);
        self.open_review(call_id);
        Ok(())
    }

    fn open_review(&mut self, call_id: Option<String>) {
        let Some(revision) = self.state.plan.draft.as_ref().and_then(|draft| draft.latest.as_ref()) else {
            return;
        };
        let mut options = vec![
            option("approve", "Approve", Role::Accept),
            option("reject", "Keep planning", Role::Reject),
            text_option("revise", "Revise", Role::Neutral),
        ];
        if self.is_available(Mode::Goal).is_ok() {
            let mut label = String::from("Approve as a goal");
            if self.state.unfinished_goal().is_some() {
                label += ", replacing the one on hold";
            }
            if !revision.checks.is_empty() {
                label += &format!(" (checks: {})", revision.checks.join("; "));
            }
            options.push(option("approve_as_goal", label, Role::Accept));
        }
        let title = format!("Plan, revision {}", revision.number);
        let request = Request::new(RequestKind::PlanApproval, title, &revision.text, options);
        let request =
            Request { call_id, revision: Some(revision.number), diff: revision.diff.clone(), ..request };
        self.open_request(request, Purpose::Review);
    }

    pub(super) fn answer_review(&mut self, call_id: Option<&str>, option: &str, text: &str) {
        let (reply, starts_turn) = match option {
            "approve" => (self.approve_plan(false), true),
            "approve_as_goal" => (self.approve_plan(true), true),
            "revise" => (prompt!("plan.revise", text = text), true),
            "reject" => (prompt!("plan.rejected").into(), false),
            _ => (prompt!("plan.dismissed").into(), false),
        };
        match call_id {
            Some(call_id) => self.finish_call(call_id, Ok(reply)),
            None if starts_turn => {
                self.queue_message(
                    reply,
                    Some(if option == "revise" { Setup::Plan } else { Setup::Execution }),
                );
            }
            None => {}
        }
    }

    fn approve_plan(&mut self, as_goal: bool) -> String {
        let Some(revision) = self.state.plan.approve() else { return prompt!("plan.off").into() };
        self.withdraw_plan_requests();
        let number = u64::from(revision.number);
        if as_goal {
            if let Err(refusal) = self.is_available(Mode::Goal) {
                self.notify(Level::Warning, &format!("The plan is approved, but not as a goal. {refusal}"));
            } else {
                // An objective is plain text that is escaped when it enters a prompt, so not here.
                let objective = format!("{} {}", prompt!("plan.objective"), clipped(revision.title(), 200));
                let approved = self.state.plan.approved.take();
                self.begin_users_goal(&objective, None, &revision.checks, CheckOrigin::Plan);
                self.state.plan.for_goal = approved;
                return prompt!("plan.approved_as_goal", revision = number);
            }
        }
        prompt!("plan.approved", revision = number)
    }
}
