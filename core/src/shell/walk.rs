//! Follows a command's tree, keeping track of the working directory and of variables.

use bumpalo::Bump;

use super::expand::{Arg, MAX_VALUE_BYTES, NUMBER, TAME, WILD};
use super::invoke::{Launch, Output};
use super::state::{State, either};
use super::syntax::{Command, Flow, Node, Redirect, Word};
use super::{Access, Analysis, Cwd, MAX_COMMAND_BYTES, MAX_DEPTH, Run, Table, Touch, bash, plain, variables};
use crate::ProgramEffect;
use crate::paths::Paths;

/// Nested `for` loops are followed value by value up to this many turns in all.
const MAX_TURNS: usize = 16;

#[derive(Clone, Copy)]
pub(crate) enum Input<'a> {
    Text(&'a str),
    /// A program and its arguments, which no shell reads, and how to show them.
    Words(&'a [Arg<'a>], &'a str),
}

pub(super) struct Walker<'a> {
    pub arena: &'a Bump,
    pub paths: &'a Paths,
    pub table: &'a Table,
    pub analysis: Analysis<'a>,
    /// The state if the last command succeeded.
    pub state: State<'a>,
    /// What else the state may be if it failed.
    pub if_failed: Option<State<'a>>,
    /// The states at each `break` and `continue`.
    pub if_jumped: Option<State<'a>>,
    /// The simple command in hand.
    pub source: &'a str,
    /// What the last command prints, and what the one in hand gets through a pipe.
    pub output: Output,
    pub input: Output,
    pub is_guessing: bool,
    pub disk_budget: usize,
    /// The bytes that may still be parsed or expanded, so that cost stays in step with length.
    budget: Option<usize>,
    depth: usize,
    turns: usize,
    /// Opening `/dev/stdout` is harmless unless that descriptor was pointed at a file that is only read.
    reopens_output: bool,
    diverts_output: bool,
}

pub(crate) fn analyse<'a>(
    arena: &'a Bump,
    paths: &'a Paths,
    table: &'a Table,
    cwd: Cwd<'a>,
    input: Input<'a>,
) -> Analysis<'a> {
    let (Input::Text(source) | Input::Words(_, source)) = input;
    let mut walker = Walker {
        arena,
        paths,
        table,
        analysis: Analysis { runs: Vec::with_capacity(4), ..Analysis::default() },
        state: State { cwd, variables: &[] },
        if_failed: None,
        if_jumped: None,
        source,
        output: Output::Anything,
        input: Output::Anything,
        is_guessing: false,
        disk_budget: 5_000,
        budget: Some((64 * source.len()).min(4 * MAX_COMMAND_BYTES) + 16 * 1024),
        depth: 0,
        turns: 1,
        reopens_output: false,
        diverts_output: false,
    };
    match input {
        _ if source.len() > MAX_COMMAND_BYTES => walker.unreadable(source, "is too long to be read"),
        _ if source.bytes().fold(false, |found, byte| found | (byte < 4)) => {
            walker.unreadable(source, "holds a control character");
        }
        Input::Text(text) => walker.script(text),
        Input::Words(words, _) => walker.invoke(words, Launch::default()),
    }
    if walker.budget.is_none() {
        walker.unreadable(source, "is too intricate to be followed");
    }
    if walker.reopens_output && walker.diverts_output {
        walker.unreadable(source, "reopens a descriptor that may be a file");
    }
    walker.analysis
}

/// Whether bash would accept the text.
pub(crate) fn is_valid(text: &str) -> bool {
    bash::parse(&Bump::new(), text).is_some()
}

