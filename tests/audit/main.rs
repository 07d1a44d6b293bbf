//! `kernsmith audit`, on what nvcc compiles and on crafted files.

#[path = "../common/mod.rs"]
mod common;
mod fixtures;
mod inputs;
mod outputs;
