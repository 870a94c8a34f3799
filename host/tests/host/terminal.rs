//! Through a pseudo-terminal, as a person would use it.

use std::io::{BufRead, BufReader};
use std::time::Duration;

use serde_json::json;

use crate::mock::{Response, bash, call, complete, refuse, say, say_slowly};
use crate::rig::{KEY, Rig, eventually, has, is_running, lacks};

const SHIFT_TAB: &str = "\x1b[Z";
const CTRL_C: &str = "\x03";
const ESC: &str = "\x1b";
const PAGE_DOWN: &str = "\x1b[6~";
const UP: &str = "\x1b[A";
const RIGHT: &str = "\x1b[C";
const LEFT: &str = "\x1b[D";

fn submit(plan: &str) -> Response {
    call("resolve", json!({"action": "apply", "plan": plan}))
}

fn write(path: &str) -> Response {
    call("write", json!({"path": path, "content": "new"}))
}

#[test]
fn a_goal_is_set_shown_paused_resumed_and_completed() {
    let rig = Rig::new(vec![
        say_slowly("Thinking it", " over."),
        write("a.txt"),
        say("Half done."),
        complete(),
        say("All done."),
    ]);
    let terminal = rig.terminal(&[], 80);
    terminal.enter("/goal budget 10k");
    terminal.enter("/goal set Write a.txt");
    lacks(&terminal.expect("Thinking it"), "over.");
    terminal.enter("/goal show");
    terminal.expect("active");
    terminal.enter("/goal pause");
    terminal.status("paused");
    rig.mock.release();
    terminal.expect("Thinking it over.");
    terminal.status("/help");
    assert_eq!(rig.mock.received().len(), 1);

    terminal.enter("/goal resume");
    has(&terminal.expect("All done."), "↻ continuing toward the goal");
    terminal.status("/help");
    terminal.enter("/goal show");
    terminal.expect("complete");
    assert_eq!(rig.read("a.txt"), "new");
    has(&rig.mock.heard(3), "Write a.txt");
    assert_eq!(terminal.quit(), 0);
}

#[test]
fn a_plan_is_revised_and_approved() {
    for columns in [80, 40] {
        let plans = ["# Tidy\n\n1. Write **a.txt**\n", "# Tidy\n\n1. Write **b.txt**\n"];
        let rig = Rig::new(vec![
            write("a.txt"),
            submit(plans[0]),
            submit(plans[1]),
            write("b.txt"),
            say("Carried out."),
        ]);
        let terminal = rig.terminal(&["--plan-model", "planner"], columns);
        terminal.enter("/plan Tidy up");
        has(&terminal.status("Esc dismisses"), "│ 1. Write a.txt");
        terminal.press("3");
        terminal.status("Enter sends");
        terminal.enter("Use b, 2 b");
        has(&terminal.expect("│ +1. Write **b.txt**"), "│ -1. Write **a.txt**");
        has(&terminal.raw(), "→ Revise: Use b, 2 b");
        terminal.press(&format!("{RIGHT}{LEFT}\r"));
        terminal.expect("Carried out.");

        has(&rig.mock.heard(2), "Use b, 2 b");
        assert!(!rig.path("a.txt").exists() && rig.path("b.txt").exists());
        let models: Vec<_> = rig.mock.received().into_iter().map(|mut it| it.body["model"].take()).collect();
        assert_eq!(models, ["planner", "planner", "planner", "mock", "mock"]);
    }
}

#[test]
fn a_long_plan_scrolls_under_fixed_options() {
    let rig = Rig::new(vec![
        submit(&(1..=60).map(|n| format!("- step {n}.\n")).collect::<String>()),
        say("Noted."),
    ]);
    let terminal = rig.terminal(&[], 40);
    terminal.enter("/plan Go");
    lacks(&terminal.status("Esc dismisses"), "step 60.");
    terminal.press(&PAGE_DOWN.repeat(9));
    terminal.expect("-60 of 60");
    terminal.press(UP);
    terminal.expect("-59 of 60");
    let screen = terminal.status("Esc dismisses");
    has(&screen, "› 1.");
    lacks(&screen, "step 1.");
    terminal.press(ESC);
    terminal.expect("Dismissed");
    terminal.status("plan");
}

