//! One program with its arguments, read against the table.

use bumpalo::collections::Vec;

use super::expand::{Arg, WILD};
use super::roles::Role;
use super::table::{Entry, PROGRAMS, Traits};
use super::walk::Walker;
use super::{Cwd, Run, variables};
use crate::ProgramEffect;

/// A program in one of these is the one that the table describes. `./ls` is not `ls`.
const SYSTEM_FOLDERS: [&str; 6] =
    ["/bin", "/usr/bin", "/sbin", "/usr/sbin", "/usr/local/bin", "/opt/homebrew/bin"];

/// What is known of a command's output.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Output {
    #[default]
    Anything,
    Tame,
    Number,
    /// The working directory.
    Directory,
    /// Paths that start with no dash, each ended by a zero byte.
    Paths,
}

/// How a program is started.
#[derive(Clone, Copy, Default)]
pub(super) struct Launch<'a> {
    /// Each as `NAME=value`.
    pub assignments: &'a [Arg<'a>],
    pub stdin: Option<Arg<'a>>,
    pub input: Output,
    /// By the shell itself, so a builtin changes its state.
    pub is_in_shell: bool,
    pub parent: Option<(usize, usize)>,
}

/// A run that is being worked out.
pub(super) struct Call<'a> {
    pub index: usize,
    pub launch: Launch<'a>,
    pub entry: Entry<'a>,
    /// The entry's, and those that its options add.
    pub traits: Traits,
    /// What its options and operands add to the entry's effect.
    pub effect: ProgramEffect,
    pub writes_paths: bool,
    pub doubt: &'a str,
    /// An option was not understood, so the operands may be other than they seem.
    pub is_misread: bool,
    pub placeholder: Option<&'a str>,
    /// Where it takes the shell.
    pub enters: Option<Cwd<'a>>,
    /// For `gh api`: whether a method is named, it sends fields, and they hold only a GraphQL query.
    pub has_method: bool,
    pub has_fields: bool,
    pub is_query: bool,
}

impl<'a> Call<'a> {
    pub fn raise(&mut self, effect: ProgramEffect) {
        self.effect = self.effect.max(effect);
    }

    pub fn doubt(&mut self, why: &'a str) {
        self.raise(ProgramEffect::Unknown);
        if self.doubt.is_empty() {
            self.doubt = why;
        }
    }

    pub fn doubt_expansion(&mut self) {
        self.is_misread = true;
        self.doubt("has an expansion that could become an option");
    }
}

impl<'a> Walker<'a> {
    pub(super) fn invoke(&mut self, words: &'a [Arg<'a>], launch: Launch<'a>) {
        let Some((program, arguments)) = words.split_first() else { return };
        let (folder, name) = match program.text.bytes().rposition(|byte| byte == b'/') {
            Some(at) => (Some(&program.text[..at]), &program.text[at + 1..]),
            None => (None, program.text),
        };
        let launch = Launch { is_in_shell: launch.is_in_shell && folder.is_none(), ..launch };
        let is_trusted =
            program.exact().is_some() && folder.is_none_or(|folder| SYSTEM_FOLDERS.contains(&folder));
        let entry =
            self.table.get(PROGRAMS, [program.text].into_iter()).filter(|_| program.exact().is_some());
        let is_listed = entry.is_some();
        // Where case is ignored, `RM` runs `rm`, and a copy of `rm` elsewhere is best assumed to do the same.
        let is_local = folder == Some(".") && self.state.cwd == [self.paths.workspace.as_str()];
        let folded = if self.paths.ignores_case { self.arena.alloc_str(&name.to_lowercase()) } else { name };
        let bare_name = if is_listed || is_local { program.text } else { folded };
        let entry = entry.or_else(|| self.table.get(PROGRAMS, [bare_name].into_iter()));
        let mut call = Call {
            index: self.analysis.runs.len(),
            launch,
            entry: entry.unwrap_or(Entry::unlisted(ProgramEffect::Unknown)),
            traits: entry.map(|entry| entry.traits).unwrap_or_default(),
            effect: ProgramEffect::Reads,
            writes_paths: false,
            doubt: "",
            is_misread: false,
            placeholder: None,
            enters: None,
            has_method: false,
            has_fields: false,
            is_query: false,
        };
        let is_genuine = is_listed || (is_trusted && folded == name);
        if !is_genuine || entry.is_none() {
            call.doubt("runs a program that is not known");
        }
        if program.is_glob || program.splits || !program.with(name).is_known() {
            call.traits.add(Traits::HIDDEN);
        }
        self.analysis.runs.push(Run { words, parent: launch.parent, ..self.doubtful(self.source, "") });

