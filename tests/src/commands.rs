//! Sessions and samples for testing the gate.

use serde::Deserialize;
use serde_json::{Value, json};
use veyyon_platform::{Config, Input, Session, load};

/// A session in `/w` with one tool of each kind. `extra` replaces top-level keys of its config.
pub fn session(extra: Value) -> Session {
    Session::new(&load(config(extra)).unwrap())
}

pub fn config(extra: Value) -> Config {
    let mut config = json!({
        "workspace": "/w",
        "home": "/home/u",
        "resolve_links": false,
        "tools": {"bash": "shell", "read": "read", "write": "write", "fetch": "network", "task": "delegate"},
    });
    config.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    Config::read(config).unwrap()
}

/// The same, in plan mode.
pub fn planning(extra: Value) -> Session {
    let session = session(extra);
    session.apply(Some(0), Input::TogglePlan {}).unwrap();
    session
}

#[derive(Deserialize)]
pub struct Sample {
    pub command: String,
    /// `read`, `mutate` or `unsure`.
    pub label: Option<String>,
}

/// One JSON Lines file of the folder that the program's first argument names. Its commands are only judged.
pub fn samples(file: &str) -> Vec<Sample> {
    let folder = std::env::args().nth(1).unwrap_or_default();
    let Ok(text) = std::fs::read_to_string(format!("{folder}/{file}")) else {
        eprintln!("{file} is absent: give the folder of labelled.jsonl and unlabelled.jsonl as the argument");
        std::process::exit(2);
    };
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
