//! Which mode is on, which may be entered, and the permissions beside them.

use super::Session;
use super::requests::option;
use super::state::Purpose;
use crate::digest::Fingerprint;
use crate::gate::{Gate, Restriction, Situation, policy_of};
use crate::text::trimmed;
use crate::{
    Action, ApprovalPolicy, Effect, Enforcement, Level, Mode, Request, RequestKind, Role, SandboxMode,
    Setting, suggest,
};

/// All that can change the verdict on a waiting call, grants aside.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Stance(Restriction, bool, Option<SandboxMode>);

impl Session {
    pub fn mode(&self) -> Mode {
        match &self.state {
            state if state.plan.on => Mode::Plan,
            state if state.vibe => Mode::Vibe,
            state if state.is_goal_active() => Mode::Goal,
            _ => Mode::Normal,
        }
    }

    pub fn permission(&self) -> (SandboxMode, ApprovalPolicy) {
        let chosen = self.state.choices.permission.map(|preset| (preset, policy_of(preset)));
        chosen.unwrap_or_else(|| Gate::starting_permission(self.settings()))
    }

    pub(super) fn stance(&self) -> Stance {
        Stance(self.restriction(false), self.state.plan.on, self.state.choices.permission)
    }

    pub(super) fn situation(&self, is_subagent: bool) -> Situation<'_> {
        Situation {
            sandbox: self.permission().0,
            restriction: self.restriction(is_subagent),
            plan_file: self.state.plan.file(),
            grants: &self.state.grants,
        }
    }

    fn restriction(&self, is_subagent: bool) -> Restriction {
        let is_enforced = self.settings().plan.enforcement == Enforcement::ReadOnly;
        match &self.state {
            state if state.plan.is_on_or_entering() && is_enforced => Restriction::Planning,
            state if state.interview.is_some() => Restriction::Interviewing,
            state if state.vibe && !is_subagent => Restriction::Directing,
            _ => Restriction::None,
        }
    }

    /// The model is meant to change nothing, whether or not that is enforced.
    pub(super) fn is_read_only_by_mode(&self) -> bool {
        self.state.plan.is_on_or_entering() || self.state.interview.is_some() || self.state.vibe
    }

    /// The error says why not, and how to change that.
    pub(super) fn may_enter(&self, wanted: Mode) -> Result<(), String> {
        self.may_enter_after_interview(wanted)?;
        match self.state.interview {
            Some(_) => Err("An interview for a goal is under way. End it with /goal drop first.".into()),
            None => Ok(()),
        }
    }

    pub(super) fn may_enter_after_interview(&self, wanted: Mode) -> Result<(), String> {
        self.is_available(wanted)?;
        self.engaged_mode()
            .filter(|mode| *mode != wanted)
            .map_or(Ok(()), |mode| Err(how_to_leave(mode).into()))
    }

    fn engaged_mode(&self) -> Option<Mode> {
        if self.state.plan.is_on_or_entering() {
            Some(Mode::Plan)
        } else {
            Some(self.mode()).filter(|it| *it != Mode::Normal)
        }
    }

    pub(super) fn is_available(&self, mode: Mode) -> Result<(), String> {
        let preset = self.preset();
        if mode == Mode::Goal && !self.settings().persistent {
            return Err("Goals are not available: they need a session that can be saved, and this one is not persistent.".into());
        }
        if !self.settings().preset_modes(preset).unwrap_or_default().contains(&mode) {
            return Err(format!(
                "The {mode} mode is not available in the preset `{preset}`. /preset full offers it."
            ));
        }
        match Setting::ALL.iter().find(|key| mode_of(**key) == mode && !self.setting(**key)) {
            Some(key) => Err(format!(
                "The {mode} mode is not available: it is disabled. /settings {key} true enables it."
            )),
            None => Ok(()),
        }
    }

    /// A chosen preset that the present config lacks gives way to the config's own.
    pub(super) fn preset(&self) -> &str {
        let chosen = self.state.choices.preset.as_deref();
        chosen.filter(|name| self.settings().preset_modes(name).is_some()).unwrap_or(&self.settings().preset)
    }

    fn setting(&self, key: Setting) -> bool {
        match key {
            Setting::PlanEnabled => self.state.choices.plan_enabled.unwrap_or(self.settings().plan.enabled),
            Setting::GoalEnabled => self.state.choices.goal_enabled.unwrap_or(self.settings().goal.enabled),
        }
    }

    /// Refuses to take away a mode that is in use.
    fn may_withdraw(&self, is_withdrawn: impl Fn(Mode) -> bool) -> Result<(), String> {
        if self.state.interview.is_some() && is_withdrawn(Mode::Goal) {
            return self.may_enter(Mode::Goal);
        }
        self.engaged_mode()
            .filter(|mode| is_withdrawn(*mode))
            .map_or(Ok(()), |mode| Err(how_to_leave(mode).into()))
    }

    pub(super) fn set_preset(&mut self, typed: &str) -> Result<(), String> {
        let (config, typed) = (self.settings(), trimmed(typed));
        let names = config.preset_names();
        let found = names
            .iter()
            .find(|name| **name == typed)
            .or_else(|| names.iter().find(|it| it.eq_ignore_ascii_case(typed)));
        let name = found
            .ok_or_else(|| format!("Nothing changed: {}", suggest::unknown("preset", typed, &names)))?
            .to_string();
        self.may_withdraw(|mode| !config.preset_modes(&name).unwrap_or_default().contains(&mode))?;
        self.notify(Level::Info, &format!("Preset {}.", self.describe_preset(&name)));
        self.state.choices.preset = Some(name);
        Ok(())
    }

    fn describe_preset(&self, name: &str) -> String {
        let modes: Vec<&str> =
            self.settings().preset_modes(name).unwrap_or_default().iter().map(|it| it.as_str()).collect();
        format!("{name}: {}", if modes.is_empty() { "no modes".into() } else { modes.join(", ") })
    }

    pub(super) fn pick_preset(&mut self) {
        let choices = self
            .settings()
            .preset_names()
            .into_iter()
            .map(|name| (name.to_owned(), self.describe_preset(name)));
        self.pick(
            "Which modes are available?",
            self.preset().to_owned(),
            choices.collect(),
            Purpose::PickPreset,
        );
    }

    pub(super) fn pick_permission(&mut self) {
        let choices =
            SandboxMode::ALL.iter().map(|preset| (preset.to_string(), describe_permission(*preset)));
        let current = self.permission().0.to_string();
        self.pick(
            "What may the agent do without asking?",
            current,
            choices.collect(),
            Purpose::PickPermission,
        );
    }

    fn pick(&mut self, title: &str, current: String, choices: Vec<(String, String)>, purpose: Purpose) {
        let body = format!("Now: {current}");
        if !self.can_ask() {
            let labels: Vec<&str> = choices.iter().map(|(_, label)| label.as_str()).collect();
            return self.notify(Level::Info, &format!("{body}\n{}", labels.join("\n")));
        }
        let options = choices.into_iter().map(|(id, label)| option(id, label, Role::Neutral)).collect();
        self.open_request(Request::new(RequestKind::Picker, title, &body, options), purpose);
    }

    pub(super) fn set_permission(&mut self, preset: SandboxMode) {
        self.state.choices.permission = Some(preset);
        let level = if preset == SandboxMode::DangerFullAccess { Level::Warning } else { Level::Info };
        self.notify(level, &format!("Permission {}.", describe_permission(preset)));
    }

    pub(super) fn show_settings(&mut self) {
        let lines: Vec<String> =
            Setting::ALL.iter().map(|key| format!("{key} = {}", self.setting(*key))).collect();
        self.notify(Level::Info, &lines.join("\n"));
    }

    pub(super) fn set_setting(&mut self, key: Setting, value: bool) -> Result<(), String> {
        self.may_withdraw(|mode| !value && mode == mode_of(key))?;
        *match key {
            Setting::PlanEnabled => &mut self.state.choices.plan_enabled,
            Setting::GoalEnabled => &mut self.state.choices.goal_enabled,
        } = Some(value);
        self.notify(Level::Info, &format!("{key} = {value}"));
        Ok(())
    }

    pub(super) fn toggle_vibe(&mut self) -> Result<(), String> {
        if !self.state.vibe {
            self.may_enter(Mode::Vibe)?;
            self.state.vibe = true;
            self.notify(
                Level::Info,
                "Vibe mode is on: the agent directs workers, and changes nothing itself.",
            );
            self.steer(prompt!("context.vibe"));
            return Ok(());
        }
        self.state.vibe = false;
        self.cancel_requests(|open| open.request.agent.is_some(), prompt!("workers_stopped"));
        let call_id = format!("veyyon-workers-{}", self.state.next_serial());
        // Nothing waits for the report, but the host may send one.
        self.state.settled_calls.push(Fingerprint::of(&call_id));
        self.effects.push(Effect::Perform {
            call_id,
            action: Action::StopWorkers {},
            sandbox: self.permission().0,
        });
        self.notify(Level::Info, "Vibe mode is off, and its workers are being stopped.");
        self.steer(prompt!("steer.vibe_off"));
        Ok(())
    }
}

fn mode_of(key: Setting) -> Mode {
    match key {
        Setting::PlanEnabled => Mode::Plan,
        Setting::GoalEnabled => Mode::Goal,
    }
}

pub(super) fn how_to_leave(mode: Mode) -> &'static str {
    match mode {
        Mode::Plan => "Plan mode is on. Leave it with /plan off first.",
        Mode::Vibe => "Vibe mode is on. Leave it with /vibe first.",
        Mode::Goal | Mode::Normal => "A goal is active. Use /goal pause or /goal drop first.",
    }
}

fn describe_permission(preset: SandboxMode) -> String {
    let meaning = match preset {
        SandboxMode::ReadOnly => "reads run, and everything else asks",
        SandboxMode::WorkspaceWrite => "reads and writes in the workspace run, and the rest asks",
        SandboxMode::DangerFullAccess => "everything runs, and nothing asks (yolo)",
    };
    format!("{preset}: {meaning}")
}