/// The words of each command in a rule, if it is only simple commands in pipes and lists. `~` and `$HOME` are
/// expanded, and assignments count as words.
pub(crate) fn simple_commands(text: &str, paths: &Paths) -> Option<Vec<Vec<String>>> {
    use super::syntax::Part;
    let spell = |word: &Word<'_>| match word {
        Word::Literal(text) => Some((*text).to_owned()),
        Word::Parts(parts) => (parts.iter().enumerate())
            .map(|(index, part)| match part {
                Part::Bare(text) if index == 0 && text.starts_with("~*") => {
                    Some(paths.with_home("~") + &text[1..])
                }
                Part::Bare(text) if index == 0 => Some(paths.with_home(text)),
                Part::Bare(text) | Part::Quoted(text) => Some((*text).into()),
                Part::Parameter { body: "HOME", .. } => paths.home.as_deref().map(Into::into),
                _ => None,
            })
            .collect(),
    };
    let arena = Bump::new();
    let (mut pending, mut commands) = (vec![plain::parse(&arena, text)?], Vec::new());
    while let Some(node) = pending.pop() {
        match node {
            Node::Sequence(nodes) | Node::Pipeline(nodes) => pending.extend(nodes.iter().rev()),
            Node::Chain(links) => pending.extend(links.iter().rev().map(|(_, node)| node)),
            Node::Command(command) => {
                let is_idle =
                    |it: &Redirect<'_>| it.flow == Flow::Duplicate || it.target == Word::Literal("/dev/null");
                (command.redirects.iter().all(is_idle) && !command.words.is_empty()).then_some(())?;
                let assignments = command
                    .assignments
                    .iter()
                    .map(|it| Some(format!("{}={}", it.name, spell(&it.values[0])?)));
                commands.push(assignments.chain(command.words.iter().map(spell)).collect::<Option<_>>()?);
            }
            _ => return None,
        }
    }
    (!commands.is_empty()).then_some(commands)
}

impl<'a> Walker<'a> {
    pub fn spend(&mut self, bytes: usize) -> bool {
        self.budget = self.budget.and_then(|left| left.checked_sub(bytes + 1));
        self.budget.is_some()
    }

    pub fn nested(&mut self, inside: impl FnOnce(&mut Self)) {
        if self.depth > MAX_DEPTH {
            return self.unreadable(self.source, "is nested too deeply to be read");
        }
        self.depth += 1;
        inside(self);
        self.depth -= 1;
    }

    /// Notes something that is not understood, and could run anything.
    pub fn unreadable(&mut self, source: &'a str, doubt: &'a str) {
        self.analysis.runs.push(Run { hides_program: true, ..self.doubtful(source, doubt) });
    }

