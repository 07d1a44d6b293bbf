//! The sizes that `verify` and `bench` run a family's kernel on.

use kernsmith_plan::Problem;
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Spanned, Wording, example, suggest};
use kernsmith_spec::expr::Value;
use kernsmith_spec::{self as spec, Kernel, wording};

const MAX_RANK: usize = 8;

/// `described` is "an elementwise". A problem has `shape` or `n`, and `axis` if `keys` has it.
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
    if let Some((key, _)) = written.sizes.iter().find(|(key, _)| !keys.contains(&&*key.value)) {
        let message = format!("{described} problem has no size `{}`", key.value);
        return Err(Diagnostic::error(
            key.span,
            message,
            suggest(&key.value, keys.iter().copied()),
        ));
    }
    let (axes, sizes): (Vec<_>, Vec<_>) =
        written.sizes.iter().partition(|(key, _)| key.value == "axis");
    let [(_, size)] = &sizes[..] else {
        let message = "a problem needs either `shape` or `n`";
        return Err(Diagnostic::error(written.span, message, how_to_write()));
    };
    let shape = shape(size)?;
    let rank = shape.len() as i64;
    let axis = match axes.first().map(|(_, axis)| axis) {
        None if rank == 0 && keys.contains(&"axis") => {
            return Err(Diagnostic::error(
                size.span,
                "this shape has no axis to scan",
                how_to_write(),
            ));
        }
        None => (rank - 1).max(0),
        Some(Spanned { value: Value::Int(axis), .. }) if (-rank..rank).contains(axis) => {
            axis.rem_euclid(rank)
        }
        Some(Spanned { value, span }) => {
            let message = format!("the shape {shape:?} has no axis `{value}`");
            return Err(Diagnostic::error(*span, message, "count from 0, or backwards from -1"));
        }
    };
    Ok(Problem { shape, axis: axis as usize, written: written.clone(), ..Problem::default() })
}

fn shape(size: &Spanned<Value>) -> Result<Vec<i64>, Diagnostic> {
    let extents = match &size.value {
        Value::List(extents) => &extents[..],
        single => std::slice::from_ref(single),
    };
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
