//! Tells a program's options from its operands.

use bumpalo::collections::Vec;

use super::expand::{Arg, WILD};
use super::invoke::Call;
use super::roles::Role;
use super::table::{OptionSpec, Takes, Traits};
use super::walk::Walker;
use crate::ProgramEffect;
use crate::paths::components;
use crate::paths::glob::WILDCARDS;

impl<'a> Walker<'a> {
    /// Applies the options in `words` and collects the rest. If options end at the first operand, returns the
    /// words from there on.
    pub(super) fn read_options(
        &mut self,
        call: &mut Call<'a>,
        mut words: &'a [Arg<'a>],
        stops: bool,
        operands: &mut Vec<'a, Arg<'a>>,
    ) -> &'a [Arg<'a>] {
        let mut is_script_first = false;
        while let Some((word, mut rest)) = words.split_first() {
            let is_option = word.text.len() > 1 && word.text.starts_with('-');
            if word.text == "--" && call.traits.has(Traits::THROUGH) {
                words = rest;
                continue;
            } else if word.text == "--" && stops {
                return rest;
            } else if word.text == "--" {
                // Some programs drop the `--` and hand the rest to another.
                rest.iter().for_each(|word| self.check_lookalike(call, *word));
                operands.extend_from_slice(rest);
                break;
            }
            if self.may_hide_option(call, *word, !is_option) {
                call.doubt_expansion();
            }
            match word.text.strip_prefix("--") {
                _ if !is_option && stops => return words,
                _ if !is_option => {
                    is_script_first |= operands.is_empty() && !call.traits.has(Traits::GIVEN);
                    operands.push(*word);
                }
                Some(name) => self.long_option(call, *word, name, &mut rest),
                None if call.traits.has(Traits::WORDS) => {
                    self.long_option(call, *word, &word.text[1..], &mut rest)
                }
                None => self.short_options(call, *word, &mut rest),
            }
            words = rest;
        }
        // BSD's options end at the first operand, which is then the script despite a later `-e`.
        if is_script_first && call.traits.has(Traits::GIVEN) && call.entry.roles().first() == Some(&Role::Sed)
        {
            call.doubt("has a script that is not understood");
        }
        &[]
    }

    /// Whether a word can turn into one that starts with a dash, on a program where that matters. Its first
    /// word counts only if `whole`.
    pub(super) fn may_hide_option(&mut self, call: &Call<'a>, word: Arg<'a>, whole: bool) -> bool {
        if call.traits.has(Traits::ANY) || !(word.is_expanded || word.is_glob) {
            return false;
        }
        // No option of `find` has a dot or a slash in it.
        let tail = word.text.rsplit(']').next().unwrap_or_default();
        if call.traits.has(Traits::FIND) && !word.splits && tail.contains(['.', '/']) {
            return false;
        }
        let lead = word.lead();
        if (word.splits && word.text.contains(WILD))
            || (whole && (lead.starts_with(WILD) || (lead.starts_with('-') && lead.len() < word.text.len())))
        {
            return true;
        }
        if !word.is_glob || !lead.starts_with(WILDCARDS) || lead.len() < word.text.len() {
            return word.is_glob && word.text.starts_with('-') && !word.text.contains('=');
        }
        let first = components(word.text).next().unwrap_or_default();
        self.state.cwd.is_empty()
            || !word.is_known()
            || self.state.cwd.iter().any(|cwd| {
                let names = self.paths.names_matching(cwd, first, &mut self.disk_budget);
                names.is_none_or(|names| names.iter().any(|name| name.starts_with('-')))
            })
    }

    fn long_option(&mut self, call: &mut Call<'a>, word: Arg<'a>, text: &'a str, rest: &mut &'a [Arg<'a>]) {
        let equals = text.bytes().position(|byte| byte == b'=');
        let (name, value) = equals.map_or((text, None), |at| (&text[..at], Some(word.with(&text[at + 1..]))));
        match call.entry.long(name) {
            Some((spec, is_whole)) => {
                // What is listed as a flag may be given a value in one version and not in another.
                if !is_whole
                    || (value.is_some() && spec.takes == Takes::Nothing && spec.traits.has(Traits::DRY))
                {
                    self.doubt_option(call, word.text);
                }
                self.apply_option(call, spec, value, rest);
            }
            None => self.unlisted_option(call, word, value),
        }
    }

    fn short_options(&mut self, call: &mut Call<'a>, word: Arg<'a>, rest: &mut &'a [Arg<'a>]) {
        for (at, letter) in word.text.char_indices().skip(1) {
            let after = Some(&word.text[at + letter.len_utf8()..]).filter(|after| !after.is_empty());
            if call.traits.has(Traits::DIGITS) && (letter.is_ascii_digit() || letter == '\u{2}') {
                continue;
            }
            match call.entry.short(letter) {
                Some(spec) if spec.takes == Takes::Nothing => self.apply_option(call, spec, None, rest),
                Some(spec) => {
                    // If the value turns out empty, the option takes the next word instead.
                    if after.is_some_and(|value| value.trim_matches(['\0', '\u{1}']).is_empty())
                        && !call.traits.has(Traits::ANY)
                    {
                        call.doubt_expansion();
                    }
                    return self.apply_option(call, spec, after.map(|value| word.with(value)), rest);
                }
                None if at == 1 => self.unlisted_option(call, word, after.map(|value| word.with(value))),
                None => self.unlisted_option(call, word, None),
            }
        }
    }

    fn unlisted_option(&mut self, call: &mut Call<'a>, word: Arg<'a>, value: Option<Arg<'a>>) {
        if !call.traits.has(Traits::ANY) {
            self.doubt_option(call, word.text);
            value.into_iter().for_each(|value| self.apply_role(call, Role::Mention, value));
        }
    }

    pub(super) fn doubt_option(&mut self, call: &mut Call<'a>, option: &str) {
        call.is_misread = true;
        if call.doubt.is_empty() {
            let option = option[..option.floor_char_boundary(40)].replace(super::UNKNOWNS, "...");
            call.doubt(
                self.arena.alloc_str(&format!("has the option `{option}`, which is not known to only read")),
            );
        }
    }

    pub(super) fn apply_option(
        &mut self,
        call: &mut Call<'a>,
        spec: OptionSpec<'a>,
        attached: Option<Arg<'a>>,
        rest: &mut &'a [Arg<'a>],
    ) {
        call.traits.add(spec.traits);
        call.raise(spec.effect);
        if spec.role == Role::Exec {
            let end = rest.iter().position(|word| word.text == ";").unwrap_or(rest.len());
            let command =
                Vec::from_iter_in(attached.into_iter().chain(rest[..end].iter().copied()), self.arena);
            *rest = rest.get(end + 1..).unwrap_or_default();
            call.placeholder = call.placeholder.or(Some("{"));
            return self.feed(call, command.into_bump_slice(), WILD, true);
        }
        let mut value = attached;
        let wanted = match spec.takes {
            Takes::Nothing => return,
            Takes::Attached => 0,
            Takes::One => usize::from(attached.is_none()),
            Takes::Two => 2,
        };
        for word in rest.split_off(..wanted.min(rest.len())).unwrap_or_default() {
            self.check_value(call, *word);
            value = Some(*word);
        }
        match value {
            Some(value) => self.apply_role(call, spec.role, value),
            None if spec.role == Role::Placeholder => call.placeholder = Some("{}"),
            None => {}
        }
    }

    /// A value in a word of its own must not shift the words after it. Some versions may take no value there.
    fn check_value(&mut self, call: &mut Call<'a>, value: Arg<'a>) {
        if call.traits.has(Traits::ANY) {
            return;
        }
        let may_vanish = value.splits && value.text.trim_matches(['\0', '\u{1}']).is_empty();
        let may_spill = (value.splits || value.is_glob) && call.entry.roles().iter().any(|role| role.acts());
        if may_vanish || may_spill || self.may_hide_option(call, value, false) {
            call.doubt_expansion();
        }
        self.check_lookalike(call, value);
    }

    /// Doubts a word that would act if it were taken for an option after all.
    fn check_lookalike(&mut self, call: &mut Call<'a>, value: Arg<'a>) {
        let as_option = match value.text.strip_prefix('-').filter(|_| !call.traits.has(Traits::WORDS)) {
            Some(long) if long.starts_with('-') => {
                call.entry.long(long[1..].split('=').next().unwrap_or_default()).map(|it| it.0)
            }
            Some(short) => short.chars().next().and_then(|letter| call.entry.short(letter)),
            None => None,
        };
        if as_option.is_some_and(|spec| spec.effect > ProgramEffect::Reads || spec.role.acts()) {
            self.doubt_option(call, value.text);
        }
    }

    /// Rewrites `tar`'s old style, `tfv file`, as `-t -f file -v`.
    pub(super) fn unbundle(&self, call: &Call<'a>, words: &'a [Arg<'a>]) -> &'a [Arg<'a>] {
        let Some((letters, rest)) = words.split_first().filter(|(first, _)| !first.text.starts_with('-'))
        else {
            return words;
        };
        let (mut rest, mut spelled) = (rest.iter().copied(), Vec::new_in(self.arena));
        for letter in letters.text.chars() {
            spelled.push(letters.with(self.arena.alloc_str(&format!("-{letter}"))));
            if call.entry.short(letter).is_some_and(|spec| spec.takes == Takes::One) {
                spelled.extend(rest.next());
            }
        }
        spelled.extend(rest);
        spelled.into_bump_slice()
    }
}
