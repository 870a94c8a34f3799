//! The objects and functions of the Swift package. Its records and enums are the core's own.
//!
//! Whatever runs the core returns a `Result`, since uniffi turns a panic into a Swift error only in a
//! function that throws, and otherwise stops the app.

use std::sync::Arc;

use veyyon_platform::{
    self as platform, CommandInfo, Config, ContextPlan, ContextSlots, Effect, Error, Input, Program,
    SessionView, ToolSchema, Usage, UsageFormat, Verdict,
};

uniffi::setup_scaffolding!();

/// A checked and compiled config. Any number of sessions can share one.
#[derive(uniffi::Object)]
pub struct LoadedConfig(platform::LoadedConfig);

#[uniffi::export]
impl LoadedConfig {
    #[uniffi::constructor]
    pub fn new(config: Config) -> Result<Self, Error> {
        platform::load(config).map(Self)
    }

    /// The config as it was loaded, with the workspace and home filled in.
    pub fn config(&self) -> Config {
        self.0.config().clone()
    }

    /// What loaded but has no effect. A session also gives these as notices.
    pub fn warnings(&self) -> Vec<String> {
        self.0.warnings().to_vec()
    }
}

/// One conversation's goal, plan and permissions. It locks inside, so any thread may use it.
#[derive(uniffi::Object)]
pub struct VeyyonSession(platform::Session);

#[uniffi::export]
impl VeyyonSession {
    /// Starts a session in memory.
    #[uniffi::constructor]
    pub fn new(config: &LoadedConfig) -> Result<Self, Error> {
        Ok(Self(platform::Session::new(&config.0)))
    }

    /// Opens or creates a session file, and locks it. The effects of opening come first among the next
    /// input's: call `tick` to collect them.
    #[uniffi::constructor]
    pub fn open(path: &str, config: &LoadedConfig) -> Result<Self, Error> {
        platform::Session::open(path, &config.0).map(Self)
    }

    /// Continues in memory from the text of `snapshot`.
    #[uniffi::constructor]
    pub fn restore(snapshot: &str, config: &LoadedConfig) -> Result<Self, Error> {
        platform::Session::restore(snapshot, &config.0).map(Self)
    }

    /// Applies one input, at `nowMs` or else by the system clock. Handle the effects in order.
    #[uniffi::method(default(now_ms = None))]
    pub fn apply(&self, input: Input, now_ms: Option<u64>) -> Result<Vec<Effect>, Error> {
        self.0.apply(now_ms, input)
    }

    /// Enough to redraw a UI from nothing. Its `goal` holds the goal card.
    pub fn view(&self) -> Result<SessionView, Error> {
        Ok(self.0.view())
    }

    /// The text to add to the system prompt. Read it before each model request.
    pub fn context(&self) -> Result<String, Error> {
        Ok(self.0.context())
    }

    /// Veyyon's own tools now on offer. Read them before each model request.
    pub fn tools(&self) -> Result<Vec<ToolSchema>, Error> {
        Ok(self.0.tools())
    }

    /// The session's state, for `restore`.
    pub fn snapshot(&self) -> Result<String, Error> {
        Ok(self.0.snapshot())
    }

    /// A dry run of the gate on a tool call. `args` is JSON text.
    #[uniffi::method(default(agent = None))]
    pub fn check(&self, name: &str, args: &str, agent: Option<String>) -> Result<Verdict, Error> {
        Ok(self.0.check(name, args, agent.as_deref()))
    }

    /// A dry run of the gate on a shell command.
    pub fn check_command(&self, command: &str) -> Result<Verdict, Error> {
        Ok(self.0.check_command(command))
    }

    /// What to keep of each slot, and when to compact. `window` defaults to the config's.
    #[uniffi::method(default(window = None))]
    pub fn assemble(&self, slots: ContextSlots, window: Option<u64>) -> Result<ContextPlan, Error> {
        Ok(self.0.assemble(slots, window))
    }

    /// The config that the session runs under.
    pub fn config(&self) -> Arc<LoadedConfig> {
        Arc::new(LoadedConfig(self.0.config()))
    }

    /// Releases the session file now, and not when the last reference goes. Later inputs throw.
    pub fn close(&self) -> Result<(), Error> {
        self.0.close();
        Ok(())
    }
}

/// The same as `Config()`.
#[uniffi::export]
pub fn default_config() -> Config {
    Config::default()
}

/// What `Program { ... }` starts from.
#[uniffi::export]
pub fn default_program() -> Program {
    Program::default()
}

/// The same as `Config(json:)`.
#[uniffi::export]
pub fn parse_config(json: &str) -> Result<Config, Error> {
    Config::from_json(json)
}

/// The same as `Config(path:)`.
#[uniffi::export]
pub fn read_config(path: &str) -> Result<Config, Error> {
    platform::read_config(path)
}

/// The same as `Usage(format:json:)`.
#[uniffi::export]
pub fn parse_usage(format: UsageFormat, json: &str) -> Result<Usage, Error> {
    Usage::from_json(format, json)
}

/// The slash commands, for completion and help.
#[uniffi::export]
pub fn slash_commands() -> Vec<CommandInfo> {
    platform::commands()
}

/// The slash command that `typed` most resembles, if any is close.
#[uniffi::export]
pub fn nearest_command(typed: &str) -> Result<Option<String>, Error> {
    Ok(platform::nearest_command(typed))
}

/// Reads a count as people type it, such as `50k` or `1.5M`.
#[uniffi::export]
pub fn parse_token_count(text: &str) -> Result<u64, Error> {
    platform::parse_token_count(text)
}

/// The text with its control and bidirectional characters made visible. Notices and requests already are.
#[uniffi::export]
pub fn printable(text: &str) -> Result<String, Error> {
    Ok(platform::printable(text).into_owned())
}
