//! What an entry point takes. Every name is legal in C, C++, Rust and Python, and nothing here
//! depends on `where`, architectures or trimming.

use std::collections::BTreeSet;

use kernsmith_spec::dtype::Dtype;

/// An axis that the caller passes. Params come first in every signature.
#[derive(Clone, Debug)]
pub struct Param {
    pub name: String,
    pub kind: ParamKind,
    /// Those of its enum's names that mean something to this kernel.
    pub words: BTreeSet<String>,
}

impl Param {
    pub fn enum_index(&self) -> Option<usize> {
        match self.kind {
            ParamKind::Name(index) => Some(index),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ParamKind {
    /// An `int32_t` that holds a code of `Plan::enums[index]`.
    Name(usize),
    /// A `ks_dtype`. In Rust it is the type parameter `generic`.
    Dtype { generic: String, declared: Vec<Dtype> },
    /// An `int64_t`.
    Int,
    /// A `bool`.
    Bool,
}

#[derive(Clone, Debug)]
pub enum Signature {
    Tensors(Tensors),
    Plain(Plain),
    /// A `global` without `launch`: `symbol(params…, const void** kernel)` gives its address, and
    /// `function_symbol(params…, void** function)` its `CUfunction` on the current device.
    Address {
        function_symbol: String,
    },
}

impl Signature {
    pub fn workspace_symbol(&self) -> Option<&str> {
        match self {
            Signature::Tensors(Tensors { workspace_symbol, .. })
            | Signature::Plain(Plain { workspace_symbol, .. }) => Some(workspace_symbol),
            Signature::Address { .. } => None,
        }
    }

    pub fn extras(&self) -> &[Extra] {
        match self {
            Signature::Tensors(tensors) => &tensors.extras,
            _ => &[],
        }
    }

    /// Empty unless it is a family's.
    pub fn tensors(&self) -> &[TensorArg] {
        match self {
            Signature::Tensors(tensors) => &tensors.args,
            _ => &[],
        }
    }
}

/// A family's: `symbol(params…, args…, workspace, workspace_bytes, stream)`, and
/// `workspace_symbol(params…, args…, size_t* workspace_bytes)`.
#[derive(Clone, Debug)]
pub struct Tensors {
    pub args: Vec<TensorArg>,
    /// The input dtypes that the matrix declares.
    pub declared: Vec<Dtype>,
    pub convention: Convention,
    pub workspace_symbol: String,
    pub extras: Vec<Extra>,
}

/// A further C function of a family's kernel.
#[derive(Clone, Debug)]
pub struct Extra {
    /// What a usage file calls it.
    pub name: &'static str,
    pub symbol: String,
    /// Without one it is left out of the C header, and is not public.
    pub doc: Option<&'static str>,
    pub parameters: &'static str,
    /// C++ for its status.
    pub result: &'static str,
}

/// How the arguments' shapes go together, which decides the form of the Rust and Python functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    /// An output, and inputs that broadcast to it.
    Broadcast,
    /// `out, total, x, axis, flags`
    Scan,
    /// `out, indices, count, x, by, threshold`
    Compact,
    /// `out, a, b, c, alpha, beta, bias`
    Gemm,
    /// `out, x, w, c, alpha, beta, bias, geometry`
    Conv,
}

/// A `const ks_tensor*`, unless its role says otherwise.
#[derive(Clone, Debug)]
pub struct TensorArg {
    pub name: String,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Output,
    /// A device tensor or a host scalar.
    Input,
    /// A host scalar, or null.
    OptionalScalar,
    /// An `int32_t`.
    Integer,
    /// A `const ks_conv*`.
    Geometry,
}

/// A user's template: the same two functions as a family's, over pointers and scalars.
///
/// The bindings call a third, which knows what lies behind each pointer:
/// `checked_symbol(params…, args…, ks::Claim* claims, void* workspace, size_t* workspace_bytes,
/// ks_stream stream, bool launch)`, with one `{int64_t count; int32_t dtype;}` per argument.
/// A count is a buffer's elements or a struct's bytes; the claim of a scalar passed by value is
/// ignored. With `launch` it refuses a short buffer, a struct of another size, another dtype and
/// too small a workspace. Without, it checks only the structs, takes null for the other pointers,
/// and overwrites their claims and `*workspace_bytes` with what the call needs.
#[derive(Clone, Debug)]
pub struct Plain {
    /// Without the workspace.
    pub args: Vec<PlainArg>,
    pub has_workspace: bool,
    /// The author vouches that it stays within the declared lengths. Never with a struct.
    pub safe: bool,
    pub workspace_symbol: String,
    pub checked_symbol: String,
}

#[derive(Clone, Debug)]
pub struct PlainArg {
    /// As in the spec.
    pub written: String,
    pub name: String,
    pub kind: PlainKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PlainKind {
    /// By value: a bool, an integer, f32 or f64.
    Value(Dtype),
    /// Any other scalar, as a `const void*` to host memory.
    Scalar(Element),
    /// Device memory. `length` is the expression as written, safe in any comment.
    Buffer { element: Element, mutable: bool, length: String },
    /// A `const void*` to host memory. `rust` is its type in a macro's signature.
    Struct { rust: Option<String> },
}

/// A dtype of at least 8 bits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Element {
    Fixed(Dtype),
    /// That of `Entry::params[index]`.
    Param(usize),
    /// One of `declared`, as the chosen instance has it. Equal `generic`s are the same type.
    Varying {
        generic: String,
        declared: Vec<Dtype>,
    },
}
