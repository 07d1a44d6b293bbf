//! The function that an epilogue applies last: a built-in one, or the kernel's own expression.

use std::sync::Arc;

use kernsmith_plan::lowering::Lowering;
use kernsmith_plan::rows::{Row, Rows};
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, example};
use kernsmith_spec::dtype::Dtype::{self, *};
use kernsmith_spec::{Kernel, wording};

use super::Product;
use crate::common::formula::Formula;
use crate::common::fused;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    None,
    Relu,
    Gelu,
    GeluTanh,
    Silu,
    Expr,
}

/// A kernel's `expr`, in the dtype of one row's epilogue.
#[derive(Debug)]
pub struct Expression {
    pub formula: Formula,
    /// This is the functor's name within `ks::fused`.
    pub functor: String,
    pub definition: Arc<str>,
}

impl Activation {
    pub const ALL: [(&str, Activation); 6] = [
        ("none", Activation::None),
        ("relu", Activation::Relu),
        ("gelu", Activation::Gelu),
        ("gelu_tanh", Activation::GeluTanh),
        ("silu", Activation::Silu),
        ("expr", Activation::Expr),
    ];

    pub(crate) fn of(out: Dtype) -> Vec<Activation> {
        let count = match out {
            Cf32 => 1,
            I16 | I32 | I64 => 2,
            _ => Activation::ALL.len(),
        };
        Activation::ALL[..count].iter().map(|(_, it)| *it).collect()
    }

    /// A row without the axis `activation`, and a call that names none, get this.
    pub(crate) fn default_of(kernel: &Kernel) -> Activation {
        if kernel.expr.is_some() { Activation::Expr } else { Activation::None }
    }

    /// Gives about the instructions that one value takes, for the launchers' estimates.
    pub(crate) fn steps(self) -> u8 {
        match self {
            Activation::None | Activation::Relu => 0,
            Activation::Silu => 8,
            Activation::GeluTanh | Activation::Expr => 12,
            Activation::Gelu => 28,
        }
    }

    pub fn name(self) -> &'static str {
        Activation::ALL[self as usize].0
    }
}

fn advice() -> kernsmith_spec::diagnostic::Wording {
    wording!("give both {} and {}", example("inputs: [x]"), example("expr: clamp(x, 0, 6)"))
}

fn may_use_expr(kernel: &Kernel, rows: &Rows, axes: &[&str]) -> bool {
    let is_listed = |axis: &&str| {
        rows.declared(kernel, axis)
            .iter()
            .any(|it| it.value.to_string().eq_ignore_ascii_case("expr"))
    };
    rows.declared(kernel, axes[0]).is_empty()
        || axes.iter().any(is_listed)
        || rows.all().any(|row| row.get(axes[0]).is_none())
}

/// Checks the keys that make up a kernel's own activation, if it has any. The first of the
/// `axes` that may name it has it by default.
pub(crate) fn check_keys(
    kernel: &Kernel,
    rows: &Rows,
    axes: &[&str],
    diagnostics: &mut Diagnostics,
) {
    let (span, message) = match (&kernel.inputs, &kernel.expr) {
        (Some(inputs), _) if inputs.value.len() != 1 => {
            (inputs.span, format!("an activation has 1 input, not {}", inputs.value.len()))
        }
        (Some(inputs), None) if !kernel.damaged => (inputs.span, "there is no `expr`".into()),
        (None, Some(expr)) if !kernel.damaged => (expr.span, "there are no `inputs`".into()),
        (_, Some(expr)) if rows.is_complete && !may_use_expr(kernel, rows, axes) => {
            let remedy =
                wording!("list it, as in {}", example(&format!("{}: [expr, none]", axes[0])));
            let message =
                format!("this `expr` is never used, since no row has it as its `{}`", axes[0]);
            return diagnostics.push(Diagnostic::error(expr.span, message, remedy));
        }
        _ => return,
    };
    diagnostics.push(Diagnostic::error(span, message, advice()));
}

/// Gives a row's product its expression, if its activation, which `axis` gives, is `expr`.
pub(crate) fn attach(
    (product, axis): (Product, &str),
    (kernel, rows, row): (&Kernel, &Rows, &Row),
    lowering: &mut Lowering,
    diagnostics: &mut Diagnostics,
) -> Option<Product> {
    if product.activation != Activation::Expr {
        return Some(product);
    }
    let Some(expr) = &kernel.expr else {
        let (span, message) = (row.get(axis)?.span, "the kernel has no `expr`");
        diagnostics.push_once(Diagnostic::error(span, message, advice()));
        return None;
    };
    let inputs = kernel.inputs.as_ref().filter(|inputs| inputs.value.len() == 1)?;
    let scope = rows.vocabulary.of(row);
    let formula = fused::check(expr, &inputs.value, product.value(), &scope, diagnostics)?;
    if formula.outputs != [formula.dtype] {
        let message = "an activation must give a number, but this gives a truth value";
        let remedy = wording!("write {}", example("expr: if x > 0 { 1 } else { 0 }"));
        diagnostics.push_once(Diagnostic::error(expr.span, message, remedy));
        return None;
    }
    let (functor, definition) =
        lowering.shared::<fused::Functors>().define(&formula, &kernel.name.value);
    let expression = Expression { formula, functor, definition: definition.into() };
    Some(Product { expression: Some(Arc::new(expression)), ..product })
}
