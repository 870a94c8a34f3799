//! Runs the files in `tests/scenarios`, and records exact transcripts for the other languages to replay.

use std::path::Path;

use serde_json::{Map, Value, from_value, json};
use veyyon_platform::{Config, Error, LoadedConfig, Session, load};

use crate::pattern::{Variables, effect_matches, matches, substitute};

/// The fields of inputs, in the order in which a step may give them as a list.
const POSITIONS: &[(&str, &[&str])] = &[
    ("user_input", &["text"]),
    ("user_message", &["text"]),
    ("set_goal", &["objective", "token_budget", "checks"]),
    ("turn_started", &["turn"]),
    ("tokens_used", &["usage", "response_id"]),
    ("tool_requested", &["call_id", "name", "args", "agent"]),
    ("tool_finished", &["call_id", "ok", "output"]),
    ("turn_ended", &["turn", "outcome", "retry_at_ms"]),
    ("answer", &["request_id", "option", "text"]),
];
const EXPECTATIONS: &[&str] = &["at", "effects", "error", "result"];

/// Every scenario, named after its file.
pub fn all() -> Vec<Value> {
    let folder = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("scenarios")).unwrap();
    let mut files: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    files.sort();
    let mut all = Vec::new();
    for file in files {
        let name = file.file_stem().unwrap().to_string_lossy().into_owned();
        let scenarios: Vec<Value> = serde_json::from_slice(&std::fs::read(&file).unwrap())
            .unwrap_or_else(|error| panic!("{name}: {error}"));
        for mut scenario in scenarios {
            scenario["name"] = format!("{name}: {}", scenario["name"].as_str().unwrap()).into();
            all.push(scenario);
        }
    }
    all
}

/// Checks a scenario's expectations, and gives its transcript.
pub fn run(scenario: &Value) -> Result<Value, String> {
    let mut config = json!({
        "workspace": "/w", "home": "/home/u", "resolve_links": false, "case_insensitive": false,
        "tools": {"bash": "shell", "read": "read", "write": "write", "fetch": "network", "task": "delegate"},
    });
    config.as_object_mut().unwrap().extend(scenario["config"].as_object().cloned().unwrap_or_default());
    let loaded =
        Config::read(&config).and_then(load).map_err(|error| format!("{}: {error}", scenario["name"]))?;
    let mut player = Player {
        session: Session::new(&loaded),
        loaded,
        now_ms: 1000,
        variables: Variables::new(),
        transcript: vec![],
    };
    player.play_all(&scenario["steps"]).map_err(|fault| format!("{}\n{fault}", scenario["name"]))?;
    Ok(json!({"name": scenario["name"], "config": config, "steps": player.transcript}))
}

struct Player {
    loaded: LoadedConfig,
    session: Session,
    now_ms: u64,
    variables: Variables,
    transcript: Vec<Value>,
}

impl Player {
    fn play_all(&mut self, steps: &Value) -> Result<(), String> {
        for step in steps.as_array().ok_or("no steps")? {
            match step["repeat"].as_u64() {
                Some(times) => (1..=times).try_for_each(|round| {
                    self.variables.insert("i".into(), round.into());
                    self.play_all(&step["steps"]).map_err(|fault| format!("  round {round}\n{fault}"))
                })?,
                None => self
                    .play(&substitute(step, &self.variables))
                    .map_err(|actual| format!("  step {step}\n  gave {actual}"))?,
            }
        }
        Ok(())
    }

