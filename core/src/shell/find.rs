//! `find`, whose arguments are an expression. Its tests and actions are in the table.

use super::Access;
use super::expand::{Arg, TAME, WILD};
use super::invoke::{Call, Output};
use super::table::Traits;
use super::walk::Walker;

impl<'a> Walker<'a> {
    pub(super) fn find(&mut self, call: &mut Call<'a>, mut words: &'a [Arg<'a>]) {
        let first_touch = self.analysis.touches.len();
        let (mut prints_paths, mut prints_more) = (false, false);
        let mut starts = bumpalo::collections::Vec::new_in(self.arena);
        while let Some((word, mut rest)) = words.split_first() {
            if self.may_hide_option(call, *word, true) {
                call.doubt_expansion();
            }
            match word.text {
                "(" | ")" | "!" | "," | "--" => {}
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    prints_more = true;
                    rest = self.exec(call, rest, word.text.ends_with("dir"));
                }
                "-print0" => prints_paths = true,
                option if option.len() > 1 && option.starts_with('-') => {
                    prints_more |=
                        option.starts_with("-print") || option.starts_with("-fprint") || option == "-ls";
                    match call.entry.long(&option[1..]) {
                        Some((spec, true)) => self.apply_option(call, spec, None, &mut rest),
                        _ => self.doubt_option(call, option),
                    }
                }
                _ => starts.push(*word),
            }
            words = rest;
        }
        let access = if call.traits.has(Traits::IN_PLACE) { Access::Write } else { Access::List };
        let hands_on = self.analysis.touches[first_touch..].iter().any(|touch| touch.access != Access::List);
        for start in starts {
            self.touch(start, access, Some(call.index));
            if hands_on {
                self.touch(start, Access::Mention, Some(call.index));
            }
        }
        self.output = if prints_paths && !prints_more { Output::Paths } else { Output::Anything };
    }

    /// Follows the command of an `-exec`, and returns the words after it.
    fn exec(&mut self, call: &mut Call<'a>, words: &'a [Arg<'a>], moves: bool) -> &'a [Arg<'a>] {
        let ends = |at: &usize| {
            words[*at].text == ";" || (words[*at].text == "+" && *at > 0 && words[at - 1].text == "{}")
        };
        let end = (0..words.len()).find(ends).unwrap_or(words.len());
        let mut command = &words[..end];
        // An unknown word could be the `;`, which makes actions of the words after it.
        if let Some(at) = command.iter().position(|word| word.text.starts_with(WILD) || word.splits) {
            let could_act = |word: &Arg<'_>| {
                word.text.contains(WILD)
                    || ["-delete", "-exec", "-ok", "-fpr", "-fls"].iter().any(|it| word.text.starts_with(it))
            };
            if (command[at].splits && command[at].text.contains(WILD))
                || command[at + 1..].iter().any(could_act)
            {
                call.doubt_expansion();
            }
        }
        let takes_many = words.get(end).is_some_and(|word| word.text == "+");
        if takes_many {
            command = &command[..end - 1];
        }
        let cwd = self.state.cwd;
        // BSD's `-execdir` passes bare names, which may start with a dash.
        let item = if moves { WILD } else { TAME };
        self.state.cwd = if moves { &[] } else { cwd };
        call.placeholder = Some("{}");
        self.feed(call, command, item, takes_many);
        self.state.cwd = cwd;
        words.get(end + 1..).unwrap_or_default()
    }
}
