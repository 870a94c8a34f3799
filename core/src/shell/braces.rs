//! Brace expansion: `a{b,c}` and `{1..3}`.

const MAX_WORDS: usize = 64;
const MAX_BYTES: usize = 4096;

/// Every word that `text` stands for, in order, or `None` if there are too many.
pub(crate) fn expand_braces(text: &str) -> Option<Vec<String>> {
    if text.len() > MAX_BYTES && text.contains('{') {
        return None;
    }
    let (mut pending, mut words) = (vec![text.to_owned()], Vec::new());
    for _ in 0..4 * MAX_WORDS {
        let Some(word) = pending.pop() else { return Some(words) };
        match first_group(&word) {
            Some((open, close, choices)) => {
                let (before, after) = (&word[..open], &word[close + 1..]);
                pending.extend(choices.iter().rev().map(|choice| format!("{before}{choice}{after}")));
            }
            None => words.push(word),
        }
        if pending.len() + words.len() > MAX_WORDS {
            break;
        }
    }
    None
}

/// The leftmost pair of braces that expands, and its choices.
fn first_group(word: &str) -> Option<(usize, usize, Vec<String>)> {
    // For each open brace: where it is, then where its commas are.
    let mut open: Vec<Vec<usize>> = Vec::new();
    let mut first: Option<(usize, usize, Vec<String>)> = None;
    for (at, byte) in word.bytes().enumerate() {
        match byte {
            b'{' => open.push(vec![at]),
            b',' => open.last_mut().into_iter().for_each(|cuts| cuts.push(at)),
            b'}' => {
                let Some(mut cuts) = open.pop() else { continue };
                if first.as_ref().is_some_and(|(start, ..)| *start < cuts[0]) {
                    continue;
                }
                cuts.push(at);
                let choices = match cuts[..] {
                    [start, end] => sequence(&word[start + 1..end]),
                    _ => Some(cuts.windows(2).map(|pair| word[pair[0] + 1..pair[1]].to_owned()).collect()),
                };
                first = choices.map(|choices| (cuts[0], at, choices)).or(first);
            }
            _ => {}
        }
    }
    first
}

/// A range, cut off where it has become too long anyway.
fn sequence(range: &str) -> Option<Vec<String>> {
    let (from, rest) = range.split_once("..")?;
    let (to, step) = rest.split_once("..").unwrap_or((rest, "1"));
    let step = step.parse::<i64>().ok()?.unsigned_abs().max(1);
    let values = |from: i64, to: i64| {
        let count = (from.abs_diff(to) / step).min(MAX_WORDS as u64);
        let sign = if to < from { -1 } else { 1 };
        (0..=count).map(move |index| i128::from(from) + sign * i128::from(index * step))
    };
    if let (&[from], &[to]) = (from.as_bytes(), to.as_bytes())
        && from.is_ascii_alphabetic()
        && to.is_ascii_alphabetic()
    {
        return Some(values(from.into(), to.into()).map(|code| char::from(code as u8).into()).collect());
    }
    let is_padded = |bound: &str| bound.len() > 1 && bound.trim_start_matches('-').starts_with('0');
    let width = if is_padded(from) || is_padded(to) { from.len().max(to.len()) } else { 0 };
    Some(values(from.parse().ok()?, to.parse().ok()?).map(|number| format!("{number:0width$}")).collect())
}
