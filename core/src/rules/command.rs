//! Rules on commands. A rule and a run are compared word by word, after quotes are removed.

use crate::ProgramEffect;
use crate::paths::glob::stars_match;
use crate::paths::{Paths, Trie};
use crate::shell::{Arg, Run, UNKNOWNS, is_valid, simple_commands};

/// Joins words, so that one with a space in it is never taken for two. No command that is parsed holds it.
const GAP: char = '\u{3}';

#[derive(Default)]
pub(crate) struct CommandRules {
    rules: Vec<Rule>,
    /// By the text before a rule's first wildcard or option.
    index: Trie,
    /// Rules with syntax that only the command's text can be compared with: each pattern, and its rule.
    verbatim: Vec<(String, String)>,
}

struct Rule {
    text: String,
    /// More than one for a pipe or a list, such as `curl * | sh`.
    commands: Vec<Pattern>,
}

struct Pattern {
    words: Vec<String>,
    joined: String,
}

/// An allow rule that covers a run.
#[derive(Clone, Copy)]
pub(crate) struct Match<'a> {
    pub rule: &'a str,
    /// How many words it spells out before its first wildcard.
    pub spelled_words: usize,
    pub is_exact: bool,
    /// How many of the runs that follow it covers too.
    pub more_runs: usize,
}

impl CommandRules {
    pub fn is_empty(&self) -> bool {
        self.rules.is_empty() && self.verbatim.is_empty()
    }

    pub fn insert(&mut self, text: &str, pattern: &str, paths: &Paths, restricts: bool) -> super::Outcome {
        let pattern =
            pattern.strip_suffix(":*").map_or_else(|| pattern.to_owned(), |start| format!("{start} *"));
        let Some(commands) = simple_commands(&pattern, paths) else {
            if !restricts {
                return Ok(Some("is not a simple command with plain words, so it allows nothing".into()));
            } else if !is_valid(&pattern) {
                return Err("can never match: it is not a command".into());
            }
            self.verbatim.push((format!("*{}*", squeezed(&pattern)), text.into()));
            return Ok(Some(
                "is not a simple command with plain words, so it is only compared with a command's text"
                    .into(),
            ));
        };
        let compile = |mut words: Vec<String>| {
            if restricts && paths.ignores_case {
                words[0] = words[0].to_lowercase();
            }
            Pattern { joined: words.join(&GAP.to_string()), words }
        };
        let commands: Vec<Pattern> = commands.into_iter().map(compile).collect();
        let start = commands[0].joined.split('*').next().unwrap_or_default();
        let start = start.split("\u{3}-").next().unwrap_or_default().trim_end_matches(GAP);
        self.index.insert(start.bytes(), self.rules.len());
        self.rules.push(Rule { text: text.into(), commands });
        Ok(None)
    }

    /// The allow rule that covers the first of `runs`.
    pub fn allowing(&self, runs: &[Run<'_>]) -> Option<Match<'_>> {
        let covers = |pattern: &Pattern, run: &Run<'_>| {
            allowed_spellings(run).any(|words| pattern.matches(&joined(words)))
        };
        let id = allowed_spellings(&runs[0]).find_map(|words| {
            self.index.find(bytes(words), |id| {
                let commands = &self.rules[id].commands;
                commands.len() <= runs.len()
                    && commands.iter().zip(runs).all(|(pattern, run)| covers(pattern, run))
            })
        })?;
        let Rule { text, commands } = &self.rules[id];
        let spelled_words = commands[0].words.iter().take_while(|word| !word.contains('*')).count();
        let is_exact = commands.iter().all(|pattern| !pattern.joined.contains('*'));
        Some(Match { rule: text, spelled_words, is_exact, more_runs: commands.len() - 1 })
    }

    /// The deny or ask rule that covers the first of `runs`, in any of its spellings.
    pub fn restricting(&self, runs: &[Run<'_>]) -> Option<&str> {
        let (run, later) = runs.split_first().filter(|_| !self.rules.is_empty())?;
        let covers = |pattern: &Pattern, run: &Run<'_>| {
            pattern.matches_in_any_order(run.bare_words)
                || restricted_spellings(run)
                    .map(joined)
                    .any(|text| pattern.matches(&text) || pattern.matches_inside(&text))
        };
        let accept = |id: usize| {
            let (first, rest) = self.rules[id].commands.split_at(1);
            let mut later = later.iter().take(8);
            covers(&first[0], run) && rest.iter().all(|pattern| later.any(|run| covers(pattern, run)))
        };
        let operands = run.bare_words.iter().filter(|word| !word.text.starts_with('-'));
        let id = self.index.find(bytes(operands), accept).or_else(|| {
            // The first spelling has just been looked up.
            restricted_spellings(run).skip(1).find_map(|words| self.index.find(bytes(words), accept))
        })?;
        Some(&self.rules[id].text)
    }

    /// A deny or ask rule that the run could turn out to match: through a word that is not known, or because
    /// its program is not known and may run its arguments.
    pub fn suspecting(&self, run: &Run<'_>) -> Option<&str> {
        let words = run.bare_words;
        if self.rules.is_empty() {
            return None;
        }
        if run.known_words == 0 {
            let wrapped = (1..words.len().min(16)).find_map(|start| {
                let matches = |id: usize| matches!(&self.rules[id].commands[..], [only] if only.matches(&joined(words[start..].iter())));
                self.index.find(bytes(words[start..].iter()), matches)
            });
            if let Some(id) = wrapped {
                return Some(&self.rules[id].text);
            }
        }
        if run.effect == ProgramEffect::Reads || words.iter().all(|word| word.exact().is_some()) {
            return None;
        }
        let text = joined(words.iter());
        let known = text.split(UNKNOWNS).next().unwrap_or_default();
        let known = known.split(['*', '?', '[']).next().unwrap_or_default();
        let may_hide_option = words.iter().any(|word| word.text.contains('\0'));
        let found = self.rules.iter().find(|rule| {
            let [only] = &rule.commands[..] else { return false };
            let start = only.joined.split('*').next().unwrap_or_default();
            let before_options = start.split("\u{3}-").next().unwrap_or_default();
            start.starts_with(known)
                || (may_hide_option
                    && known.starts_with(before_options)
                    && only.joined.len() > before_options.len() + 2)
        });
        found.map(|rule| rule.text.as_str())
    }

    pub fn matching_text(&self, command: &str) -> Option<&str> {
        let command = (!self.verbatim.is_empty()).then(|| squeezed(command))?;
        self.verbatim
            .iter()
            .find(|(pattern, _)| stars_match(pattern, &command))
            .map(|(_, rule)| rule.as_str())
    }
}

impl Pattern {
    /// A final ` *` also matches nothing.
    fn matches(&self, text: &str) -> bool {
        stars_match(&self.joined, text)
            || self.joined.strip_suffix("\u{3}*").is_some_and(|start| stars_match(start, text))
    }

