//! What an operand or an option's value is to its program.

use super::expand::{Arg, WILD};
use super::invoke::Call;
use super::syntax::is_name;
use super::table::Traits;
use super::walk::Walker;
use super::{Access, Cwd, awk, sed, variables};
use crate::ProgramEffect;
use crate::paths::glob::{has_wildcard, stars_match};

/// What a script in `sed` or `awk` does beyond printing.
#[derive(Default)]
pub(super) struct ScriptEffects<'a> {
    /// The files that it reads or writes, each with its name if that is written out.
    pub files: Vec<(Option<&'a str>, Access)>,
    pub runs_commands: bool,
    pub reads_environment: bool,
}

macro_rules! roles {
    ($($name:ident = $word:literal,)+) => {
        /// `programs/README.md` says what each means.
        #[derive(Clone, Copy, PartialEq)]
        pub(super) enum Role<'a> {
            $($name,)+
            /// Patterns, between bars, of the values that are harmless.
            OneOf(&'a str),
        }

        impl<'a> Role<'a> {
            pub fn named(word: &'a str) -> Option<Self> {
                match word {
                    $($word => Some(Self::$name),)+
                    _ => Some(Self::OneOf(word.strip_prefix('(')?.strip_suffix(')')?)),
                }
            }
        }
    };
}

roles! {
    Text = "text", Name = "name", Mention = "mention", Read = "read", Tree = "tree", Revision = "rev",
    Local = "local", Filter = "filter", Write = "write", Wipe = "wipe", Changes = "changes", Destroys = "destroys",
    Unexpected = "unknown", Chdir = "chdir", Enter = "enter",
    Command = "command", Line = "line", Script = "script", Exec = "exec", Placeholder = "placeholder",
    Sed = "sed", Awk = "awk", Jq = "jq", Yq = "yq", Format = "format",
    Variable = "var", Declare = "declare", EnvName = "envname", PsFlags = "psflags", Resource = "resource",
    Method = "method", Field = "field", Endpoint = "endpoint", GitConfig = "gitconfig", Refspec = "refspec",
    Package = "package", Setting = "setting",
}

impl Role<'_> {
    /// Whether a word in this role can make the program do more than read.
    pub fn acts(self) -> bool {
        matches!(
            self,
            Self::Write
                | Self::Wipe
                | Self::Changes
                | Self::Destroys
                | Self::Command
                | Self::Line
                | Self::Exec
        )
    }
}

/// Settings for `git -c` that only affect how output looks.
const GIT_DISPLAY: &str = "color.*|core.quotepath=*|core.abbrev=*|core.pager=|core.pager=cat|pager.*=false|log.date=*|\
    log.decorate=*|diff.renames=*|diff.noprefix=*|diff.algorithm=*|diff.context=*|status.*|advice.*|core.fsmonitor=false";

