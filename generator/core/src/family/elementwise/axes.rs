//! Checks what a spec says of an elementwise kernel: its axes, their values and its problems.

use super::ops::{self, Op};
use crate::diagnostic::{Diagnostic, Diagnostics, Spanned, suggest};
use crate::dtype::Dtype;
use crate::expr::Value;
use crate::plan::rows::{self, Row};
use crate::spec::{AxisValues, Kernel, Problem};

const MAX_RANK: usize = 8;

/// Looks at the matrix as written, so that a mistake shows even in rows that `where` drops.
pub(super) fn check_matrix(kernel: &Kernel, needed: &[&str], diagnostics: &mut Diagnostics) {
    let example = if needed.contains(&"op") {
        "{op: [add, mul], dtype: [f16, f32]}"
    } else {
        "{dtype: [f16, f32]}"
    };
    if kernel.matrix.is_empty() && !kernel.damaged {
        let message = format!("`{}` has no `matrix`", kernel.name.value);
        diagnostics.push(Diagnostic::error(
            kernel.name.span,
            message,
            format!("add one, such as `matrix: {example}`"),
        ));
    }
    for product in &kernel.matrix {
        let mut misnamed = false;
        for axis in &product.axes {
            let name = axis.name.value.as_str();
            if !needed.contains(&name) {
                if !kernel.damaged && !rows::is_used(kernel, name) {
                    let remedy = match name {
                        "op" => "a kernel has either `op` or `expr`; remove one".into(),
                        _ => suggest(name, needed.iter().copied()),
                    };
                    diagnostics.push(Diagnostic::error(
                        axis.name.span,
                        format!("nothing uses the axis `{name}`"),
                        remedy,
                    ));
                    misnamed = true;
                }
            } else if let AxisValues::Listed(values) = &axis.values {
                for value in values {
                    diagnostics.take(if name == "op" {
                        op(value).map(drop)
                    } else {
                        dtype(value).map(drop)
                    });
                }
            }
        }
        let missing =
            needed.iter().filter(|name| product.axes.iter().all(|axis| axis.name.value != **name));
        for name in missing.filter(|_| !misnamed && !kernel.damaged) {
            let or_expr =
                if *name == "op" { ", or give the kernel `inputs` and `expr`" } else { "" };
            let remedy = format!("add it, as in `{example}`{or_expr}");
            diagnostics.push(Diagnostic::error(
                product.span,
                format!("the matrix has no `{name}` axis"),
                remedy,
            ));
        }
    }
}

pub(super) fn op(value: &Spanned<Value>) -> Result<Op, Diagnostic> {
    let written = word(&value.value);
    Op::named(&written.to_ascii_lowercase()).ok_or_else(|| {
        let usual = [
            ("minimum", "min"),
            ("maximum", "max"),
            ("mod", "remainder"),
            ("divide", "div"),
            ("multiply", "mul"),
            ("subtract", "sub"),
        ];
        let meant = usual.iter().find(|(name, _)| *name == written).map_or(&*written, |(_, op)| op);
        let near = suggest(meant, Op::all().map(|op| op.name));
        let remedy = format!("{near}\nfor any other function, give the kernel `inputs` and `expr`");
        Diagnostic::error(
            value.span,
            format!("there is no elementwise operation `{written}`"),
            remedy,
        )
    })
}

pub(super) fn dtype(value: &Spanned<Value>) -> Result<Dtype, Diagnostic> {
    let written = word(&value.value);
    let supported = Dtype::all().filter(|dtype| ops::is_supported(*dtype));
    match Dtype::parse(&written) {
        Some(dtype) if ops::is_supported(dtype) => Ok(dtype),
        Some(dtype) => Err(Diagnostic::error(
            value.span,
            format!("the elementwise family has no arithmetic on {dtype}"),
            format!("use one of: {}", list(supported)),
        )),
        None => {
            let near = suggest(&written, supported.clone().flat_map(Dtype::spellings));
            let remedy =
                if near.ends_with('?') { near } else { format!("use one of: {}", list(supported)) };
            Err(Diagnostic::error(value.span, format!("there is no dtype `{written}`"), remedy))
        }
    }
}

pub(super) fn check_pair(op: Op, dtype: Dtype, row: &Row) -> Result<(), Diagnostic> {
    if op.takes(dtype) {
        return Ok(());
    }
    Err(Diagnostic::error(
        row.get("dtype").map_or(row.span, |value| value.span),
        format!("`{}` has no meaning on {dtype}", op.name),
        format!(
            "it takes {}; split `matrix` into a list of maps, or add `where: op != {} || dtype != {dtype}`",
            list(Dtype::all().filter(|dtype| op.takes(*dtype))),
            op.name
        ),
    ))
}

/// A problem is `{shape: [rows, columns]}`, or `{n: elements}`.
pub(super) fn shape(problem: &Problem) -> Result<Vec<i64>, Diagnostic> {
    const REMEDY: &str = "write `{shape: [4096, 4096]}` or `{n: 1000000}`";
    if let Some((key, _)) =
        problem.sizes.iter().find(|(key, _)| !matches!(key.value.as_str(), "shape" | "n"))
    {
        let message = format!("an elementwise problem has no size `{}`", key.value);
        return Err(Diagnostic::error(key.span, message, suggest(&key.value, ["shape", "n"])));
    }
    let [(_, size)] = &problem.sizes[..] else {
        return Err(Diagnostic::error(
            problem.span,
            "a problem needs either `shape` or `n`",
            REMEDY,
        ));
    };
    let extents = match &size.value {
        Value::List(extents) => &extents[..],
        single => std::slice::from_ref(single),
    };
    let extent = |value: &Value| match value {
        Value::Int(extent @ 0..) => Ok(*extent),
        other => Err(Diagnostic::error(size.span, format!("`{other}` is not an extent"), REMEDY)),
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

fn word(value: &Value) -> String {
    match value {
        Value::Text(word) | Value::Name(word) | Value::Dtype(_, word) => word.to_string(),
        other => other.to_string(),
    }
}

fn list(dtypes: impl Iterator<Item = Dtype>) -> String {
    dtypes.map(Dtype::name).collect::<Vec<_>>().join(", ")
}
