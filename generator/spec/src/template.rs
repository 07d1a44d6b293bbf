//! Defines what a spec says about a kernel that is the user's own C++ template.

use std::collections::BTreeSet;

use super::Text;
use crate::diagnostic::{Span, Spanned};
use crate::expr::{Expr, Value};

#[derive(Clone, Debug)]
pub struct Template {
    pub form: Form,
    /// This is the value of `global`, `host` or `text`.
    pub cpp: Text,
    pub declare: Option<Text>,
    /// Each header is as the spec wrote it: `a.cuh`, `"a.cuh"` or `<cub/cub.cuh>`.
    pub includes: Vec<Text>,
    /// The namespace is a path of identifiers joined by `::`.
    pub namespace: Option<String>,
    pub requires: BTreeSet<Requirement>,
    /// The arguments have distinct names. At most one is a workspace, and at most one the stream.
    /// Those of `launch_args` come last.
    pub args: Vec<Argument>,
    /// Only `Form::Global` has a launch, and it has one whenever it has `args`.
    pub launch: Option<Launch>,
    /// A `global` kernel has this name in a module of device code.
    pub symbol: Option<Text>,
    pub select: Vec<Setting>,
    pub prefer: Vec<Rule>,
    pub params: Option<Spanned<Vec<Spanned<String>>>>,
    /// This is where the spec says `safe: true`, if it does.
    pub safe: Option<Span>,
    pub overlaps: Vec<Overlap>,
    /// The author vouches that every instance among which `prefer` chooses is right at every size.
    pub interchangeable: bool,
    pub reference: Option<Reference>,
}

/// Names the code whose results every instance must match.
#[derive(Clone, Debug)]
pub struct Reference {
    /// These pick a row for each request, among the axes that `prefer` sets.
    pub settings: Vec<Setting>,
    /// Without another function, the reference is that row's own instance.
    pub function: Option<OtherFunction>,
    /// This multiplies the error that a float result may have.
    pub tolerance_factor: f64,
    pub span: Span,
}

/// A function that takes the same arguments as its kernel.
#[derive(Clone, Debug)]
pub struct OtherFunction {
    pub form: Form,
    pub cpp: Text,
    /// These headers come after the kernel's own.
    pub includes: Vec<Text>,
    pub launch: Option<Launch>,
}

impl Template {
    /// Returns the arguments that the C++ function takes.
    pub fn parameters(&self) -> impl Iterator<Item = &Argument> {
        self.args.iter().filter(|argument| !argument.is_for_launch)
    }

    /// Returns whether an instance may be wrong for arguments that the `prefer` rules do not send
    /// it. A rule can rely on the `when`s of the rules before it, so one `when` guards them all.
    pub fn is_guarded(&self) -> bool {
        !self.interchangeable && self.prefer.iter().any(|rule| rule.when.is_some())
    }
}

/// Two buffers that may share memory, though the first is `mut`.
#[derive(Clone, Debug)]
pub struct Overlap {
    pub buffers: [String; 2],
    /// The buffers may then overlap only if they start at the same address.
    pub is_in_place: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Global,
    Host,
    Text,
}

/// A library of headers that the toolchain supplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Requirement {
    Cutlass,
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub name: Spanned<String>,
    pub kind: ArgumentKind,
    /// The span covers the argument's type.
    pub span: Span,
    /// The caller passes the argument, but only the spec's expressions read it.
    pub is_for_launch: bool,
}

/// An argument's type. Its element is an expression for a dtype: `f32`, `dtype` or `types.input`.
#[derive(Clone, Debug)]
pub enum ArgumentKind {
    Scalar(Expr),
    /// A buffer, written `T[length]` or `mut T[length]`, or with a shape in place of the length.
    Buffer {
        element: Expr,
        length: Expr,
        mutable: bool,
        shape: Option<Shape>,
    },
    /// A struct, written `cpp("Type")` or `mut cpp("Type")`. `rust` is the type that a macro's signature gives it.
    Struct {
        cpp: Text,
        rust: Option<String>,
        mutable: bool,
    },
    /// Either `workspace[bytes]`, or a bare `workspace` that a launcher sizes as CUB does.
    Workspace(Option<Expr>),
    /// The place at which a launcher takes the call's stream.
    Stream,
}

#[derive(Clone, Debug)]
pub struct Launch {
    /// `grid` and `block` each have one to three values.
    pub grid: Vec<Expr>,
    pub block: Vec<Expr>,
    pub shared: Option<Expr>,
    /// The cluster has up to three values, and none if the launch has no clusters.
    pub cluster: Vec<Expr>,
    pub cooperative: Option<Expr>,
    pub early_start: Option<Expr>,
}

impl Launch {
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let extents = self.grid.iter().chain(&self.block).chain(&self.cluster);
        extents.chain(&self.shared).chain(&self.cooperative).chain(&self.early_start)
    }
}

/// One axis, as `select` or a `prefer` rule sets it.
#[derive(Clone, Debug)]
pub struct Setting {
    pub axis: Spanned<String>,
    pub value: SettingValue,
}

impl Setting {
    pub fn expr(&self) -> Option<&Expr> {
        if let SettingValue::Computed(expr) = &self.value { Some(expr) } else { None }
    }
}

#[derive(Clone, Debug)]
pub enum SettingValue {
    Computed(Expr),
    /// A value that no expression can spell, such as a record.
    Written(Spanned<Value>),
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub when: Option<Expr>,
    /// A rule sets at least one axis.
    pub settings: Vec<Setting>,
    pub span: Span,
}

/// The shape of a buffer that is written `T[rows, cols]`. Its `length` is the extents' product.
#[derive(Clone, Debug)]
pub struct Shape {
    pub extents: Vec<Expr>,
    /// The buffer is written `out`, so a binding may allocate it.
    pub is_output: bool,
}
