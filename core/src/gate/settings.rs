//! The starting preset, and Claude Code's ways of choosing it.

use super::policy_of;
use crate::{ApprovalPolicy, Error, PermissionsConfig, Result, SandboxMode, suggest};

const MODES: [&str; 8] =
    ["default", "manual", "acceptEdits", "plan", "auto", "delegate", "dontAsk", "bypassPermissions"];

pub(super) fn starting_permission(chosen: &PermissionsConfig) -> (SandboxMode, ApprovalPolicy) {
    let mode = chosen.default_mode.as_deref().filter(|_| chosen.preset.is_none());
    let preset = chosen.preset.unwrap_or(match mode {
        None | Some("acceptEdits" | "auto") => SandboxMode::WorkspaceWrite,
        Some("bypassPermissions") if chosen.disable_bypass_permissions_mode.is_none() => {
            SandboxMode::DangerFullAccess
        }
        Some(_) => SandboxMode::ReadOnly,
    });
    let never_asks = chosen.deny_instead_of_prompting || mode == Some("dontAsk");
    let policy = if never_asks { ApprovalPolicy::Never } else { policy_of(preset) };
    (chosen.sandbox.unwrap_or(preset), chosen.policy.unwrap_or(policy))
}

/// Names the settings that cannot be honoured.
pub(super) fn check(chosen: &PermissionsConfig, warnings: &mut Vec<String>) -> Result<()> {
    match chosen.default_mode.as_deref() {
        Some(mode) if !MODES.contains(&mode) => {
            let fault = suggest::unknown("value", mode, &MODES);
            return Err(Error::config(format!("config: permissions.defaultMode: {fault}")));
        }
        Some(mode @ ("plan" | "auto" | "delegate")) => warnings.push(format!(
            "permissions.defaultMode: a session cannot start in `{mode}`, so it starts under the {} preset.",
            starting_permission(chosen).0
        )),
        _ => {}
    }
    if chosen.disable_bypass_permissions_mode.is_some() {
        let warning = "permissions.disableBypassPermissionsMode: the user can still choose danger-full-access \
                       with /permission.";
        warnings.push(warning.into());
    }
    Ok(())
}
