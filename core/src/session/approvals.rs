//! Puts work to the gate, and to the user where the gate asks.

use serde_json::Value;

use super::Session;
use super::requests::{option, text_option};
use super::state::{OpenRequest, Purpose, Work};
use crate::digest::{Digest, Fingerprint};
use crate::gate::{Footprint, Judgement, Subject};
use crate::text::clipped;
use crate::{ApprovalPolicy, Decision, Request, RequestKind, Role};

/// How much of a file's new content an approval shows. Commands are always shown whole.
const CONTENT_BYTES_SHOWN: usize = 4000;

impl Work {
    fn subject(&self) -> Subject<'_> {
        match self {
            Self::Tool { name, args } => Subject::Tool { name, args },
            Self::Check { command } => Subject::Command(command),
        }
    }

    fn title(&self, footprint: &Footprint) -> String {
        match self {
            Self::Check { .. } => "Run this completion check?".into(),
            Self::Tool { .. } if footprint.command.is_some() => "Run this command?".into(),
            Self::Tool { name, .. } => format!("Allow {name}?"),
        }
    }

    /// The command first, then every other argument, so that nothing that runs is hidden.
    fn describe(&self, footprint: &Footprint) -> String {
        let args = match self {
            Self::Check { command } => return command.clone(),
            Self::Tool { args, .. } => args,
        };
        let command = footprint.command.as_deref();
        let most_bytes =
            if command.is_none() && !footprint.writes.is_empty() { CONTENT_BYTES_SHOWN } else { usize::MAX };
        let mut others: Vec<String> = (args.0.iter())
            .filter(|(_, value)| !value.is_null() && (command.is_none() || value.as_str() != command))
            .map(|(key, value)| match value {
                Value::String(text) => format!("{key}: {}", clipped(text, most_bytes)),
                other => format!("{key}: {}", clipped(&other.to_string(), most_bytes)),
            })
            .collect();
        // Short ones, such as the path, go before long ones, such as the content.
        others.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
        command.map(String::from).into_iter().chain(others).collect::<Vec<_>>().join("\n")
    }
}

impl Session {
    /// The gate's judgement, with a denial in place of a request that nobody would see.
    pub(super) fn judge(&self, subject: Subject<'_>, is_subagent: bool) -> Judgement {
        let mut judgement = self.loaded.gate().judge(subject, self.situation(is_subagent));
        if judgement.decision == Decision::Ask {
            let why_not = match (self.permission().1, self.can_ask()) {
                (ApprovalPolicy::Never, _) => "the approval policy is `never`",
                (_, false) => "nobody is there to ask",
                _ => return judgement,
            };
            judgement.decision = Decision::Deny;
            judgement.reason =
                format!("{}; that needs approval, and {why_not}.", judgement.reason.trim_end_matches('.'))
                    .into();
        }
        judgement
    }

    pub(super) fn gate(&mut self, call_id: String, work: Work, agent: Option<String>) {
        let judgement = self.judge(work.subject(), agent.is_some());
        match judgement.decision {
            Decision::Ask => self.ask_approval(&call_id, work, agent, &judgement),
            _ => self.carry_out(call_id, work, judgement),
        }
    }

    /// Runs the work unless the judgement denies it.
    fn carry_out(&mut self, call_id: String, work: Work, judgement: Judgement) {
        match work {
            _ if judgement.decision == Decision::Deny => {
                self.refuse(&call_id, &work, prompt!("denied", reason = &*judgement.reason));
            }
            Work::Tool { .. } => self.release_call(call_id, judgement),
            Work::Check { command } => self.run_check(command, judgement.sandbox),
        }
    }

    fn refuse(&mut self, call_id: &str, work: &Work, text: String) {
        match work {
            Work::Tool { .. } => self.finish_call(call_id, Err(text)),
            Work::Check { command } => self.check_not_run(command, &text),
        }
    }

    fn ask_approval(&mut self, call_id: &str, work: Work, agent: Option<String>, judgement: &Judgement) {
        if let Err(text) = self.has_room_to_ask() {
            return self.refuse(call_id, &work, text);
        }
        let rules = self.loaded.gate().rules_to_grant(work.subject(), self.situation(agent.is_some()));
        let mut options = vec![option("allow_once", "Allow once", Role::Accept)];
        if !rules.is_empty() {
            let what = if rules[0].contains("(sha256:") { " this exact call" } else { "" };
            let label = format!("Allow{what} for this session: {}", rules.join(", "));
            options.push(option("allow_session", label, Role::Accept));
        }
        options.push(option("reject", "Reject", Role::Reject));
        options.push(text_option("reject_with_feedback", "Reject and say why", Role::Reject));
        let body = format!("{}\n\n{}", work.describe(&judgement.footprint), judgement.reason);
        let request = Request {
            id: self.approval_id(call_id, &work, agent.as_deref()),
            call_id: Some(call_id.into()),
            agent,
            ..Request::new(
                RequestKind::Approval,
                work.title(&judgement.footprint),
                body.trim_start(),
                options,
            )
        };
        self.open_request(request, Purpose::Approval { work, rules });
    }

    /// Derives from the call alone, so a framework that replays the call meets the same id.
    fn approval_id(&self, call_id: &str, work: &Work, agent: Option<&str>) -> String {
        let mut digest = match work {
            Work::Tool { name, args } => Digest::of_call(name, args, agent),
            Work::Check { command } => Digest::of_call("", &Default::default(), None).with(command),
        };
        // A call that comes again after it was settled is a new one, which a repeat of the old answer must not settle.
        loop {
            digest = digest.with(call_id);
            let id = format!("approval-{digest}");
            if !self.state.settled_requests.contains(Fingerprint::of(&id)) {
                return id;
            }
        }
    }

    pub(super) fn answer_approval(
        &mut self,
        request: &Request,
        work: Work,
        rules: Vec<String>,
        option: &str,
        text: &str,
    ) {
        let (call_id, is_subagent) =
            (request.call_id.as_deref().unwrap_or_default(), request.agent.is_some());
        let refusal = match option {
            "allow_once" | "allow_session" => None,
            "reject" => Some(prompt!("rejected").into()),
            "reject_with_feedback" => Some(prompt!("rejected.feedback", text = text)),
            _ => Some(prompt!("dismissed").into()),
        };
        if let Some(text) = refusal {
            return self.refuse(call_id, &work, text);
        }
        let judgement = self.judge(work.subject(), is_subagent);
        let gate = self.loaded.gate();
        // The mode may have changed since the rules were shown, to one in which an answer is for one call only.
        let saves = option == "allow_session"
            && judgement.decision == Decision::Ask
            && !gate.rules_to_grant(work.subject(), self.situation(is_subagent)).is_empty();
        if saves {
            gate.grant(&mut self.state.grants, rules);
        }
        self.carry_out(call_id.into(), work, judgement);
        if saves {
            self.judge_approvals_again();
        }
    }

    pub(super) fn judge_approvals_again(&mut self) {
        let mut at = 0;
        while let Some(open) = self.state.requests.get(at) {
            let judgement = match &open.purpose {
                Purpose::Approval { work, .. } => {
                    Some(self.judge(work.subject(), open.request.agent.is_some()))
                }
                _ => None,
            };
            let Some(judgement) = judgement.filter(|judgement| judgement.decision != Decision::Ask) else {
                at += 1;
                continue;
            };
            if let OpenRequest { request, purpose: Purpose::Approval { work, .. } } = self.take_request(at) {
                self.carry_out(request.call_id.unwrap_or_default(), work, judgement);
            }
        }
    }
}
