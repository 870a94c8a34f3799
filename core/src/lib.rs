//! Goals, plans and permissions for any LLM agent, with no I/O.

#![forbid(unsafe_code)]

#[macro_use]
mod vocabulary;

mod args;
mod config;
mod gate;
mod json;
mod loaded;
mod suggest;

pub use config::*;
pub use gate::{Links, NoLinks};
pub use loaded::{LoadedConfig, OWN_TOOLS};
pub use vocabulary::*;

#[cfg(feature = "uniffi")]
uniffi::setup_scaffolding!();
