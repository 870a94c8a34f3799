//! Flags, the environment and the config file, in that order. Nothing is read from the workspace unasked.

use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};
use veyyon_platform::{Config, SandboxMode, parse_token_count, read_document, read_naming_keys};

use crate::key;

#[derive(clap::Args)]
pub struct Flags {
    /// The model's name at the endpoint [env: VEYYON_MODEL]
    #[arg(long, short, global = true)]
    model: Option<String>,
    /// An OpenAI-compatible endpoint, such as http://127.0.0.1:8080/v1 [env: VEYYON_BASE_URL]
    #[arg(long, global = true, value_name = "URL")]
    base_url: Option<String>,
    /// The model for plan mode [env: VEYYON_PLAN_MODEL]
    #[arg(long, global = true, value_name = "MODEL")]
    plan_model: Option<String>,
    /// The model's context window [default: 128k]
    #[arg(long, global = true, value_parser = parse_token_count, value_name = "TOKENS")]
    context_window: Option<u64>,
    /// read-only, workspace-write or danger-full-access
    #[arg(long, global = true, value_name = "PRESET")]
    pub permission: Option<SandboxMode>,
    /// A TOML file to read in place of ~/.config/veyyon/config.toml [env: VEYYON_CONFIG]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Reopen this folder's last session
    #[arg(long, global = true)]
    pub resume: bool,
}

/// The `[endpoint]` table.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table")]
struct EndpointTable {
    base_url: Option<String>,
    model: Option<String>,
    api_key_env: Option<String>,
    context_window: Option<u64>,
    timeout_seconds: Option<u64>,
}

pub struct Settings {
    pub base_url: String,
    pub model: Option<String>,
    pub api_key: Option<String>,
    /// The variable that the key came from, or should have.
    pub key_variable: String,
    pub timeout_seconds: u64,
    pub config_folder: PathBuf,
    pub state_folder: PathBuf,
    pub core: Config,
}

impl Settings {
    pub fn read(flags: &Flags) -> Result<Self> {
        let config_folder = user_folder("XDG_CONFIG_HOME", ".config")?;
        let state_folder = user_folder("XDG_STATE_HOME", ".local/state")?;
        let file = flags.config.clone().or(variable("VEYYON_CONFIG").map(PathBuf::from));
        let file = file.or(Some(config_folder.join("config.toml")).filter(|it| it.exists()));
        let (table, mut core) = file.as_deref().map(read_file).transpose()?.unwrap_or_default();

        for path in [&config_folder, &state_folder].into_iter().chain(&file) {
            core.permissions.protected_paths.push(std::path::absolute(path)?.to_string_lossy().into_owned());
        }
        core.plan.model = flags.plan_model.clone().or(variable("VEYYON_PLAN_MODEL")).or(core.plan.model);

        // OPENAI_API_KEY belongs with OPENAI_BASE_URL, so an endpoint that is named otherwise never gets it.
        let own_url = flags.base_url.clone().or(variable("VEYYON_BASE_URL")).or(table.base_url);
        let openai_url = variable("OPENAI_BASE_URL").unwrap_or("https://api.openai.com/v1".into());
        let base_url = own_url.as_deref().unwrap_or(&openai_url).trim().trim_end_matches('/').to_owned();
        let is_openai = base_url == openai_url.trim_end_matches('/');
        let key_variable = match (variable("VEYYON_API_KEY"), &table.api_key_env) {
            (None, Some(name)) => name,
            (None, None) if is_openai => "OPENAI_API_KEY",
            _ => "VEYYON_API_KEY",
        };
        let api_key = variable(key_variable);
        key::forget(&[
            "VEYYON_API_KEY",
            "OPENAI_API_KEY",
            table.api_key_env.as_deref().unwrap_or(key_variable),
        ]);

        let context_window = flags.context_window.or(table.context_window).unwrap_or(128_000);
        let timeout_seconds = table.timeout_seconds.unwrap_or(300);
        ensure!(
            context_window > 0 && timeout_seconds > 0,
            "context_window and timeout_seconds must be at least 1"
        );
        core.goal.context_budget = core.goal.context_budget.min(context_window);
        Ok(Self {
            base_url,
            model: flags.model.clone().or(variable("VEYYON_MODEL")).or(table.model),
            api_key,
            key_variable: key_variable.into(),
            timeout_seconds,
            config_folder,
            state_folder,
            core,
        })
    }
}

fn read_file(path: &Path) -> Result<(EndpointTable, Config)> {
    let mut document: Map<String, Value> = read_document(path)?;
    let endpoint = document.remove("endpoint").unwrap_or(Map::new().into());
    let path = path.display();
    if endpoint.get("api_key").or(document.get("api_key")).is_some() {
        bail!("{path}: commands can read this file, so it takes no `api_key`. Set VEYYON_API_KEY instead");
    }
    if let Some(key) = ["model", "base_url"].iter().find(|key| document.contains_key(**key)) {
        bail!("{path}: `{key}` belongs under [endpoint]");
    }
    if let Some(key) = ["workspace", "tools", "host_sandbox"].iter().find(|key| document.contains_key(**key))
    {
        bail!(
            "{path}: remove `{key}`. This host sets it: it works in the current folder, with its own tools"
        );
    }
    let table: EndpointTable =
        read_naming_keys(endpoint).map_err(|problem| anyhow!("{path}: [endpoint] {problem}"))?;
    // The value is not repeated, since it may be the key itself.
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    ensure!(
        table.api_key_env.as_deref().is_none_or(is_name),
        "{path}: `api_key_env` takes the name of a variable, such as MY_API_KEY"
    );
    Ok((table, Config::read(Value::Object(document)).with_context(|| format!("{path}, outside [endpoint]"))?))
}

/// An empty variable counts as unset, which it would not with clap's `env`.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// A relative XDG path would point into the workspace, and the specification says to ignore it.
fn user_folder(xdg: &str, usual: &str) -> Result<PathBuf> {
    let given = std::env::var_os(xdg).map(PathBuf::from);
    let base = given
        .into_iter()
        .chain(std::env::home_dir().map(|home| home.join(usual)))
        .find(|it| it.is_absolute());
    Ok(base.with_context(|| format!("set HOME or {xdg} to an absolute path"))?.join("veyyon"))
}

pub fn make_private_folder(path: &Path) -> Result<()> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(path);
    made.with_context(|| format!("cannot create {}", path.display()))
}
