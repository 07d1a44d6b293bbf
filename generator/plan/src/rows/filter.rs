//! Makes a kernel's rows, applies `where`, and merges repeats.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use kernsmith_spec::arch::Arch;
use kernsmith_spec::diagnostic::{Diagnostic, Span, Spanned};
use kernsmith_spec::expr::eval::eval_checked;
use kernsmith_spec::expr::{Expr, Value, operators};
use kernsmith_spec::{Kernel, Spec};

use super::grid::Grid;
use super::scope::{Values, Vocabulary};
use super::{Row, Rows, labels};

/// Fills in a kernel's rows. The error, which may be only a warning, says why no row is kept.
pub(super) fn fill(
    rows: &mut Rows,
    spec: &Spec,
    kernel: &Kernel,
    grids: &[Grid],
) -> Result<(), Diagnostic> {
    let mut filter = RowFilter {
        kernel,
        vocabulary: &rows.vocabulary,
        gates_archs: kernel.conditions.iter().any(|condition| condition.mentions("arch")),
        values: Vec::new(),
        rows: Vec::new(),
        positions: HashMap::new(),
        rejecting: vec![false; kernel.conditions.len()],
        empty_axes: Vec::new(),
    };
    let mut visit = |archs| {
        grids.iter().try_for_each(|grid| {
            grid.passes(archs).into_iter().try_for_each(|pass| filter.visit(grid, pass))
        })
    };
    let why_empty = if kernel.archs.is_empty() {
        // These rows only shape the signature, so an axis without a value here is no error.
        let _ = visit(&spec.archs[..1]);
        let name = &kernel.name;
        let message = format!("`{}` is left out: this build has none of its `archs`", name.value);
        Some(Diagnostic::warning(name.span, message, "build for one of them to include it"))
    } else {
        visit(&kernel.archs)?;
        let is_empty = filter.rows.iter().all(|row| row.archs.is_empty());
        is_empty.then(|| filter.why_empty(spec, grids))
    };
    (rows.kept, rows.dropped) = filter.rows.into_iter().partition(|row| !row.archs.is_empty());
    rows.is_complete = true;
    why_empty.map_or(Ok(()), Err)
}

struct RowFilter<'a> {
    kernel: &'a Kernel,
    vocabulary: &'a Vocabulary<'a>,
    gates_archs: bool,
    values: Vec<(Arc<str>, Spanned<Value>)>,
    rows: Vec<Row>,
    /// This finds a row's index by its values, sorted by axis.
    positions: HashMap<Vec<(Arc<str>, Value)>, usize>,
    /// Each condition has a flag that says whether it was the first to fail for some row.
    rejecting: Vec<bool>,
    empty_axes: Vec<(Arc<str>, Span)>,
}

impl RowFilter<'_> {
    fn visit(&mut self, grid: &Grid, archs: &[Arch]) -> Result<(), Diagnostic> {
        let Some(axis) = grid.axes.get(self.values.len()) else { return self.offer(grid, archs) };
        let expansion = axis.expand(self.vocabulary, &self.values, archs[0].sm)?;
        if expansion.len() == 0 {
            self.empty_axes.push((axis.name.clone(), axis.span));
        }
        for index in 0..expansion.len() {
            self.values.push((axis.name.clone(), expansion.get(index)));
            self.visit(grid, archs)?;
            self.values.pop();
        }
        Ok(())
    }

    fn offer(&mut self, grid: &Grid, candidates: &[Arch]) -> Result<(), Diagnostic> {
        let position = *self.positions.entry(identity(&self.values)).or_insert(self.rows.len());
        if position == self.rows.len() {
            self.rows.push(Row {
                values: self.values.clone(),
                archs: Vec::new(),
                rejections: Vec::new(),
                repeats: Vec::new(),
                label: labels::label(self.kernel, &self.values),
                trimmed: None,
                unit: None,
                defines: Vec::new(),
                span: grid.span,
            });
        }
        let row = &mut self.rows[position];
        if row.span != grid.span && row.repeats.last() != Some(&grid.span) {
            row.repeats.push(grid.span);
        }
        if self.kernel.archs.is_empty() {
            return Ok(());
        }
        let gates_archs = self.gates_archs;
        for group in candidates.chunk_by(|one, other| !gates_archs || one.sm == other.sm) {
            match self.first_failure(group[0].sm)? {
                Some(condition) => self.reject(position, group, condition),
                None => self.keep(position, group)?,
            }
        }
        Ok(())
    }

    fn reject(&mut self, position: usize, archs: &[Arch], condition: usize) {
        self.rejecting[condition] = true;
        let rejections = &mut self.rows[position].rejections;
        rejections.extend(archs.iter().map(|&arch| (arch, self.kernel.conditions[condition].span)));
        rejections.sort();
        rejections.dedup();
    }

    fn keep(&mut self, position: usize, archs: &[Arch]) -> Result<(), Diagnostic> {
        let row = &mut self.rows[position];
        if row.archs.is_empty() {
            let scope = self.vocabulary.scope(&self.values, None);
            let unit = self.kernel.unit.as_ref().map(|unit| labels::unit(unit, &scope));
            row.unit = unit.transpose()?;
            row.defines = labels::defines(self.kernel, &scope)?;
        }
        row.archs.extend(archs);
        row.archs.sort();
        row.archs.dedup();
        Ok(())
    }

    /// Finds the first false condition. They run in order, so that one can guard the next.
    fn first_failure(&self, sm: u16) -> Result<Option<usize>, Diagnostic> {
        let scope = self.vocabulary.scope(&self.values, Some(sm));
        for (index, condition) in self.kernel.conditions.iter().enumerate() {
            if !operators::truth(&eval_checked(condition, &scope)?, condition.span)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }

    /// Explains why no row is kept. It is only a warning if this build's settings may be the cause.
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
