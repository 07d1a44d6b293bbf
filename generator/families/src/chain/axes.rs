//! Reads the axes that say what a chain computes.

use kernsmith_plan::lowering::Lowering;
use kernsmith_plan::rows::{Row, Rows};
use kernsmith_spec::Kernel;
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Spanned};
use kernsmith_spec::dtype::Dtype::{self, *};
use kernsmith_spec::expr::Value;

use super::{Chain, fused};
use crate::common::matrix::{Rules, word};
use crate::common::product::axes::{self, ProductFamily, Result, SPLIT, among, named};
use crate::common::product::{
    Activation, Layout, Op, Product, Strategy, activation, outputs, partners,
};

pub const CHAIN: ProductFamily =
    ProductFamily { noun: "a chain", inputs: &[F16, Bf16, I8, U8, I16] };

pub const ACTIVATIONS: [&str; 2] = ["activation1", "activation2"];

/// Each kind of first product comes with its rank.
pub const FIRSTS: [(&str, usize); 4] = [("gemm", 0), ("conv1d", 1), ("conv2d", 2), ("conv3d", 3)];

pub const RULES: Rules = Rules {
    needed: &["dtype"],
    optional: &["dtype_b", "middle", "out", "activation1", "activation2", "first", "gated", "tile"],
    arguments: &[],
    example: "{dtype: [f16], activation1: [relu]}",
    has_expressions: false,
    check: |axis, value| match axis {
        "activation1" | "activation2" => axes::check(&CHAIN, "activation", value),
        "middle" if matches!(value.value, Value::Int(_)) => Err(Diagnostic::error(
            value.span,
            "the axis `middle` is a dtype, and not a width",
            "remove it: a call may have any widths",
        )),
        "middle" => axes::dtype(value).map(drop),
        "first" => rank(value).map(drop),
        "gated" => is_gated(value).map(drop),
        "tile" => fused::read_tile(value).map(drop),
        _ => axes::check(&CHAIN, axis, value),
    },
};

fn rank(first: &Spanned<Value>) -> Result<usize> {
    named("first product", first, &FIRSTS)
}

fn is_gated(value: &Spanned<Value>) -> Result<bool> {
    match value.value {
        Value::Bool(is_gated) => Ok(is_gated),
        _ => Err(Diagnostic::error(
            value.span,
            format!("`gated` cannot be `{}`", value.value),
            "give true or false",
        )),
    }
}

/// Says whether the kernel's first products are convolutions, which decides its signature.
pub fn convolves(kernel: &Kernel, rows: &Rows) -> bool {
    rows.declared(kernel, "first").iter().any(|first| rank(first).is_ok_and(|rank| rank > 0))
}

pub fn may_be_gated(kernel: &Kernel, rows: &Rows) -> bool {
    rows.declared(kernel, "gated").iter().any(|it| it.value == Value::Bool(true))
}

fn names_expr(value: &Spanned<Value>) -> bool {
    word(&value.value).eq_ignore_ascii_case(Activation::Expr.name())
}

/// Gives the activations of a Python call that names none. A kernel's `expr` is the first, unless
/// the matrix has it only as the second.
pub fn default_activations(kernel: &Kernel, rows: &Rows) -> [Activation; 2] {
    match ACTIVATIONS.map(|axis| rows.declared(kernel, axis).iter().any(names_expr)) {
        [false, true] => [Activation::None, Activation::Expr],
        _ => [Activation::default_of(kernel), Activation::None],
    }
}

fn without_expressions(
    kernel: &Kernel,
    rows: &Rows,
    row: &Row,
    written: &Spanned<Value>,
) -> Result<Chain> {
    let a = axes::input(&CHAIN, written)?;
    row.archs.iter().try_for_each(|arch| axes::check_arch(&CHAIN, a, *arch, written.span))?;
    let subject = format!("{} of {a}", CHAIN.noun);
    let mut alike = partners(a);
    alike.sort_by_key(|other| *other != a);
    let dtype =
        |axis, allowed: &[Dtype]| among((row, axis), axes::dtype, Dtype::name, (&subject, allowed));
    let (b, middle, out) =
        (dtype("dtype_b", &alike)?, dtype("middle", &alike)?, dtype("out", outputs(a))?);
    let product = |a, out, axis, expr| {
        Ok(Product {
            op: Op::Mul,
            activation: axes::activation(&CHAIN, expr, (row, axis), out)?,
            expression: None,
            a,
            b,
            out,
            layouts: [Layout::Any; 2],
            strategy: (a == I16).then_some(Strategy::Fused),
        })
    };

    let is_gated = row.get("gated").map_or(Ok(false), is_gated)?;
    if let Some(gated) = row.get("gated").filter(|_| is_gated && a.is_integer()) {
        return Err(Diagnostic::error(
            gated.span,
            format!("{subject} cannot be `gated`; only f16 and bf16 can"),
            SPLIT,
        ));
    }
    let rank = row.get("first").map_or(Ok(0), rank)?;
    if rank == 0 && convolves(kernel, rows) {
        let message = "one kernel cannot start with both a GEMM and a convolution, since they take other arguments";
        return Err(Diagnostic::error(
            row.get("first").map_or(row.span, |it| it.span),
            message,
            "make them separate kernels",
        ));
    }
    let unplaced =
        kernel.expr.as_ref().filter(|_| !row.get(ACTIVATIONS[1]).is_some_and(names_expr));
    Ok(Chain {
        first: product(a, middle, ACTIVATIONS[0], unplaced.map(|it| it.span))?,
        second: product(middle, out, ACTIVATIONS[1], None)?,
        is_gated,
        rank,
        tile: None,
    })
}

pub fn chain(
    place @ (kernel, rows, row): (&Kernel, &Rows, &Row),
    lowering: &mut Lowering,
    diagnostics: &mut Diagnostics,
) -> Option<Chain> {
    let chain = without_expressions(kernel, rows, row, row.get("dtype")?);
    let chain = chain.map_err(|error| diagnostics.push_once(error)).ok()?;
    let mut attach =
        |product, axis| activation::attach((product, axis), place, lowering, diagnostics);
    Some(Chain {
        first: attach(chain.first, ACTIVATIONS[0])?,
        second: attach(chain.second, ACTIVATIONS[1])?,
        ..chain
    })
}
