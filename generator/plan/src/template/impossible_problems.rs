//! Finds the problems whose values each suit their argument, but from which no call can be made.

use std::collections::BTreeSet;

use kernsmith_spec::diagnostic::{Diagnostic, Severity, Spanned};
use kernsmith_spec::dtype::{Class, Dtype};
use kernsmith_spec::expr::{Expr, Scope, Value, eval};
use kernsmith_spec::{ArgumentKind, Problem, TemplateRuns};

use super::{Subject, signature};

/// Returns the first reason why `problem` cannot be run.
pub(super) fn find(subject: &Subject, problem: &Problem) -> Option<Diagnostic> {
    // Release 0962bda built specs with a bad range or length, so those stop only a command that
    // runs the problem. It had no shapes.
    let if_run = |error| match subject.spec.template_runs {
        TemplateRuns::Never => Diagnostic { severity: Severity::Warning, ..error },
        _ => error,
    };
    let found = subject.template.args.iter().filter_map(|argument| {
        let ArgumentKind::Buffer { element, length, shape, .. } = &argument.kind else {
            return None;
        };
        let name = &argument.name.value;
        let negative = |size, what| negative_size(subject, problem, name, size, what);
        let of_size = match shape {
            Some(shape) => shape.extents.iter().find_map(|extent| negative(extent, "extent")),
            None => negative(length, "length").map(if_run),
        };
        of_size.or_else(|| unheld_range(subject, name, element, given(problem, name)?).map(if_run))
    });
    found.min_by_key(|it| it.severity)
}

fn given<'a>(problem: &'a Problem, name: &str) -> Option<&'a Spanned<Value>> {
    problem.sizes.iter().find(|(own, _)| own.value == name).map(|(_, value)| value)
}

/// This scope has the spec's `let`s and a problem's values of the arguments, but no axis.
struct Call<'a> {
    subject: &'a Subject<'a, 'a>,
    problem: &'a Problem,
}

impl Scope for Call<'_> {
    fn get(&self, name: &str) -> Option<Value> {
        match self.subject.later_variables.iter().any(|it| it.name == name) {
            true => given(self.problem, name).map(|it| it.value.clone()),
            false => self.subject.rows.vocabulary.without_row().get(name),
        }
    }

    fn names(&self) -> Vec<String> {
        Vec::new()
    }
}

/// A size that reads an axis or C++ has no value here, and is left for the call to check.
fn negative_size(
    subject: &Subject,
    problem: &Problem,
    buffer: &str,
    size: &Expr,
    what: &str,
) -> Option<Diagnostic> {
    let Ok(Value::Int(count @ ..0)) = eval(size, &Call { subject, problem }) else { return None };
    let mut read = size.free_names().into_iter().filter_map(|name| given(problem, name.value));
    let negative = read.find(|it| matches!(it.value, Value::Int(..0)));
    let written = subject.written(size.span);
    Some(Diagnostic::error(
        negative.map_or(problem.span, |it| it.span),
        format!("this problem gives `{buffer}` a negative {what}: `{written}` is {count}"),
        format!("give values for which `{written}` is at least 0"),
    ))
}

/// One range may serve several dtypes, so it is enough that one of them holds it.
fn unheld_range(
    subject: &Subject,
    buffer: &str,
    element: &Expr,
    range: &Spanned<Value>,
) -> Option<Diagnostic> {
    let Value::List(bounds) = &range.value else { return None };
    let unheld = |dtype| bounds.iter().find(|it| it.as_float().is_some_and(|it| !holds(dtype, it)));
    let mut dtypes = BTreeSet::new();
    for row in subject.rows.kept.iter().chain(&subject.rows.dropped) {
        if let Ok(dtype) = signature::dtype(element, &subject.rows.vocabulary.of(row)) {
            unheld(dtype)?;
            dtypes.insert(dtype);
        }
    }
    let dtype = dtypes.into_iter().max_by(|a, b| limits(*a)[1].total_cmp(&limits(*b)[1]))?;
    let [least, most] = limits(dtype);
    let remedy = match dtype.class() {
        _ if has_fractions(dtype) => format!("give numbers from {least:?} to {most:?}"),
        Class::Unsigned if dtype.bits() == 64 => "give integers from 0 to 2^63 - 1".into(),
        Class::Signed if dtype.bits() == 64 => "give integers from -2^63 to 2^63 - 1".into(),
        _ => format!("give integers from {least} to {most}"),
    };
    let message =
        format!("`{buffer}` has elements of {dtype}, which cannot hold {}", unheld(dtype)?);
    Some(Diagnostic::error(range.span, message, remedy))
}

fn has_fractions(dtype: Dtype) -> bool {
    dtype.is_float() || dtype.is_complex()
}

fn holds(dtype: Dtype, bound: f64) -> bool {
    let [least, most] = limits(dtype);
    (least..=most).contains(&bound) && (has_fractions(dtype) || bound.fract() == 0.0)
}

/// Returns the least and the greatest finite value.
fn limits(dtype: Dtype) -> [f64; 2] {
    let count = 2f64.powi(dtype.bits().into());
    let most = match (dtype, dtype.class()) {
        (Dtype::Bool, _) => return [0.0, 1.0],
        (_, Class::Unsigned) => return [0.0, count - 1.0],
        (_, Class::Signed) => return [-count / 2.0, count / 2.0 - 1.0],
        (Dtype::E4m3, _) => 448.0,
        (Dtype::E5m2, _) => 57344.0,
        (Dtype::F16, _) => 65504.0,
        (Dtype::Bf16, _) => f32::from_bits(0x7f7f_0000).into(),
        (Dtype::F32 | Dtype::Cf32, _) => f32::MAX.into(),
        _ => f64::MAX,
    };
    [-most, most]
}