        let cwd = self.state.cwd;
        let mut bare = Vec::with_capacity_in(3, self.arena);
        bare.push(program.with(bare_name));
        let rest = self.descend(&mut call, arguments, &mut bare);
        let is_bare_faithful =
            call.effect == ProgramEffect::Reads && !call.traits.has(Traits::HIDDEN) && is_genuine;
        let obeys_project = call.traits.has(Traits::OBEYS);
        let known_words = if entry.is_some() { bare.len() } else { 0 };
        let bare_words = if bare.len() + rest.len() == words.len() && bare_name == program.text {
            words
        } else {
            bare.extend_from_slice(rest);
            bare.into_bump_slice()
        };
        let asks_for_help = matches!(rest, [only] if matches!(only.text, "--help" | "--version"))
            && call
                .entry
                .long(&rest[0].text[2..])
                .is_none_or(|(spec, _)| spec.effect == ProgramEffect::Reads);
        // A small tool may take `--help` for a file, and a subcommand may pass `--version` on.
        let answers = || match known_words {
            0 => false,
            1 => call.entry.effect < ProgramEffect::Changes || call.entry.subcommands.is_some(),
            _ => rest[0].text == "--help",
        };
        if asks_for_help && answers() && call.effect == ProgramEffect::Reads {
            (call.entry.effect, call.traits) = (ProgramEffect::Reads, Traits::default());
        } else {
            self.read_arguments(&mut call, rest);
        }
        self.leave(&call, cwd);

