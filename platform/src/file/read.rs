//! Finds the latest state in a session file, without changing the file.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use serde_json::Value;
use veyyon_core::{Error, check_version};

use super::entry::{self, FORMAT, Header, Incoming, Kind};

/// How much of the file's end is verified. Trimming keeps all but a long record of mode changes within it.
const WINDOW_BYTES: u64 = 1 << 20;
const LONGEST_HEADER_BYTES: u64 = 1024;

pub(super) struct Contents {
    pub snapshot: String,
    pub seq: u64,
    /// Where the last whole entry ends.
    pub length: u64,
    pub lacks_newline: bool,
    pub has_torn_line: bool,
}

pub(super) enum Fault {
    Io(io::Error),
    Damaged(String),
    Version(Error),
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

pub(super) fn contents(file: &mut File) -> Result<Contents, Fault> {
    let (header_end, size) = (read_header(file)?, file.metadata()?.len());
    let mut window = WINDOW_BYTES;
    loop {
        let start = size.saturating_sub(window).max(header_end);
        let mut bytes = Vec::with_capacity((size - start) as usize);
        file.seek(SeekFrom::Start(start))?;
        file.read_to_end(&mut bytes)?;
        // A window that starts inside the file starts inside a line.
        let mut lines: Vec<_> =
            entry::lines(&bytes).filter(|(at, _)| *at > 0 || start == header_end).collect();
        let unended = memchr::memrchr(b'\n', &bytes).map_or(0, |at| at + 1);
        let torn = lines.pop_if(|(at, line)| *at == unended && !entry::is_intact(line));
        if let Some((at, _)) = lines.iter().find(|(_, line)| !entry::is_intact(line)) {
            return Err(damaged(file, start + *at as u64, "does not match its checksum"));
        }
        if let Some(last_state) = lines.iter().rposition(|(_, line)| Kind::State.starts(line)) {
            let (state, seq) =
                replay(&lines[last_state..]).map_err(|(at, why)| damaged(file, start + at as u64, why))?;
            let end = if torn.is_some() { unended } else { bytes.len() };
            return Ok(Contents {
                snapshot: state.to_string(),
                seq,
                length: start + end as u64,
                lacks_newline: end != unended,
                has_torn_line: torn.is_some(),
            });
        }
        if start == header_end {
            return Err(Fault::Damaged("it holds no whole snapshot".into()));
        }
        window *= 4;
    }
}

/// Checks the first line, and gives its length.
fn read_header(file: &mut File) -> Result<u64, Fault> {
    let mut line = Vec::new();
    BufReader::new(file.by_ref().take(LONGEST_HEADER_BYTES)).read_until(b'\n', &mut line)?;
    let header =
        serde_json::from_slice::<Header>(line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&line)).ok();
    let not_ours = || Fault::Damaged("line 1 is not the header of a Veyyon session".into());
    let header = header.filter(|header| header.format == FORMAT).ok_or_else(not_ours)?;
    check_version(header.version).map_err(Fault::Version)?;
    Ok(line.len() as u64)
}

/// The state after a snapshot and the changes that follow it. An error has the offset of its line.
fn replay(lines: &[(usize, &[u8])]) -> Result<(Value, u64), (usize, &'static str)> {
    let (mut state, mut seq) = (Value::Null, None::<u64>);
    for &(at, line) in lines {
        let entry: Incoming = serde_json::from_slice(line).map_err(|_| (at, "is not an entry"))?;
        if seq.replace(entry.seq).is_some_and(|last| last.checked_add(1) != Some(entry.seq)) {
            return Err((at, "does not follow the line before it, so an entry is missing or repeated"));
        }
        state = entry.state.unwrap_or(state);
        let applied = entry.edits.into_iter().try_for_each(|edit| edit.apply(&mut state));
        applied.ok_or((at, "changes something that the state does not hold"))?;
    }
    Ok((state, seq.unwrap_or_default()))
}

fn damaged(file: &mut File, offset: u64, problem: &str) -> Fault {
    match file.rewind() {
        Ok(()) => {
            let number = BufReader::new(file.take(offset)).split(b'\n').map_while(Result::ok).count() + 1;
            Fault::Damaged(format!("line {number} {problem}"))
        }
        Err(error) => Fault::Io(error),
    }
}
