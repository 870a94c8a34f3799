//! A session that any thread may use, with a clock and, if it was opened from one, a file.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use veyyon_core::{
    ContextPlan, ContextSlots, Effect, Error, Input, Level, LoadedConfig, Moment, Result, SessionView,
    ToolSchema, Verdict,
};

use crate::file::SessionFile;

/// The core's session behind a lock. Every binding wraps this.
pub struct Session(Mutex<Inner>);

struct Inner {
    core: veyyon_core::Session,
    file: Option<Box<SessionFile>>,
    is_closed: bool,
    /// The effects of opening, which no call has returned yet.
    undelivered: Vec<Effect>,
    /// The state that they led to. It is stored only with the first input, so that a session which is opened and
    /// closed again loses none of them.
    reopened: Option<Box<veyyon_core::Session>>,
}

impl Session {
    /// A new session, in memory.
    pub fn new(config: &LoadedConfig) -> Self {
        Self::wrap(veyyon_core::Session::new(config))
    }

    /// The session that made the snapshot, exactly, in memory.
    pub fn restore(snapshot: &str, config: &LoadedConfig) -> Result<Self> {
        veyyon_core::Session::restore(snapshot, config).map(Self::wrap)
    }

    /// Opens the session kept in this file, or starts one there.
    ///
    /// An existing session gets `reopened`. The effects of that, and a notice if a torn last line was dropped, come
    /// first in the result of the next `apply`; `tick` collects them.
    pub fn open(path: impl AsRef<Path>, config: &LoadedConfig) -> Result<Self> {
        let (file, core, found) = SessionFile::open(path.as_ref(), config)?;
        let mut inner = Inner { file: Some(Box::new(file)), ..Inner::new(core) };
        if found.had_torn_line {
            let text = "The session file's last entry was cut off, as when a process is killed, and has been dropped.";
            inner.undelivered.push(Effect::Notice { level: Level::Warning, text: text.into() });
        }
        if found.existed {
            // Time zero is clamped to the last input's, which leaves the clock to the host.
            inner.undelivered.extend(inner.core.apply(0, Input::Reopened {})?);
            inner.reopened = Some(Box::new(inner.core.clone()));
        }
        Ok(Self(Mutex::new(inner)))
    }

    fn wrap(core: veyyon_core::Session) -> Self {
        Self(Mutex::new(Inner::new(core)))
    }

    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes one input at that time, or now by the system clock. A session file is written before this returns.
    pub fn apply(&self, now_ms: Option<u64>, input: Input) -> Result<Vec<Effect>> {
        // A panic may have left an input half applied, and nothing may be decided from that.
        let broken = |_| Error::Storage {
            message: "The session met an internal error. Restore or open it again.".into(),
        };
        self.0.lock().map_err(broken)?.apply(now_ms.map_or_else(crate::now, Moment::from), input)
    }

    /// Releases the session file. Queries still work, and inputs are refused.
    pub fn close(&self) {
        let mut inner = self.lock();
        (inner.file, inner.is_closed) = (None, true);
    }

    /// Enough to redraw a UI from nothing.
    pub fn view(&self) -> SessionView {
        self.lock().core.view()
    }

    /// The text to add to the model's instructions.
    pub fn context(&self) -> String {
        self.lock().core.context()
    }

    /// Veyyon's own tools that are now on offer.
    pub fn tools(&self) -> Vec<ToolSchema> {
        self.lock().core.tools()
    }

    /// What the gate would do with this call now. `args` is JSON text, and `agent` names a subagent.
    pub fn check(&self, name: &str, args: &str, agent: Option<&str>) -> Verdict {
        self.lock().core.check(name, args, agent)
    }

    /// What the gate would do with this shell command now.
    pub fn check_command(&self, command: &str) -> Verdict {
        self.lock().core.check_command(command)
    }

    /// Says what to keep of a model request with these sizes.
    pub fn assemble(&self, sizes: ContextSlots, window: Option<u64>) -> ContextPlan {
        self.lock().core.assemble(sizes, window)
    }

    /// The whole state as JSON.
    pub fn snapshot(&self) -> String {
        self.lock().core.snapshot()
    }

    pub fn config(&self) -> LoadedConfig {
        self.lock().core.config().clone()
    }
}

impl Inner {
    fn new(core: veyyon_core::Session) -> Self {
        Self { core, file: None, is_closed: false, undelivered: Vec::new(), reopened: None }
    }

    fn store(&mut self) -> Result<()> {
        let Some(file) = &mut self.file else { return Ok(()) };
        let reopened = self.reopened.as_deref();
        let stored = reopened.into_iter().chain([&self.core]).try_for_each(|state| file.record(state));
        match stored {
            Ok(()) => self.reopened = None,
            // What is not on disk did not happen.
            Err(_) => self.core = reopened.unwrap_or(file.stored()).clone(),
        }
        stored
    }
    fn apply(&mut self, now: Moment, input: Input) -> Result<Vec<Effect>> {
        if self.is_closed {
            return Err(Error::Storage { message: "The session is closed.".into() });
        }
        let mut effects = self.core.apply(now, input)?;
        self.store()?;
        if !self.undelivered.is_empty() {
            effects.splice(..0, self.undelivered.drain(..));
        }
        Ok(effects)
    }
}
