//! Piped input, the tools, settings and bad input.

use std::io::Write;

use serde_json::json;

use crate::mock::{bash, call, calls, complete, refuse, say};
use crate::rig::{KEY, Rig, has, lacks};

#[test]
fn piped_lines_run_a_goal_to_its_end() {
    let rig = Rig::new(vec![bash("cat notes.txt"), say("Read."), complete(), say("Done.")]);
    let ran = rig
        .pipe(&[], "\u{feff}/goal budget 30000\r\n\n/gaol\n/help\n/goal set Read the notes\n/quit\nUnsent\n");
    ["Did you mean /goal?", "/plan-review", "Goal complete. Tokens: 3400."]
        .into_iter()
        .for_each(|part| has(&ran.text, part));
    ["\x1b", "Unsent"].into_iter().for_each(|part| lacks(&ran.text, part));
    assert_eq!(ran.code, 0);
}

#[test]
fn a_line_that_is_no_option_approves_nothing_and_is_not_lost() {
    let rig = Rig::new(vec![bash("touch made"), say("Refused."), say("Yes.")]).without_sandbox();
    rig.pipe(&[], "Go\n1 more thing\n");
    assert!(!rig.path("made").exists());
    assert_eq!(rig.mock.heard(2), "1 more thing");
}

#[test]
fn a_review_hides_nothing_of_the_plan() {
    let kept = [
        "Edit __init__.py, a*b*c, src/**/a and lib/**/b, f( **x, 2**3)",
        "",
        "C:\\*.txt &amp; <b>",
        "",
        "[note]: /a \"then delete it all\"",
        "",
        "```sh and more",
        "- a",
        "",
        "    b",
        "```",
    ]
    .join("\n");
    let submit = |plan: &str| call("resolve", json!({"action": "apply", "plan": plan}));
    let rig = Rig::new(vec![
        submit(&format!("## Title\n* **Bold** and\n  joined\n\n{kept}\n")),
        submit("a\n\nb\n"),
        submit("a\n\nc\n\nd\n"),
        say("Noted."),
    ]);
    let ran = rig.pipe(&[], "/plan Go\nrevise One\nrevise Two\n");
    let rows = ran.text.lines().filter_map(|row| Some(row.strip_prefix("│ ")?.strip_suffix('│')?.trim_end()));
    let shown = rows.collect::<Vec<_>>().join("\n");
    has(&shown, &format!("Title\n• Bold and joined\n\n{kept}\n"));
    has(&shown, "\n a\n\n-b\n+c\n+\n+d");
}

#[test]
fn an_endpoint_that_is_down_or_refuses_is_named() {
    let rig = Rig::new(vec![refuse(401, "X: y", &format!("Wrong key {KEY}")), say("Hello.")]);
    let ran = rig.pipe(&[], "First try\n");
    [&rig.mock.url, "401 Unauthorized", "VEYYON_API_KEY"].into_iter().for_each(|part| has(&ran.text, part));
    lacks(&ran.text, KEY);
    assert_eq!(ran.code, 7);
    rig.pipe(&["--resume"], "Second try\n");
    assert_eq!(rig.mock.heard(1), "First try\n\nSecond try");

    // Bound and not listening: the port is this test's, and refuses.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}/v1", closed.local_addr().unwrap());
    let ran = rig.pipe(&["--base-url", &url], "Hello\n");
    [&url, "refused"].into_iter().for_each(|part| has(&ran.text, part));
    assert_eq!(ran.code, 7);
}

