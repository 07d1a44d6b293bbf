//! Defines the `Spec` that both a YAML file and a `#[library]` module are read into.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use super::{Form, Launches, Sources, Template, Tuning, Usage};
use crate::arch::Arch;
use crate::budget::Limit;
use crate::diagnostic::{Span, Spanned};
use crate::expr::{Expr, Value};

#[derive(Clone, Debug)]
pub struct Spec {
    /// The origin is the spec's file name, without its folder.
    pub origin: String,
    pub name: Spanned<String>,
    /// The architectures are sorted, distinct and never empty.
    pub archs: Vec<Arch>,
    /// This is false when a flag, the environment or a default chose `archs`.
    pub archs_from_spec: bool,
    pub cudart: Cudart,
    /// The export is `Cxx` if the spec says so, or if any kernel has `text`.
    pub export: Export,
    pub budget: Vec<Limit>,
    pub search: Search,
    pub lets: Vec<Let>,
    pub kernels: Vec<Kernel>,
    /// `only` and `skip` hold the globs of `--only` and `--skip`.
    pub only: Vec<String>,
    pub skip: Vec<String>,
    pub may_be_empty: bool,
    pub usage: Option<Usage>,
    /// The launches are kept only if a usage file lists modules, and the library's own lines would
    /// not show all that ran.
    pub launches: Option<Arc<Launches>>,
    pub unused: Unused,
    pub goal: Goal,
    pub tuning: Tuning,
    pub trial: Option<Trial>,
    pub template_runs: TemplateRuns,
    /// The spec's spans point into these files.
    pub sources: Sources,
}

impl Spec {
    /// Returns whether a family should also offer the tiles that it would not pick by default.
    pub fn wants_tuning_candidates(&self) -> bool {
        self.usage.is_some() || self.trial.is_some() || !self.tuning.0.is_empty()
    }
}

/// What a plan is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Goal {
    #[default]
    Library,
    /// The project's own build compiles the instantiations, and there are no entry points.
    Sources,
    /// Only device code is built, for a program that loads it through the driver.
    Modules,
    LibraryAndModules,
}

impl Goal {
    pub fn has_library(self) -> bool {
        matches!(self, Goal::Library | Goal::LibraryAndModules)
    }

    pub fn has_modules(self) -> bool {
        matches!(self, Goal::Modules | Goal::LibraryAndModules)
    }
}

/// What a build learned from the recorded launches and the compiled instances. Planning reads no
/// C++, so the build plans a second time with this.
#[derive(Clone, Debug, Default)]
pub struct Unused {
    /// The instances of the rows with these labels have kernels, and launched none.
    pub rows: BTreeSet<String>,
    /// This maps a row's label to its unit in the first plan, where it stays.
    pub units: BTreeMap<String, String>,
}

/// Says what a command will do with the user's templates, and so what their library needs beyond
/// the one that ships.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TemplateRuns {
    #[default]
    Never,
    /// Each template gets a function that calls any one of its instances.
    Timed,
    /// Each template's `reference` is built too.
    Checked,
}

/// The settings of a build for `tune`, which gives each candidate its own unit.
#[derive(Clone, Debug, Default)]
pub struct Trial {
    /// The GPU that will time the candidates has this compute capability, such as 90.
    pub device: u16,
    /// These routes are left out. Each is a label such as `rms_norm/dtype=f16/block=128`.
    pub without: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Export {
    #[default]
    C,
    Cxx,
}

/// The folders of the user's headers. The paths are absolute, so no generated file may hold them.
#[derive(Clone, Debug, Default)]
pub struct Search {
    pub include_dirs: Vec<PathBuf>,
    /// The spec's own folders are searched last, and only for `"quoted"` includes.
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
    /// This is true if `--set` gave the value.
    pub overridden: bool,
}

#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: Spanned<String>,
    /// These lines are the user's own text for the bindings' documentation.
    pub doc: Vec<String>,
    pub body: Body,
    /// The rows are the union of these products. Each row of a row file is a product of its own.
    pub matrix: Vec<Product>,
    pub conditions: Vec<Expr>,
    /// The list is empty if the build asks for none of the kernel's own `archs`.
    pub archs: Vec<Arch>,
    pub flags: Vec<String>,
    /// These of the spec's `flags` go only to the linkers.
    pub link_flags: Vec<String>,
    pub defines: Vec<(String, Text)>,
    pub unit: Option<Text>,
    pub files: Vec<Listing>,
    pub problems: Vec<Problem>,
    pub inputs: Option<Spanned<Vec<Spanned<String>>>>,
    pub outputs: Option<Spanned<Vec<Spanned<String>>>>,
    /// These two have a dtype for each name if `inputs` or `outputs` is a map, and else are empty.
    pub input_dtypes: Vec<Expr>,
    pub output_dtypes: Vec<Expr>,
    pub expr: Option<Expr>,
    pub identity: Option<Expr>,
    /// A key of this kernel had an error and was left out, so its absence is not a second error.
    pub damaged: bool,
}

