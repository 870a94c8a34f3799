//! Applying inputs: any of them as JSON, and the frequent ones as plain arguments.

use std::mem::MaybeUninit;

use veyyon_platform::{Error, Input, Session, Usage};

use crate::session::live;
use crate::status::{Failure, guard};
use crate::text::to_json;
use crate::{veyyon_session, veyyon_status, veyyon_str, veyyon_text};

/// As `now_ms`: read the system clock. Any other value is a time in milliseconds.
pub const VEYYON_NOW: u64 = u64::MAX;

/// What `veyyon_apply` does, for Rust callers such as a fuzzer.
pub fn apply_json(session: &Session, now_ms: Option<u64>, input: &str) -> Result<String, Error> {
    Ok(to_json(&session.apply(now_ms, Input::from_json(input)?)?))
}

fn time(now_ms: u64) -> Option<u64> {
    (now_ms != VEYYON_NOW).then_some(now_ms)
}

fn apply(session: Option<&veyyon_session>, now_ms: u64, input: Input) -> Result<veyyon_text, Failure> {
    Ok(veyyon_text::json(&live(session)?.apply(time(now_ms), input)?))
}

/// Applies one `Input`, such as `{"type":"user_input","text":"/plan"}`.
/// Gives a JSON array of `Effect`, to be handled in order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn veyyon_apply(
    session: Option<&veyyon_session>,
    now_ms: u64,
    input: veyyon_str,
    out: Option<&mut MaybeUninit<veyyon_text>>,
) -> veyyon_status {
    guard(out, || {
        let input = unsafe { input.required("input") }?;
        Ok(veyyon_text::new(apply_json(live(session)?, time(now_ms), input)?))
    })
}

/// Applies `tokens_used`, and gives its effects. `input` excludes cached tokens. `response_id` is optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn veyyon_tokens_used(
    session: Option<&veyyon_session>,
    now_ms: u64,
    input: u64,
    output: u64,
    cache_read: u64,
    cache_write: u64,
    response_id: veyyon_str,
    out: Option<&mut MaybeUninit<veyyon_text>>,
) -> veyyon_status {
    guard(out, || {
        let usage = Usage { input, output, cache_read, cache_write };
        let response_id = unsafe { response_id.optional("response_id") }?.map(Into::into);
        apply(session, now_ms, Input::TokensUsed { usage, response_id })
    })
}

/// Applies `tokens_used` from a provider's own JSON `report`, or a whole response that holds one, and gives
/// its effects. `format` is a `UsageFormat`, such as "anthropic". `response_id` is optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn veyyon_tokens_reported(
    session: Option<&veyyon_session>,
    now_ms: u64,
    format: veyyon_str,
    report: veyyon_str,
    response_id: veyyon_str,
    out: Option<&mut MaybeUninit<veyyon_text>>,
) -> veyyon_status {
    guard(out, || {
        let format = unsafe { format.required("format") }?.parse()?;
        let usage = Usage::from_json(format, unsafe { report.required("report") }?)?;
        let response_id = unsafe { response_id.optional("response_id") }?.map(Into::into);
        apply(session, now_ms, Input::TokensUsed { usage, response_id })
    })
}

/// Applies `tool_requested`, and gives its effects. `args` is the model's JSON text. `agent` is optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn veyyon_tool_requested(
    session: Option<&veyyon_session>,
    now_ms: u64,
    call_id: veyyon_str,
    name: veyyon_str,
    args: veyyon_str,
    agent: veyyon_str,
    out: Option<&mut MaybeUninit<veyyon_text>>,
) -> veyyon_status {
    guard(out, || {
        let input = Input::ToolRequested {
            call_id: unsafe { call_id.required("call_id") }?.into(),
            name: unsafe { name.required("name") }?.into(),
            args: unsafe { args.required("args") }?.into(),
            agent: unsafe { agent.optional("agent") }?.map(Into::into),
        };
        apply(session, now_ms, input)
    })
}

/// Applies `tool_finished`, and gives its effects. `output` is optional. Since tools print anything, it may
/// hold any bytes: those that are not UTF-8 become U+FFFD.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn veyyon_tool_finished(
    session: Option<&veyyon_session>,
    now_ms: u64,
    call_id: veyyon_str,
    ok: bool,
    output: veyyon_str,
    out: Option<&mut MaybeUninit<veyyon_text>>,
) -> veyyon_status {
    guard(out, || {
        let call_id = unsafe { call_id.required("call_id") }?.into();
        let output = if output.len == 0 { &[] } else { unsafe { output.bytes("output") }? };
        // Strict decoding is several times as fast as lossy decoding on text that is valid.
        let output =
            str::from_utf8(output).map_or_else(|_| String::from_utf8_lossy(output), Into::into).into_owned();
        apply(session, now_ms, Input::ToolFinished { call_id, ok, output })
    })
}
