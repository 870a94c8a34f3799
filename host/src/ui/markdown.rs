//! Markdown as wrapped rows. The user approves what is shown, so the source is styled and not rewritten:
//! a renderer would drop link definitions, and turn `__init__.py` into `init.py`.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::text::{Style, clean, hang, paint};

pub fn render(markdown: &str, width: usize) -> Vec<String> {
    let source = clean(markdown.trim_end());
    // What is drawn for each byte of the source.
    let mut cells = vec![(None, Style::Plain); source.len()];
    source.char_indices().for_each(|(at, character)| cells[at].0 = Some(character));
    let mut styles = Vec::new();
    for (event, at) in Parser::new(&source).into_offset_iter() {
        let (before, text, after) = (&source[..at.start], &source[at.clone()], &source[at.end..]);
        let mut hide = |from, bytes| cells[from..from + bytes].fill((None, Style::Plain));
        match event {
            Event::Start(Tag::Heading { level, .. }) => {
                styles.push(Style::Bold);
                let mark = "#".repeat(level as usize) + " ";
                hide(at.start, if text.starts_with(&mark) { mark.len() } else { 0 });
            }
            Event::Start(Tag::Strong) => {
                styles.push(Style::Bold);
                if is_bold_prose(before, text, after) {
                    hide(at.start, 2);
                    hide(at.end - 2, 2);
                }
            }
            Event::Start(Tag::Emphasis) => styles.push(Style::Italic),
            Event::Start(Tag::CodeBlock(_)) => styles.push(Style::Accent),
            Event::End(TagEnd::Heading(_) | TagEnd::Strong | TagEnd::Emphasis | TagEnd::CodeBlock) => {
                styles.pop();
            }
            Event::Start(Tag::Item) if text.starts_with(['-', '*', '+']) => cells[at.start].0 = Some('•'),
            Event::Code(_) => cells[at].iter_mut().for_each(|cell| cell.1 = Style::Accent),
            Event::Text(_) => {
                cells[at].iter_mut().for_each(|cell| cell.1 = styles.last().copied().unwrap_or(Style::Plain))
            }
            // A paragraph is wrapped anew, but the rows of a table or a quote stay rows.
            Event::SoftBreak if !after.trim_start().starts_with(['|', '>']) => {
                hide(at.end, after.len() - after.trim_start_matches(' ').len());
                cells[at.end - 1].0 = Some(' ');
            }
            _ => {}
        }
    }
    // Painted by the word, so that styles survive wrapping.
    let is_gap = |cell: &(Option<char>, Style)| matches!(cell.0, Some(' ' | '\n'));
    let words = cells.chunk_by(|a, b| a.1 == b.1 && !is_gap(a) && !is_gap(b)).map(|word| {
        let style = if is_gap(&word[0]) { Style::Plain } else { word[0].1 };
        paint(&word.iter().filter_map(|cell| cell.0).collect::<String>(), style)
    });
    words.collect::<String>().lines().flat_map(|line| wrap_line(line, width)).collect()
}

/// Only here are the asterisks surely markup, unlike those of `src/**/a and lib/**/b` or `**a and 2**3`.
fn is_bold_prose(before: &str, text: &str, after: &str) -> bool {
    before.chars().next_back().is_none_or(char::is_whitespace)
        && text
            .strip_prefix("**")
            .is_some_and(|it| it.starts_with(|it: char| it.is_alphanumeric() || it == '`'))
        && !after.starts_with(|it: char| it.is_alphanumeric() || it == '/')
}

/// Rows line up under the line's indent and bullet, while those leave room for the text.
fn wrap_line(line: &str, width: usize) -> Vec<String> {
    let text = line.trim_start_matches(' ');
    let is_bullet = |word: &str| {
        matches!(word, "•" | ">") || word.strip_suffix(['.', ')']).is_some_and(|it| it.parse::<u32>().is_ok())
    };
    let text = text.split_once(' ').filter(|(word, _)| is_bullet(word)).map_or(text, |(_, rest)| rest);
    let mark = &line[..line.len() - text.len()];
    if mark.len() <= width / 2 { hang(width, text, mark) } else { hang(width, line, "") }
}