    pub fn doubtful(&self, source: &'a str, doubt: &'a str) -> Run<'a> {
        Run {
            source,
            words: &[],
            bare_words: &[],
            known_words: 0,
            has_unlisted_subcommand: false,
            is_bare_faithful: true,
            risky_assignments: &[],
            effect: ProgramEffect::Unknown,
            only_writes_paths: false,
            doubt,
            hides_program: false,
            obeys_project: false,
            reveals_secrets: false,
            holds_text: true,
            parent: None,
            cwd: self.state.cwd,
        }
    }

    /// Runs text in this shell.
    pub fn script(&mut self, text: &'a str) {
        let outer = self.source;
        self.nested(|walker| {
            if walker.spend(text.len()) {
                match plain::parse(walker.arena, text).or_else(|| bash::parse(walker.arena, text)) {
                    Some(node) => walker.node(node),
                    None => walker.unreadable(text, "cannot be parsed as bash"),
                }
            }
        });
        self.source = outer;
    }

    /// Runs text in a subshell, and says what is known of its output.
    pub fn substitute(&mut self, script: &'a str) -> Arg<'a> {
        let before = self.analysis.runs.len();
        self.apart(|walker| walker.script(script));
        let is_one_program = self.analysis.runs.len() == before + 1 && !script.contains(">&");
        match (self.output, self.state.cwd) {
            (Output::Directory, [only]) if script.trim() == "pwd" => Arg::literal(only),
            (Output::Directory | Output::Tame, _) if is_one_program => Arg::unknown(TAME),
            (Output::Number, _) if !script.contains([';', '&', '\n', '(']) && !script.contains("||") => {
                Arg::unknown(NUMBER)
            }
            _ => Arg::unknown(WILD),
        }
    }

    /// Runs something whose changes to the state do not last.
    pub fn apart(&mut self, inside: impl FnOnce(&mut Self)) {
        let before = (self.state, self.if_failed.take(), self.if_jumped.take());
        inside(self);
        (self.state, self.if_failed, self.if_jumped) = before;
    }

    /// Goes on whether or not the last command succeeded.
    fn settle(&mut self) {
        self.state = self.state.or(self.if_failed.take(), self.arena);
    }

    fn maybe(&mut self, node: Node<'a>) {
        let before = self.state;
        self.node(node);
        self.settle();
        self.state = before.or(Some(self.state), self.arena);
    }

    fn node(&mut self, node: Node<'a>) {
        if !self.spend(0) {
            return;
        }
        match node {
            Node::Command(command) => self.command(command),
            // A group in braces.
            Node::Sequence([only]) => self.nested(|walker| walker.node(*only)),
            Node::Sequence(nodes) => nodes.iter().for_each(|node| {
                self.settle();
                self.node(*node);
            }),
            Node::Chain(links) => self.chain(links),
            Node::Pipeline(stages) => {
                for (index, stage) in stages.iter().enumerate() {
                    let is_direct = index > 0
                        && matches!(stages[index - 1], Node::Command(_))
                        && matches!(stage, Node::Command(it) if it.redirects.iter().all(|it| it.flow == Flow::Write));
                    self.input = if is_direct { self.output } else { Output::Anything };
                    self.apart(|walker| walker.node(*stage));
                }
                self.input = Output::Anything;
            }
            Node::Subshell(body) => self.nested(|walker| walker.apart(|walker| walker.node(*body))),
            Node::Branches(parts) => self.nested(|walker| parts.iter().for_each(|part| walker.maybe(*part))),
            Node::Loop(body) => self.repeat(None, *body),
            Node::For { name, words, body } => self.nested(|walker| walker.for_each(name, words, *body)),
            Node::Redirected(body, redirects) => {
                self.redirect(redirects);
                // A redirect that fails keeps the body from running.
                self.maybe(*body);
            }
            Node::Words(words) => words.iter().for_each(|word| _ = self.expand_value(*word)),
            Node::Arithmetic(text) => self.arithmetic(text),
            Node::Function { source, body } => {
                // In a shell that lives on, it could stand in for any program.
                self.analysis.runs.push(self.doubtful(source, "defines a function"));
                self.state = State { cwd: &[], variables: &[] };
                self.nested(|walker| walker.maybe(*body));
            }
            Node::Unreadable(source) => self.unreadable(source, "has syntax that is not understood"),
        }
    }

    fn chain(&mut self, links: &[(bool, Node<'a>)]) {
        for (index, (is_and, node)) in links.iter().enumerate() {
            if !is_and {
                self.settle();
                self.maybe(*node);
                continue;
            }
            let if_skipped = (index > 0).then(|| self.state.or(self.if_failed.take(), self.arena));
            self.node(*node);
            self.if_failed = if_skipped.map(|state| state.or(self.if_failed, self.arena)).or(self.if_failed);
        }
    }

    /// Follows a loop's body until another turn could teach nothing new.
    fn repeat(&mut self, variable: Option<(&'a str, Arg<'a>)>, body: Node<'a>) {
        while self.spend(0) {
            variable.into_iter().for_each(|(name, value)| self.state.set(self.arena, name, value));
            let before = self.state;
            self.maybe(body);
            self.state = self.state.or(self.if_jumped, self.arena);
            let is_same = |(name, value): &(&str, Arg<'_>)| {
                variable.is_some_and(|(own, _)| own == *name) || self.state.get(name) == Some(*value)
            };
            if self.state.cwd == before.cwd && before.variables.iter().all(is_same) {
                return;
            }
        }
    }

    fn for_each(&mut self, name: &'a str, words: &[Word<'a>], body: Node<'a>) {
        let before = self.state;
        let values = self.expand_all(words);
        self.assign(name, Arg::unknown(WILD));
        let as_one = |value: &Arg<'a>| match value.splits && value.text.contains(WILD) {
            true => Arg::unknown(WILD),
            false => Arg { splits: false, ..*value },
        };
        let outer_turns = self.turns;
        if !values.is_empty() && self.turns * values.len() <= MAX_TURNS {
            self.turns *= values.len();
            values.iter().for_each(|value| self.repeat(Some((name, as_one(value))), body));
        } else {
            let any = values.iter().map(as_one).reduce(|one, other| either(one, Some(other)));
            self.repeat(Some((name, any.unwrap_or(Arg::unknown(WILD)))), body);
        }
        self.turns = outer_turns;
        self.state = before.or(Some(self.state), self.arena);
        self.state.set(self.arena, name, Arg::unknown(WILD));
    }

    fn command(&mut self, command: &Command<'a>) {
        self.source = command.source;
        self.spend(command.source.len());
        let input = std::mem::replace(&mut self.input, Output::Anything);
        let words = self.expand_all(command.words);
        let stdin = self.redirect(command.redirects);
        let before = self.state;
        let mut assignments = bumpalo::collections::Vec::new_in(self.arena);
        for assignment in command.assignments {
            let mut value = Arg::unknown(WILD);
            assignment.values.iter().for_each(|word| value = self.expand_value(*word));
            let value = if assignment.is_partial { Arg::unknown(WILD) } else { value };
            if words.is_empty() {
                self.assign(assignment.name, value);
            } else {
                // Some shells keep it afterwards.
                self.state.set(self.arena, assignment.name, value);
                self.state = before.or(Some(self.state), self.arena);
                assignments
                    .push(value.with(self.arena.alloc_str(&[assignment.name, "=", value.text].concat())));
            }
        }
        self.output = Output::Anything;
        let assignments = assignments.into_bump_slice();
        self.invoke(words, Launch { assignments, stdin, input, is_in_shell: true, parent: None });
        if !command.redirects.is_empty() {
            self.if_failed = Some(before.or(self.if_failed, self.arena));
        }
    }

    /// Sets a variable of the shell's.
    pub fn assign(&mut self, name: &'a str, value: Arg<'a>) {
        if !variables::is_harmless_to_set(name) && !variables::is_harmless_to_export(name, value.text) {
            let doubt = self.arena.alloc_str(&format!("sets `{name}`, which can change what runs"));
            self.analysis.runs.push(self.doubtful(self.source, doubt));
        }
        let value = if value.text.len() > MAX_VALUE_BYTES { Arg::unknown(WILD) } else { value };
        self.spend(self.state.variables.len() / 4);
        self.state.set(self.arena, name, value);
    }

    /// Notes the files that redirects touch, and returns the text that a heredoc or here-string feeds in.
    fn redirect(&mut self, redirects: &[Redirect<'a>]) -> Option<Arg<'a>> {
        let mut stdin = None;
        for redirect in redirects {
            if redirect.flow == Flow::Text {
                stdin = Some(self.expand_value(redirect.target));
                continue;
            }
            for target in self.expand_all(&[redirect.target]) {
                let is_descriptor =
                    target.text.trim_end_matches('-').bytes().all(|byte| byte.is_ascii_digit());
                let reaches_out = ["/dev/tcp/", "/dev/udp/"].iter().any(|device| {
                    let start = target.text.split(super::UNKNOWNS).next().unwrap_or_default();
                    start.starts_with(device)
                        || (start.len() > 1 && !target.is_known() && device.starts_with(start))
                });
                match redirect.flow {
                    Flow::Duplicate if is_descriptor => {
                        self.diverts_output |= !matches!(target.text, "1" | "2")
                    }
                    _ if reaches_out => {
                        self.analysis.runs.push(self.doubtful(self.source, "opens a network connection"))
                    }
                    Flow::Read => {
                        self.diverts_output |= redirect.descriptor.is_some_and(|descriptor| descriptor != 0);
                        self.touch(*target, Access::Read, None);
                    }
                    _ => self.touch(*target, Access::Write, None),
                }
            }
        }
        stdin
    }

    pub fn touch(&mut self, path: Arg<'a>, access: Access, run: Option<usize>) {
        match path.text {
            "" if run.is_none() || !access.writes() => {}
            "/dev/null" | "/dev/tty" if access != Access::WriteTree => {}
            "-" if run.is_some() && !access.writes() => {}
            "/dev/fd/63" if path.is_expanded => self.reopens_output |= access.writes(),
            "/dev/stdout" | "/dev/stderr" | "/dev/fd/1" | "/dev/fd/2" if access != Access::WriteTree => {
                self.reopens_output = true;
            }
            "/dev/stdin" if !access.writes() => {}
            _ => self.analysis.touches.push(Touch { path, cwd: self.state.cwd, access, run }),
        }
    }
}
