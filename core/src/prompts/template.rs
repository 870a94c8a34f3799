//! Finds and fills the texts in `prompts/prompts.md`.

use std::fmt::Write;

use crate::text::push_escaped;

const TEXTS: &str = include_str!("../../prompts/prompts.md");

/// The named text, with its slots filled. A name that does not exist fails to compile.
macro_rules! prompt {
    ($name:literal) => {
        const { $crate::prompts::template::find($name) }
    };
    ($name:literal, $($slot:ident = $value:expr),+ $(,)?) => {
        $crate::prompts::template::fill(prompt!($name), &[$((stringify!($slot), &$value)),+])
    };
}

pub(crate) const fn find(name: &str) -> &'static str {
    let mut start = heading_after(0);
    while start < TEXTS.len() {
        let end = heading_after(start + 1);
        let (heading, body) =
            TEXTS.split_at(end).0.split_at(start + "\n## ".len()).1.split_at(line_length(start + 4));
        if heading.trim_ascii().eq_ignore_ascii_case(name) {
            return body.trim_ascii();
        }
        start = end;
    }
    panic!("prompts.md has no text with this name")
}

const fn heading_after(mut at: usize) -> usize {
    let bytes = TEXTS.as_bytes();
    while at + 3 < bytes.len() {
        if bytes[at] == b'\n' && bytes[at + 1] == b'#' {
            return at;
        }
        at += 1;
    }
    bytes.len()
}

const fn line_length(start: usize) -> usize {
    let mut end = start;
    while TEXTS.as_bytes()[end] != b'\n' {
        end += 1;
    }
    end - start
}

/// A value for a slot. Text is escaped unless it is marked as `Safe`.
pub(crate) trait Slot {
    fn push_to(&self, out: &mut String);
}

/// Text that came from a template, and so is escaped already.
pub(crate) struct Safe<'a>(pub &'a str);

impl Slot for Safe<'_> {
    fn push_to(&self, out: &mut String) {
        out.push_str(self.0);
    }
}

impl Slot for &str {
    fn push_to(&self, out: &mut String) {
        push_escaped(out, self);
    }
}

impl Slot for u64 {
    fn push_to(&self, out: &mut String) {
        let _ = write!(out, "{self}");
    }
}

/// One pass, so that braces in a value are never taken for a slot.
pub(crate) fn fill(mut template: &str, slots: &[(&str, &dyn Slot)]) -> String {
    let mut out = String::with_capacity(template.len() + 256);
    while let Some(open) = memchr::memchr(b'{', template.as_bytes()) {
        let (name, after) = template[open + 1..].split_once('}').unwrap_or_default();
        out.push_str(&template[..open]);
        let slot = slots.iter().find(|(known, _)| *known == name);
        debug_assert!(slot.is_some(), "no value for {{{name}}}");
        if let Some((_, value)) = slot {
            value.push_to(&mut out);
        }
        template = after;
    }
    out.push_str(template);
    out
}
