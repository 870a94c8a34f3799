//! The quotes and expansions in one word.
//!
//! The parser says where words and substitutions end, and the rest is read here from the source. So a word is
//! understood only where the two agree, and a substitution that the parser overlooked cannot pass as text.

use bumpalo::Bump;
use bumpalo::collections::Vec;

use super::syntax::{Part, Word, name_length};

pub(super) struct Scanner<'a, 'e> {
    pub arena: &'a Bump,
    pub source: &'a str,
    pub at: usize,
    /// Where the parser found each substitution to start and end, in order.
    pub substitutions: &'e [(usize, usize)],
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Plain,
    /// It expands where it has no quotes.
    Active,
    /// It quotes, substitutes or ends the word.
    Special,
}

const CLASSES: [Class; 256] = {
    let (mut classes, mut byte) = ([Class::Plain; 256], 0);
    while byte < 128 {
        if ends_word(byte) || matches!(byte, b'\'' | b'"' | b'\\' | b'$' | b'`') {
            classes[byte as usize] = Class::Special;
        } else if matches!(byte, b'*' | b'?' | b'[' | b'{' | b'~') {
            classes[byte as usize] = Class::Active;
        }
        byte += 1;
    }
    classes
};

pub(super) const fn ends_word(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'|' | b'&' | b';' | b'(' | b')' | b'<' | b'>')
}

