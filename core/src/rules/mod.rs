//! Allow, ask and deny rules, in Claude Code's syntax.

mod command;
mod path;
mod tool;

pub(crate) use self::command::{CommandRules, Match};
pub(crate) use self::path::path_patterns;
pub(crate) use self::tool::{ToolCall, ToolRules, host_of};
use crate::paths::{PathPattern, PathSet, Paths};
use crate::{Config, Decision, Error, OWN_TOOLS, Result, ToolKind, suggest};

const MAX_RULES: usize = 10_000;
const MAX_RULE_BYTES: usize = 16 * 1024;

/// Claude Code's tools that take a pattern which means nothing here.
const FOREIGN_TOOLS: [&str; 6] = ["Skill", "SlashCommand", "PowerShell", "Monitor", "LSP", "Cd"];

/// One of the three lists, compiled.
#[derive(Default)]
pub(crate) struct Rules {
    pub tools: ToolRules,
    pub commands: CommandRules,
    pub reads: PathSet<PathRule>,
    pub writes: PathSet<PathRule>,
}

pub(crate) struct PathRule {
    pub text: String,
    /// It is a bare `Read` or `Edit`.
    pub is_blanket: bool,
    /// It spells out a secret or a protected path, so as an allow rule it opens that path.
    pub names_guarded: bool,
}

/// Compiles the rules of one config.
pub(crate) struct Compiler<'a> {
    pub config: &'a Config,
    pub paths: &'a Paths,
    pub is_guarded: &'a dyn Fn(&PathPattern) -> bool,
    pub warnings: &'a mut Vec<String>,
}

/// What a rule that loads cannot do, or why it cannot load.
type Outcome = Result<Option<String>, String>;

