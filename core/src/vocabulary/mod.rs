//! The words that hosts and the core exchange. Each type is defined once and serves every language.

#[macro_use]
mod derive;

mod effect;
mod error;
mod input;
#[cfg(feature = "python")]
pub mod python;
#[cfg(feature = "uniffi")]
mod swift;
mod usage;
mod view;

pub use effect::*;
pub use error::*;
pub use input::*;
pub use usage::*;
pub use view::*;
