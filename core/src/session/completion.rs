//! Completion by evidence: `complete` waits while the host runs the checks, one at a time.

use super::Session;
use super::calls::Reply;
use super::state::{CheckRun, Completion, Purpose, Work};
use crate::digest::Fingerprint;
use crate::gate::{Judgement, Subject};
use crate::goal::CheckOrigin;
use crate::text::excerpt;
use crate::{Action, Decision, Effect, GoalStatus, Level, SandboxMode, prompts};

/// How much of a failing check's output the model gets.
const OUTPUT_BYTES: usize = 4000;

impl Session {
    pub(super) fn model_completes(&mut self, call_id: &str) -> Reply {
        if self.state.goal.as_ref().is_some_and(|goal| goal.status == GoalStatus::Complete) {
            return Ok(Some(prompt!("goal.status", status = GoalStatus::Complete.as_str())));
        }
        self.goal_for_model()?;
        if self.state.completion.is_some() {
            return Err(prompt!("completion.running").into());
        }
        self.state.completion = Some(Completion {
            call_id: call_id.into(),
            since_ms: self.state.now_ms,
            attempted: Vec::new(),
            failures: Vec::new(),
            running: None,
        });
        Ok(None)
    }

    pub(super) fn advance_completion(&mut self) {
        while let Some(completion) = &self.state.completion {
            let card = &self.state.card;
            let is_asking =
                self.state.requests.iter().any(|open| matches!(open.purpose, Purpose::Approval { .. }));
            let may_be_changing = is_asking || self.state.runs().any(|run| run.footprint.may_change);
            if completion.running.is_some() || (may_be_changing && !card.checks.is_empty()) {
                return;
            }
            let next = card
                .checks
                .unproven()
                .find(|(command, _)| !completion.attempted.iter().any(|it| it == command));
            match next {
                // An open finding dooms this attempt, so the checks' time is saved.
                Some(_) if !card.findings.is_empty() => self.conclude(),
                Some(_) if self.is_read_only_by_mode() => {
                    self.end_completion(Err(prompt!("completion.cannot_run").into()))
                }
                Some((command, origin)) => self.start_check(command.to_owned(), origin),
                None => self.conclude(),
            }
        }
    }

    fn start_check(&mut self, command: String, origin: CheckOrigin) {
        let Some(completion) = &mut self.state.completion else { return };
        completion.attempted.push(command.clone());
        let call_id = completion.call_id.clone();
        if origin != CheckOrigin::User {
            return self.gate(call_id, Work::Check { command }, None);
        }
        // The user's check needs no approval, but a deny rule holds: whoever types commands may not own the machine.
        let judgement = self.loaded.gate().judge(Subject::Command(&command), self.situation(false));
        match judgement {
            Judgement { decision: Decision::Deny, reason, .. } => {
                self.check_not_run(&command, &prompt!("denied", reason = &*reason))
            }
            _ => self.run_check(command, self.permission().0),
        }
    }

    pub(super) fn run_check(&mut self, command: String, sandbox: SandboxMode) {
        if self.is_read_only_by_mode() {
            return self.check_not_run(&command, prompt!("completion.cannot_run"));
        }
        let id = format!("veyyon-check-{}", self.state.next_serial());
        let run = CheckRun { id, command, sandbox, changes: self.state.card.checks.changes() };
        self.effects.push(run.effect());
        if let Some(completion) = &mut self.state.completion {
            completion.running = Some(run);
        }
    }

    pub(super) fn check_not_run(&mut self, command: &str, why: &str) {
        if let Some(completion) = &mut self.state.completion {
            completion
                .failures
                .push(format!("{}\n{why}", prompt!("completion.check_not_run", command = command)));
        }
    }

    pub(super) fn is_running_check(&self, id: &str) -> bool {
        self.state
            .completion
            .as_ref()
            .and_then(|completion| completion.running.as_ref())
            .is_some_and(|run| run.id == id)
    }

    pub(super) fn check_finished(&mut self, passed: bool, output: &str) {
        let Some(completion) = &mut self.state.completion else { return };
        let Some(run) = completion.running.take() else { return };
        self.state.settled_calls.push(Fingerprint::of(&run.id));
        self.state.card.checks.record(&run.command, passed, run.changes);
        if !passed {
            let output = excerpt(output.trim_end(), OUTPUT_BYTES);
            completion.failures.push(prompt!(
                "completion.check_failed",
                command = run.command.as_str(),
                output = &*output
            ));
        }
    }

    fn conclude(&mut self) {
        let card = &self.state.card;
        let failures = self
            .state
            .completion
            .as_ref()
            .map(|completion| completion.failures.join("\n"))
            .unwrap_or_default();
        let result = if !card.findings.is_empty() {
            let mut text = prompt!("completion.findings").to_owned();
            prompts::push_findings(&mut text, card);
            Err(text)
        } else if !failures.is_empty() {
            Err(format!("{}\n{failures}", prompt!("completion.failed")))
        } else if card.checks.unproven().next().is_some() {
            Err(prompt!("completion.stale").into())
        } else {
            self.model_ends_goal(GoalStatus::Complete);
            let spent = self.state.goal.as_ref().map(super::status::spent).unwrap_or_default();
            self.notify(Level::Info, &format!("Goal complete ({spent})."));
            Ok(prompt!("goal.complete").into())
        };
        self.end_completion(result);
    }

    pub(super) fn cancel_completion(&mut self) {
        self.end_completion(Err(prompt!("completion.cancelled").into()));
    }

    fn end_completion(&mut self, result: Result<String, String>) {
        if let Some(Completion { call_id, since_ms, .. }) = &self.state.completion {
            let duration_ms = self.state.now_ms.saturating_sub(*since_ms);
            self.finish_call_seen_as(&call_id.clone(), result, None, duration_ms);
        }
    }

    /// Stops waiting for checks on behalf of that call. A check's late report is accepted and ignored.
    pub(super) fn forget_completion_of(&mut self, call_id: &str) {
        let completion = self.state.completion.take_if(|completion| completion.call_id == call_id);
        if let Some(run) = completion.and_then(|completion| completion.running) {
            self.state.settled_calls.push(Fingerprint::of(&run.id));
        }
    }
}

impl CheckRun {
    pub fn effect(&self) -> Effect {
        let action = Action::RunCheck { command: self.command.clone() };
        Effect::Perform { call_id: self.id.clone(), action, sandbox: self.sandbox }
    }
}
