//! Resolves the names in an expression, and reports the unknown ones.

use super::{Expr, Kind, Value, cpp, functions};
use crate::diagnostic::{Diagnostic, Span, example, suggest};
use crate::dtype::Dtype;
use crate::wording;

/// The names that an expression may use, besides dtypes.
pub trait Scope {
    fn get(&self, name: &str) -> Option<Value>;
    /// Lists the known names, even those without a value here, such as an axis of other rows.
    fn names(&self) -> Vec<String>;
}

pub fn resolve(name: &str, span: Span, scope: &dyn Scope) -> Result<Value, Diagnostic> {
    lookup(name, scope).ok_or_else(|| {
        let names = scope.names();
        if !names.iter().any(|known| known == name) {
            return unknown_name(name, span, &names);
        }
        let message = format!("`{name}` has no value in some rows");
        Diagnostic::error(span, message, format!("give every map of the matrix a `{name}`"))
    })
}

fn lookup(name: &str, scope: &dyn Scope) -> Option<Value> {
    scope.get(name).or_else(|| Some(Value::Dtype(Dtype::parse(name)?, name.into())))
}

/// Reports the first use of each unknown name, whether or not its branch is ever taken.
pub fn unknown_names(expr: &Expr, scope: &dyn Scope) -> Vec<Diagnostic> {
    let mut names = None;
    let mut reported = Vec::new();
    let mut errors = Vec::new();
    for name in expr.free_names() {
        if lookup(name.value, scope).is_some() || reported.contains(&name.value) {
            continue;
        }
        reported.push(name.value);
        let names = names.get_or_insert_with(|| scope.names());
        if !names.iter().any(|known| known == name.value) {
            errors.push(unknown_name(name.value, name.span, names));
        }
    }
    errors
}

/// Finds the mistakes that show without evaluating, in an expression that planning evaluates.
pub fn check(expr: &Expr, scope: &dyn Scope) -> Vec<Diagnostic> {
    let mut errors = check_words(expr, scope);
    errors.extend(misplaced_cpp(expr));
    errors.sort();
    errors
}

/// Refuses each `cpp("…")`, for an expression that the dispatcher does not evaluate.
pub fn misplaced_cpp(expr: &Expr) -> impl Iterator<Item = Diagnostic> {
    let uses = expr.descendants().filter(|part| matches!(part.kind, Kind::Cpp(_)));
    uses.map(|part| cpp::misplaced(part.span))
}

pub fn misplaced_cast(span: Span) -> Diagnostic {
    let message = "there are no casts outside an elementwise kernel's expression";
    Diagnostic::error(span, message, "remove the `as`: a number takes the type it needs")
}

pub fn misplaced_tuple(span: Span) -> Diagnostic {
    let message = "a tuple can only end an elementwise kernel's expression, as its `outputs`";
    Diagnostic::error(span, message, "write one value here, or a list: `[a, b]`")
}

/// Finds unknown names and functions, and calls with the wrong number of arguments.
pub(super) fn check_words(expr: &Expr, scope: &dyn Scope) -> Vec<Diagnostic> {
    let mut errors = unknown_names(expr, scope);
    errors.extend(expr.descendants().filter_map(|part| match &part.kind {
        Kind::Call(name, arguments) => functions::find(name, arguments.len()).err(),
        Kind::Tuple(_) => Some(misplaced_tuple(part.span)),
        Kind::Cast(..) => Some(misplaced_cast(part.span)),
        Kind::Binary(op, left, right) if op.compares() => {
            dotted_arch(left, right).or_else(|| dotted_arch(right, left))
        }
        _ => None,
    }));
    errors.sort();
    errors
}

const ARCH_IS_A_NUMBER: &str = "`arch` is a whole number: write 90 for sm_90 or 9.0";

/// Refuses `arch >= 9.0`. The key `archs` takes that spelling, but `arch` is 90 there, so the
/// comparison would hold for every architecture.
fn dotted_arch(name: &Expr, number: &Expr) -> Option<Diagnostic> {
    let is_arch = matches!(&name.kind, Kind::Name(name) if name == "arch");
    let is_version = matches!(number.kind, Kind::Float(_) | Kind::Int(1..=12));
    (is_arch && is_version).then(|| {
        Diagnostic::error(number.span, "no architecture has this number", ARCH_IS_A_NUMBER)
    })
}

fn unknown_name(name: &str, span: Span, names: &[String]) -> Diagnostic {
    if name.to_ascii_lowercase().starts_with("sm_") && names.iter().any(|known| known == "arch") {
        return Diagnostic::error(span, format!("unknown name `{name}`"), ARCH_IS_A_NUMBER);
    }
    if name == "arch" {
        let remedy = wording!(
            "only `matrix`, `where` and a `when` can use it; add an axis {} and use that",
            example("sm: arch")
        );
        return Diagnostic::error(span, "`arch` has no value here", remedy);
    }
    let built_in = Dtype::all().map(|dtype| dtype.name()).chain(["true", "false"]);
    let remedy = suggest(name, names.iter().map(String::as_str).chain(built_in));
    Diagnostic::error(span, format!("unknown name `{name}`"), remedy)
}
