//! Bounds on a spec, checked before the work that they bound.

pub const SPEC_BYTES: usize = 4 << 20;
/// Levels of YAML maps and lists.
pub const NESTING: usize = 32;
/// YAML values, with every alias counted as its expansion.
pub const NODES: usize = 1_000_000;
pub const EXPRESSION_BYTES: usize = 16 << 10;
pub const EXPRESSION_TOKENS: usize = 1024;
pub const EXPRESSION_NESTING: usize = 64;
/// Rows of all matrices together, before `where`.
pub const ROWS: u64 = 250_000;
/// Axes in one map of a matrix.
pub const AXES: usize = 64;
