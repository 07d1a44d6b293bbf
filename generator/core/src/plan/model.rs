//! The plan: all that the emitters and the build need, with every name already chosen.

use std::collections::BTreeSet;

use crate::arch::Arch;
use crate::dtype::Dtype;
use crate::family::Semantics;
use crate::spec::Cudart;

#[derive(Clone, Debug)]
pub struct Plan {
    pub name: String,
    /// The spec's file name, in characters that are safe in any comment.
    pub origin: String,
    pub archs: Vec<Arch>,
    pub cudart: Cudart,
    pub enums: Vec<Enum>,
    pub entries: Vec<Entry>,
    pub instances: Vec<Instance>,
    pub units: Vec<Unit>,
    /// Headers of host code that entry points share; each is compiled once.
    pub helpers: BTreeSet<&'static str>,
}

/// The names that a parameter can take, over all kernels.
#[derive(Clone, Debug)]
pub struct Enum {
    /// `op`
    pub name: String,
    /// `Op`
    pub rust: String,
    pub variants: Vec<Variant>,
}

#[derive(Clone, Debug)]
pub struct Variant {
    /// `floor_div`
    pub name: String,
    /// `BINARY_OP_FLOOR_DIV`
    pub c: String,
    /// `FloorDiv`
    pub rust: String,
    pub code: i32,
}

/// A kernel's entry point: `symbol(params…, args…, workspace, workspace_bytes, stream)`.
#[derive(Clone, Debug)]
pub struct Entry {
    /// As in the spec.
    pub kernel: String,
    /// The kernel's name, made legal in Rust and Python.
    pub function: String,
    pub symbol: String,
    pub workspace_symbol: String,
    /// Lines that are safe in any comment or docstring.
    pub doc: Vec<String>,
    pub params: Vec<Param>,
    pub args: Vec<Arg>,
    pub dispatch: Dispatch,
    /// Sorted by keys, then newest architecture first. Empty if everything was trimmed.
    pub routes: Vec<Route>,
    /// Shapes for `verify` and `bench`.
    pub problems: Vec<Vec<i64>>,
}

/// An `int32_t` that holds a code of `Plan::enums[enum_index]`.
#[derive(Clone, Debug)]
pub struct Param {
    pub name: String,
    pub enum_index: usize,
}

/// A `const ks_tensor*`. The name is legal in C, C++, Rust and Python.
#[derive(Clone, Debug)]
pub struct Arg {
    pub name: String,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Written. A wrapper may allocate it, in the inputs' broadcast shape and the route's dtype.
    Output,
    /// A device tensor or a host scalar.
    Input,
    /// A host scalar, or null.
    OptionalScalar,
}

/// The family's C++ for an entry point's body.
#[derive(Clone, Debug)]
pub struct Dispatch {
    pub header: &'static str,
    /// Statements that run first and may return a status.
    pub setup: Vec<String>,
    pub keys: Vec<Key>,
    /// The type of `Route::detail`.
    pub detail_type: &'static str,
    /// Statuses, computed from `choice`, `detail` and then `stream` or `workspace_bytes`.
    pub launch: String,
    pub workspace: String,
}

/// Something that chooses among routes at run time.
#[derive(Clone, Debug)]
pub struct Key {
    pub name: String,
    /// The C++ that gives its code.
    pub cpp: String,
    /// `None` for a dtype.
    pub enum_index: Option<usize>,
}

/// One request that the library answers.
#[derive(Clone, Debug)]
pub struct Route {
    /// One per `Dispatch::keys`.
    pub keys: Vec<KeyValue>,
    pub instance: usize,
    /// Sorted. The instance may have more, for other requests.
    pub archs: Vec<Arch>,
    /// Tells the launcher how this request uses the instance.
    pub detail: String,
    pub input: Dtype,
    pub output: Dtype,
    pub semantics: Semantics,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KeyValue {
    pub code: i32,
    /// `add`, `f16`
    pub name: String,
    /// `BINARY_OP_ADD`, `KS_F16`
    pub c: String,
}

/// One distinct instantiation.
#[derive(Clone, Debug)]
pub struct Instance {
    /// The first kernel that asked for it.
    pub kernel: String,
    /// `ks::elementwise<ks::op::Mul<float>>`
    pub cpp: String,
    /// The kernel's parameter types.
    pub parameters: String,
    /// Of its `ks::Instance`, which the library does not export.
    pub symbol: String,
    pub archs: Vec<Arch>,
    pub unit: usize,
    /// The rows that it serves, such as `binary/op=mul/dtype=f32`.
    pub requests: Vec<String>,
}

/// One translation unit of device code.
#[derive(Clone, Debug)]
pub struct Unit {
    /// The file's stem.
    pub name: String,
    pub archs: Vec<Arch>,
    pub flags: Vec<String>,
    pub defines: Vec<(String, String)>,
    pub includes: BTreeSet<&'static str>,
    /// C++ that its instances need, such as the functors of fused expressions.
    pub definitions: Vec<String>,
    pub instances: Vec<usize>,
    /// Relative time to compile for one architecture.
    pub cost: u32,
}
