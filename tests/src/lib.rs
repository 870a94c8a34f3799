//! What the tests and benchmarks share.

pub mod commands;
mod pattern;
pub mod scenario;
pub mod simulation;
pub mod workload;
