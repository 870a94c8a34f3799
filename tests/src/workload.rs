//! The work that the benchmarks time and the long-session tests repeat.

use veyyon_platform::{Config, Effect, Input, LoadedConfig, Outcome, Session, Usage, load};

pub const CONFIG: &str = r#"{"workspace": "/w", "resolve_links": false,
    "tools": {"bash": "shell", "read": "read", "write": "write"}, "goal": {"max_turns": null}}"#;
pub const TOKENS_PER_TURN: u64 = 3 * (1200 + 80);

pub fn config() -> LoadedConfig {
    load(Config::from_json(CONFIG).unwrap()).unwrap()
}

pub fn say(session: &Session, text: &str) -> Vec<Effect> {
    session.apply(None, Input::UserInput { text: text.into() }).unwrap()
}

/// The inputs of one goal turn: three responses, each with a read call and its result.
pub fn turn_inputs(turn: u64, output: &str) -> Vec<Input> {
    let mut inputs = vec![Input::TurnStarted { turn }];
    for n in turn * 3..turn * 3 + 3 {
        let (call_id, args) = (format!("call-{n}"), format!(r#"{{"path":"src/f{n}.rs"}}"#));
        let usage = Usage { input: 1200, output: 80, ..Usage::default() };
        inputs.push(Input::TokensUsed { usage, response_id: Some(format!("response-{n}")) });
        inputs.push(Input::ToolRequested {
            call_id: call_id.clone(),
            name: "read".into(),
            args,
            agent: None,
        });
        inputs.push(Input::ToolFinished { call_id, ok: true, output: output.into() });
    }
    inputs.push(Input::TurnEnded { turn, outcome: Outcome::Done, retry_at_ms: None });
    inputs
}

/// Runs the turns of an active goal, with a compaction after every fiftieth, and gives the next prompt.
pub fn run_turns(session: &Session, count: u64) -> String {
    let first = session.view().turn.expect("a turn on offer").id;
    for turn in first..first + count {
        let compaction = (turn % 50 == 0).then_some(Input::Compacted {});
        for input in turn_inputs(turn, &"x".repeat(200)).into_iter().chain(compaction) {
            session.apply(None, input).unwrap();
        }
    }
    session.view().turn.and_then(|turn| turn.prompt).expect("the goal goes on")
}