        let is_risky = launch.assignments.iter().any(|assignment| {
            let (name, value) = assignment.text.split_once('=').unwrap_or_default();
            !variables::is_harmless_to_export(name, value) && (name, program.text) != ("IFS", "read")
        });
        if is_risky {
            call.doubt("sets a variable that could change what runs");
        }
        if call.traits.has(Traits::HIDDEN) {
            call.doubt("runs a program that cannot be named");
        }
        let usual = if call.traits.has(Traits::DRY) { ProgramEffect::Reads } else { call.entry.effect };
        let run = &mut self.analysis.runs[call.index];
        *run = Run {
            bare_words,
            known_words,
            is_bare_faithful,
            risky_assignments: if is_risky { launch.assignments } else { &[] },
            effect: usual.max(call.effect).max(if call.writes_paths {
                ProgramEffect::Changes
            } else {
                usual
            }),
            only_writes_paths: call.writes_paths && usual.max(call.effect) == ProgramEffect::Reads,
            doubt: if call.doubt.is_empty() { "runs code or reaches a host" } else { call.doubt },
            hides_program: call.traits.has(Traits::HIDDEN),
            obeys_project,
            reveals_secrets: call.traits.has(Traits::SECRET),
            holds_text: is_risky || launch.stdin.is_some() || call.traits.has(Traits::CODE),
            ..*run
        };
    }

    /// Follows subcommands, with the options before each, and returns the words after the last.
    fn descend(
        &mut self,
        call: &mut Call<'a>,
        mut words: &'a [Arg<'a>],
        names: &mut Vec<'a, Arg<'a>>,
    ) -> &'a [Arg<'a>] {
        while let Some(group) = call.entry.subcommands {
            if matches!(words, [only] if matches!(only.text, "--help" | "--version")) {
                break;
            }
            // An entry with operands of its own, such as `git config`, has subcommands only as its first word.
            let has_operands = !call.entry.roles().is_empty();
            if !has_operands {
                words = self.read_options(call, words, true, &mut Vec::new_in(self.arena));
            }
            let Some((name, rest)) = words.split_first() else { break };
            let path = names.iter().chain([name]).map(|name| name.text);
            let Some(entry) = self.table.get(group, path) else {
                if !has_operands {
                    call.doubt("has a subcommand that is not known to only read");
                    self.analysis.runs[call.index].has_unlisted_subcommand = true;
                    call.entry = Entry::unlisted(call.entry.effect);
                    if name.exact().is_none() || call.is_misread {
                        call.traits.add(Traits::HIDDEN);
                    }
                }
                break;
            };
            let outer = call.traits;
            (call.entry, call.traits, words) = (entry, entry.traits, rest);
            if outer.has(Traits::HIDDEN) || call.is_misread {
                call.traits.add(Traits::HIDDEN);
            }
            if outer.has(Traits::OBEYS) {
                call.traits.add(Traits::OBEYS);
            }
            names.push(*name);
        }
        words
    }

    fn read_arguments(&mut self, call: &mut Call<'a>, mut words: &'a [Arg<'a>]) {
        self.output = Output::Anything;
        if call.traits.has(Traits::FIND) {
            return self.find(call, words);
        } else if call.traits.has(Traits::TEST) {
            if could_test_subscript(words)
                || words.iter().any(|word| self.may_hide_option(call, *word, false))
            {
                call.doubt_expansion();
            }
            return;
        } else if call.traits.has(Traits::BUNDLED) {
            words = self.unbundle(call, words);
        }
        let mut collected = Vec::with_capacity_in(words.len().min(8), self.arena);
        let rest = self.read_options(call, words, call.traits.has(Traits::STOP), &mut collected);
        let operands = if collected.is_empty() { rest } else { collected.into_bump_slice() };
        if call.traits.has(Traits::SHELL) {
            return self.shell(call, operands);
        }
        let skipped = usize::from(call.traits.has(Traits::GIVEN));
        let entry = call.entry;
        let mut runs_command = false;
        for (at, operand) in operands.iter().enumerate() {
            let index = entry.role_index(at + skipped, operands.len() + skipped);
            let role = entry.roles().get(index).copied().unwrap_or(Role::Unexpected);
            if matches!(role, Role::Command | Role::Line) {
                runs_command = self.wrap(call, role, &operands[at..]);
                break;
            }
            self.apply_role(call, role, *operand);
            // A word that becomes several, or none, moves the others into the roles after its own.
            if (operand.splits || operand.is_glob) && entry.role_index(index + 1, usize::MAX / 2) != index {
                for later in entry.roles().iter().skip(index + 1) {
                    match later.acts() {
                        true => call.doubt_expansion(),
                        false => self.apply_role(call, *later, *operand),
                    }
                }
            }
        }
        let last_role = entry.roles().last().copied();
        let searches =
            last_role == Some(Role::Tree) || (last_role == Some(Role::Read) && call.traits.has(Traits::TREE));
        if searches && operands.len() + skipped < entry.roles().len() {
            self.apply_role(call, Role::Tree, Arg::literal("."));
        }
        if call.traits.has(Traits::DUMPS)
            && !runs_command
            && (operands.len() + skipped == 0 || call.traits.has(Traits::ASSIGNS))
        {
            call.traits.add(Traits::SECRET);
        }
        if call.traits.has(Traits::MOVES) && operands.is_empty() {
            call.enters = Some(&[]);
        }
        if call.has_fields && !call.has_method && !call.is_query {
            call.raise(ProgramEffect::Changes);
        }
        if !runs_command {
            self.output = output_of(call, words, operands);
        }
    }

    /// Puts the working directory back after `git -C`, or moves it for `cd`.
    fn leave(&mut self, call: &Call<'a>, cwd: Cwd<'a>) {
        let is_builtin = call.launch.is_in_shell && call.traits.has(Traits::IN_SHELL);
        if !is_builtin {
            self.state.cwd = cwd;
        }
        if let Some(entered) = call.enters.filter(|_| call.launch.is_in_shell) {
            self.if_failed = Some(self.state);
            self.state.cwd = entered;
        }
        if call.traits.has(Traits::JUMPS) {
            self.if_jumped = Some(self.state.or(self.if_jumped, self.arena));
        }
    }
}

fn output_of(call: &Call<'_>, words: &[Arg<'_>], operands: &[Arg<'_>]) -> Output {
    // An operand may be echoed.
    let is_plain = |word: &Arg<'_>| {
        word.exact().is_some_and(|text| text != "--" && !text.contains([' ', '\t', '\n', '*', '?', '[']))
    };
    let takes_text = operands.is_empty() || call.entry.roles().first() == Some(&Role::Text);
    let has_one_flag =
        operands.is_empty() && words.len() <= 1 && !words.iter().any(|it| it.text.starts_with("--"));
    if call.traits.has(Traits::PWD) {
        Output::Directory
    } else if call.traits.has(Traits::TAME) && takes_text && words.iter().all(is_plain) {
        Output::Tame
    } else if call.traits.has(Traits::COUNTS) && has_one_flag && words.iter().all(is_plain) {
        Output::Number
    } else {
        Output::Anything
    }
}

/// `test -v 'a[$(...)]'` runs a command, so no word may become `-v` with an unknown word after it.
fn could_test_subscript(words: &[Arg<'_>]) -> bool {
    let may_be_v = |word: &Arg<'_>| matches!(word.text, "-v" | "-R") || word.text.contains(WILD);
    let may_run = |word: &Arg<'_>| word.exact().is_none_or(|text| text.contains('['));
    words.windows(2).any(|pair| may_be_v(&pair[0]) && may_run(&pair[1]))
}
