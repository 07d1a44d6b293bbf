//! `kernsmith audit`, on what nvcc compiles and on crafted files.

mod contents;
mod fixtures;
mod inputs;
mod outputs;
mod packages;
mod peers;
mod views;
mod waste;
mod what_if;
