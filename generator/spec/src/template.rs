//! What a spec says of a user's own template.

use std::collections::BTreeSet;

use super::Text;
use crate::diagnostic::{Span, Spanned};
use crate::expr::{Expr, Value};

#[derive(Clone, Debug)]
pub struct Template {
    pub form: Form,
    /// The value of `global`, `host` or `text`.
    pub cpp: Text,
    pub declare: Option<Text>,
    /// Each as written: `a.cuh`, `"a.cuh"` or `<cub/cub.cuh>`.
    pub includes: Vec<Text>,
    /// Identifiers joined by `::`.
    pub namespace: Option<String>,
    pub requires: BTreeSet<Requirement>,
    /// Names are distinct. At most one is a workspace.
    pub args: Vec<Argument>,
    /// Only with `Form::Global`, which has it whenever it has `args`.
    pub launch: Option<Launch>,
    pub select: Vec<Setting>,
    pub prefer: Vec<Rule>,
    pub params: Option<Spanned<Vec<Spanned<String>>>>,
    /// Where it says `safe: true`.
    pub safe: Option<Span>,
    pub overlaps: Vec<Overlap>,
    /// The author vouches that every instance among which `prefer` chooses is right at every size.
    pub interchangeable: bool,
}

impl Template {
    /// Whether an instance may be wrong for arguments that the rules do not send it. A rule without
    /// a `when` can rely on those of the rules before it, so one `when` guards them all.
    pub fn is_guarded(&self) -> bool {
        !self.interchangeable && self.prefer.iter().any(|rule| rule.when.is_some())
    }
}

/// Two buffers that may share memory, though the first is `mut`.
#[derive(Clone, Debug)]
pub struct Overlap {
    pub buffers: [String; 2],
    /// They may do so only if they start at the same address.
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
    /// Of its type.
    pub span: Span,
}

/// An element type is an expression that gives a dtype: `f32`, `dtype`, `types.input`.
#[derive(Clone, Debug)]
pub enum ArgumentKind {
    Scalar(Expr),
    /// `T[length]` or `mut T[length]`
    Buffer {
        element: Expr,
        length: Expr,
        mutable: bool,
    },
    /// `cpp("Type")`. `rust` is the type that a macro's signature gives it.
    Struct {
        cpp: Text,
        rust: Option<String>,
    },
    /// `workspace[bytes]`; or `workspace`, which a host launcher sizes as CUB's algorithms do.
    Workspace(Option<Expr>),
}

#[derive(Clone, Debug)]
pub struct Launch {
    /// One to three values each.
    pub grid: Vec<Expr>,
    pub block: Vec<Expr>,
    pub shared: Option<Expr>,
}

/// One axis, as `select` or a `prefer` rule sets it.
#[derive(Clone, Debug)]
pub struct Setting {
    pub axis: Spanned<String>,
    pub value: SettingValue,
}

#[derive(Clone, Debug)]
pub enum SettingValue {
    Computed(Expr),
    /// What no expression can spell, such as a record.
    Written(Spanned<Value>),
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub when: Option<Expr>,
    /// Never empty.
    pub settings: Vec<Setting>,
    pub span: Span,
}
