//! Runs a program for `kernsmith record`, and holds the agent that the driver loads into it.
//!
//! The agent's source is also a module here, so that `slim` and `audit` identify files and modules
//! by the very code that recorded them.
//!
//! This crate serves the `kernsmith` command, and changes without notice.

mod agent;
mod run;
mod signals;

pub use agent::{VERSION, identity};
pub use run::{Setup, exit_like, obstacle, run};

/// The agent, as a shared library.
pub const AGENT: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/agent.so"));