impl<'a> Walker<'a> {
    pub(super) fn apply_role(&mut self, call: &mut Call<'a>, role: Role<'a>, arg: Arg<'a>) {
        let (traits, run) = (call.traits, Some(call.index));
        let text = arg.text;
        let is_tree = traits.has(Traits::TREE);
        match role {
            Role::Text => {}
            // Gawk takes the first for a host, a pager `+` for a command, and `nm` `@` for a file of options.
            Role::Read
                if !traits.has(Traits::ANY)
                    && (text.starts_with("/inet") || text.starts_with(['+', '@'])) =>
            {
                self.apply_role(call, Role::Unexpected, arg);
            }
            Role::Name => self.touch(arg, Access::List, run),
            Role::Mention => {
                // As in `key=@file`, `if=file` and `file:///path`.
                let path = text.rsplit(['=', '@']).next().unwrap_or(text);
                let path = path.strip_prefix("file://").unwrap_or(path);
                self.touch(arg.with(path), Access::Mention, run);
            }
            Role::Read | Role::Tree if traits.has(Traits::IN_PLACE) => {
                call.raise(ProgramEffect::Changes);
                self.touch(arg, Access::Write, run);
            }
            Role::Tree if traits.has(Traits::LIST) => self.touch(arg, Access::List, run),
            Role::Read if !is_tree => self.touch(arg, Access::Read, run),
            Role::Read | Role::Tree => self.touch(arg, Access::ReadTree, run),
            Role::Revision => {
                let path = text.rsplit([':', ')']).next().unwrap_or(text);
                let is_excluded = [":!", ":^", ":(exclude"].iter().any(|magic| text.starts_with(magic));
                if !is_excluded {
                    self.touch(Arg { is_glob: has_wildcard(path), ..arg.with(path) }, Access::Mention, run);
                }
            }
            Role::Local if text.contains(':') || text.contains(WILD) => call.doubt("may reach another host"),
            Role::Local => self.touch(arg, Access::Read, run),
            Role::Package if arg.exact().is_some_and(is_package) => {}
            Role::Package => call.doubt("may fetch or run a package from elsewhere"),
            Role::Setting if text.contains('=') => call.raise(ProgramEffect::Changes),
            Role::Setting if arg.exact().is_some() => {}
            Role::Setting => call.doubt_expansion(),
            Role::Filter if text.starts_with('!') => {}
            Role::Filter => self.touch(Arg { is_glob: has_wildcard(text), ..arg }, Access::Mention, run),
            Role::Write | Role::Wipe if traits.has(Traits::DRY) => self.touch(arg, Access::Read, run),
            Role::Write | Role::Wipe => {
                let before = self.analysis.touches.len();
                self.touch(
                    arg,
                    if is_tree || role == Role::Wipe { Access::WriteTree } else { Access::Write },
                    run,
                );
                call.writes_paths |= self.analysis.touches.len() > before;
            }
            Role::Changes | Role::Destroys if traits.has(Traits::LIST) => {}
            Role::Changes => call.raise(ProgramEffect::Changes),
            Role::Destroys => call.raise(ProgramEffect::Destroys),
            Role::Unexpected | Role::Command | Role::Line | Role::Exec => {
                call.doubt("has an operand that is not known to only read");
                self.apply_role(call, Role::Mention, arg);
            }
            Role::OneOf(choices) if !arg.splits && !arg.is_glob && is_one_of(choices, text) => {}
            Role::OneOf(_) => call.doubt("has an argument that is not known to only read"),
            Role::Chdir => self.state.cwd = self.moved_to(arg, true),
            Role::Enter
                if text.starts_with(['-', '+']) || traits.has(Traits::LIST) || call.enters.is_some() =>
            {
                call.enters = Some(&[])
            }
            Role::Enter => call.enters = Some(self.moved_to(arg, traits.has(Traits::TREE))),
            Role::Script => self.run_script(call, arg),
            Role::Placeholder => match arg.exact().filter(|text| !text.is_empty()) {
                Some(text) => call.placeholder = Some(text),
                None => call.doubt_expansion(),
            },
            Role::Sed | Role::Awk | Role::Jq | Role::Yq => self.apply_script(call, role, arg),
            // Bash's `%n` stores into the variable that an argument names.
            Role::Format => {
                let stores = |directive: &str| {
                    directive.trim_start_matches(|it| "-+ #0123456789.*'hjlLtz".contains(it)).starts_with('n')
                };
                if text.contains(WILD) || text.replace("%%", "").split('%').skip(1).any(stores) {
                    call.doubt("has a format that could set a variable");
                }
            }
            Role::Variable if is_name(text) => self.assign(text, Arg::unknown(WILD)),
            Role::Variable => call.traits.add(Traits::HIDDEN),
            Role::Declare => self.declare(call, arg),
            Role::EnvName if arg.exact().is_some() && !variables::is_secret(text) => {}
            Role::EnvName => call.traits.add(Traits::SECRET),
            // Only the first operand is BSD's options.
            Role::PsFlags if text.contains('e') && !traits.has(Traits::GIVEN) => {
                call.traits.add(Traits::SECRET)
            }
            Role::PsFlags => call.traits.add(Traits::GIVEN),
            Role::Resource
                if text
                    .to_ascii_lowercase()
                    .split([',', '/', '.'])
                    .any(|kind| matches!(kind, "secret" | "secrets")) =>
            {
                call.traits.add(Traits::SECRET);
            }
            Role::Refspec if text.starts_with(['+', ':']) => call.raise(ProgramEffect::Destroys),
            Role::Resource | Role::Refspec => {}
            Role::Method => {
                call.has_method = true;
                if !matches!(text, "GET" | "get" | "HEAD") {
                    call.raise(if text.eq_ignore_ascii_case("DELETE") {
                        ProgramEffect::Destroys
                    } else {
                        ProgramEffect::Changes
                    });
                }
            }
            Role::Field => {
                call.has_fields = true;
                let (key, value) = text.split_once('=').unwrap_or((WILD, ""));
                if let Some(file) = value.strip_prefix('@') {
                    self.touch(arg.with(file), Access::Read, run);
                }
                let is_opaque = value.starts_with('@') || value.contains(['\0', '\u{1}']);
                if key.contains(WILD) || (key == "query" && (is_opaque || value.contains("mutation"))) {
                    call.raise(ProgramEffect::Changes);
                }
            }
            Role::Endpoint if text.contains("://") && !text.starts_with("https://api.github.com/") => {
                call.doubt("may reach another host");
            }
            Role::Endpoint => call.is_query = text == "graphql",
            Role::GitConfig
                if arg.exact().is_some() && is_one_of(GIT_DISPLAY, &text.to_ascii_lowercase()) => {}
            Role::GitConfig if is_one_of("user.name=*|user.email=*|commit.gpgsign=*", text) => {}
            // Many settings name a program, and an alias can stand for any subcommand.
            Role::GitConfig => call.traits.add(Traits::HIDDEN),
        }
    }

