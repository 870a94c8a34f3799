//! What the host sets up. None of it is stored in a snapshot.

mod permissions;

use std::collections::BTreeMap;

use macro_rules_attribute::apply;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

pub use self::permissions::*;
use crate::{Error, Mode, Result};

/// Mode presets by name: the modes that each makes available.
pub type Presets = BTreeMap<String, Vec<Mode>>;

/// Everything that a host can configure. An unknown key is an error.
#[apply(section!)]
pub struct Config {
    /// The folder that the agent works in. Bindings default it to the current directory.
    pub workspace: Option<String>,
    /// What `~` means. Bindings default it to the user's home.
    pub home: Option<String>,
    /// More folders that count as the workspace for writes.
    pub writable_roots: Vec<String>,
    /// Follow symbolic links on this machine's disk. Turn it off for a remote workspace.
    pub resolve_links: bool,
    /// Whether the workspace's file system ignores letter case. Bindings find out when it is unset.
    pub case_insensitive: Option<bool>,
    /// The host runs commands under the sandbox mode that `RunTool` names.
    pub host_sandbox: bool,
    pub run_mode: RunMode,
    /// Whether a person can answer requests. Unset, it is true unless `run_mode` is `headless`.
    pub can_ask: Option<bool>,
    /// Whether the host can save the session. Goals need that.
    pub persistent: bool,
    /// The host's tools, by name.
    pub tools: Tools,
    pub permissions: PermissionsConfig,
    pub goal: GoalConfig,
    pub plan: PlanConfig,
    /// The mode preset to start with: `full`, `minimal` or one of `presets`.
    pub preset: String,
    pub presets: Presets,
}

/// How goals run.
#[apply(section!)]
pub struct GoalConfig {
    pub enabled: bool,
    /// The budget of every goal until the user sets another: a number, or text such as "50k".
    #[serde(deserialize_with = "token_count")]
    #[cfg_attr(feature = "schema", schemars(extend("type" = ["integer", "null", "string"])))]
    pub token_budget: Option<u64>,
    /// Automatic turns allowed since the user last spoke or resumed. Null or "off" lifts the limit.
    #[serde(deserialize_with = "count_or_off")]
    #[cfg_attr(feature = "schema", schemars(extend("type" = ["integer", "null", "string"], "pattern" = "^off$")))]
    pub max_turns: Option<u32>,
    /// The run modes in which a goal continues by itself.
    #[serde(alias = "continuationModes")]
    pub continuation_modes: Vec<RunMode>,
    /// Charge tokens that were read from the provider's cache.
    pub count_cache_reads: bool,
    /// Let the model start a goal when there is none.
    pub model_can_create: bool,
    /// Keep an active goal running when its session is reopened.
    pub resume_on_open: bool,
    /// The model's context window in tokens, for the assembler. 256,000 is the ceiling.
    pub context_budget: u64,
}

/// How plan mode works.
#[apply(section!)]
pub struct PlanConfig {
    pub enabled: bool,
    pub enforcement: Enforcement,
    /// The name under which the tool that submits a plan is offered.
    pub tool: PlanTool,
    /// The folder for plan files, relative to the workspace unless absolute.
    pub directory: String,
    /// The model for planning.
    pub model: Option<String>,
    pub reasoning_effort: Option<String>,
}

words! {
    /// How the host is being run.
    pub enum RunMode {
        Interactive = "interactive",
        Headless = "headless",
    }
}

words! {
    /// How plan mode keeps the model from acting.
    pub enum Enforcement {
        /// The gate denies whatever changes state.
        ReadOnly = "read-only",
        /// The model is only told to plan first.
        Guidance = "guidance",
    }
}

words! {
    /// The two names of the tool that submits a plan.
    pub enum PlanTool {
        Resolve = "resolve",
        ExitPlanMode = "exit_plan_mode",
    }
}

impl Config {
    /// Reads a config from JSON text.
    pub fn from_json(text: &str) -> Result<Self> {
        Self::parse(text).map_err(|problem| Error::config(format!("config: {problem}")))
    }

    /// Reads a config from a value such as a `serde_json::Value`. Errors name the key.
    pub fn read(source: impl Serialize) -> Result<Self> {
        crate::read_as_json(source, Self::parse)
            .map_err(|problem| Error::config(format!("config: {problem}")))
    }

    /// Not generic, so that it is compiled once.
    fn parse(text: &str) -> Result<Self, String> {
        crate::read_json(text)
    }
}

fn token_count<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u64>, D::Error> {
    let text = match Value::deserialize(from)? {
        Value::Null => return Ok(None),
        Value::String(text) => text,
        // Python's `5e4` is a float.
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
        other => other.to_string(),
    };
    crate::parse_token_count(&text).map(Some).map_err(serde::de::Error::custom)
}

fn count_or_off<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u32>, D::Error> {
    match Value::deserialize(from)? {
        Value::Null | Value::Bool(false) => Ok(None),
        Value::String(word) if word.eq_ignore_ascii_case("off") => Ok(None),
        other => match other.as_u64().and_then(|count| u32::try_from(count).ok()) {
            Some(count) => Ok(Some(count)),
            None => Err(serde::de::Error::custom("expected a number of turns, or \"off\"")),
        },
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            workspace: None,
            home: None,
            writable_roots: Vec::new(),
            resolve_links: true,
            case_insensitive: None,
            host_sandbox: false,
            run_mode: RunMode::Interactive,
            can_ask: None,
            persistent: true,
            tools: Tools::default(),
            permissions: PermissionsConfig::default(),
            goal: GoalConfig::default(),
            plan: PlanConfig::default(),
            preset: "full".into(),
            presets: Presets::new(),
        }
    }
}

impl Default for GoalConfig {
    fn default() -> Self {
        Self {
            enabled: true,
            token_budget: None,
            max_turns: Some(100),
            continuation_modes: RunMode::ALL.to_vec(),
            count_cache_reads: false,
            model_can_create: true,
            resume_on_open: false,
            context_budget: 256_000,
        }
    }
}

impl Default for PlanConfig {
    fn default() -> Self {
        Self {
            enabled: true,
            enforcement: Enforcement::ReadOnly,
            tool: PlanTool::Resolve,
            directory: ".veyyon/plans".into(),
            model: None,
            reasoning_effort: None,
        }
    }
}
