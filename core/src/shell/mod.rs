//! What a shell command reads, writes and runs.
//!
//! `bash` and `plain` parse into `syntax`; `walk` follows that tree, expanding words as far as they can be
//! known; `invoke` reads each program's arguments against the `table`.

mod awk;
mod bash;
mod braces;
mod expand;
mod find;
mod invoke;
mod options;
mod plain;
mod roles;
mod sed;
mod state;
mod syntax;
mod table;
mod tangles;
mod variables;
mod walk;
mod words;
mod wrappers;

pub(crate) use self::braces::expand_braces;
pub(crate) use self::expand::{Arg, UNKNOWNS};
pub(crate) use self::table::Table;
pub(crate) use self::walk::{Input, analyse, is_valid, simple_commands};
use crate::ProgramEffect;

pub(crate) const MAX_COMMAND_BYTES: usize = 128 * 1024;
const MAX_DEPTH: usize = 32;

/// Everything that a command line does, in the order in which it is written.
#[derive(Default)]
pub(crate) struct Analysis<'a> {
    pub runs: Vec<Run<'a>>,
    pub touches: Vec<Touch<'a>>,
    /// The variables from the environment that it expands and whose names suggest a secret.
    pub secret_variables: Vec<&'a str>,
}

/// One program being run, or a piece of syntax that is not understood.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    /// The simple command that it is, or is a part of.
    pub source: &'a str,
    pub words: &'a [Arg<'a>],
    /// As rules see it: no folder before the program, and no options before its subcommands.
    pub bare_words: &'a [Arg<'a>],
    /// How many of `bare_words` the table knows as the program and its subcommands.
    pub known_words: usize,
    /// The word after those is a subcommand too.
    pub has_unlisted_subcommand: bool,
    /// Leaving options out of `bare_words` hid nothing.
    pub is_bare_faithful: bool,
    /// Its `NAME=value` prefixes, if any of them can change what runs.
    pub risky_assignments: &'a [Arg<'a>],
    pub effect: ProgramEffect,
    /// All that it changes is among the touches, as with `tee`.
    pub only_writes_paths: bool,
    /// Why the effect is unknown, to follow the command in a sentence.
    pub doubt: &'a str,
    /// It may run a program that cannot be named.
    pub hides_program: bool,
    /// It only reads, unless an ordinary file of the project names code for it to run.
    pub obeys_project: bool,
    /// It prints the environment or a credential.
    pub reveals_secrets: bool,
    /// It comes with code, a heredoc or a variable's value, which no saved rule may hold.
    pub holds_text: bool,
    /// The run that starts it, and how many of that one's words must be spelled out to vouch for this one.
    pub parent: Option<(usize, usize)>,
    pub cwd: Cwd<'a>,
}

/// The normal paths that the working directory may have. Empty where it cannot be known.
pub(crate) type Cwd<'a> = &'a [&'a str];

/// A path that is read or written.
#[derive(Clone, Copy)]
pub(crate) struct Touch<'a> {
    pub path: Arg<'a>,
    pub cwd: Cwd<'a>,
    pub access: Access,
    /// The run that has it as an argument. With none, it is a redirect.
    pub run: Option<usize>,
}

/// What is done to a path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Access {
    /// Only its name and attributes are looked at.
    List,
    /// It is handed to something that is not understood, and may not be a path at all.
    Mention,
    Read,
    /// A folder's whole content is read.
    ReadTree,
    Write,
    /// A folder's whole content is changed, moved or removed.
    WriteTree,
}

impl Access {
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::WriteTree)
    }
}
