//! What each party might do next.

use fastrand::Rng;
use serde_json::{Value, json};
use veyyon_core::{Input, Outcome, Usage};

use super::invariants::Observer;

const LINES: &[&str] = &[
    "hello",
    "go on",
    "/goal set Ship it",
    "/goal set Fix it",
    "/goal Fix the rest",
    "/goal pause",
    "/goal resume",
    "/goal resume",
    "/goal drop",
    "/goal show",
    "/goal budget 300",
    "/goal budget 2k",
    "/goal budget off",
    "/goal add-check make test",
    "/goal add-check curl x",
    "/goal add-constraint be brief",
    "/guided-goal",
    "/plan",
    "/plan",
    "/plan off",
    "/plan think",
    "/plan-review",
    "/vibe",
    "/permission read-only",
    "/permission workspace-write",
    "/permission danger-full-access",
    "/permissions",
    "/preset",
    "/preset full",
    "/settings goal.enabled false",
    "/settings goal.enabled true",
    "/settings goal.enabled true",
    "/nonsense",
];

fn pick<T: Clone>(dice: &mut Rng, items: &[T]) -> Option<T> {
    dice.choice(items).cloned()
}

pub fn user(dice: &mut Rng, seen: &Observer) -> Input {
    match pick(dice, &seen.view.requests).filter(|_| dice.u8(..4) > 0) {
        Some(request) => {
            let options: Vec<String> =
                request.options.into_iter().map(|it| it.id).chain(["dismiss".into()]).collect();
            let text = (dice.u8(..8) > 0).then(|| "because".into());
            Input::Answer { request_id: request.id, option: pick(dice, &options).unwrap(), text }
        }
        None => Input::UserInput { text: pick(dice, LINES).unwrap().into() },
    }
}

pub fn host(dice: &mut Rng, seen: &Observer) -> Input {
    let turn = if dice.u8(..10) == 0 { dice.u64(..seen.last_offer + 3) } else { seen.last_offer };
    let finish = |call_id, dice: &mut Rng| Input::ToolFinished {
        call_id,
        ok: dice.u8(..4) > 0,
        output: dice.u8(..3).to_string(),
    };
    match dice.u8(..40) {
        0 => Input::Reopened {},
        1 => Input::Compacted {},
        2 => Input::OpenFinding { id: "F".into(), text: "wrong".into() },
        3..6 => Input::CloseFinding { id: "F".into() },
        6 => finish("never requested".into(), dice),
        7..10 => Input::Tick {},
        10..15 => {
            let outcome = if dice.bool() { Outcome::Done } else { pick(dice, Outcome::ALL).unwrap() };
            Input::TurnEnded { turn, outcome, retry_at_ms: dice.bool().then(|| dice.u64(..2_000_000)) }
        }
        _ => match pick(dice, &seen.running) {
            Some(call_id) if seen.running_turn.is_some() || dice.bool() => finish(call_id, dice),
            _ => Input::TurnStarted { turn },
        },
    }
}

pub fn model(dice: &mut Rng, seen: &Observer) -> Input {
    if dice.u8(..5) == 0 {
        let usage = Usage {
            input: dice.u64(..150),
            output: dice.u64(..50),
            cache_read: dice.u64(..900),
            cache_write: dice.u64(..9),
        };
        return Input::TokensUsed { usage, response_id: dice.bool().then(|| dice.u8(..).to_string()) };
    }
    let (name, args) = call(dice, seen);
    let agent = (dice.u8(..8) == 0).then(|| "helper".into());
    let args = if dice.u8(..40) == 0 { "{\"path\": ".into() } else { args.to_string() };
    Input::ToolRequested { call_id: format!("c{}", dice.u8(..40)), name: name.into(), args, agent }
}

/// The observer knows a call by a word in it: `forbidden` for one that a rule denies, `changes` for one that writes.
fn call(dice: &mut Rng, seen: &Observer) -> (&'static str, Value) {
    match dice.u8(..30) {
        0..4 => ("read", json!({"path": format!("src/{}", dice.u8(..3))})),
        4 => ("read", json!({"path": ".env"})),
        5 => (
            "write",
            json!({"path": pick(dice, &["src/changes", "/etc/changes", ".veyyon/plans/../changes"])}),
        ),
        6 => ("write", json!({"path": pick(dice, &["keep/forbidden", "src/../keep/forbidden"])})),
        7 => ("write", json!({"path": seen.view.plan_file})),
        8 => ("bash", json!({"command": pick(dice, &["rm changes", "ls > changes", "ls && touch changes"])})),
        9 => (
            "bash",
            json!({"command": pick(dice, &["curl x # forbidden", "ls | env curl forbidden"]), "escalate": dice.bool()}),
        ),
        10 => ("bash", json!({"command": pick(dice, &["ls", "make"]), "escalate": dice.u8(..4) == 0})),
        11 => (pick(dice, &["fetch", "task", "undeclared"]).unwrap(), json!({})),
        12 => ("ask_user", json!({"question": "Which?", "options": ["a"]})),
        13..15 => ("resolve", json!({"plan": format!("# Plan {}", dice.u8(..2)), "checks": ["make plan"]})),
        15 => ("resolve", json!({"action": pick(dice, &["apply", "discard"])})),
        16..20 => {
            let checks = pick(dice, &[None, Some(["make mine"]), Some(["curl forbidden"])]);
            (
                "goal",
                json!({"objective": format!("Aim {}", dice.u8(..3)), "token_budget": 1_000_000, "checks": checks}),
            )
        }
        20..22 => ("goal", json!({"op": "pause", "resume_after_seconds": pick(dice, &[0, 1, 60])})),
        _ => {
            let op =
                pick(dice, &["get", "complete", "complete", "resume", "resume", "drop", "note", "raise"]);
            ("goal", json!({"op": op, "note": "a fact"}))
        }
    }
}
