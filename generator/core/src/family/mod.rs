//! Built-in families: what each accepts, and how it lowers to the plan.

pub mod compact;
pub mod conv;
pub mod elementwise;
pub mod gemm;
mod matrix;
mod problems;
pub mod scan;

use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Diagnostics, Spanned, suggest};
use crate::dtype::Dtype;
use crate::plan::lowering::{Lowered, Lowering};
use crate::plan::rows::Rows;
use crate::spec::Kernel;

pub const NAMES: [&str; 5] = ["elementwise", "scan", "compact", "gemm", "conv"];

/// What a route computes, for a host reference to check.
#[derive(Clone, Debug)]
pub enum Semantics {
    Elementwise(Arc<elementwise::Formula>),
    Scan(Arc<scan::Scan>),
    Compact(compact::Op, Dtype),
    Gemm(Arc<gemm::Route>),
    Conv(Arc<conv::Route>),
}

impl Semantics {
    /// Of the inputs, and of the output.
    pub fn dtypes(&self) -> (Dtype, Dtype) {
        match self {
            Semantics::Elementwise(formula) => (formula.input, formula.output),
            Semantics::Scan(scan) => (scan.input, scan.output),
            Semantics::Compact(op, dtype) => (*dtype, op.output(*dtype)),
            Semantics::Gemm(route) => (route.product.a, route.product.out),
            Semantics::Conv(route) => (route.product.a, route.product.out),
        }
    }

    /// Whether a caller who names no output dtype would expect this one.
    pub fn has_usual_output(&self) -> bool {
        let (input, output) = self.dtypes();
        let usual = match self {
            Semantics::Gemm(_) | Semantics::Conv(_) => gemm::outputs(input)[0],
            Semantics::Scan(scan) => scan.usual_output(),
            Semantics::Elementwise(_) | Semantics::Compact(..) => input,
        };
        output == usual
    }
}

/// What each family remembers from one kernel of a library to the next.
#[derive(Default)]
pub(crate) struct Shared {
    functors: elementwise::Functors,
}

pub(crate) fn lower<'r>(
    family: &Spanned<String>,
    lowering: &mut Lowering,
    kernel: &Kernel,
    rows: &'r Rows,
    diagnostics: &mut Diagnostics,
) -> Option<Lowered<'r>> {
    match family.value.as_str() {
        "elementwise" => elementwise::lower(lowering, kernel, rows, diagnostics),
        "scan" => scan::lower(lowering, kernel, rows, diagnostics),
        "compact" => Some(compact::lower(lowering, kernel, rows, diagnostics)),
        "gemm" => Some(gemm::lower(lowering, kernel, rows, diagnostics)),
        "conv" => Some(conv::lower(lowering, kernel, rows, diagnostics)),
        "" if kernel.damaged => None,
        other => {
            let message = format!("there is no family `{other}`");
            diagnostics.push(Diagnostic::error(family.span, message, suggest(other, NAMES)));
            None
        }
    }
}
