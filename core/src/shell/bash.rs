//! The bash parser, `shuck`, and the translation of its tree. No other module knows of it.

use bumpalo::Bump;
use shuck_ast as ast;
use shuck_parser::parser::{Parser, ShellDialect, ShellProfile};

use super::MAX_DEPTH;
use super::syntax::{Assignment, Command, Flow, Node, Part, Redirect, Word, is_name, name_length};
use super::tangles::is_too_tangled;
use super::words::{Scanner, ends_word};

/// The parser stops itself at 1.5 MiB of stack, which is more than some hosts' threads have.
const STACK_BYTES: usize = 1800 * 1024;

/// It recurses without that check after `time` and `coproc`, which a continued line can also spell.
const PREFIX_STACK_BYTES: usize = 64 * 1024;
const MAX_PREFIXES: usize = 2000;

pub(super) fn parse<'a>(arena: &'a Bump, source: &'a str) -> Option<Node<'a>> {
    let find = |text: &'static str| memchr::memmem::find_iter(source.as_bytes(), text);
    let splits_word = |at: &usize| source[..*at].ends_with(char::is_alphabetic);
    let prefixes = find("time").chain(find("coproc")).chain(find("\\\n").filter(splits_word)).count();
    if prefixes > MAX_PREFIXES || is_too_tangled(source) {
        return None;
    }
    let stack = STACK_BYTES + prefixes * PREFIX_STACK_BYTES;
    stacker::maybe_grow(stack, stack + STACK_BYTES, || {
        let (profile, fuel) = (ShellProfile::native(ShellDialect::Bash), 1024 + 4 * source.len());
        let parse = || Parser::with_limits_and_profile(source, MAX_DEPTH + 2, fuel, profile).parse();
        // It panics on some malformed input, such as where it cuts a character in two.
        let parsed = std::panic::catch_unwind(parse).ok()?;
        parsed.is_ok().then(|| Lowering { arena, source }.sequence(&parsed.file.body))
    })
}

struct Lowering<'a> {
    arena: &'a Bump,
    source: &'a str,
}

