//! Draws the manual's state diagrams by exploring the real machine. `UPDATE=1` rewrites them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde_json::{Value, json};
use veyyon_core::{Input, Session, SessionView};
use veyyon_tests::workload::config;

/// A label, and the inputs that it stands for. The turn and the request in hand are filled in.
type Move = (&'static str, Vec<Value>);

fn typed(line: &'static str) -> Move {
    (line, vec![json!({"type": "user_input", "text": line})])
}

fn tool(name: &str, args: Value) -> Value {
    json!({"type": "tool_requested", "call_id": "c", "name": name, "args": args})
}

fn answer(option: &'static str) -> Move {
    (option, vec![json!({"type": "answer", "request_id": "", "option": option, "text": "why"})])
}

fn play(session: &Session, inputs: &[Value]) -> Option<Session> {
    let mut session = session.clone();
    for mut input in inputs.iter().cloned() {
        let view = session.view();
        if let Some(turn) = input.get_mut("turn") {
            *turn = view.turn?.id.into();
        }
        if let Some(request) = input.get_mut("request_id") {
            *request = view.requests.last()?.id.as_str().into();
        }
        let now_ms = if input["type"] == "tick" { view.wake_at_ms? } else { 0 };
        session.apply(now_ms, serde_json::from_value::<Input>(input).unwrap()).ok()?;
    }
    Some(session)
}

/// Every move from one example of each named state.
fn explore(moves: &[Move], name: fn(&SessionView) -> String) -> String {
    let start = Session::new(&config());
    let mut seen = BTreeSet::from([name(&start.view())]);
    let mut text = format!("```mermaid\nstateDiagram-v2\n  [*] --> {}\n", name(&start.view()));
    let mut queue = VecDeque::from([start]);
    while let Some(session) = queue.pop_front() {
        let from = name(&session.view());
        let mut edges: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for (label, next) in moves.iter().filter_map(|(label, inputs)| Some((label, play(&session, inputs)?)))
        {
            let to = name(&next.view());
            if seen.insert(to.clone()) {
                queue.push_back(next);
            }
            edges.entry(to).or_default().push(label);
        }
        edges.remove(&from);
        text.extend(edges.iter().map(|(to, labels)| format!("  {from} --> {to}: {}\n", labels.join(", "))));
    }
    text + "```"
}

fn assert_in_page(page: &str, diagram: &str) {
    let path = format!("{}/../docs/{page}", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(&path).unwrap();
    let (before, rest) = text.split_once("```mermaid").unwrap();
    let current = format!("{before}{diagram}{}", rest.split_once("```").unwrap().1);
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(&path, current).unwrap();
    } else {
        assert_eq!(text, current, "{page} is out of date: run this test with UPDATE=1");
    }
}

#[test]
fn the_goal_diagram_is_the_machines() {
    let start = json!({"type": "turn_started", "turn": 0});
    let moves = [
        ("/goal set", vec![json!({"type": "set_goal", "objective": "Ship it", "token_budget": 100})]),
        typed("/goal pause"),
        typed("/goal resume"),
        typed("/goal drop"),
        ("/goal budget raised", vec![json!({"type": "set_budget", "token_budget": 5000})]),
        ("budget spent", vec![json!({"type": "tokens_used", "usage": {"input": 100, "output": 0}})]),
        ("a guard", vec![start, json!({"type": "turn_ended", "turn": 0, "outcome": "failed"})]),
        ("model completes", vec![tool("goal", json!({"op": "complete"}))]),
        ("model waits", vec![tool("goal", json!({"op": "pause", "resume_after_seconds": 60}))]),
        ("wake time", vec![json!({"type": "tick"})]),
    ];
    let name = |view: &SessionView| match &view.goal {
        None => "none".into(),
        Some(_) if view.wake_at_ms.is_some() => "paused_until".into(),
        Some(goal) => goal.status.as_str().replace('-', "_"),
    };
    assert_in_page("goals.md", &explore(&moves, name));
}

#[test]
fn the_plan_diagram_is_the_machines() {
    let mut moves = vec![typed("/plan"), ("resolve", vec![tool("resolve", json!({"plan": "Do it"}))])];
    moves
        .extend(["approve", "approve_as_goal", "reject", "revise", "pause", "discard", "cancel"].map(answer));
    let name = |view: &SessionView| {
        view.requests.last().map_or(view.mode.to_string(), |request| request.kind.to_string())
    };
    assert_in_page("plans.md", &explore(&moves, name));
}
