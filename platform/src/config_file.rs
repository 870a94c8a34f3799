//! Config files, as people save them.

use std::path::Path;

use serde::de::DeserializeOwned;
use veyyon_core::{Config, Error, Result, read_naming_keys};

/// Reads a `.json` or `.toml` config. The file itself becomes a protected path.
pub fn read_config(path: impl AsRef<Path>) -> Result<Config> {
    let path = path.as_ref();
    let mut config: Config = read_document(path)?;
    let absolute = std::path::absolute(path).map_err(|error| problem(path, error))?;
    config.permissions.protected_paths.push(absolute.to_string_lossy().into_owned());
    Ok(config)
}

/// Reads a `.json` or `.toml` file in UTF-8, for a host whose own settings sit beside Veyyon's.
pub fn read_document<T: DeserializeOwned>(path: impl AsRef<Path>) -> Result<T> {
    let path = path.as_ref();
    let text = std::fs::read_to_string(path).map_err(|error| problem(path, error))?;
    let text = text.trim_start_matches('\u{FEFF}');
    match path.extension().map(|extension| extension.to_ascii_lowercase()).as_ref().and_then(|it| it.to_str())
    {
        Some("toml") => {
            let table = text.parse::<toml::Table>().map_err(|error| problem(path, error))?;
            read_naming_keys(table).map_err(|error| problem(path, error))
        }
        Some("json") => {
            let mut reader = serde_json::Deserializer::from_str(text);
            let document = read_naming_keys(&mut reader).map_err(|error| problem(path, error))?;
            reader.end().map(|()| document).map_err(|error| problem(path, error))
        }
        _ => Err(problem(path, "a config file's name must end in .json or .toml")),
    }
}

fn problem(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::config(format!("{}: {}", path.display(), cause.to_string().trim_end()))
}
