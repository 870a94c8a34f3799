//! The parts of the config that the gate reads.

use std::collections::BTreeMap;
use std::fmt;

use macro_rules_attribute::apply;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, IntoDeserializer, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{ApprovalPolicy, SandboxMode};

/// The host's tools, by name.
pub type Tools = BTreeMap<String, Tool>;

/// More programs for the gate's table, by name (`kustomize`) or name and subcommand (`helm list`).
pub type Programs = BTreeMap<String, Program>;

/// What may run, and what must ask. The `permissions` block of Claude Code's settings fits here.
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
    /// More paths that are secrets like `.env`, such as a file that holds the host's API key.
    pub secret_paths: Vec<String>,
    pub programs: Programs,
    /// Claude Code's starting mode. It picks the preset where `preset` is unset.
    #[serde(alias = "defaultMode")]
    pub default_mode: Option<String>,
    /// Claude Code's name for `writable_roots`.
    #[serde(alias = "additionalDirectories")]
    pub additional_directories: Vec<String>,
    /// Deny reads outside the workspace and the writable roots.
    #[serde(alias = "blockReadsOutsideWorkingDirectories")]
    pub block_reads_outside: bool,
    /// Deny writes outside the workspace and the writable roots.
    #[serde(alias = "blockWritesOutsideWorkingDirectories")]
    pub block_writes_outside: bool,
    /// Claude Code's name for the policy `never`.
    #[serde(alias = "denyInsteadOfPrompting")]
    pub deny_instead_of_prompting: bool,
    /// Claude Code's. With `disable`, `default_mode` cannot pick `danger-full-access`.
    #[serde(alias = "disableBypassPermissionsMode")]
    pub disable_bypass_permissions_mode: Option<String>,
    /// Claude Code's. Veyyon has no such mode, so it is always honoured.
    #[serde(alias = "disableAutoMode")]
    pub disable_auto_mode: Option<String>,
}

/// One of the host's tools. In JSON, a kind alone (`"shell"`) will do where its arguments have the usual names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(!remote, transform = or_a_kind))]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Tool {
    pub kind: ToolKind,
    /// More arguments that hold a path or a list of paths.
    #[serde(default)]
    #[cfg_attr(feature = "uniffi", uniffi(default))]
    pub path_keys: Vec<String>,
    /// The argument that holds the command.
    #[serde(default)]
    #[cfg_attr(feature = "uniffi", uniffi(default))]
    pub command_key: Option<String>,
    /// The argument that holds the working directory.
    #[serde(default)]
    #[cfg_attr(feature = "uniffi", uniffi(default))]
    pub cwd_key: Option<String>,
}

/// What a program does, in the notation of the built-in table.
#[apply(section!)]
pub struct Program {
    pub effect: ProgramEffect,
    /// The role of each operand, such as `text`, `read` or `write`. One may end in `...` to repeat.
    pub operands: Vec<String>,
    /// Its options, such as `-v`, `--format=`, `--output=write` or `--fix!changes`.
    pub options: Vec<String>,
    /// No option that is left out of `options` can change anything.
    pub any_option: bool,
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

words! {
    /// What running a program does, from the mildest to the gravest.
    pub enum ProgramEffect {
        /// It changes nothing.
        Reads = "reads",
        /// It cannot be shown either way, as when it runs the project's code or reaches any host.
        Unknown = "unknown",
        Changes = "changes",
        /// It can lose data, so it asks even where the host has a sandbox.
        Destroys = "destroys",
    }
}

impl Default for Program {
    fn default() -> Self {
        Self { effect: ProgramEffect::Unknown, operands: Vec::new(), options: Vec::new(), any_option: false }
    }
}

impl From<ToolKind> for Tool {
    fn from(kind: ToolKind) -> Self {
        Self { kind, path_keys: Vec::new(), command_key: None, cwd_key: None }
    }
}

impl Serialize for Tool {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if *self == Self::from(self.kind) { self.kind.serialize(out) } else { Self::serialize(self, out) }
    }
}

impl<'de> Deserialize<'de> for Tool {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(KindOrTable)
    }
}

/// An untagged enum would lose the messages that name a mistyped kind or key.
struct KindOrTable;

impl<'de> Visitor<'de> for KindOrTable {
    type Value = Tool;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a kind of tool, or a table with a `kind`")
    }

    fn visit_str<E: de::Error>(self, kind: &str) -> Result<Tool, E> {
        ToolKind::deserialize(kind.into_deserializer()).map(Tool::from)
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Tool, A::Error> {
        Tool::deserialize(MapAccessDeserializer::new(table))
    }
}

#[cfg(feature = "schema")]
fn or_a_kind(schema: &mut schemars::Schema) {
    *schema = schemars::json_schema!({ "anyOf": [{ "$ref": "#/$defs/ToolKind" }, schema] });
}
