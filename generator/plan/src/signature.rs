//! Describes a kernel's signature, as data. The C prototype, the Rust and Python functions and the
//! entry point with packed arguments are all made from it, for the families and for users'
//! templates alike.
//!
//! Every name here is legal in C, C++, Rust and Python. Nothing here depends on `where`, on the
//! architectures or on trimming.

use std::collections::BTreeSet;

use kernsmith_spec::dtype::Dtype;

use crate::{Handwritten, PythonFunction};

/// A param is an axis that the caller passes. Params come first in every signature.
#[derive(Clone, Debug)]
pub struct Param {
    pub name: String,
    pub kind: ParamKind,
    /// This kernel accepts these names. Its enum may have more, for other kernels.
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
    /// C passes the param as an `int32_t` that holds a code of `Plan::enums[index]`.
    Name(usize),
    /// C passes the param as a `ks_dtype`. In Rust it is the type parameter `generic`.
    Dtype {
        generic: String,
        declared: Vec<Dtype>,
    },
    Int,
    Bool,
}

/// Says what a call takes after its params. The C functions are `symbol(params…, args…, workspace,
/// workspace_bytes, stream)` and `symbol_workspace(params…, args…, size_t* workspace_bytes)`.
#[derive(Clone, Debug, Default)]
pub struct Signature {
    pub args: Vec<Arg>,
    /// The kernel is a `global` without `launch`, so a call only finds the instance's address.
    pub gives_address: bool,
    pub has_workspace: bool,
    pub given_extents: Vec<GivenExtent>,
    /// No arguments can make the kernel leave its tensors, or the declared lengths of its buffers.
    pub is_safe: bool,
    /// The matrix declares these dtypes for the input tensors.
    pub input_dtypes: Vec<Dtype>,
    /// The inputs in these groups have other dtypes than `input_dtypes`.
    pub input_groups: Vec<InputGroup>,
    pub param_defaults: Vec<ParamDefault>,
    /// Without overloads, Python has one function, which takes every param.
    pub overloads: Vec<Overload>,
    pub extras: Vec<Extra>,
    pub handwritten: Handwritten,
}

impl Signature {
    pub fn of_tensors(args: Vec<Arg>, input_dtypes: Vec<Dtype>) -> Signature {
        Signature { args, input_dtypes, is_safe: true, ..Signature::default() }
    }

    /// If a problem cannot describe a call, this says why.
    pub fn why_no_problem_fits(&self) -> Option<&'static str> {
        if self.gives_address {
            Some("it has no `launch`")
        } else if self.args.iter().any(|arg| matches!(arg.kind, ArgKind::Struct { .. })) {
            Some("it takes a struct, which a problem cannot give")
        } else {
            None
        }
    }

    /// A tensor describes itself, so the library can check it and work out the outputs' shapes.
    /// The lengths of plain buffers must instead be claimed by the bindings.
    pub fn takes_tensors(&self) -> bool {
        self.args.iter().any(Arg::is_tensor)
    }
}

/// Lists the inputs that share a dtype, and the dtypes that the spec declares for them.
#[derive(Clone, Debug)]
pub struct InputGroup {
    /// Rust's trait of these dtypes is named after the kernel and this.
    pub generic: String,
    pub inputs: Vec<String>,
    pub declared: Vec<Dtype>,
}

#[derive(Clone, Debug)]
pub struct Arg {
    pub name: String,
    /// The spec spells the name like this.
    pub written: String,
    pub kind: ArgKind,
    /// Python passes this integer or bool if the caller leaves the argument out.
    pub default: Option<i64>,
}

impl Arg {
    pub fn new(name: &str, kind: ArgKind) -> Arg {
        Arg { name: name.into(), written: name.into(), kind, default: None }
    }

    pub fn input(name: &str, accepts: Accepts) -> Arg {
        Arg::new(name, ArgKind::Input { accepts, is_optional: false })
    }

    pub fn optional_input(name: &str, accepts: Accepts) -> Arg {
        Arg::new(name, ArgKind::Input { accepts, is_optional: true })
    }

    pub fn output(name: &str, kind: Output) -> Arg {
        Arg::new(name, ArgKind::Output(kind))
    }

    pub fn with_default(name: &str, dtype: Dtype, default: i64) -> Arg {
        Arg { default: Some(default), ..Arg::new(name, ArgKind::Value(dtype)) }
    }

    /// `NAME_KERNEL_outputs` describes each argument of which this holds.
    pub fn is_output(&self) -> bool {
        matches!(self.kind, ArgKind::Output(_)) || self.shape().is_some_and(|it| it.is_output)
    }

    pub fn shape(&self) -> Option<&Shape> {
        match &self.kind {
            ArgKind::Buffer { shape, .. } => shape.as_ref(),
            _ => None,
        }
    }

