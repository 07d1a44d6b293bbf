//! Makes a kernel's rows, applies `where`, and merges repeats.

use std::collections::HashSet;
use std::collections::hash_map::{Entry, HashMap};
use std::sync::Arc;

use super::grid::Grid;
use super::scope::{Values, Vocabulary};
use super::{Row, naming};
use crate::arch::Arch;
use crate::diagnostic::{Diagnostic, Span, Spanned};
use crate::expr::eval::eval_checked;
use crate::expr::{Expr, Value, operators};
use crate::spec::{Kernel, Spec};

/// The rows, or the error or warning that says why there are none.
pub(super) fn rows(
    spec: &Spec,
    kernel: &Kernel,
    vocabulary: &Vocabulary,
    grids: &[Grid],
) -> Result<Vec<Row>, Diagnostic> {
    let name = &kernel.name;
    if kernel.archs.is_empty() {
        let message = format!("`{}` is left out: this build has none of its `archs`", name.value);
        return Err(Diagnostic::warning(name.span, message, "build for one of them to include it"));
    }
    let mut selection = Selection {
        kernel,
        vocabulary,
        gates_archs: kernel.conditions.iter().any(|condition| condition.mentions("arch")),
        values: Vec::new(),
        rows: Vec::new(),
        positions: HashMap::new(),
        rejecting: vec![false; kernel.conditions.len()],
        empty_axes: Vec::new(),
    };
    for grid in grids {
        for archs in grid.passes(&kernel.archs) {
            selection.visit(grid, archs)?;
        }
    }
    if selection.rows.is_empty() {
        return Err(selection.why_empty(spec, grids));
    }
    Ok(selection.rows)
}

struct Selection<'a> {
    kernel: &'a Kernel,
    vocabulary: &'a Vocabulary<'a>,
    gates_archs: bool,
    values: Vec<(Arc<str>, Spanned<Value>)>,
    rows: Vec<Row>,
    /// By values, sorted by axis.
    positions: HashMap<Vec<(Arc<str>, Value)>, usize>,
    /// For each condition, whether it was the first to fail for some row.
    rejecting: Vec<bool>,
    empty_axes: Vec<(Arc<str>, Span)>,
}

impl Selection<'_> {
    fn visit(&mut self, grid: &Grid, archs: &[Arch]) -> Result<(), Diagnostic> {
        let Some(axis) = grid.axes.get(self.values.len()) else { return self.offer(grid, archs) };
        let choices = axis.choices(self.vocabulary, &self.values, archs[0].sm)?;
        if choices.len() == 0 {
            self.empty_axes.push((axis.name.clone(), axis.span));
        }
        for index in 0..choices.len() {
            self.values.push((axis.name.clone(), choices.get(index)));
            self.visit(grid, archs)?;
            self.values.pop();
        }
        Ok(())
    }

    fn offer(&mut self, grid: &Grid, candidates: &[Arch]) -> Result<(), Diagnostic> {
        let mut archs = Vec::new();
        let gates_archs = self.gates_archs;
        for group in candidates.chunk_by(|one, other| !gates_archs || one.sm == other.sm) {
            match self.first_failure(group[0].sm)? {
                Some(condition) => self.rejecting[condition] = true,
                None => archs.extend(group),
            }
        }
        if archs.is_empty() {
            return Ok(());
        }
        match self.positions.entry(identity(&self.values)) {
            Entry::Occupied(position) => {
                let known = &mut self.rows[*position.get()].archs;
                known.extend(archs);
                known.sort();
                known.dedup();
            }
            Entry::Vacant(position) => {
                position.insert(self.rows.len());
                let scope = self.vocabulary.scope(&self.values, None);
                let unit = self.kernel.unit.as_ref().map(|unit| naming::unit(unit, &scope));
                self.rows.push(Row {
                    values: self.values.clone(),
                    archs,
                    label: naming::label(self.kernel, &self.values),
                    trimmed: false,
                    unit: unit.transpose()?,
                    defines: naming::defines(self.kernel, &scope)?,
                    span: grid.span,
                });
            }
        }
        Ok(())
    }

    /// Conditions run in order, so that one can guard the next.
    fn first_failure(&self, sm: u16) -> Result<Option<usize>, Diagnostic> {
        let scope = self.vocabulary.scope(&self.values, Some(sm));
        for (index, condition) in self.kernel.conditions.iter().enumerate() {
            if !operators::truth(&eval_checked(condition, &scope)?, condition.span)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// An error if the spec alone is to blame, and a warning if this build's settings may be.
    fn why_empty(&self, spec: &Spec, grids: &[Grid]) -> Diagnostic {
        let mut adjusted_axes = HashSet::new();
        let is_adjusted = |expr: &Expr, axes: &HashSet<&str>| {
            expr.free_names().iter().any(|Spanned { value: name, .. }| {
                let binding = self.vocabulary.binding(name);
                axes.contains(name)
                    || binding.map_or(*name == "arch" && !spec.archs_from_spec, |it| it.overridden)
            })
        };
        for axis in grids.iter().flat_map(|grid| &grid.axes) {
            if axis.expr().is_some_and(|expr| is_adjusted(expr, &adjusted_axes)) {
                adjusted_axes.insert(&*axis.name);
            }
        }

        let kernel = &self.kernel.name.value;
        let conditions = self.kernel.conditions.iter().zip(&self.rejecting);
        let rejecting: Vec<&Expr> =
            conditions.filter_map(|(condition, rejects)| rejects.then_some(condition)).collect();
        let (span, message, remedy) = if let Some(last) = rejecting.last() {
            let message = format!("`where` leaves nothing of `{kernel}`");
            (last.span, message, "loosen the condition, or remove the kernel")
        } else if let Some((axis, span)) = self.empty_axes.first() {
            let message = format!("`{axis}` has no values, which leaves nothing of `{kernel}`");
            (*span, message, "give it a value; the range `a..b` ends before `b`")
        } else {
            let message = format!("`{kernel}` has no rows");
            (self.kernel.name.span, message, "give it a `matrix`")
        };
        if rejecting.iter().any(|condition| is_adjusted(condition, &adjusted_axes))
            || self.empty_axes.iter().any(|(axis, _)| adjusted_axes.contains(&**axis))
        {
            let remedy = "other architectures or `--set` values may bring it back";
            return Diagnostic::warning(span, format!("{message} in this build"), remedy);
        }
        Diagnostic::error(span, message, remedy)
    }
}

fn identity(values: &Values) -> Vec<(Arc<str>, Value)> {
    let mut sorted: Vec<_> =
        values.iter().map(|(axis, own)| (axis.clone(), own.value.clone())).collect();
    sorted.sort_by(|(one, _), (other, _)| one.cmp(other));
    sorted
}