#[test]
fn shift_tab_toggles_plan_under_yolo() {
    let rig = Rig::new(vec![write("a.txt"), say_slowly("It was", " refused.")]);
    let terminal = rig.terminal(&["--permission", "danger-full-access"], 80);
    terminal.status("yolo");
    terminal.press(SHIFT_TAB);
    terminal.status("plan yolo");
    has(&terminal.raw(), "\x1b[36mplan\x1b[0m\x1b[33m yolo");
    terminal.enter("Write a.txt");
    terminal.expect("It was");
    assert!(!rig.path("a.txt").exists());
    terminal.press(SHIFT_TAB);
    terminal.status("plan... yolo");
    rig.mock.release();
    has(&terminal.status("/help"), "\nyolo");
}

#[test]
fn an_approval_has_four_options_with_reject_focused() {
    let rig = Rig::new(vec![bash("touch made"), bash("touch made"), say("Made it.")]).without_sandbox();
    let terminal = rig.terminal(&[], 80);
    terminal.enter("Go");
    let screen = terminal.status("Esc dismisses");
    ["touch made", " 1. ", " 2. ", "› 3. Reject", " 4. "].into_iter().for_each(|part| has(&screen, part));
    terminal.press("\r");
    terminal.expect("✗");
    terminal.status("Esc dismisses");
    assert!(!rig.path("made").exists());
    terminal.press("1");
    terminal.expect("Made it.");
    assert!(rig.path("made").exists());
}

#[test]
fn typing_never_answers_a_request_and_the_draft_survives_it() {
    let Response(mut parts) = bash("touch made");
    parts.insert(0, String::new());
    let rig = Rig::new(vec![Response(parts), say("Very well.")]).without_sandbox();
    let terminal = rig.terminal(&[], 80);
    terminal.enter("Go");
    terminal.press("see line 1");
    terminal.expect("> see line 1");
    rig.mock.release();
    assert!(eventually(|| {
        terminal.press("1");
        terminal.screen().contains("● bash")
    }));
    terminal.press("1!");
    terminal.status("Esc dismisses");
    terminal.press("3");
    terminal.expect("Very well.");
    terminal.expect("11!");
    assert!(!rig.path("made").exists());
}

#[test]
fn ctrl_c_kills_the_command_and_pauses_the_goal() {
    for (sandboxed, sleep) in [(true, "sleep 600.01"), (false, "sleep 600.02")] {
        let sleep = format!("{sleep}{}", std::process::id());
        let rig = Rig::new(vec![bash(&format!("{sleep} & touch started; wait")), say("Still here.")]);
        let rig = if sandboxed { rig } else { rig.without_sandbox() };
        rig.configure("permissions.allow = ['Bash']");
        let terminal = rig.terminal(&[], 80);
        terminal.enter("/goal set Wait around");
        assert!(eventually(|| rig.path("started").exists() && is_running(&sleep)), "{}", terminal.screen());
        terminal.press(CTRL_C);
        terminal.status("paused");
        assert!(eventually(|| !is_running(&sleep)));
        terminal.enter("Hello?");
        terminal.expect("Still here.");
        assert_eq!(rig.mock.received().len(), 2);
    }
}

#[test]
fn ctrl_c_withdraws_a_request_and_stops_a_stream() {
    let rig =
        Rig::new(vec![bash("touch made"), say_slowly("A long", " story"), say("Fine.")]).without_sandbox();
    let terminal = rig.terminal(&[], 80);
    terminal.enter("Go");
    terminal.status("Esc dismisses");
    terminal.press(CTRL_C);
    terminal.status("/help");
    terminal.enter("Tell me");
    terminal.expect("A long");
    terminal.press(CTRL_C);
    terminal.status("/help");
    terminal.enter("Never mind");
    terminal.expect("Fine.");
    has(&rig.mock.received()[2].body.to_string(), "A long");
    assert!(!rig.path("made").exists());
}

#[test]
fn a_429_waits_for_retry_after() {
    let rig = Rig::new(vec![refuse(429, "Retry-After: 3", "Slow down"), complete(), say("All done.")]);
    let terminal = rig.terminal(&[], 80);
    terminal.enter("/goal set Be patient");
    has(&terminal.status("waiting"), "429");
    terminal.expect("All done.");
    let received = rig.mock.received();
    assert!(received[1].at - received[0].at >= Duration::from_millis(2990));
}

