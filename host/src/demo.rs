//! A whole run with no key and no terminal. The model and the user are scripts; the gate and the tools are real.

use std::sync::Mutex;

use anyhow::Result;
use serde_json::{Value, json};
use veyyon_platform::{Config, Level};

use crate::agent::Agent;
use crate::conversation::Call;
use crate::model::{Model, Reply};
use crate::ui::{Lines, Ui};

const GREET: &str = "echo \"Helo, $1!\"\n";
const TEST: &str = "said=$(sh greet.sh Ada)\necho \"greet.sh said: $said\"\n[ \"$said\" = 'Hello, Ada!' ]\n";
const PLAN: &str =
    "# Fix the greeting\n\n1. Run `sh test.sh` to see it fail.\n2. Correct **Helo** in `greet.sh`.\n";
const USER: &[u8] = b"/goal budget 50k\n/plan Make test.sh pass\napprove_as_goal";

pub async fn run() -> Result<u8> {
    let folder = tempfile::Builder::new().prefix("veyyon-demo-").tempdir()?;
    let workspace = folder.path().join("workspace");
    std::fs::create_dir(&workspace)?;
    std::fs::write(workspace.join("greet.sh"), GREET)?;
    std::fs::write(workspace.join("test.sh"), TEST)?;
    let config = json!({"workspace": workspace, "permissions": {"allow": ["Bash(sh test.sh)"]}});
    let config = crate::load(Config::read(config)?)?;

    let fix = json!({"path": "greet.sh", "content": GREET.replace("Helo", "Hello")});
    let script = [
        call("I'll look at the script first.", "read", json!({"path": "greet.sh"})),
        call("There is a typo. I'll fix it right away.", "write", fix.clone()),
        call(
            "Not while planning, then.",
            "resolve",
            json!({"action": "apply", "plan": PLAN, "checks": ["sh test.sh"]}),
        ),
        call("", "bash", json!({"command": "sh test.sh"})),
        say("The test fails as expected. The fix comes next."),
        call("", "write", fix),
        call("", "goal", json!({"op": "complete"})),
        say("The greeting is fixed, and the check passes."),
    ];
    let mut ui = Ui::Plain(Lines::new(USER));
    let about = "This demo's model and user are scripted, and its tokens are estimates. The gate, the goal and the \
        tools are real, and work in a temporary folder.";
    ui.notice(Level::Info, about.into());
    let model = Model::Scripted(Mutex::new(script.into()));
    Agent::open(&folder.path().join("session.jsonl"), config, model, "scripted", ui)?.run(Vec::new()).await
}

fn say(text: &str) -> Reply {
    Reply { text: text.into(), ..Reply::default() }
}

fn call(text: &str, name: &str, args: Value) -> Reply {
    Reply { calls: vec![Call { name: name.into(), args: args.to_string(), ..Call::default() }], ..say(text) }
}
