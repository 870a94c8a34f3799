//! Input and output with no terminal. A line is taken only when the agent is idle or a request waits for it.

use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader, Split};
use veyyon_platform::SessionView;

use super::request::Widget;
use super::text::{Style, clean, width, wrap, write};
use super::{UserEvent, typed};

pub struct Lines {
    source: Split<BufReader<Box<dyn AsyncRead + Unpin>>>,
    /// A line that did not answer a request, and so is still to be sent.
    held: Option<String>,
    widget: Option<Box<Widget>>,
    mid_row: bool,
}

impl Lines {
    pub fn new(input: impl AsyncRead + Unpin + 'static) -> Self {
        let source = BufReader::new(Box::new(input) as Box<_>).split(b'\n');
        Self { source, held: None, widget: None, mid_row: false }
    }

    async fn line(&mut self) -> Option<String> {
        while self.held.as_ref().is_none_or(String::is_empty) {
            let bytes = self.source.next_segment().await.ok()??;
            self.held = Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').trim().into());
        }
        self.held.take()
    }

    /// Safe to cancel: nothing is awaited once a line has been taken.
    pub async fn next(&mut self, view: &SessionView, busy: bool) -> UserEvent {
        let Some(request) = view.requests.first() else {
            if busy {
                return std::future::pending().await;
            }
            let line = self.line().await;
            self.print(wrap(line.as_deref().unwrap_or(""), "> ", Style::Bold));
            return line.map_or(UserEvent::Quit, typed);
        };
        if self.widget.as_ref().is_none_or(|widget| widget.request != *request) {
            let mut widget = Widget::new(request.clone());
            self.print([widget.frame(width(), usize::MAX), widget.options(width(), false)].concat());
            self.widget = Some(widget.into());
        }
        let line = self.line().await;
        let mut widget = self.widget.take().unwrap_or_else(|| Widget::new(request.clone()).into());
        let whole = line.as_deref().unwrap_or("");
        let (word, text) = whole.split_once(' ').unwrap_or((whole, ""));
        let named =
            |at: &usize| word == (at + 1).to_string() || word.eq_ignore_ascii_case(&request.options[*at].id);
        // "approve of nothing here" is a message, and `revise` alone says nothing.
        let chosen =
            (0..request.options.len()).find(named).filter(|at| widget.choose(*at) == text.is_empty());
        if chosen.is_some() {
            let (answer, record) = widget.answer(text);
            self.print(wrap(&record, "→ ", Style::Bold));
            return UserEvent::Input(answer);
        }
        self.print(wrap("Dismissed: the next line of input chose no option.", "→ ", Style::Warning));
        self.held = line;
        UserEvent::Input(widget.dismissal())
    }

    pub fn stream(&mut self, text: &str) {
        if !text.is_empty() {
            self.mid_row = !text.ends_with('\n');
            write(&clean(text));
        }
    }

    pub fn print(&mut self, rows: Vec<String>) {
        let unfinished = std::mem::take(&mut self.mid_row).then(String::new);
        write(&unfinished.into_iter().chain(rows).map(|row| row + "\n").collect::<String>());
    }
}
