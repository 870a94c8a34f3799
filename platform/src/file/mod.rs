//! The session file: JSON Lines, appended to before effects are returned. `docs/storage.md` has the format.

mod edit;
mod entry;
mod lock;
mod read;

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;
use veyyon_core::{Error, LoadedConfig, Mode, Result, SNAPSHOT_VERSION, SandboxMode, Session};

use self::entry::{Entry, FORMAT, Header, Kind, Outgoing};
use self::lock::Lock;
use self::read::Fault;

/// A snapshot is appended once the changes since the last are larger than it, and than this. That bounds opening.
const CHANGE_BYTES_BEFORE_STATE: u64 = 16 << 10;
/// The file is rewritten without its superseded entries once it is this much larger than twice what must stay.
const SLACK_BYTES: u64 = 512 << 10;

pub(crate) struct SessionFile {
    path: PathBuf,
    file: File,
    lock: Lock,
    length: u64,
    /// A failed write may have left bytes past `length`.
    has_debris: bool,
    trim_at: u64,
    bytes_since_state: u64,
    seq: u64,
    /// What the file holds.
    stored: Session,
    /// The size of the last snapshot.
    state_bytes: u64,
}

/// What opening found.
#[derive(Default)]
pub(crate) struct Found {
    pub existed: bool,
    pub had_torn_line: bool,
}

impl SessionFile {
    pub fn open(path: &Path, config: &LoadedConfig) -> Result<(Self, Session, Found)> {
        let failed = |error| storage_error(path, error);
        let path = locate(path).map_err(failed)?;
        let lock = take_lock(&path)?;
        let mut file = private().create(true).truncate(false).open(&path).map_err(failed)?;
        let damaged = |problem: &str| Error::Snapshot {
            message: format!(
                "The session file {} is damaged, and was left as it is: {problem}.",
                path.display()
            ),
        };
        let contents = match file.metadata().map_err(failed)?.len() {
            0 => None,
            _ => Some(read::contents(&mut file).map_err(|fault| match fault {
                Fault::Io(error) => failed(error),
                Fault::Damaged(problem) => damaged(&problem),
                Fault::Version(error) => error,
            })?),
        };
        let config = &config.protecting(&path.to_string_lossy());
        let session = match &contents {
            Some(contents) => Session::restore(&contents.snapshot, config)?,
            None => Session::new(config),
        };
        let mut opened = Self {
            path,
            file,
            lock,
            length: 0,
            has_debris: false,
            trim_at: 0,
            bytes_since_state: 0,
            seq: 0,
            stored: session.clone(),
            state_bytes: contents.as_ref().map_or(0, |contents| contents.snapshot.len() as u64),
        };
        let Some(contents) = contents else {
            opened.rewrite().map_err(failed)?;
            return Ok((opened, session, Found::default()));
        };
        // A copy, or a file from a backup, may be readable by others. Only its owner can change that.
        #[cfg(unix)]
        let _ = opened.file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600));
        // Changes are found against the state as this release writes it, which the file may spell otherwise.
        // So a snapshot comes before the next one.
        (opened.length, opened.seq, opened.bytes_since_state) = (contents.length, contents.seq, u64::MAX);
        (opened.has_debris, opened.trim_at) = (true, SLACK_BYTES + 2 * opened.state_bytes);
        opened.append(if contents.lacks_newline { b"\n" } else { b"" }, false).map_err(failed)?;
        Ok((opened, session, Found { existed: true, had_torn_line: contents.has_torn_line }))
    }

    /// The state that the file holds.
    pub fn stored(&self) -> &Session {
        &self.stored
    }

    /// Brings the file up to date with the session. After an error it holds what it held before.
    pub fn record(&mut self, session: &Session) -> Result<()> {
        if !self.lock.is_ours() {
            return Err(locked(&self.path));
        }
        if is_deleted(&self.file) {
            self.create_again()?;
        }
        self.try_record(session).map_err(|error| storage_error(&self.path, error))
    }

    /// After `git clean`, say, entries would go to a file that nobody can open.
    fn create_again(&mut self) -> Result<()> {
        let path = self.path.clone();
        let failed = |error| storage_error(&path, error);
        locate(&path).map_err(failed)?;
        if is_deleted(&self.lock.file) {
            self.lock = take_lock(&path)?;
        }
        match path.metadata().map_err(failed)?.len() {
            0 => self.rewrite().map_err(failed),
            _ => Err(failed(io::Error::other("another file took its place while it was open"))),
        }
    }

    fn try_record(&mut self, session: &Session) -> io::Result<()> {
        let changes = session.changes_since(&self.stored);
        if changes.is_empty() {
            return Ok(());
        }
        // Upkeep comes before the entry, so that its failure is this input's, and so that a torn last line never
        // takes the only snapshot with it.
        if self.bytes_since_state > CHANGE_BYTES_BEFORE_STATE.max(self.state_bytes) {
            if self.length > self.trim_at {
                self.rewrite()?;
            } else {
                let line = self.state_line()?;
                self.append(&line, false)?;
                (self.seq, self.bytes_since_state) = (self.seq + 1, 0);
            }
        }
        let mut entry =
            Outgoing { edits: edit::from_changes(&changes)?, ..Entry::new(Kind::Change, self.seq + 1) };
        let modes = modes_of(session);
        if modes != modes_of(&self.stored) {
            (entry.kind, entry.at_ms) = (Kind::Mode, Some(session.now_ms()));
            (entry.mode, entry.permission) = (Some(modes.0), Some(modes.1));
        }
        let mut line = Vec::new();
        entry.push_line(&mut line)?;
        // Any write survives a killed process. A change of mode should survive a power cut too.
        self.append(&line, entry.kind == Kind::Mode)?;
        (self.seq, self.bytes_since_state) = (self.seq + 1, self.bytes_since_state + line.len() as u64);
        self.stored = session.clone();
        Ok(())
    }

    fn state_line(&mut self) -> io::Result<Vec<u8>> {
        let (snapshot, mut line) = (self.stored.snapshot(), Vec::new());
        self.state_bytes = snapshot.len() as u64;
        let state = Some(serde_json::from_str(&snapshot)?);
        Outgoing { state, ..Entry::new(Kind::State, self.seq + 1) }.push_line(&mut line)?;
        Ok(line)
    }

    fn append(&mut self, line: &[u8], sync: bool) -> io::Result<()> {
        self.clear_debris()?;
        let written =
            self.file.write_all(line).and_then(|()| if sync { self.file.sync_data() } else { Ok(()) });
        if written.is_ok() {
            self.length += line.len() as u64;
        } else {
            // If this fails too, the next append tries again.
            self.has_debris = true;
            let _ = self.clear_debris();
        }
        written
    }

    fn clear_debris(&mut self) -> io::Result<()> {
        if self.has_debris {
            if self.file.metadata()?.len() != self.length {
                self.file.set_len(self.length)?;
            }
            self.file.seek(SeekFrom::Start(self.length))?;
            self.has_debris = false;
        }
        Ok(())
    }

    /// Replaces the file, in one step, with its header, its record of modes and the present state.
    fn rewrite(&mut self) -> io::Result<()> {
        let mut bytes =
            serde_json::to_vec(&Header { format: FORMAT.into(), version: SNAPSHOT_VERSION.into() })?;
        bytes.push(b'\n');
        let old = fs::read(&self.path)?;
        for (_, line) in entry::lines(&old).filter(|(_, line)| Kind::Mode.starts(line)) {
            match serde_json::from_slice::<Entry<IgnoredAny>>(line) {
                Ok(Entry { kind, seq, at_ms, mode, permission, .. }) if entry::is_intact(line) => {
                    Outgoing { at_ms, mode, permission, ..Entry::new(kind, seq) }.push_line(&mut bytes)?;
                }
                // Damage too far back for opening to see is neither sealed anew nor thrown away.
                _ => bytes.extend(line.iter().chain(b"\n")),
            }
        }
        bytes.extend(self.state_line()?);

        let temporary = beside(&self.path, ".new");
        let replace = || {
            let mut file = private().create(true).truncate(true).open(&temporary)?;
            file.write_all(&bytes)?;
            file.sync_data()?;
            fs::rename(&temporary, &self.path).map(|()| file)
        };
        self.file = replace().inspect_err(|_| drop(fs::remove_file(&temporary)))?;
        (self.length, self.has_debris) = (bytes.len() as u64, false);
        (self.seq, self.bytes_since_state, self.trim_at) = (self.seq + 1, 0, SLACK_BYTES + 2 * self.length);
        Ok(())
    }
}

