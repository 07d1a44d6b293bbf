//! `kernsmith audit`, on what nvcc compiles and on crafted files.

#[path = "../common/mod.rs"]
mod common;
mod contents;
mod cuobjdump;
mod fixtures;
mod inputs;
mod outputs;
mod packages;
mod peers;
mod pip;
mod views;
mod waste;
mod what_if;
