//! A tool call's arguments.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::{Map, Value};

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
