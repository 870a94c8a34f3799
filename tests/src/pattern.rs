//! The patterns in scenario files. `tests/README.md` describes them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

pub type Variables = BTreeMap<String, Value>;

/// Replaces each `$name`. A string that is only a variable takes its type too.
pub fn substitute(value: &Value, variables: &Variables) -> Value {
    match value {
        Value::String(text) => match text.strip_prefix('$').and_then(|name| variables.get(name)) {
            Some(whole) => whole.clone(),
            None => Value::String(variables.iter().rev().fold(text.clone(), |text, (name, value)| {
                text.replace(
                    &format!("${name}"),
                    &value.as_str().map_or_else(|| value.to_string(), String::from),
                )
            })),
        },
        Value::Array(items) => items.iter().map(|item| substitute(item, variables)).collect(),
        Value::Object(fields) => match (fields.get("text"), fields.get("times").and_then(Value::as_u64)) {
            (Some(Value::String(text)), Some(times)) => text.repeat(times as usize).into(),
            _ => fields.iter().map(|(key, value)| (key.clone(), substitute(value, variables))).collect(),
        },
        other => other.clone(),
    }
}

pub fn matches(pattern: &Value, actual: &Value, variables: &mut Variables) -> bool {
    match (pattern, actual) {
        (Value::String(pattern), _) if pattern.starts_with('>') => {
            variables.insert(pattern[1..].into(), actual.clone());
            true
        }
        (Value::String(pattern), _) if pattern.starts_with('~') || pattern.starts_with("!~") => {
            let text = all_text(actual);
            pattern.split(" & ").all(|part| match part.strip_prefix("!~") {
                Some(unwanted) => !text.contains(unwanted),
                None => text.contains(part.strip_prefix('~').expect("each part starts with ~ or !~")),
            })
        }
        (Value::Array(patterns), Value::Array(items)) => {
            patterns.len() == items.len()
                && patterns.iter().zip(items).all(|(it, item)| matches(it, item, variables))
        }
        (Value::Object(patterns), Value::Object(fields)) => patterns
            .iter()
            .all(|(key, it)| fields.get(key).is_some_and(|field| matches(it, field, variables))),
        _ => pattern == actual,
    }
}

/// An effect's pattern may be a string: its type, then optionally a text pattern for the whole effect.
pub fn effect_matches(pattern: &Value, effect: &Value, variables: &mut Variables) -> bool {
    let Value::String(short) = pattern else { return matches(pattern, effect, variables) };
    let (name, text) = short.split_once(' ').unwrap_or((short, "~"));
    let kind = match name {
        "tool_result" | "tool_error" => json!({"type": "tool_result", "is_error": name == "tool_error"}),
        _ => json!({"type": name}),
    };
    matches(&kind, effect, variables) && matches(&text.into(), effect, variables)
}

fn all_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(all_text).collect::<Vec<_>>().join("\n"),
        Value::Object(fields) => fields.values().map(all_text).collect::<Vec<_>>().join("\n"),
        other => other.to_string(),
    }
}
