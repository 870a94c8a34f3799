//! Messages for a mistyped name.

/// The candidate that `word` most resembles, if any is close enough to be a typo.
pub(crate) fn nearest<'a>(word: &str, candidates: &[&'a str]) -> Option<&'a str> {
    let word = shortened(word).to_lowercase();
    let scored = candidates.iter().map(|candidate| (strsim::jaro_winkler(&word, candidate), *candidate));
    scored.filter(|(score, _)| *score >= 0.75).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

/// Names an unknown word, the nearest known one and the full choice.
pub(crate) fn unknown(what: &str, word: &str, candidates: &[&str]) -> String {
    let hint = nearest(word, candidates).map(|name| format!(" Did you mean `{name}`?")).unwrap_or_default();
    format!("unknown {what} `{}`.{hint} Known: {}.", shortened(word), candidates.join(", "))
}

/// Reads any serde source. The error names where it went wrong and, for an unknown key, the nearest known one.
pub fn read_naming_keys<'de, T: serde::Deserialize<'de>>(
    source: impl serde::Deserializer<'de>,
) -> Result<T, String> {
    serde_path_to_error::deserialize(source).map_err(|error| explain(&error))
}

/// Rewords serde's message about an unknown key or variant so that it names the nearest known one.
pub(crate) fn explain(error: &serde_path_to_error::Error<impl std::fmt::Display>) -> String {
    let message = error.inner().to_string();
    let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    let message = match quoted.split_first() {
        Some((word, known)) if message.starts_with("unknown field") => unknown("key", word, known),
        Some((word, known)) if message.starts_with("unknown variant") => unknown("value", word, known),
        _ => message,
    };
    match error.path().iter().next() {
        None | Some(serde_path_to_error::Segment::Unknown) => message,
        Some(_) => format!("{}: {message}", shortened(error.path().to_string().trim_end_matches(".?"))),
    }
}

fn shortened(word: &str) -> &str {
    &word[..word.floor_char_boundary(120)]
}
