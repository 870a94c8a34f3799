//! The table of programs. `programs/README.md` describes its notation.
//!
//! Loading only indexes the names. An entry's text is read when a command uses it.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::roles::Role;
use crate::{Error, Program, ProgramEffect, Programs, Result};

const FILES: [&str; 6] = [
    include_str!("programs/shell.txt"),
    include_str!("programs/files.txt"),
    include_str!("programs/system.txt"),
    include_str!("programs/git.txt"),
    include_str!("programs/tools.txt"),
    include_str!("programs/cloud.txt"),
];

/// The group of programs. It is not empty, because glibc is very slow to compare empty texts on some processors.
pub(super) const PROGRAMS: &str = "programs";
/// Room for all the built-in names spares the index from growing.
const NAMES_EXPECTED: usize = 1700;

pub(crate) struct Table {
    /// By group and name.
    texts: FxHashMap<(&'static str, &'static str), &'static str>,
    /// The host's entries, by the program and its subcommands.
    added: BTreeMap<String, String>,
}

/// What the table says of one program or subcommand.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub effect: ProgramEffect,
    pub traits: Traits,
    /// The group that lists its subcommands.
    pub subcommands: Option<&'a str>,
    roles: [Role<'a>; 4],
    role_count: usize,
    repeated_role: Option<usize>,
    /// Its own options, then those of the sets that it takes in.
    options: [&'a str; 4],
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Traits(u32);

macro_rules! traits {
    ($($name:ident = $word:literal,)+) => {
        #[allow(clippy::upper_case_acronyms, non_camel_case_types)]
        enum Bit { $($name),+ }

        impl Traits {
            $(pub const $name: Self = Self(1 << Bit::$name as u32);)+

            fn named(word: &str) -> Option<Self> {
                match word { $($word => Some(Self::$name),)+ _ => None }
            }
        }
    };
}

traits! {
    ANY = "any", STOP = "stop", WORDS = "words", DIGITS = "digits", BUNDLED = "bundled", THROUGH = "through",
    TAME = "tame", COUNTS = "counts", PWD = "pwd",
    TREE = "tree", IN_PLACE = "inplace", LIST = "list", GIVEN = "given", DRY = "dry",
    SECRET = "secret", DUMPS = "dumps", HIDDEN = "hidden", CODE = "code", OBEYS = "obeys",
    ASSIGNS = "assigns", FEEDS = "feeds", NULLS = "nulls", IN_SHELL = "inshell", SHELL = "shell", SCRIPT = "script",
    FIND = "find", TEST = "test", JUMPS = "jumps", MOVES = "moves", EXPORTS = "exports",
}

impl Traits {
    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn add(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// What an option takes, and what it adds to the program's behaviour.
#[derive(Clone, Copy)]
pub(super) struct OptionSpec<'a> {
    pub takes: Takes,
    pub role: Role<'a>,
    pub effect: ProgramEffect,
    pub traits: Traits,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Takes {
    Nothing,
    /// A value only in the same word.
    Attached,
    One,
    Two,
}

impl Table {
    pub fn new(programs: &Programs) -> Result<Self> {
        let mut table = Self { texts: FxHashMap::default(), added: BTreeMap::new() };
        table.texts.reserve(NAMES_EXPECTED);
        for (group, names, text) in entries() {
            table.texts.extend(names.split('|').map(|name| ((group, name), text)));
        }
        // A program sorts before its subcommands.
        for (name, program) in programs {
            table.add(name, program).map_err(|fault| {
                Error::config(format!("config: permissions.programs: `{name}`: {fault}."))
            })?;
        }
        Ok(table)
    }

    /// The entry for the last of `names`, which are a program and its subcommands.
    pub(super) fn get<'n>(
        &self,
        group: &str,
        names: impl Iterator<Item = &'n str> + Clone,
    ) -> Option<Entry<'_>> {
        self.read(self.text(group, names)?).ok()
    }

    fn text<'n>(&self, group: &str, names: impl Iterator<Item = &'n str> + Clone) -> Option<&str> {
        let added =
            (!self.added.is_empty()).then(|| self.added.get(&names.clone().collect::<Vec<_>>().join(" ")));
        added.flatten().map(String::as_str).or_else(|| self.built_in(group, names.last()?))
    }

    fn built_in(&self, group: &str, name: &str) -> Option<&'static str> {
        self.texts.get(&(group, name)).copied()
    }

    fn add(&mut self, name: &str, program: &Program) -> Result<(), String> {
        let names: Vec<&str> = name.split_whitespace().collect();
        let mut notation = program.operands.iter().chain(&program.options);
        if let Some(odd) = notation.find(|word| word.is_empty() || word.contains(char::is_whitespace)) {
            return Err(format!("`{odd}` must be one word"));
        }
        if let Some(odd) = program.options.iter().find(|option| !option.starts_with('-')) {
            return Err(format!("the option `{odd}` must start with a dash"));
        }
        let mut group = String::from(PROGRAMS);
        for depth in 1..names.len() {
            let text = self.text(&group, names[..depth].iter().copied()).unwrap_or("unknown").to_owned();
            let own_group = self.read(&text)?.subcommands.map(str::to_owned);
            if own_group.is_none() {
                self.added.insert(names[..depth].join(" "), format!("sub=added {text}"));
            }
            group = own_group.unwrap_or_else(|| "added".into());
        }
        let mut words = vec![program.effect.to_string()];
        let known = self.get(&group, names.iter().copied());
        words.extend(known.and_then(|entry| entry.subcommands).map(|group| format!("sub={group}")));
        words.extend(program.any_option.then(|| "any".into()));
        words.extend(program.operands.iter().map(|role| format!("<{role}>")));
        let (long, short): (Vec<_>, Vec<_>) =
            program.options.iter().cloned().partition(|it| it.starts_with("--"));
        let text = [words, short, long].concat().join(" ");
        self.check(&text)?;
        self.added.insert(names.join(" "), text);
        Ok(())
    }

    fn check(&self, text: &str) -> Result<(), String> {
        for option in self.read(text)?.options[0].split_ascii_whitespace() {
            let spec = &option[option.find(['=', '?', '!']).unwrap_or(option.len())..];
            let is_sound = option.starts_with('-') && OptionSpec::read(spec).is_some();
            is_sound.then_some(()).ok_or_else(|| format!("the option `{option}` is not understood"))?;
        }
        Ok(())
    }

    fn read<'a>(&'a self, text: &'a str) -> Result<Entry<'a>, String> {
        let mut entry = Entry::unlisted(ProgramEffect::Unknown);
        (entry.role_count, entry.repeated_role) = (0, None);
        let (mut rest, mut sets) = (text.trim_ascii_start(), 0);
        while !rest.is_empty() && !rest.starts_with('-') {
            let (word, after) = first_word(rest);
            let fault = || format!("`{word}` is not understood");
            if let Some(role) = word.strip_prefix('<').and_then(|word| word.strip_suffix('>')) {
                let single = role.strip_suffix("...");
                entry.repeated_role = entry.repeated_role.or(single.map(|_| entry.role_count));
                *entry.roles.get_mut(entry.role_count).ok_or("it has more than four operands")? =
                    Role::named(single.unwrap_or(role)).ok_or_else(fault)?;
                entry.role_count += 1;
            } else if let Some(set) = word.strip_prefix('+') {
                sets += 1;
                *entry.options.get_mut(sets).ok_or_else(fault)? =
                    self.built_in("set", set).ok_or_else(fault)?;
            } else if let Some(group) = word.strip_prefix("sub=") {
                entry.subcommands = Some(group);
            } else if let Some(effect) = effect_named(word) {
                entry.effect = effect;
            } else {
                entry.traits.add(Traits::named(word).ok_or_else(fault)?);
            }
            rest = after;
        }
        entry.options[0] = rest;
        Ok(entry)
    }
}

