//! The sizes that `verify` and `bench` run a reduction on.

use kernsmith_plan::Problem;
use kernsmith_spec::diagnostic::{Diagnostic, Spanned};
use kernsmith_spec::expr::Value;
use kernsmith_spec::{self as spec};
use std::sync::Arc;

use crate::common::problems;

/// A problem's reduced axes, counted from 0. A problem without them reduces every axis.
pub struct ReducedAxes(pub Vec<usize>);

pub fn problem(written: &spec::Problem) -> Result<Problem, Diagnostic> {
    let mut problem = problems::shape_among(written, "a reduce", &["shape", "n", "axes"])?;
    if let Some((_, axes)) = written.sizes.iter().find(|(key, _)| key.value == "axes") {
        problem.details = Some(Arc::new(reduced_axes(axes, &problem.shape)?));
    }
    Ok(problem)
}

fn reduced_axes(written: &Spanned<Value>, shape: &[i64]) -> Result<ReducedAxes, Diagnostic> {
    let mut axes = Vec::new();
    for value in problems::one_or_many(&written.value) {
        let axis = problems::axis(value, written.span, shape)?;
        if axes.contains(&axis) {
            let message = format!("`axes` has the axis {axis} twice");
            return Err(Diagnostic::error(written.span, message, "remove one"));
        }
        axes.push(axis);
    }
    Ok(ReducedAxes(axes))
}
