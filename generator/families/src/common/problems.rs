//! Reads the sizes that `verify` and `bench` run a family's kernel on.

use kernsmith_plan::Problem;
use kernsmith_spec::diagnostic::{
    Diagnostic, Diagnostics, Span, Spanned, Wording, example, suggest,
};
use kernsmith_spec::expr::Value;
use kernsmith_spec::{self as spec, Kernel, wording};

const MAX_RANK: usize = 8;

/// Reads each problem's `shape` or `n`, and its `axis` if `keys` lists that. Messages call the
/// kernel `described`, such as "an elementwise".
pub fn shapes(
    kernel: &Kernel,
    described: &str,
    keys: &[&str],
    diagnostics: &mut Diagnostics,
) -> Vec<Problem> {
    let read = |written| diagnostics.take(problem(written, described, keys));
    kernel.problems.iter().filter_map(read).collect()
}

fn problem(written: &spec::Problem, described: &str, keys: &[&str]) -> Result<Problem, Diagnostic> {
    let mut problem = shape_among(written, described, keys)?;
    if let Some((_, given)) = written.sizes.iter().find(|(key, _)| key.value == "axis") {
        problem.axis = axis(&given.value, given.span, &problem.shape)?;
    } else if keys.contains(&"axis") {
        let no_axis =
            || Diagnostic::error(written.span, "this shape has no axis to scan", how_to_write());
        problem.axis = problem.shape.len().checked_sub(1).ok_or_else(no_axis)?;
    }
    Ok(problem)
}

/// Reads a problem's `shape` or `n`. It may also have the other `keys`, which the caller reads.
pub fn shape_among(
    written: &spec::Problem,
    described: &str,
    keys: &[&str],
) -> Result<Problem, Diagnostic> {
    if let Some((key, _)) = written.sizes.iter().find(|(key, _)| !keys.contains(&&*key.value)) {
        let message = format!("{described} problem has no size `{}`", key.value);
        return Err(Diagnostic::error(
            key.span,
            message,
            suggest(&key.value, keys.iter().copied()),
        ));
    }
    let sizes: Vec<_> =
        written.sizes.iter().filter(|(key, _)| matches!(&*key.value, "shape" | "n")).collect();
    let [(_, size)] = &sizes[..] else {
        let message = "a problem needs either `shape` or `n`";
        return Err(Diagnostic::error(written.span, message, how_to_write()));
    };
    Ok(Problem { shape: shape(size)?, written: written.clone(), ..Problem::default() })
}

/// Reads an axis of `shape`, and returns it counted from the first.
pub fn axis(value: &Value, span: Span, shape: &[i64]) -> Result<usize, Diagnostic> {
    let rank = shape.len() as i64;
    match value {
        Value::Int(axis) if (-rank..rank).contains(axis) => Ok(axis.rem_euclid(rank) as usize),
        _ => {
            let message = format!("the shape {shape:?} has no axis `{value}`");
            Err(Diagnostic::error(span, message, "count from 0, or backwards from -1"))
        }
    }
}

pub fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::List(values) => values,
        single => std::slice::from_ref(single),
    }
}

fn shape(size: &Spanned<Value>) -> Result<Vec<i64>, Diagnostic> {
    let extents = one_or_many(&size.value);
    let extent = |value: &Value| match value {
        Value::Int(extent @ 0..) => Ok(*extent),
        other => {
            Err(Diagnostic::error(size.span, format!("`{other}` is not an extent"), how_to_write()))
        }
    };
    let shape = extents.iter().map(extent).collect::<Result<Vec<i64>, _>>()?;
    let elements =
        shape.iter().try_fold(1_i64, |product, &extent| product.checked_mul(extent.max(1)));
    if shape.len() > MAX_RANK || elements.is_none_or(|elements| elements > 1 << 48) {
        let remedy = format!("keep it to {MAX_RANK} dimensions and 2^48 elements");
        return Err(Diagnostic::error(size.span, "this problem is too large", remedy));
    }
    Ok(shape)
}

fn how_to_write() -> Wording {
    wording!("write {} or {}", example("{shape: [4096, 4096]}"), example("{n: 1000000}"))
}
