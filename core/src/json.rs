//! Reading what a host sends as JSON text.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{ContextSlots, Error, Input, Result, Usage, UsageFormat, read_naming_keys};

impl Input {
    /// Reads an input from JSON text. Errors name the key.
    pub fn from_json(text: &str) -> Result<Self> {
        // Tracking the path slows every read, so only a read that failed is repeated with it.
        serde_json::from_str(text).map_err(|error| {
            let problem = wrong_field(text)
                .unwrap_or_else(|| read_json::<Self>(text).err().unwrap_or_else(|| error.to_string()));
            Error::input(format!("input: {problem}"))
        })
    }
}

impl ContextSlots {
    /// Reads the slots' sizes from JSON text. Errors name the key.
    pub fn from_json(text: &str) -> Result<Self> {
        read_json(text).map_err(|problem| Error::input(format!("slots: {problem}")))
    }
}

impl Usage {
    /// [`Usage::parse`] for a report that is still JSON text.
    pub fn from_json(format: UsageFormat, text: &str) -> Result<Self> {
        let raw = serde_json::from_str(text)
            .map_err(|error| Error::input(format!("not a usage report in the format {format}: {error}")))?;
        Self::parse(format, &raw)
    }
}

/// Reads one JSON document. The error names the key, and for an unknown one the nearest that is known.
pub fn read_json<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let mut reader = serde_json::Deserializer::from_str(text);
    let document = read_naming_keys(&mut reader)?;
    reader.end().map(|()| document).map_err(|error| error.to_string())
}

/// Reads a value with a reader of JSON text, so that a library need not hold a second reader of each type.
pub fn read_as_json<T>(source: impl Serialize, read: fn(&str) -> Result<T, String>) -> Result<T, String> {
    let json = serde_json::to_string(&source).map_err(|error| error.to_string())?;
    // A position in that text would mislead.
    read(&json).map_err(|problem| problem.split(" at line 1 column ").next().unwrap_or_default().into())
}

/// serde loses the path inside a tagged enum, so this tries each field alone.
fn wrong_field(text: &str) -> Option<String> {
    let mut fields: Map<String, Value> = serde_json::from_str(text).ok()?;
    let tag = fields.remove_entry("type")?;
    let problem = |fields: Map<String, Value>| read_as_json(fields, read_json::<Input>).err();
    // What is wrong with the tag alone, such as the first missing field, is no field's fault.
    let bare = problem(Map::from_iter([tag.clone()]));
    fields.into_iter().find_map(|(key, value)| {
        let found = problem(Map::from_iter([tag.clone(), (key.clone(), value)]));
        let found =
            found.filter(|found| Some(found) != bare.as_ref() && !found.starts_with("missing field"))?;
        Some(if found.starts_with("unknown key") { found } else { format!("{key}: {found}") })
    })
}
