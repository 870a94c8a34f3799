//! What the tests and benchmarks share.

mod pattern;
pub mod scenario;
pub mod simulation;
pub mod workload;
