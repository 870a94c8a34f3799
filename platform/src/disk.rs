//! What the gate needs to know about this machine's file system.

use veyyon_core::{Config, Links, LoadedConfig, Result};

struct DiskLinks;

impl Links for DiskLinks {
    fn read_link(&self, path: &str) -> Option<String> {
        Some(std::fs::read_link(path).ok()?.to_string_lossy().into_owned())
    }
}

/// Fills in what the config leaves to this machine, then checks and compiles it.
pub fn load(mut config: Config) -> Result<LoadedConfig> {
    let text = |path: std::path::PathBuf| path.to_string_lossy().into_owned();
    config.workspace = config.workspace.or_else(|| std::env::current_dir().ok().map(text));
    config.home = config.home.or_else(|| std::env::home_dir().map(text));
    LoadedConfig::new(config, DiskLinks)
}
