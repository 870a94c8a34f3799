//! `veyyon run`, `veyyon check` and `veyyon demo`.

use serde_json::{Value, json};

use crate::mock::{CHARGE, Response, bash, call, complete, cut, refuse, say, say_slowly, say_without_usage};
use crate::rig::{Rig, has, lacks};

/// The exit code and the JSON lines.
fn run(rig: &Rig, flags: &[&str]) -> (i32, Vec<Value>) {
    let ran = rig.pipe(&[&["run", "--json"], flags].concat(), "");
    (ran.code, ran.text.lines().map(|line| serde_json::from_str(line).expect(&ran.text)).collect())
}

fn read(line: u64) -> Response {
    call("read", json!({"path": "notes.txt", "first_line": line}))
}

#[test]
fn each_ending_has_its_exit_code() {
    let busy = refuse(503, "Retry-After: 0", "Busy");
    let endings = [
        (0, "complete", vec![complete(), say("Done.")]),
        (
            3,
            "budget-limited",
            (1..30).map(|n| call("write", json!({"path": "f", "content": n.to_string()}))).collect(),
        ),
        (4, "no progress", vec![say("Hm."); 2]),
        (5, "loop", vec![read(1); 6]),
        (6, "turn limit", (1..9).flat_map(|n| [bash(&format!("echo {n}")), say("More.")]).collect()),
        (7, "errors", vec![refuse(401, "X: y", "Bad key")]),
        (7, "errors", vec![busy; 5]),
        (8, "paused", vec![call("goal", json!({"op": "pause"})), say("Stuck.")]),
        (9, "dropped", vec![call("goal", json!({"op": "drop"})), say("No.")]),
    ];
    for (expected, why, responses) in endings {
        let rig = Rig::new(responses);
        rig.configure("goal.max_turns = 5");
        let (code, lines) = run(&rig, &["--goal", "Do the work", "--budget", "10k"]);
        let end = lines.last().unwrap();
        assert_eq!((code, &end["exit_code"]), (expected, &expected.into()), "{lines:#?}");
        assert!(end["goal"]["status"] == why || end["goal"]["stop_reason"] == why, "{end}");
        lacks(&json!(lines).to_string(), "the mock has no more");
    }
}

#[test]
fn a_refused_goal_is_no_success() {
    let rig = Rig::new(Vec::new());
    assert_eq!(rig.pipe(&["run", "--goal", " "], "").code, 1);
    rig.configure("goal.enabled = false");
    assert_eq!(rig.pipe(&["run", "--goal", "Do the work"], "").code, 1);
}

#[test]
fn a_check_gates_completion_and_the_meter_adds_up() {
    let fix = call("write", json!({"path": "done", "content": ""}));
    let rig = Rig::new(vec![complete(), fix, complete(), say("Done.")]);
    let (code, lines) = run(&rig, &["--goal", "Make the file", "--budget", "50k", "--check", "cat done"]);
    assert_eq!(code, 0);
    has(&rig.mock.heard(1), "No such file");
    assert_eq!(lines.iter().filter(|line| line["type"] == "check").count(), 2);
    assert_eq!(lines.last().unwrap()["goal"]["tokens_used"], 4 * CHARGE);
}

#[test]
fn nothing_waits_for_a_person_and_a_run_resumes() {
    let outside = call("write", json!({"path": "../outside", "content": ""}));
    let rig = Rig::new(vec![outside, say("Refused."), complete(), say("Done.")]);
    assert_eq!(run(&rig, &["--goal", "Write outside", "--budget", "1000"]).0, 3);
    assert!(!rig.path("../outside").exists());
    assert_eq!(run(&rig, &["--resume", "--budget", "50k"]).0, 0);
    assert_eq!(rig.pipe(&["--resume", "run"], "").code, 0);
    assert_eq!(rig.pipe(&["run"], "").code, 2);
}

