//! Making and freeing sessions.

use std::mem::MaybeUninit;

use veyyon_platform::Session;

use crate::config::loaded;
use crate::status::{Failure, guard};
use crate::{veyyon_config, veyyon_status, veyyon_str};

/// One conversation's goal, plan and permissions.
pub struct veyyon_session(Session);

pub(crate) fn live(session: Option<&veyyon_session>) -> Result<&Session, Failure> {
    Ok(&session.ok_or_else(|| Failure::null("session"))?.0)
}

/// Starts a session in memory.
#[unsafe(no_mangle)]
pub extern "C" fn veyyon_session_new(
    config: Option<&veyyon_config>,
    out: Option<&mut MaybeUninit<Box<veyyon_session>>>,
) -> veyyon_status {
    guard(out, || Ok(Box::new(veyyon_session(Session::new(loaded(config)?)))))
}

/// Opens or creates the session file at `path`, and locks it until the session is freed.
/// The effects of opening come first among the next input's: apply `{"type":"tick"}` to collect them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn veyyon_session_open(
    path: veyyon_str,
    config: Option<&veyyon_config>,
    out: Option<&mut MaybeUninit<Box<veyyon_session>>>,
) -> veyyon_status {
    guard(out, || {
        Ok(Box::new(veyyon_session(Session::open(unsafe { path.required("path") }?, loaded(config)?)?)))
    })
}

/// Continues in memory from the text of `veyyon_snapshot`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn veyyon_session_restore(
    snapshot: veyyon_str,
    config: Option<&veyyon_config>,
    out: Option<&mut MaybeUninit<Box<veyyon_session>>>,
) -> veyyon_status {
    guard(out, || {
        let snapshot = unsafe { snapshot.required("snapshot") }?;
        Ok(Box::new(veyyon_session(Session::restore(snapshot, loaded(config)?)?)))
    })
}

/// Frees the session and releases its file. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn veyyon_session_free(session: Option<Box<veyyon_session>>) {
    drop(session);
}
