//! The line editor, on its own thread so that it stays live during a turn.
//! The row being streamed and the open request are drawn as its prompt, so only reedline moves the cursor.

use std::borrow::Cow;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::Result;
use crossterm::event::{Event, KeyCode, KeyModifiers};
use reedline::{
    Color, Completer, CompletionResult, EditCommand, EditMode, Emacs, ExternalOutput, FileBackedHistory,
    History, HistoryItem, MenuBuilder, Prompt, PromptEditMode, PromptHistorySearch, Reedline, ReedlineEvent,
    ReedlineMenu, ReedlineRawEvent, RepaintSignal, SearchDirection, SearchQuery, Signal, Span, StatusLine,
    Suggestion,
};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use veyyon_platform::{Input, Request, SessionView, Tone};

use super::request::Widget;
use super::text::{self, COLOR, Style, clean, hang, paint, size, width, wrap};
use super::{UserEvent, all_commands, typed};

/// A request waits for this long a pause in typing, so that a key meant for a message never answers it.
const AFTER_TYPING: Duration = Duration::from_secs(1);
/// After Enter or an answer, it waits only long enough for a key that was pressed twice.
const AFTER_SENDING: Duration = Duration::from_millis(300);
const HISTORY_LINES: usize = 1000;

pub struct Editor {
    shared: Shared,
    repaint: RepaintSignal,
    events: UnboundedReceiver<UserEvent>,
    thread: JoinHandle<()>,
}

#[derive(Clone, Default)]
struct Shared {
    state: Arc<Mutex<State>>,
    /// Makes `read_line` return.
    wake: Arc<AtomicBool>,
}

#[derive(Default)]
struct State {
    /// Rows still to be printed above the prompt.
    rows: Vec<String>,
    streaming: String,
    segments: Vec<(String, Style)>,
    busy: bool,
    request: Option<Request>,
    widget: Option<Widget>,
    no_request_until: Option<Instant>,
    closing: bool,
}

impl Editor {
    pub fn start(history_file: &Path) -> Result<Self> {
        // The editor's own history stays in memory, so that lines are redacted before they reach the file.
        let saved = FileBackedHistory::with_file(HISTORY_LINES, history_file.into())?;
        let mut history = FileBackedHistory::new(HISTORY_LINES)?;
        for item in saved.search(SearchQuery::everything(SearchDirection::Forward, None))? {
            history.save(item)?;
        }
        let shared = Shared::default();
        let menu = reedline::IdeMenu::default().with_name("commands").with_marker("> ");
        let mut reedline = Reedline::create()
            .with_history(Box::new(history))
            .with_edit_mode(Box::new(Keys { shared: shared.clone(), emacs: emacs() }))
            .with_completer(Box::new(Commands))
            .with_menu(ReedlineMenu::EngineCompleter(Box::new(menu)))
            .with_quick_completions(true)
            .with_partial_completions(true)
            .with_highlighter(Box::new(reedline::SimpleMatchHighlighter::default()))
            .with_status_line(Box::new(shared.clone()))
            .with_transient_prompt(Box::new(Shared::default()))
            .with_external_printer(shared.clone())
            .with_break_signal(shared.wake.clone())
            .with_poll_interval(Duration::from_millis(30))
            .with_ansi_colors(*COLOR)
            .use_bracketed_paste(true);
        let (repaint, (sender, events), theirs) =
            (reedline.repaint_signal(), unbounded_channel(), shared.clone());
        let thread = std::thread::spawn(move || theirs.read(reedline, saved, sender));
        Ok(Self { shared, repaint, events, thread })
    }

    pub async fn next(&mut self) -> UserEvent {
        self.events.recv().await.unwrap_or(UserEvent::Stop)
    }

    pub fn update(&self, view: &SessionView, model: &str, busy: bool) {
        let style = |tone| match tone {
            Tone::Normal => Style::Plain,
            Tone::Accent => Style::Accent,
            Tone::Warning => Style::Warning,
        };
        let mut segments: Vec<_> = view.segments.iter().map(|it| (clean(&it.text), style(it.tone))).collect();
        let activity = if view.turn.is_some() { "working" } else { "waiting" };
        segments.extend(busy.then(|| (format!("{activity}…"), Style::Dim)));
        segments.extend([
            (clean(model), Style::Dim),
            (if busy { "Ctrl+C stops" } else { "/help" }.into(), Style::Dim),
        ]);
        let mut state = self.shared.lock();
        (state.segments, state.busy, state.request) = (segments, busy, view.requests.first().cloned());
        self.repaint.request_repaint();
    }

    /// Rows move up out of the prompt as they fill.
    pub fn stream(&self, text: &str) {
        let mut state = self.shared.lock();
        let all = clean(&(std::mem::take(&mut state.streaming) + text));
        let mut rows = hang(width() - 1, &all, "");
        state.streaming = rows.pop().unwrap_or_default() + &all[all.trim_end_matches(' ').len()..];
        state.rows.extend(rows);
    }

