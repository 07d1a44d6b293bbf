//! Handles expressions that use a kernel's arguments, and so are printed into its dispatcher.
//!
//! `specialize` works out what a row fixes and leaves a typed `Term`. `print` turns that into C++
//! over templates/kernels/checked.h, and `Condition` asks whether any call can give some result.

mod condition;
mod cpp_with_holes;
mod formula;
mod operators;
mod print;
mod search;
mod shadowed_arms;
mod specialize;
mod term;

pub use self::condition::Condition;
pub use self::cpp_with_holes::{CppWithHoles, FLOAT_HOLE};
pub use self::shadowed_arms::shadowed_arms;
use self::term::Term;
use super::{Expr, Result, Scope, Value, names};
use crate::diagnostic::{Diagnostic, Span, Spanned};
use crate::dtype::Dtype;

/// A scalar argument (bool, integer, f32 or f64), or `arch`. It shadows the scope's names.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    /// This C++ expression reads the variable, and has the type of `dtype`.
    pub cpp: String,
    pub dtype: Dtype,
}

/// Finds the mistakes that show without a row: unknown names and functions, and wrong arities.
pub fn check(expr: &Expr, scope: &dyn Scope, variables: &[Variable]) -> Vec<Diagnostic> {
    names::check_words(expr, &WithVariables { variables, outer: scope })
}

/// Evaluates the parts of `expr` that one row fixes. `check` must have passed.
///
/// A part that fails for all arguments is an error, even in a branch that only some calls take.
pub fn specialize(expr: &Expr, scope: &dyn Scope, variables: &[Variable]) -> Result<Residual> {
    specialize::specialize(expr, scope, variables).map(Residual)
}

/// What remains of an expression in one row: a constant, or a part that the dispatcher computes.
#[derive(Clone, Debug)]
pub struct Residual(Term);

#[derive(Clone, Copy)]
pub enum Want<'a> {
    Int,
    Bool,
    /// The code of a name, a dtype or a record, as a `std::int64_t`. The callback prints the code
    /// of each constant result. A `cpp("…")` result is taken to be a code already.
    Code(&'a dyn Fn(&Value, Span) -> Result<String>),
}

impl Residual {
    pub fn constant(value: Spanned<Value>) -> Residual {
        Residual(Term::known(value.value, value.span))
    }

    pub fn span(&self) -> Span {
        self.0.span
    }

    pub fn known(&self) -> Option<&Value> {
        self.0.value()
    }

    /// Prints fully parenthesised C++ of type `std::int64_t` or `bool`, which uses a local
    /// `ks::Math ks_math`. Its value means nothing once `ks_math.fault` is set.
    pub fn print(&self, want: Want) -> Result<String> {
        self.cpp_with_holes(want).map(|cpp_with_holes| cpp_with_holes.to_string())
    }

    /// Prints the same C++ as `print`, but keeps its numbers apart from its code.
    pub fn cpp_with_holes(&self, want: Want) -> Result<CppWithHoles> {
        print::print(&self.0, want)
    }

    /// Returns the results of the expression's branches, if all of them are constants.
    pub fn results(&self) -> Option<Vec<Spanned<Value>>> {
        self.0.leaves().into_iter().map(Term::constant).collect()
    }

    pub fn holds(&self) -> Condition {
        self.gives(&Value::Bool(true))
    }

    pub fn gives(&self, value: &Value) -> Condition {
        Condition::gives(&self.0, value)
    }
}

/// A scope that knows the variables' names, so that they are not reported as unknown.
struct WithVariables<'a> {
    variables: &'a [Variable],
    outer: &'a dyn Scope,
}

impl Scope for WithVariables<'_> {
    fn get(&self, name: &str) -> Option<Value> {
        self.outer.get(name)
    }

    fn names(&self) -> Vec<String> {
        let own = self.variables.iter().map(|variable| variable.name.clone());
        own.chain(self.outer.names()).collect()
    }
}
