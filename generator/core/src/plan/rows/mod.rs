//! Expands each kernel's matrix into the rows that pass its `where`.

mod count;
mod grid;
mod naming;
mod scope;
mod select;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use self::grid::Grid;
pub use self::scope::RowScope;
use self::scope::{Globals, Vocabulary};
use crate::arch::Arch;
use crate::diagnostic::{Diagnostics, Span, Spanned};
use crate::expr::{Expr, Value, names};
use crate::spec::{AxisValues, Kernel, Piece, Spec};

/// One combination of a kernel's axes.
#[derive(Clone, Debug)]
pub struct Row {
    /// In the order of the spec, each with the place that gave it.
    pub values: Vec<(Arc<str>, Spanned<Value>)>,
    /// Sorted, distinct and never empty.
    pub archs: Vec<Arch>,
    /// Such as `kernel/op=add/dtype=f16`.
    pub label: String,
    /// `--only` or `--skip` leaves it out of the build.
    pub trimmed: bool,
    /// A file name, without its extension.
    pub unit: Option<String>,
    pub defines: Vec<(String, String)>,
    /// The map of the matrix that it comes from.
    pub span: Span,
}

impl Row {
    pub fn get(&self, axis: &str) -> Option<&Spanned<Value>> {
        self.values.iter().find(|(name, _)| **name == *axis).map(|(_, value)| value)
    }
}

/// The rows of each kernel. A kernel has none if it is damaged or has no matrix, or if a diagnostic
/// says why.
pub fn expand(spec: &Spec, diagnostics: &mut Diagnostics) -> Vec<Vec<Row>> {
    let globals = Globals::new(spec);
    let mut all_rows = vec![Vec::new(); spec.kernels.len()];

    let mut budget = count::Budget::new();
    let mut sound = Vec::new();
    for (index, kernel) in spec.kernels.iter().enumerate() {
        // The key that it lost may be the axis, or the `where`, that makes the rest right. A
        // missing matrix is for the family to report.
        if kernel.damaged || kernel.matrix.is_empty() || diagnostics.is_full() {
            continue;
        }
        let vocabulary = Vocabulary::new(&globals, kernel);
        let Some(grids) = compile(kernel, &vocabulary, diagnostics) else { continue };
        match grids.iter().try_for_each(|grid| budget.spend(grid, &vocabulary, &kernel.archs)) {
            Ok(()) => sound.push((index, kernel, vocabulary, grids)),
            Err(error) => diagnostics.push_once(error),
        }
        if budget.is_exceeded() {
            return all_rows;
        }
    }

    for (index, kernel, vocabulary, grids) in &sound {
        match select::rows(spec, kernel, vocabulary, grids) {
            Ok(rows) => all_rows[*index] = rows,
            Err(diagnostic) => diagnostics.push_once(diagnostic),
        }
    }
    naming::trim(spec, &mut all_rows, diagnostics);
    all_rows
}

/// Whether `where`, `unit`, `expr` or another axis reads an axis.
pub fn is_used(kernel: &Kernel, axis: &str) -> bool {
    let all_axes = kernel.matrix.iter().flat_map(|product| &product.axes);
    let computed = all_axes.filter_map(|other| match &other.values {
        AxisValues::Computed(expr) if other.name.value != axis => Some(expr),
        _ => None,
    });
    let others = kernel.conditions.iter().chain(unit_expressions(kernel)).chain(&kernel.expr);
    computed.chain(others).any(|expr| expr.mentions(axis))
}

fn unit_expressions(kernel: &Kernel) -> impl Iterator<Item = &Expr> {
    kernel.unit.iter().flat_map(|unit| &unit.value).filter_map(|piece| match piece {
        Piece::Printed(expr) => Some(expr),
        Piece::Literal(_) => None,
    })
}

/// Finds every mistake that shows without evaluating, and gives the grids if there is none.
fn compile<'a>(
    kernel: &'a Kernel,
    vocabulary: &Vocabulary,
    diagnostics: &mut Diagnostics,
) -> Option<Vec<Grid<'a>>> {
    let mut errors = Vec::new();
    let grids: Vec<Grid> =
        kernel.matrix.iter().map(|product| Grid::new(product, vocabulary, &mut errors)).collect();
    for condition in &kernel.conditions {
        errors.extend(names::check(condition, &vocabulary.scope(&[], Some(0))));
    }
    for expr in unit_expressions(kernel) {
        errors.extend(names::check(expr, &vocabulary.scope(&[], None)));
    }
    let is_sound = errors.is_empty();
    errors.into_iter().for_each(|error| diagnostics.push_once(error));
    is_sound.then_some(grids)
}
