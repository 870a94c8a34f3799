//! Calls that change nothing.

use std::mem::MaybeUninit;

use veyyon_platform::{ContextSlots, commands, nearest_command, parse_token_count, printable};

use crate::session::live;
use crate::status::guard;
use crate::{veyyon_session, veyyon_status, veyyon_str, veyyon_text};

/// A `SessionView` as JSON: enough to redraw a UI from nothing. Its `goal` holds the goal card.
#[unsafe(no_mangle)]
pub extern "C" fn veyyon_view(
    session: Option<&veyyon_session>,
    out: Option<&mut MaybeUninit<veyyon_text>>,
) -> veyyon_status {
    guard(out, || Ok(veyyon_text::json(&live(session)?.view())))
}

/// The plain text to add to the system prompt. Read it before each model request.
#[unsafe(no_mangle)]
pub extern "C" fn veyyon_context(
    session: Option<&veyyon_session>,
    out: Option<&mut MaybeUninit<veyyon_text>>,
) -> veyyon_status {
    guard(out, || Ok(veyyon_text::new(live(session)?.context())))
}

/// Veyyon's own tools now on offer, as a JSON array of `ToolSchema`. Read it before each model request.
#[unsafe(no_mangle)]
pub extern "C" fn veyyon_tools(
    session: Option<&veyyon_session>,
    out: Option<&mut MaybeUninit<veyyon_text>>,
) -> veyyon_status {
    guard(out, || Ok(veyyon_text::json(&live(session)?.tools())))
}

/// The session's state, for `veyyon_session_restore`.
#[unsafe(no_mangle)]
pub extern "C" fn veyyon_snapshot(
    session: Option<&veyyon_session>,
    out: Option<&mut MaybeUninit<veyyon_text>>,
) -> veyyon_status {
    guard(out, || Ok(veyyon_text::new(live(session)?.snapshot())))
}

/// Takes `ContextSlots` as JSON, and gives a `ContextPlan` as JSON: what to keep and when to compact.
/// `window` points to the model's window in tokens, or is null for the config's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn veyyon_assemble(
    session: Option<&veyyon_session>,
    slots: veyyon_str,
    window: Option<&u64>,
    out: Option<&mut MaybeUninit<veyyon_text>>,
) -> veyyon_status {
    guard(out, || {
        let slots = ContextSlots::from_json(unsafe { slots.required("slots") }?)?;
        Ok(veyyon_text::json(&live(session)?.assemble(slots, window.copied())))
    })
}

/// The slash commands, as a JSON array of `CommandInfo`.
#[unsafe(no_mangle)]
pub extern "C" fn veyyon_commands(out: Option<&mut MaybeUninit<veyyon_text>>) -> veyyon_status {
    guard(out, || Ok(veyyon_text::json(&commands())))
}

/// The slash command that `typed` most resembles. `ptr` is null if none is close.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn veyyon_nearest_command(
    typed: veyyon_str,
    out: Option<&mut MaybeUninit<veyyon_text>>,
) -> veyyon_status {
    guard(out, || {
        Ok(nearest_command(unsafe { typed.required("typed") }?).map_or(veyyon_text::NONE, veyyon_text::new))
    })
}

/// Reads a count as people type it, such as "50k" or "1.5M".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn veyyon_parse_token_count(
    text: veyyon_str,
    out: Option<&mut MaybeUninit<u64>>,
) -> veyyon_status {
    guard(out, || Ok(parse_token_count(unsafe { text.required("text") }?)?))
}

/// The text with its control and bidirectional characters made visible, for a terminal.
/// Notices and requests already are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn veyyon_printable(
    text: veyyon_str,
    out: Option<&mut MaybeUninit<veyyon_text>>,
) -> veyyon_status {
    guard(out, || Ok(veyyon_text::new(printable(unsafe { text.required("text") }?).into_owned())))
}