fn modes_of(session: &Session) -> (Mode, SandboxMode) {
    (session.mode(), session.permission().0)
}

/// The file's real path, so that every name for it meets the same lock. Its folder is made if need be.
fn locate(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    if !path.try_exists()? {
        let mut folder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder.recursive(true).create(path.parent().unwrap_or(&path))?;
        private().create(true).truncate(false).open(&path)?;
    }
    // Replacing a device or a pipe by a new file would do harm.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    fs::canonicalize(path)
}

fn take_lock(path: &Path) -> Result<Lock> {
    let failed = |error| storage_error(path, error);
    let file = private().create(true).truncate(false).open(beside(path, ".lock")).map_err(failed)?;
    Lock::take(file).map_err(|error| match error {
        TryLockError::WouldBlock => locked(path),
        TryLockError::Error(error) => failed(error),
    })
}

#[cfg(unix)]
fn is_deleted(file: &File) -> bool {
    file.metadata().is_ok_and(|about| std::os::unix::fs::MetadataExt::nlink(&about) == 0)
}

#[cfg(not(unix))]
fn is_deleted(_file: &File) -> bool {
    false
}

fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).write(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = OsString::from(path);
    name.push(suffix);
    name.into()
}

fn locked(path: &Path) -> Error {
    Error::Locked {
        message: format!("The session file {} is locked: another writer has it open.", path.display()),
    }
}

fn storage_error(path: &Path, error: io::Error) -> Error {
    Error::Storage { message: format!("The session file {} cannot be used: {error}.", path.display()) }
}
