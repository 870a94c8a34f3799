//! A tool call's arguments.

use std::fmt;

use serde::de::{self, Deserialize, DeserializeOwned, Deserializer, MapAccess, Visitor};
use serde_json::{Map, Value};

use crate::text::clipped;

/// A JSON object in which no key is repeated, since hosts disagree on which of two values counts.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Args(pub Map<String, Value>);

impl Args {
    /// Providers send empty text or `null` for a call with no arguments.
    pub fn parse(text: &str) -> Result<Self, serde_json::Error> {
        match text.trim() {
            "" | "null" => Ok(Self::default()),
            text => serde_json::from_str(text),
        }
    }

    /// The value under `key`. Null and empty values count as absent, since strict schemas require every key.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key).filter(|value| match value {
            Value::Null => false,
            Value::String(text) => !text.trim().is_empty(),
            Value::Array(items) => !items.is_empty(),
            _ => true,
        })
    }

    /// The value under the first of `keys` that is present. The error tells the model what to mend.
    pub fn read<T: DeserializeOwned>(&self, keys: &[&str]) -> Result<Option<T>, String> {
        let Some((key, value)) = keys.iter().find_map(|key| Some((key, self.get(key)?))) else {
            return Ok(None);
        };
        T::deserialize(value)
            .map(Some)
            .map_err(|error| format!("`{key}`: {}.", clipped(&error.to_string(), 300)))
    }

    /// A list of texts, without the empty ones.
    pub fn read_texts(&self, key: &str) -> Result<Vec<String>, String> {
        let texts: Vec<Option<String>> = self.read(&[key])?.unwrap_or_default();
        Ok(texts.into_iter().flatten().filter(|text| !text.trim().is_empty()).collect())
    }
}

impl<'de> Deserialize<'de> for Args {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Args {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = entries.next_entry()? {
            if self.0.insert(key, value).is_some() {
                return Err(de::Error::custom("a key is given twice"));
            }
        }
        Ok(self)
    }
}

/// Stores arguments as JSON text, so that deep ones cannot push a snapshot past the reader's depth limit.
pub(crate) mod as_text {
    use serde::{Deserialize, Deserializer, Serializer, de, ser};

    use super::Args;

    pub fn serialize<S: Serializer>(args: &Args, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(&serde_json::to_string(&args.0).map_err(ser::Error::custom)?)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Args, D::Error> {
        Args::parse(&String::deserialize(from)?).map_err(de::Error::custom)
    }
}
