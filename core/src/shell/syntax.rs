//! As much of a command's syntax as its effects depend on. All of it lives in one arena.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Node<'a> {
    Command(&'a Command<'a>),
    Sequence(&'a [Node<'a>]),
    /// Each node, and whether `&&` (not `||`) comes before it.
    Chain(&'a [(bool, Node<'a>)]),
    Pipeline(&'a [Node<'a>]),
    /// Also what runs in the background.
    Subshell(&'a Node<'a>),
    /// The parts of an `if` or a `case`, any of which may run.
    Branches(&'a [Node<'a>]),
    Loop(&'a Node<'a>),
    For {
        name: &'a str,
        words: &'a [Word<'a>],
        body: &'a Node<'a>,
    },
    Redirected(&'a Node<'a>, &'a [Redirect<'a>]),
    /// Words that are only expanded, as in `[[ ]]`.
    Words(&'a [Word<'a>]),
    Arithmetic(&'a str),
    Function {
        source: &'a str,
        body: &'a Node<'a>,
    },
    Unreadable(&'a str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Command<'a> {
    pub source: &'a str,
    pub assignments: &'a [Assignment<'a>],
    pub words: &'a [Word<'a>],
    pub redirects: &'a [Redirect<'a>],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Assignment<'a> {
    pub name: &'a str,
    /// The value's words: one, or an array's elements.
    pub values: &'a [Word<'a>],
    /// It makes an array, or appends.
    pub is_partial: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Redirect<'a> {
    /// The descriptor that a file is read on, if one is named.
    pub descriptor: Option<i32>,
    pub flow: Flow,
    pub target: Word<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Flow {
    Read,
    Write,
    /// `>&` and `<&`.
    Duplicate,
    /// A heredoc or a here-string.
    Text,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Word<'a> {
    /// It expands to itself.
    Literal(&'a str),
    Parts(&'a [Part<'a>]),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Part<'a> {
    Quoted(&'a str),
    /// Wildcards, braces and a tilde are active in it.
    Bare(&'a str),
    /// `$name`, or all that is in the braces of `${...}`.
    Parameter {
        body: &'a str,
        is_quoted: bool,
    },
    /// `$(...)` or backticks.
    Output {
        script: &'a str,
        is_quoted: bool,
    },
    /// `<(...)` or `>(...)`.
    Process(&'a str),
    Arithmetic(&'a str),
    /// Harmless text that is not worked out, such as an unusual escape.
    Unknown,
    Unreadable(&'a str),
}

/// The length of the variable's name that starts `text`.
pub(super) fn name_length(text: &str) -> usize {
    match text.bytes().next() {
        Some(b'0'..=b'9') => 0,
        _ => text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count(),
    }
}

pub(super) fn is_name(text: &str) -> bool {
    !text.is_empty() && name_length(text) == text.len()
}
