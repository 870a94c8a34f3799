//! A small terminal agent that shows how to embed Veyyon. It draws, calls the model and runs tools,
//! and leaves every decision to the core. `agent/` is the part to copy.

mod agent;
mod conversation;
mod demo;
mod key;
mod model;
mod sandbox;
mod settings;
mod tools;
mod ui;

use std::io::IsTerminal;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::error::ErrorKind::MissingRequiredArgument;
use clap::{CommandFactory, Parser, Subcommand};
use veyyon_platform::{
    Config, Decision, Input, Level, LoadedConfig, Mode, RunMode, Session, parse_token_count,
};

use crate::agent::Agent;
use crate::model::Model;
use crate::settings::{Flags, Settings};
use crate::ui::text::{self, clean};
use crate::ui::{Editor, Lines, Ui};

/// An agent with goals, plans and permissions, for any OpenAI-compatible endpoint.
#[derive(Parser)]
#[command(version, after_help = "The API key is read from VEYYON_API_KEY or OPENAI_API_KEY.")]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Subcommand)]
enum Command {
    /// Watch a scripted model plan, meet the gate and finish a goal. Needs no key
    Demo,
    /// Work toward a goal with nobody to ask. The exit code says how it ended
    Run {
        /// What to achieve. Required, except with --resume
        #[arg(long)]
        goal: Option<String>,
        /// The most tokens to spend, such as 50k
        #[arg(long, value_parser = parse_token_count, value_name = "TOKENS")]
        budget: Option<u64>,
        /// A command that must pass before the goal completes. May be repeated
        #[arg(long = "check", value_name = "COMMAND")]
        checks: Vec<String>,
        /// Print JSON Lines
        #[arg(long)]
        json: bool,
    },
    /// Say what the gate would do with a command, and why, without running it
    Check {
        /// The command, in quotes
        command: String,
        /// Judge it in plan mode
        #[arg(long)]
        plan: bool,
        /// Print the verdict as JSON
        #[arg(long)]
        json: bool,
    },
}

fn main() -> ExitCode {
    ExitCode::from(start(Cli::parse()).unwrap_or_else(|error| {
        eprintln!("veyyon: {}", clean(&format!("{error:#}")));
        1
    }))
}

fn start(Cli { command, flags }: Cli) -> Result<u8> {
    let mut first: Vec<Input> =
        flags.permission.map(|preset| Input::SetPermission { preset }).into_iter().collect();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let code = match command {
        Some(Command::Demo) => runtime.block_on(demo::run()),
        Some(Command::Check { command, plan, json }) => {
            first.extend(plan.then_some(Input::EnterPlan { prompt: None }));
            check(Settings::read(&flags)?.core, first, &command, json)
        }
        Some(Command::Run { goal, budget: token_budget, checks, json }) => {
            match goal {
                Some(objective) => first.push(Input::SetGoal { objective, token_budget, checks }),
                // Not `required_unless_present`, which misses a `--resume` that comes before `run`.
                None if !flags.resume => Cli::command()
                    .error(MissingRequiredArgument, "`run` needs --goal <GOAL> or --resume")
                    .exit(),
                None => {
                    first.extend(checks.into_iter().map(|command| Input::AddCheck { command }));
                    first.extend(token_budget.map(|_| Input::SetBudget { token_budget }));
                    first.push(Input::ResumeGoal {});
                }
            }
            let mut settings = Settings::read(&flags)?;
            (settings.core.run_mode, settings.core.can_ask) = (RunMode::Headless, Some(false));
            let ui = if json { Ui::Json } else { Ui::Plain(Lines::new(tokio::io::empty())) };
            runtime.block_on(converse(settings, flags.resume, Some(ui), first))
        }
        None => runtime.block_on(converse(Settings::read(&flags)?, flags.resume, None, first)),
    };
    // An interrupted command's sandbox may still be scanning the workspace.
    runtime.shutdown_background();
    code
}

/// Tells the core what only this host knows.
fn load(mut config: Config) -> Result<LoadedConfig> {
    config.tools = tools::KINDS.map(|(name, kind)| (name.into(), kind.into())).into();
    config.host_sandbox = sandbox::works();
    Ok(veyyon_platform::load(config)?)
}

fn check(config: Config, first: Vec<Input>, command: &str, json: bool) -> Result<u8> {
    let config = load(config)?;
    config.warnings().iter().for_each(|warning| eprintln!("veyyon: {}", clean(warning)));
    let session = Session::new(&config);
    for input in first {
        let wants_plan = matches!(input, Input::EnterPlan { .. });
        session.apply(None, input)?;
        ensure!(!wants_plan || session.view().mode == Mode::Plan, "the config turns plan mode off");
    }
    let verdict = session.check_command(command);
    let line = format!("{}: {}\n", verdict.decision, verdict.reason);
    text::write(&if json { text::json_line(&verdict) } else { clean(&line) });
    Ok(match verdict.decision {
        Decision::Allow => 0,
        Decision::Ask => 3,
        Decision::Deny => 4,
    })
}

async fn converse(settings: Settings, resume: bool, headless: Option<Ui>, first: Vec<Input>) -> Result<u8> {
    let name = settings.model.as_deref().context(
        "no model is named. Give --model, and --base-url for an endpoint other than OpenAI's, or try `veyyon demo`",
    )?;
    let (model, config) = (Model::connect(&settings)?, load(settings.core)?);
    let workspace = config.config().workspace.clone().context("the current folder cannot be read")?;
    let path = conversation::session_path(&settings.state_folder, Path::new(&workspace), resume)?;
    // The sandbox can guard only a folder that exists. Where it cannot be made, no command can make it either.
    settings::make_private_folder(&settings.config_folder).ok();

    let at_terminal = text::is_screen() && std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
    let mut ui = match headless {
        Some(ui) => ui,
        None if at_terminal => Ui::Editor(Editor::start(&settings.state_folder.join("history"))?),
        None => Ui::Plain(Lines::new(tokio::io::stdin())),
    };
    if let Ui::Editor(_) = ui {
        ui.notice(Level::Info, format!("veyyon {}, working in {workspace}", env!("CARGO_PKG_VERSION")));
    }
    if !config.config().host_sandbox {
        ui.notice(
            Level::Warning,
            "No sandbox: bubblewrap is missing or cannot run here, so more commands need approval.".into(),
        );
    }
    Agent::open(&path, config, model, name, ui)?.run(first).await
}
