//! Times each feature through Rust. Prints `name<TAB>nanoseconds`, each the median of many batches.
//! Usage: bench [NAME]

use std::hint::black_box;
use std::time::Instant;

use veyyon_platform::Session;
use veyyon_tests::workload::{config, run_turns, say, turn_inputs};

const BATCHES: usize = 101;
const COMMAND: &str = "git log --oneline -20 | head -5";

fn is_wanted(name: &str) -> bool {
    std::env::args().nth(1).is_none_or(|only| only == name)
}

/// `prepare` makes one operation's input, outside the timing.
fn time<I, O>(name: &str, batch: usize, mut prepare: impl FnMut() -> I, mut work: impl FnMut(I) -> O) {
    if !is_wanted(name) {
        return;
    }
    let mut times: Vec<u128> = (0..BATCHES)
        .map(|_| {
            let inputs: Vec<I> = (0..batch).map(|_| prepare()).collect();
            let start = Instant::now();
            inputs.into_iter().for_each(|input| drop(black_box(work(input))));
            start.elapsed().as_nanos() / batch as u128
        })
        .collect();
    times.sort_unstable();
    println!("{name}\t{}", times[BATCHES / 2]);
}

fn with_goal(session: Session, turns: u64) -> Session {
    say(&session, "/goal set Make the tests pass");
    run_turns(&session, turns);
    session
}

fn time_turns(name: &str, session: &Session, batch: usize, output: &str) {
    let mut turns = session.view().turn.unwrap().id..;
    time(
        name,
        batch,
        || turn_inputs(turns.next().unwrap(), output),
        |inputs| {
            inputs.into_iter().for_each(|input| drop(black_box(session.apply(None, input).unwrap())));
        },
    );
}

fn main() {
    let (loaded, small_output) = (config(), "x".repeat(200));
    time_turns("turn", &with_goal(Session::new(&loaded), 0), 50, &small_output);
    time_turns("turn_large", &with_goal(Session::new(&loaded), 0), 2, &"x".repeat(100_000));

    let session = with_goal(Session::new(&loaded), 1000);
    for (name, batch, command) in
        [("verdict", 200, COMMAND.to_owned()), ("verdict_large", 2, [COMMAND; 200].join(" && "))]
    {
        let args = serde_json::json!({"command": command}).to_string();
        time(name, batch, || (), |()| session.check("bash", &args, None));
    }
    let snapshot = session.snapshot();
    time("context", 200, || (), |()| session.context());
    time("snapshot", 10, || (), |()| session.snapshot());
    time("restore", 10, || (), |()| Session::restore(&snapshot, &loaded).unwrap());
    time("new", 10, || (), |()| Session::new(&config()));

    if !is_wanted("turn_stored") && !is_wanted("open") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("session.jsonl");
    let stored = with_goal(Session::open(&path, &loaded).unwrap(), 1000);
    time_turns("turn_stored", &stored, 2, &small_output);
    stored.close();
    time("open", 1, || (), |()| Session::open(&path, &loaded).unwrap());
}