    pub fn end_stream(&self) {
        let mut state = self.shared.lock();
        let unfinished = Some(std::mem::take(&mut state.streaming)).filter(|row| !row.is_empty());
        state.rows.extend(unfinished);
    }

    pub fn print(&self, rows: Vec<String>) {
        self.shared.lock().rows.extend(rows);
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        self.shared.lock().closing = true;
        // Once the terminal is gone, crossterm's read never returns.
        while !self.thread.is_finished() && text::is_screen() {
            std::thread::sleep(Duration::from_millis(5));
        }
        // The empty prompt and the status row give way to the last rows.
        text::write(&format!(
            "\r\x1b[J{}",
            self.shared.lock().rows.drain(..).map(|row| row + "\n").collect::<String>()
        ));
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn read(
        self,
        mut reedline: Reedline,
        mut history: FileBackedHistory,
        events: UnboundedSender<UserEvent>,
    ) {
        // What was being typed when a request appeared.
        let mut draft = String::new();
        while let Ok(signal) = reedline.read_line(&self) {
            let (mut state, text) = (self.lock(), reedline.current_buffer_contents().to_owned());
            let mut set_text =
                |text| reedline.run_edit_commands(&[EditCommand::Clear, EditCommand::InsertString(text)]);
            let event = match signal {
                _ if state.closing => return,
                Signal::Success(line) if line.trim().is_empty() => None,
                Signal::Success(line) => {
                    history.save(HistoryItem::from_command_line(crate::key::redact(line.clone()))).ok();
                    history.sync().ok();
                    Some(typed(line))
                }
                Signal::CtrlD => {
                    // Reedline has left that row on the screen.
                    state.streaming.clear();
                    Some(UserEvent::Quit)
                }
                Signal::HostCommand(key) if key == "plan" => Some(UserEvent::Input(Input::TogglePlan {})),
                Signal::HostCommand(key) if key == "interrupt" && state.busy => Some(UserEvent::Interrupt),
                Signal::HostCommand(key) if key == "interrupt" && state.widget.is_none() => {
                    if text.is_empty() {
                        state.rows.push(paint("Ctrl+D or /quit leaves.", Style::Dim));
                    }
                    set_text(String::new());
                    None
                }
                Signal::HostCommand(key) => state
                    .widget
                    .as_ref()
                    .and_then(|widget| match key.as_str() {
                        "answer" if widget.typing && text.trim().is_empty() => None,
                        "answer" => Some(widget.answer(&text)),
                        _ => Some((widget.dismissal(), "Dismissed".into())),
                    })
                    .map(|(input, label)| {
                        state.close_widget(&label);
                        state.request = None;
                        set_text(std::mem::take(&mut draft));
                        UserEvent::Input(input)
                    }),
                _ if state.widget.is_some() => {
                    state.close_widget("Withdrawn");
                    set_text(std::mem::take(&mut draft));
                    None
                }
                _ => {
                    state.widget = state.request.clone().map(Widget::new);
                    if state.widget.is_some() {
                        draft = text;
                        set_text(String::new());
                    }
                    None
                }
            };
            event.map(|event| events.send(event));
        }
    }
}

impl State {
    /// Leaves the whole request in the scrollback, with what became of it.
    fn close_widget(&mut self, outcome: &str) {
        let frame =
            self.widget.take().map(|mut widget| widget.frame(width(), usize::MAX)).unwrap_or_default();
        self.rows.splice(..0, [frame, wrap(outcome, "→ ", Style::Bold)].concat());
    }
}

/// Reedline polls this, which is also when a request that came or went is noticed.
impl ExternalOutput for Shared {
    fn drain(&mut self) -> std::io::Result<Vec<String>> {
        let mut state = self.lock();
        let changed = match &state.widget {
            Some(widget) => state.request.as_ref() != Some(&widget.request),
            None => state.request.is_some() && state.no_request_until.is_none_or(|at| at < Instant::now()),
        };
        self.wake.store(changed || state.closing, Ordering::Relaxed);
        let withdrawn = changed && state.widget.is_some();
        Ok(if withdrawn { Vec::new() } else { state.rows.drain(..).map(|row| row + "\n").collect() })
    }
}

impl Prompt for Shared {
    fn render_prompt_left(&self) -> Cow<'_, str> {
        let ((width, height), state) = (size(), &mut *self.lock());
        match &mut state.widget {
            Some(widget) => (widget.draw(width, height.saturating_sub(5)).join("\n") + "\n").into(),
            None if state.streaming.is_empty() => "".into(),
            None => format!("{}\n", state.streaming.trim_end()).into(),
        }
    }

