//! A config that has been checked and compiled.

use std::sync::Arc;

use crate::gate::Gate;
use crate::{Config, Error, Links, Mode, PlanTool, Result, SandboxPaths, suggest};

/// A checked and compiled config. Clones share it, so many sessions cost one set of rules.
#[derive(Clone)]
pub struct LoadedConfig(Arc<Loaded>, Gate);

struct Loaded {
    config: Config,
    warnings: Vec<String>,
}

/// The names of the tools that the core answers itself.
pub const OWN_TOOLS: [&str; 4] =
    ["goal", "ask_user", PlanTool::Resolve.as_str(), PlanTool::ExitPlanMode.as_str()];

const BUILT_IN_PRESETS: [(&str, &[Mode]); 2] =
    [("full", &[Mode::Plan, Mode::Goal, Mode::Vibe]), ("minimal", &[])];

impl LoadedConfig {
    /// Checks and compiles a config. `links` is not used if the config turns `resolve_links` off.
    pub fn new(config: Config, links: impl Links + 'static) -> Result<Self> {
        check(&config).map_err(|problem| Error::config(format!("config: {problem}")))?;
        let mut warnings = Vec::new();
        let gate = Gate::new(&config, Box::new(links), &mut warnings)?;
        Ok(Self(Arc::new(Loaded { config, warnings }), gate))
    }

    /// The config as it was loaded.
    pub fn config(&self) -> &Config {
        &self.0.config
    }

    /// What loaded but has no effect. A session also gives these as notices, with its first effects.
    pub fn warnings(&self) -> &[String] {
        &self.0.warnings
    }

    /// The same config, with a session's file protected like `.git`. Nothing is compiled again.
    pub fn protecting(&self, path: &str) -> Self {
        Self(self.0.clone(), self.1.protecting(path))
    }

    /// The folders and files that a host's sandbox should open, keep read-only and hide.
    pub fn sandbox_paths(&self) -> SandboxPaths {
        self.1.sandbox_paths()
    }

    /// Whether a path is a secret, or one that a rule denies reading. Links are not followed.
    pub fn is_secret(&self, path: &str) -> bool {
        self.1.is_secret(path)
    }

    /// Whether a path is protected, or one that a rule denies writing. Links are not followed.
    pub fn is_protected(&self, path: &str) -> bool {
        self.1.is_protected(path)
    }

    pub(crate) fn gate(&self) -> &Gate {
        &self.1
    }
}

impl Config {
    pub(crate) fn preset_names(&self) -> Vec<&str> {
        BUILT_IN_PRESETS
            .iter()
            .map(|(name, _)| *name)
            .chain(self.presets.keys().map(String::as_str))
            .collect()
    }

    pub(crate) fn preset_modes(&self, name: &str) -> Option<&[Mode]> {
        let built_in = BUILT_IN_PRESETS.iter().find(|(known, _)| *known == name).map(|(_, modes)| *modes);
        built_in.or_else(|| self.presets.get(name).map(Vec::as_slice))
    }
}

fn check(config: &Config) -> Result<(), String> {
    if let Some(name) = OWN_TOOLS.iter().find(|name| config.tools.contains_key(**name)) {
        return Err(format!("tools: `{name}` is the name of one of Veyyon's own tools; rename yours"));
    }
    if let Some((name, _)) = BUILT_IN_PRESETS.iter().find(|(name, _)| config.presets.contains_key(*name)) {
        return Err(format!("presets: `{name}` is built in; choose another name"));
    }
    if config.preset_modes(&config.preset).is_none() {
        return Err(suggest::unknown("preset", &config.preset, &config.preset_names()));
    }
    let goal = &config.goal;
    let counts = [
        ("token_budget", goal.token_budget),
        ("max_turns", goal.max_turns.map(u64::from)),
        ("context_budget", Some(goal.context_budget)),
    ];
    match counts.iter().find(|(_, count)| *count == Some(0)) {
        Some(("max_turns", _)) => Err("goal.max_turns must be at least 1, or \"off\"".into()),
        Some((key, _)) => Err(format!("goal.{key} must be at least 1")),
        None => Ok(()),
    }
}
