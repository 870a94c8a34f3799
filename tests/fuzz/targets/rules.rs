//! A rule, then on the next line a command or a path. Whatever an allow rule matches, the same deny rule must.
#![no_main]

#[allow(dead_code)]
mod common;

use serde_json::json;
use veyyon_platform::{Decision, Session};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (rule, subject) = text.split_once('\n').unwrap_or((text, ""));
    let Ok(allowing) = common::config(json!({"allow": [rule]})) else { return };
    let Ok(denying) = common::config(json!({"allow": [rule], "deny": [rule]})) else { return };
    for (tool, key) in
        [("bash", "command"), ("read", "path"), ("write", "path"), ("fetch", "url"), ("mcp__a__b", "x")]
    {
        let args = json!({key: subject}).to_string();
        let [allowed, denied] =
            [&allowing, &denying].map(|config| Session::new(config).check(tool, &args, None));
        if allowed.decision == Decision::Allow && allowed.rule.is_some() {
            assert_eq!(denied.decision, Decision::Deny, "{tool}: {allowed:?}");
        }
    }
});
