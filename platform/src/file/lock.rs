//! Keeps a session file to one writer.

use std::fs::{File, TryLockError};

/// It is held on a file beside the session's, which stays the same when that one is replaced, and leaves it readable
/// on Windows.
pub(super) struct Lock {
    pub file: File,
    /// A forked child shares the lock without owning it.
    owner: u32,
}

impl Lock {
    pub fn take(file: File) -> Result<Self, TryLockError> {
        file.try_lock()?;
        Ok(Self { file, owner: std::process::id() })
    }

    pub fn is_ours(&self) -> bool {
        self.owner == std::process::id()
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while any child, even one about to run a tool, holds a copy of the descriptor.
        if self.is_ours() {
            let _ = self.file.unlock();
        }
    }
}
