//! Sets the limits on a spec. Each is checked before the work that it bounds.

pub const SPEC_BYTES: usize = 1 << 20;
/// YAML maps and lists may nest this many levels deep.
pub const NESTING: usize = 32;
/// A spec may have this many YAML values, with every alias counted as its expansion.
pub const NODES: usize = 250_000;
pub const EXPRESSION_BYTES: usize = 16 << 10;
pub const EXPRESSION_TOKENS: usize = 1024;
pub const EXPRESSION_NESTING: usize = 64;
/// `concat` may give a text of this length. A chain of them could otherwise double it each time.
pub const TEXT_BYTES: usize = 1024;
/// All matrices together may have this many rows, before `where` is applied.
pub const ROWS: u64 = 250_000;
/// All row files together may be this large. A file counts once for each kernel that reads it.
pub const ROW_FILE_BYTES: usize = 32 << 20;
/// All row files together may have this many cells, counted in the same way.
pub const ROW_VALUES: usize = 1_500_000;
/// One map of a matrix may have this many axes, and a row file this many columns.
pub const AXES: usize = 64;
/// Counting the rows may evaluate this many bytes of expressions. Dependent axes multiply them.
pub const COUNTING_BYTES: usize = 8 << 20;
/// A usage or tuning file may be this large, unless its first bytes show that Kernsmith wrote it.
pub const FOREIGN_FILE_BYTES: usize = 256 << 20;
