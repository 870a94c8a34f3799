//! What the gate needs to know about this machine's file system.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use veyyon_core::{Config, Links, LoadedConfig, PathEntry, Result};

struct DiskLinks;

impl Links for DiskLinks {
    fn look_up(&self, path: &str) -> PathEntry {
        match std::fs::read_link(path) {
            Ok(target) => PathEntry::Link(text(target)),
            Err(error) if is_absent(&error) => PathEntry::Absent,
            Err(_) => PathEntry::Other,
        }
    }

    fn list(&self, folder: &str, limit: usize) -> Option<Vec<String>> {
        let entries = match std::fs::read_dir(folder) {
            Ok(entries) => entries,
            Err(error) => return is_absent(&error).then(Vec::new),
        };
        let names = entries.take(limit + 1).map(|entry| Some(text(entry.ok()?.file_name().into())));
        names.collect::<Option<Vec<_>>>().filter(|names| names.len() <= limit)
    }
}

fn is_absent(error: &std::io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

/// Fills in what the config leaves to this machine, then checks and compiles it.
pub fn load(mut config: Config) -> Result<LoadedConfig> {
    config.home = config.home.or_else(|| std::env::home_dir().filter(|home| home.is_absolute()).map(text));
    let workspace = config.workspace.as_deref().filter(|path| !path.is_empty()).unwrap_or(".");
    // A remote workspace may follow another system's conventions.
    let is_rooted = workspace.starts_with(['/', '\\', '~']) || workspace.get(1..2) == Some(":");
    if !is_rooted {
        config.workspace = std::path::absolute(workspace).ok().map(text);
    }
    if config.resolve_links && config.case_insensitive.is_none() {
        config.case_insensitive = config.workspace.as_deref().and_then(|path| ignores_case(Path::new(path)));
    }
    LoadedConfig::new(config, DiskLinks)
}

/// Looks up the nearest folder that has a letter in its name again, in the other case.
fn ignores_case(workspace: &Path) -> Option<bool> {
    let folder = workspace.ancestors().find(|folder| {
        let name = folder.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        name.contains(|letter: char| letter.is_ascii_alphabetic()) && folder.exists()
    })?;
    let name = folder.file_name()?.to_str()?;
    let other =
        if name == name.to_ascii_uppercase() { name.to_ascii_lowercase() } else { name.to_ascii_uppercase() };
    // Two folders may differ only in case, but then the parent lists both.
    let is_listed = || {
        DiskLinks
            .list(&text(folder.parent()?.into()), usize::MAX - 1)
            .map(|all| all.contains(&other) && all.iter().any(|listed| listed == name))
    };
    Some(folder.with_file_name(&other).exists() && is_listed() != Some(true))
}

fn text(path: PathBuf) -> String {
    path.to_string_lossy().into_owned()
}