impl<'a> Scanner<'a, '_> {
    pub fn rest(&self) -> &'a str {
        &self.source[self.at..]
    }

    pub fn peek(&self, ahead: usize) -> Option<u8> {
        self.source.as_bytes().get(self.at + ahead).copied()
    }

    #[inline]
    pub fn take_while(&mut self, keep: impl Fn(u8) -> bool) -> &'a str {
        let rest = &self.source.as_bytes()[self.at..];
        self.take(rest.iter().position(|byte| !keep(*byte)).unwrap_or(rest.len()))
    }

    pub fn take(&mut self, length: usize) -> &'a str {
        self.at += length;
        &self.source[self.at - length..self.at]
    }

    pub fn word(&mut self) -> Option<Word<'a>> {
        let is_bare = |byte: u8| CLASSES[usize::from(byte)] != Class::Special;
        let begin = self.at;
        let start = self.take_while(|byte| CLASSES[usize::from(byte)] == Class::Plain);
        if self.is_at_end() {
            return Some(Word::Literal(start));
        }
        self.take_while(is_bare);
        let start = &self.source[begin..self.at];
        let mut parts = Vec::with_capacity_in(2, self.arena);
        parts.extend((!start.is_empty()).then_some(Part::Bare(start)));
        while !self.is_at_end() {
            match self.peek(0)? {
                b'\'' => {
                    let length = self.rest()[1..].find('\'')?;
                    parts.push(Part::Quoted(&self.take(length + 2)[1..=length]));
                }
                b'"' => {
                    self.at += 1;
                    self.expanding_text(true, &mut parts)?;
                }
                b'\\' if self.peek(1)? == b'\n' => self.at += 2,
                b'\\' => parts.push(Part::Quoted(&self.take(self.rest().ceil_char_boundary(2))[1..])),
                b'$' if self.peek(1) == Some(b'\'') => parts.push(self.escaped_text()?),
                b'$' if self.peek(1) == Some(b'"') => self.at += 1,
                b'$' | b'`' => parts.push(self.expansion(false, false)?),
                b'<' | b'>' => parts.push(Part::Process(self.delimited(2, ")")?)),
                _ => parts.push(Part::Bare(self.take_while(is_bare))),
            }
        }
        Some(match parts[..] {
            [Part::Quoted(text)] => Word::Literal(text),
            _ => Word::Parts(parts.into_bump_slice()),
        })
    }

    /// What is left of the source, as the body of a heredoc that expands.
    pub fn heredoc(&mut self) -> Option<Word<'a>> {
        let mut parts = Vec::new_in(self.arena);
        self.expanding_text(false, &mut parts)?;
        Some(Word::Parts(parts.into_bump_slice()))
    }

    fn is_at_end(&self) -> bool {
        match self.peek(0) {
            Some(b'<' | b'>') => self.peek(1) != Some(b'('),
            next => next.is_none_or(ends_word),
        }
    }

    fn expanding_text(&mut self, in_quotes: bool, parts: &mut Vec<'a, Part<'a>>) -> Option<()> {
        let mut start = self.at;
        loop {
            self.take_while(|byte| !matches!(byte, b'"' | b'\\' | b'$' | b'`'));
            let text = Part::Quoted(&self.source[start..self.at]);
            match (self.peek(0), self.peek(1)) {
                (None, _) if in_quotes => return None,
                (None, _) => break parts.push(text),
                (Some(b'"'), _) if in_quotes => {
                    self.at += 1;
                    break parts.push(text);
                }
                (Some(b'\\'), Some(next @ (b'$' | b'`' | b'\\' | b'\n' | b'"')))
                    if in_quotes || next != b'"' =>
                {
                    parts.push(text);
                    start = self.at + if next == b'\n' { 2 } else { 1 };
                    self.at += 2;
                }
                (Some(b'$' | b'`'), _) => {
                    parts.extend([text, self.expansion(true, in_quotes)?]);
                    start = self.at;
                }
                _ => self.at += 1,
            }
        }
        Some(())
    }

    fn expansion(&mut self, is_quoted: bool, in_quotes: bool) -> Option<Part<'a>> {
        if self.peek(0) == Some(b'`') {
            return Some(Part::Output { script: self.backticks(in_quotes)?, is_quoted });
        }
        let after = &self.rest()[1..];
        let length = match self.peek(1) {
            Some(b'(') if after.starts_with("((") => return self.delimited(3, "))").map(Part::Arithmetic),
            Some(b'(') => return Some(Part::Output { script: self.delimited(2, ")")?, is_quoted }),
            Some(b'[') => return self.delimited(2, "]").map(Part::Arithmetic),
            Some(b'{') => {
                let end = after[1..].find(['}', '{', '\'', '"', '\\', '`', '(', '\n'])?;
                return Some(match after.as_bytes()[end + 1] {
                    b'}' => Part::Parameter { body: &self.take(end + 3)[2..end + 2], is_quoted },
                    _ => Part::Parameter { body: self.delimited(2, "}")?, is_quoted },
                });
            }
            // In zsh, `$~name` takes the value for a pattern, which can hold a command.
            Some(b'~' | b'=' | b'^') if name_length(after.trim_start_matches(['~', '=', '^'])) > 0 => {
                return None;
            }
            Some(b'0'..=b'9' | b'@' | b'*' | b'#' | b'?' | b'-' | b'$' | b'!') => 1,
            _ => name_length(after),
        };
        // Bash joins lines and expands braces before it looks for the end of a name.
        if after[length..].starts_with("\\\n") || (!is_quoted && after[length..].starts_with('{')) {
            return None;
        }
        Some(match self.take(length + 1) {
            "$" => Part::Quoted("$"),
            text => Part::Parameter { body: &text[1..], is_quoted },
        })
    }

    /// The inside of the substitution that starts here.
    fn delimited(&mut self, opening: usize, closing: &str) -> Option<&'a str> {
        let found = self.substitutions.binary_search_by_key(&self.at, |(start, _)| *start).ok()?;
        let end = self.substitutions[found].1;
        let inside = self.source.get(self.at + opening..end)?.strip_suffix(closing)?;
        self.at = end;
        Some(inside)
    }

    fn backticks(&mut self, in_quotes: bool) -> Option<&'a str> {
        let mut script = bumpalo::collections::String::new_in(self.arena);
        self.at += 1;
        loop {
            script.push_str(self.take_while(|byte| !matches!(byte, b'`' | b'\\')));
            match (self.peek(0)?, self.peek(1)) {
                (b'`', _) => break,
                (_, Some(b'\n')) => self.at += 2,
                (_, Some(next @ (b'$' | b'`' | b'\\' | b'"'))) if in_quotes || next != b'"' => {
                    script.push_str(&self.take(2)[1..]);
                }
                _ => script.push_str(self.take(1)),
            }
        }
        self.at += 1;
        Some(script.into_bump_str())
    }

    /// `$'...'`.
    fn escaped_text(&mut self) -> Option<Part<'a>> {
        let mut text = bumpalo::collections::String::new_in(self.arena);
        let mut is_known = true;
        self.at += 2;
        loop {
            text.push_str(self.take_while(|byte| !matches!(byte, b'\'' | b'\\')));
            if self.peek(0)? == b'\'' {
                self.at += 1;
                return Some(if is_known { Part::Quoted(text.into_bump_str()) } else { Part::Unknown });
            }
            let escape = self.peek(1)?;
            let (radix, skipped, most) = if escape == b'x' { (16, 2, 2) } else { (8, 1, 3) };
            let digits = self.rest().get(skipped..)?;
            let count = digits.chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
            let (code, length) = match escape {
                b'n' => (Some(b'\n'), 2),
                b't' => (Some(b'\t'), 2),
                b'r' => (Some(b'\r'), 2),
                b'e' | b'E' => (Some(0x1b), 2),
                b'\\' | b'\'' | b'"' => (Some(escape), 2),
                _ => (u8::from_str_radix(&digits[..count], radix).ok(), skipped + count),
            };
            match code {
                Some(code @ 4..=127) => text.push(code.into()),
                _ => is_known = false,
            }
            self.at += length;
        }
    }
}