    fn render_prompt_indicator(&self, _: PromptEditMode) -> Cow<'_, str> {
        match &self.lock().widget {
            Some(widget) if widget.typing => format!("{}: ", widget.label()).into(),
            Some(_) => "".into(),
            None => "> ".into(),
        }
    }

    fn render_prompt_right(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_multiline_indicator(&self) -> Cow<'_, str> {
        "  ".into()
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        format!("search `{}`: ", search.term).into()
    }

    fn get_prompt_color(&self) -> Color {
        Color::Default
    }
}

impl StatusLine for Shared {
    /// The core's segments always show. The hints after them do so while there is room.
    fn status(&mut self, _: &str, _: usize, columns: u16, _: bool) -> String {
        let state = self.lock();
        let keys: &[&str] = match &state.widget {
            Some(widget) if widget.typing => &["Enter sends", "Esc goes back"],
            Some(_) => &["1-9 or ←→ Enter", "Esc dismisses"],
            None => &[],
        };
        let segments =
            state.segments.iter().filter(|(_, style)| keys.is_empty() || *style != Style::Dim).cloned();
        let mut row = String::new();
        for (text, style) in segments.chain(keys.iter().map(|key| (key.to_string(), Style::Dim))) {
            let gap = if row.is_empty() {
                ""
            } else if style == Style::Dim {
                " · "
            } else {
                " "
            };
            let longer = format!("{row}{}", paint(&format!("{gap}{text}"), style));
            if style != Style::Dim || textwrap::core::display_width(&longer) < columns.into() {
                row = longer;
            }
        }
        row
    }
}

fn emacs() -> Emacs {
    let mut keys = reedline::default_emacs_keybindings();
    let complete = vec![ReedlineEvent::Menu("commands".into()), ReedlineEvent::MenuNext];
    keys.add_binding(KeyModifiers::NONE, KeyCode::Tab, ReedlineEvent::UntilFound(complete));
    Emacs::new(keys)
}

/// Sends keys to the open request, or else to the usual bindings.
struct Keys {
    shared: Shared,
    emacs: Emacs,
}

impl EditMode for Keys {
    fn parse_event(&mut self, raw: ReedlineRawEvent) -> ReedlineEvent {
        let (event, mut state) = (Event::from(raw), self.shared.lock());
        let host = |name: &str| ReedlineEvent::ExecuteHostCommand(name.into());
        let key = event.as_key_event().map(|key| (key.code, key.modifiers - KeyModifiers::SHIFT));
        if let Some((code, _)) = key {
            let sends = code == KeyCode::Enter || state.widget.is_some();
            state.no_request_until = Some(Instant::now() + if sends { AFTER_SENDING } else { AFTER_TYPING });
        }
        // Closes the completions or the history search if one is open, and else does this.
        let escape_or = |event| ReedlineEvent::UntilFound(vec![ReedlineEvent::Esc, event]);
        let idle = !state.busy;
        match (key, &mut state.widget) {
            (Some((KeyCode::Char('c'), KeyModifiers::CONTROL)), None) if idle => {
                return escape_or(host("interrupt"));
            }
            (Some((KeyCode::Char('c'), KeyModifiers::CONTROL)), _) => return host("interrupt"),
            (Some((KeyCode::BackTab, _)), None) => return host("plan"),
            (Some((KeyCode::Esc, _)), Some(widget)) if widget.typing => {
                widget.typing = false;
                return ReedlineEvent::Edit(vec![EditCommand::Clear]);
            }
            (Some((KeyCode::Esc, _)), Some(_)) => return host("dismiss"),
            (
                Some((KeyCode::Enter, KeyModifiers::NONE) | (KeyCode::Char('j'), KeyModifiers::CONTROL)),
                Some(widget),
            ) if widget.typing => {
                return host("answer");
            }
            (Some((code, KeyModifiers::NONE)), Some(widget))
                if !widget.typing
                    || matches!(code, KeyCode::Up | KeyCode::Down | KeyCode::PageUp | KeyCode::PageDown) =>
            {
                return if widget.press(code) { host("answer") } else { escape_or(ReedlineEvent::Repaint) };
            }
            (_, Some(widget)) if !widget.typing && !event.is_resize() => return ReedlineEvent::None,
            _ => {}
        }
        ReedlineRawEvent::try_from(event).map_or(ReedlineEvent::None, |raw| self.emacs.parse_event(raw))
    }

    fn edit_mode(&self) -> PromptEditMode {
        PromptEditMode::Emacs
    }
}

struct Commands;

impl Completer for Commands {
    fn complete(&mut self, line: &str, cursor: usize) -> CompletionResult {
        let start = line[..cursor].trim_start().to_lowercase();
        let matching = all_commands().into_iter().filter(|command| command.name.starts_with(&start));
        let suggestions = matching.map(|command| Suggestion {
            append_whitespace: !command.arguments.is_empty(),
            description: Some(format!("{} {}", command.arguments, command.summary).trim().into()),
            value: command.name,
            span: Span::new(0, cursor),
            ..Suggestion::default()
        });
        CompletionResult::fresh(suggestions.collect::<Vec<_>>())
    }
}
