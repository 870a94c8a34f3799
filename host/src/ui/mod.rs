//! What the user sees and sends: through a line editor, as plain lines, or as JSON Lines.

mod editor;
mod lines;
mod markdown;
mod request;
pub mod text;

use serde::Serialize;
use serde_json::Value;
use veyyon_platform::{
    CommandInfo, GoalStatus, GoalView, Input, Level, Origin, Outcome, SessionView, StopReason, commands,
};

pub use self::editor::Editor;
pub use self::lines::Lines;
use self::text::{Style, shorten, width, wrap};
use crate::conversation::Message;

/// How many messages of a resumed conversation are shown again.
const RECALLED: usize = 8;

pub enum UserEvent {
    Input(Input),
    /// Ctrl+C in the editor.
    Interrupt,
    Quit,
    /// A signal, or nobody left to read the output.
    Stop,
}

/// Serialized, these are the lines of `--json`.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Output<'a> {
    Turn { turn: u64, origin: Origin, status: &'a str },
    Reply { text: &'a str },
    Call { call_id: &'a str, name: &'a str, args: &'a str },
    Result { call_id: &'a str, ok: bool, text: &'a str },
    Check { command: &'a str },
    Notice { level: Level, text: &'a str },
    End { exit_code: u8, goal: Option<&'a GoalView> },
}

pub enum Ui {
    Editor(Editor),
    Plain(Lines),
    Json,
}

impl Ui {
    pub async fn next(&mut self, view: &SessionView, busy: bool) -> UserEvent {
        match self {
            Self::Editor(editor) => editor.next().await,
            _ if text::output_closed() => UserEvent::Stop,
            Self::Plain(lines) => lines.next(view, busy).await,
            Self::Json if busy => std::future::pending().await,
            Self::Json => UserEvent::Quit,
        }
    }

    pub fn update(&mut self, view: &SessionView, model: &str, busy: bool) {
        if let Self::Editor(editor) = self {
            editor.update(view, model, busy);
        }
    }

    pub fn stream(&mut self, text: &str) {
        match self {
            Self::Editor(editor) => editor.stream(text),
            Self::Plain(lines) => lines.stream(text),
            Self::Json => {}
        }
    }

    pub fn end_stream(&mut self, whole: &str) {
        match self {
            Self::Editor(editor) => editor.end_stream(),
            Self::Json if !whole.is_empty() => self.show(Output::Reply { text: whole }),
            _ => self.print(Vec::new()),
        }
    }

    fn print(&mut self, rows: Vec<String>) {
        match self {
            Self::Editor(editor) => editor.print(rows),
            Self::Plain(lines) => lines.print(rows),
            Self::Json => {}
        }
    }

    pub fn show(&mut self, output: Output) {
        match self {
            Self::Json => text::write(&text::json_line(&output)),
            _ => self.print(output.rows()),
        }
    }

    pub fn notice(&mut self, level: Level, text: String) {
        self.show(Output::Notice { level, text: &text });
    }

    pub fn help(&mut self) {
        let rows = all_commands().into_iter().flat_map(|CommandInfo { name, arguments, summary }| {
            let usage = format!("{name} {arguments}");
            match width() {
                ..72 => [wrap(&usage, "", Style::Bold), wrap(&summary, "  ", Style::Dim)].concat(),
                _ => wrap(&summary, &format!("{usage:29} "), Style::Plain),
            }
        });
        let keys = "Tab completes. Shift+Tab toggles plan mode. Alt+Enter adds a line. Ctrl+C interrupts. Ctrl+D quits.";
        self.print(rows.chain(wrap(keys, "", Style::Dim)).collect());
    }

    /// Shows where a resumed conversation had got to.
    pub fn recall(&mut self, messages: &[Message]) {
        if !messages.is_empty() {
            self.notice(Level::Info, format!("Resumed a conversation of {} messages.", messages.len()));
        }
        for message in &messages[messages.len().saturating_sub(RECALLED)..] {
            match message {
                Message::Prompt { text, typed: true } => self.print(wrap(text, "> ", Style::Dim)),
                Message::Reply { text, .. } => self.print(wrap(text, "", Style::Dim)),
                _ => {}
            }
        }
    }

    /// Says how a run without a person ended, and gives the exit code.
    pub fn finish(&mut self, goal: Option<GoalView>, last_turn: Outcome, stopped: bool) -> u8 {
        let exit_code = match goal.as_ref().map(|goal| (goal.status, goal.stop_reason)) {
            _ if stopped => 130,
            _ if matches!(self, Self::Editor(_)) => return 0,
            None if matches!(last_turn, Outcome::Failed | Outcome::Retryable) => 7,
            None | Some((GoalStatus::Complete, _)) => 0,
            Some((GoalStatus::BudgetLimited, _)) => 3,
            Some((GoalStatus::Dropped, _)) => 9,
            Some((_, Some(StopReason::NoProgress))) => 4,
            Some((_, Some(StopReason::Loop))) => 5,
            Some((_, Some(StopReason::TurnLimit))) => 6,
            Some((_, Some(StopReason::Errors))) => 7,
            Some((_, Some(StopReason::Interrupted))) => 130,
            Some((_, None | Some(StopReason::Reopened))) => 8,
        };
        self.show(Output::End { exit_code, goal: goal.as_ref() });
        exit_code
    }
}

impl Output<'_> {
    fn rows(&self) -> Vec<String> {
        match *self {
            Self::Turn { origin: Origin::User, .. } | Self::End { goal: None, .. } => Vec::new(),
            Self::Turn { status, .. } => {
                wrap(&format!("continuing toward the goal · {status}"), "↻ ", Style::Accent)
            }
            Self::Reply { text } => wrap(text, "", Style::Plain),
            Self::Call { name, args, .. } => {
                let parsed: Value = serde_json::from_str(args).unwrap_or_default();
                let keys = ["command", "path", "op", "action"];
                let subject = keys.iter().find_map(|key| parsed[key].as_str()).unwrap_or("");
                shorten(wrap(&format!("{name} {subject}"), "● ", Style::Bold))
            }
            Self::Result { ok: true, text, .. } => shorten(wrap(text, "  │ ", Style::Dim)),
            Self::Result { text, .. } => shorten(wrap(text, "  ✗ ", Style::Error)),
            Self::Check { command } => wrap(&format!("check {command}"), "  ▸ ", Style::Bold),
            Self::Notice { level: Level::Info, text } => wrap(text, "· ", Style::Accent),
            Self::Notice { level: Level::Warning, text } => wrap(text, "! ", Style::Warning),
            Self::Notice { level: Level::Error, text } => wrap(text, "✗ ", Style::Error),
            Self::End { goal: Some(goal), .. } => {
                let why = goal.stop_reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
                let GoalView { status, tokens_used, turns, .. } = goal;
                wrap(&format!("Goal {status}{why}. Tokens: {tokens_used}. Turns: {turns}."), "", Style::Bold)
            }
        }
    }
}

/// The core's commands, and this host's two.
fn all_commands() -> Vec<CommandInfo> {
    let own = [("/help", "List the commands and keys"), ("/quit", "Leave; --resume reopens the session")];
    let own = own.map(|(name, summary)| CommandInfo {
        name: name.into(),
        arguments: "".into(),
        summary: summary.into(),
    });
    commands().into_iter().chain(own).collect()
}

pub fn is_quit(command: &str) -> bool {
    matches!(command.trim().to_lowercase().as_str(), "/quit" | "/exit")
}

fn typed(text: String) -> UserEvent {
    UserEvent::Input(Input::UserInput { text: crate::key::redact(text) })
}
