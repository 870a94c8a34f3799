//! Programs that run another: `env`, `timeout`, `xargs`, `bash -c` and their like.

use bumpalo::collections::Vec;

use super::expand::{Arg, TAME, WILD, is_assignment};
use super::invoke::{Call, Launch, Output};
use super::roles::Role;
use super::table::Traits;
use super::walk::Walker;
use crate::ProgramEffect;

impl<'a> Walker<'a> {
    /// Follows a wrapper into the command that it runs, and says whether there is one.
    pub(super) fn wrap(&mut self, call: &mut Call<'a>, role: Role<'a>, words: &'a [Arg<'a>]) -> bool {
        if call.traits.has(Traits::LIST) {
            return true;
        }
        if call.is_misread {
            call.traits.add(Traits::HIDDEN);
        }
        if role == Role::Line {
            let line = words.iter().map(|word| word.text).collect::<std::vec::Vec<_>>().join(" ");
            let is_exact = words.iter().all(|word| word.exact().is_some());
            let line = Arg {
                text: self.arena.alloc_str(&line),
                is_expanded: true,
                is_glob: !is_exact,
                splits: false,
            };
            self.run_script(call, line);
        } else if call.traits.has(Traits::FEEDS) {
            let is_tame = call.traits.has(Traits::NULLS) && call.launch.input == Output::Paths;
            self.feed(
                call,
                words,
                if is_tame { TAME } else { WILD },
                call.placeholder.is_none() || call.traits.has(Traits::COUNTS),
            );
        } else {
            let assigns = |word: &&Arg<'_>| call.traits.has(Traits::ASSIGNS) && is_assignment(word.text);
            let (assignments, command) = words.split_at(words.iter().take_while(assigns).count());
            if assignments.iter().any(|word| word.splits || word.is_glob) {
                call.traits.add(Traits::HIDDEN);
            }
            self.run_inner(call, command, assignments, command.len());
            return !command.is_empty();
        }
        true
    }

    /// Runs a command with unknown items in place of the call's placeholder, or after its words.
    pub(super) fn feed(
        &mut self,
        call: &mut Call<'a>,
        words: &'a [Arg<'a>],
        item: &'static str,
        appends: bool,
    ) {
        let filled = words.iter().map(|word| match call.placeholder.filter(|it| word.text.contains(it)) {
            Some(placeholder) => {
                self.spend(word.text.len());
                Arg {
                    text: self.arena.alloc_str(&word.text.replace(placeholder, item)),
                    is_expanded: true,
                    ..*word
                }
            }
            None => *word,
        });
        let filled: std::vec::Vec<_> = filled.collect();
        let mut filled = Vec::from_iter_in(filled, self.arena);
        if appends && !words.is_empty() {
            filled.push(Arg { splits: true, ..Arg::unknown(item) });
        }
        self.run_inner(call, filled.into_bump_slice(), &[], words.len());
        self.output = Output::Anything;
    }

    /// Runs a command that is the last `written` words of the call, or near enough.
    pub(super) fn run_inner(
        &mut self,
        call: &Call<'a>,
        words: &'a [Arg<'a>],
        assignments: &'a [Arg<'a>],
        written: usize,
    ) {
        let outer = self.analysis.runs[call.index].words.len();
        // Allowing a wrapper that is itself no mere reader, such as `sudo` or `uv run`, allows what it runs.
        let vouching =
            if call.entry.effect > ProgramEffect::Reads { 0 } else { outer.saturating_sub(written) + 1 };
        let is_in_shell = call.launch.is_in_shell && call.traits.has(Traits::IN_SHELL);
        let launch = Launch { assignments, is_in_shell, parent: Some((call.index, vouching)), ..call.launch };
        self.spend(words.len());
        match is_in_shell {
            true => self.nested(|walker| walker.invoke(words, launch)),
            false => self.nested(|walker| walker.apart(|walker| walker.invoke(words, launch))),
        }
    }

    pub(super) fn run_script(&mut self, call: &mut Call<'a>, script: Arg<'a>) {
        call.traits.add(Traits::CODE);
        if script.exact().is_none() {
            call.traits.add(Traits::HIDDEN);
        }
        // What can be read of a script with unknown parts still meets the deny rules.
        let text = if script.is_known() {
            script.text
        } else {
            self.arena.alloc_str(&script.text.replace(super::UNKNOWNS, "${_}"))
        };
        if call.launch.is_in_shell && call.traits.has(Traits::IN_SHELL) {
            return self.script(text);
        }
        self.apart(|walker| {
            walker.state.variables = &[];
            walker.script(text);
        });
        self.output = Output::Anything;
    }

    pub(super) fn shell(&mut self, call: &mut Call<'a>, operands: &'a [Arg<'a>]) {
        if call.is_misread || operands.first().is_some_and(|first| first.text.starts_with('+')) {
            call.traits.add(Traits::HIDDEN);
        }
        match operands.split_first() {
            _ if call.traits.has(Traits::LIST) && !call.is_misread && !call.traits.has(Traits::SCRIPT) => {}
            Some((script, _)) if call.traits.has(Traits::SCRIPT) => self.run_script(call, *script),
            Some((file, _)) if file.is_known() && !file.text.starts_with("/dev/") && file.text != "-" => {
                call.doubt("runs a script");
            }
            _ => {
                call.traits.add(Traits::HIDDEN);
                call.launch.stdin.into_iter().for_each(|script| self.run_script(call, script));
            }
        }
        let arguments = operands.iter().skip(usize::from(call.traits.has(Traits::SCRIPT)));
        arguments.for_each(|argument| self.apply_role(call, Role::Mention, *argument));
    }
}
