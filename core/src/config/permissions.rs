//! The parts of the config that the gate reads.

use std::collections::BTreeMap;

use macro_rules_attribute::apply;

use crate::{ApprovalPolicy, SandboxMode};

/// The host's tools, by name.
pub type Tools = BTreeMap<String, ToolKind>;

/// What may run, and what must ask.
#[apply(section!)]
#[derive(Default)]
pub struct PermissionsConfig {
    /// The preset to start with. Unset, it is `workspace-write`.
    pub preset: Option<SandboxMode>,
    /// The sandbox mode, apart from the preset.
    #[serde(alias = "sandbox_mode")]
    pub sandbox: Option<SandboxMode>,
    /// The approval policy, apart from the preset.
    #[serde(alias = "approval_policy", alias = "approval")]
    pub policy: Option<ApprovalPolicy>,
    pub allow: Vec<String>,
    pub ask: Vec<String>,
    pub deny: Vec<String>,
    /// More paths that are protected like `.git`, such as the host's own config file.
    pub protected_paths: Vec<String>,
}

words! {
    /// What a tool does.
    pub enum ToolKind {
        Read = "read",
        Write = "write",
        Shell = "shell",
        Network = "network",
        Delegate = "delegate",
    }
}
