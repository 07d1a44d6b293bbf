//! The expression language: Rust's syntax, over axes and `let` values.

mod ast;
mod cpp;
pub(crate) mod eval;
pub(crate) mod functions;
mod habits;
mod lower;
pub(crate) mod names;
pub(crate) mod operators;
mod parse;
pub mod runtime;
#[cfg(test)]
mod tests;
mod text;
mod value;

pub use ast::*;
pub use eval::eval;
pub use names::Scope;
pub use parse::{parse, parse_template};
pub use text::print_cpp;
pub use value::Value;
