//! The generated sources, run on the host against a fake CUDA runtime; and `verify` and `bench`.

mod answers;
mod bounds;
mod commands;
#[path = "../common/mod.rs"]
mod common;
mod convs;
mod devices;
mod errors;
mod host;
mod reference;
mod scans;
mod suite;
mod support;
mod usage;
