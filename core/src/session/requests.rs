//! The queue of requests, and the routing of answers.

use std::sync::Arc;

use super::Session;
use super::state::{OpenRequest, Purpose};
use crate::digest::Fingerprint;
use crate::text::{printable, trimmed};
use crate::{Effect, Level, Request, RequestKind, RequestOption, Role, RunMode, limits};

/// The option that every request takes.
pub(super) const DISMISS: &str = "dismiss";

pub(super) fn option(id: impl Into<String>, label: impl AsRef<str>, role: Role) -> RequestOption {
    RequestOption { id: id.into(), label: printable(label.as_ref()).into_owned(), needs_text: false, role }
}

pub(super) fn text_option(id: &str, label: &str, role: Role) -> RequestOption {
    RequestOption { needs_text: true, ..option(id, label, role) }
}

impl Request {
    /// A request with no id yet, and no call.
    pub(super) fn new(
        kind: RequestKind,
        title: impl AsRef<str>,
        body: &str,
        options: Vec<RequestOption>,
    ) -> Self {
        let (title, body) = (printable(title.as_ref()).into_owned(), printable(body).into_owned());
        Self {
            id: String::new(),
            kind,
            title,
            body,
            call_id: None,
            agent: None,
            revision: None,
            diff: None,
            options,
        }
    }
}

impl Session {
    pub(super) fn can_ask(&self) -> bool {
        self.settings().can_ask.unwrap_or(self.settings().run_mode != RunMode::Headless)
    }

    /// The limit is on what the model opens. The user's own requests replace one another, so they are few.
    pub(super) fn has_room_to_ask(&self) -> Result<(), String> {
        if self.state.requests.len() < limits::OPEN_REQUESTS {
            return Ok(());
        }
        Err(prompt!("too_many_requests", limit = limits::OPEN_REQUESTS as u64))
    }

    pub(super) fn open_request(&mut self, mut request: Request, purpose: Purpose) {
        if request.call_id.is_none() {
            self.withdraw_requests(|open| open.purpose == purpose);
        }
        if request.id.is_empty() {
            request.id = format!("{}-{}", request.kind, self.state.next_serial());
        }
        self.effects.push(Effect::Ask { request: request.clone() });
        self.state.requests.push(Arc::new(OpenRequest { request, purpose }));
    }

    pub(super) fn take_request(&mut self, at: usize) -> OpenRequest {
        let open = Arc::unwrap_or_clone(self.state.requests.remove(at));
        self.state.settled_requests.push(Fingerprint::of(&open.request.id));
        open
    }

    /// Closes requests unanswered. A call that waits on one is the caller's to finish.
    pub(super) fn withdraw_requests(&mut self, matches: impl Fn(&OpenRequest) -> bool) {
        while let Some(at) = self.state.requests.iter().position(|open| matches(open)) {
            self.take_request(at);
        }
    }

    /// Closes requests unanswered, and tells the model why for each call that waited.
    pub(super) fn cancel_requests(&mut self, matches: impl Fn(&OpenRequest) -> bool, why: &str) {
        while let Some(at) = self.state.requests.iter().position(|open| matches(open)) {
            if let Some(call_id) = self.take_request(at).request.call_id {
                self.withdraw_call(&call_id, why);
            }
        }
    }

    pub(super) fn answer(&mut self, request_id: &str, option: &str, text: Option<&str>) {
        let Some(at) = self.state.requests.iter().position(|open| open.request.id == request_id) else {
            return;
        };
        self.user_acted();
        let (request, text) = (&self.state.requests[at].request, trimmed(text.unwrap_or_default()));
        if let Some(chosen) =
            request.options.iter().find(|it| it.id == option && it.needs_text && text.is_empty())
        {
            let (request, notice) = (request.clone(), format!("\"{}\" needs some text.", chosen.label));
            self.notify(Level::Warning, &notice);
            return self.effects.push(Effect::Ask { request });
        }
        let OpenRequest { request, purpose } = self.take_request(at);
        match purpose {
            Purpose::Approval { work, rules } => self.answer_approval(&request, work, rules, option, text),
            Purpose::Review => self.answer_review(request.call_id.as_deref(), option, text),
            Purpose::Question => self.answer_question(&request, option, text),
            Purpose::Proposal { objective, checks } => {
                self.answer_proposal(&request, &objective, &checks, option, text)
            }
            Purpose::LeavePlan => self.answer_leave_plan(option),
            Purpose::PickPermission => {
                option.parse().into_iter().for_each(|preset| self.set_permission(preset))
            }
            Purpose::PickPreset if option == DISMISS => {}
            Purpose::PickPreset => self.handle(crate::Input::SetPreset { name: Some(option.into()) }),
        }
    }
}
