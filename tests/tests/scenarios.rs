use std::collections::BTreeSet;

use serde_json::{Value, json};
use veyyon_platform::{Action, Effect, Input};
use veyyon_tests::scenario;

#[test]
fn every_scenario_holds() {
    let faults: Vec<String> = scenario::all().iter().filter_map(|it| scenario::run(it).err()).collect();
    assert!(faults.is_empty(), "{} scenarios failed:\n\n{}", faults.len(), faults.join("\n\n"));
}

#[test]
fn scenarios_cover_every_input_effect_and_action() {
    let transcripts: Vec<Value> = scenario::all().iter().filter_map(|it| scenario::run(it).ok()).collect();
    let steps = || transcripts.iter().flat_map(|it| it["steps"].as_array().unwrap());
    let effects = || steps().filter_map(|step| step["effects"].as_array()).flatten();
    assert_eq!(types(steps().map(|step| &step["input"])), variants::<Input>());
    assert_eq!(types(effects()), variants::<Effect>());
    assert_eq!(types(effects().map(|effect| &effect["action"])), variants::<Action>());
}

fn types<'a>(values: impl Iterator<Item = &'a Value>) -> BTreeSet<String> {
    values.filter_map(|value| value["type"].as_str()).map(String::from).collect()
}

/// serde lists an enum's variants when it refuses an unknown one.
fn variants<T: serde::de::DeserializeOwned + std::fmt::Debug>() -> BTreeSet<String> {
    let refusal = serde_json::from_value::<T>(json!({"type": "?"})).unwrap_err().to_string();
    refusal.split('`').skip(3).step_by(2).map(String::from).collect()
}