impl<'a> Entry<'a> {
    /// For what the table does not list: each argument may be a path.
    pub fn unlisted(effect: ProgramEffect) -> Self {
        Self {
            effect,
            traits: Traits::default(),
            subcommands: None,
            roles: [Role::Mention; 4],
            role_count: 1,
            repeated_role: Some(0),
            options: [""; 4],
        }
    }

    pub fn roles(&self) -> &[Role<'a>] {
        &self.roles[..self.role_count]
    }

    /// Which of `roles` an operand has, given how many there are.
    pub fn role_index(&self, index: usize, count: usize) -> usize {
        match self.repeated_role {
            Some(repeated) if index > repeated => {
                (self.role_count + index).saturating_sub(count).max(repeated)
            }
            _ => index,
        }
    }

    pub fn short(&self, letter: char) -> Option<OptionSpec<'a>> {
        for mut rest in self.options.map(str::trim_ascii_start) {
            while rest.starts_with('-') && !rest.starts_with("--") {
                let (word, after) = first_word(rest);
                let letters = word.bytes().take_while(|byte| !matches!(byte, b'=' | b'?' | b'!')).count();
                if word.as_bytes()[1..letters].iter().any(|byte| char::from(*byte) == letter) {
                    return OptionSpec::read(&word[letters..]);
                }
                rest = after;
            }
        }
        None
    }

    /// The option with this name and `true`, or else the gravest that it abbreviates.
    pub fn long(&self, name: &str) -> Option<(OptionSpec<'a>, bool)> {
        // With no space in the name, a match inside another name cannot overlap the one that is sought.
        let finder =
            memchr::memmem::Finder::new(Some(name).filter(|name| !name.bytes().any(|byte| byte <= b' '))?);
        let mut abbreviated: Option<OptionSpec<'a>> = None;
        for text in self.options.into_iter().filter(|text| text.len() > name.len() && !name.is_empty()) {
            for at in finder.find_iter(text.as_bytes()) {
                if !text[..at]
                    .strip_suffix("--")
                    .is_some_and(|before| before.is_empty() || before.ends_with(' '))
                {
                    continue;
                }
                let (word, _) = first_word(&text[at..]);
                let length = word.bytes().take_while(|byte| !matches!(byte, b'=' | b'?' | b'!')).count();
                let spec = OptionSpec::read(&word[length..])?;
                if length == name.len() {
                    return Some((spec, true));
                }
                abbreviated = abbreviated.filter(|known| known.effect >= spec.effect).or(Some(spec));
            }
        }
        abbreviated.map(|spec| (spec, false))
    }
}

