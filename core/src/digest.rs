//! Short stand-ins for calls, results and ids, and a bounded memory of them.

use std::collections::VecDeque;
use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use sha2::{Digest as _, Sha256};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::args::Args;

/// What a call asks for. It is cryptographic, since an approval must never settle a different call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Digest(u128);

impl Digest {
    /// Ignores the order of keys and the spacing of the JSON text.
    pub fn of_call(name: &str, args: &Args, agent: Option<&str>) -> Self {
        let mut hasher = Sha256::new();
        feed_text(&mut hasher, name);
        feed_text(&mut hasher, agent.unwrap_or_default());
        feed_object(&mut hasher, &args.0);
        Self::finish(hasher)
    }

    /// A digest of this one and a text.
    pub fn with(self, text: &str) -> Self {
        Self::finish(Sha256::new().chain_update(self.0.to_be_bytes()).chain_update(text))
    }

    /// Stands for this call together with its result.
    pub fn outcome(self, ok: bool, output: &str) -> Fingerprint {
        Fingerprint::seeded(output, self.0 as u64 ^ u64::from(ok))
    }

    fn finish(hasher: Sha256) -> Self {
        let mut half = [0; 16];
        half.copy_from_slice(&hasher.finalize()[..16]);
        Self(u128::from_be_bytes(half))
    }
}

fn feed_length(hasher: &mut Sha256, tag: u8, length: usize) {
    // Limits keep every length far below 2^32.
    let [a, b, c, d] = (length as u32).to_le_bytes();
    hasher.update([tag, a, b, c, d]);
}

fn feed_text(hasher: &mut Sha256, text: &str) {
    feed_length(hasher, b'"', text.len());
    hasher.update(text);
}

fn feed_object(hasher: &mut Sha256, object: &serde_json::Map<String, Value>) {
    feed_length(hasher, b'{', object.len());
    let mut feed = |(key, value): (&String, &Value)| {
        feed_text(hasher, key);
        feed_value(hasher, value);
    };
    // Any crate in the host's build can switch serde_json's maps to insertion order.
    if object.keys().is_sorted() {
        object.iter().for_each(feed);
    } else {
        let mut entries: Vec<_> = object.iter().collect();
        entries.sort_unstable_by_key(|(key, _)| *key);
        entries.into_iter().for_each(&mut feed);
    }
}

fn feed_value(hasher: &mut Sha256, value: &Value) {
    match value {
        Value::String(text) => feed_text(hasher, text),
        Value::Object(object) => feed_object(hasher, object),
        Value::Array(items) => {
            feed_length(hasher, b'[', items.len());
            items.iter().for_each(|item| feed_value(hasher, item));
        }
        scalar => hasher.update(format!("={scalar};")),
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:032x}", self.0)
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        u128::from_str_radix(&String::deserialize(from)?, 16).map(Self).map_err(serde::de::Error::custom)
    }
}

/// A quick hash of 53 bits, which survives tools that read JSON numbers as doubles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fingerprint(u64);

impl Fingerprint {
    pub fn of(text: &str) -> Self {
        Self::seeded(text, 0)
    }

    fn seeded(text: &str, seed: u64) -> Self {
        Self(xxh3_64_with_seed(text.as_bytes(), seed) >> 11)
    }
}

/// The last `N` fingerprints.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Recent<const N: usize>(VecDeque<Fingerprint>);

impl<const N: usize> Recent<N> {
    pub fn contains(&self, wanted: Fingerprint) -> bool {
        self.position(wanted).is_some()
    }

    pub fn position(&self, wanted: Fingerprint) -> Option<usize> {
        // Most searches miss, and a scan of the low halves with no early exit is vectorised.
        let count_alike =
            |count: u32, each: &Fingerprint| count + u32::from(each.0 as u32 == wanted.0 as u32);
        (self.0.iter().fold(0, count_alike) > 0).then(|| self.0.iter().rposition(|each| *each == wanted))?
    }

    pub fn push(&mut self, newest: Fingerprint) {
        push_bounded(&mut self.0, newest, N);
    }
}

/// Appends to a queue, forgetting the oldest item once it holds `most`.
pub(crate) fn push_bounded<T>(queue: &mut VecDeque<T>, newest: T, most: usize) {
    if queue.len() >= most {
        queue.pop_front();
    }
    queue.push_back(newest);
}
