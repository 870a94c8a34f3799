//! Snapshots, the session file and config files.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use veyyon_platform::{
    Decision, Effect, Error, GoalStatus, Input, Mode, Session, StopReason, Usage, load, read_config,
};
use veyyon_tests::workload::{self, TOKENS_PER_TURN, config, run_turns, say};

fn scratch() -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sessions/one.jsonl");
    (folder, path)
}

fn with_goal(path: &Path, turns: u64) -> Session {
    let session = Session::open(path, &config()).unwrap();
    say(&session, "/goal set Ship it");
    run_turns(&session, turns);
    session
}

fn tokens(session: &Session) -> u64 {
    session.view().goal.unwrap().tokens_used
}

fn spend(session: &Session, input: u64) -> veyyon_platform::Result<Vec<Effect>> {
    session.apply(None, Input::TokensUsed { usage: Usage { input, ..Usage::default() }, response_id: None })
}

fn refusal(path: &Path) -> Error {
    let before = fs::read(path).unwrap();
    let error = Session::open(path, &config()).err().expect("the file is refused");
    assert_eq!(fs::read(path).unwrap(), before, "a refused file is left as it is");
    error
}

#[cfg(unix)]
#[test]
fn a_file_that_is_deleted_while_open_is_written_again() {
    let (_folder, path) = scratch();
    let session = with_goal(&path, 1);
    fs::remove_dir_all(path.parent().unwrap()).unwrap();
    spend(&session, 7).unwrap();
    assert!(matches!(Session::open(&path, &config()), Err(Error::Locked { .. })));
    drop(session);
    assert_eq!(tokens(&Session::open(&path, &config()).unwrap()), TOKENS_PER_TURN + 7);
}

#[cfg(unix)]
#[test]
fn a_file_that_took_the_sessions_place_is_left_alone() {
    let (_folder, path) = scratch();
    let first = with_goal(&path, 1);
    fs::remove_dir_all(path.parent().unwrap()).unwrap();
    let second = with_goal(&path, 2);
    assert!(matches!(spend(&first, 7), Err(Error::Locked { .. })));
    drop(second);
    assert!(matches!(spend(&first, 7), Err(Error::Storage { .. })));
    drop(first);
    assert_eq!(tokens(&Session::open(&path, &config()).unwrap()), 2 * TOKENS_PER_TURN);
}