impl<'a> OptionSpec<'a> {
    /// Reads what follows an option's name.
    fn read(text: &'a str) -> Option<Self> {
        let mut spec = Self {
            takes: Takes::Nothing,
            role: Role::Text,
            effect: ProgramEffect::Reads,
            traits: Traits::default(),
        };
        if text.is_empty() {
            return Some(spec);
        }
        let mut pieces = text.split('!');
        let value = pieces.next()?;
        let forms = [("==", Takes::Two), ("=", Takes::One), ("?", Takes::Attached)];
        if let Some((sign, takes)) = forms.into_iter().find(|(sign, _)| value.starts_with(sign)) {
            spec.takes = takes;
            if value.len() > sign.len() {
                spec.role = Role::named(&value[sign.len()..])?;
            }
        }
        for mark in pieces {
            match effect_named(mark) {
                Some(effect) => spec.effect = effect,
                None => spec.traits.add(Traits::named(mark)?),
            }
        }
        Some(spec)
    }
}

fn effect_named(word: &str) -> Option<ProgramEffect> {
    ProgramEffect::ALL.iter().copied().find(|effect| effect.as_str() == word)
}

fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_at(text.bytes().position(|byte| byte <= b' ').unwrap_or(text.len()));
    (word, rest.trim_ascii_start())
}

/// Each built-in entry's group, names and text.
fn entries() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    FILES.into_iter().flat_map(|file| {
        let mut start = 0;
        let ends = memchr::memchr_iter(b'\n', file.as_bytes()).filter(|at| !file[at + 1..].starts_with(' '));
        ends.filter_map(move |end| {
            let entry = &file[std::mem::replace(&mut start, end + 1)..end];
            let colon = memchr::memchr_iter(b':', entry.as_bytes())
                .find(|at| *at > 0)
                .filter(|_| !entry.starts_with('#'))?;
            let (group, names) = entry[..colon].split_once(' ').unwrap_or((PROGRAMS, &entry[..colon]));
            Some((group, names, &entry[colon + 1..]))
        })
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn every_entry_is_well_formed() {
        let table = Table::new(&Programs::new()).unwrap();
        let groups: BTreeSet<_> = entries().map(|(group, ..)| group).collect();
        let mut seen = BTreeSet::new();
        for (group, names, text) in entries() {
            assert_eq!(table.check(text), Ok(()), "{group} {names}");
            let entry = table.read(text).unwrap();
            assert!(entry.subcommands.is_none_or(|group| groups.contains(group)), "{names}");
            let options: Vec<_> = entry.options[0].split_ascii_whitespace().collect();
            assert!(options.is_sorted_by_key(|it| it.starts_with("--")), "{names}: short options come first");
            for name in names.split('|') {
                assert!(seen.insert((group, name)), "{group} {name} is listed twice");
            }
        }
    }
}
