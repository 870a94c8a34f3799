//! Wildcards within one name.

pub(crate) const WILDCARDS: [char; 3] = ['*', '?', '['];

pub(crate) fn has_wildcard(text: &str) -> bool {
    text.bytes().any(|byte| matches!(byte, b'*' | b'?' | b'['))
}

/// Matches `*`, `?` and `[...]`. A name such as `[id]` also matches itself.
pub(crate) fn matches(pattern: &str, name: &str) -> bool {
    if pattern == name {
        return true;
    }
    // Most patterns fail at their last letter, which saves trying every place for a star.
    if pattern.bytes().last().is_some_and(|last| !b"*?]".contains(&last) && name.bytes().last() != Some(last))
    {
        return false;
    }
    let (mut pattern, mut name) = (pattern, name);
    let mut retry = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            pattern = rest;
            retry = Some((pattern, name));
            continue;
        }
        let Some(letter) = name.chars().next() else { return pattern.is_empty() };
        if let Some(rest) = after_matching(pattern, letter) {
            (pattern, name) = (rest, &name[letter.len_utf8()..]);
        } else if let Some((after_star, from)) = retry {
            (pattern, name) = (after_star, &from[from.ceil_char_boundary(1)..]);
            retry = Some((pattern, name));
        } else {
            return false;
        }
    }
}

/// As the shell does it: only a dot matches a leading dot.
pub(crate) fn shell_matches(pattern: &str, name: &str) -> bool {
    (pattern.starts_with('.') || !name.starts_with('.')) && matches(pattern, name)
}

/// Matches a pattern whose only wildcard is `*`.
pub(crate) fn stars_match(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = text.strip_prefix(head).and_then(|text| text.strip_suffix(tail));
    let skip = |text: &'_ str, piece: &str| text.find(piece).map(|at| at + piece.len());
    between.is_some_and(|text| {
        middle.split('*').try_fold(text, |text, piece| Some(&text[skip(text, piece)?..])).is_some()
    })
}

/// The rest of the pattern, if its first element matches the letter.
fn after_matching(pattern: &str, letter: char) -> Option<&str> {
    let first = pattern.chars().next()?;
    let rest = &pattern[first.len_utf8()..];
    if first == '['
        && let Some((found, rest)) = in_class(rest, letter)
    {
        return found.then_some(rest);
    }
    (first == '?' || first == letter).then_some(rest)
}

fn in_class(class: &str, letter: char) -> Option<(bool, &str)> {
    let (negated, class) = class.strip_prefix(['!', '^']).map_or((false, class), |rest| (true, rest));
    let mut end = class.char_indices().skip(1).take(256).find(|(_, member)| *member == ']')?.0;
    // Named classes depend on the locale, so any letter may be in one.
    if ["[:", "[=", "[."].iter().any(|named| class[..end].contains(named)) {
        end += 1 + class[end + 1..].find(']')?;
        return Some((true, &class[end + 1..]));
    }
    let mut members = class[..end].chars();
    let mut found = false;
    while let Some(low) = members.next() {
        let is_range = members.as_str().len() > 1 && members.as_str().starts_with('-');
        let high = if is_range { members.nth(1)? } else { low };
        found |= (low..=high).contains(&letter);
    }
    Some((found != negated, &class[end + 1..]))
}
