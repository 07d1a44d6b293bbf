//! Walks an expression as planning does, and leaves a term wherever an argument is needed.

use super::operators::{Builder, Chain, if_else, negate, not};
use super::term::{NO_ARM, OVERFLOW, Op, Term, Type};
use super::{Result, Variable};
use crate::Piece;
use crate::diagnostic::{Diagnostic, Span, Spanned};
use crate::dtype::Dtype;
use crate::expr::{
    Arm, BinaryOp, Expr, Kind, Pattern, Scope, Value, cpp, descend, eval, functions, names,
    operators, text,
};

pub(super) fn specialize(expr: &Expr, scope: &dyn Scope, variables: &[Variable]) -> Result<Term> {
    Specializer { scope, variables, bindings: Vec::new(), builder: Builder::default() }.term(expr)
}

struct Specializer<'a> {
    scope: &'a dyn Scope,
    variables: &'a [Variable],
    bindings: Vec<(&'a str, Term)>,
    builder: Builder,
}

impl<'a> Specializer<'a> {
    fn term(&mut self, expr: &'a Expr) -> Result<Term> {
        descend(|| self.level(expr))
    }

    fn level(&mut self, expr: &'a Expr) -> Result<Term> {
        let span = expr.span;
        let known = |value| Term::known(value, span);
        match &expr.kind {
            Kind::Tuple(_) => Err(names::misplaced_tuple(span)),
            Kind::Cast(..) => Err(names::misplaced_cast(span)),
            Kind::Int(_) | Kind::Float(_) | Kind::Bool(_) | Kind::Text(_) => {
                eval::eval_checked(expr, self.scope).map(known)
            }
            Kind::Negate(operand) if matches!(operand.kind, Kind::Int(_)) => {
                eval::eval_checked(expr, self.scope).map(known)
            }
            Kind::Name(name) => self.name(name, span),
            Kind::Cpp(pieces) => self.cpp(pieces, span),
            Kind::List(items) => {
                let items = items
                    .iter()
                    .map(|item| eval::list_item(self.fixed(item, ONLY_IN_ONE_OF)?, item.span));
                Ok(known(Value::List(items.collect::<Result<_>>()?)))
            }
            Kind::Range { start, end, inclusive } => {
                let mut bound =
                    |end: &'a Expr| operators::integer(&self.fixed(end, ONLY_IN_ONE_OF)?, end.span);
                eval::range(bound(start)?, bound(end)?, *inclusive, span).map(known)
            }
            Kind::Field(base, field) => {
                let remedy = "take the field in each branch, or write `cpp(\"params.field\")`";
                operators::field(&self.fixed(base, remedy)?, field).map(known)
            }
            Kind::Negate(operand) => negate(self.term(operand)?, span),
            Kind::Not(operand) => not(self.term(operand)?, span),
            Kind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                let mut chain = Chain::of(*op);
                chain.push(self.term(left)?)?;
                if !chain.is_decided {
                    chain.push(self.term(right)?)?;
                }
                Ok(chain.finish(span))
            }
            Kind::Binary(op, left, right) => {
                let (left, right) = (self.term(left)?, self.term(right)?);
                self.builder.binary(*op, left, right, span)
            }
            Kind::Call(name, arguments) => self.call(name, arguments, span),
            Kind::If(condition, then, otherwise) => {
                let condition = self.term(condition)?;
                condition.expect(Type::Bool)?;
                let Some(is_true) = condition.settled() else {
                    return Ok(if_else(condition, self.term(then)?, self.term(otherwise)?, span));
                };
                let mark = self.builder.mark();
                self.builder.share(condition)?;
                let taken = self.term(if is_true { then } else { otherwise })?;
                Ok(self.builder.close(mark, taken))
            }
            Kind::Match(subject, arms) => self.match_arms(subject, arms, span),
            Kind::Let { name, value, body } => {
                let mark = self.builder.mark();
                let value = self.shared(value)?;
                self.bindings.push((&name.value, value));
                let body = self.term(body)?;
                self.bindings.pop();
                Ok(self.builder.close(mark, body))
            }
        }
    }

    fn shared(&mut self, expr: &'a Expr) -> Result<Term> {
        let term = self.term(expr)?;
        self.builder.share(term)
    }

    /// Evaluates a part that must be known while planning.
    fn fixed(&mut self, expr: &'a Expr, remedy: &str) -> Result<Value> {
        let message = "this is not known until the kernel is called";
        self.term(expr)?
            .value()
            .cloned()
            .ok_or_else(|| Diagnostic::error(expr.span, message, remedy))
    }

    fn name(&self, name: &str, span: Span) -> Result<Term> {
        if let Some((_, bound)) = self.bindings.iter().rfind(|(known, _)| *known == name) {
            return Ok(Term { span, ..bound.clone() });
        }
        let Some(variable) = self.variables.iter().find(|variable| variable.name == name) else {
            return Ok(Term::known(names::resolve(name, span, self.scope)?, span));
        };
        let dtype = variable.dtype;
        let gives = match dtype {
            Dtype::Bool => Type::Bool,
            Dtype::F32 | Dtype::F64 => Type::Float,
            _ if dtype.is_integer() && dtype.bits() >= 8 => Type::Int,
            _ => {
                let message = format!("an expression cannot use `{name}`, whose type is {dtype}");
                return Err(Diagnostic::error(span, message, "use a bool, an integer, f32 or f64"));
            }
        };
        let faults = if dtype == Dtype::U64 { OVERFLOW } else { 0 };
        Ok(Term::open(Op::Variable(variable.cpp.clone(), dtype), Vec::new(), gives, faults, span))
    }

    fn cpp(&mut self, pieces: &'a [Piece], span: Span) -> Result<Term> {
        let remedy = "`{…}` prints a row's values; name an argument without braces";
        let code = text::fill(pieces, |expr| self.fixed(expr, remedy))?;
        let op = Op::Cpp(cpp::one_line(&code, span)?);
        Ok(Term::open(op, Vec::new(), Type::Foreign, OVERFLOW, span))
    }

    fn call(&mut self, name: &Spanned<String>, arguments: &'a [Expr], span: Span) -> Result<Term> {
        let builtin = functions::find(name, arguments.len())?;
        if builtin.name == "one_of" {
            return self.one_of(&arguments[0], &arguments[1..], span);
        }
        let mut terms: Vec<Term> =
            arguments.iter().map(|argument| self.term(argument)).collect::<Result<_>>()?;

        if let Some(values) = terms.iter().map(Term::constant).collect::<Option<Vec<_>>>() {
            return Ok(Term::known((builtin.apply)(&values, span)?, span));
        }
        match builtin.name {
            "not" => terms[0].expect(Type::Bool).and_then(|()| not(terms.remove(0), span)),
            "ceil_div" => self.builder.ceil_div(terms.remove(0), terms.remove(0), span),
            "lower" | "upper" | "concat" | "format" => Err(Diagnostic::error(
                span,
                format!(
                    "`{}` makes text while planning, so it cannot read the arguments",
                    name.value
                ),
                "use `match` or `if`, with a name in each arm",
            )),
            min_or_max => self.builder.extreme(min_or_max, terms, span),
        }
    }

    /// Builds `one_of`. As in planning, every candidate is evaluated before any is compared.
    fn one_of(&mut self, subject: &'a Expr, candidates: &'a [Expr], span: Span) -> Result<Term> {
        let mark = self.builder.mark();
        let subject = self.shared(subject)?;
        let mut tests = Chain::of(BinaryOp::Or);
        for candidate in candidates {
            let known = |value| Term::known(value, candidate.span);
            match &candidate.kind {
                Kind::List(items) => {
                    for item in items {
                        let item = self.shared(item)?;
                        item.value()
                            .map(|one| eval::list_item(one.clone(), item.span))
                            .transpose()?;
                        tests.push(self.equal(&subject, item)?)?;
                    }
                }
                Kind::Range { start, end, inclusive } => {
                    let (start, mut end) = (self.shared(start)?, self.term(end)?);
                    end.expect(Type::Int)?;
                    if *inclusive {
                        let one = known(Value::Int(1));
                        end = self.builder.binary(BinaryOp::Add, end, one, candidate.span)?;
                    }
                    let bounds = [(BinaryOp::Ge, start), (BinaryOp::Lt, self.builder.share(end)?)];
                    tests.push(self.within(&subject, bounds)?)?;
                }
                _ => {
                    let term = self.shared(candidate)?;
                    match term.value() {
                        Some(Value::List(items)) => {
                            for item in items.iter() {
                                tests.push(self.equal(&subject, known(item.clone()))?)?;
                            }
                        }
                        Some(Value::Range(range)) => {
                            let bounds = [(BinaryOp::Ge, range.start), (BinaryOp::Lt, range.end)];
                            let bounds = bounds.map(|(op, bound)| (op, known(Value::Int(bound))));
                            tests.push(self.within(&subject, bounds)?)?;
                        }
                        _ => tests.push(self.equal(&subject, term)?)?,
                    }
                }
            }
        }
        Ok(self.builder.close(mark, tests.finish(span)))
    }

    fn equal(&mut self, subject: &Term, expected: Term) -> Result<Term> {
        let span = expected.span;
        self.builder.binary(BinaryOp::Eq, subject.clone(), expected, span)
    }

    fn within(
        &mut self,
        subject: &Term,
        bounds: impl IntoIterator<Item = (BinaryOp, Term)>,
    ) -> Result<Term> {
        subject.expect(Type::Int)?;
        let mut tests = Chain::of(BinaryOp::And);
        for (op, bound) in bounds {
            bound.expect(Type::Int)?;
            let span = bound.span;
            tests.push(self.builder.binary_of(Type::Int, op, subject.clone(), bound, span)?)?;
        }
        Ok(tests.finish(subject.span))
    }

    fn match_arms(&mut self, subject: &'a Expr, arms: &'a [Arm], span: Span) -> Result<Term> {
        let mark = self.builder.mark();
        let subject = Term { span: subject.span, ..self.shared(subject)? };
        let mut open_arms = Vec::new();
        let mut last = None;
        for arm in arms {
            let test = self.matches(&subject, arm)?;
            match test.value() {
                None => open_arms.push((test, self.term(&arm.body)?)),
                Some(Value::Bool(false)) => {}
                Some(_) => {
                    last = Some(self.term(&arm.body)?);
                    break;
                }
            }
        }
        if last.is_none() && open_arms.is_empty() {
            return Err(eval::no_arm(&subject.describe(), subject.span));
        }
        let last = last.unwrap_or_else(|| Term::open(Op::NoArm, vec![], Type::Never, NO_ARM, span));
        let chosen =
            open_arms.into_iter().rfold(last, |rest, (test, body)| if_else(test, body, rest, span));
        Ok(self.builder.close(mark, chosen))
    }

    fn matches(&mut self, subject: &Term, arm: &'a Arm) -> Result<Term> {
        let mut tests = Chain::of(BinaryOp::Or);
        for pattern in &arm.alternatives {
            tests.push(match *pattern {
                Pattern::Any => Term::known(Value::Bool(true), arm.span),
                Pattern::Equal(ref expected) => {
                    let expected = self.term(expected)?;
                    self.equal(subject, expected)?
                }
                Pattern::Between(low, high) => {
                    let bounds = [(BinaryOp::Ge, low, i64::MIN), (BinaryOp::Le, high, i64::MAX)]
                        .into_iter()
                        .filter(|(_, bound, no_bound)| bound != no_bound)
                        .map(|(op, bound, _)| (op, Term::known(Value::Int(bound), arm.span)));
                    self.within(subject, bounds)?
                }
            })?;
            if tests.is_decided {
                break;
            }
        }
        Ok(tests.finish(arm.span))
    }
}

const ONLY_IN_ONE_OF: &str = "a list or a range of such values can only be written inside `one_of`";
