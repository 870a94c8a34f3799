//! A short cut for the most common commands: simple ones in pipes and lists, with redirects to files.
//!
//! It gives up on anything else, and `bash` takes over. A test holds the two to the same tree.

use bumpalo::Bump;
use bumpalo::collections::Vec;

use super::syntax::{Assignment, Command, Flow, Node, Redirect, name_length};
use super::words::{Scanner, ends_word};

pub(super) fn parse<'a>(arena: &'a Bump, source: &'a str) -> Option<Node<'a>> {
    let mut scanner = Scanner { arena, source, at: 0, substitutions: &[] };
    let mut nodes = Vec::new_in(arena);
    scanner.skip_lines();
    while scanner.peek(0).is_some() {
        nodes.push(scanner.chain()?);
        if !scanner.eat(";") && scanner.peek(0).is_some_and(|next| next != b'\n') {
            return None;
        }
        scanner.skip_lines();
    }
    Some(if let [only] = nodes[..] { only } else { Node::Sequence(nodes.into_bump_slice()) })
}

fn is_keyword(word: &str) -> bool {
    matches!(
        word,
        "!" | "[["
            | "]]"
            | "{"
            | "}"
            | "case"
            | "coproc"
            | "do"
            | "done"
            | "elif"
            | "else"
            | "esac"
            | "fi"
            | "for"
            | "function"
            | "if"
            | "in"
            | "select"
            | "then"
            | "time"
            | "until"
            | "while"
    )
}

impl<'a> Scanner<'a, '_> {
    #[inline(always)]
    fn eat(&mut self, token: &str) -> bool {
        let is_next = token.bytes().enumerate().all(|(ahead, byte)| self.peek(ahead) == Some(byte));
        self.at += if is_next { token.len() } else { 0 };
        is_next
    }

    fn skip_blanks(&mut self) {
        self.take_while(|byte| matches!(byte, b' ' | b'\t'));
        while self.eat("\\\n") {
            self.take_while(|byte| matches!(byte, b' ' | b'\t'));
        }
        if self.peek(0) == Some(b'#') {
            self.take_while(|byte| byte != b'\n');
        }
    }

    fn skip_lines(&mut self) {
        self.skip_blanks();
        while self.eat("\n") {
            self.skip_blanks();
        }
    }

    fn chain(&mut self) -> Option<Node<'a>> {
        let first = self.pipeline()?;
        let mut links = Vec::new_in(self.arena);
        while let Some(is_and) = [("&&", true), ("||", false)].iter().find(|(link, _)| self.eat(link)) {
            self.skip_lines();
            links.extend(links.is_empty().then_some((true, first)));
            links.push((is_and.1, self.pipeline()?));
        }
        Some(if links.is_empty() { first } else { Node::Chain(links.into_bump_slice()) })
    }

    fn pipeline(&mut self) -> Option<Node<'a>> {
        let first = self.command()?;
        let mut stages = Vec::new_in(self.arena);
        while self.peek(1) != Some(b'|') && self.eat("|") {
            self.skip_lines();
            stages.extend(stages.is_empty().then_some(first));
            stages.push(self.command()?);
        }
        Some(if stages.is_empty() { first } else { Node::Pipeline(stages.into_bump_slice()) })
    }

    fn command(&mut self) -> Option<Node<'a>> {
        let (start, mut end) = (self.at, self.at);
        let mut words = Vec::with_capacity_in(8, self.arena);
        let (mut assignments, mut redirects) = (Vec::new_in(self.arena), Vec::new_in(self.arena));
        while let Some(next) = self.peek(0) {
            let word_start = self.at;
            let digits = usize::from(next.is_ascii_digit());
            if matches!(self.peek(digits), Some(b'<' | b'>')) {
                let descriptor = self.take(digits).parse().ok();
                redirects.push(self.redirect(descriptor)?);
            } else if ends_word(next) {
                break;
            } else if words.is_empty()
                && let length @ 1.. = name_length(self.rest())
                && matches!(self.peek(length), Some(b'=' | b'+' | b'['))
            {
                let name = self.take(length);
                self.eat("=").then_some(())?;
                let values = self.arena.alloc([self.word()?]);
                assignments.push(Assignment { name, values, is_partial: false });
            } else {
                words.push(self.word()?);
                let written = &self.source[word_start..self.at];
                // `12>f` and `{fd}>f` name a descriptor, and a line's continuation can hide anything.
                let is_unusual = matches!(self.peek(0), Some(b'<' | b'>'))
                    || (words.len() == 1
                        && (is_keyword(written) || written.bytes().any(|byte| byte == b'\n')));
                (!is_unusual).then_some(())?;
            }
            end = self.at;
            self.skip_blanks();
        }
        (end > start).then_some(())?;
        Some(Node::Command(self.arena.alloc(Command {
            source: &self.source[start..end],
            assignments: assignments.into_bump_slice(),
            words: words.into_bump_slice(),
            redirects: redirects.into_bump_slice(),
        })))
    }

    fn redirect(&mut self, descriptor: Option<i32>) -> Option<Redirect<'a>> {
        let flows = [(">&", Flow::Duplicate), (">>", Flow::Write), (">", Flow::Write), ("<", Flow::Read)];
        let (operator, flow) = flows.into_iter().find(|(operator, _)| self.rest().starts_with(operator))?;
        self.at += operator.len();
        self.take_while(|byte| matches!(byte, b' ' | b'\t'));
        self.peek(0).filter(|next| !ends_word(*next) && !matches!(next, b'#' | b'\\' | b'-'))?;
        let (target, descriptor) = (self.word()?, descriptor.filter(|_| flow == Flow::Read));
        (!matches!(self.peek(0), Some(b'<' | b'>'))).then_some(Redirect { descriptor, flow, target })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Trees without the commands' source text, on whose edges the two parsers may differ.
    fn shape(node: Node<'_>) -> String {
        let text = format!("{node:?}");
        let pieces =
            text.split("source: ").map(|piece| piece.split_once("assignments: [").map_or(piece, |cut| cut.1));
        pieces.collect()
    }

    #[test]
    fn the_short_cut_agrees_with_the_parser() {
        const TOKENS: [&str; 44] = [
            "ls", "git", "a", "-l", "x=1", " ", " ", " ", " ", " ", " ", "\t", "\n", ";", "|", "||", "&&",
            "&", ">", ">>", "<", "2>&1", "2", "'a b'", "\"a $x\"", "\"\\\"\"", "$x", "${x}", "\\;", "\\\n",
            "#", "*", "~", "{a,b}", "(", ")", "if", "é", "$'\\t'", "`ls`", "=", "$", "'", "\"",
        ];
        let (mut seed, mut compared, mut differing) = (1u64, 0, std::vec::Vec::new());
        for _ in 0..60_000 {
            let mut pick = |count: usize| {
                seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                (seed >> 33) as usize % count
            };
            let source: String = (0..=pick(9)).map(|_| TOKENS[pick(TOKENS.len())]).collect();
            let arena = Bump::new();
            let Some(quick) = parse(&arena, &source) else { continue };
            // Where the parser is unsure, nothing is allowed, so there is nothing to compare.
            let full = crate::shell::bash::parse(&arena, &source).map(shape);
            if let Some(full) = full.filter(|full| !full.contains("Unreadable")) {
                differing.extend((shape(quick) != full).then_some(source.clone()));
                compared += 1;
            }
        }
        assert!(differing.is_empty(), "{differing:?}");
        assert!(compared > 10_000, "only {compared} commands were compared");
    }
}
