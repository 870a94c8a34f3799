//! Sets of gitignore-style patterns. A pattern that matches a folder matches all that is in it.

use super::glob::{self, WILDCARDS};
use super::{Trie, below, components};

#[derive(Clone)]
pub(crate) struct PathPattern {
    /// The key of the folder where it starts. With none, it floats: it may start at any depth.
    pub base: Option<String>,
    /// Names with wildcards, and `**`, joined by slashes.
    pub rest: String,
}

/// Patterns, each with a value such as the rule that it came from.
pub(crate) struct PathSet<T> {
    patterns: Vec<(PathPattern, T)>,
    anchored: Trie,
    /// Floating patterns, by how their first name starts or else by how it ends.
    starts: Trie,
    ends: Trie,
}

impl<T> Default for PathSet<T> {
    fn default() -> Self {
        Self {
            patterns: Vec::new(),
            anchored: Trie::default(),
            starts: Trie::default(),
            ends: Trie::default(),
        }
    }
}

impl<T> PathSet<T> {
    pub fn insert(&mut self, pattern: PathPattern, value: T) {
        let id = self.patterns.len();
        let first = components(&pattern.rest).next().unwrap_or_default();
        let start = first.split(WILDCARDS).next().unwrap_or_default();
        match &pattern.base {
            Some(base) if start.is_empty() => self.anchored.insert(base.bytes(), id),
            Some(base) => {
                let key = base.trim_end_matches('/').bytes().chain(*b"/").chain(start.bytes());
                self.anchored.insert(key, id);
            }
            None if start.is_empty() => {
                let end = first.rsplit(['*', '?', ']']).next().unwrap_or_default();
                self.ends.insert(end.bytes().rev(), id);
            }
            None => self.starts.insert(start.bytes(), id),
        }
        self.patterns.push((pattern, value));
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &(PathPattern, T)> {
        self.patterns.iter()
    }

    /// An accepted pattern that matches `key`. Floating ones look only at `tail`, which is how `key` ends.
    pub fn find(&self, key: &str, tail: &str, accept: impl Fn(&T) -> bool) -> Option<&T> {
        if self.patterns.is_empty() {
            return None;
        }
        let mut found = self.anchored.find(key.bytes(), |id| {
            let (pattern, value) = &self.patterns[id];
            let rest = pattern.base.as_ref().and_then(|base| below(base, key));
            accept(value)
                && rest.is_some_and(|rest| leads(components(&pattern.rest), components(rest), glob::matches))
        });
        let mut names = components(tail);
        while found.is_none() {
            let from_here = names.clone();
            let name = names.next()?;
            let fits = |id: usize| {
                let (pattern, value) = &self.patterns[id];
                accept(value) && leads(components(&pattern.rest), from_here.clone(), glob::matches)
            };
            found = self.starts.find(name.bytes(), fits).or_else(|| self.ends.find(name.bytes().rev(), fits));
        }
        found.map(|id| &self.patterns[id].1)
    }

    /// As `find`, for a key that holds the shell's wildcards: a pattern that it may expand to.
    pub fn find_overlap(&self, key: &str, tail: &str) -> Option<&T> {
        // Any file may hide behind `*` or `*.*`, so those point to no floating name. The disk tells, if there is one.
        let is_vague = |name: &str| name.starts_with('*') && name.bytes().all(|byte| b"*.?".contains(&byte));
        if let Some(value) = self.find(key, tail, |_| true) {
            return Some(value);
        }
        // Where a pattern of one name could start: at the others, the index has looked already.
        let sharp: Vec<&str> =
            components(tail).filter(|name| glob::has_wildcard(name) && !is_vague(name)).collect();
        let fixed = &key[..key.find(WILDCARDS).unwrap_or(key.len())];
        let found = self.patterns.iter().find(|(pattern, _)| match &pattern.base {
            Some(base) => {
                (base.starts_with(fixed) || fixed.starts_with(base.as_str()))
                    && leads(components(base).chain(components(&pattern.rest)), components(key), overlap)
            }
            None => {
                let mut parts = components(&pattern.rest);
                let first = parts.next().unwrap_or_default();
                if first.len() == pattern.rest.len() {
                    return sharp.iter().any(|name| overlap(first, name));
                }
                let mut names = components(tail);
                std::iter::from_fn(|| Some((names.next()?, names.clone()))).any(|(name, after)| {
                    !is_vague(name) && overlap(first, name) && leads(parts.clone(), after, overlap)
                })
            }
        });
        found.map(|(_, value)| value)
    }

    /// An anchored pattern that starts inside the folder `key`, which may hold the shell's wildcards.
    pub fn find_inside(&self, key: &str) -> Option<&T> {
        let found = self.patterns.iter().find(|(pattern, _)| {
            let base = pattern.base.as_deref();
            base.is_some_and(|base| leads(components(key), components(base), glob::shell_matches))
        });
        found.map(|(_, value)| value)
    }
}

/// Whether a name with the shell's wildcards may expand to one that the pattern matches.
fn overlap(pattern: &str, name: &str) -> bool {
    let ending = pattern.trim_start_matches(['?', '*']);
    let has_extension = || {
        let extension = name.bytes().rposition(|byte| byte == b'.').map(|dot| &name[dot..]);
        extension.is_some_and(|extension| extension != ".*" && glob::matches(extension, ending))
    };
    glob::matches(pattern, name)
        || glob::shell_matches(name, pattern.trim_end_matches('*'))
        || (ending.len() < pattern.len() && has_extension())
}

/// Whether the pattern's parts match the first names of a path.
fn leads<'a>(
    mut parts: impl Iterator<Item = &'a str> + Clone,
    mut names: impl Iterator<Item = &'a str> + Clone,
    same: impl Fn(&str, &str) -> bool,
) -> bool {
    let mut retry = None;
    loop {
        match parts.next() {
            None => return true,
            Some("**") => retry = Some((parts.clone(), names.clone())),
            Some(part) if names.next().is_some_and(|name| same(part, name)) => {}
            Some(_) => {
                let Some((after_stars, from)) = &mut retry else { return false };
                if from.next().is_none() {
                    return false;
                }
                (parts, names) = (after_stars.clone(), from.clone());
            }
        }
    }
}
