//! Words, expanded as far as can be known without running anything.

use bumpalo::collections::{String, Vec};

use super::syntax::{Part, Word, name_length};
use super::walk::Walker;
use super::{expand_braces, variables};
use crate::paths::glob::has_wildcard;

/// Stands for any text. A command that holds one of these marks itself is not parsed.
pub(super) const WILD: &str = "\0";
/// Stands for text in which no word starts with a dash, such as a folder that the system names.
pub(super) const TAME: &str = "\u{1}";
pub(super) const NUMBER: &str = "\u{2}";
pub(crate) const UNKNOWNS: [char; 3] = ['\0', '\u{1}', '\u{2}'];

/// Longer values are forgotten, so that `a=$a$a` cannot fill the memory.
pub(super) const MAX_VALUE_BYTES: usize = 4096;
/// While braces expand, the parts that they leave alone stand in as characters from here on.
const PLACEHOLDERS: u32 = 0xF_0000;

/// One argument, or a variable's value.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Arg<'a> {
    pub text: &'a str,
    /// Its wildcards are active.
    pub is_glob: bool,
    /// An unknown part of it may become no words, or several.
    pub splits: bool,
    /// Some of it comes from a variable or a substitution.
    pub is_expanded: bool,
}

impl<'a> Arg<'a> {
    pub fn literal(text: &'a str) -> Self {
        Self { text, ..Self::default() }
    }

    pub(super) fn unknown(mark: &'static str) -> Self {
        Self { text: mark, is_expanded: true, ..Self::default() }
    }

    pub(super) fn with(self, text: &'a str) -> Self {
        Self { text, ..self }
    }

    pub fn is_known(&self) -> bool {
        !self.is_expanded || self.text.bytes().all(|byte| byte > 2)
    }

    /// The text, if that is exactly what the program gets.
    pub fn exact(&self) -> Option<&'a str> {
        (self.is_known() && !self.is_glob).then_some(self.text)
    }

    pub(super) fn is_number(&self) -> bool {
        !self.text.is_empty() && self.text.bytes().all(|byte| byte.is_ascii_digit() || byte == 2)
    }

    /// How it starts if its tame parts turn out to be empty.
    pub(super) fn lead(&self) -> &'a str {
        self.text.trim_start_matches('\u{1}')
    }
}

/// The words that one word turns into.
struct Fields<'a, 'o> {
    done: &'o mut Vec<'a, Arg<'a>>,
    text: String<'a>,
    current: Arg<'a>,
    /// Even an empty word counts once it has had quotes.
    has_begun: bool,
}

impl<'a> Fields<'a, '_> {
    fn push(&mut self, text: &str) {
        self.text.push_str(text);
        self.has_begun = true;
    }

    fn push_value(&mut self, value: Arg<'_>, is_quoted: bool) {
        if is_quoted {
            self.current.is_expanded = true;
            self.current.is_glob |= value.is_glob;
            self.current.splits |= value.splits;
            return self.push(value.text);
        }
        for (index, piece) in value.text.split([' ', '\t', '\n']).enumerate() {
            if index > 0 {
                self.finish();
            }
            if !piece.is_empty() {
                self.current.is_expanded = true;
                self.current.is_glob |= has_wildcard(piece);
                self.current.splits |= piece.contains(UNKNOWNS);
                self.push(piece);
            }
        }
        // The name of a file that a loop found may have spaces in it.
        if value.is_glob {
            self.current.splits = true;
            self.push(WILD);
        }
    }

    fn finish(&mut self) {
        if std::mem::take(&mut self.has_begun) {
            let fresh = String::new_in(self.text.bump());
            let text = std::mem::replace(&mut self.text, fresh).into_bump_str();
            self.done.push(std::mem::take(&mut self.current).with(text));
        }
    }
}

