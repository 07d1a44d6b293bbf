//! Counts rows without making them, so that a spec with too many is refused at once.

use std::sync::Arc;

use kernsmith_spec::arch::Arch;
use kernsmith_spec::diagnostic::{Diagnostic, Spanned};
use kernsmith_spec::expr::{Expr, Kind, Value};
use kernsmith_spec::limits;

use super::declared_values::leaves;
use super::grid::Grid;
use super::scope::Vocabulary;

/// Counts the spec's rows. The count is a lower bound until every grid has been added.
///
/// A combination that an empty axis cuts short counts as a row, since expanding visits it too.
#[derive(Default)]
pub(super) struct RowCounter {
    rows: u64,
    evaluated_bytes: usize,
}

impl RowCounter {
    pub fn is_exceeded(&self) -> bool {
        self.rows > limits::ROWS || self.evaluated_bytes > limits::COUNTING_BYTES
    }

    pub fn add_grid(
        &mut self,
        grid: &Grid,
        vocabulary: &Vocabulary,
        archs: &[Arch],
    ) -> Result<(), Diagnostic> {
        let effects = effects(grid);
        for pass in grid.passes(archs) {
            let sm = pass[0].sm;
            self.add(1, grid)?;
            Count { counter: self, grid, vocabulary, effects: &effects, sm, values: Vec::new() }
                .visit(0, 1)?;
        }
        Ok(())
    }

    fn add(&mut self, rows: u64, grid: &Grid) -> Result<(), Diagnostic> {
        self.rows = self.rows.saturating_add(rows);
        if !self.is_exceeded() {
            return Ok(());
        }
        Err(Diagnostic::error(
            grid.span,
            format!("this matrix takes the spec past the limit of {} rows", limits::ROWS),
            "rows count before `where`: shorten the axes, make one depend on another, or split \
             the spec",
        ))
    }

    fn evaluate(&mut self, expr: &Expr) -> Result<(), Diagnostic> {
        self.evaluated_bytes += expr.span.end - expr.span.start;
        if !self.is_exceeded() {
            return Ok(());
        }
        Err(Diagnostic::error(
            expr.span,
            format!(
                "counting the rows would evaluate over {} MiB of expressions",
                limits::COUNTING_BYTES >> 20
            ),
            "shorten this axis's expression, or the axes that it depends on",
        ))
    }
}

/// How an axis affects the number of rows.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    /// The axis always has one value, and no other axis's length depends on that value.
    None,
    Length,
    /// A later axis's length depends on this axis's value.
    Values,
}

fn effects(grid: &Grid) -> Vec<Effect> {
    let mut effects = vec![Effect::None; grid.axes.len()];
    for (position, axis) in grid.axes.iter().enumerate().rev() {
        let is_single = axis.expr().is_some_and(is_single);
        if effects[position] == Effect::None && !is_single {
            effects[position] = Effect::Length;
        }
        if effects[position] != Effect::None {
            axis.reads.iter().for_each(|&earlier| effects[earlier] = Effect::Values);
        }
    }
    effects
}

/// Returns whether an expression can never give a list or a range.
fn is_single(expr: &Expr) -> bool {
    use Kind::{Field, List, Name, Range};
    !leaves(expr)
        .iter()
        .any(|leaf| matches!(leaf.kind, List(_) | Range { .. } | Name(_) | Field(..)))
}

struct Count<'a> {
    counter: &'a mut RowCounter,
    grid: &'a Grid<'a>,
    vocabulary: &'a Vocabulary<'a>,
    effects: &'a [Effect],
    sm: u16,
    values: Vec<(Arc<str>, Spanned<Value>)>,
}

impl Count<'_> {
    /// Counts the rows from the axis at `position` on. `copies` combinations of the earlier axes
    /// share `values`, and each has been counted once already.
    fn visit(&mut self, position: usize, copies: u64) -> Result<(), Diagnostic> {
        let Some(axis) = self.grid.axes.get(position) else { return Ok(()) };
        if self.effects[position] == Effect::None {
            return self.visit(position + 1, copies);
        }
        if let Some(expr) = axis.expr() {
            self.counter.evaluate(expr)?;
        }
        let expansion = axis.expand(self.vocabulary, &self.values, self.sm)?;
        let length = expansion.len();
        if length == 0 {
            return Ok(());
        }
        self.counter.add(copies.saturating_mul(length - 1), self.grid)?;
        if self.effects[position] == Effect::Length {
            return self.visit(position + 1, copies * length);
        }
        for index in 0..length {
            self.values.push((axis.name.clone(), expansion.get(index)));
            self.visit(position + 1, copies)?;
            self.values.pop();
        }
        Ok(())
    }
}
