//! Parses and evaluates a spec's expressions, which use Rust's syntax over axes and `let` values.

mod ast;
mod common_mistakes;
pub(crate) mod cpp;
pub mod eval;
pub mod functions;
mod lower;
pub mod names;
pub mod operators;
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

type Result<T, E = crate::diagnostic::Diagnostic> = std::result::Result<T, E>;
