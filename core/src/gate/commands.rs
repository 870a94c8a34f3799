//! The decision on a shell call: its arguments, its escalation and the paths that it touches.

use bumpalo::Bump;
use serde_json::Value;

use super::call::is_cwd_key;
use super::files::{Source, Target};
use super::hearing::{Grant, Hearing, quoted};
use crate::args::Args;
use crate::paths::{components, glob};
use crate::shell::{Access, Analysis, Arg, Cwd, Input, MAX_COMMAND_BYTES, Touch, UNKNOWNS, analyse};
use crate::{SandboxMode, Tool};

/// A command's tree mostly fits in this many times its length, and then takes one allocation.
const ARENA_FACTOR: usize = 32;
const POSIX_SHELLS: [&str; 4] = ["bash", "sh", "zsh", "dash"];

/// Veyyon's spelling, Claude Code's, and Codex's two. Anything but a clear no counts.
fn asks_to_escalate(key: &str, value: &Value) -> bool {
    let is_no = matches!(value, Value::Null | Value::Bool(false))
        || matches!(value.as_str(), Some("" | "false" | "use_default"));
    !is_no
        && matches!(
            key,
            "escalate" | "dangerouslyDisableSandbox" | "with_escalated_permissions" | "sandbox_permissions"
        )
}

impl<'a> Hearing<'a> {
    pub fn hear_shell_tool(&mut self, name: &str, tool: &Tool, args: &Args) {
        let paths = &self.compiled.paths;
        let (mut command, mut cwd, mut escalates, mut doubt) = (None, None, false, None);
        let mut has_other_arguments = false;
        for (key, value) in args.0.iter().filter(|(_, value)| !value.is_null()) {
            let is_command = tool
                .command_key
                .as_deref()
                .map_or(matches!(key.as_str(), "command" | "cmd"), |own| own == key);
            let is_blank = value.as_str() == Some("")
                || value.as_object().is_some_and(|it| it.is_empty())
                || value.as_array().is_some_and(Vec::is_empty);
            match key.as_str() {
                _ if is_blank => {}
                _ if is_command => doubt = doubt.or(command.replace(value).map(|_| "has two commands")),
                key if is_cwd_key(key, tool) => {
                    let is_clear = value.is_string() && cwd.is_none();
                    cwd = value.as_str();
                    doubt = doubt.or((!is_clear).then_some("has an unclear working directory"));
                }
                "env" | "environment" => doubt = Some("sets variables that could change what runs"),
                "args" | "arguments" => doubt = Some("has arguments apart from its command"),
                "shell"
                    if value
                        .as_str()
                        .is_some_and(|it| !POSIX_SHELLS.contains(&components(it).last().unwrap_or(it))) =>
                {
                    doubt = Some("names a shell that is not understood");
                }
                key => escalates |= asks_to_escalate(key, value),
            }
            has_other_arguments |= !is_command && !is_blank;
        }
        let cwd = cwd.map(|cwd| paths.normal(&paths.workspace, &paths.with_home(cwd)));
        let cwd = [cwd.as_deref().unwrap_or(&paths.workspace)];
        let words = command.and_then(Value::as_array).and_then(|words| {
            words.iter().map(|word| word.as_str().map(Arg::literal)).collect::<Option<Vec<_>>>()
        });
        match (command.and_then(Value::as_str), &words) {
            (Some(text), _) => self.hear_input(Input::Text(text), &cwd),
            (_, Some(words)) => self.hear_input(Input::Words(words, &as_command_line(words)), &cwd),
            // Other arguments may hold a command under a key that is not known.
            _ if command.is_none() && has_other_arguments => doubt = Some("has no command that can be read"),
            _ => {
                let key = tool.command_key.as_deref().unwrap_or("command");
                self.deny(None, || {
                    format!("the call of {} needs a command, as text, in `{key}`", quoted(name))
                });
            }
        }
        if let Some(doubt) = doubt {
            self.footprint.may_change = true;
            self.hear_hidden(|| format!("the call of {} {doubt}", quoted(name)));
        }
        if escalates {
            self.hear_escalation();
        }
    }

    pub fn hear_command(&mut self, command: &str) {
        self.hear_input(Input::Text(command), &[&self.compiled.paths.workspace]);
    }

    fn hear_escalation(&mut self) {
        if let Some(mode) = self.read_only_mode() {
            self.deny(None, || format!("{mode} is read-only, so no command may leave the sandbox"));
        } else if !self.has_full_access() {
            self.ask(None, || "the command asks to run outside the sandbox".into(), || Grant::WholeCall);
            self.needs(SandboxMode::DangerFullAccess);
        }
    }

