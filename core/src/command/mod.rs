//! Reads a line that the user typed. To add a command, add it to `COMMANDS`.

mod count;

pub use self::count::parse_token_count;
pub(crate) use self::count::short_count;
use crate::text::{clipped, trimmed};
use crate::{CommandInfo, Input, SandboxMode, Setting, suggest};

/// What a typed line turned out to be.
pub(crate) enum Line {
    Message,
    /// A slash command that is not Veyyon's.
    Foreign,
    Command(Input),
    /// `/goal <objective>`, which must not replace an unfinished goal.
    BareGoal(String),
    Mistake(String),
}

struct Command {
    name: &'static str,
    arguments: &'static str,
    summary: &'static str,
    /// Gets the text after the name. It is empty if `arguments` is, and not empty if that starts with `<`.
    parse: fn(&str) -> Result<Input, String>,
}

const fn command(
    name: &'static str,
    arguments: &'static str,
    summary: &'static str,
    parse: fn(&str) -> Result<Input, String>,
) -> Command {
    Command { name, arguments, summary, parse }
}

const COMMANDS: &[Command] = &[
    command("/goal set", "<objective>", "Start a goal, or replace the current one", |rest| {
        Ok(set_goal(rest.into()))
    }),
    command("/goal show", "", "Show the goal and its card", |_| Ok(Input::ShowGoal {})),
    command("/goal pause", "", "Stop continuing the goal", |_| Ok(Input::PauseGoal {})),
    command("/goal resume", "", "Continue the goal", |_| Ok(Input::ResumeGoal {})),
    command("/goal drop", "", "Give up the goal", |_| Ok(Input::DropGoal {})),
    command("/goal clear", "", "The same as /goal drop", |_| Ok(Input::DropGoal {})),
    command("/goal budget", "<N|off>", "Limit the tokens of this and later goals", budget),
    command("/goal add-check", "<command>", "Require a command to pass before the goal completes", |rest| {
        Ok(Input::AddCheck { command: without_code_marks(rest).into() })
    }),
    command("/goal add-constraint", "<text>", "Keep a rule in front of the model", |rest| {
        Ok(Input::AddConstraint { text: rest.into() })
    }),
    command("/guided-goal", "[idea]", "Work out a goal and its checks in an interview", |rest| {
        Ok(Input::GuidedGoal { idea: optional(rest) })
    }),
    command("/plan", "[prompt|off]", "Toggle plan mode, or enter it with a prompt", |rest| {
        Ok(match optional(rest) {
            None => Input::TogglePlan {},
            Some(word) if switch(&word, "on", "off") == Some(false) => Input::LeavePlan {},
            Some(word) if switch(&word, "on", "off") == Some(true) => Input::EnterPlan { prompt: None },
            prompt => Input::EnterPlan { prompt },
        })
    }),
    command("/plan-review", "", "Review the current plan again", |_| Ok(Input::ReviewPlan {})),
    command("/vibe", "", "Toggle vibe mode, in which the agent only directs workers", |_| {
        Ok(Input::ToggleVibe {})
    }),
    command("/permission", "[preset]", "Set the permission preset", permission),
    command("/permissions", "[preset]", "Pick a permission preset", permission),
    command("/preset", "[name]", "Choose which modes are available", |rest| {
        Ok(Input::SetPreset { name: optional(rest) })
    }),
    command("/settings", "[key value]", "Show or change plan.enabled and goal.enabled", settings),
];

/// With one more word, as in `/goal stop it`, these are far likelier to be commands than objectives.
const STOP_WORDS: [&str; 6] = ["abort", "cancel", "continue", "halt", "status", "stop"];

/// Every slash command, for completion and help.
pub fn commands() -> Vec<CommandInfo> {
    let describe = |it: &Command| CommandInfo {
        name: it.name.into(),
        arguments: it.arguments.into(),
        summary: it.summary.into(),
    };
    COMMANDS.iter().map(describe).collect()
}

/// The command that an `Unhandled` line most resembles, if it looks like a typo.
pub fn nearest_command(line: &str) -> Option<String> {
    let names: Vec<&str> = COMMANDS.iter().map(|command| &split_word(command.name).0[1..]).collect();
    suggest::nearest(split_word(trimmed(line)).0.trim_start_matches('/'), &names)
        .map(|name| format!("/{name}"))
}

pub(crate) fn parse(line: &str) -> Line {
    let (word, rest) = split_word(trimmed(line));
    let is_name = |name: &str| {
        name.starts_with(char::is_alphabetic)
            && name.chars().all(|it| it.is_alphanumeric() || "-_:".contains(it))
    };
    if !word.strip_prefix('/').is_some_and(is_name) {
        return Line::Message;
    }
    if same_word(word, "/goal") {
        return goal(rest);
    }
    match COMMANDS.iter().find(|command| same_word(word, command.name)) {
        Some(command) => command.read(rest),
        None => Line::Foreign,
    }
}

pub(crate) fn set_goal(objective: String) -> Input {
    Input::SetGoal { objective, token_budget: None, checks: Vec::new() }
}

