//! Loading a config.

use std::mem::MaybeUninit;

use veyyon_platform::{Config, LoadedConfig, load, read_config};

use crate::status::{Failure, guard};
use crate::{veyyon_status, veyyon_str, veyyon_text};

/// A checked and compiled config. Any number of sessions can share one.
pub struct veyyon_config(LoadedConfig);

pub(crate) fn loaded(config: Option<&veyyon_config>) -> Result<&LoadedConfig, Failure> {
    Ok(&config.ok_or_else(|| Failure::null("config"))?.0)
}

fn handle(config: Config) -> Result<Box<veyyon_config>, Failure> {
    Ok(Box::new(veyyon_config(load(config)?)))
}

/// Loads a `Config` from JSON. "{}" gives the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn veyyon_config_new(
    json: veyyon_str,
    out: Option<&mut MaybeUninit<Box<veyyon_config>>>,
) -> veyyon_status {
    guard(out, || handle(Config::from_json(unsafe { json.required("json") }?)?))
}

/// Loads a config from a `.json` or `.toml` file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn veyyon_config_read(
    path: veyyon_str,
    out: Option<&mut MaybeUninit<Box<veyyon_config>>>,
) -> veyyon_status {
    guard(out, || handle(read_config(unsafe { path.required("path") }?)?))
}

/// The `Config` as JSON, with every default filled in.
#[unsafe(no_mangle)]
pub extern "C" fn veyyon_config_json(
    config: Option<&veyyon_config>,
    out: Option<&mut MaybeUninit<veyyon_text>>,
) -> veyyon_status {
    guard(out, || Ok(veyyon_text::json(loaded(config)?.config())))
}

/// What loaded but has no effect, as a JSON array of strings. A session also gives these as notices.
#[unsafe(no_mangle)]
pub extern "C" fn veyyon_config_warnings(
    config: Option<&veyyon_config>,
    out: Option<&mut MaybeUninit<veyyon_text>>,
) -> veyyon_status {
    guard(out, || Ok(veyyon_text::json(loaded(config)?.warnings())))
}

/// Frees the handle. Sessions made from it stay valid. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn veyyon_config_free(config: Option<Box<veyyon_config>>) {
    drop(config);
}
