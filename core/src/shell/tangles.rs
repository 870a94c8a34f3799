//! Finds, before parsing, the input on which the bash parser would take more than its share of time.

use super::MAX_DEPTH;

/// Each open bracket costs the parser a scan to the end. Those in quotes count too, hence the margin.
const MAX_OPEN_BRACKETS: usize = 3 * MAX_DEPTH;
/// How many bytes the parser may go through in its tries.
const MAX_RETRIED_BYTES: usize = 1 << 20;
/// A `${` or a pattern's group that is not closed within this many bytes counts as open.
const LONGEST_PART: usize = 1024;

pub(super) fn is_too_tangled(source: &str) -> bool {
    has_too_many_open_brackets(source)
        || has_too_many_open_blocks(source)
        || has_too_many_tries(source)
        || has_too_many_open_groups(source.as_bytes())
}

fn has_too_many_open_brackets(source: &str) -> bool {
    let (mut open, mut before) = ([0usize; 3], 0);
    // How many parentheses were open inside each substitution that is still open.
    let mut substitutions = Vec::new();
    source.bytes().any(|byte| {
        let substitutes = matches!((std::mem::replace(&mut before, byte), byte), (b'$' | b'<' | b'>', b'('));
        let Some(at) = b"({[)}]".iter().position(|bracket| *bracket == byte) else { return false };
        open[at % 3] = if at < 3 { open[at] + 1 } else { open[at % 3].saturating_sub(1) };
        substitutions.pop_if(|inside| *inside > open[0]);
        substitutions.extend(substitutes.then_some(open[0]));
        open[at % 3] > MAX_OPEN_BRACKETS || substitutions.len() > MAX_DEPTH
    })
}

/// Spares the parser a long input that it would refuse. A heredoc may be full of `if`, but not of `fi` too.
fn has_too_many_open_blocks(source: &str) -> bool {
    let (mut open, mut deepest, mut closed) = (0usize, 0, 0);
    for word in source.split_ascii_whitespace().take_while(|_| source.len() > 1024) {
        match word.trim_end_matches(';') {
            "if" | "while" | "until" | "for" | "case" => (open, deepest) = (open + 1, deepest.max(open)),
            "fi" | "done" | "esac" => (open, closed) = (open.saturating_sub(1), closed + 1),
            _ => {}
        }
    }
    deepest.min(closed) > MAX_OPEN_BRACKETS
}

/// In a `${` that stays open, the parser tries each later expansion in turn, so their numbers multiply.
fn has_too_many_tries(source: &str) -> bool {
    let bytes = source.as_bytes();
    let expansions = |from: usize| {
        bytes[from..].windows(2).filter(|pair| matches!(*pair, b"${" | [b'$' | b'<' | b'>', b'('])).count()
    };
    let is_open = |at: &usize| {
        let inside = &bytes[at + 2..];
        after_parameter(&inside[..inside.len().min(LONGEST_PART)], 0).is_none()
    };
    let mut cost = bytes.len();
    memchr::memmem::find_iter(bytes, "${").filter(is_open).any(|at| {
        cost = cost.saturating_mul(expansions(at));
        cost > MAX_RETRIED_BYTES
    })
}

/// What follows the `}` that closes a parameter's text, if that is plain to see.
fn after_parameter(mut text: &[u8], depth: usize) -> Option<&[u8]> {
    let mut quote = None;
    loop {
        text = match (text, quote) {
            ([], _) | ([b'$', b'\'', ..], None) => return None,
            ([b'\\', _, rest @ ..], None | Some(b'"' | b'`')) => rest,
            ([b'$', b'{', rest @ ..], None | Some(b'"')) if depth < 3 => after_parameter(rest, depth + 1)?,
            ([b'$', b'{', ..], None | Some(b'"')) => return None,
            ([b'$', b'(', rest @ ..], None | Some(b'"')) | ([b'<' | b'>', b'(', rest @ ..], None) => {
                let end = rest.iter().position(|byte| b"()'\"`\\#<{".contains(byte))?;
                let is_plain = rest[end] == b')' && memchr::memmem::find(&rest[..end], b"case").is_none();
                is_plain.then(|| &rest[end + 1..])?
            }
            ([b'}', rest @ ..], None) => return Some(rest),
            ([byte, rest @ ..], _) => {
                if quote.is_none_or(|open| open == *byte) && b"'\"`".contains(byte) {
                    quote = quote.xor(Some(*byte));
                }
                rest
            }
        };
    }
}

/// In a pattern, a group such as `*(` that stays open is read again as text, which doubles the work.
fn has_too_many_open_groups(source: &[u8]) -> bool {
    let patterns =
        ["${", "[[", "case"].iter().filter_map(|start| memchr::memmem::find(source, start.as_bytes()));
    let Some(from) = patterns.min() else { return false };
    let is_closed = |inside: &[u8]| {
        let mut depth = 1;
        let mut plain = inside.iter().take(LONGEST_PART).take_while(|byte| !b"'\"`\\$[{}/".contains(byte));
        plain.any(|byte| {
            depth += i32::from(*byte == b'(') - i32::from(*byte == b')');
            depth == 0
        })
    };
    let mut groups = (from..source.len())
        .filter(|at| matches!(source[*at..], [b'?' | b'*' | b'+' | b'@' | b'!', b'(', ..]));
    let mut cost = source.len() - from;
    groups.any(|at| {
        cost <<= u8::from(!is_closed(&source[at + 2..]));
        cost > MAX_RETRIED_BYTES
    })
}
