//! Checks a user's own expression for the dtypes of one row, and prints it as a functor.

mod advice;
mod bindings;
mod calls;
mod check;
mod constant;
mod functors;
mod print;
mod signature;
mod simplify;
#[cfg(test)]
mod tests;

use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Spanned};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::{Expr, Kind, Scope, Value, names};

pub use self::functors::Functors;
pub use self::print::functor;
pub use self::simplify::shared;
use super::formula::Formula;
use super::matrix;

/// Holds what an elementwise kernel declares of its operands in one row.
pub struct Operands<'a> {
    pub names: &'a [Spanned<String>],
    pub inputs: Vec<Dtype>,
    /// An output without a dtype takes that of its result.
    pub outputs: Vec<Option<Dtype>>,
}

/// Checks an operator or an activation, whose inputs and constants all have one dtype.
pub fn check(
    expr: &Expr,
    names: &[Spanned<String>],
    dtype: Dtype,
    scope: &dyn Scope,
    diagnostics: &mut Diagnostics,
) -> Option<Formula> {
    if let Some(error) = expr.descendants().find_map(only_for_elementwise) {
        diagnostics.push_once(error);
        return None;
    }
    let operands = Operands { names, inputs: vec![dtype; names.len()], outputs: vec![None] };
    check_row(expr, &operands, dtype, scope, false, diagnostics)
}

/// Checks an elementwise kernel's expression.
pub fn check_elementwise(
    expr: &Expr,
    operands: &Operands,
    scope: &dyn Scope,
    diagnostics: &mut Diagnostics,
) -> Option<Formula> {
    let number = operands.inputs.iter().copied().find(|dtype| *dtype != Dtype::Bool);
    check_row(expr, operands, number.unwrap_or(Dtype::Bool), scope, true, diagnostics)
}

fn only_for_elementwise(part: &Expr) -> Option<Diagnostic> {
    match &part.kind {
        Kind::Cast(..) => Some(names::misplaced_cast(part.span)),
        Kind::Tuple(_) => Some(names::misplaced_tuple(part.span)),
        Kind::Call(name, _) if name.value == "index" => {
            let message = "only an elementwise kernel's expression has coordinates";
            Some(Diagnostic::error(part.span, message, "remove `index`"))
        }
        _ => None,
    }
}

/// A place that already has an error gets no second one from the next row.
fn check_row(
    expr: &Expr,
    operands: &Operands,
    dtype: Dtype,
    scope: &dyn Scope,
    has_casts: bool,
    diagnostics: &mut Diagnostics,
) -> Option<Formula> {
    let scope = WithConstants { outer: scope };
    let mut errors = misused_names(expr, operands.names, &scope);
    if errors.is_empty() {
        match check::formula(expr, operands, dtype, &scope, has_casts) {
            Ok(formula) => return Some(simplify::drop_unused_locals(formula)),
            Err(error) => errors.push(error),
        }
    }
    errors.into_iter().for_each(|error| diagnostics.push_once(error));
    None
}

/// Finds the mistakes that do not depend on the dtype, in every branch.
fn misused_names(expr: &Expr, inputs: &[Spanned<String>], scope: &dyn Scope) -> Vec<Diagnostic> {
    let mut errors = names::unknown_names(expr, &WithInputs { inputs, outer: scope });
    for error in errors.iter_mut().filter(|error| !error.remedy.starts_with("did you mean")) {
        let is_its_cast =
            |part: &Expr| matches!(&part.kind, Kind::Cast(_, to) if Some(to.span) == error.span);
        if expr.descendants().any(is_its_cast) {
            let dtypes = matrix::list(Dtype::all().filter(|dtype| dtype.bits() >= 8));
            error.remedy = format!("name an axis of dtypes, or one of: {dtypes}").into();
        }
    }
    // A name that seems unused is most likely the misspelt one.
    if errors.is_empty() {
        let unused = |name: &Spanned<String>, what: &str| {
            let message = format!("the {what} `{}` is never used", name.value);
            Diagnostic::error(name.span, message, "use it in `expr`, or remove it")
        };
        let idle_inputs = inputs.iter().filter(|input| !expr.mentions(&input.value));
        errors.extend(idle_inputs.map(|input| unused(input, "input")));
        errors.extend(expr.descendants().filter_map(|part| match &part.kind {
            Kind::Let { name, body, .. } if !body.mentions(&name.value) => {
                Some(unused(name, "value"))
            }
            _ => None,
        }));
    }
    errors.extend(expr.descendants().filter_map(|part| match &part.kind {
        Kind::Call(name, arguments) => signature::find(name, arguments.len()).err(),
        _ => None,
    }));
    errors.extend(names::misplaced_cpp(expr));
    errors
}

const CONSTANTS: [(&str, f64); 2] = [("PI", std::f64::consts::PI), ("INFINITY", f64::INFINITY)];

struct WithConstants<'a> {
    outer: &'a dyn Scope,
}

impl Scope for WithConstants<'_> {
    fn get(&self, name: &str) -> Option<Value> {
        let constant = CONSTANTS.iter().find(|(known, _)| *known == name);
        self.outer.get(name).or(constant.map(|(_, value)| Value::Float(*value)))
    }

    fn names(&self) -> Vec<String> {
        let mut names = self.outer.names();
        names.extend(CONSTANTS.map(|(name, _)| name.to_owned()));
        names
    }
}

/// This scope also has the inputs, so that only unknown names are reported.
struct WithInputs<'a> {
    inputs: &'a [Spanned<String>],
    outer: &'a dyn Scope,
}

impl Scope for WithInputs<'_> {
    fn get(&self, name: &str) -> Option<Value> {
        // Any value will do, since the caller asks only whether the name exists.
        let is_input = self.inputs.iter().any(|input| input.value == name);
        if is_input { Some(Value::Bool(true)) } else { self.outer.get(name) }
    }

    fn names(&self) -> Vec<String> {
        self.inputs.iter().map(|input| input.value.clone()).chain(self.outer.names()).collect()
    }
}