#[test]
fn a_killed_session_resumes_with_its_conversation() {
    let sleep = format!("sleep 600.03{}", std::process::id());
    let wait = bash(&format!("cat again || {sleep}"));
    let rig = Rig::new(vec![say("The word is plum."), wait.clone(), wait, complete(), say("All done.")]);
    let terminal = rig.terminal(&[], 80);
    terminal.enter("Pick a word");
    terminal.expect("plum.");
    terminal.enter("/goal budget 10k");
    terminal.enter("/goal set Wait around");
    assert!(eventually(|| is_running(&sleep)));
    has(&rig.pipe(&["--resume"], "").text, "another");
    drop(terminal);
    assert!(eventually(|| !is_running(&sleep)));
    assert_eq!(rig.terminal(&[], 80).quit(), 0, "an unused session does not become the last one");

    let terminal = rig.terminal(&["--resume"], 80);
    has(&terminal.status("paused"), "The word is plum.");
    assert_eq!(rig.mock.received().len(), 2);
    rig.write("again", "at once");
    terminal.enter("/goal resume");
    terminal.expect("All done.");
    assert_eq!(rig.mock.heard(3), "at once", "the call that the kill cut off can be made again");
    let sent = rig.mock.received()[2].body.to_string();
    ["Pick a word", "plum", &sleep, "Wait around"].into_iter().for_each(|part| has(&sent, part));
    assert_eq!(rig.path("").read_dir().unwrap().count(), 2, "nothing is saved in the workspace");
}

#[test]
fn commands_complete_and_history_outlives_the_process() {
    let rig = Rig::new(vec![say("Noted.")]);
    let terminal = rig.terminal(&[], 80);
    terminal.press("/goal bu\t");
    terminal.expect("> /goal budget");
    terminal.enter("7k");
    terminal.enter(&format!("My key is {KEY}"));
    terminal.expect("Noted.");
    assert_eq!(terminal.quit(), 0);
    rig.saved_files().iter().for_each(|file| lacks(&std::fs::read_to_string(file).unwrap(), KEY));

    let terminal = rig.terminal(&[], 80);
    terminal.press(&UP.repeat(2));
    terminal.expect("> /goal budget 7k");
}

#[test]
fn ctrl_c_leaves_the_completions_and_the_search() {
    let rig = Rig::new(vec![say("Noted."), say_slowly("A long", " story")]);
    let terminal = rig.terminal(&[], 80);
    terminal.expect(", working in /");
    terminal.press("/\t");
    has(&terminal.expect("/plan-review"), "> /");
    terminal.press(CTRL_C);
    assert!(eventually(|| !terminal.screen().contains("/plan-review")));
    terminal.press(CTRL_C);
    assert!(eventually(|| !terminal.screen().contains("> /")));
    terminal.press("\x12");
    terminal.expect("search `");
    terminal.press(CTRL_C);
    terminal.enter("Hello");
    terminal.expect("Noted.");

    terminal.enter("Tell me");
    terminal.expect("A long");
    terminal.press("\x04");
    assert_eq!(terminal.expect("Interrupted.").matches("A long").count(), 1);
}

#[test]
fn control_characters_and_unwanted_colour_never_reach_the_terminal() {
    let evil = "\x1b]0;title\x07\u{9b}31m\u{202e}\x08";
    let plan = submit(&format!("{evil} &#27;]0;title&#7;\n\n```\n{evil}\n```"));
    let mut rig = Rig::new(vec![
        call("read", json!({"path": "evil"})),
        call(evil, json!({"path": evil})),
        plan,
        say(&format!("{evil} End.")),
    ]);
    rig.write("evil", evil);
    rig.env.push(("NO_COLOR", "1".into()));
    let terminal = rig.terminal(&[], 80);
    terminal.enter("/plan Go");
    terminal.expect("› 2. Reject");
    terminal.press("2");
    terminal.expect("› 1.");
    terminal.press("1");
    terminal.expect("End.");
    let raw = terminal.raw();
    ["\x1b]", "\x07", "\u{9b}", "\u{202e}", "\x08"].into_iter().for_each(|part| lacks(&raw, part));
    for sequence in raw.split("\x1b[").skip(1) {
        let is_style =
            sequence.trim_start_matches(|it: char| it.is_ascii_digit() || it == ';').starts_with('m');
        assert!(!is_style || sequence.starts_with("0m"), "{sequence:?}");
    }
}

#[test]
fn closing_the_window_ends_the_process() {
    let rig = Rig::new(Vec::new());
    let (mut child, window) = rig.start_in_terminal(&[], 80);
    let mut output = BufReader::new(window.try_clone_reader().unwrap());
    // The editor has asked where the cursor is, and is reading the terminal for the answer.
    let mut seen = Vec::new();
    while !seen.ends_with(b"\x1b[6n") {
        assert!(output.read_until(b'n', &mut seen).unwrap() > 0);
    }
    drop((output, window));
    let ended = eventually(|| child.try_wait().unwrap().is_some());
    if !ended {
        child.kill().unwrap();
    }
    assert!(ended);
}