impl<'a> Walker<'a> {
    pub(super) fn expand_all(&mut self, words: &[Word<'a>]) -> &'a [Arg<'a>] {
        let mut args = Vec::with_capacity_in(words.len(), self.arena);
        for (index, word) in words.iter().enumerate() {
            let declares =
                matches!(words[0], Word::Literal("export" | "local" | "declare" | "readonly" | "typeset"));
            match *word {
                Word::Literal(text) => args.push(Arg::literal(text)),
                Word::Parts([Part::Bare(start), ..]) if declares && index > 0 && is_assignment(start) => {
                    args.push(self.expand_value(*word));
                }
                Word::Parts(parts)
                    if parts.iter().any(|part| matches!(part, Part::Bare(text) if text.contains(['{']))) =>
                {
                    self.expand_alternatives(parts, &mut args);
                }
                Word::Parts(parts) => self.expand_parts(parts, false, &mut args),
            }
        }
        args.into_bump_slice()
    }

    /// A word that is neither split nor matched against files, such as the value in an assignment.
    pub(super) fn expand_value(&mut self, word: Word<'a>) -> Arg<'a> {
        let parts = match word {
            Word::Literal(text) => return Arg::literal(text),
            Word::Parts(parts) => parts,
        };
        let mut one = Vec::with_capacity_in(1, self.arena);
        self.expand_parts(parts, true, &mut one);
        one.first().copied().unwrap_or_default()
    }

    fn expand_alternatives(&mut self, parts: &[Part<'a>], args: &mut Vec<'a, Arg<'a>>) {
        let stand_in = |index: usize| char::from_u32(PLACEHOLDERS + index as u32).unwrap_or('`');
        let mut text = std::string::String::new();
        for (index, part) in parts.iter().enumerate() {
            match part {
                Part::Bare(bare) if bare.is_ascii() => text.push_str(bare),
                Part::Bare(bare) => {
                    text.extend(bare.chars().map(|it| if (it as u32) < PLACEHOLDERS { it } else { '`' }))
                }
                _ => text.push(stand_in(index)),
            }
        }
        // A range of letters can take in a backtick, which bash would then obey.
        let Some(spellings) = expand_braces(&text).filter(|all| !all.iter().any(|one| one.contains('`')))
        else {
            let is_range = text.bytes().all(|byte| byte.is_ascii_digit() || b"{.}".contains(&byte));
            if !is_range {
                self.unreadable(self.source, "has too many alternatives in braces");
            }
            return args.push(Arg { splits: true, ..Arg::unknown(if is_range { TAME } else { WILD }) });
        };
        for spelling in spellings {
            let mut spelled = Vec::new_in(self.arena);
            for piece in self.arena.alloc_str(&spelling).split_inclusive(|it| it as u32 >= PLACEHOLDERS) {
                let bare = piece.trim_end_matches(|it| it as u32 >= PLACEHOLDERS);
                spelled.extend((!bare.is_empty()).then_some(Part::Bare(bare)));
                spelled
                    .extend(piece[bare.len()..].chars().map(|it| parts[(it as u32 - PLACEHOLDERS) as usize]));
            }
            self.expand_parts(&spelled, false, args);
        }
    }

    fn expand_parts(&mut self, parts: &[Part<'a>], is_value: bool, done: &mut Vec<'a, Arg<'a>>) {
        let mut fields =
            Fields { done, text: String::new_in(self.arena), current: Arg::default(), has_begun: false };
        for (index, part) in parts.iter().enumerate() {
            let (value, is_quoted) = match *part {
                Part::Quoted(text) => {
                    self.spend(text.len());
                    fields.push(text);
                    continue;
                }
                Part::Bare(mut text) => {
                    if index == 0 && text.starts_with('~') && (text.contains('/') || parts.len() == 1) {
                        let (user, rest) = text.split_at(text.find('/').unwrap_or(text.len()));
                        let home = self.paths.home.as_deref().filter(|_| user == "~");
                        fields.current.is_expanded = home.is_none();
                        fields.push(home.unwrap_or(TAME));
                        text = rest;
                    }
                    // A bracket alone is the `test` program.
                    fields.current.is_glob |=
                        !is_value && (text != "[" || parts.len() > 1) && has_wildcard(text);
                    self.spend(text.len());
                    fields.push(text);
                    continue;
                }
                Part::Parameter { body, is_quoted } => (self.parameter(body), is_quoted),
                Part::Output { script, is_quoted } => (self.substitute(script), is_quoted),
                Part::Process(script) => {
                    self.substitute(script);
                    (Arg::literal("/dev/fd/63"), true)
                }
                Part::Arithmetic(text) => {
                    // In a redirect, what it assigns may be lost with the program's process.
                    let before = self.state;
                    self.arithmetic(text);
                    self.state = before.or(Some(self.state), self.arena);
                    (Arg::unknown(NUMBER), true)
                }
                Part::Unknown => (Arg::unknown(WILD), true),
                Part::Unreadable(text) => (self.unreadable_expansion(text), false),
            };
            let value = if self.spend(value.text.len()) { value } else { Arg::unknown(WILD) };
            fields.push_value(value, is_quoted || is_value);
        }
        fields.finish();
    }

    fn variable(&mut self, name: &'a str) -> Arg<'a> {
        match (self.state.get(name), name, self.state.cwd, &self.paths.home) {
            (Some(value), ..) if !variables::is_set_by_shell(name) => value,
            (_, "HOME", _, Some(home)) => Arg::literal(home),
            (_, "PWD", [only], _) => Arg::literal(only),
            (_, "HOME" | "PWD", ..) => Arg::unknown(TAME),
            _ if variables::is_tame(name) => Arg::unknown(TAME),
            _ if variables::is_numeric(name) => Arg::unknown(NUMBER),
            _ => {
                if variables::is_secret(name) {
                    self.analysis.secret_variables.push(name);
                }
                Arg { splits: name == "@", ..Arg::unknown(WILD) }
            }
        }
    }

    /// Subscripts and offsets are arithmetic, and `!` and `@` evaluate a value, so those can run commands.
    fn parameter(&mut self, body: &'a str) -> Arg<'a> {
        let (counts, named) =
            body.strip_prefix('#').filter(|rest| !rest.is_empty()).map_or((false, body), |rest| (true, rest));
        let is_special =
            named.starts_with(|it: char| it.is_ascii_digit() || "@*#?-$".contains(it)) || named == "!";
        let (name, mut rest) = named.split_at(if is_special { 1 } else { name_length(named) });
        let subscript = rest.strip_prefix('[').and_then(|inside| inside.split_once(']'));
        let subscript =
            subscript.filter(|(index, _)| matches!(*index, "@" | "*") || index.parse::<i32>().is_ok());
        rest = subscript.map_or(rest, |(_, after)| after);
        let operation =
            rest.strip_prefix(':').filter(|after| after.starts_with(['-', '+', '?'])).unwrap_or(rest);
        let is_slice = rest.starts_with(':') && rest.bytes().all(|byte| b"0123456789:- ".contains(&byte));
        let runs_nothing =
            !["$(", "${", "$[", "`", "<(", ">(", "\\\n", "$'"].iter().any(|it| rest.contains(it));
        let is_plain =
            rest.is_empty() || is_slice || operation.starts_with(['-', '+', '?', '#', '%', '/', '^', ',']);
        if name.is_empty() || !is_plain || !runs_nothing {
            return self.unreadable_expansion(body);
        }
        for mention in rest.split('$').skip(1) {
            self.variable(&mention[..name_length(mention)]);
        }
        if counts {
            return Arg::unknown(NUMBER);
        }
        // `${name:+text}` only shows whether the variable is set.
        let value = if operation.starts_with('+') { Arg::unknown(WILD) } else { self.variable(name) };
        match rest.is_empty() && subscript.is_none() {
            true => value,
            false => Arg { splits: body.contains('@'), ..Arg::unknown(WILD) },
        }
    }

    /// Bash evaluates each variable in an expression as another expression, so all must be known numbers.
    pub(super) fn arithmetic(&mut self, text: &'a str) {
        let is_plain =
            |byte: u8| byte.is_ascii_alphanumeric() || b" \t\n\"_$#{}?:,+-*/%<>=!~^&|()".contains(&byte);
        if !text.bytes().all(is_plain) || text.contains("$(") || text.contains("$!") || text.contains("{!") {
            self.unreadable_expansion(text);
            return;
        }
        let assigns = text.contains("++") || text.contains("--") || text.contains('=');
        let start = text.trim_start();
        let after_first = start[name_length(start)..].trim_start();
        let sets_first =
            name_length(start) > 0 && after_first.starts_with('=') && !after_first.starts_with("==");
        let mut names = Vec::new_in(self.arena);
        let (mut before, mut read) = ("", 0);
        for piece in text.split_inclusive(|it: char| !it.is_ascii_alphanumeric() && it != '_') {
            let name = &piece[..name_length(piece)];
            let is_positional = before.ends_with(['$', '{'])
                && piece.starts_with(|it: char| it.is_ascii_digit() || "*-".contains(it));
            let is_read = !name.is_empty() && before != "#" && !(sets_first && names.is_empty());
            // Text that is joined to an expansion or a quote could spell another name.
            let after = &text[read + name.len()..];
            let is_joined = !name.is_empty()
                && after
                    .trim_start_matches(['"', '}'])
                    .starts_with(|it: char| it == '$' || it == '_' || it.is_ascii_alphanumeric());
            if is_positional || is_joined || (is_read && !self.variable(name).is_number()) {
                return self.unreadable(text, "does arithmetic on a value that could run a command");
            }
            names.extend((!name.is_empty() && before != "#").then_some(name));
            (before, read) = (piece, read + piece.len());
        }
        for name in names.into_iter().filter(|name| assigns && !variables::is_numeric(name)) {
            self.assign(name, Arg::unknown(NUMBER));
        }
    }

    /// It is never read-only. The substitutions that can be made out in it still meet the deny rules.
    fn unreadable_expansion(&mut self, text: &'a str) -> Arg<'a> {
        self.unreadable(self.source, "has an expansion that is not understood");
        if text.contains(['(', '`']) && !std::mem::replace(&mut self.is_guessing, true) {
            self.substitute(self.arena.alloc_str(&format!(": \"{}\"", text.replace('"', ""))));
            self.is_guessing = false;
        }
        Arg { splits: true, ..Arg::unknown(WILD) }
    }
}

pub(super) fn is_assignment(text: &str) -> bool {
    name_length(text) > 0 && text[name_length(text)..].starts_with('=')
}
