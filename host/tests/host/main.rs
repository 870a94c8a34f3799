//! The real binary, against a model server on the loopback interface.

mod headless;
mod mock;
mod piped;
mod rig;
mod sandbox;
mod terminal;
