//! Checks a user's own operator for a scan or a reduction, and the output dtypes that either may
//! widen to.

use std::sync::Arc;

use kernsmith_plan::lowering::Lowering;
use kernsmith_plan::rows::{Row, Rows};
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Spanned, example};
use kernsmith_spec::dtype::{Class, Dtype};
use kernsmith_spec::expr::Expr;
use kernsmith_spec::{Kernel, wording};

use super::formula::Formula;
use super::{fused, matrix};

/// Both formulas are over the output's dtype.
#[derive(Clone, Debug)]
pub struct OwnOperator {
    pub combine: Formula,
    pub identity: Formula,
}

/// Holds the C++ of an operator.
pub struct Defined {
    /// This type is in the namespace `ks::scanning`.
    pub functor: String,
    pub stem: String,
    pub support: Vec<Arc<str>>,
}

impl OwnOperator {
    pub fn define(&self, lowering: &mut Lowering, kernel: &Kernel) -> Defined {
        let (functors, name) = (lowering.shared::<fused::Functors>(), &kernel.name.value);
        let (combine, of_combine) = functors.define(&self.combine, name);
        let (identity, of_identity) = functors.define(&self.identity, &format!("{name}_identity"));
        Defined {
            functor: format!("Own<ks::fused::{combine}, ks::fused::{identity}>"),
            stem: format!("{combine}_{identity}"),
            support: vec![of_combine.into(), of_identity.into()],
        }
    }
}

/// Holds the keys of a kernel that make up its operator.
pub struct OwnKeys<'a> {
    /// Messages call the kernel this, such as "scan".
    noun: &'static str,
    inputs: &'a [Spanned<String>],
    expr: &'a Expr,
    identity: &'a Expr,
}

impl<'a> OwnKeys<'a> {
    pub fn of(
        kernel: &'a Kernel,
        noun: &'static str,
        diagnostics: &mut Diagnostics,
    ) -> Option<Self> {
        let (span, message) = match (&kernel.inputs, &kernel.expr, &kernel.identity) {
            (Some(inputs), Some(expr), Some(identity)) if inputs.value.len() == 2 => {
                return Some(OwnKeys { noun, inputs: &inputs.value, expr, identity });
            }
            _ if kernel.damaged => return None,
            (Some(inputs), _, _) if inputs.value.len() != 2 => (
                inputs.span,
                format!("a {noun}'s operator has 2 inputs, not {}", inputs.value.len()),
            ),
            (inputs, expr, _) => {
                let lacks = match (inputs, expr) {
                    (None, _) => "inputs",
                    (_, None) => "expr",
                    _ => "identity",
                };
                (
                    kernel.name.span,
                    format!("the operator of `{}` has no `{lacks}`", kernel.name.value),
                )
            }
        };
        let remedy = wording!(
            "give all of {}, {} and {}, with your own operator",
            example("inputs: [a, b]"),
            example("expr: a + b"),
            example("identity: 0")
        );
        diagnostics.push(Diagnostic::error(span, message, remedy));
        None
    }

    /// Gives a row's operator, and the dtypes of its input and its output.
    pub fn check(
        &self,
        family: &str,
        row: &Row,
        rows: &Rows,
        diagnostics: &mut Diagnostics,
    ) -> Option<(OwnOperator, Dtype, Dtype)> {
        let noun = self.noun;
        let input = diagnostics.take(matrix::dtype(family, row.get("dtype")?))?;
        let output = diagnostics.take(widened_output(family, noun, row, input))?.unwrap_or(input);
        let scope = rows.vocabulary.of(row);
        let mut check = |key: &str, expr: &Expr, inputs| {
            let formula = fused::check(expr, inputs, output, &scope, diagnostics)?;
            let given = formula.outputs[0];
            if given != output {
                let message = format!("this `{key}` gives {given}, but the {noun} is of {output}");
                let remedy = "each result is an input of the next step, so keep the dtype";
                diagnostics.push_once(Diagnostic::error(expr.span, message, remedy));
                return None;
            }
            Some(formula)
        };
        let (combine, identity) =
            (check("expr", self.expr, self.inputs), check("identity", self.identity, &[]));
        Some((OwnOperator { combine: combine?, identity: identity? }, input, output))
    }
}

/// Gives the row's `out`, if it has one. `refusal` is the message for one that is not `allowed`.
pub fn written_output(
    family: &str,
    row: &Row,
    allowed: impl Fn(Dtype) -> bool,
    refusal: impl Fn(Dtype) -> String,
) -> Result<Option<Dtype>, Diagnostic> {
    let Some(written) = row.get("out") else { return Ok(None) };
    let output = matrix::output_dtype(family, written, matrix::has_arithmetic)?;
    if allowed(output) {
        return Ok(Some(output));
    }
    let others =
        matrix::list(Dtype::all().filter(|it| matrix::has_arithmetic(*it) && allowed(*it)));
    let remedy = format!("its `out` is one of: {others}; split `matrix` into a list of maps");
    Err(Diagnostic::error(written.span, refusal(output), remedy))
}

/// Works like `written_output`, and allows only an output that `input` widens to.
pub fn widened_output(
    family: &str,
    noun: &str,
    row: &Row,
    input: Dtype,
) -> Result<Option<Dtype>, Diagnostic> {
    let refusal = |output| format!("a {noun} cannot widen {input} to {output}");
    written_output(family, row, |output| widens(input, output), refusal)
}

/// Returns whether `wide` is the same kind of number as `narrow`, and holds all its values.
pub fn widens(narrow: Dtype, wide: Dtype) -> bool {
    let is_wider = wide.bits() > narrow.bits();
    match narrow.class() {
        _ if narrow == wide => true,
        Class::Bool => wide.is_integer(),
        Class::Signed => is_wider && wide.class() == Class::Signed,
        Class::Unsigned => is_wider && wide.is_integer(),
        Class::Complex => is_wider && wide.is_complex(),
        _ => is_wider && wide.is_float(),
    }
}
