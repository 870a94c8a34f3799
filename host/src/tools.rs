//! The read, write and bash tools. They run only what the core has released.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process_group};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::task::spawn_blocking;
use veyyon_platform::{Action, LoadedConfig, SandboxMode, ToolKind, ToolSchema};

use crate::conversation::Call;
use crate::sandbox;

pub const KINDS: [(&str, ToolKind); 3] =
    [("read", ToolKind::Read), ("write", ToolKind::Write), ("bash", ToolKind::Shell)];

const USUAL_SECONDS: u64 = 120;
const MOST_SECONDS: u64 = 1800;
const MOST_OUTPUT_BYTES: usize = 32_000;

// Unknown fields are refused because the gate may have read a meaning into them, as it does into `cwd`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ReadArgs {
    path: String,
    first_line: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WriteArgs {
    path: String,
    content: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BashArgs {
    command: String,
    timeout_seconds: Option<u64>,
    /// The gate reads this. What counts here is the sandbox mode that it then names.
    #[serde(rename = "escalate")]
    _escalate: Option<bool>,
}

#[derive(Clone)]
pub struct Tools {
    config: LoadedConfig,
    workspace: PathBuf,
    output_bytes: usize,
}

/// This host's tools and Veyyon's own, as the API takes them.
pub fn schemas(own: Vec<ToolSchema>) -> Result<Vec<Value>> {
    let mut all: Vec<Value> = serde_json::from_str(include_str!("tools.json"))?;
    for ToolSchema { name, description, parameters } in own {
        let parameters: Value = serde_json::from_str(&parameters)?;
        all.push(json!({"name": name, "description": description, "parameters": parameters}));
    }
    Ok(all.into_iter().map(|function| json!({"type": "function", "function": function})).collect())
}

impl Tools {
    pub fn new(config: LoadedConfig) -> Self {
        let workspace = config.config().workspace.clone().unwrap_or_default().into();
        // One result takes at most a third of the window.
        let context_window = config.config().goal.context_budget;
        Self { config, workspace, output_bytes: MOST_OUTPUT_BYTES.min(context_window as usize) }
    }

    pub async fn run(self, call: Call, mode: SandboxMode) -> Result<String> {
        match call.name.as_str() {
            "read" => self.read(parse(&call)?),
            "write" => self.write(parse(&call)?),
            "bash" => {
                let args: BashArgs = parse(&call)?;
                let seconds = args.timeout_seconds.filter(|it| *it > 0).unwrap_or(USUAL_SECONDS);
                self.bash(&args.command, seconds.min(MOST_SECONDS), mode).await
            }
            other => bail!("There is no tool `{other}`. Use one of those on offer."),
        }
    }

    pub async fn perform(self, action: Action, mode: SandboxMode) -> Result<String> {
        match action {
            Action::ReadPlan { path } => Ok(std::io::read_to_string(self.open(&path)?.take(2 << 20))?),
            Action::RunCheck { command } => self.bash(&command, MOST_SECONDS, mode).await,
            Action::StopWorkers {} => Ok("This host has no workers.".into()),
        }
    }

    /// Finds a path as the gate does, so that the file judged is the file used.
    fn locate(&self, path: &str) -> Result<PathBuf> {
        let found = match (path.strip_prefix("~/"), &self.config.config().home) {
            (Some(rest), Some(home)) => format!("{home}/{rest}").into(),
            _ => self.workspace.join(path),
        };
        // A pipe or a device could block for ever, or be the terminal.
        ensure!(!found.exists() || found.is_file(), "{path} is not a regular file");
        Ok(found)
    }

    fn open(&self, path: &str) -> Result<std::fs::File> {
        std::fs::File::open(self.locate(path)?).with_context(|| format!("Cannot read {path}"))
    }

    fn read(&self, ReadArgs { path, first_line }: ReadArgs) -> Result<String> {
        let (mut file, first_line) = (BufReader::new(self.open(&path)?), first_line.unwrap_or(1).max(1));
        for line in 1..first_line {
            ensure!(file.skip_until(b'\n')? > 0, "{path} has only {} lines", line - 1);
        }
        let mut bytes = Vec::new();
        file.by_ref().take(self.output_bytes as u64).read_to_end(&mut bytes)?;
        ensure!(!bytes.contains(&0), "{path} is not UTF-8 text. Inspect it with a command.");
        let text = String::from_utf8_lossy(&bytes);
        if file.fill_buf()?.is_empty() {
            return Ok(text.into_owned());
        }
        let shown = text.rsplit_once('\n').map_or(&*text, |(whole_lines, _)| whole_lines);
        Ok(format!(
            "{shown}\n[Cut here. Read on with first_line {}.]",
            first_line + shown.split('\n').count()
        ))
    }

    fn write(&self, WriteArgs { path, content }: WriteArgs) -> Result<String> {
        let file = self.locate(&path)?;
        // With `..` in it, the path would make folders in places that the gate did not judge.
        let straight = |folder: &&Path| folder.components().all(|part| part != Component::ParentDir);
        let made = file.parent().filter(straight).map_or(Ok(()), std::fs::create_dir_all);
        made.and_then(|()| std::fs::write(&file, &content))
            .with_context(|| format!("Cannot write {path}"))?;
        Ok(format!("Wrote {} bytes to {path}.", content.len()))
    }

    async fn bash(&self, script: &str, seconds: u64, mode: SandboxMode) -> Result<String> {
        let confined = self.config.config().host_sandbox && mode != SandboxMode::DangerFullAccess;
        let config = self.config.clone();
        let (mut command, mut absent) = match confined {
            true => spawn_blocking(move || sandbox::bash(&config, mode)).await??,
            false => (Command::new("bash"), sandbox::Absent::default()),
        };
        let (reader, writer) = std::io::pipe()?;
        command.args(["-c", "--", script]).current_dir(&self.workspace).env_remove("CDPATH");
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        // SAFETY: `detach` only makes system calls, which is safe between fork and exec.
        unsafe { command.pre_exec(detach) };
        let mut child = tokio::process::Command::from(command).spawn().context("Cannot start bash")?;
        let group = Group(child.id().and_then(|id| Pid::from_raw(id as i32)));

        let (mut output, mut pipe) =
            (Clipped::new(self.output_bytes), pipe::Receiver::from_owned_fd(reader.into())?);
        let finish = async {
            tokio::select! {
                status = child.wait() => status,
                () = output.drain(&mut pipe) => child.wait().await,
            }
        };
        let status = tokio::time::timeout(Duration::from_secs(seconds), finish).await;
        drop(group);
        // A daemon that left the group may hold the pipe open.
        tokio::time::timeout(Duration::from_millis(200), output.drain(&mut pipe)).await.ok();
        let text = output.into_text();
        if let moved @ [_, ..] = &absent.move_aside()[..] {
            bail!(
                "{text}[It created a protected path, now moved to {}. That needs `escalate: true`.]",
                moved.join(", ")
            );
        }
        match status {
            Ok(Ok(status)) if status.success() => Ok(text),
            Ok(status) if confined && sandbox::may_have_blocked(&text) => bail!(
                "{text}[{}. The {mode} sandbox may have blocked it: `escalate: true` asks the user to lift that.]",
                status?
            ),
            Ok(status) => bail!("{text}[{}]", status?),
            Err(_) => bail!("{text}[Stopped at the time limit of {seconds} s.]"),
        }
    }
}

fn parse<T: DeserializeOwned>(call: &Call) -> Result<T> {
    serde_json::from_str(&call.args).with_context(|| format!("Wrong arguments for `{}`", call.name))
}

/// Gives a command a process group to be killed by, and no terminal to read or write.
fn detach() -> std::io::Result<()> {
    rustix::process::setsid()?;
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?;
    Ok(())
}

/// Kills a command and its children, also when an interrupt drops the future that runs it.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        self.0.map(|leader| kill_process_group(leader, Signal::KILL));
    }
}

/// The start and the end of an output of any size.
pub struct Clipped {
    kept: Vec<u8>,
    limit: usize,
    dropped: usize,
}

impl Clipped {
    fn new(limit: usize) -> Self {
        Self { kept: Vec::new(), limit, dropped: 0 }
    }

    pub fn text(text: &str, limit: usize) -> String {
        let mut clipped = Self::new(limit);
        clipped.add(text.as_bytes());
        clipped.into_text()
    }

    fn add(&mut self, bytes: &[u8]) {
        self.kept.extend_from_slice(bytes);
        if let Some(extra) = self.kept.len().checked_sub(self.limit) {
            self.dropped += self.kept.drain(self.limit / 2..self.limit / 2 + extra).len();
        }
    }

    async fn drain(&mut self, pipe: &mut pipe::Receiver) {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(count @ 1..) = pipe.read(&mut buffer).await {
            self.add(&buffer[..count]);
        }
    }

    fn into_text(mut self) -> String {
        if self.dropped > 0 {
            let gap = format!("\n[{} bytes left out]\n", self.dropped);
            self.kept.splice(self.limit / 2..self.limit / 2, gap.into_bytes());
        }
        String::from_utf8_lossy(&self.kept).into_owned()
    }
}
