//! The macro's front end: Rust source to the tree that YAML gives, for the same reader.
//!
//! A macro cannot link, and sees `#[cfg]` unevaluated. So build.rs plans and compiles each module
//! (`file`) and leaves a `Record`, by which the macro finds the bindings (`expansion`).

mod arguments;
mod cfg;
mod conform;
mod declaration;
pub mod expansion;
mod file;
mod function;
mod items;
mod library;
mod module;
mod preview;
mod record;
mod remedies;
#[cfg(test)]
mod tests;
mod text;
mod tokens;
mod tree;

pub(crate) use file::{Library, read_file};
pub(crate) use record::{Package, Record};
