//! What an `awk` program does beyond printing: redirects, pipes, `system`, `getline` and `ENVIRON`.

use super::Access;
use super::roles::ScriptEffects;
use super::sed::after_brackets;

/// What the last token makes of a slash.
#[derive(Clone, Copy, PartialEq)]
enum Slash {
    Regex,
    Division,
    /// Implementations differ.
    Either,
}

/// `None` if the program is not understood.
pub(super) fn effects(program: &str) -> Option<ScriptEffects<'_>> {
    let mut effects = ScriptEffects::default();
    let marks = ["system", "getline", "ENVIRON", "ARGV", "SYMTAB", "extension", "|", ">", "@", "\\\n"];
    if !marks.iter().any(|mark| program.contains(mark)) {
        return Some(effects);
    }
    let (mut rest, mut slash, mut last) = (program, Slash::Regex, "");
    // For each open parenthesis, whether it holds the condition of an `if` or a loop.
    let mut open = Vec::new();
    // How many parentheses were open when the `print` in hand began.
    let mut printing = None;
    while let Some(first) = rest.chars().next() {
        let is_word = |it: char| it.is_ascii_alphanumeric() || it == '_';
        let length = match first {
            // In `1system(...)` the number ends before the name.
            '0'..='9' => rest.find(|it: char| !it.is_ascii_digit()).unwrap_or(rest.len()),
            _ if is_word(first) => rest.find(|it| !is_word(it)).unwrap_or(rest.len()),
            _ if ["||", "++", "--", ">>", "&&"].iter().any(|pair| rest.starts_with(pair)) => 2,
            _ => first.len_utf8(),
        };
        let (token, mut after) = rest.split_at(length);
        let mut next = Slash::Regex;
        match token {
            " " | "\t" | "\r" => {
                rest = after;
                continue;
            }
            "#" => after = &after[after.find('\n').unwrap_or(after.len())..],
            "\"" => (after, next) = (after_string(after)?, Slash::Division),
            "/" if slash == Slash::Regex => (after, next) = (after_regex(after)?, Slash::Either),
            "/" if slash == Slash::Either => return None,
            "(" => open.push(matches!(last, "if" | "while" | "for" | "switch")),
            ")" => next = if open.pop()? { Slash::Either } else { Slash::Division },
            "print" | "printf" => printing = Some(open.len()),
            // A line goes on after an operator or a comma.
            "\n" if slash == Slash::Regex => {}
            ";" | "}" | "\n" => printing = None,
            ">" | ">>" if printing.is_some_and(|depth| open.len() <= depth) => {
                effects.files.push((file_name(after), Access::Write));
            }
            "|" | "system" => effects.runs_commands = true,
            "getline" => {
                next = Slash::Either;
                // Gawk opens a connection for a name that starts with `/inet`, so the name must be plain to see.
                let near = &after[..after.floor_char_boundary(256)];
                let statement = near.split([';', '\n', '}']).next().filter(|it| it.len() < 250)?;
                if let Some((_, source)) = statement.split_once('<') {
                    effects.files.push((
                        Some(file_name(source).filter(|name| !name.starts_with("/inet"))?),
                        Access::Read,
                    ));
                }
            }
            "ENVIRON" => (effects.reads_environment, next) = (true, Slash::Division),
            "@" | "\\" | "ARGV" | "SYMTAB" | "extension" => return None,
            "++" | "--" | "length" | "case" | "$" => next = Slash::Either,
            "return" | "in" | "else" | "do" | "exit" => {}
            // What follows a number may be the rest of it, as in `1e3` and `0x1f`, run together with a name.
            _ if last.starts_with(|it: char| it.is_ascii_digit() || it == '.')
                && ["system", "print", "printf", "getline"].iter().any(|it| token.ends_with(it)) =>
            {
                return None;
            }
            _ if is_word(first) || matches!(first, ']' | '.' | '\u{2}') => next = Slash::Division,
            _ => {}
        }
        (rest, slash, last) = (after, next, token);
    }
    Some(effects)
}

/// The file that a redirect names, if it is one plain string.
fn file_name(text: &str) -> Option<&str> {
    let (name, after) = text.trim_start_matches(' ').strip_prefix('"')?.split_once('"')?;
    let is_whole = after.trim_start_matches(' ').chars().next().is_none_or(|next| ";})\n".contains(next));
    (is_whole && !name.contains(['\\', '\u{2}']) && !name.is_empty()).then_some(name)
}

fn after_string(text: &str) -> Option<&str> {
    let mut letters = text.chars();
    loop {
        match letters.next()? {
            '"' => return Some(letters.as_str()),
            '\\' => _ = letters.next()?,
            '\n' => return None,
            _ => {}
        }
    }
}

/// Implementations differ on a slash or an escaped bracket between brackets, so neither is understood.
fn after_regex(text: &str) -> Option<&str> {
    let mut letters = text.chars();
    loop {
        match letters.next()? {
            '/' => return Some(letters.as_str()),
            '\\' => _ = letters.next()?,
            '\n' => return None,
            '[' => {
                let (inside, after) = (letters.as_str(), after_brackets(letters.as_str())?);
                let inside = &inside[..inside.len() - after.len()];
                (!inside.replace("\\/", "").contains('/')
                    && !inside.contains("\\\\/")
                    && !inside.ends_with("\\]"))
                .then_some(())?;
                letters = after.chars();
            }
            _ => {}
        }
    }
}
