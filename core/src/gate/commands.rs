//! The decision on a shell command.

use super::hearing::{Grant, Hearing, quoted};
use crate::args::Args;
use crate::{SandboxMode, Tool};

impl Hearing<'_> {
    pub fn hear_shell_tool(&mut self, _name: &str, _tool: &Tool, args: &Args) {
        self.hear_command(args.get("command").and_then(|command| command.as_str()).unwrap_or_default());
    }

    pub fn hear_command(&mut self, command: &str) {
        self.footprint.command = Some(command.into());
        self.footprint.may_change = true;
        let clause = || format!("{} is not understood", quoted(command));
        if self.read_only_mode().is_some() {
            self.ask_once(clause);
        } else if !self.has_full_access() {
            self.needs(SandboxMode::WorkspaceWrite);
            self.ask(None, clause, || Grant::WholeCall);
        }
    }
}
