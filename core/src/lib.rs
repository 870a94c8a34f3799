//! Goals, plans and permissions for any LLM agent, with no I/O.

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
pub use gate::{Links, NoLinks, SandboxPaths};
pub use loaded::{LoadedConfig, OWN_TOOLS};
pub use session::{SNAPSHOT_VERSION, Session, check_version};
pub use suggest::read_naming_keys;
pub use text::printable;
pub use vocabulary::*;

#[cfg(feature = "uniffi")]
uniffi::setup_scaffolding!();