    fn play(&mut self, step: &Value) -> Result<(), Value> {
        let mut operations =
            step.as_object().unwrap().iter().filter(|(key, _)| !EXPECTATIONS.contains(&key.as_str()));
        let (Some((name, given)), None) = (operations.next(), operations.next()) else {
            return Err("not one operation".into());
        };
        self.now_ms = step["at"].as_u64().unwrap_or(self.now_ms);
        let (mut record, pattern) = match name.as_str() {
            "view" => (json!({"result": self.session.view()}), given),
            "context" => (json!({"result": self.session.context()}), given),
            "tools" => {
                let tools = self.session.tools();
                let names = json!(tools.iter().map(|tool| &tool.name).collect::<Vec<_>>());
                self.transcript.push(json!({"op": "tools", "result": tools}));
                return if names == *given { Ok(()) } else { Err(names) };
            }
            "check" => {
                let (tool, args, agent) =
                    (given[0].as_str().unwrap(), given[1].to_string(), given[2].as_str());
                let result = self.session.check(tool, &args, agent);
                (json!({"name": tool, "args": args, "agent": agent, "result": result}), &step["result"])
            }
            "assemble" => {
                let slots = from_value(given[0].clone()).unwrap();
                let result = self.session.assemble(slots, given[1].as_u64());
                (json!({"slots": slots, "window": given[1], "result": result}), &step["result"])
            }
            "restore" => {
                self.session = Session::restore(&self.session.snapshot(), &self.loaded).unwrap();
                self.transcript.push(json!({"op": "restore"}));
                return Ok(());
            }
            "ran" => {
                self.play(&json!({"tool_requested": [given[0], given[1], given[2], given[4]], "effects": ["run_tool"]}))?;
                return self.apply(input("tool_finished", &json!([given[0], true, given[3]])), step);
            }
            "started" => {
                self.apply(input("user_input", given), &json!({"effects": "any"}))?;
                return self.apply(input("turn_started", &self.variables["turn"]), step);
            }
            _ => return self.apply(input(name, given), step),
        };
        record["op"] = name.as_str().into();
        let result = record["result"].clone();
        self.transcript.push(record);
        if matches(pattern, &result, &mut self.variables) { Ok(()) } else { Err(result) }
    }

    fn apply(&mut self, input: Value, step: &Value) -> Result<(), Value> {
        let input: veyyon_platform::Input = from_value(input).map_err(|error| error.to_string())?;
        let mut record = json!({"op": "apply", "now_ms": self.now_ms, "input": input});
        let before = self.session.snapshot();
        let twin = Session::restore(&before, &self.loaded).map_err(|error| error.to_string())?;
        let outcome = self.session.apply(Some(self.now_ms), input.clone());
        if twin.apply(Some(self.now_ms), input) != outcome || twin.snapshot() != self.session.snapshot() {
            return Err("a restored session decided otherwise".into());
        }
        let is_expected = match outcome {
            Err(error) => {
                record["error"] = error_name(&error).into();
                step["error"] == record["error"] && self.session.snapshot() == before
            }
            Ok(effects) => {
                record["effects"] = json!(effects);
                step["error"].is_null()
                    && self.effects_match(&step["effects"], record["effects"].as_array().unwrap())
            }
        };
        let actual = json!([record.get("error"), record.get("effects")]);
        self.transcript.push(record);
        if let Some(file) = self.session.view().plan_file {
            self.variables.insert("plan_file".into(), file.into());
        }
        if is_expected { Ok(()) } else { Err(actual) }
    }

    fn effects_match(&mut self, patterns: &Value, effects: &[Value]) -> bool {
        for effect in effects {
            let (name, value) = match effect["type"].as_str().unwrap() {
                "start_turn" => ("turn", &effect["turn"]),
                "ask" => ("request", &effect["request"]["id"]),
                "perform" => ("perform", &effect["call_id"]),
                _ => continue,
            };
            self.variables.insert(name.into(), value.clone());
        }
        let wanted = patterns.as_array().map(Vec::as_slice).unwrap_or_default();
        patterns == "any"
            || (wanted.len() == effects.len()
                && wanted
                    .iter()
                    .zip(effects)
                    .all(|(pattern, effect)| effect_matches(pattern, effect, &mut self.variables)))
    }
}

fn input(name: &str, given: &Value) -> Value {
    let fields = POSITIONS.iter().find(|(known, _)| *known == name).map_or(&[][..], |(_, fields)| fields);
    let mut input: Map<String, Value> = match given {
        Value::Object(named) => named.clone(),
        Value::Array(items) => {
            fields.iter().map(|field| field.to_string()).zip(items.iter().cloned()).collect()
        }
        only => Map::from_iter([(fields[0].to_string(), only.clone())]),
    };
    input.insert("type".into(), name.into());
    input.into()
}

fn error_name(error: &Error) -> &'static str {
    match error {
        Error::Config { .. } => "config",
        Error::Input { .. } => "input",
        Error::UnknownId { .. } => "unknown_id",
        Error::Limit { .. } => "limit",
        Error::Snapshot { .. } => "snapshot",
        Error::NewerVersion { .. } => "newer_version",
        Error::Storage { .. } => "storage",
        Error::Locked { .. } => "locked",
    }
}
