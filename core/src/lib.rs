//! Goals, plans and permissions for any LLM agent, with no I/O.
//!
//! A [`Session`] has one mutating call, [`Session::apply`]: a time and an [`Input`] go in, and every resulting
//! [`Effect`] comes out, in order. The host runs the model and the tools, and shows the UI. Most hosts want
//! `veyyon-platform`, which adds a clock, a lock, link resolution and a session file.
//!
//! ```
//! use veyyon_core::{Config, Decision, Effect, Input, LoadedConfig, NoLinks, Session};
//!
//! let config = Config::from_json(r#"{"workspace": "/w", "tools": {"write": "write"}}"#)?;
//! let mut session = Session::new(&LoadedConfig::new(config, NoLinks)?);
//!
//! let effects = session.apply(0, Input::UserInput { text: "/plan Add a cache".into() })?;
//! assert!(matches!(effects.last(), Some(Effect::StartTurn { .. })));
//! assert_eq!(session.check("write", r#"{"path": "src/cache.rs"}"#, None).decision, Decision::Deny);
//! # Ok::<(), veyyon_core::Error>(())
//! ```

#![forbid(unsafe_code)]

#[macro_use]
mod vocabulary;

#[macro_use]
mod prompts;

mod args;
mod assembler;
mod command;
mod config;
mod cycles;
mod digest;
mod gate;
mod goal;
mod json;
mod limits;
mod loaded;
mod meter;
mod paths;
mod plan;
mod rules;
mod session;
mod shell;
mod suggest;
mod text;

pub use command::{commands, nearest_command, parse_token_count};
pub use config::*;
pub use gate::{Links, NoLinks, PathEntry, SandboxPaths};
pub use json::{read_as_json, read_json};
pub use loaded::{LoadedConfig, OWN_TOOLS};
pub use session::{SNAPSHOT_VERSION, Session, StateChange, check_version};
pub use suggest::read_naming_keys;
pub use text::printable;
pub use vocabulary::*;

#[cfg(feature = "uniffi")]
uniffi::setup_scaffolding!();
