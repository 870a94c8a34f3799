//! libveyyon, the C ABI. `ffi/generate` makes `include/veyyon.h` from these items and their comments.
//!
//! Every function has the same safety contract, which the header states once (see `cbindgen.toml`).

#![allow(non_camel_case_types, clippy::missing_safety_doc)]

mod config;
mod gate;
mod inputs;
mod queries;
mod session;
mod status;
mod text;

use std::ffi::c_char;

pub use config::*;
pub use gate::*;
pub use inputs::*;
pub use queries::*;
pub use session::*;
pub use status::*;
pub use text::*;

/// The version of this ABI, and the number in the SONAME. It changes when built programs would break.
pub const VEYYON_ABI_VERSION: u32 = 1;

/// The `VEYYON_ABI_VERSION` of the library that was loaded.
#[unsafe(no_mangle)]
pub extern "C" fn veyyon_abi_version() -> u32 {
    VEYYON_ABI_VERSION
}

/// The release, such as "0.1.0". Do not free it.
#[unsafe(no_mangle)]
pub extern "C" fn veyyon_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
