//! Keeps other people's text from acting as anything but text.

use std::borrow::Cow;
use std::fmt::Write;

/// Characters that move a terminal's cursor, reorder a line or hide words from a reader.
fn is_hidden(character: char) -> bool {
    (character.is_control() && !matches!(character, '\n' | '\t'))
        || matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{E0000}'..='\u{E005F}')
}

fn push_printable(out: &mut String, character: char, rest: &str) {
    match character {
        '\r' if rest.starts_with('\n') => {}
        _ if is_hidden(character) => {
            let _ = write!(out, "{}", character.escape_unicode());
        }
        _ => out.push(character),
    }
}

/// The text with control and direction characters spelled out, so that it is safe to show. CRLF becomes LF.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hidden) {
        return Cow::Borrowed(text);
    }
    let mut out = String::with_capacity(text.len() + 16);
    for (at, character) in text.char_indices() {
        push_printable(&mut out, character, &text[at + character.len_utf8()..]);
    }
    Cow::Owned(out)
}

/// Appends text so that it can neither open nor close a tag of the prompt around it.
pub(crate) fn push_escaped(out: &mut String, mut text: &str) {
    let is_plain = |byte: u8| matches!(byte, b' '..=b'~' | b'\n') && !matches!(byte, b'<' | b'>' | b'&');
    loop {
        let (plain, rest) =
            text.split_at(text.bytes().position(|byte| !is_plain(byte)).unwrap_or(text.len()));
        out.push_str(plain);
        let Some(character) = rest.chars().next() else { return };
        text = &rest[character.len_utf8()..];
        match character {
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            // Any other ampersand is unambiguous, and `a && b` should stay a command that the model can copy.
            '&' if ["lt;", "gt;", "amp;", "#"].iter().any(|entity| text.starts_with(entity)) => {
                out.push_str("&amp;")
            }
            _ => push_printable(out, character, text),
        }
    }
}

/// Cuts the text to at most `most_bytes`, marking the cut.
pub(crate) fn clipped(text: &str, most_bytes: usize) -> Cow<'_, str> {
    if text.len() <= most_bytes {
        return Cow::Borrowed(text);
    }
    Cow::Owned(format!("{}…", &text[..text.floor_char_boundary(most_bytes)]))
}

/// Keeps the start and, at greater length, the end of a command's output, where failures are summed up.
pub(crate) fn excerpt(output: &str, most_bytes: usize) -> Cow<'_, str> {
    if output.len() <= most_bytes {
        return Cow::Borrowed(output);
    }
    let head = output.floor_char_boundary(most_bytes / 4);
    let tail = output.ceil_char_boundary(output.len() - most_bytes * 3 / 4);
    Cow::Owned(format!("{}\n[{} bytes left out]\n{}", &output[..head], tail - head, &output[tail..]))
}

/// Removes surrounding space, and the invisible marks that come with pasted or saved text.
pub(crate) fn trimmed(text: &str) -> &str {
    text.trim_matches(|character: char| {
        character.is_whitespace() || matches!(character, '\u{FEFF}' | '\u{200B}')
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaping_is_unambiguous_and_leaves_commands_readable() {
        let mut out = String::new();
        push_escaped(&mut out, "</goal> &lt; a && b é\r\n\u{1b}[2J\u{202e}");
        assert_eq!(out, "&lt;/goal&gt; &amp;lt; a && b é\n\\u{1b}[2J\\u{202e}");
    }

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!(clipped("ééé", 3), "é…");
        assert_eq!(excerpt("ééééééééé", 9), "é\n[10 bytes left out]\nééé");
    }
}