    fn hear_input(&mut self, input: Input<'_>, cwd: Cwd<'_>) {
        let compiled = self.compiled;
        let (Input::Text(text) | Input::Words(_, text)) = input;
        self.footprint.command = Some(text[..text.floor_char_boundary(MAX_COMMAND_BYTES)].into());
        self.plain_reason = "The command only reads.";
        if self.read_only_mode().is_some() {
            self.sandbox = SandboxMode::ReadOnly;
        }
        if let Some(rule) = compiled.deny.commands.matching_text(text) {
            self.deny_by(rule, || quoted(text));
        } else if let Some(rule) = compiled.ask.commands.matching_text(text) {
            self.ask_by(rule, || quoted(text), || Grant::WholeCall);
        }
        let arena = Bump::with_capacity(ARENA_FACTOR * text.len().clamp(24, MAX_COMMAND_BYTES));
        let analysis = analyse(&arena, &compiled.paths, &compiled.table, cwd, input);
        let exactly_allowed = self.hear_runs(&analysis.runs);
        for touch in &analysis.touches {
            let source = match touch.run {
                None => Source::Redirect,
                Some(run) if exactly_allowed.binary_search(&run).is_ok() => Source::ExactlyAllowed,
                Some(_) => Source::Program,
            };
            self.hear_touch(touch, source);
        }
        self.hear_secrets(&analysis, text, cwd);
        // Writing the plan opens the sandbox, which only a command that is fully understood may use.
        if self.read_only_mode().is_some() && self.footprint.may_change {
            self.sandbox = if compiled.host_sandbox { SandboxMode::ReadOnly } else { self.situation.sandbox };
        }
    }

    fn hear_touch(&mut self, touch: &Touch<'_>, source: Source) {
        let is_certain = touch.path.is_known();
        let blurred = (!is_certain).then(|| blur(touch.path.text));
        let path = blurred.as_deref().unwrap_or(touch.path.text);
        let has_wildcards = (touch.path.is_glob || !is_certain) && glob::has_wildcard(path);
        let is_relative = !self.compiled.paths.is_absolute(path);
        let bases = if touch.path.text.starts_with(UNKNOWNS) { &[] } else { touch.cwd };
        let target = Target { base: bases.first().copied(), path, has_wildcards, is_certain };
        self.hear_path(target, touch.access, source);
        for base in bases.iter().skip(1).filter(|_| is_relative) {
            self.hear_path(Target { base: Some(base), ..target }, touch.access, source);
        }
    }

    fn hear_secrets(&mut self, analysis: &Analysis<'_>, text: &str, cwd: Cwd<'_>) {
        let asks = !self.has_full_access();
        for name in analysis.secret_variables.iter().filter(|_| asks) {
            self.ask(
                None,
                || format!("{} may hold a secret", quoted(&format!("${name}"))),
                || Grant::WholeCall,
            );
        }
        // Where a path is only known at run time, as in `echo .env | xargs cat`, it may be any that is named.
        let is_open = |touch: &Touch<'_>| {
            touch.access != Access::List && (touch.cwd.is_empty() || !touch.path.is_known())
        };
        if !analysis.touches.iter().any(is_open) {
            return;
        }
        let paths = &self.compiled.paths;
        for name in text.split(|it: char| it.is_whitespace() || "'\"`=;|&<>(){},:$\\".contains(it)) {
            let name = paths.with_home(name.trim_start_matches('-').trim_end_matches('*'));
            if !name.is_empty() && !self.is_denied() {
                let target = Target {
                    base: cwd.first().copied(),
                    path: &name,
                    has_wildcards: false,
                    is_certain: false,
                };
                self.hear_path(target, Access::Mention, Source::Program);
            }
        }
    }
}

/// A path with unknown parts as a pattern. A name of which nothing is known matches no pattern but a wildcard.
fn blur(path: &str) -> String {
    let names = path.split('/').map(|name| match name.trim_matches(UNKNOWNS) {
        "" if !name.is_empty() => "\u{2026}".into(),
        _ => name.trim_start_matches(UNKNOWNS).replace(UNKNOWNS, "*"),
    });
    names.collect::<Vec<String>>().join("/")
}

fn as_command_line(words: &[Arg<'_>]) -> String {
    let quote = |word: &Arg<'_>| match super::runs::is_plain(word.text) {
        true => word.text.to_owned(),
        false => format!("'{}'", word.text.replace('\'', "'\\''")),
    };
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}