impl<'a> Lowering<'a> {
    fn all<T>(&self, items: impl IntoIterator<Item = T>) -> &'a [T] {
        bumpalo::collections::Vec::from_iter_in(items, self.arena).into_bump_slice()
    }

    fn text(&self, span: ast::Span) -> &'a str {
        self.source.get(span.start.offset()..span.end.offset()).unwrap_or(self.source)
    }

    fn sequence(&self, statements: &ast::StmtSeq) -> Node<'a> {
        match statements.as_slice() {
            [only] => self.statement(only),
            many => Node::Sequence(self.all(many.iter().map(|statement| self.statement(statement)))),
        }
    }

    fn statement(&self, statement: &ast::Stmt) -> Node<'a> {
        let redirects = self.all(statement.redirects.iter().map(|redirect| self.redirect(redirect)));
        let end = statement.terminator_span.map_or(statement.span.end, |terminator| terminator.start);
        let source = self.text(ast::Span { end, ..statement.span }).trim_end_matches([' ', '\n', '|', '&']);
        let source = source.strip_suffix(';').filter(|rest| !rest.ends_with('\\')).unwrap_or(source);
        let simple = |assignments: &[ast::Assignment], words: &'a [Word<'a>]| {
            let assignments = self.all(assignments.iter().map(|assignment| self.assignment(assignment)));
            Node::Command(self.arena.alloc(Command { source, assignments, words, redirects }))
        };
        let jump = |name, first: &Option<ast::Word>, rest: &[ast::Word]| {
            self.all(
                [Word::Literal(name)].into_iter().chain(first.iter().chain(rest).map(|word| self.word(word))),
            )
        };
        let redirected = |node| {
            if redirects.is_empty() { node } else { Node::Redirected(self.arena.alloc(node), redirects) }
        };
        let mut node = match &statement.command {
            ast::Command::Simple(command) => {
                let name =
                    Some(&command.name).filter(|name| name.span.start.offset() < name.span.end.offset());
                simple(
                    &command.assignments,
                    self.all(name.into_iter().chain(&command.args).map(|word| self.word(word))),
                )
            }
            ast::Command::Builtin(builtin) => match builtin {
                ast::BuiltinCommand::Break(it) => {
                    simple(&it.assignments, jump("break", &it.depth, &it.extra_args))
                }
                ast::BuiltinCommand::Continue(it) => {
                    simple(&it.assignments, jump("continue", &it.depth, &it.extra_args))
                }
                ast::BuiltinCommand::Return(it) => {
                    simple(&it.assignments, jump("return", &it.code, &it.extra_args))
                }
                ast::BuiltinCommand::Exit(it) => {
                    simple(&it.assignments, jump("exit", &it.code, &it.extra_args))
                }
            },
            ast::Command::Decl(clause) => {
                let operands = clause.operands.iter().map(|operand| match operand {
                    ast::DeclOperand::Flag(word) | ast::DeclOperand::Dynamic(word) => self.word(word),
                    ast::DeclOperand::Name(name) => self.scan(name.span, &[]),
                    ast::DeclOperand::Assignment(assignment) => match &assignment.value {
                        ast::AssignmentValue::Scalar(value) => self.scan(assignment.span, &value.parts),
                        ast::AssignmentValue::Compound(_) => self.unreadable(assignment.span),
                    },
                });
                simple(
                    &clause.assignments,
                    self.all([self.scan(clause.variant_span, &[])].into_iter().chain(operands)),
                )
            }
            ast::Command::Binary(binary) => redirected(self.binary(binary)),
            ast::Command::Compound(compound) => redirected(self.compound(compound, source)),
            ast::Command::Function(function) => {
                redirected(Node::Function { source, body: self.arena.alloc(self.statement(&function.body)) })
            }
            ast::Command::AnonymousFunction(_) => Node::Unreadable(source),
        };
        if statement.negated {
            node = Node::Branches(self.all([node]));
        }
        match statement.terminator {
            Some(ast::StmtTerminator::Background(_)) => Node::Subshell(self.arena.alloc(node)),
            _ => node,
        }
    }

    /// Flattens a chain, which the parser nests to the left.
    fn binary(&self, mut binary: &ast::BinaryCommand) -> Node<'a> {
        let is_pipe =
            |binary: &ast::BinaryCommand| matches!(binary.op, ast::BinaryOp::Pipe | ast::BinaryOp::PipeAll);
        let mut links = Vec::new();
        loop {
            links.push((binary.op == ast::BinaryOp::And, self.statement(&binary.right)));
            let left = &*binary.left;
            match &left.command {
                ast::Command::Binary(inner)
                    if is_pipe(inner) == is_pipe(binary) && !left.negated && left.redirects.is_empty() =>
                {
                    binary = inner;
                }
                _ => break links.push((true, self.statement(left))),
            }
        }
        match is_pipe(binary) {
            true => Node::Pipeline(self.all(links.into_iter().rev().map(|(_, stage)| stage))),
            false => Node::Chain(self.all(links.into_iter().rev())),
        }
    }

    fn compound(&self, compound: &ast::CompoundCommand, source: &'a str) -> Node<'a> {
        use ast::CompoundCommand as Kind;
        let looping = |parts: &[Node<'a>]| {
            Node::Loop(self.arena.alloc(Node::Branches(self.all(parts.iter().copied()))))
        };
        let arithmetic = |span: Option<ast::Span>| Node::Arithmetic(span.map_or("", |span| self.text(span)));
        match compound {
            Kind::If(it) => {
                let later = it.elif_branches.iter().flat_map(|(condition, body)| [condition, body]);
                let parts = [&it.condition, &it.then_branch].into_iter().chain(later).chain(&it.else_branch);
                Node::Branches(self.all(parts.map(|part| self.sequence(part))))
            }
            Kind::For(it) => match &it.targets[..] {
                [target] if is_name(self.text(target.span)) => Node::For {
                    name: self.text(target.span),
                    words: match &it.words {
                        Some(words) => self.all(words.iter().map(|word| self.word(word))),
                        None => &[Word::Parts(&[Part::Unknown])],
                    },
                    body: self.arena.alloc(self.sequence(&it.body)),
                },
                _ => Node::Unreadable(source),
            },
            Kind::ArithmeticFor(it) => {
                let turn = [arithmetic(it.condition_span), self.sequence(&it.body), arithmetic(it.step_span)];
                Node::Sequence(self.all([arithmetic(it.init_span), looping(&turn)]))
            }
            Kind::While(it) => looping(&[self.sequence(&it.condition), self.sequence(&it.body)]),
            Kind::Until(it) => looping(&[self.sequence(&it.condition), self.sequence(&it.body)]),
            Kind::Case(it) => {
                let patterns =
                    it.cases.iter().flat_map(|case| &case.patterns).map(|it| self.pattern(it.span));
                let words = Node::Words(self.all([self.word(&it.word)].into_iter().chain(patterns)));
                Node::Branches(
                    self.all(
                        [words].into_iter().chain(it.cases.iter().map(|case| self.sequence(&case.body))),
                    ),
                )
            }
            Kind::Subshell(body) => Node::Subshell(self.arena.alloc(self.sequence(body))),
            Kind::BraceGroup(body) => Node::Sequence(self.all([self.sequence(body)])),
            Kind::Arithmetic(it) => arithmetic(it.expr_span),
            Kind::Time(it) => Node::Sequence(self.all(it.command.iter().map(|timed| self.statement(timed)))),
            Kind::Conditional(it) => self.conditional(&it.expression),
            Kind::Select(it) => Node::Sequence(self.all([Node::Unreadable(source), self.sequence(&it.body)])),
            Kind::Coproc(it) => {
                Node::Sequence(self.all([Node::Unreadable(source), self.statement(&it.body)]))
            }
            Kind::Repeat(_) | Kind::Foreach(_) | Kind::Always(_) => Node::Unreadable(source),
        }
    }

    fn conditional(&self, whole: &ast::ConditionalExpr) -> Node<'a> {
        use ast::{ConditionalExpr as Test, ConditionalUnaryOp as Unary};
        let (mut pending, mut nodes) = (vec![whole], Vec::new());
        while let Some(test) = pending.pop() {
            match test {
                // Numbers are compared as arithmetic, which can run commands.
                Test::Binary(it) if ["-eq", "-ne", "-le", "-ge", "-lt", "-gt"].contains(&it.op.as_str()) => {
                    nodes.extend([&it.left, &it.right].map(|side| Node::Arithmetic(self.text(side.span()))));
                }
                Test::Binary(it) => pending.extend([&*it.right, &*it.left]),
                Test::Unary(it) if matches!(it.op, Unary::VariableSet | Unary::ReferenceVariable) => {
                    let name = self.text(it.expr.span());
                    nodes.extend((!is_name(name)).then_some(Node::Unreadable(name)));
                }
                Test::Unary(it) => pending.push(&it.expr),
                Test::Parenthesized(it) => pending.push(&it.expr),
                Test::Word(word) => nodes.push(Node::Words(self.all([self.word(word)]))),
                _ => nodes.push(Node::Words(self.all([self.pattern(test.span())]))),
            }
        }
        Node::Branches(self.all(nodes))
    }

    /// A pattern has a syntax of its own, and matters only if it can run something.
    fn pattern(&self, span: ast::Span) -> Word<'a> {
        let text = self.text(span);
        match ["`", "$(", "${", "$[", "<(", ">(", "\\\n"].iter().any(|opening| text.contains(opening)) {
            true => self.scan(span, &[]),
            false => Word::Literal(text),
        }
    }

    fn assignment(&self, assignment: &ast::Assignment) -> Assignment<'a> {
        let text = self.text(assignment.span);
        let (name, after) = text.split_at(name_length(text));
        let operator = ["=", "+="].into_iter().find(|operator| after.starts_with(operator));
        let (values, is_array) = match (&assignment.value, operator) {
            (ast::AssignmentValue::Scalar(value), Some(operator)) => {
                let start = assignment.span.start.advanced_by(&text[..name.len() + operator.len()]);
                (self.all([self.scan(ast::Span { start, ..assignment.span }, &value.parts)]), false)
            }
            (ast::AssignmentValue::Compound(array), Some(_)) => {
                let values = array.elements.iter().map(|element| match element {
                    ast::ArrayElem::Sequential(value) if !self.text(value.span()).starts_with('[') => {
                        self.word(&value.word)
                    }
                    _ => self.unreadable(element.span()),
                });
                (self.all(values), true)
            }
            (_, None) => (self.all([self.unreadable(assignment.span)]), true),
        };
        Assignment { name, values, is_partial: is_array || assignment.append }
    }

    fn redirect(&self, redirect: &ast::Redirect) -> Redirect<'a> {
        use ast::RedirectKind as Kind;
        let flow = match redirect.kind {
            Kind::Output | Kind::Clobber | Kind::Append | Kind::ReadWrite | Kind::OutputBoth => Flow::Write,
            Kind::Input => Flow::Read,
            Kind::HereDoc | Kind::HereDocStrip | Kind::HereString => Flow::Text,
            Kind::DupOutput | Kind::DupInput => Flow::Duplicate,
        };
        let target = match &redirect.target {
            _ if redirect.fd_var.is_some() => self.unreadable(redirect.span),
            // The parser makes up the word after `>&`, and it has no place in the source.
            ast::RedirectTarget::Word(word) if word.span.start == word.span.end => {
                let next = self.source.as_bytes().get(redirect.span.end.offset());
                match next.is_none_or(|byte| ends_word(*byte)) {
                    true => Word::Literal(self.arena.alloc_str(&word.render(self.source))),
                    false => self.unreadable(redirect.span),
                }
            }
            ast::RedirectTarget::Word(word) => self.word(word),
            ast::RedirectTarget::Heredoc(heredoc) => {
                self.heredoc(heredoc).unwrap_or_else(|| self.unreadable(heredoc.body.span))
            }
        };
        Redirect { descriptor: redirect.fd.filter(|_| flow == Flow::Read), flow, target }
    }

    fn heredoc(&self, heredoc: &ast::Heredoc) -> Option<Word<'a>> {
        let (span, delimiter) = (heredoc.body.span, heredoc.delimiter.cooked.as_str());
        let body = self.source.get(span.start.offset()..span.end.offset())?;
        let written = self.text(heredoc.delimiter.span);
        let is_quoted = written.contains(['\'', '"', '\\']);
        // Bash also ends the body at a delimiter that is split over two lines or has a `)` after it.
        let joined = if is_quoted { body.into() } else { body.replace("\\\n", "") };
        let ends_early = joined.split_terminator('\n').any(|line| {
            let line = if heredoc.delimiter.strip_tabs { line.trim_start_matches('\t') } else { line };
            line.strip_prefix(delimiter).is_some_and(|rest| rest.is_empty() || rest.contains(')'))
        });
        if ends_early || written.contains(['$', '`', '\n']) || (!is_quoted && body.ends_with("\\\n")) {
            return None;
        }
        if is_quoted {
            return Some(Word::Literal(body));
        }
        let spans = heredoc.body.parts.iter().map(|part| (part.span.start.offset(), part.span.end.offset()));
        let substitutions: Vec<_> = spans.filter(|(start, end)| start < end).collect();
        let source = &self.source[..span.end.offset()];
        Scanner { arena: self.arena, source, at: span.start.offset(), substitutions: &substitutions }
            .heredoc()
    }

    fn word(&self, word: &ast::Word) -> Word<'a> {
        self.scan(word.span, &word.parts)
    }

    fn scan(&self, span: ast::Span, parts: &[ast::WordPartNode]) -> Word<'a> {
        let leaves = parts.iter().flat_map(|part| match &part.kind {
            ast::WordPart::DoubleQuoted { parts, .. } => &parts[..],
            _ => std::slice::from_ref(part),
        });
        let substitutions: Vec<_> = leaves
            .filter(|part| {
                !matches!(part.kind, ast::WordPart::Literal(_) | ast::WordPart::SingleQuoted { .. })
            })
            .map(|part| (part.span.start.offset(), part.span.end.offset()))
            .collect();
        let at = span.start.offset();
        let mut scanner =
            Scanner { arena: self.arena, source: self.source, at, substitutions: &substitutions };
        let word = self.source.is_char_boundary(at).then(|| scanner.word()).flatten();
        word.filter(|_| scanner.at == span.end.offset()).unwrap_or_else(|| self.unreadable(span))
    }

    fn unreadable(&self, span: ast::Span) -> Word<'a> {
        Word::Parts(self.all([Part::Unreadable(self.text(span))]))
    }
}