impl Kernel {
    /// Visits the axes of every map of the matrix, so one name may come several times.
    pub fn axes(&self) -> impl Iterator<Item = &Axis> {
        self.matrix.iter().flat_map(|product| &product.axes)
    }

    /// Visits the expressions that a family computes with, and the dtypes of their operands.
    pub fn family_exprs(&self) -> impl Iterator<Item = &Expr> {
        let dtypes = self.input_dtypes.iter().chain(&self.output_dtypes);
        self.expr.iter().chain(&self.identity).chain(dtypes)
    }

    pub fn is_relocatable(&self) -> bool {
        self.flags.iter().any(|flag| flag == crate::nvcc_options::RDC)
    }

    pub fn has_text(&self) -> bool {
        matches!(&self.body, Body::Template(template) if template.form == Form::Text)
    }
}

/// One of a kernel's `files`, or its part of a file that several kernels write.
#[derive(Clone, Debug)]
pub struct Listing {
    /// The path is relative to the output's `include` folder, and stays inside it.
    pub path: Spanned<String>,
    pub layout: Layout,
    pub conditions: Vec<Expr>,
    /// The rows are sorted by these values, and otherwise stay in the matrix's order.
    pub order: Vec<Expr>,
}

impl Listing {
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let layouts = std::iter::successors(Some(&self.layout), |layout| match &layout.each {
            Each::Row(_) => None,
            Each::Group(inner) => Some(inner),
        });
        let texts = layouts.flat_map(|layout| {
            let row = if let Each::Row(text) = &layout.each { Some(text) } else { None };
            layout.frame().into_iter().flatten().chain(row)
        });
        let printed = texts.flat_map(|text| &text.value).filter_map(Piece::expr);
        printed.chain(&self.conditions).chain(&self.order)
    }
}

/// Says how some rows are printed.
#[derive(Clone, Debug)]
pub struct Layout {
    pub before: Option<Text>,
    pub each: Each,
    pub between: Option<Text>,
    pub after: Option<Text>,
}

impl Layout {
    /// Returns `before`, `between` and `after`.
    pub fn frame(&self) -> [Option<&Text>; 3] {
        [&self.before, &self.between, &self.after].map(Option::as_ref)
    }
}

#[derive(Clone, Debug)]
pub enum Each {
    Row(Text),
    /// The rows for which this layout's frame prints the same text form a group.
    Group(Box<Layout>),
}

#[derive(Clone, Debug)]
pub enum Body {
    Family(Spanned<String>),
    Template(Box<Template>),
}

/// One map of a matrix, which stands for every combination of its axes' values.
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

impl Axis {
    pub fn expr(&self) -> Option<&Expr> {
        if let AxisValues::Computed(expr) = &self.values { Some(expr) } else { None }
    }
}

#[derive(Clone, Debug)]
pub enum AxisValues {
    /// A YAML list. Its words are `Value::Dtype` if all of them are dtypes, else `Value::Name`.
    Listed(Vec<Spanned<Value>>),
    /// A YAML scalar, read as an expression. A lone name that nothing defines is the axis's one
    /// value. It is boxed because a row file makes an `Axis` of every cell.
    Computed(Box<Expr>),
}

/// Text in which `{expr}` prints a value.
pub type Text = Spanned<Vec<Piece>>;

#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Literal(String),
    Printed(Expr),
}

impl Piece {
    pub fn expr(&self) -> Option<&Expr> {
        if let Piece::Printed(expr) = self { Some(expr) } else { None }
    }

    pub fn expr_mut(&mut self) -> Option<&mut Expr> {
        if let Piece::Printed(expr) = self { Some(expr) } else { None }
    }
}

/// The sizes of one call, by name. A family has its own names, and a template uses its arguments'.
#[derive(Clone, Debug, Default)]
pub struct Problem {
    pub sizes: Vec<(Spanned<String>, Spanned<Value>)>,
    /// A usage file recorded each request this often with these sizes. A problem from the spec has
    /// no calls, and applies to all requests. Each label's axes are sorted until planning reorders
    /// them.
    pub calls: BTreeMap<String, u64>,
    pub span: Span,
}

/// Prints the problem as a spec writes it.
impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields = self.sizes.iter().map(|(name, size)| (name.value.clone(), size.value.clone()));
        Value::Record(fields.collect()).fmt(formatter)
    }
}

/// Returns the kernel's name from a request's or a row's label.
pub fn kernel_of(label: &str) -> &str {
    label.split('/').next().unwrap_or_default()
}

/// Sorts the axes in a label, so that labels match however the spec orders its axes.
pub fn sorted_label(label: &str) -> String {
    let mut parts: Vec<&str> = label.split('/').collect();
    parts.sort_by_key(|part| part.contains('=').then_some(*part));
    parts.join("/")
}

/// Returns whether the text could name a request (`rms_norm/dtype=f16`) or a choice (`block=128`).
pub(super) fn is_label(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|it| it.is_ascii_alphanumeric() || b"_=/-".contains(&it))
}
