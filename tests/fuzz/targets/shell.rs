//! A shell command. It is never run. What a grant was shown for, it must allow.
#![no_main]

#[allow(dead_code)]
mod common;

use std::sync::LazyLock;

use serde_json::json;
use veyyon_platform::{Decision, Effect, Input, LoadedConfig, Session};

static CONFIG: LazyLock<LoadedConfig> = LazyLock::new(|| {
    common::config(json!({"allow": ["Bash(make *)"], "ask": ["Bash(git push *)"], "deny": ["Bash(curl *)", "Edit(keep/**)"]})).unwrap()
});

libfuzzer_sys::fuzz_target!(|command: &str| {
    let (session, args) = (Session::new(&CONFIG), json!({"command": command}).to_string());
    let call =
        Input::ToolRequested { call_id: "c".into(), name: "bash".into(), args: args.clone(), agent: None };
    if let Some(Effect::Ask { request }) = session.apply(Some(0), call).unwrap().pop()
        && request.options.iter().any(|option| option.id == "allow_session")
    {
        session
            .apply(
                Some(0),
                Input::Answer { request_id: request.id, option: "allow_session".into(), text: None },
            )
            .unwrap();
        assert_eq!(session.check("bash", &args, None).decision, Decision::Allow);
    }
    common::say(&session, "/plan");
    session.check("bash", &args, None);
});
