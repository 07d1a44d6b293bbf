//! Reads a template's `problems`, and decides whether its `prefer` axes can be tuned.

use std::ops::RangeInclusive;

use kernsmith_spec as spec;
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Spanned, Wording, example, suggest};
use kernsmith_spec::dtype::{Class, Dtype};
use kernsmith_spec::expr::{BinaryOp, Expr, Kind, Value};
use kernsmith_spec::wording;

use super::{Result, Subject, expressions, impossible_problems};
use crate::lowering::ProblemReader;
use crate::{Arg, ArgKind, Problem, Signature};

/// The arguments that the caller passes, which a problem gives values to.
#[derive(Clone)]
pub(super) struct Arguments(Vec<Arg>);

fn is_integer_or_bool(dtype: Dtype) -> bool {
    dtype == Dtype::Bool || dtype.is_integer()
}

impl Arguments {
    pub fn new(signature: &Signature) -> Arguments {
        Arguments(signature.args.clone())
    }

    /// Returns the integer and bool arguments, which every problem must give.
    fn integers(&self) -> impl Iterator<Item = &Arg> {
        self.0.iter().filter(|arg| matches!(arg.kind, ArgKind::Value(it) if is_integer_or_bool(it)))
    }

    pub fn coordinates(&self) -> Vec<String> {
        self.integers().map(|arg| arg.name.clone()).collect()
    }

    /// Writes the C++ for `Dispatch::sizes`, which records a call's sizes. A float seldom changes
    /// the time, so it is left out unless the spec reads it.
    pub fn recording(&self, subject: &Subject) -> Vec<String> {
        let exprs = || expressions::run_time(subject.template);
        let statement = |arg @ Arg { written, .. }: &Arg| {
            let method = match arg.kind {
                ArgKind::Value(Dtype::Bool) => "truth",
                ArgKind::Value(dtype) if dtype.is_integer() => "integer",
                ArgKind::Value(_) if exprs().any(|expr| expr.mentions(written)) => "real",
                _ => return None,
            };
            Some(format!("ks_sizes.{method}(\"{written}\", {});", arg.name))
        };
        let last = [
            "ks_sizes.is_problem &= !ks_call.is_empty;",
            "ks_sizes.is_by_rules = ks_call.is_by_rules;",
        ];
        self.0.iter().filter_map(statement).chain(last.map(String::from)).collect()
    }

    pub fn problems(&self, subject: &Subject, diagnostics: &mut Diagnostics) -> Vec<Problem> {
        let read = |written: &spec::Problem| match self.read(written) {
            Err(error) if !written.calls.is_empty() => {
                let kernel = &subject.kernel.name;
                let message = format!(
                    "the `args` of `{}` have changed since it was recorded: {}",
                    kernel.value, error.message
                );
                diagnostics.push(Diagnostic::warning(kernel.span, message, "record it again"));
                None
            }
            Ok(problem) if written.calls.is_empty() => {
                if let Some(why) = impossible_problems::find(subject, written) {
                    diagnostics.push(why);
                }
                Some(problem)
            }
            problem => diagnostics.take(problem),
        };
        subject.kernel.problems.iter().filter_map(read).collect()
    }

    fn read(&self, written: &spec::Problem) -> Result<Problem> {
        for (name, value) in &written.sizes {
            let Some(arg) = self.0.iter().find(|arg| arg.written == name.value) else {
                let message = format!("there is no argument `{}`", name.value);
                let remedy = match self.0.is_empty() {
                    true => {
                        wording!("give the kernel {}, or remove its `problems`", Wording::args())
                    }
                    false => {
                        suggest(&name.value, self.0.iter().map(|arg| arg.written.as_str())).into()
                    }
                };
                return Err(Diagnostic::error(name.span, message, remedy));
            };
            check(&name.value, &arg.kind, value)?;
        }
        let coordinate = |Arg { written: name, .. }: &Arg| {
            let size = written.sizes.iter().find(|(own, _)| own.value == *name);
            match size.map(|(_, size)| &size.value) {
                Some(Value::Int(size)) => Ok(*size),
                Some(truth) => Ok(i64::from(*truth == Value::Bool(true))),
                None => {
                    let message = format!("this problem has no `{name}`");
                    let remedy = "give every argument that is an integer or a bool";
                    Err(Diagnostic::error(written.span, message, remedy))
                }
            }
        };
        let coordinates = self.integers().map(coordinate).collect::<Result<_>>()?;
        Ok(Problem { coordinates, written: written.clone(), ..Problem::default() })
    }

