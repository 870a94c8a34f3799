//! Scores plan mode on real commands: `gate_score <folder> [--list]`. With `--list`, prints every verdict.

use serde_json::json;
use veyyon_platform::Decision;
use veyyon_tests::commands::{planning, samples};

fn main() {
    let session = planning(json!({}));
    let lists = std::env::args().any(|argument| argument == "--list");
    let mut counts = std::collections::BTreeMap::<String, [usize; 3]>::new();
    for sample in samples("labelled.jsonl").into_iter().chain(samples("unlabelled.jsonl")) {
        let (label, verdict) =
            (sample.label.unwrap_or("unlabelled".into()), session.check_command(&sample.command));
        if lists {
            println!("{}", json!([label, verdict.decision, verdict.reason, sample.command]));
        }
        counts.entry(label).or_default()[verdict.decision as usize] += 1;
    }
    for (label, [allow, ask, deny]) in &counts {
        let share = 100.0 * *allow as f64 / (allow + ask + deny) as f64;
        eprintln!("{label}: {allow} allowed ({share:.1}%), {ask} ask, {deny} denied");
    }
    assert_eq!(counts["mutate"][Decision::Allow as usize], 0, "a command that mutates was allowed");
}
