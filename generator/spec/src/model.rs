//! The spec that every front end yields.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

use super::{Sources, Template, Tuning, Usage};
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
    pub usage: Option<Usage>,
    pub tuning: Tuning,
    pub trial: Option<Trial>,
    /// The files that its spans point into.
    pub sources: Sources,
}

impl Spec {
    /// Whether a family's tiles beyond its own choice may be wanted.
    pub fn wants_tuning_candidates(&self) -> bool {
        self.usage.is_some() || self.trial.is_some() || !self.tuning.0.is_empty()
    }
}

/// A build for `tune`: every candidate of the kernels that have problems, each in its own unit.
#[derive(Clone, Debug, Default)]
pub struct Trial {
    /// The compute capability of the GPU that will time them: 90.
    pub device: u16,
    /// Routes to leave out, such as `rms_norm/dtype=f16/block=128`.
    pub without: BTreeSet<String>,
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

/// Sizes by name. A family says which names it takes, and a template takes its arguments'.
#[derive(Clone, Debug, Default)]
pub struct Problem {
    pub sizes: Vec<(Spanned<String>, Spanned<Value>)>,
    /// How often each request was recorded with it. Empty if it was written, and so is for all.
    /// The labels are sorted until planning puts them in the kernel's order.
    pub calls: BTreeMap<String, u64>,
    pub span: Span,
}

/// As a spec writes it.
impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields = self.sizes.iter().map(|(name, size)| (name.value.clone(), size.value.clone()));
        Value::Record(fields.collect()).fmt(formatter)
    }
}

/// Of a request's or a row's label.
pub fn kernel_of(label: &str) -> &str {
    label.split('/').next().unwrap_or_default()
}

/// A request's or a choice's label with its axes sorted, so that labels match however the spec
/// orders its axes.
pub fn sorted_label(label: &str) -> String {
    let mut parts: Vec<&str> = label.split('/').collect();
    parts.sort_by_key(|part| part.contains('=').then_some(*part));
    parts.join("/")
}

/// Whether it could name a request (`rms_norm/dtype=f16`) or a choice (`block=128`).
pub(super) fn is_label(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|it| it.is_ascii_alphanumeric() || b"_=/-".contains(&it))
}
