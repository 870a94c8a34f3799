//! The life of a tool call. Each leaves through `release_call` or `finish_call`, exactly once.

use super::Session;
use super::state::{Call, Run, Work};
use crate::args::Args;
use crate::cycles::Alarm;
use crate::digest::{Digest, Fingerprint};
use crate::gate::{Judgement, Subject};
use crate::plan::FileState;
use crate::text::clipped;
use crate::{Decision, Effect, EndReason, Level, OWN_TOOLS, StopReason};

/// Past this many unfinished calls, the oldest running one is taken as finished.
const CALLS_TRACKED: usize = 1024;
/// How many calls of ended turns can still report to the ledgers.
const LATE_CALLS_TRACKED: usize = 32;
const COMMAND_BYTES_KEPT: usize = 256;

/// What one of Veyyon's own tools says: a result, `None` if the result comes later, or an error.
pub(super) type Reply = Result<Option<String>, String>;

impl Session {
    pub(super) fn tool_requested(&mut self, id: String, name: String, text: &str, agent: Option<String>) {
        let agent = agent.filter(|agent| !agent.is_empty());
        let args = Args::parse(text);
        let digest = match &args {
            Ok(args) => Digest::of_call(&name, args, agent.as_deref()),
            Err(_) => Digest::of_call(&name, &Args::default(), agent.as_deref()).with(text),
        };
        if let Some(at) = self.state.calls.iter().position(|call| call.id == id) {
            // A decision from an ended turn stands only while the gate would not deny the call.
            let is_late = self.state.calls[at].run.as_ref().is_some_and(|run| run.late);
            let is_denied = |args| {
                self.loaded
                    .gate()
                    .judge(Subject::Tool { name: &name, args }, self.situation(agent.is_some()))
                    .decision
                    == Decision::Deny
            };
            let has_lapsed = is_late && (self.state.turns.is_over() || args.as_ref().is_ok_and(is_denied));
            let earlier = &self.state.calls[at];
            match &earlier.run {
                Some(_) if has_lapsed || earlier.digest != digest => self.forget_running_call(at),
                Some(run) => {
                    return self.effects.push(Effect::RunTool {
                        call_id: id,
                        sandbox: run.sandbox,
                        repeat: true,
                    });
                }
                None if earlier.digest == digest => return self.repeat_what_it_waits_for(&id),
                None => self.withdraw_call(&id, prompt!("superseded")),
            }
        }
        if self.state.calls.len() >= CALLS_TRACKED
            && let Some(oldest) = self.state.calls.iter().position(|call| call.run.is_some())
        {
            self.forget_running_call(oldest);
        }
        let is_subagent = agent.is_some();
        self.state.calls.push(Call { id: id.clone(), digest, agent: agent.clone(), run: None });
        if self.state.turns.is_over() {
            return self.withdraw_call(&id, prompt!("turn_over"));
        }
        if let Some(left) = self.state.running_turn().and_then(|turn| turn.calls_left.as_mut()) {
            let Some(fewer) = left.checked_sub(1) else {
                self.withdraw_call(&id, prompt!("goal.out_of_budget"));
                return self.cut_turn(EndReason::Budget);
            };
            *left = fewer;
        }
        let reply = match args {
            Err(error) => Err(prompt!("malformed", problem = &*clipped(&error.to_string(), 200))),
            Ok(args) if !OWN_TOOLS.contains(&name.as_str()) => {
                return self.gate(id, Work::Tool { name, args }, agent);
            }
            Ok(args) if name == "goal" => self.goal_tool(&id, &args, is_subagent),
            Ok(args) if name == "ask_user" => self.question_tool(&id, &args, agent),
            Ok(args) => self.plan_tool(&id, &args, is_subagent),
        };
        if let Some(result) = reply.transpose() {
            // A poll of the goal differs only by the meter, and must not hide a loop.
            let is_poll = name == "goal" && result.is_ok();
            self.finish_call_seen_as(&id, result, is_poll.then_some(""), 0);
        }
    }

    fn repeat_what_it_waits_for(&mut self, id: &str) {
        let requests = self.state.requests.iter().map(|open| &open.request);
        let ask = requests
            .filter(|it| it.call_id.as_deref() == Some(id))
            .map(|it| Effect::Ask { request: it.clone() });
        let completion = self.state.completion.as_ref().filter(|completion| completion.call_id == id);
        let check = completion.and_then(|completion| completion.running.as_ref()).map(|run| run.effect());
        let is_submitting =
            self.state.submission.as_ref().is_some_and(|it| it.call_id.as_deref() == Some(id));
        let read = self.plan_read_effect().filter(|_| is_submitting);
        self.effects.extend(ask.chain(check).chain(read));
    }

    pub(super) fn release_call(&mut self, id: String, judgement: Judgement) {
        let Judgement { sandbox, mut footprint, .. } = judgement;
        if footprint.may_change {
            self.state.card.checks.workspace_may_have_changed();
        }
        if footprint.writes_plan_file
            && let Some(draft) = self.state.plan.draft_to_change()
        {
            draft.file_state = FileState::Written;
        }
        if let Some(command) = footprint.command.as_mut().filter(|command| command.len() > COMMAND_BYTES_KEPT)
        {
            *command = clipped(command, COMMAND_BYTES_KEPT).into_owned();
        }
        if let Some(call) = self.state.calls.iter_mut().rfind(|call| call.id == id) {
            call.run = Some(Run { sandbox, since_ms: self.state.now_ms, footprint, late: false });
            self.effects.push(Effect::RunTool { call_id: id, sandbox, repeat: false });
        }
    }

