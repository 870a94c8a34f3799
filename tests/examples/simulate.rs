//! A long simulation. Usage: simulate [STEPS] [FIRST_SEED]

use std::process::ExitCode;

const STEPS_PER_SESSION: u64 = 2000;

fn main() -> ExitCode {
    let number =
        |at, default| std::env::args().nth(at).map_or(default, |text| text.parse().expect("a number"));
    let (sessions, first_seed) = (number(1, 10_000_000u64).div_ceil(STEPS_PER_SESSION), number(2, 0));
    for seed in first_seed..first_seed + sessions {
        if let Err(violation) = veyyon_tests::simulation::run(seed, STEPS_PER_SESSION) {
            println!("seed {seed}: {violation}");
            return ExitCode::FAILURE;
        }
    }
    println!("{} steps in {sessions} sessions broke no invariant", sessions * STEPS_PER_SESSION);
    ExitCode::SUCCESS
}
