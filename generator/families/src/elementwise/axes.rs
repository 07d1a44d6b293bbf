//! Checks the axes of an elementwise kernel.

use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Spanned, suggest};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::Value;
use kernsmith_spec::{Kernel, wording};

use super::ops::Op;
use crate::common::matrix::{self, Rules, word};

pub(super) fn check_matrix(kernel: &Kernel, is_fused: bool, diagnostics: &mut Diagnostics) {
    let (needed, example): (&[_], _) = match is_fused {
        true => (&["dtype"], "{dtype: [f16, f32]}"),
        false => (&["op", "dtype"], "{op: [add, mul], dtype: [f16, f32]}"),
    };
    let check = |axis: &str, value: &Spanned<Value>| match axis {
        "op" => op(value).map(drop),
        _ => dtype(value).map(drop),
    };
    let rules = Rules { needed, optional: &[], example, has_expressions: true, check };
    matrix::check(kernel, &rules, diagnostics);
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
        let remedy = wording!("{near}\nfor any other function, {}", matrix::give_an_expression());
        Diagnostic::error(
            value.span,
            format!("there is no elementwise operation `{written}`"),
            remedy,
        )
    })
}

pub(super) fn dtype(value: &Spanned<Value>) -> Result<Dtype, Diagnostic> {
    matrix::dtype("elementwise", value)
}
