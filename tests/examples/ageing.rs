//! Compares a stored session at 10,000 and at 100,000 turns, and weighs idle sessions. Linux only.

use std::path::Path;
use std::time::{Duration, Instant};

use veyyon_platform::Session;
use veyyon_tests::workload::{config, run_turns, say};

const IDLE_SESSIONS: u64 = 100_000;
/// Enough to span several rewrites of the file, so that every size which it passes through is sampled.
const SAMPLES: usize = 300;

fn resident_bytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<u64>().unwrap() * 1024
}

fn aged(path: &Path, turns: u64) -> (Session, u64) {
    let session = Session::open(path, &config()).unwrap();
    say(&session, "/goal set Make the tests pass");
    run_turns(&session, turns);
    (session, resident_bytes())
}

fn timed<T>(times: &mut Vec<Duration>, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    times.push(start.elapsed());
    result
}

fn main() {
    let (folder, loaded) = (tempfile::tempdir().unwrap(), config());
    let paths = ["young", "old"].map(|name| folder.path().join(name));
    let (young, young_memory) = aged(&paths[0], 10_000);
    let young_snapshot = young.snapshot().len();
    drop(young);
    let (old, old_memory) = aged(&paths[1], 100_000);
    let old_snapshot = old.snapshot().len();
    drop(old);

    let (mut opens, mut turns) = ([vec![], vec![]], [vec![], vec![]]);
    for _ in 0..SAMPLES {
        for (at, path) in paths.iter().enumerate() {
            let session = timed(&mut opens[at], || Session::open(path, &loaded).unwrap());
            say(&session, "/goal resume");
            timed(&mut turns[at], || run_turns(&session, 1));
        }
    }
    let median_micros = |mut times: Vec<Duration>| {
        times.sort();
        times[SAMPLES / 2].as_micros() as u64
    };
    println!("| | 10,000 turns | 100,000 turns | ratio |\n|---|---|---|---|");
    for (name, [young, old]) in [
        ("snapshot, bytes", [young_snapshot as u64, old_snapshot as u64]),
        ("process memory, KiB", [young_memory >> 10, old_memory >> 10]),
        ("a stored turn, µs", turns.map(median_micros)),
        ("open, µs", opens.map(median_micros)),
    ] {
        println!("| {name} | {young} | {old} | {:.2} |", old as f64 / young as f64);
    }

    for (name, turns) in [("new", None), ("with a goal, after one turn", Some(1))] {
        let before = resident_bytes();
        let make = |_| {
            let session = Session::new(&loaded);
            if let Some(turns) = turns {
                say(&session, "/goal set Make the tests pass");
                run_turns(&session, turns);
            }
            session
        };
        let sessions: Vec<Session> = (0..IDLE_SESSIONS).map(make).collect();
        println!("idle session, {name}: {} bytes", (resident_bytes() - before) / IDLE_SESSIONS);
        // Freed memory would be reused by the next round, and hide its cost.
        std::mem::forget(sessions);
    }
}
