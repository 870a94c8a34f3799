//! Prints each scenario's exact transcript on a line, for Python, C and Swift to replay.

use veyyon_tests::scenario;

fn main() {
    for scenario in scenario::all() {
        println!("{}", scenario::run(&scenario).unwrap_or_else(|fault| panic!("{fault}")));
    }
}