    pub fn takes_packed(&self) -> bool {
        matches!(self.kind, ArgKind::Input { accepts: Accepts::TensorOrPacked, .. })
    }

    pub fn is_tensor(&self) -> bool {
        matches!(self.kind, ArgKind::Input { .. } | ArgKind::Output(_))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ArgKind {
    /// The argument is a bool, an integer, an f32 or an f64, which is passed by value.
    Value(Dtype),
    /// The argument is any other scalar, which is passed as a `const void*` to host memory.
    Scalar(Element),
    /// The argument is contiguous device memory. `length` is what the spec has in the brackets,
    /// made safe for any comment.
    Buffer { element: Element, mutable: bool, length: String, shape: Option<Shape> },
    /// The argument is a user's struct, as a `const void*` to host memory. `rust` is its type in a
    /// macro's signature. The launcher may change a mutable one, which is a `void*`.
    Struct { rust: Option<String>, mutable: bool },
    /// The argument is a `const ks_tensor*` that the kernel reads. An optional one may be null.
    Input { accepts: Accepts, is_optional: bool },
    /// The argument is a `const ks_tensor*` that the kernel writes.
    Output(Output),
    /// The argument is an `int32_t` that has a bit for each of these names, from the lowest bit up.
    Flags(&'static [&'static str]),
    /// The argument is a `const ks_axes*`, which lists axes of the first input. Null stands for all
    /// of them.
    Axes,
    /// The argument is a pointer to a struct of the C header, whose fields are keywords in Python.
    Fields(&'static Fields),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    pub rank: usize,
    /// A binding allocates the buffer if the caller leaves it out.
    pub is_output: bool,
}

/// The Rust and Python functions read this integer from a buffer's shape, and do not take it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GivenExtent {
    /// These two indices count the params, and then the args.
    pub integer: usize,
    pub buffer: usize,
    pub axis: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accepts {
    Tensor,
    HostScalar,
    TensorOrHostScalar,
    /// The tensor's elements may be smaller than a byte.
    TensorOrPacked,
    /// The tensor's dtype is not one of the matrix's, as with indices.
    TensorOfOtherDtype,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    /// The inputs decide the output's dtype.
    FixedDtype,
    /// Several dtypes may be built, and Python's `dtype` picks one for an output that it allocates.
    ChosenDtype,
    /// The output may be null. Python allocates it if the caller passes `True`.
    Optional,
    /// The output is optional, and the kernel only ever sets it. So Python allocates it zeroed.
    Flag,
    /// The output's elements may be smaller than a byte.
    MaybePacked,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Fields {
    pub c_type: &'static str,
    pub rust_type: &'static str,
    /// This subclass of `_Encoded`, from `Handwritten::python_modules`, turns the keywords into
    /// the struct's bytes.
    pub python_class: &'static str,
    /// Each keyword has a name, a Python annotation and a default.
    pub keywords: &'static [[&'static str; 3]],
}

/// A param that has a default is an optional keyword in Python.
#[derive(Clone, Debug)]
pub struct ParamDefault {
    pub param: &'static str,
    pub word: &'static str,
    /// These replace `word` when the first input has their dtype.
    pub by_dtype: &'static [(Dtype, &'static str)],
}

/// An overload is a Python function that calls the entry point with one param fixed.
#[derive(Clone, Debug)]
pub struct Overload {
    /// The function is `KERNEL_word`. The first overload has the kernel's own name.
    pub word: &'static str,
    pub param: &'static str,
    /// Without a doc of its own, the function has the kernel's.
    pub doc: Option<&'static str>,
    /// An input has another name in this function, given here after its name in C.
    pub renamed: Option<(&'static str, &'static str)>,
    /// The inputs do not decide the output's shape, so the caller passes it.
    pub takes_shape: bool,
    /// The function changes only a part of its output, so it cannot allocate that.
    pub needs_output: bool,
}

/// An extra is a further function of a kernel, `KERNEL_name(args…, stream)`. It takes no params, no
/// route and no workspace.
#[derive(Clone, Debug)]
pub struct Extra {
    pub name: &'static str,
    pub doc: &'static str,
    pub args: Vec<Arg>,
    /// This C++ expression does the work, and gives a status.
    pub launch: &'static str,
    /// This C++ expression answers a `ks::OutputQuery ks_query`, and gives a status.
    pub outputs: &'static str,
    pub python_function: PythonFunction,
}

/// Says which dtype a buffer or a scalar has. The dtype always has at least 8 bits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Element {
    Fixed(Dtype),
    /// The element has the dtype that `Entry::params[index]` gives.
    Param(usize),
    /// The chosen instance decides among `declared`. Equal `generic`s are the same type.
    Varying {
        generic: String,
        declared: Vec<Dtype>,
    },
}
