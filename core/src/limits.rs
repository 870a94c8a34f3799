//! The stated limits. Input past one is refused before any work is done on it.

pub(crate) const OBJECTIVE_CHARS: usize = 16_000;
pub(crate) const PLAN_BYTES: usize = 1 << 20;
/// For a message, an answer or a call's arguments.
pub(crate) const TEXT_BYTES: usize = 16 << 20;
/// For ids and the names of tools and agents.
pub(crate) const NAME_BYTES: usize = 4096;
pub(crate) const OPEN_REQUESTS: usize = 256;
pub(crate) const QUEUED_MESSAGES: usize = 256;
/// For each of a goal's checks, constraints and findings.
pub(crate) const ENTRY_CHARS: usize = 4000;
/// How many checks, constraints or findings a goal may have.
pub(crate) const ENTRIES: usize = 64;
pub(crate) const NOTE_CHARS: usize = 400;

/// Says what is wrong with a text that must hold between one and `most` characters.
pub(crate) fn check_text(what: &str, text: &str, most: usize) -> Result<(), Problem> {
    if text.len() > most && text.chars().nth(most).is_some() {
        Err(Problem::Limit(format!("The {what} is longer than the limit of {most} characters.")))
    } else if text.trim().is_empty() {
        Err(Problem::Invalid(format!("The {what} is empty.")))
    } else {
        Ok(())
    }
}

/// A fault that is an error from the host, a notice for the user, or a failed result for the model.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Problem {
    #[error("{0}")]
    Limit(String),
    #[error("{0}")]
    Invalid(String),
}

impl From<Problem> for crate::Error {
    fn from(problem: Problem) -> Self {
        match problem {
            Problem::Limit(message) => Self::Limit { message },
            Problem::Invalid(message) => Self::Input { message },
        }
    }
}

impl From<Problem> for String {
    fn from(problem: Problem) -> Self {
        problem.to_string()
    }
}
