//! Bounds on a spec, checked before the work that they bound.

pub const SPEC_BYTES: usize = 1 << 20;
/// Levels of YAML maps and lists.
pub const NESTING: usize = 32;
/// YAML values, with every alias counted as its expansion.
pub const NODES: usize = 250_000;
pub const EXPRESSION_BYTES: usize = 16 << 10;
pub const EXPRESSION_TOKENS: usize = 1024;
pub const EXPRESSION_NESTING: usize = 64;
/// Rows of all matrices together, before `where`.
pub const ROWS: u64 = 250_000;
/// Of all row files together, each counted for every kernel that reads it.
pub const ROW_FILE_BYTES: usize = 32 << 20;
/// Their cells, counted likewise.
pub const ROW_VALUES: usize = 1_500_000;
/// Axes in one map of a matrix, or columns in a row file.
pub const AXES: usize = 64;
/// Bytes of expression evaluated to count the rows, which dependent axes multiply.
pub const COUNTING_BYTES: usize = 8 << 20;
/// Of a usage or a tuning file that does not start as Kernsmith starts one. Its own have no limit.
pub const FOREIGN_FILE_BYTES: usize = 256 << 20;