#[cfg(unix)]
#[test]
fn opening_makes_a_copied_file_private() {
    use std::os::unix::fs::PermissionsExt;
    let (_folder, path) = scratch();
    drop(with_goal(&path, 1));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o644)).unwrap();
    Session::open(&path, &config()).unwrap();
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_state_that_leaves_out_an_empty_key_takes_changes() {
    let (_folder, path) = scratch();
    drop(Session::open(&path, &config()).unwrap());
    let text = fs::read_to_string(&path).unwrap().replace(r#""goal":null,"#, "");
    let (header, entry) = text.split_once('\n').unwrap();
    let body = entry.split_once(r#","crc""#).unwrap().0;
    let crc = crc32fast::hash(body.as_bytes());
    fs::write(&path, format!("{header}\n{body},\"crc\":\"{crc:08x}\"}}\n")).unwrap();
    drop(with_goal(&path, 1));
    assert_eq!(tokens(&Session::open(&path, &config()).unwrap()), TOKENS_PER_TURN);
}

#[test]
fn the_config_at_restore_can_stop_a_goal_and_close_requests() {
    let session = Session::new(&config());
    say(&session, "/goal set Ship it");
    session.apply(None, Input::TurnStarted { turn: 1 }).unwrap();
    for (name, args) in [("bash", r#"{"command": "make"}"#), ("ask_user", r#"{"question": "Which?"}"#)] {
        let call =
            Input::ToolRequested { call_id: name.into(), name: name.into(), args: args.into(), agent: None };
        assert!(matches!(session.apply(None, call).unwrap()[..], [Effect::Ask { .. }]));
    }
    let stricter = veyyon_tests::commands::config(json!({"can_ask": false, "goal": {"enabled": false}}));
    let restored = Session::restore(&session.snapshot(), &load(stricter).unwrap()).unwrap();
    let effects = restored.apply(None, Input::Tick {}).unwrap();
    assert!(matches!(
        effects[..],
        [Effect::ToolResult { is_error: true, .. }, Effect::ToolResult { is_error: true, .. }]
    ));
    let ended = Input::from_json(r#"{"type": "turn_ended", "turn": 1}"#).unwrap();
    assert!(matches!(restored.apply(None, ended).unwrap()[..], [Effect::Notice { .. }]));
    assert_eq!(restored.view().goal.unwrap().status, GoalStatus::Paused);
}

#[test]
fn the_file_holds_exactly_the_state_and_every_change_of_mode() {
    let (_folder, path) = scratch();
    let session = Session::open(&path, &config()).unwrap();
    for line in ["/plan", "/plan", "/permission read-only", "/goal set Ship it"] {
        say(&session, line);
    }
    run_turns(&session, 300);
    let expected = Session::restore(&session.snapshot(), &config()).unwrap();
    let effects = expected.apply(Some(0), Input::Reopened {}).unwrap();
    drop(session);

    let reopened = Session::open(&path, &config()).unwrap();
    assert_eq!(reopened.snapshot(), expected.snapshot());
    assert_eq!(reopened.view().goal.unwrap().stop_reason, Some(StopReason::Reopened));
    assert_eq!(reopened.apply(None, Input::Tick {}).unwrap(), effects);

    let text = fs::read_to_string(&path).unwrap();
    assert!(text.len() < 1 << 20 && !text.contains("\"seq\":100,"), "superseded entries are trimmed");
    let entries = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let modes: Vec<Value> = entries.filter(|it| it["type"] == "mode").map(|it| it["mode"].clone()).collect();
    assert_eq!(modes, ["plan", "normal", "normal", "goal", "normal"]);
}

#[test]
fn opening_and_closing_with_no_input_loses_nothing() {
    let (_folder, path) = scratch();
    let session = with_goal(&path, 1);
    let call = Input::ToolRequested {
        call_id: "waiting".into(),
        name: "other".into(),
        args: "{}".into(),
        agent: None,
    };
    session.apply(None, call).unwrap();
    say(&session, "an unsent message");
    drop(session);
    drop(Session::open(&path, &config()).unwrap());
    let effects = format!("{:?}", Session::open(&path, &config()).unwrap().apply(None, Input::Tick {}));
    assert!(effects.contains("\"waiting\"") && effects.contains("an unsent message"), "{effects}");
}

#[test]
fn a_second_writer_is_refused_until_the_first_closes() {
    let (folder, path) = scratch();
    let first = with_goal(&path, 1);
    assert!(matches!(refusal(&folder.path().join("sessions/../sessions/one.jsonl")), Error::Locked { .. }));
    first.close();
    assert!(matches!(spend(&first, 1), Err(Error::Storage { .. })));
    assert_eq!(tokens(&Session::open(&path, &config()).unwrap()), TOKENS_PER_TURN);
}

#[cfg(unix)]
#[test]
fn the_file_is_private_and_protected_from_the_model() {
    use std::os::unix::fs::PermissionsExt;
    let (folder, path) = scratch();
    let mut settings = config().config().clone();
    settings.workspace = Some(folder.path().canonicalize().unwrap().to_str().unwrap().into());
    let session = Session::open(&path, &load(settings).unwrap()).unwrap();
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    let verdict = |name: &str| session.check("write", &json!({"path": name}).to_string(), None).decision;
    assert_eq!(verdict("sessions/other.txt"), Decision::Allow);
    for name in ["sessions/one.jsonl", "sessions/one.jsonl.lock", "sessions/one.jsonl.new"] {
        assert_eq!(verdict(name), Decision::Ask, "{name}");
    }
}

#[test]
fn a_last_line_torn_anywhere_is_dropped_with_a_notice() {
    let (_folder, path) = scratch();
    spend(&with_goal(&path, 1), 7).unwrap();
    let whole = fs::read(&path).unwrap();
    let last_line = whole[..whole.len() - 1].iter().rposition(|byte| *byte == b'\n').unwrap() + 1;
    for end in last_line + 1..whole.len() {
        fs::write(&path, &whole[..end]).unwrap();
        let session = Session::open(&path, &config()).unwrap();
        let is_torn = end < whole.len() - 1;
        let notices = format!("{:?}", session.apply(None, Input::Tick {}).unwrap());
        assert_eq!(
            (notices.contains("cut off"), tokens(&session)),
            (is_torn, TOKENS_PER_TURN + if is_torn { 0 } else { 7 })
        );
        drop(session);
        assert_eq!(Session::open(&path, &config()).unwrap().apply(None, Input::Tick {}).unwrap(), []);
    }
}

#[test]
fn damage_elsewhere_is_named_and_destroys_nothing() {
    let (_folder, path) = scratch();
    drop(with_goal(&path, 2));
    let text = fs::read_to_string(&path).unwrap();
    let without_line_5: String =
        text.split_inclusive('\n').enumerate().filter(|(at, _)| *at != 4).map(|it| it.1).collect();
    let cases = [
        (text.replacen("Ship it", "Ship at", 1), "line 3 does not match its checksum"),
        (without_line_5, "line 5 does not follow"),
        (format!("{text}garbage\n"), "does not match"),
        ("my notes".into(), "not the header"),
        (text.replacen("\"version\":1}", "\"version\":99}", 1), "version 99"),
    ];
    for (damaged, cause) in cases {
        fs::write(&path, damaged).unwrap();
        let error = refusal(&path);
        assert!(error.to_string().contains(cause), "{error}");
        assert_eq!(matches!(error, Error::NewerVersion { .. }), cause == "version 99");
    }
    assert!(matches!(Session::open(path.parent().unwrap(), &config()), Err(Error::Storage { .. })));
}

#[test]
fn a_file_that_an_editor_saved_again_still_opens() {
    let (_folder, path) = scratch();
    drop(with_goal(&path, 2));
    fs::write(&path, format!("\u{FEFF}{}\r\n", fs::read_to_string(&path).unwrap().replace('\n', "\r\n")))
        .unwrap();
    for _ in 0..2 {
        assert_eq!(tokens(&Session::open(&path, &config()).unwrap()), 2 * TOKENS_PER_TURN);
    }
}

#[test]
fn a_damaged_or_newer_snapshot_is_refused_by_name() {
    let snapshot = Session::new(&config()).snapshot();
    let cases = [
        (snapshot[..snapshot.len() / 2].to_owned(), "damaged"),
        (snapshot.replace("\"vibe\":false", "\"vibe\":3"), "vibe"),
        (snapshot.replace("\"on\":false", "\"on\":true"), "no plan file"),
        (snapshot.replace("\"version\":1", "\"version\":2"), "version 2"),
        (r#"{"version": 3, "anything": []}"#.into(), "version 3"),
        ("{}".into(), "version"),
    ];
    for (text, cause) in cases {
        let error = Session::restore(&text, &config()).err().unwrap();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn deep_arguments_that_wait_for_approval_can_be_restored() {
    let session = Session::new(&config());
    let args = format!("{{\"a\":{}0.1{}}}", "[".repeat(125), "]".repeat(125));
    let effects = session
        .apply(None, Input::ToolRequested { call_id: "c".into(), name: "other".into(), args, agent: None });
    assert!(matches!(effects.unwrap()[..], [Effect::Ask { .. }]));
    assert_eq!(Session::restore(&session.snapshot(), &config()).unwrap().snapshot(), session.snapshot());
}

#[test]
fn sessions_and_forks_that_share_a_folder_keep_their_own_goal_and_plan() {
    let first = Session::new(&config());
    let fork = Session::restore(&first.snapshot(), &config()).unwrap();
    say(&first, "/goal set Ship it");
    assert_eq!((spend(&fork, 5).unwrap(), fork.view().goal, tokens(&first)), (vec![], None, 0));

    say(&first, "/goal pause");
    let fork = Session::restore(&first.snapshot(), &config()).unwrap();
    for session in [&first, &fork] {
        say(session, "/plan");
    }
    assert_ne!(first.view().plan_file, fork.view().plan_file);
    assert_eq!(first.view().goal, fork.view().goal);
}

/// Every later release must open this file, whole. Never write it again: add one for each new version.
#[test]
fn the_fixture_of_format_1_opens_whole() {
    let (_folder, path) = scratch();
    fs::create_dir(path.parent().unwrap()).unwrap();
    fs::write(&path, include_bytes!("../fixtures/session-v1.jsonl")).unwrap();
    let session = Session::open(&path, &config()).unwrap();
    let (view, context) = (session.view(), session.context());
    let goal = view.goal.unwrap();
    assert_eq!(
        (view.mode, goal.status, goal.token_budget, goal.tokens_used),
        (Mode::Normal, GoalStatus::Paused, Some(50_000), 3840)
    );
    assert_eq!(
        (goal.constraints, goal.known_decisions),
        (vec!["Keep the API".to_owned()], vec!["Use an LRU".to_owned()])
    );
    assert_eq!(
        (goal.verification_state.len(), goal.files_read.len(), goal.reviewer_open_findings.len()),
        (2, 3, 1)
    );
    assert!(context.contains("revision 2") && context.contains("2. Test it"), "{context}");
    assert_eq!(session.check_command("make lint").decision, Decision::Allow, "grants are kept");
    let effects = session.apply(None, Input::Tick {}).unwrap();
    assert!(matches!(&effects[0], Effect::ToolResult { call_id, .. } if call_id == "waiting"), "{effects:?}");
}

#[test]
fn config_files_load_as_people_save_them_or_name_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let read = |name: &str, bytes: &[u8]| {
        fs::write(folder.path().join(name), bytes).unwrap();
        read_config(folder.path().join(name))
            .map(|config| config.goal.max_turns)
            .map_err(|error| error.to_string())
    };
    assert_eq!(read("a.TOML", "\u{FEFF}# mine\r\n[goal]\r\nmax_turns = 7 # few\r\n".as_bytes()), Ok(Some(7)));
    assert_eq!(
        read("a.json", "\u{FEFF}{\r\n\"goal\": {\"max_turns\": \"off\"}\r\n}\r\n".as_bytes()),
        Ok(None)
    );
    for budget in ["50000", "5e4", "\"50k\""] {
        let config =
            veyyon_platform::Config::from_json(&format!(r#"{{"goal": {{"token_budget": {budget}}}}}"#));
        assert_eq!(config.unwrap().goal.token_budget, Some(50_000));
    }
    let causes: [(&str, &[u8], &str); 7] = [
        ("a.toml", b"[goal]\ntoken_budget = '50.000'", "goal.token_budget: `50.000` is ambiguous"),
        ("a.toml", b"[goal]\nmax_turn = 7", "Did you mean `max_turns`"),
        ("a.json", br#"{"permisions": {}}"#, "Did you mean `permissions`"),
        ("a.json", br#"{"tools": {"sh": "shel"}}"#, "shell"),
        ("a.json", b"{\n\"home\": \"/h\",\n}", "a.json: trailing comma at line 3"),
        ("a.json", b"\xff\xfe{\0}\0", "UTF-8"),
        ("a.yaml", b"goal:", ".json or .toml"),
    ];
    for (name, bytes, cause) in causes {
        let message = read(name, bytes).unwrap_err();
        assert!(message.contains(cause) && message.contains(name), "{message}");
    }
}

/// Runs `writer` below in a process of its own, after the shell code in `setup`.
fn spawn_writer(path: &Path, setup: &str) -> std::process::Child {
    Command::new("sh")
        .args(["-c", &format!("{setup}\nexec \"$0\" --exact writer --ignored --nocapture")])
        .arg(std::env::current_exe().unwrap())
        .env("SESSION_FILE", path)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap()
}

fn acknowledged(line: std::io::Result<String>) -> Option<u64> {
    line.ok()?.strip_suffix(" acknowledged")?.rsplit(' ').next()?.parse().ok()
}

#[test]
#[ignore = "the child process of the two tests below"]
fn writer() {
    let Some(path) = std::env::var_os("SESSION_FILE") else { return };
    let session = Session::open(path, &config()).unwrap();
    say(&session, "/goal resume");
    for turn in session.view().turn.unwrap().id.. {
        // Long findings make entries large, so that kills also land in snapshots and in rewrites.
        let finding = Input::OpenFinding { id: "F".into(), text: format!("{turn} {}", "x".repeat(3900)) };
        for input in workload::turn_inputs(turn, "text").into_iter().chain([finding]) {
            let before = session.snapshot();
            if let Err(error) = session.apply(None, input) {
                assert!(matches!(error, Error::Storage { .. }) && session.snapshot() == before, "{error}");
                return;
            }
            println!(" {} acknowledged", tokens(&session));
        }
    }
}

#[cfg(unix)]
#[test]
fn five_hundred_kills_lose_no_acknowledged_entry() {
    let (_folder, path) = scratch();
    drop(with_goal(&path, 1));
    let mut dice = fastrand::Rng::with_seed(9);
    let mut kept = TOKENS_PER_TURN;
    for _ in 0..500 {
        let mut child = spawn_writer(&path, "");
        let mut reports = BufReader::new(child.stdout.take().unwrap()).lines().filter_map(acknowledged);
        // With no report awaited, the kill lands in start-up or in opening.
        let early = reports.by_ref().take(dice.usize(..30)).last();
        std::thread::sleep(std::time::Duration::from_micros(dice.u64(..8000)));
        child.kill().unwrap();
        child.wait().unwrap();
        let promised = reports.last().or(early).unwrap_or(kept);
        kept = tokens(&Session::open(&path, &config()).unwrap());
        assert!((promised..=promised + 1280).contains(&kept), "{promised} acknowledged, {kept} kept");
    }
    assert!(kept > 500 * TOKENS_PER_TURN, "the writers made progress");
}

#[cfg(unix)]
#[test]
fn a_full_disk_is_an_error_that_changes_nothing() {
    let (_folder, path) = scratch();
    drop(with_goal(&path, 1));
    // A limit on file size makes a write stop part-way, as a full disk does.
    let mut child = spawn_writer(&path, "trap '' XFSZ; ulimit -f 100");
    let promised =
        BufReader::new(child.stdout.take().unwrap()).lines().filter_map(acknowledged).last().unwrap();
    assert!(child.wait().unwrap().success());
    let session = Session::open(&path, &config()).unwrap();
    assert_eq!(tokens(&session), promised);
    assert!(!format!("{:?}", session.apply(None, Input::Tick {})).contains("cut off"));
}

#[test]
fn a_file_follows_every_kind_of_change() {
    for scenario in veyyon_tests::scenario::all() {
        let transcript = veyyon_tests::scenario::run(&scenario).unwrap();
        let config = veyyon_platform::Config::read(&transcript["config"]).and_then(load).unwrap();
        let (_folder, path) = scratch();
        let session = Session::open(&path, &config).unwrap();
        for step in transcript["steps"].as_array().unwrap().iter().filter(|step| step["effects"].is_array()) {
            session
                .apply(step["now_ms"].as_u64(), serde_json::from_value(step["input"].clone()).unwrap())
                .unwrap();
        }
        let expected = Session::restore(&session.snapshot(), &config).unwrap();
        expected.apply(Some(0), Input::Reopened {}).unwrap();
        drop(session);
        assert_eq!(
            Session::open(&path, &config).unwrap().snapshot(),
            expected.snapshot(),
            "{}",
            scenario["name"]
        );
    }
}
