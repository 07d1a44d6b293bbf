//! Translates a `#[library]` module into the tree that a YAML spec gives, for the same reader.
//!
//! A macro cannot link, and sees `#[cfg]` unevaluated. So build.rs plans and compiles each module
//! (`file`) and leaves a `Record`, by which the macro finds the bindings (`expansion`).
//!
//! This crate serves the `kernsmith` crate, macros and command, and changes without notice.

mod arguments;
mod attribute_syntax;
mod cfg;
mod conform;
mod declaration;
pub mod editor;
pub mod expansion;
mod family_function;
mod file;
mod items;
mod library;
mod module;
mod preview;
mod record;
mod scalar_writer;
mod signature;
#[cfg(test)]
mod tests;
mod tokens;

pub use cfg::{CfgOption, CfgOptions};
pub use file::{Library, read, read_file};
pub use record::{Package, Record};