    pub fn tunable(
        &self,
        subject: &Subject,
        signature: &Signature,
    ) -> std::result::Result<ProblemReader, &'static str> {
        let rules = &subject.template.prefer;
        let is_about_speed = |when| {
            self.is_threshold(when)
                || subject.template.interchangeable && self.reads_only_sizes(when)
        };
        if rules.is_empty() {
            Err("it has no `prefer` rule to say which axes change only speed")
        } else if let Some(why) = signature.why_no_problem_fits() {
            Err(why)
        } else if !rules.iter().flat_map(|rule| &rule.when).all(is_about_speed) {
            Err("a `when` does more than bound integer arguments, so its instance may need it to \
                 hold; set that axis in `select`")
        } else {
            let arguments = self.clone();
            Ok(Box::new(move |written| arguments.read(written)))
        }
    }

    /// Returns whether `when` reads only integers and bools, which every problem gives.
    fn reads_only_sizes(&self, when: &Expr) -> bool {
        let mut read = self.0.iter().filter(|arg| when.mentions(&arg.written));
        !when.has_cpp() && read.all(|arg| self.integers().any(|integer| integer.name == arg.name))
    }

    /// Returns whether `when` only bounds integer arguments. Any other condition, such as
    /// `cols % 8 == 0`, says what an instance needs, and so belongs in `select`.
    fn is_threshold(&self, when: &Expr) -> bool {
        use BinaryOp::*;
        let reads_call = when.has_cpp() || self.0.iter().any(|arg| when.mentions(&arg.written));
        match &when.kind {
            _ if !reads_call => true,
            Kind::Not(inner) => self.is_threshold(inner),
            Kind::Binary(And | Or, left, right) => {
                self.is_threshold(left) && self.is_threshold(right)
            }
            Kind::Binary(Lt | Le | Gt | Ge, ..) => {
                when.descendants().all(|part| match &part.kind {
                    Kind::Binary(Rem | BitAnd | BitXor | Eq | Ne, ..)
                    | Kind::Cpp(_)
                    | Kind::Match(..) => false,
                    Kind::Name(name) => {
                        self.integers().any(|arg| arg.written == *name)
                            || self.0.iter().all(|arg| arg.written != *name)
                    }
                    _ => true,
                })
            }
            _ => false,
        }
    }
}

/// Returns an integer dtype's range. A u64 of 2^63 or more is written as the i64 with its bits.
fn range_of(dtype: Dtype) -> RangeInclusive<i64> {
    match (dtype.class(), 64 - dtype.bits()) {
        (Class::Unsigned, unused @ 1..) => 0..=(u64::MAX >> unused) as i64,
        (_, unused) => i64::MIN >> unused..=i64::MAX >> unused,
    }
}

fn check(name: &str, kind: &ArgKind, written: &Spanned<Value>) -> Result<()> {
    let is_range = |bounds: &[Value]| match bounds {
        [least, most] => least.as_float().zip(most.as_float()).is_some_and(|(a, b)| a <= b),
        _ => false,
    };
    let mut remedy: Wording = match (kind, &written.value) {
        (ArgKind::Value(Dtype::Bool), Value::Bool(_)) => return Ok(()),
        (ArgKind::Value(Dtype::Bool), _) => "give `true` or `false`".into(),
        (ArgKind::Value(dtype), value) if dtype.is_integer() => match value {
            Value::Int(size) if range_of(*dtype).contains(size) => return Ok(()),
            _ => format!("give an integer that {dtype} holds").into(),
        },
        (ArgKind::Value(_) | ArgKind::Scalar(_), value) => match value.as_float() {
            Some(_) => return Ok(()),
            None => "give a number".into(),
        },
        (ArgKind::Buffer { .. }, Value::List(bounds)) if is_range(bounds) => return Ok(()),
        (ArgKind::Buffer { .. }, _) => wording!(
            "give the least and the greatest of its random elements, as {}",
            example(&format!("{name}: [0, 99]"))
        ),
        _ => "remove it: a problem cannot give a struct".into(),
    };
    if !written.value.words().is_empty() && !matches!(kind, ArgKind::Struct { .. }) {
        remedy += "; a problem takes only literals";
    }
    Err(Diagnostic::error(written.span, format!("`{name}` cannot be `{}`", written.value), remedy))
}
