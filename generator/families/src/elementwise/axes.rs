//! Checks the axes of an elementwise kernel.

use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Spanned, Wording, suggest};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::Value;
use kernsmith_spec::{Kernel, wording};

use super::ops::Op;
use crate::common::matrix::{self, Rules, word};

pub(super) fn check_matrix(kernel: &Kernel, is_fused: bool, diagnostics: &mut Diagnostics) {
    let (needed, example): (&[_], _) = match is_fused {
        true if !kernel.input_dtypes.is_empty() => (&[], ""),
        true => (&["dtype"], "{dtype: [f16, f32]}"),
        false => (&["op", "dtype"], "{op: [add, mul], dtype: [f16, f32]}"),
    };
    let check: fn(&str, &Spanned<Value>) -> _ = match is_fused {
        true => |_, value| matrix::element_dtype(value).map(drop),
        false => {
            |axis, value| if axis == "op" { op(value).map(drop) } else { dtype(value).map(drop) }
        }
    };
    let arguments: &[_] = if is_fused { &[] } else { &["alpha"] };
    let rules = Rules { needed, optional: &[], arguments, example, has_expressions: true, check };
    matrix::check_axes(kernel, &rules, diagnostics);
    matrix::refuse_keys(kernel, &["identity"], "an elementwise kernel", diagnostics);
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
        let remedy = match meant {
            "cast" | "convert" => wording!("{}, such as `x as out`", matrix::give_an_expression()),
            _ => wording!("{near} (for any other function, {})", matrix::give_an_expression()),
        };
        Diagnostic::error(
            value.span,
            format!("there is no elementwise operation `{written}`"),
            remedy,
        )
    })
}

/// Reads the dtype of a built-in operation.
pub(super) fn dtype(value: &Spanned<Value>) -> Result<Dtype, Diagnostic> {
    matrix::dtype("elementwise", value).map_err(|error| match matrix::element_dtype(value) {
        Ok(dtype) => Diagnostic {
            message: format!("the built-in operations have no arithmetic on {dtype}").into(),
            remedy: wording!(
                "an expression such as {} takes {dtype}, so {} in place of `op`",
                Wording::either("`expr: a + b`", "`a + b`"),
                matrix::give_an_expression()
            ),
            ..error
        },
        Err(_) => error,
    })
}
