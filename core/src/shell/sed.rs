//! What a `sed` script does beyond printing: `r`, `w`, `e`, and the `w` and `e` flags of `s`.

use super::Access;
use super::roles::ScriptEffects;

/// `None` if the script is not understood.
pub(super) fn effects(script: &str) -> Option<ScriptEffects<'_>> {
    let mut effects = ScriptEffects::default();
    let (mut rest, has_continuations) = (script, script.contains("\\\n"));
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\n', ';']);
        rest = after_addresses(rest)?;
        let Some(command) = rest.chars().next() else { return Some(effects) };
        rest = &rest[command.len_utf8()..];
        match command {
            '}' => rest.chars().next().is_none_or(|next| " \t\n;}".contains(next)).then_some(())?,
            '{' | '=' | 'd' | 'D' | 'g' | 'G' | 'h' | 'H' | 'n' | 'N' | 'p' | 'P' | 'x' | 'z' | 'F' => {}
            'q' | 'Q' | 'l' => rest = rest.trim_start_matches(|it| it == ' ' || is_digit(it)),
            '#' => rest = line(rest).1,
            ':' | 'b' | 't' | 'T' => {
                rest = rest.trim_start_matches([' ', '\t']).trim_start_matches(|it| !" \t\n;}#".contains(it));
                // Versions differ on where a label ends, and so on whether what follows is a comment or text.
                (!rest.starts_with('#') && (rest.starts_with('\n') || !has_continuations)).then_some(())?;
            }
            'a' | 'i' | 'c' => rest = after_text(rest),
            'r' | 'R' | 'w' | 'W' => {
                let access = if matches!(command, 'w' | 'W') { Access::Write } else { Access::Read };
                let (file, after) = line(rest);
                effects.files.push((Some(file.trim_start()), access));
                rest = after;
            }
            'e' => (effects.runs_commands, rest) = (true, line(rest).1),
            's' | 'y' => {
                let delimiter =
                    rest.chars().next().filter(|it| it.is_ascii() && !"\\\n\u{2}[]".contains(*it))?;
                rest = after_delimited(
                    after_delimited(&rest[1..], delimiter, command == 's')?,
                    delimiter,
                    false,
                )?;
                // What is left of the flags, `w` and `e`, reads as the commands of those names.
                rest = rest.trim_start_matches(|it| "gpiImM \t".contains(it) || is_digit(it));
                rest.chars().next().is_none_or(|next| ";\n}#we".contains(next)).then_some(())?;
            }
            _ => return None,
        }
    }
}

/// Also the mark for an unknown number.
fn is_digit(letter: char) -> bool {
    letter.is_ascii_digit() || letter == '\u{2}'
}

fn line(text: &str) -> (&str, &str) {
    text.split_at(text.find('\n').unwrap_or(text.len()))
}

fn after_addresses(mut rest: &str) -> Option<&str> {
    loop {
        rest = rest.trim_start_matches(|it| "$,~+! \t".contains(it) || is_digit(it));
        rest = match rest.as_bytes() {
            [b'/', ..] => after_delimited(&rest[1..], '/', true)?,
            [b'\\', delimiter @ b' '..=b'~', ..] if !b"\\[]".contains(delimiter) => {
                after_delimited(&rest[2..], char::from(*delimiter), true)?
            }
            _ => return Some(rest),
        }
        .trim_start_matches(['I', 'M']);
    }
}

/// Skips the text of `a`, `i` or `c`, which goes on while its lines end in a backslash.
fn after_text(text: &str) -> &str {
    let mut letters = text.chars();
    loop {
        match letters.next() {
            None | Some('\n') => return letters.as_str(),
            Some('\\') => _ = letters.next(),
            Some(_) => {}
        }
    }
}

/// Skips to the end of a regular expression or a replacement. In brackets the delimiter is an ordinary letter.
fn after_delimited(text: &str, delimiter: char, is_regex: bool) -> Option<&str> {
    let mut letters = text.chars();
    loop {
        match letters.next()? {
            letter if letter == delimiter => return Some(letters.as_str()),
            '\\' => _ = letters.next()?,
            '\n' => return None,
            '[' if is_regex => letters = after_brackets(letters.as_str())?.chars(),
            _ => {}
        }
    }
}

/// Skips a bracket expression whose `[` has been read.
pub(super) fn after_brackets(text: &str) -> Option<&str> {
    let text = text.strip_prefix('^').unwrap_or(text);
    let mut rest = text.strip_prefix(']').unwrap_or(text);
    loop {
        rest = &rest[rest.find(['[', ']', '\n'])?..];
        rest = match rest.as_bytes() {
            [b']', ..] => return Some(&rest[1..]),
            [b'[', b':', ..] => {
                rest[2..]
                    .split_once(":]")
                    .filter(|(name, _)| name.bytes().all(|it| it.is_ascii_alphabetic()))?
                    .1
            }
            [b'\n', ..] | [b'[', b'.' | b'=', ..] => return None,
            _ => &rest[1..],
        };
    }
}