    /// A phrase such as `*DROP TABLE*` may be part of one argument.
    fn matches_inside(&self, text: &str) -> bool {
        self.words.iter().any(|word| word.len() > 1 && word.starts_with('*'))
            && text.contains(' ')
            && self.matches(&text.replace(' ', "\u{3}"))
    }

    /// `rm -rf *` also covers `rm -f x -r`: options may be anywhere, and bundled in any way.
    fn matches_in_any_order(&self, words: &[Arg<'_>]) -> bool {
        let is_option = |word: &&str| word.len() > 1 && word.starts_with('-');
        let is_bundle =
            |word: &str| is_option(&word) && word[1..].bytes().all(|byte| byte.is_ascii_alphanumeric());
        let (given, wanted) = (words.iter().map(|word| word.text), self.words.iter().map(String::as_str));
        let has = |option: &str| {
            let is_same = |word: &str| {
                stars_match(option, word)
                    || word.strip_prefix(option).is_some_and(|rest| rest.starts_with('='))
            };
            let has_letter = |letter| given.clone().any(|word| is_bundle(word) && word.contains(letter));
            given.clone().any(is_same) || (is_bundle(option) && option.chars().skip(1).all(has_letter))
        };
        let mut operands = given.clone().filter(|word| !is_option(word));
        let is_open = self.words.last().is_some_and(|last| last == "*");
        let mut fixed =
            wanted.clone().take(self.words.len() - usize::from(is_open)).filter(|word| !is_option(word));
        let has_options = wanted.clone().any(|word| is_option(&word));
        (is_open || has_options)
            && fixed.all(|word| operands.next().is_some_and(|operand| stars_match(word, operand)))
            && (is_open || operands.next().is_none())
            && wanted.filter(is_option).all(has)
    }
}

type Words<'a> = std::iter::Chain<std::slice::Iter<'a, Arg<'a>>, std::slice::Iter<'a, Arg<'a>>>;

/// A variable that can change what runs must be in the rule too.
fn allowed_spellings<'a>(run: &Run<'a>) -> impl Iterator<Item = Words<'a>> {
    let bare = (run.is_bare_faithful && !std::ptr::eq(run.bare_words, run.words)).then_some(run.bare_words);
    let assignments = run.risky_assignments;
    [run.words]
        .into_iter()
        .chain(bare)
        .filter(|words| !words.is_empty())
        .map(move |words| assignments.iter().chain(words))
}

fn restricted_spellings<'a>(run: &Run<'a>) -> impl Iterator<Item = Words<'a>> {
    let (assignments, words) = (run.risky_assignments, run.words);
    let as_written = (!std::ptr::eq(words, run.bare_words)).then(|| [].iter().chain(words));
    let with_assignments = (!assignments.is_empty()).then(|| assignments.iter().chain(words));
    [[].iter().chain(run.bare_words)].into_iter().chain(as_written).chain(with_assignments)
}

fn bytes<'a>(words: impl Iterator<Item = &'a Arg<'a>>) -> impl Iterator<Item = u8> {
    words.flat_map(|word| word.text.bytes().chain([GAP as u8]))
}

fn joined<'a>(words: impl Iterator<Item = &'a Arg<'a>>) -> String {
    let mut text = String::with_capacity(128);
    words.for_each(|word| text.extend([word.text, "\u{3}"]));
    text.pop();
    text
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}