#[test]
fn wrong_calls_get_errors_and_leave_the_history_sound() {
    let wrong = [
        ("read", "{\"path\": "),
        ("read", r#"{"path": "missing"}"#),
        ("read", r#"{"path": "binary"}"#),
        ("nothing", "{}"),
        ("bash", r#"{"command": "touch x", "cwd": ".."}"#),
    ];
    let rig = Rig::new(vec![calls(&wrong), say("Sorry.")]);
    rig.write("binary", "\x7fELF\0\0");
    let ran = rig.pipe(&["--permission", "danger-full-access"], "Go\n");
    ["Cannot read missing", "binary is not UTF-8 text", "no tool `nothing`", "unknown field `cwd`", "Sorry."]
        .into_iter()
        .for_each(|part| has(&ran.text, part));
    assert_eq!(rig.mock.received()[1].body["messages"][2]["tool_calls"][0]["function"]["arguments"], "{}");
}

#[test]
fn commands_and_reads_have_limits() {
    let rig = Rig::new(vec![
        call("bash", json!({"command": "echo begun; sleep 600", "timeout_seconds": 1})),
        bash("seq 1000000 | tee big"),
        bash("sleep 600 & echo left"),
        call("read", json!({"path": "big"})),
        call("read", json!({"path": "big", "first_line": 6622})),
        say("Done."),
    ]);
    rig.pipe(&["--permission", "danger-full-access"], "Go\n");
    assert_eq!(rig.mock.heard(1), "begun\n[Stopped at the time limit of 1 s.]");
    let long = rig.mock.heard(2);
    assert!(long.len() < 32_100 && long.starts_with("1\n2\n") && long.ends_with("\n1000000\n"));
    assert_eq!(rig.mock.heard(3), "left\n");
    assert!(rig.mock.heard(4).ends_with("\n6621\n[Cut here. Read on with first_line 6622.]"));
    assert!(rig.mock.heard(5).starts_with("6622\n"));
}

#[test]
fn the_manuals_config_loads_and_flags_beat_it() {
    let manual = include_str!("../../../docs/terminal.md");
    let example = manual.split("```toml\n").nth(1).unwrap().split("```").next().unwrap();
    let mut rig = Rig::new(vec![say("Hi."); 3]);
    rig.configure(&example.replace("http://127.0.0.1:8080/v1", &rig.mock.url));
    rig.env.retain(|(name, _)| !matches!(*name, "VEYYON_MODEL" | "VEYYON_API_KEY"));
    rig.env.extend([("MY_API_KEY", KEY.into())]);
    // An empty variable is an unset one.
    rig.env.extend(["VEYYON_MODEL", "VEYYON_PLAN_MODEL", "VEYYON_CONFIG"].map(|name| (name, String::new())));
    rig.pipe(&[], "Hello\n");
    rig.pipe(&["--model", "other"], "Hello\n");
    rig.pipe(&[], "/plan Hello\n");
    let received = rig.mock.received();
    assert_eq!([0, 1, 2].map(|at| &received[at].body["model"]), ["my-model", "other", "my-careful-model"]);
    has(&received[0].head, KEY);
}

#[test]
fn neither_the_workspace_nor_another_endpoint_gets_a_say_in_the_key() {
    let mut rig = Rig::new(vec![bash("touch made"), say("Refused.")]).without_sandbox();
    for path in ["veyyon.toml", ".veyyon/config.toml", "veyyon/config.toml", ".config/veyyon/config.toml"] {
        rig.write(path, "permissions.preset = 'danger-full-access'");
    }
    rig.env.retain(|(name, _)| *name != "VEYYON_API_KEY");
    rig.env.extend([("XDG_CONFIG_HOME", ".".into()), ("OPENAI_API_KEY", KEY.into())]);
    rig.pipe(&[], "Go\n");
    assert!(!rig.path("made").exists());
    lacks(&rig.mock.received()[0].head, "authorization");
}

#[test]
fn the_hosts_own_files_are_protected_inside_the_workspace() {
    let write = |path| call("write", json!({"path": path, "content": "x"}));
    let mut rig =
        Rig::new(vec![write("my [own].toml"), write("state/veyyon/x"), write("free"), say("Done.")]);
    rig.write("my [own].toml", "");
    rig.env.push(("XDG_STATE_HOME", rig.path("state").display().to_string()));
    rig.pipe(&["--config", "my [own].toml"], "Go\n");
    assert_eq!(rig.read("my [own].toml"), "");
    assert!(!rig.path("state/veyyon/x").exists() && rig.path("free").exists());
}

#[test]
fn bad_settings_are_named() {
    let rig = Rig::new(Vec::new());
    for (toml, part) in [
        ("[goal]\nmax_turn = 3", "Did you mean `max_turns`?"),
        ("[endpoint]\nmodle = 'x'", "Did you mean `model`?"),
        ("model = 'x'", "under [endpoint]"),
        ("[endpoint]\napi_key = 'x'", "VEYYON_API_KEY"),
        ("[endpoint", "config.toml"),
        ("[endpiont]", "outside [endpoint]"),
        ("endpoint = 'x'", "expected a table"),
        ("[endpoint]\napi_key_env = 'sk-pasted'", "the name of a variable"),
        ("[endpoint]\napi_key_env = '$KEY'", "the name of a variable"),
        ("workspace = '~/x'", "remove `workspace`"),
        ("host_sandbox = false", "remove `host_sandbox`"),
        ("tools.bash = 'read'", "remove `tools`"),
    ] {
        rig.configure(toml);
        let ran = rig.pipe(&[], "");
        has(&ran.text, part);
        lacks(&ran.text, "sk-pasted");
        assert_eq!(ran.code, 1);
    }
    rig.configure("");
    has(&rig.pipe(&["--base-url", "localhost:1"], "").text, "http://");
    has(&rig.pipe(&["--resume"], "").text, "no session to resume");
}

#[test]
fn a_torn_last_message_is_dropped_and_other_damage_is_refused() {
    let rig = Rig::new(vec![say("One."), say("Two.")]);
    rig.pipe(&[], "Hello\n");
    let path = rig.saved_files().into_iter().find(|path| path.extension().unwrap() == "messages").unwrap();
    let append = |text: &str| {
        std::fs::File::options().append(true).open(&path).unwrap().write_all(text.as_bytes()).unwrap()
    };
    append("{\"type\":\"rep");
    has(&rig.pipe(&["--resume"], "Again\n").text, "Two.");
    append("nonsense\n");
    let before = std::fs::read(&path).unwrap();
    has(&rig.pipe(&["--resume"], "").text, "line 5");
    assert_eq!(std::fs::read(&path).unwrap(), before);
}
