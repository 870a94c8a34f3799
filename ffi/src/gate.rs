//! Verdicts, with no JSON to read.

use std::mem::MaybeUninit;

use veyyon_platform::{Decision, Verdict};

use crate::session::live;
use crate::status::guard;
use crate::{veyyon_session, veyyon_status, veyyon_str, veyyon_text, veyyon_text_free};

/// `VEYYON_DENY`, `VEYYON_ASK` or `VEYYON_ALLOW`.
pub type veyyon_decision = i32;

/// The call must not run. It is zero, so a zeroed verdict that a failed call left alone denies.
pub const VEYYON_DENY: veyyon_decision = 0;
/// The call needs the user's approval.
pub const VEYYON_ASK: veyyon_decision = 1;
/// The call may run.
pub const VEYYON_ALLOW: veyyon_decision = 2;

/// What the gate would do with a call, and why. You own it, until `veyyon_verdict_free`.
#[repr(C)]
pub struct veyyon_verdict {
    pub decision: veyyon_decision,
    /// One sentence.
    pub reason: veyyon_text,
    /// The rule or grant that decided. `ptr` is null if none did.
    pub rule: veyyon_text,
}

impl From<Verdict> for veyyon_verdict {
    fn from(Verdict { decision, reason, rule }: Verdict) -> Self {
        let decision = match decision {
            Decision::Deny => VEYYON_DENY,
            Decision::Ask => VEYYON_ASK,
            Decision::Allow => VEYYON_ALLOW,
        };
        Self {
            decision,
            reason: veyyon_text::new(reason),
            rule: rule.map_or(veyyon_text::NONE, veyyon_text::new),
        }
    }
}

/// A dry run of the gate on a tool call. `args` is JSON text. `agent` is optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn veyyon_check(
    session: Option<&veyyon_session>,
    name: veyyon_str,
    args: veyyon_str,
    agent: veyyon_str,
    out: Option<&mut MaybeUninit<veyyon_verdict>>,
) -> veyyon_status {
    guard(out, || {
        let (name, args, agent) =
            unsafe { (name.required("name")?, args.required("args")?, agent.optional("agent")?) };
        Ok(live(session)?.check(name, args, agent).into())
    })
}

/// A dry run of the gate on a shell command.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn veyyon_check_command(
    session: Option<&veyyon_session>,
    command: veyyon_str,
    out: Option<&mut MaybeUninit<veyyon_verdict>>,
) -> veyyon_status {
    guard(out, || Ok(live(session)?.check_command(unsafe { command.required("command") }?).into()))
}

/// Frees the verdict's texts and zeroes it. A null pointer or a zeroed verdict is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn veyyon_verdict_free(verdict: Option<&mut veyyon_verdict>) {
    let Some(verdict) = verdict else { return };
    verdict.decision = VEYYON_DENY;
    unsafe {
        veyyon_text_free(Some(&mut verdict.reason));
        veyyon_text_free(Some(&mut verdict.rule));
    }
}