impl Command {
    fn read(&self, rest: &str) -> Line {
        let Self { name, arguments, .. } = self;
        if rest.is_empty() && arguments.starts_with('<') {
            Line::Mistake(format!("Usage: {name} {arguments}"))
        } else if !rest.is_empty() && arguments.is_empty() {
            let hint =
                if name.starts_with("/goal") { " To start a goal, use /goal set <objective>." } else { "" };
            Line::Mistake(format!("{name} takes nothing after it.{hint}"))
        } else {
            (self.parse)(rest).map_or_else(Line::Mistake, Line::Command)
        }
    }
}

fn goal(rest: &str) -> Line {
    if rest.is_empty() {
        return Line::Command(Input::ShowGoal {});
    }
    let (word, after) = split_word(rest);
    // In "/goal Set up CI", the verb belongs to the objective.
    if same_word(word, "set") && same_word(split_word(after).0, "up") {
        return Line::BareGoal(rest.into());
    }
    let subcommands =
        || COMMANDS.iter().filter_map(|command| Some((command.name.strip_prefix("/goal ")?, command)));
    if let Some((_, command)) = subcommands().find(|(name, _)| same_word(word.trim_end_matches(':'), name)) {
        return command.read(after);
    }
    let names: Vec<&str> = subcommands().map(|(name, _)| name).collect();
    if after.is_empty() || is_mistyped_subcommand(word, after) {
        let unknown = suggest::unknown("/goal command", word, &names);
        return Line::Mistake(format!(
            "Nothing was started: {unknown} To start a goal, use /goal set <objective>."
        ));
    }
    Line::BareGoal(rest.into())
}

/// Catches `/goal budgt 50k` and `/goal add check ...` before they become objectives.
fn is_mistyped_subcommand(word: &str, after: &str) -> bool {
    let word = clipped(word, 40).to_lowercase();
    let near = |name| strsim::osa_distance(&word, name) <= 2;
    near("add-check")
        || near("add-constraint")
        || (!after.contains(char::is_whitespace)
            && (STOP_WORDS.contains(&word.as_str())
                || ["pause", "resume", "drop", "show"]
                    .iter()
                    .any(|name| strsim::osa_distance(&word, name) == 1)))
        || (near("budget") && budget(after).is_ok())
        || (word == "add" && ["check", "constraint"].iter().any(|name| same_word(split_word(after).0, name)))
        || ["ste", "est", "sett", "sset", "seet"].contains(&word.as_str())
}

fn budget(rest: &str) -> Result<Input, String> {
    let lifted = ["off", "none", "unlimited"].iter().any(|word| same_word(rest, word));
    let token_budget =
        if lifted { None } else { Some(parse_token_count(rest).map_err(|error| error.to_string())?) };
    Ok(Input::SetBudget { token_budget })
}

fn permission(rest: &str) -> Result<Input, String> {
    if rest.is_empty() {
        return Ok(Input::PickPermission {});
    }
    let name = clipped(rest, 80).split_whitespace().collect::<Vec<_>>().join("-");
    Ok(Input::SetPermission {
        preset: one_of("permission preset", &name, SandboxMode::ALL, SandboxMode::as_str)?,
    })
}

fn settings(rest: &str) -> Result<Input, String> {
    let (key, value) =
        rest.split_once('=').map_or_else(|| split_word(rest), |(key, value)| (key.trim(), value.trim()));
    if key.is_empty() {
        return Ok(Input::ShowSettings {});
    }
    let key = one_of("setting", key, Setting::ALL, Setting::as_str)?;
    if value.is_empty() {
        return Ok(Input::ShowSettings {});
    }
    let pairs = [("true", "false"), ("on", "off"), ("yes", "no"), ("1", "0")];
    let chosen = pairs.iter().find_map(|(on, off)| switch(value, on, off));
    Ok(Input::SetSetting {
        key,
        value: chosen.ok_or_else(|| format!("{key} takes true or false, not `{}`.", clipped(value, 40)))?,
    })
}

fn one_of<T: Copy>(what: &str, word: &str, all: &[T], name: fn(T) -> &'static str) -> Result<T, String> {
    all.iter().copied().find(|each| same_word(word, name(*each))).ok_or_else(|| {
        format!(
            "Nothing changed: {}",
            suggest::unknown(what, word, &all.iter().copied().map(name).collect::<Vec<_>>())
        )
    })
}

fn switch(word: &str, on: &str, off: &str) -> Option<bool> {
    [(on, true), (off, false)].into_iter().find(|(name, _)| same_word(word, name)).map(|(_, value)| value)
}

/// Letter case does not matter, nor does an underscore for a hyphen.
fn same_word(typed: &str, name: &str) -> bool {
    typed.bytes().map(|byte| if byte == b'_' { b'-' } else { byte.to_ascii_lowercase() }).eq(name.bytes())
}

/// A command pasted as Markdown code. A shell would run the command's output instead.
fn without_code_marks(command: &str) -> &str {
    let inner = command.strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
    inner.filter(|inner| !inner.contains('`')).unwrap_or(command)
}

fn split_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

fn optional(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.into())
}
