//! Config files, as people save them.

use std::path::Path;

use serde::de::DeserializeOwned;
use veyyon_core::{Config, Error, Result, read_as_json, read_json};

/// Reads a `.json` or `.toml` config. The file itself becomes a protected path.
pub fn read_config(path: impl AsRef<Path>) -> Result<Config> {
    let path = path.as_ref();
    let mut config = read_with(path, |json| Config::from_json(json).map_err(|error| error.to_string()))?;
    let absolute = std::path::absolute(path).map_err(|error| problem(path, error))?;
    config.permissions.protected_paths.push(absolute.to_string_lossy().into_owned());
    Ok(config)
}

/// Reads a config from TOML text.
pub fn config_from_toml(text: &str) -> Result<Config> {
    Config::read(text.parse::<toml::Table>().map_err(|error| problem(Path::new("config"), error))?)
}

/// Reads a `.json` or `.toml` file in UTF-8, for a host whose own settings sit beside Veyyon's.
pub fn read_document<T: DeserializeOwned>(path: impl AsRef<Path>) -> Result<T> {
    read_with(path.as_ref(), read_json)
}

fn read_with<T>(path: &Path, read: fn(&str) -> Result<T, String>) -> Result<T> {
    let text = std::fs::read_to_string(path).map_err(|error| problem(path, error))?;
    let text = text.trim_start_matches('\u{FEFF}');
    let document = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("json") => read(text),
        Some("toml") => {
            read_as_json(text.parse::<toml::Table>().map_err(|error| problem(path, error))?, read)
        }
        _ => Err("a config file's name must end in .json or .toml".into()),
    };
    document.map_err(|message| problem(path, message.trim_start_matches("config: ")))
}

fn problem(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::config(format!("{}: {}", path.display(), cause.to_string().trim_end()))
}
