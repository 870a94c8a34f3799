//! The messages, kept in a JSON Lines file beside the session's own.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use veyyon_platform::{ContextSlots, now};

use crate::{key, settings};

const EXTENSION: &str = "messages";
/// A cautious guess: most text runs to about four bytes a token, and code to three.
pub const BYTES_PER_TOKEN: usize = 3;

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    pub args: String,
    /// Its number in the stream that it came from.
    #[serde(skip)]
    pub index: Option<u64>,
}

/// A `Summary` stands for the messages that were compacted.
#[derive(Clone, Deserialize, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Message {
    Summary { text: String },
    Prompt { text: String, typed: bool },
    Steer { text: String },
    Reply { text: String, calls: Vec<Call> },
    Result { call_id: String, text: String },
}

pub struct Conversation {
    path: PathBuf,
    pub messages: Vec<Message>,
}

/// The session file for a new conversation in that workspace, or for the last one there.
pub fn session_path(state_folder: &Path, workspace: &Path, resume: bool) -> Result<PathBuf> {
    let folder = state_folder.join("sessions").join(workspace.strip_prefix("/")?);
    settings::make_private_folder(&folder)?;
    if !resume {
        return Ok(folder.join(format!("{}-{}.jsonl", now().ms, std::process::id())));
    }
    let sessions = folder.read_dir()?.flatten().map(|entry| entry.path().with_extension("jsonl"));
    let used = sessions.filter(|path| path.with_extension(EXTENSION).exists());
    let last = used.max_by_key(|path| path.metadata().and_then(|it| it.modified()).ok());
    last.with_context(|| format!("there is no session to resume in {}", workspace.display()))
}

pub fn tokens(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}

impl Conversation {
    pub fn open(session_path: &Path) -> Result<Self> {
        let mut this = Self { path: session_path.with_extension(EXTENSION), messages: Vec::new() };
        if this.path.exists() {
            let saved = std::fs::read(&this.path)?;
            // A kill may leave half of a last line.
            let whole = saved.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
            let messages =
                serde_json::Deserializer::from_slice(&saved[..whole]).into_iter().collect::<Result<_, _>>();
            this.messages = messages.with_context(|| format!("{} is damaged", this.path.display()))?;
            this.file()?.set_len(whole as u64)?;
        }
        Ok(this)
    }

    /// Creating the file marks the session as one that `--resume` may pick.
    pub fn file(&self) -> Result<File> {
        let file = OpenOptions::new().append(true).create(true).mode(0o600).open(&self.path);
        file.with_context(|| format!("cannot write {}", self.path.display()))
    }

    pub fn push(&mut self, mut message: Message) -> Result<()> {
        // Providers reject a history in which anything comes between a call and its result.
        while let (false, Some(call)) = (matches!(message, Message::Result { .. }), self.next_call()) {
            let text = "The turn stopped before this call gave a result. It may not have run.".into();
            self.push(Message::Result { call_id: call.id.clone(), text })?;
        }
        if let Message::Reply { calls, .. } = &mut message {
            for at in 0..calls.len() {
                if calls[at].id.is_empty() || calls[..at].iter().any(|it| it.id == calls[at].id) {
                    calls[at].id = format!("call_{}_{at}", now().ms);
                }
            }
        }
        self.file()?.write_all(line(&message)?.as_bytes())?;
        self.messages.push(message);
        Ok(())
    }

    /// The first call of the last reply that has no result yet.
    pub fn next_call(&self) -> Option<&Call> {
        let results =
            self.messages.iter().rev().take_while(|it| matches!(it, Message::Result { .. })).count();
        match self.messages.iter().nth_back(results)? {
            Message::Reply { calls, .. } => calls.get(results),
            _ => None,
        }
    }

    /// The messages as the API takes them. Some chat templates refuse two user messages in a row.
    pub fn to_api(&self, system: &str) -> Vec<Value> {
        let mut sent = vec![json!({"role": "system", "content": system})];
        for message in self.messages.iter().map(Message::to_api) {
            match sent.last_mut() {
                Some(last) if last["role"] == "user" && message["role"] == "user" => {
                    let both = [&*last, &message].map(|it| it["content"].as_str().unwrap_or(""));
                    last["content"] = both.join("\n\n").into();
                }
                _ => sent.push(message),
            }
        }
        sent
    }

    fn last_prompt(&self) -> Option<usize> {
        self.messages.iter().rposition(|it| matches!(it, Message::Prompt { .. }))
    }

    /// The sizes of the slots that the messages fill.
    pub fn slots(&self) -> ContextSlots {
        let (mut slots, last_prompt) = (ContextSlots::default(), self.last_prompt());
        for (at, message) in self.messages.iter().enumerate() {
            *match message {
                Message::Summary { .. } => &mut slots.compaction_prefix,
                _ if Some(at) == last_prompt => &mut slots.active_instructions,
                _ => &mut slots.fresh_tail,
            } += message.tokens();
        }
        slots
    }

    /// How many messages must go for the rest to fit, without parting a call from its result.
    pub fn surplus(&self, fresh_tail: u64) -> usize {
        let (mut size, mut cut, last_prompt) = (0, self.messages.len(), self.last_prompt());
        for (at, message) in self.messages.iter().enumerate().rev() {
            size += if Some(at) == last_prompt { 0 } else { message.tokens() };
            if size <= fresh_tail && !matches!(message, Message::Result { .. }) {
                cut = at;
            }
        }
        cut
    }

    /// Replaces the first `cut` messages by their summary, keeping the prompt that is being worked on.
    pub fn compact(&mut self, cut: usize, text: String) -> Result<()> {
        let prompt = self.last_prompt().filter(|at| *at < cut).map(|at| self.messages[at].clone());
        self.messages.splice(..cut, [Message::Summary { text }].into_iter().chain(prompt));
        let mut file = tempfile::NamedTempFile::new_in(self.path.with_file_name(""))?;
        file.write_all(self.messages.iter().map(line).collect::<Result<String>>()?.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(&self.path)?;
        Ok(())
    }
}

fn line(message: &Message) -> Result<String> {
    Ok(key::redact(serde_json::to_string(message)?) + "\n")
}

impl Message {
    fn tokens(&self) -> u64 {
        tokens(self.to_api().to_string().len())
    }

    pub fn to_api(&self) -> Value {
        match self {
            Self::Summary { text } => {
                json!({"role": "user", "content": format!("A summary of the conversation so far, as a record:\n{text}")})
            }
            Self::Prompt { text, .. } | Self::Steer { text } => json!({"role": "user", "content": text}),
            Self::Result { call_id, text } => {
                json!({"role": "tool", "tool_call_id": call_id, "content": text})
            }
            Self::Reply { text, calls } if calls.is_empty() => json!({"role": "assistant", "content": text}),
            Self::Reply { text, calls } => {
                let calls = calls.iter().map(|Call { id, name, args, .. }| {
                    // Servers parse past arguments, so one malformed call would fail every later request.
                    let sound = serde_json::from_str::<Value>(args).is_ok_and(|it| it.is_object());
                    let args = if sound { args } else { "{}" };
                    json!({"id": id, "type": "function", "function": {"name": name, "arguments": args}})
                });
                json!({"role": "assistant", "content": text, "tool_calls": calls.collect::<Vec<_>>()})
            }
        }
    }
}
