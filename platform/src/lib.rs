//! What every binding needs from the operating system, written once.

#![forbid(unsafe_code)]

mod clock;
mod disk;

pub use clock::now;
pub use disk::load;
pub use veyyon_core::*;
