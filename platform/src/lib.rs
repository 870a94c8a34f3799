//! What every binding needs from the operating system, written once.

#![forbid(unsafe_code)]

mod clock;
mod config_file;
mod disk;
mod file;
mod session;

pub use clock::now;
pub use config_file::{config_from_toml, read_config, read_document};
pub use disk::load;
pub use session::Session;
pub use veyyon_core::*;

/// Runs the manual's Rust example as a test.
#[cfg(doctest)]
#[doc = include_str!("../../docs/hosts.md")]
struct Manual;