    fn apply_script(&mut self, call: &mut Call<'a>, language: Role<'a>, script: Arg<'a>) {
        let text = script.text;
        let has_word = |words: &[&str]| {
            let pieces = text.split(|it: char| !it.is_ascii_alphanumeric() && !"._$".contains(it));
            pieces.into_iter().any(|piece| words.iter().any(|word| stars_match(word, piece)))
        };
        let is_unknown = text.contains(['\0', '\u{1}']);
        let effects = match language {
            // A filter in jq can only print, whatever an expansion puts into it.
            Role::Jq => Some(ScriptEffects {
                reads_environment: has_word(&["env", "env.*", "$ENV", "$ENV.*"]),
                ..Default::default()
            }),
            _ if is_unknown || (script.is_glob && self.may_match_files(script)) => None,
            Role::Yq if has_word(&["load*", "strload", "eval", "system"]) => None,
            Role::Yq => Some(ScriptEffects {
                reads_environment: has_word(&["env", "env.*", "$ENV*", "strenv", "envsubst"]),
                ..Default::default()
            }),
            Role::Sed => sed::effects(text),
            _ => awk::effects(text),
        };
        call.traits.add(Traits::CODE);
        let Some(effects) = effects else { return call.doubt("has a script that is not understood") };
        if effects.runs_commands {
            call.traits.add(Traits::HIDDEN);
        }
        if effects.reads_environment {
            call.traits.add(Traits::SECRET);
        }
        for (file, access) in effects.files {
            let role = if access.writes() { Role::Write } else { Role::Mention };
            self.apply_role(call, role, file.map_or(Arg::unknown(WILD), Arg::literal));
        }
    }

    /// A script with no quotes around its wildcards is replaced by the names of any files that it matches.
    fn may_match_files(&mut self, script: Arg<'a>) -> bool {
        self.state.cwd.is_empty()
            || self.state.cwd.iter().any(|cwd| {
                let found =
                    self.paths.matches_on_disk(&self.paths.normal(cwd, script.text), &mut self.disk_budget);
                found.is_none_or(|found| !found.is_empty())
            })
    }

    /// An operand of `export`, `declare` and their like.
    fn declare(&mut self, call: &mut Call<'a>, arg: Arg<'a>) {
        let (name, value) =
            arg.text.split_once('=').map_or((arg.text, None), |(name, value)| (name, Some(value)));
        call.traits.add(Traits::CODE);
        // Bash evaluates a value in parentheses as an array.
        if !is_name(name)
            || arg.splits
            || (!call.traits.has(Traits::EXPORTS) && value.is_some_and(|it| it.starts_with(['(', '\0'])))
        {
            return call.traits.add(Traits::HIDDEN);
        }
        if call.traits.has(Traits::LIST) {
            return self.apply_role(call, Role::EnvName, arg);
        }
        if call.traits.has(Traits::EXPORTS) && !variables::is_harmless_to_export(name, value.unwrap_or(WILD))
        {
            call.doubt("exports a variable that could change what runs");
        }
        // `local` fails outside a function, and leaves the old value.
        let before = self.state;
        self.assign(name, value.map_or(Arg::unknown(WILD), |value| arg.with(value)));
        if !call.traits.has(Traits::EXPORTS) {
            self.state = before.or(Some(self.state), self.arena);
        }
    }

    /// The working directory after moving to `folder`. The shell takes `..` by name, and programs physically.
    fn moved_to(&mut self, folder: Arg<'a>, is_physical: bool) -> Cwd<'a> {
        let Some(path) = folder.exact().filter(|path| self.spend(path.len())) else { return &[] };
        let bases = if self.paths.is_absolute(path) { &["/"] } else { self.state.cwd };
        let mut moved = bumpalo::collections::Vec::new_in(self.arena);
        for base in bases {
            let physical = (is_physical && path.contains("..")).then(|| self.paths.real(base, path));
            let target = physical.unwrap_or_else(|| Some(self.paths.normal(base, path)));
            let Some(target) = target.filter(|target| target.len() <= 4096) else { return &[] };
            moved.push(&*self.arena.alloc_str(&target));
        }
        moved.into_bump_slice()
    }
}

/// `name`, `name@version` or `@scope/name`.
fn is_package(text: &str) -> bool {
    !text.contains(':')
        && !text.ends_with(".rb")
        && text.matches('/').count() <= usize::from(text.starts_with('@'))
}

fn is_one_of(choices: &str, text: &str) -> bool {
    choices.split('|').any(|choice| stars_match(choice, text))
}
