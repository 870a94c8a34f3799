//! The lines of a session file. Each is a JSON object that ends in a checksum of the bytes before it.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use veyyon_core::{Mode, SandboxMode};

use super::edit::Edit;

const SEAL_BYTES: usize = r#","crc":"00000000"}"#.len();

/// An entry to write borrows JSON text, and one that is read owns values.
#[derive(Serialize, Deserialize)]
pub(super) struct Entry<V> {
    #[serde(rename = "type")]
    pub kind: Kind,
    /// Counts up by one, so that a missing line shows.
    pub seq: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permission: Option<SandboxMode>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<V>,
    #[serde(default = "Vec::new", skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Edit<V>>,
}

pub(super) type Outgoing<'a> = Entry<&'a RawValue>;
pub(super) type Incoming = Entry<Value>;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    /// A whole snapshot. Opening starts from the last one.
    State,
    /// What one input changed.
    Change,
    /// The same, for an input that changed the mode or the permission. These are kept for good.
    Mode,
}

/// The first line. Its shape never changes, so that any release can name the version of any file.
#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    pub format: String,
    pub version: u64,
}

pub(super) const FORMAT: &str = "veyyon-session";

impl Kind {
    pub fn starts(self, line: &[u8]) -> bool {
        line.starts_with(match self {
            Self::State => br#"{"type":"state""#.as_slice(),
            Self::Change => br#"{"type":"change""#,
            Self::Mode => br#"{"type":"mode""#,
        })
    }
}

impl<V> Entry<V> {
    pub fn new(kind: Kind, seq: u64) -> Self {
        Self { kind, seq, at_ms: None, mode: None, permission: None, state: None, edits: Vec::new() }
    }
}

impl<V: Serialize> Entry<V> {
    pub fn push_line(&self, out: &mut Vec<u8>) -> serde_json::Result<()> {
        let start = out.len();
        serde_json::to_writer(&mut *out, self)?;
        out.pop();
        let checksum = crc32fast::hash(&out[start..]);
        out.extend_from_slice(format!(",\"crc\":\"{checksum:08x}\"}}\n").as_bytes());
        Ok(())
    }
}

/// Whether a line, without its ending, is as it was written.
pub(super) fn is_intact(line: &[u8]) -> bool {
    let Some((body, seal)) = line.len().checked_sub(SEAL_BYTES).map(|at| line.split_at(at)) else {
        return false;
    };
    let digits = seal.strip_prefix(br#","crc":""#).and_then(|rest| rest.strip_suffix(br#""}"#));
    let checksum = digits.and_then(|digits| u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok());
    checksum == Some(crc32fast::hash(body))
}

/// Each line that is not blank, without its ending, and its offset in `bytes`.
pub(super) fn lines(bytes: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut next = 0;
    let all = memchr::memchr_iter(b'\n', bytes).chain([bytes.len()]).map(move |end| {
        let start = std::mem::replace(&mut next, end + 1);
        (start, bytes[start..end].trim_ascii_end())
    });
    all.filter(|(_, line)| !line.is_empty())
}
