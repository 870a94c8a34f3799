//! Colour, wrapping, and the one way by which others' text becomes safe to print.

use std::borrow::Cow;
use std::io::{IsTerminal, Write};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use veyyon_platform::printable;

pub static COLOR: LazyLock<bool> =
    LazyLock::new(|| is_screen() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()));
static CLOSED: AtomicBool = AtomicBool::new(false);

/// Each value is its SGR code.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Plain = 0,
    Bold = 1,
    Dim = 2,
    Italic = 3,
    Focus = 7,
    Error = 31,
    Added = 32,
    Warning = 33,
    Accent = 36,
}

pub fn is_screen() -> bool {
    std::io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// Columns and rows. Piped output is laid out for 80 columns.
pub fn size() -> (usize, usize) {
    let size = is_screen().then(crossterm::terminal::size).and_then(Result::ok).filter(|size| size.0 > 0);
    size.map_or((80, 24), |(columns, rows)| (usize::from(columns).max(20), rows.into()))
}

pub fn width() -> usize {
    size().0
}

pub fn paint(text: &str, style: Style) -> String {
    match *COLOR && style != Style::Plain {
        true => format!("\x1b[{}m{text}\x1b[0m", style as u8),
        false => text.into(),
    }
}

/// Keeps line breaks, and makes every other control character visible.
pub fn clean(text: &str) -> String {
    crate::key::redact(printable(text).replace('\t', "    "))
}

/// A line of JSON. serde_json escapes only ASCII's control characters, and a terminal obeys others too.
pub fn json_line(value: &impl serde::Serialize) -> String {
    let escape = |character: char| match printable(character.encode_utf8(&mut [0; 4])) {
        Cow::Borrowed(plain) => plain.to_owned(),
        _ => character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect(),
    };
    crate::key::redact(serde_json::json!(value).to_string().chars().map(escape).collect()) + "\n"
}

/// Cleaned rows that fit the screen. The first begins with `mark`, and the rest line up under it.
pub fn wrap(text: &str, mark: &str, style: Style) -> Vec<String> {
    wrap_to(width(), text, mark, style)
}

pub fn wrap_to(width: usize, text: &str, mark: &str, style: Style) -> Vec<String> {
    let text = clean(text.trim_end());
    let rows = if text.is_empty() { Vec::new() } else { hang(width, &text, mark) };
    rows.iter().map(|row| paint(row, style)).collect()
}

/// Wraps text that is already clean. Rows never break at a hyphen, which would split options and paths.
pub fn hang(width: usize, text: &str, mark: &str) -> Vec<String> {
    if text.is_empty() {
        return vec![mark.into()];
    }
    let under: String = mark.chars().map(|it| if it == '│' { it } else { ' ' }).collect();
    let options = textwrap::Options::new(width).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(text, options.initial_indent(mark).subsequent_indent(&under))
        .into_iter()
        .map(String::from)
        .collect()
}

/// Keeps the start and the end of a long block.
pub fn shorten(mut rows: Vec<String>) -> Vec<String> {
    if let Some(hidden @ 2..) = rows.len().checked_sub(6) {
        rows.splice(3..3 + hidden, [paint(&format!("    … {hidden} more lines"), Style::Dim)]);
    }
    rows
}

/// Unlike `print!`, this does not panic when the reader has gone, as `head` does.
pub fn write(text: &str) {
    let mut out = std::io::stdout();
    CLOSED.fetch_or(out.write_all(text.as_bytes()).and_then(|()| out.flush()).is_err(), Ordering::Relaxed);
}

pub fn output_closed() -> bool {
    CLOSED.load(Ordering::Relaxed)
}
