//! Entering and leaving plan mode.

use super::Session;
use super::requests::option;
use super::state::{Purpose, Setup};
use crate::plan::Change;
use crate::text::trimmed;
use crate::{Level, Mode, Request, RequestKind, Role};

impl Session {
    pub(super) fn toggle_plan(&mut self) -> Result<(), String> {
        // The mode that the user is heading for, so that a second toggle cancels a pending change.
        if self.state.plan.on == self.state.plan.pending.is_none() {
            self.leave_plan()
        } else {
            self.enter_plan(None)
        }
    }

    pub(super) fn enter_plan(&mut self, prompt: Option<String>) -> Result<(), String> {
        if self.state.plan.on {
            self.withdraw_requests(|open| open.purpose == Purpose::LeavePlan);
            if self.state.plan.pending.take().is_some() || prompt.is_none() {
                self.notify(Level::Info, "Plan mode stays on.");
            }
        } else {
            self.may_enter(Mode::Plan)?;
            self.change_plan_mode(Change::Enter);
        }
        if let Some(prompt) = prompt.filter(|prompt| !trimmed(prompt).is_empty()) {
            self.queue_message(prompt, Some(Setup::Plan));
        }
        Ok(())
    }

    pub(super) fn leave_plan(&mut self) -> Result<(), String> {
        if self.state.plan.on {
            self.change_plan_mode(Change::Leave);
        } else if self.state.plan.pending.take().is_some() {
            self.notify(Level::Info, "Plan mode stays off.");
            self.withdraw_planning_prompts();
        } else {
            return Err("Plan mode is not on.".into());
        }
        Ok(())
    }

    fn change_plan_mode(&mut self, change: Change) {
        self.state.plan.pending = Some(change);
        if !self.state.is_turn_running() {
            return self.apply_pending_plan_change();
        }
        let verb = if change == Change::Enter { "starts" } else { "ends" };
        self.notify(Level::Info, &format!("Plan mode {verb} when this turn ends."));
    }

    pub(super) fn apply_pending_plan_change(&mut self) {
        let has_draft = self.state.plan.has_draft();
        match self.state.plan.pending.take() {
            None => {}
            Some(Change::Enter) => self.start_planning(),
            Some(Change::Leave) if has_draft && self.can_ask() => self.confirm_leaving(),
            Some(Change::Leave | Change::LeaveKeepingDraft) => self.stop_planning(has_draft),
            Some(Change::LeaveDiscardingDraft) => self.stop_planning(false),
        }
    }

    pub(super) fn start_planning(&mut self) {
        self.withdraw_messages(
            |message| message.meant_for == Some(Setup::Execution),
            "plan mode is on again",
        );
        let is_continued = self.state.plan.draft.is_some();
        let serial = self.state.next_serial();
        let name = format!("plan-{}{:06}-{serial}.md", self.state.now_ms, self.nanos);
        let directory = self.settings().plan.directory.trim_end_matches(['/', '\\']);
        let file = self.loaded.gate().absolute(&format!("{directory}/{name}"));
        self.state.plan.enter(file);
        let file = self.state.plan.file().unwrap_or_default();
        let verb = if is_continued { "continues" } else { "goes" };
        self.notify(Level::Info, &format!("Plan mode is on. The plan {verb} in {file}"));
    }

    fn confirm_leaving(&mut self) {
        let options = vec![
            option("pause", "Leave, and keep the draft for the next /plan", Role::Accept),
            option("discard", "Leave, and discard the draft", Role::Neutral),
            option("cancel", "Keep planning", Role::Reject),
        ];
        let request = Request::new(
            RequestKind::Confirmation,
            "Leave plan mode?",
            "The plan has not been approved.",
            options,
        );
        self.open_request(request, Purpose::LeavePlan);
    }

    pub(super) fn answer_leave_plan(&mut self, option: &str) {
        match option {
            "pause" => self.change_plan_mode(Change::LeaveKeepingDraft),
            "discard" => self.change_plan_mode(Change::LeaveDiscardingDraft),
            _ => {}
        }
    }

    fn stop_planning(&mut self, keep_draft: bool) {
        self.state.plan.leave(keep_draft);
        self.withdraw_plan_requests();
        self.withdraw_planning_prompts();
        self.notify(
            Level::Info,
            if keep_draft { "Plan mode is off. /plan continues the draft." } else { "Plan mode is off." },
        );
    }

    fn withdraw_planning_prompts(&mut self) {
        self.withdraw_messages(
            |message| message.meant_for == Some(Setup::Plan),
            "it was meant for plan mode",
        );
    }

    pub(super) fn withdraw_plan_requests(&mut self) {
        self.cancel_requests(
            |open| matches!(open.purpose, Purpose::Review | Purpose::LeavePlan),
            prompt!("plan.off"),
        );
        self.withdraw_submission(prompt!("plan.off"));
    }
}
