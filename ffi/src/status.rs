//! How a failure reaches C: a number, and a message kept for the calling thread.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

use veyyon_platform::Error;

/// `VEYYON_OK` or a `VEYYON_ERROR_*`. The numbers never change, and later releases may add more.
pub type veyyon_status = i32;

/// The call succeeded.
pub const VEYYON_OK: veyyon_status = 0;
/// A required pointer is null.
pub const VEYYON_ERROR_NULL: veyyon_status = 1;
/// A string is not UTF-8.
pub const VEYYON_ERROR_UTF8: veyyon_status = 2;
/// The config has bad JSON, an unknown key, a wrong value or a rule that cannot be honoured.
pub const VEYYON_ERROR_CONFIG: veyyon_status = 3;
/// An input has bad JSON, an unknown key or a wrong value.
pub const VEYYON_ERROR_INPUT: veyyon_status = 4;
/// An input names a turn, call, request or option that was never issued.
pub const VEYYON_ERROR_UNKNOWN_ID: veyyon_status = 5;
/// An input is past a stated limit.
pub const VEYYON_ERROR_LIMIT: veyyon_status = 6;
/// A snapshot or a session file is damaged.
pub const VEYYON_ERROR_SNAPSHOT: veyyon_status = 7;
/// A snapshot or a session file comes from a newer release.
pub const VEYYON_ERROR_NEWER_VERSION: veyyon_status = 8;
/// A file could not be read or written.
pub const VEYYON_ERROR_STORAGE: veyyon_status = 9;
/// Another writer holds the session file.
pub const VEYYON_ERROR_LOCKED: veyyon_status = 10;
/// A bug in Veyyon. Free the session, and open or restore it again.
pub const VEYYON_ERROR_INTERNAL: veyyon_status = 11;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// Why this thread's latest failed call failed, or "" if none has.
/// It is valid until another call fails on this thread. Do not free it.
#[unsafe(no_mangle)]
pub extern "C" fn veyyon_last_error() -> *const c_char {
    // An `atexit` handler runs after the thread's storage is gone.
    LAST_ERROR.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

pub(crate) struct Failure {
    pub status: veyyon_status,
    pub message: String,
}

impl Failure {
    pub fn null(name: &str) -> Self {
        Self { status: VEYYON_ERROR_NULL, message: format!("`{name}` is null") }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::Config { .. } => VEYYON_ERROR_CONFIG,
            Error::Input { .. } => VEYYON_ERROR_INPUT,
            Error::UnknownId { .. } => VEYYON_ERROR_UNKNOWN_ID,
            Error::Limit { .. } => VEYYON_ERROR_LIMIT,
            Error::Snapshot { .. } => VEYYON_ERROR_SNAPSHOT,
            Error::NewerVersion { .. } => VEYYON_ERROR_NEWER_VERSION,
            Error::Storage { .. } => VEYYON_ERROR_STORAGE,
            Error::Locked { .. } => VEYYON_ERROR_LOCKED,
        };
        Self { status, message: error.to_string() }
    }
}

/// The one way out of the library: runs `work`, stops any panic, and writes `out` only on success.
pub(crate) fn guard<T>(
    out: Option<&mut MaybeUninit<T>>,
    work: impl FnOnce() -> Result<T, Failure>,
) -> veyyon_status {
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        // Checked first, since the effects of an input must not be lost.
        let out = out.ok_or_else(|| Failure::null("out"))?;
        out.write(work()?);
        Ok(())
    }));
    let failure = match outcome {
        Ok(Ok(())) => return VEYYON_OK,
        Ok(Err(failure)) => failure,
        Err(panic) => {
            let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
            let message = format!("a bug in Veyyon: {}", cause.unwrap_or("it panicked"));
            Failure { status: VEYYON_ERROR_INTERNAL, message }
        }
    };
    let message = CString::new(failure.message.replace('\0', "\\0")).unwrap_or_default();
    let _ = LAST_ERROR.try_with(|last| last.replace(message));
    failure.status
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_and_leaves_the_output_alone() {
        let mut out = MaybeUninit::new(7);
        assert_eq!(guard(Some(&mut out), || panic!("planted")), VEYYON_ERROR_INTERNAL);
        assert_eq!(unsafe { out.assume_init() }, 7);
        assert_eq!(unsafe { std::ffi::CStr::from_ptr(veyyon_last_error()) }, c"a bug in Veyyon: planted");
    }
}