#[test]
fn json_keeps_the_text_and_holds_no_control_character() {
    let text = "日本 \x1b[31m \u{9b}31m \u{202e} \x7f \u{e0041}";
    let ran = Rig::new(vec![complete(), say(text)]).pipe(&["run", "--json", "--goal", "Do the work"], "");
    let reply = ran.text.lines().find(|line| line.contains("日本")).unwrap();
    assert!(reply.replace("日本", "").chars().all(|it| matches!(it, ' '..='~')), "{reply}");
    assert_eq!(serde_json::from_str::<Value>(reply).unwrap()["text"], text);
}

#[test]
fn a_cut_stream_and_a_time_out_are_retried() {
    let rig = Rig::new(vec![cut("Half a"), say_slowly("Stuck", "never"), complete(), say("Done.")]);
    rig.configure("endpoint.timeout_seconds = 2");
    let (code, lines) = run(&rig, &["--goal", "Do the work"]);
    assert_eq!(code, 0);
    ["the connection closed", "timed out"].into_iter().for_each(|part| has(&json!(lines).to_string(), part));
}

#[test]
fn a_budget_holds_when_no_usage_is_reported() {
    let rig = Rig::new(vec![say_without_usage("Hm.")]);
    let (code, lines) = run(&rig, &["--goal", "Do the work", "--budget", "100"]);
    assert_eq!(code, 3);
    has(&json!(lines).to_string(), "estimated");
}

#[test]
fn a_long_history_is_compacted_and_stays_so() {
    let page = |n| call("write", json!({"path": format!("f{n}"), "content": "word ".repeat(3000)}));
    // A summary is asked for with no tools, so text beside a call serves as either.
    let both =
        |n| Response(vec![cut("SUMMARY").0.remove(0) + page(n).0[0].split_once("\r\n\r\n").unwrap().1]);
    let rig = Rig::new((0..12).map(both).collect());
    run(&rig, &["--goal", "Fill the window", "--context-window", "20k"]);
    let received = rig.mock.received();
    let asked = received.iter().position(|it| it.body["tools"].is_null()).expect("a request for a summary");
    let after = received[asked + 1].body["messages"].to_string();
    has(&after, "as a record:\\nSUMMARY");
    has(&rig.mock.heard(asked + 1), "f0");
    assert!(received.iter().all(|it| it.body.to_string().len() < 20_000 * 3));

    rig.pipe(&["--resume"], "Hello\n");
    assert!(rig.mock.received().last().unwrap().body.to_string().len() < 20_000 * 3);
}

#[test]
fn check_explains_and_runs_nothing() {
    let rig = Rig::new(Vec::new()).without_sandbox();
    rig.configure("permissions.deny = ['Bash(git push *)']");
    let cases: [(&[&str], _, _); 5] = [
        (&["git log | head -5"], 0, "allow: "),
        (&["ls && rm notes.txt"], 3, "rm notes.txt"),
        (&["git -C . push origin"], 4, "Bash(git push *)"),
        (&["--plan", "touch x"], 4, "deny: "),
        (&["--json", "--permission", "danger-full-access", "rm notes.txt"], 0, r#"{"decision":"allow""#),
    ];
    for (args, code, part) in cases {
        let ran = rig.pipe(&[&["check"], args].concat(), "");
        has(&ran.text, part);
        assert_eq!((ran.code, ran.text.lines().count()), (code, 1), "{}", ran.text);
    }
    assert!(rig.path("notes.txt").exists());
}

#[test]
fn the_demo_needs_nothing() {
    for mut rig in [Rig::new(Vec::new()), Rig::new(Vec::new()).without_sandbox()] {
        rig.env.retain(|(name, _)| *name == "PATH");
        let ran = rig.pipe(&["demo"], "");
        for part in [
            "scripted",
            "Fix the greeting",
            "✗",
            "greet.sh said: Helo",
            "↻",
            "check sh test.sh",
            "Goal complete.",
        ] {
            has(&ran.text, part);
        }
        assert_eq!(ran.code, 0);
    }
}
