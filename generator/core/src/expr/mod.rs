//! The expression language: Rust's syntax, over axes and `let` values.

mod ast;
mod value;

pub use ast::*;
pub use value::Value;
