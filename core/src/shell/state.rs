//! What is known of the shell at one point: its working directory and the variables that the command has set.

use bumpalo::Bump;

use super::Cwd;
use super::expand::{Arg, NUMBER, TAME, WILD};

/// Past these, the directory or the oldest variable is forgotten.
const MAX_DIRECTORIES: usize = 8;
const MAX_VARIABLES: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct State<'a> {
    pub cwd: Cwd<'a>,
    pub variables: &'a [(&'a str, Arg<'a>)],
}

impl<'a> State<'a> {
    pub fn get(&self, name: &str) -> Option<Arg<'a>> {
        self.variables.iter().find(|(known, _)| *known == name).map(|(_, value)| *value)
    }

    pub fn set(&mut self, arena: &'a Bump, name: &'a str, value: Arg<'a>) {
        let others = self.variables.iter().copied().filter(|(known, _)| *known != name);
        let all = [(name, value)].into_iter().chain(others).take(MAX_VARIABLES);
        self.variables = bumpalo::collections::Vec::from_iter_in(all, arena).into_bump_slice();
    }

    /// What holds if the shell may be in either state.
    pub fn or(self, other: Option<Self>, arena: &'a Bump) -> Self {
        let Some(other) = other else { return self };
        let cwd = if self.cwd.is_empty() || std::ptr::eq(self.cwd, other.cwd) {
            self.cwd
        } else {
            let mut both = bumpalo::collections::Vec::from_iter_in(self.cwd.iter().copied(), arena);
            both.extend(other.cwd.iter().filter(|folder| !self.cwd.contains(folder)));
            if other.cwd.is_empty() || both.len() > MAX_DIRECTORIES { &[] } else { both.into_bump_slice() }
        };
        if std::ptr::eq(self.variables, other.variables) {
            return Self { cwd, ..self };
        }
        let mine = self.variables.iter().map(|(name, value)| (*name, either(*value, other.get(name))));
        let only_theirs = other.variables.iter().filter(|(name, _)| self.get(name).is_none());
        let all = mine.chain(only_theirs.map(|(name, _)| (*name, Arg::unknown(WILD)))).take(MAX_VARIABLES);
        Self { cwd, variables: bumpalo::collections::Vec::from_iter_in(all, arena).into_bump_slice() }
    }
}

/// A value that stands for both.
pub(super) fn either<'a>(one: Arg<'a>, other: Option<Arg<'a>>) -> Arg<'a> {
    let is_tame = |value: Arg<'_>| {
        !value.is_glob
            && !value.text.contains(WILD)
            && !value.text.contains(['*', '?', '[', ' ', '\t', '\n'])
            && !value.lead().starts_with('-')
    };
    match other {
        Some(other) if one == other => one,
        Some(other) if one.is_number() && other.is_number() => Arg::unknown(NUMBER),
        Some(other) if is_tame(one) && is_tame(other) => Arg::unknown(TAME),
        _ => Arg::unknown(WILD),
    }
}
