//! Markdown as wrapped rows. Raw HTML and link targets stay visible, since the user approves what is shown.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::text::{Style, clean, hang, paint, wrap_to};

#[derive(Default)]
struct Page {
    width: usize,
    rows: Vec<String>,
    /// The paragraph being gathered.
    text: String,
    /// What each enclosing list item or quote puts before the next row.
    marks: Vec<String>,
    styles: Vec<Style>,
}

pub fn render(markdown: &str, width: usize) -> Vec<String> {
    let mut page = Page { width, ..Page::default() };
    let (mut numbers, mut links, mut in_code) = (Vec::new(), Vec::new(), false);
    for (event, source) in Parser::new(markdown).into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { .. } | Tag::Strong) => page.styles.push(Style::Bold),
            Event::Start(Tag::Emphasis) => page.styles.push(Style::Italic),
            Event::End(TagEnd::Strong | TagEnd::Emphasis) => drop(page.styles.pop()),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => links.push(dest_url),
            Event::End(TagEnd::Link | TagEnd::Image) => {
                page.add(&format!(" <{}>", links.pop().unwrap_or("".into())))
            }
            Event::Text(code) | Event::Html(code) if in_code => {
                let mark = page.mark() + "  ";
                page.rows.extend(wrap_to(width, &code, &mark, Style::Accent));
            }
            Event::Text(text) | Event::InlineHtml(text) => page.add(&text),
            Event::Code(code) => {
                page.styles.push(Style::Accent);
                page.add(&format!("`{code}`"));
                page.styles.pop();
            }
            // A table's rows stay rows.
            Event::SoftBreak if !markdown[source.end..].trim_start().starts_with('|') => page.add(" "),
            block => {
                page.flush();
                match block {
                    Event::Start(Tag::List(first)) => numbers.push(first),
                    Event::Start(Tag::Item) => page.marks.push(match numbers.last_mut() {
                        Some(Some(next)) => format!("{}. ", std::mem::replace(next, *next + 1)),
                        _ => "• ".into(),
                    }),
                    Event::Start(Tag::BlockQuote(_)) => page.marks.push("│ ".into()),
                    Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock) => in_code = true,
                    Event::End(TagEnd::List(_)) => drop(numbers.pop()),
                    Event::End(TagEnd::Item | TagEnd::BlockQuote(_)) => drop(page.marks.pop()),
                    Event::End(TagEnd::Heading(_)) => drop(page.styles.pop()),
                    Event::End(TagEnd::CodeBlock | TagEnd::HtmlBlock) => in_code = false,
                    Event::Rule => page.rows.push("─".repeat(width)),
                    _ => {}
                }
                if matches!(block, Event::End(_) | Event::Rule) && page.marks.is_empty() && numbers.is_empty()
                {
                    page.rows.push(String::new());
                }
            }
        }
    }
    page.rows.pop_if(|row| row.is_empty());
    page.rows
}

impl Page {
    /// Cleans after parsing, because `&#27;` parses into an escape. Paints by the word, so that styles survive wrapping.
    fn add(&mut self, text: &str) {
        let style = self.styles.last().copied().unwrap_or(Style::Plain);
        self.text += &clean(text).split(' ').map(|word| paint(word, style)).collect::<Vec<_>>().join(" ");
    }

    /// A bullet is drawn once; after that it is only an indent. Deep nesting leaves room for the text.
    fn mark(&mut self) -> String {
        let shown = self.marks.len().saturating_sub(self.width / 8);
        let mark = self.marks[shown..].concat();
        self.marks[shown..]
            .iter_mut()
            .filter(|it| *it != "│ ")
            .for_each(|it| *it = " ".repeat(it.chars().count()));
        mark
    }

    fn flush(&mut self) {
        if !self.text.is_empty() {
            let (text, mark) = (std::mem::take(&mut self.text), self.mark());
            self.rows.extend(hang(self.width, &text, &mark));
        }
    }
}
