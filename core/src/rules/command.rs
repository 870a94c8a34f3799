//! placeholder
use crate::paths::Paths;
#[derive(Default)]
pub(crate) struct CommandRules;
pub(crate) struct Match;
impl CommandRules {
    pub fn insert(&mut self, _: &str, _: &str, _: &Paths, _: bool) -> super::Outcome {
        Ok(None)
    }
}
