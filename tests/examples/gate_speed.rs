//! Times verdicts and a goal turn against a tree-sitter-bash parse alone, in one run: `gate_speed <folder>`.

use std::hint::black_box;
use std::time::Instant;

use serde_json::{Value, json};
use veyyon_platform::Session;
use veyyon_tests::commands::{planning, samples, session};
use veyyon_tests::workload::{self, run_turns, say, turn_inputs};

fn nanoseconds<T>(mut work: impl FnMut() -> T) -> f64 {
    let start = Instant::now();
    black_box(work());
    start.elapsed().as_nanos() as f64
}

/// In processor time, since longer work is interrupted on a busy machine.
fn best<T>(rounds: usize, mut work: impl FnMut() -> T) -> f64 {
    let round = |_| {
        let start = cpu_time::ThreadTime::now();
        black_box(work());
        start.elapsed().as_nanos() as f64
    };
    (0..rounds).map(round).fold(f64::MAX, f64::min)
}

/// Rules of every kind in each list, many of them on the programs that the sample uses most.
fn with_rules(count: usize) -> Value {
    let rule = |n: usize| match n % 7 {
        0 => format!("Bash(git task{n} *)"),
        1 => format!("Bash(tool{n}:*)"),
        2 => format!("Bash(go run ./cmd/job{n})"),
        3 => format!("Read(private{n}/**)"),
        4 => format!("Read(*.ext{n})"),
        5 => format!("Edit(gen{n}/**)"),
        _ => format!("mcp__server{n}__*"),
    };
    let list = |first: usize| (first..count).step_by(3).map(rule).collect::<Vec<_>>();
    json!({"permissions": {"allow": list(0), "ask": list(1), "deny": list(2)}})
}

/// The median time of a goal turn, whose inputs are made beforehand.
fn goal_turn() -> f64 {
    let session = Session::new(&workload::config());
    say(&session, "/goal set Make the tests pass");
    run_turns(&session, 1000);
    let time = |turn| {
        let mut inputs = turn_inputs(turn, &"x".repeat(200));
        nanoseconds(|| inputs.drain(..).for_each(|input| drop(session.apply(None, input).unwrap())))
    };
    let mut times: Vec<f64> = (1001..2002).map(time).collect();
    times.sort_by(f64::total_cmp);
    times[500]
}

fn main() {
    let mut peer = tree_sitter::Parser::new();
    peer.set_language(&tree_sitter_bash::LANGUAGE.into()).unwrap();
    let gates = [planning(json!({})), session(json!({})), session(with_rules(10)), session(with_rules(1000))];
    for file in ["labelled.jsonl", "unlabelled.jsonl"] {
        let samples = samples(file);
        // Whole passes take turns, so that no command is timed twice in a row.
        let mut times = vec![vec![f64::MAX; samples.len()]; gates.len() + 1];
        let mut turn = f64::MAX;
        for _ in 0..9 {
            turn = turn.min(goal_turn());
            for (which, times) in times.iter_mut().enumerate() {
                for (time, sample) in times.iter_mut().zip(&samples) {
                    *time = time.min(match gates.get(which) {
                        Some(gate) => nanoseconds(|| gate.check_command(&sample.command)),
                        None => nanoseconds(|| peer.parse(&sample.command, None)),
                    });
                }
            }
        }
        times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
        let [plan, normal, ten, thousand, parse] =
            std::array::from_fn(|which| times[which][samples.len() / 2]);
        println!("{file}, medians:");
        println!("  tree-sitter-bash parse {parse:.0} ns");
        println!("  verdict in plan mode {plan:.0} ns, {:.1} times as fast", parse / plan);
        println!("  verdict in normal mode {normal:.0} ns, {:.1} times as fast", parse / normal);
        println!("  with 10 rules {ten:.0} ns, with 1,000 {thousand:.0} ns, ratio {:.2}", thousand / ten);
        println!("  a goal turn {turn:.0} ns, {:.2} of the parse", turn / parse);
    }
    std::thread::scope(|scope| {
        std::thread::Builder::new()
            .stack_size(256 * 1024)
            .spawn_scoped(scope, || extremes(&gates[2]))
            .unwrap();
    });
}

fn extremes(gate: &Session) {
    let time = |command: &str| best(5, || gate.check_command(command));
    println!("ten times the length (12 KB to 120 KB) costs, on a 256 KiB stack:");
    for (start, unit) in [
        ("ls", " && git log -3 | head"),
        ("cat", " src/a.rs"),
        ("ls", "; x=$(cat a); cd b"),
        ("ls", "\nif true; then ls; fi"),
        ("ls", " && echo $(ls)"),
        ("echo ", "\"$(ls)\""),
        ("echo ", "${a}"),
        ("cat <<E\n", "some $text\n"),
        ("echo $(ls) ", "{"),
        ("cat ", "a/../"),
    ] {
        let sized = |bytes: usize| format!("{start}{}", unit.repeat(bytes / unit.len()));
        let (short, long) = (time(&sized(12_000)), time(&sized(120_000)));
        println!("  {:.1} times ({:.1} ms) for {unit:?}", long / short, long / 1e6);
    }
    println!("past the limits:");
    println!("  {:.2} ms for 16 MB", time(&"ls; ".repeat(4_000_000)) / 1e6);
    for (open, close) in [
        ("$(", ")"),
        ("( ", " )"),
        ("{ ", "; }"),
        ("\"$(", ")\""),
        ("${a:-", "}"),
        ("$((", "))"),
        ("<(", ")"),
        ("if ", "; then :; fi"),
        ("env ", ""),
        ("eval ", ""),
        ("$(", ""),
    ] {
        let nested = |depth: usize| time(&format!("{}ls{}", open.repeat(depth), close.repeat(depth)));
        let worst =
            [33, 100, 1000, 120_000 / (open.len() + close.len())].map(nested).into_iter().fold(0.0, f64::max);
        let at_limit = gate.check_command(&format!("{}ls{}", open.repeat(32), close.repeat(32))).decision;
        println!("  {:.2} ms at worst for nested {open:?} (32 deep: {at_limit})", worst / 1e6);
    }
}