    /// Gives the model a result for a call that the host does not run.
    pub(super) fn finish_call(&mut self, id: &str, result: Result<String, String>) {
        self.finish_call_seen_as(id, result, None, 0);
    }

    /// The loop guard sees `seen_as` in place of the result, if it is given.
    pub(super) fn finish_call_seen_as(
        &mut self,
        id: &str,
        result: Result<String, String>,
        seen_as: Option<&str>,
        duration_ms: u64,
    ) {
        let (is_error, text) = (result.is_err(), result.unwrap_or_else(|text| text));
        let Some(call) = self.take_waiting_call(id) else { return };
        let outcome = call.digest.outcome(!is_error, seen_as.unwrap_or(&text));
        self.effects.push(Effect::ToolResult { call_id: call.id, text, is_error });
        self.watch_for_loop(call.agent.as_deref(), outcome, duration_ms);
    }

    /// Ends a waiting call for a reason that is not the model's doing, so the loop guard does not see it.
    pub(super) fn withdraw_call(&mut self, id: &str, why: &str) {
        if let Some(call) = self.take_waiting_call(id) {
            self.effects.push(Effect::ToolResult { call_id: call.id, text: why.into(), is_error: true });
        }
    }

    fn take_waiting_call(&mut self, id: &str) -> Option<Call> {
        let at = self.state.calls.iter().rposition(|call| call.id == id && call.run.is_none())?;
        self.withdraw_requests(|open| open.request.call_id.as_deref() == Some(id));
        self.forget_completion_of(id);
        self.forget_submission_of(Some(id));
        Some(self.take_call(at))
    }

    fn take_call(&mut self, at: usize) -> Call {
        let call = self.state.calls.remove(at);
        self.state.settled_calls.push(Fingerprint::of(&call.id));
        call
    }

    fn forget_running_call(&mut self, at: usize) {
        if self.take_call(at).run.is_some_and(|run| run.footprint.may_change) {
            self.state.card.checks.workspace_may_have_changed();
        }
    }

    pub(super) fn withdraw_waiting_calls(&mut self) {
        while let Some(id) =
            self.state.calls.iter().find(|call| call.run.is_none()).map(|call| call.id.clone())
        {
            self.withdraw_call(&id, prompt!("withdrawn"));
        }
    }

    pub(super) fn mark_running_calls_late(&mut self) {
        for at in 0..self.state.calls.len() {
            let call = &mut self.state.calls[at];
            if call.run.as_mut().is_some_and(|run| !std::mem::replace(&mut run.late, true)) {
                let outcome = call.digest.outcome(true, "");
                self.note_progress(outcome);
            }
        }
        while self.state.calls.len() > LATE_CALLS_TRACKED {
            self.forget_running_call(0);
        }
    }

    pub(super) fn tool_finished(&mut self, id: &str, ok: bool, output: &str) {
        let Some(at) = self.state.calls.iter().rposition(|call| call.id == id && call.run.is_some()) else {
            if self.is_running_check(id) {
                self.check_finished(ok, output);
            } else if self.is_reading_plan(id) {
                self.plan_read(ok, output);
            }
            return;
        };
        let Call { digest, agent, run: Some(run), .. } = self.take_call(at) else { return };
        let (card, footprint) = (&mut self.state.card, run.footprint);
        if footprint.may_change {
            card.checks.workspace_may_have_changed();
        }
        if self.state.goal.as_ref().is_some_and(|goal| goal.is_unfinished()) {
            card.commands_run.record(footprint.command);
            if ok {
                card.files_read.record(footprint.reads);
                card.files_modified.record(footprint.writes);
            }
        }
        if !run.late {
            let outcome = digest.outcome(ok, output);
            self.note_progress(outcome);
            self.watch_for_loop(agent.as_deref(), outcome, self.state.now_ms.saturating_sub(run.since_ms));
        }
    }

    fn note_progress(&mut self, outcome: Fingerprint) {
        if !self.state.results.contains(outcome) {
            self.state.results.push(outcome);
            if let Some(turn) = &mut self.state.turns.current {
                turn.made_progress = true;
            }
        }
    }

    fn watch_for_loop(&mut self, agent: Option<&str>, outcome: Fingerprint, duration_ms: u64) {
        if !self.state.is_turn_running() || self.state.turns.is_over() {
            return;
        }
        match (self.state.cycles.observe(agent, outcome, duration_ms), agent) {
            (Alarm::None, _) => {}
            (Alarm::Warn, None) => self.steer(prompt!("steer.loop")),
            (Alarm::Warn, Some(agent)) => self.steer(prompt!("steer.loop.subagent", agent = agent)),
            (Alarm::Stop, _) => {
                self.cut_turn(EndReason::Loop);
                match self.state.goal.as_ref().is_some_and(|goal| goal.is_live()) {
                    true => self.trip_guard(StopReason::Loop),
                    false => self.notify(
                        Level::Warning,
                        "The turn was ended: the agent kept repeating the same calls.",
                    ),
                }
            }
        }
    }
}
