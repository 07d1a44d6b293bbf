//! Expands each kernel's matrix into the rows that pass its `where`.

mod count;
mod declared_values;
mod filter;
mod grid;
mod labels;
mod scope;
#[cfg(test)]
mod tests;

use std::rc::Rc;
use std::sync::Arc;

use kernsmith_spec::arch::Arch;
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Span, Spanned, example};
use kernsmith_spec::expr::{Expr, Value, names};
use kernsmith_spec::{Axis, Body, Kernel, Listing, Piece, Spec, Text, wording};

use self::grid::Grid;
pub use self::labels::print_plain;
use self::scope::Globals;
pub use self::scope::Vocabulary;

/// One combination of a kernel's axes.
#[derive(Clone, Debug)]
pub struct Row {
    /// The values are in the spec's order, each with the span that gave it.
    pub values: Vec<(Arc<str>, Spanned<Value>)>,
    /// The architectures are sorted and distinct. Only a row in `Rows::dropped` has none.
    pub archs: Vec<Arch>,
    /// Each pair is an architecture that `where` removed, and the first condition that failed.
    pub rejections: Vec<(Arch, Span)>,
    /// These later maps of the matrix give the same row again.
    pub repeats: Vec<Span>,
    /// The label has the form `kernel/op=add/dtype=f16`.
    pub label: String,
    /// If `--only` or `--skip` leaves the row out of the build, this is that flag.
    pub trimmed: Option<&'static str>,
    /// The row's `unit` is a file name without its extension.
    pub unit: Option<String>,
    pub defines: Vec<(String, String)>,
    /// The span covers the map of the matrix that the row comes from.
    pub span: Span,
}

impl Row {
    pub fn get(&self, axis: &str) -> Option<&Spanned<Value>> {
        self.values.iter().find(|(name, _)| **name == *axis).map(|(_, value)| value)
    }
}

/// One kernel's rows, and what names mean in them.
pub struct Rows<'a> {
    pub kept: Vec<Row>,
    /// These rows have no architecture left, but they still shape the kernel's signature.
    pub dropped: Vec<Row>,
    /// This is false if an error kept the matrix from being expanded.
    pub is_complete: bool,
    pub vocabulary: Vocabulary<'a>,
}

impl Rows<'_> {
    pub fn all(&self) -> impl Iterator<Item = &Row> {
        self.kept.iter().chain(&self.dropped)
    }
}

/// Expands every kernel. One has no rows only if it is damaged, or if a diagnostic says why.
pub fn expand<'a>(spec: &'a Spec, diagnostics: &mut Diagnostics) -> Vec<Rows<'a>> {
    let globals = Rc::new(Globals::new(spec));
    let empty = |kernel| Rows {
        kept: Vec::new(),
        dropped: Vec::new(),
        is_complete: false,
        vocabulary: Vocabulary::new(globals.clone(), kernel),
    };
    let mut all_rows: Vec<Rows> = spec.kernels.iter().map(empty).collect();

    let mut counter = count::RowCounter::default();
    let mut sound = Vec::new();
    for (index, kernel) in spec.kernels.iter().enumerate() {
        // A damaged kernel may have lost the axis or the `where` that makes the rest right. A
        // missing matrix is for the family to report, unless the inputs name their own dtypes.
        let needs_matrix = matches!(kernel.body, Body::Family(_)) && kernel.input_dtypes.is_empty();
        let lacks_matrix = kernel.matrix.is_empty() && needs_matrix;
        if kernel.damaged || lacks_matrix || diagnostics.is_full() {
            continue;
        }
        let vocabulary = &all_rows[index].vocabulary;
        let Some(grids) = compile(kernel, vocabulary, diagnostics) else { continue };
        let archs = if kernel.archs.is_empty() { &spec.archs[..1] } else { &kernel.archs };
        match grids.iter().try_for_each(|grid| counter.add_grid(grid, vocabulary, archs)) {
            Ok(()) => sound.push((index, kernel, grids)),
            // The kernel's axes need no value on an architecture that it is not built for.
            Err(_) if kernel.archs.is_empty() && !counter.is_exceeded() => {
                sound.push((index, kernel, Vec::new()));
            }
            Err(error) => diagnostics.push_once(error),
        }
        if counter.is_exceeded() {
            return all_rows;
        }
    }

    for (index, kernel, grids) in &sound {
        if let Err(diagnostic) = filter::fill(&mut all_rows[*index], spec, kernel, grids) {
            diagnostics.push_once(diagnostic);
        }
    }
    labels::trim(spec, &mut all_rows, diagnostics);
    all_rows
}

/// Returns whether `where`, `unit`, `defines`, `files`, another axis or a family's expression reads
/// `axis`.
pub fn is_used(kernel: &Kernel, axis: &str) -> bool {
    let computed = kernel.axes().filter(|it| it.name.value != axis).filter_map(Axis::expr);
    let others = kernel.conditions.iter().chain(printed_expressions(kernel));
    let others = others.chain(kernel.family_exprs());
    let others = others.chain(kernel.files.iter().flat_map(Listing::exprs));
    computed.chain(others).any(|expr| expr.mentions(axis))
}

fn printed_expressions(kernel: &Kernel) -> impl Iterator<Item = &Expr> {
    kernel.unit.iter().chain(kernel.defines.iter().map(|(_, value)| value)).flat_map(printed)
}

/// Returns the `{expr}`s of a text.
pub fn printed(text: &Text) -> impl Iterator<Item = &Expr> {
    text.value.iter().filter_map(Piece::expr)
}

/// Reports every mistake that shows without evaluating, and returns the grids if there is none.
fn compile<'a>(
    kernel: &'a Kernel,
    vocabulary: &Vocabulary,
    diagnostics: &mut Diagnostics,
) -> Option<Vec<Grid<'a>>> {
    let mut errors = Vec::new();
    let mut grids: Vec<Grid> =
        kernel.matrix.iter().map(|product| Grid::new(product, vocabulary, &mut errors)).collect();
    if grids.is_empty() {
        grids.push(Grid::without_axes(kernel.name.span));
    }
    let axes = kernel.matrix.iter().take(1).flat_map(|product| &product.axes);
    for axis in axes.filter(|axis| axis.name.value == "arch") {
        diagnostics.push(Diagnostic::warning(
            axis.name.span,
            "this axis hides the built-in `arch`, so each row is built for every architecture",
            wording!("call it `sm`, and add {}", example("where: sm == arch")),
        ));
    }
    for condition in &kernel.conditions {
        errors.extend(names::check(condition, &vocabulary.scope(&[], Some(0))));
    }
    for expr in printed_expressions(kernel) {
        errors.extend(names::check(expr, &vocabulary.scope(&[], None)));
    }
    let is_sound = errors.is_empty();
    errors.into_iter().for_each(|error| diagnostics.push_once(error));
    is_sound.then_some(grids)
}
