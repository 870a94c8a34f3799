//! The one widget for approvals, plan reviews, questions, confirmations and pickers.

use crossterm::event::KeyCode;
use textwrap::core::display_width;
use veyyon_platform::{Input, Request, RequestKind, Role};

use super::markdown;
use super::text::{Style, clean, hang, paint, wrap_to};

pub struct Widget {
    pub request: Request,
    focus: usize,
    /// The focused option is chosen, and its text is being typed.
    pub typing: bool,
    scroll: usize,
    page: usize,
    /// The width that the body was last laid out for, and its rows.
    body: (usize, Vec<String>),
}

impl Widget {
    pub fn new(request: Request) -> Self {
        let reject = request.options.iter().position(|option| option.role == Role::Reject);
        let cautious = matches!(request.kind, RequestKind::Approval | RequestKind::Confirmation);
        let focus = reject.filter(|_| cautious).unwrap_or(0);
        Self { request, focus, typing: false, scroll: 0, page: 1, body: (0, Vec::new()) }
    }

    /// True once an option that needs no text is chosen.
    pub fn press(&mut self, key: KeyCode) -> bool {
        let count = self.request.options.len().max(1);
        // With nothing to scroll, up and down move through a list of options, but never in a plan review.
        let fixed =
            !self.typing && self.request.kind != RequestKind::PlanApproval && self.body.1.len() <= self.page;
        match key {
            KeyCode::Up if fixed => return self.press(KeyCode::Left),
            KeyCode::Down if fixed => return self.press(KeyCode::Right),
            KeyCode::Up => self.scroll = self.scroll.saturating_sub(1),
            KeyCode::Down => self.scroll += 1,
            KeyCode::PageUp => self.scroll = self.scroll.saturating_sub(self.page),
            KeyCode::PageDown => self.scroll += self.page,
            KeyCode::Left => self.focus = (self.focus + count - 1) % count,
            KeyCode::Right | KeyCode::Tab => self.focus = (self.focus + 1) % count,
            KeyCode::Enter => return self.choose(self.focus),
            KeyCode::Char(digit @ '1'..='9') => return self.choose(digit as usize - '1' as usize),
            _ => {}
        }
        false
    }

    pub fn choose(&mut self, at: usize) -> bool {
        let Some(option) = self.request.options.get(at) else { return false };
        (self.focus, self.typing) = (at, option.needs_text);
        !self.typing
    }

    pub fn label(&self) -> String {
        clean(self.request.options.get(self.focus).map_or("", |option| &option.label))
    }

    /// The chosen option with its text, and the words that record it.
    pub fn answer(&self, text: &str) -> (Input, String) {
        let text = self.typing.then(|| crate::key::redact(text.trim().into()));
        let record = text.as_ref().map_or(self.label(), |text| format!("{}: {text}", self.label()));
        (self.input(&self.request.options[self.focus].id, text), record)
    }

    pub fn dismissal(&self) -> Input {
        self.input("dismiss", None)
    }

    fn input(&self, option: &str, text: Option<String>) -> Input {
        Input::Answer { request_id: self.request.id.clone(), option: option.into(), text }
    }

    /// The box above its options, in at most `height` rows.
    pub fn draw(&mut self, width: usize, height: usize) -> Vec<String> {
        let options = self.options(width, true);
        [self.frame(width, height.saturating_sub(options.len())), options].concat()
    }

    /// The box, scrolled if its body does not fit.
    pub fn frame(&mut self, width: usize, height: usize) -> Vec<String> {
        let (inner, title) = (width - 4, clean(&self.request.title));
        let title_fits = display_width(&title) + 2 <= inner && !title.contains('\n');
        if self.body.0 != width {
            let heading = if title_fits { Vec::new() } else { wrap_to(inner, &title, "", Style::Bold) };
            self.body = (width, [heading, self.body(inner)].concat());
        }
        let rows = &self.body.1;
        self.page = height.saturating_sub(2).max(1);
        self.scroll = self.scroll.min(rows.len().saturating_sub(self.page));
        let shown = &rows[self.scroll..rows.len().min(self.scroll.saturating_add(self.page))];
        let place = format!("↑↓ {}-{} of {}", self.scroll + 1, self.scroll + shown.len(), rows.len());

        let edge = |left, label: Option<&str>, right| {
            let label = label.map(|label| format!(" {label} ")).unwrap_or_default();
            let line = "─".repeat((width - 3).saturating_sub(display_width(&label)));
            paint(&format!("{left}─{label}{line}{right}"), Style::Accent)
        };
        let side = paint("│", Style::Accent);
        let pad = |row: &String| {
            format!("{side} {row}{} {side}", " ".repeat(inner.saturating_sub(display_width(row))))
        };
        let top = edge('╭', title_fits.then_some(&title), '╮');
        let bottom = edge('╰', (shown.len() < rows.len()).then_some(&place), '╯');
        [top].into_iter().chain(shown.iter().map(pad)).chain([bottom]).collect()
    }

    fn body(&self, width: usize) -> Vec<String> {
        let mut rows = match self.request.kind {
            RequestKind::PlanApproval => markdown::render(&self.request.body, width),
            _ => wrap_to(width, &self.request.body, "", Style::Plain),
        };
        if let Some(diff) = &self.request.diff {
            rows.extend([String::new(), paint("Changes", Style::Bold)]);
            for line in clean(diff).lines() {
                let (mark, text) = line.split_at_checked(1).unwrap_or(("", line));
                let style = match mark {
                    "+" => Style::Added,
                    "-" => Style::Error,
                    _ => Style::Dim,
                };
                rows.extend(hang(width, text, mark).iter().map(|row| paint(row, style)));
            }
        }
        rows
    }

    /// On one row if they fit, else one below another.
    pub fn options(&self, width: usize, with_focus: bool) -> Vec<String> {
        let rows = self.request.options.iter().enumerate().flat_map(|(at, option)| {
            let (mark, style) =
                if with_focus && at == self.focus { ('›', Style::Focus) } else { (' ', Style::Plain) };
            wrap_to(width, &option.label, &format!("{mark} {}. ", at + 1), style)
        });
        let rows: Vec<String> = rows.collect();
        let one_row = rows.join("  ");
        if display_width(&one_row) <= width { vec![one_row] } else { rows }
    }
}
