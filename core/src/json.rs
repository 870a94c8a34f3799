//! Reading what a host sends as JSON text.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{ContextSlots, Error, Input, Result, Usage, UsageFormat, read_naming_keys};

impl Input {
    /// Reads an input from JSON text. Errors name the key.
    pub fn from_json(text: &str) -> Result<Self> {
        serde_json::from_str(text).map_err(|error| {
            let problem = wrong_field(text).unwrap_or_else(|| explain::<Self>(text, &error));
            Error::input(format!("input: {problem}"))
        })
    }
}

impl ContextSlots {
    /// Reads the slots' sizes from JSON text. Errors name the key.
    pub fn from_json(text: &str) -> Result<Self> {
        serde_json::from_str(text)
            .map_err(|error| Error::input(format!("slots: {}", explain::<Self>(text, &error))))
    }
}

impl Usage {
    /// [`Usage::parse`] for a report that is still JSON text.
    pub fn from_json(format: UsageFormat, text: &str) -> Result<Self> {
        let raw =
            serde_json::from_str(text).map_err(|error| Error::input(format!("usage report: {error}")))?;
        Self::parse(format, &raw)
    }
}

/// Tracking the path slows every read, so only a read that failed is repeated with it.
fn explain<T: DeserializeOwned>(text: &str, error: &serde_json::Error) -> String {
    let tracked = read_naming_keys::<T>(&mut serde_json::Deserializer::from_str(text));
    tracked.err().unwrap_or_else(|| error.to_string())
}

/// serde loses the path inside a tagged enum, so this tries each field alone.
fn wrong_field(text: &str) -> Option<String> {
    let mut fields: Map<String, Value> = serde_json::from_str(text).ok()?;
    let tag = fields.remove_entry("type")?;
    let problem = |fields: Map<String, Value>| read_naming_keys::<Input>(Value::Object(fields)).err();
    // What is wrong with the tag alone, such as the first missing field, is no field's fault.
    let bare = problem(Map::from_iter([tag.clone()]));
    fields.into_iter().find_map(|(key, value)| {
        let found = problem(Map::from_iter([tag.clone(), (key.clone(), value)]));
        let found =
            found.filter(|found| Some(found) != bare.as_ref() && !found.starts_with("missing field"))?;
        Some(if found.starts_with("unknown key") { found } else { format!("{key}: {found}") })
    })
}