impl Compiler<'_> {
    pub fn compile(&mut self, decision: Decision) -> Result<Rules> {
        let all = &self.config.permissions;
        if all.allow.len() + all.ask.len() + all.deny.len() > MAX_RULES {
            return Err(Error::Limit {
                message: format!("config: permissions: more than {MAX_RULES} rules"),
            });
        }
        let texts = match decision {
            Decision::Allow => &all.allow,
            Decision::Ask => &all.ask,
            Decision::Deny => &all.deny,
        };
        let mut rules = Rules::default();
        for text in texts {
            let about = |what: String| {
                format!("permissions.{decision}: `{}` {what}.", &text[..text.floor_char_boundary(200)])
            };
            let outcome = self.add(&mut rules, text.trim(), decision != Decision::Allow);
            let warning = outcome.map_err(|fault| Error::config(format!("config: {}", about(fault))))?;
            self.warnings.extend(warning.map(about));
        }
        Ok(rules)
    }

    /// A rule that `restricts` is read as widely as it can be meant, and an allow rule as narrowly.
    fn add(&self, rules: &mut Rules, text: &str, restricts: bool) -> Outcome {
        let (name, pattern) = split(text)?;
        if OWN_TOOLS.contains(&name) {
            return Ok(Some("names one of Veyyon's own tools, to which no rule applies".into()));
        }
        let declared = self.config.tools.get(name).map(|tool| tool.kind);
        let named_kind = match name {
            "Bash" => Some(ToolKind::Shell),
            "Read" => Some(ToolKind::Read),
            "Edit" | "Write" => Some(ToolKind::Write),
            "Agent" | "Task" => Some(ToolKind::Delegate),
            _ => None,
        };
        let Some(pattern) = pattern.filter(|pattern| !matches!(*pattern, "*" | ":*")) else {
            return Ok(self.add_bare(rules, text, name, named_kind));
        };
        let alias_kind = match name {
            "Glob" | "Grep" | "LS" | "NotebookRead" => Some(ToolKind::Read),
            "MultiEdit" | "NotebookEdit" => Some(ToolKind::Write),
            "WebFetch" => Some(ToolKind::Network),
            _ => None,
        };
        match named_kind.or(alias_kind).or(declared) {
            Some(ToolKind::Shell) => match pattern.chars().find(is_disguised) {
                Some(odd) => {
                    Err(format!("holds the invisible character U+{:04X}: type it again", u32::from(odd)))
                }
                None => rules.commands.insert(text, pattern, self.paths, restricts),
            },
            Some(ToolKind::Read) => self.add_path(&mut rules.reads, text, pattern, restricts),
            Some(ToolKind::Write) => self.add_path(&mut rules.writes, text, pattern, restricts),
            Some(ToolKind::Network) => rules.tools.insert_domain(text, pattern).map(|()| None),
            Some(ToolKind::Delegate) => {
                rules.tools.insert_agent(text, pattern);
                Ok(None)
            }
            None if !FOREIGN_TOOLS.contains(&name) && !name.starts_with("mcp__") => {
                let mut known = vec!["Bash", "Read", "Edit", "Write", "WebFetch", "Agent"];
                known.extend(self.config.tools.keys().map(String::as_str));
                Err(format!(
                    "can never match: {}",
                    suggest::unknown("tool", name, &known).trim_end_matches('.')
                ))
            }
            None if restricts => {
                rules.tools.insert_name(text, name);
                Ok(Some(format!(
                    "has a pattern that Veyyon cannot read, so it covers every call of `{name}`"
                )))
            }
            None => Ok(Some("has a pattern that Veyyon cannot read, so it allows nothing".into())),
        }
    }

    fn add_bare(&self, rules: &mut Rules, text: &str, name: &str, kind: Option<ToolKind>) -> Option<String> {
        rules.tools.insert_name(text, name);
        let Some(kind) = kind else {
            let is_claudes = name.starts_with(char::is_uppercase) && !name.contains('*');
            let is_missing =
                !self.config.tools.contains_key(name) && !matches!(name, "WebFetch" | "WebSearch");
            return (is_claudes && is_missing).then(|| "names no tool that the host declares".into());
        };
        rules.tools.insert_kind(text, kind);
        let everywhere = PathPattern { base: Some("/".into()), rest: String::new() };
        let rule = PathRule { text: text.into(), is_blanket: true, names_guarded: false };
        match kind {
            ToolKind::Read => rules.reads.insert(everywhere, rule),
            ToolKind::Write => rules.writes.insert(everywhere, rule),
            _ => {}
        }
        None
    }

    fn add_path(&self, set: &mut PathSet<PathRule>, text: &str, pattern: &str, restricts: bool) -> Outcome {
        let (readings, warning) = path::readings(pattern, self.paths, restricts);
        for reading in readings {
            for pattern in path_patterns(&reading, self.paths)? {
                let names_guarded = !restricts && (self.is_guarded)(&pattern);
                set.insert(pattern, PathRule { text: text.into(), is_blanket: false, names_guarded });
            }
        }
        Ok(warning)
    }
}

/// Text that is copied from a web page may hold these, and they look like nothing or like a space.
fn is_disguised(character: &char) -> bool {
    matches!(character, '\u{a0}' | '\u{ad}' | '\u{2000}'..='\u{200b}' | '\u{3000}' | '\u{feff}')
}

/// A rule's tool name and the pattern in its parentheses.
fn split(text: &str) -> Result<(&str, Option<&str>), String> {
    if text.len() > MAX_RULE_BYTES {
        return Err(format!("is longer than {MAX_RULE_BYTES} bytes"));
    }
    let (name, pattern) = match text.split_once('(') {
        Some((name, rest)) => {
            (name.trim_end(), Some(rest.strip_suffix(')').ok_or("does not end with `)`")?.trim()))
        }
        None => (text, None),
    };
    if name.is_empty() || !name.chars().all(|letter| letter.is_alphanumeric() || "_-.*:/".contains(letter)) {
        return Err(
            "is not a rule: write a tool's name, or a name and a pattern such as `Bash(git push *)`".into()
        );
    }
    if pattern == Some("") {
        return Err(format!("has an empty pattern: write `{name}` to cover every call"));
    }
    Ok((name, pattern))
}
