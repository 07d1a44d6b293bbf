//! Checks a user's own expression for one dtype, and prints it as a functor.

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

/// Checks the expression for one row. A place that already has an error gets no second one from the
/// next row.
pub fn check(
    expr: &Expr,
    inputs: &[Spanned<String>],
    dtype: Dtype,
    scope: &dyn Scope,
    diagnostics: &mut Diagnostics,
) -> Option<Formula> {
    let scope = WithConstants { outer: scope };
    let mut errors = misused_names(expr, inputs, &scope);
    if errors.is_empty() {
        match check::formula(expr, inputs, dtype, &scope) {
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
