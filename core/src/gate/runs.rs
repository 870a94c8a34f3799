//! The decision on each program that a command runs.

use super::hearing::{Grant, Hearing, quoted};
use crate::rules::Match;
use crate::shell::{Arg, Run};
use crate::{ProgramEffect, SandboxMode};

/// A longer rule is unlikely to match again, and more likely to hold a secret.
const MAX_GRANT_BYTES: usize = 200;

impl<'a> Hearing<'a> {
    /// Returns the runs that an allow rule spells out to the last argument.
    pub fn hear_runs(&mut self, runs: &[Run<'_>]) -> Vec<usize> {
        let allow = &self.compiled.allow.commands;
        let (mut matches, mut exactly_allowed) = (Vec::<Option<Match<'a>>>::new(), Vec::new());

        for (index, run) in runs.iter().enumerate() {
            let is_restricted = self.hear_restrictions(&runs[index..]);
            let mut found = None;
            if !allow.is_empty() {
                let continued = matches.last().copied().flatten().filter(|last| last.more_runs > 0);
                let vouched = run.parent.and_then(|(parent, words)| {
                    let is_vouched =
                        |it: &Match<'_>| it.spelled_words >= words && run.risky_assignments.is_empty();
                    matches[parent].filter(is_vouched).map(|it| Match {
                        more_runs: 0,
                        spelled_words: it.spelled_words + 1 - words.max(1),
                        ..it
                    })
                });
                let continued = continued.map(|last| Match { more_runs: last.more_runs - 1, ..last });
                found = continued.or_else(|| allow.allowing(&runs[index..])).or(vouched);
                matches.push(found);
            }
            if found.is_some_and(|it| it.is_exact) && run.cwd == [self.compiled.paths.workspace.as_str()] {
                exactly_allowed.push(index);
            }
            if run.reveals_secrets && !self.has_full_access() {
                match found
                    .filter(|it| it.is_exact || (it.spelled_words >= run.known_words && !run.holds_text))
                {
                    Some(found) => self.allow_by(found.rule, || shown(run)),
                    None => {
                        let grant = self.exact_grant(run);
                        self.ask(
                            None,
                            || format!("{} can show the environment or a credential", shown(run)),
                            || grant,
                        );
                    }
                }
            }
            // In plan mode the paths decide, so that `tee` may write the plan.
            let is_planning = self.read_only_mode().is_some();
            let only_reads =
                run.effect == ProgramEffect::Reads && !(run.obeys_project && self.writes_unwatched());
            if only_reads || (is_planning && run.only_writes_paths) {
                continue;
            }
            self.footprint.may_change = true;
            // One question is enough: for an ask rule, or for `uv run` together with what it runs.
            let is_carried =
                matches!(run.parent, Some((_, 0))) && run.effect < ProgramEffect::Destroys && !run.holds_text;
            if is_restricted && !is_planning {
                self.needs(SandboxMode::WorkspaceWrite);
            } else if is_planning || !is_carried {
                self.hear_effect(run, found.map(|it| it.rule).or(self.tool_allowed));
            }
        }
        exactly_allowed
    }

    /// Something that is not understood, in a call's arguments and not in its command.
    pub fn hear_hidden(&mut self, clause: impl Fn() -> String) {
        if self.read_only_mode().is_some() {
            self.ask_once(clause);
        } else if self.has_restrictions() || !(self.has_full_access() || self.tool_allowed.is_some()) {
            self.ask(None, clause, || Grant::WholeCall);
        }
    }

    /// Whether the model can write files with no approval, for a command that no sandbox holds.
    fn writes_unwatched(&self) -> bool {
        let compiled = self.compiled;
        let writes =
            self.situation.sandbox == SandboxMode::WorkspaceWrite || !compiled.allow.writes.is_empty();
        writes && !compiled.host_sandbox && self.read_only_mode().is_none()
    }

    fn has_restrictions(&self) -> bool {
        !self.compiled.deny.commands.is_empty() || !self.compiled.ask.commands.is_empty()
    }

    /// Applies the deny and ask rules to the first of `runs`, and says whether they had a part in it.
    fn hear_restrictions(&mut self, runs: &[Run<'_>]) -> bool {
        let (compiled, run) = (self.compiled, &runs[0]);
        if !self.has_restrictions() {
            return false;
        }
        let (deny, ask) = (&compiled.deny.commands, &compiled.ask.commands);
        if let Some(rule) = deny.restricting(runs) {
            self.deny_by(rule, || shown(run));
        } else if let Some(rule) = ask.restricting(runs) {
            let grant = self.exact_grant(run);
            self.ask_by(rule, || shown(run), || grant);
        } else if run.hides_program {
            let clause =
                || format!("{} {}, so the deny and ask rules cannot be checked", shown(run), run.doubt);
            self.ask(None, clause, || Grant::WholeCall);
        } else if let Some(rule) = deny.suspecting(run).or_else(|| ask.suspecting(run)) {
            self.ask(
                Some(rule),
                || format!("{} may turn out to match the rule `{rule}`", shown(run)),
                || Grant::WholeCall,
            );
        } else {
            return false;
        }
        true
    }

    /// A run that is not shown to be read-only.
    fn hear_effect(&mut self, run: &Run<'_>, allowed_by: Option<&str>) {
        let does = match run.effect {
            ProgramEffect::Destroys => "can destroy data",
            ProgramEffect::Changes => "makes changes",
            ProgramEffect::Reads => "can run code that the project's files name",
            ProgramEffect::Unknown => run.doubt,
        };
        let is_contained = self.compiled.host_sandbox && run.effect < ProgramEffect::Destroys;
        if let Some(mode) = self.read_only_mode() {
            match run.effect {
                ProgramEffect::Unknown if is_contained => {
                    self.plain_reason =
                        "The command is not shown to only read, so it runs under the read-only sandbox.";
                }
                ProgramEffect::Unknown => {
                    self.ask_once(|| {
                        format!("{} {does}, so {mode} cannot tell that it only reads", shown(run))
                    });
                }
                _ => self.deny(None, || format!("{mode} is read-only, and {} {does}", shown(run))),
            }
        } else if let Some(rule) = allowed_by {
            self.allow_by(rule, || shown(run));
        } else if self.has_full_access() {
            self.plain_reason = "The danger-full-access preset allows every command.";
        } else if is_contained && self.situation.sandbox == SandboxMode::WorkspaceWrite {
            self.plain_reason =
                "The command is not plainly destructive, so it runs under the workspace-write sandbox.";
        } else {
            self.needs(SandboxMode::WorkspaceWrite);
            let grant = prefix_grant(run).unwrap_or_else(|| self.exact_grant(run));
            // Otherwise a rule for the program would seem to have been overlooked.
            let how = if run.risky_assignments.is_empty() { "" } else { " with its variables" };
            self.ask(None, || format!("{} {does}, and no rule allows it{how}", shown(run)), || grant);
        }
    }

    /// A rule for just these words, in this folder.
    fn exact_grant(&self, run: &Run<'_>) -> Grant {
        let words = written_words(run);
        if run.holds_text || run.hides_program || words.is_empty() || !words.iter().all(is_literal) {
            return Grant::WholeCall;
        }
        let command = words.iter().map(|word| word.text).collect::<Vec<_>>().join(" ");
        match run.cwd {
            _ if command.len() > MAX_GRANT_BYTES => Grant::WholeCall,
            [only] if *only == self.compiled.paths.workspace => Grant::Rule(format!("Bash({command})")),
            [only] if is_plain(only) => Grant::Rule(format!("Bash(cd {only} && {command})")),
            _ => Grant::WholeCall,
        }
    }
}

/// A rule for the program and its subcommand or script, with any further arguments.
fn prefix_grant(run: &Run<'_>) -> Option<Grant> {
    let words = written_words(run);
    let is_inline = |word: &Arg<'_>| matches!(word.text, "-c" | "-e" | "--eval" | "--command");
    if run.holds_text
        || run.hides_program
        || words.iter().any(|word| !word.is_known())
        || (run.known_words <= 1 && words.iter().any(is_inline))
    {
        return Some(Grant::WholeCall);
    }
    let mut length = (run.known_words + usize::from(run.has_unlisted_subcommand)).max(2);
    // These only say that what is run comes next.
    while words.get(length - 1).is_some_and(|word| {
        matches!(
            word.text,
            "run" | "run-script" | "exec" | "x" | "dlx" | "tool" | "-m" | "python" | "python3" | "node"
        )
    }) {
        length += 1;
    }
    let prefix = words.get(..length).filter(|prefix| prefix.iter().all(is_literal))?;
    let names_something = !prefix[length - 1].text.starts_with('-') && words[0].text != "sudo";
    let prefix = prefix.iter().map(|word| word.text).collect::<Vec<_>>().join(" ");
    (names_something && run.effect < ProgramEffect::Destroys && prefix.len() <= MAX_GRANT_BYTES)
        .then(|| Grant::Rule(format!("Bash({prefix} *)")))
}

/// `git -C elsewhere` is part of what is granted.
fn written_words<'a>(run: &Run<'a>) -> &'a [Arg<'a>] {
    if run.is_bare_faithful && run.bare_words.len() == run.words.len() { run.bare_words } else { run.words }
}

fn is_literal(word: &Arg<'_>) -> bool {
    !word.is_expanded && is_plain(word.text)
}

/// It needs no quotes, and is no `NAME=value`.
pub(super) fn is_plain(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|letter| letter.is_alphanumeric() || "_-./:@%+,".contains(letter))
}

fn shown(run: &Run<'_>) -> String {
    quoted(run.source)
}
