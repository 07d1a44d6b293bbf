//! The spec that every front end yields.

use std::path::PathBuf;

use super::{Sources, Template};
use crate::arch::Arch;
use crate::budget::Limit;
use crate::diagnostic::{Span, Spanned};
use crate::expr::{Expr, Value};

#[derive(Clone, Debug)]
pub struct Spec {
    /// The spec's file name, without its folder.
    pub origin: String,
    pub name: Spanned<String>,
    /// Sorted, distinct and never empty.
    pub archs: Vec<Arch>,
    /// False when a flag, the environment or a default chose `archs`.
    pub archs_from_spec: bool,
    pub cudart: Cudart,
    /// `Cxx` too if any kernel has `text`.
    pub export: Export,
    pub budget: Vec<Limit>,
    pub search: Search,
    pub lets: Vec<Let>,
    pub kernels: Vec<Kernel>,
    /// Globs from `--only` and `--skip`.
    pub only: Vec<String>,
    pub skip: Vec<String>,
    pub may_be_empty: bool,
    /// The files that its spans point into.
    pub sources: Sources,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Export {
    #[default]
    C,
    Cxx,
}

/// Where the user's headers are. The paths are absolute, and reach no generated file.
#[derive(Clone, Debug, Default)]
pub struct Search {
    pub include_dirs: Vec<PathBuf>,
    /// Searched only for `"quoted"` includes, after `include_dirs`: the spec's own folder.
    pub homes: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cudart {
    #[default]
    Static,
    Shared,
}

#[derive(Clone, Debug)]
pub struct Let {
    pub name: Spanned<String>,
    pub value: Value,
    /// `--set` gave the value.
    pub overridden: bool,
}

#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: Spanned<String>,
    /// The user's own lines for the bindings' documentation.
    pub doc: Vec<String>,
    pub body: Body,
    /// A union of products. Each ready-made row is a product of one-value lists.
    pub matrix: Vec<Product>,
    pub conditions: Vec<Expr>,
    /// Resolved like the spec's. Empty when the build asks for none of the kernel's own.
    pub archs: Vec<Arch>,
    pub flags: Vec<String>,
    pub defines: Vec<(String, Text)>,
    pub unit: Option<Text>,
    pub problems: Vec<Problem>,
    pub inputs: Option<Spanned<Vec<Spanned<String>>>>,
    pub expr: Option<Expr>,
    pub identity: Option<Expr>,
    /// A key of this kernel had an error and was left out, so its absence is not a second one.
    pub damaged: bool,
}

#[derive(Clone, Debug)]
pub enum Body {
    Family(Spanned<String>),
    Template(Box<Template>),
}

#[derive(Clone, Debug)]
pub struct Product {
    pub axes: Vec<Axis>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Axis {
    pub name: Spanned<String>,
    pub values: AxisValues,
}

#[derive(Clone, Debug)]
pub enum AxisValues {
    /// A YAML list. Its words are `Value::Dtype` if all of them are dtypes, else `Value::Name`.
    Listed(Vec<Spanned<Value>>),
    /// A YAML scalar. A lone name that is bound to nothing is a one-value axis.
    /// Boxed because a row file makes an `Axis` of every cell.
    Computed(Box<Expr>),
}

/// Text in which `{expr}` prints a value.
pub type Text = Spanned<Vec<Piece>>;

#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Literal(String),
    Printed(Expr),
}

/// Sizes by name; the family says which names it takes.
#[derive(Clone, Debug)]
pub struct Problem {
    pub sizes: Vec<(Spanned<String>, Spanned<Value>)>,
    pub span: Span,
}
