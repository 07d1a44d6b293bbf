//! Type-checks an expression for the dtypes of one row, folding what is known while planning.

use kernsmith_spec::diagnostic::{Diagnostic, Span, Spanned, example};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::{
    BinaryOp, Expr, Kind, Scope, Value, descend, eval, functions, names, operators,
};
use kernsmith_spec::wording;

use super::bindings::{Binding, is_untyped};
use super::calls::{self, Typed, common_dtype, function_of};
use super::constant::{Constant, has_fractions};
use super::signature::{self, Callee};
use super::{Operands, advice};
use crate::common::formula::{Formula, Function, Term};
use crate::common::matrix;

type Result<T> = std::result::Result<T, Diagnostic>;

/// This must agree with `ks::ew::kMaxCoordinates`.
const MAX_COORDINATES: usize = 4;
/// Untyped `let`s within each other are checked again for each dtype, which could take for ever.
const MAX_STEPS: usize = 100_000;

#[derive(Clone)]
pub(super) enum Item {
    Known(Constant),
    Computed(Typed),
}

impl From<Value> for Item {
    fn from(value: Value) -> Self {
        Item::Known(value.into())
    }
}

/// `dtype` becomes `Formula::dtype`.
pub(super) fn formula(
    expr: &Expr,
    operands: &Operands,
    dtype: Dtype,
    scope: &dyn Scope,
    has_casts: bool,
) -> Result<Formula> {
    let inputs = operands.names.iter().zip(&operands.inputs).enumerate();
    let bindings = inputs.map(|(index, (name, own))| {
        (name.value.as_str(), Binding::Checked(Item::Computed((Term::Input(index), *own))))
    });
    let mut checker = Checker {
        kernel_dtype: dtype,
        expected: dtype,
        beside: None,
        whole: expr,
        has_casts,
        scope,
        bindings: bindings.collect(),
        locals: Vec::new(),
        coordinates: Vec::new(),
        steps: 0,
    };
    let (results, outputs) = checker.results(expr, &operands.outputs)?.into_iter().unzip();
    let Checker { locals, coordinates, .. } = checker;
    Ok(Formula { dtype, inputs: operands.inputs.clone(), outputs, coordinates, locals, results })
}

struct Checker<'a> {
    kernel_dtype: Dtype,
    /// An untyped expression takes this dtype at the place that is being checked.
    expected: Dtype,
    /// If an operand decided `expected`, this is its place.
    beside: Option<Span>,
    whole: &'a Expr,
    has_casts: bool,
    scope: &'a dyn Scope,
    /// The inputs come first, and then the `let`s in scope.
    bindings: Vec<(&'a str, Binding<'a>)>,
    locals: Vec<Term>,
    coordinates: Vec<i8>,
    steps: usize,
}

impl<'a> Checker<'a> {
    /// Checks the whole expression, which after its `let`s has a result for each output.
    fn results(&mut self, expr: &'a Expr, outputs: &[Option<Dtype>]) -> Result<Vec<Typed>> {
        let results = match &expr.kind {
            Kind::Let { name, value, body } => {
                return self
                    .with_let(&name.value, value, |it| descend(|| it.results(body, outputs)));
            }
            Kind::Tuple(items) => items,
            _ => std::slice::from_ref(expr),
        };
        if results.len() != outputs.len() {
            if let Some(error) = results.iter().find_map(inner_tuple) {
                return Err(error);
            }
            let plural = |count: usize| if count == 1 { "" } else { "s" };
            let (given, named) = (results.len(), outputs.len());
            let message = format!(
                "this gives {given} result{}, but the kernel has {named} output{}",
                plural(given),
                plural(named)
            );
            let remedy = wording!(
                "name each result, as in {}, and end the expression with `(a + b, a - b)`",
                example("outputs: [sum, difference]")
            );
            return Err(Diagnostic::error(expr.span, message, remedy));
        }
        results.iter().zip(outputs).map(|(result, output)| self.result(result, *output)).collect()
    }

    fn result(&mut self, expr: &'a Expr, output: Option<Dtype>) -> Result<Typed> {
        let (term, own) = self.typed(expr, output.unwrap_or(self.kernel_dtype))?;
        let output = output.unwrap_or(own);
        if common_dtype(own, output).is_none() {
            let message = format!("this gives {own}, but its output is {output}");
            let remedy = format!("convert it, as in `(a + b) as {output}`");
            return Err(Diagnostic::error(expr.span, message, remedy));
        }
        Ok((term, output))
    }

    fn expecting<T>(&mut self, dtype: Dtype, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.expected, dtype);
        let beside = self.beside.take();
        let result = check(self);
        (self.expected, self.beside) = (outer, beside);
        result
    }

    /// Checks an expression that takes the dtype `expected` if it has none of its own.
    fn typed(&mut self, expr: &'a Expr, expected: Dtype) -> Result<Typed> {
        let item = self.expecting(expected, |it| it.operand(expr))?;
        Ok(self.term(item, expected, || None)?.value)
    }

    fn operand(&mut self, expr: &'a Expr) -> Result<Spanned<Item>> {
        self.steps += 1;
        if self.steps > MAX_STEPS {
            let message = "this expression needs its `let`s in too many dtypes";
            return Err(Diagnostic::error(expr.span, message, "give them dtypes with `as`"));
        }
        Ok(Spanned { value: descend(|| self.item(expr))?, span: expr.span })
    }

    /// Checks the operands of one operation, and gives the dtype that its constants take. The
    /// untyped ones are checked last, since the others decide that dtype.
    fn operands(&mut self, exprs: &[&'a Expr]) -> Result<(Vec<Spanned<Item>>, Dtype)> {
        let mut typed = Vec::new();
        for expr in exprs {
            let is_typed = !is_untyped(expr, &self.bindings);
            typed.push(is_typed.then(|| self.operand(expr)).transpose()?);
        }
        let number = typed.iter().flatten().find_map(computed_number);
        let (dtype, beside) =
            number.map_or((self.expected, self.beside), |it| (it.value, Some(it.span)));
        let all = typed.into_iter().zip(exprs).map(|(checked, expr)| match checked {
            Some(operand) => Ok(operand),
            None => self.expecting(dtype, |it| {
                it.beside = beside;
                it.operand(expr)
            }),
        });
        Ok((all.collect::<Result<_>>()?, dtype))
    }

    fn item(&mut self, expr: &'a Expr) -> Result<Item> {
        let span = expr.span;
        match &expr.kind {
            Kind::Int(integer) => Ok(Item::Known(Constant::Int(*integer))),
            Kind::Float(_) | Kind::Bool(_) | Kind::Text(_) | Kind::Cpp(_) => {
                eval::eval_checked(expr, self.scope).map(Item::from)
            }
            Kind::Name(name) => self.name(name, span),
            Kind::Tuple(_) => Err(names::misplaced_tuple(span)),
            Kind::Cast(value, target) => {
                let written = Spanned { value: self.value(target)?, span: target.span };
                let target = matrix::element_dtype(&written)?;
                // `2 as bool` is true, so a constant is not held to the range of a bool.
                let expected = if target == Dtype::Bool { self.kernel_dtype } else { target };
                calls::cast(self.typed(value, expected)?, target, span).map(Item::Computed)
            }
            Kind::List(items) => {
                let items = items.iter().map(|item| eval::list_item(self.value(item)?, item.span));
                Ok(Value::List(items.collect::<Result<_>>()?).into())
            }
            Kind::Range { start, end, inclusive } => {
                let start = operators::integer(&self.value(start)?, start.span)?;
                let end = operators::integer(&self.value(end)?, end.span)?;
                eval::range(start, end, *inclusive, span).map(Item::from)
            }
            Kind::Field(base, field) => self.field(base, field),
            Kind::Negate(operand) => match self.operand(operand)? {
                Spanned { value: Item::Known(known), .. } => known.negate(span).map(Item::Known),
                operand => self.apply(Function::Neg, "-", vec![operand], self.expected, span),
            },
            Kind::Not(operand) => match self.operand(operand)? {
                Spanned { value: Item::Known(known), .. } => {
                    known.not(self.expected, span).map(Item::Known)
                }
                operand => self.apply(Function::Not, "!", vec![operand], self.expected, span),
            },
            Kind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                self.logical(*op, left, right)
            }
            // What is expected of a comparison says nothing of its operands.
            Kind::Binary(op, left, right) if op.compares() => {
                self.expecting(self.kernel_dtype, |it| it.binary(*op, left, right, span))
            }
            Kind::Binary(op, left, right) => self.binary(*op, left, right, span),
            Kind::Call(name, arguments) => self.call(name, arguments, span),
            Kind::If(condition, then, otherwise) => self.choice(condition, then, otherwise),
            Kind::Match(subject, arms) => {
                let subject = Spanned { value: self.value(subject)?, span: subject.span };
                let body = eval::choose_arm(&subject, arms, |pattern| self.value(pattern))?;
                Ok(self.operand(body)?.value)
            }
            Kind::Let { name, value, body } => {
                self.with_let(&name.value, value, |it| Ok(it.operand(body)?.value))
            }
        }
    }

    /// Evaluates a part of the expression that must be known while planning.
    fn value(&mut self, expr: &'a Expr) -> Result<Value> {
        known_value(&self.operand(expr)?)
    }

    fn condition(&mut self, expr: &'a Expr) -> Result<Term> {
        match self.typed(expr, self.kernel_dtype)? {
            (term, Dtype::Bool) => Ok(term),
            (_, dtype) => {
                let message = format!("expected true or false, found a number ({dtype})");
                let remedy = "compare it with something, as in `x != 0`";
                Err(Diagnostic::error(expr.span, message, remedy))
            }
        }
    }

    fn field(&mut self, base: &'a Expr, field: &Spanned<String>) -> Result<Item> {
        match self.operand(base)?.value {
            Item::Known(known) => operators::field(&known.value(base.span)?, field).map(Item::from),
            Item::Computed(..) => Err(Diagnostic::error(
                field.span,
                format!("an element has no field `{}`", field.value),
                "call a function with parentheses, as in `a.exp()`",
            )),
        }
    }

    fn with_let<T>(
        &mut self,
        name: &'a str,
        value: &'a Expr,
        body: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let binding = match is_untyped(value, &self.bindings) {
            true => Binding::Untyped(value, Vec::new()),
            false => Binding::Checked(self.local(value)?),
        };
        self.bindings.push((name, binding));
        let result = body(self);
        self.bindings.pop();
        result
    }

    /// Checks the value of a `let`, and has it computed only once.
    fn local(&mut self, value: &'a Expr) -> Result<Item> {
        let mut item = self.operand(value)?.value;
        if let Item::Computed((term @ (Term::Call(..) | Term::Cast(..)), _)) = &mut item {
            let local = Term::Local(self.locals.len());
            self.locals.push(std::mem::replace(term, local));
        }
        Ok(item)
    }

    fn name(&mut self, name: &str, span: Span) -> Result<Item> {
        let Some(place) = self.bindings.iter().rposition(|(known, _)| *known == name) else {
            return names::resolve(name, span, self.scope).map(Item::from);
        };
        let value = match &self.bindings[place].1 {
            Binding::Checked(item) => return Ok(item.clone()),
            Binding::Untyped(value, uses) => match uses.iter().find(|it| it.0 == self.expected) {
                Some((_, item)) => return Ok(item.clone()),
                None => *value,
            },
        };
        // The value sees only the names that were bound before its own.
        let later = self.bindings.split_off(place);
        let item = self.local(value);
        self.bindings.extend(later);
        if let (Binding::Untyped(_, uses), Ok(item)) = (&mut self.bindings[place].1, &item) {
            uses.push((self.expected, item.clone()));
        }
        item
    }

    fn coordinate(&mut self, axis: &'a Expr) -> Result<Item> {
        let written = self.expecting(Dtype::I64, |it| it.value(axis))?;
        let Value::Int(number @ -8..8) = written else {
            let remedy = "count from 0 to 7, or backwards from -1 to -8";
            return Err(Diagnostic::error(axis.span, format!("`{written}` is no axis"), remedy));
        };
        let known = self.coordinates.iter().position(|known| i64::from(*known) == number);
        let place = known.unwrap_or_else(|| {
            self.coordinates.push(number as i8);
            self.coordinates.len() - 1
        });
        if place >= MAX_COORDINATES {
            let message = format!("an expression may read at most {MAX_COORDINATES} coordinates");
            return Err(Diagnostic::error(axis.span, message, "pass this one as an input"));
        }
        Ok(Item::Computed((Term::Coordinate(place), Dtype::I64)))
    }

    /// Checks a logical operator. A constant left side can rule out a right side that this dtype
    /// would refuse.
    fn logical(&mut self, op: BinaryOp, left: &'a Expr, right: &'a Expr) -> Result<Item> {
        let is_or = op == BinaryOp::Or;
        let left = self.condition(left)?;
        if left == Term::Bool(is_or) {
            return Ok(Value::Bool(is_or).into());
        }
        let right = self.condition(right)?;
        Ok(match (left, right) {
            (Term::Bool(_), Term::Bool(right)) => Value::Bool(right).into(),
            (Term::Bool(_), right) => Item::Computed((right, Dtype::Bool)),
            (left, right) => {
                let function = if is_or { Function::Or } else { Function::And };
                Item::Computed((Term::Call(function, vec![left, right]), Dtype::Bool))
            }
        })
    }

    fn binary(
        &mut self,
        op: BinaryOp,
        left: &'a Expr,
        right: &'a Expr,
        span: Span,
    ) -> Result<Item> {
        let (operands, dtype) = self.operands(&[left, right])?;
        if let (Item::Known(left), Item::Known(right)) = (&operands[0].value, &operands[1].value) {
            return left.binary(op, right, dtype, span).map(Item::Known);
        }
        self.apply(function_of(op, dtype), op.symbol(), operands, dtype, span)
    }

    fn choice(&mut self, condition: &'a Expr, then: &'a Expr, otherwise: &'a Expr) -> Result<Item> {
        let condition = self.condition(condition)?;
        if let Term::Bool(holds) = condition {
            return Ok(self.operand(if holds { then } else { otherwise })?.value);
        }
        let (branches, dtype) = self.operands(&[then, otherwise])?;
        let branches = self.terms(branches, dtype, None)?.into_iter().map(|it| it.value);
        let (mut terms, dtypes): (Vec<Term>, Vec<Dtype>) = branches.unzip();
        let (first, second) = (dtypes[0], dtypes[1]);
        let Some(shared) = common_dtype(first, second) else {
            let message = format!("the two branches differ in type: {first} and {second}");
            let remedy = match dtypes.contains(&Dtype::Bool) {
                true => "make both numbers, or both true or false".into(),
                false => {
                    let both = [(first, then.span), (second, otherwise.span)];
                    advice::convert_one(
                        self.whole,
                        both.map(|(value, span)| Spanned { value, span }),
                    )
                }
            };
            return Err(Diagnostic::error(otherwise.span, message, remedy));
        };
        terms.insert(0, condition);
        Ok(Item::Computed((Term::Call(Function::Select, terms), shared)))
    }

    fn call(&mut self, name: &Spanned<String>, arguments: &'a [Expr], span: Span) -> Result<Item> {
        let callee = signature::find(name, arguments.len())?;
        if let (Callee::Function(Function::Select), [condition, then, otherwise]) =
            (&callee, arguments)
        {
            return self.choice(condition, then, otherwise);
        }
        if let (Callee::Index, [axis]) = (&callee, arguments) {
            return self.coordinate(axis);
        }
        let (operands, dtype) = self.operands(&Vec::from_iter(arguments))?;
        let values = || -> Result<Vec<_>> {
            let spanned =
                |it: &Spanned<Item>| Ok(Spanned { value: known_value(it)?, span: it.span });
            operands.iter().map(spanned).collect()
        };
        match callee {
            Callee::Planning(builtin) => (builtin.apply)(&values()?, span).map(Item::from),
            Callee::Index => unreachable!("`index` has one argument"),
            Callee::Clamp => self.chain([Function::Max, Function::Min], name, operands, dtype),
            Callee::Function(function) => {
                // `min`, `max` and `not` of constants stay constants, so that they can pick a branch.
                if let (Ok(builtin), Ok(values)) = (functions::find(name, operands.len()), values())
                    && let Ok(value) = (builtin.apply)(&values, span)
                {
                    return Ok(value.into());
                }
                match function {
                    Function::Min | Function::Max => {
                        self.chain(std::iter::repeat(function), name, operands, dtype)
                    }
                    _ => self.apply(function, &name.value, operands, dtype, name.span),
                }
            }
        }
    }

    /// Applies each function to the result so far and the next operand.
    fn chain(
        &self,
        functions: impl IntoIterator<Item = Function>,
        name: &Spanned<String>,
        mut operands: Vec<Spanned<Item>>,
        dtype: Dtype,
    ) -> Result<Item> {
        let mut result = operands.remove(0);
        for (function, next) in functions.into_iter().zip(operands) {
            let span = result.span;
            let value = self.apply(function, &name.value, vec![result, next], dtype, name.span)?;
            result = Spanned { value, span };
        }
        Ok(result.value)
    }

    /// The constants among the operands take `dtype`.
    fn apply(
        &self,
        function: Function,
        written: &str,
        operands: Vec<Spanned<Item>>,
        dtype: Dtype,
        span: Span,
    ) -> Result<Item> {
        let is_operator = operands.len() == 2 && !written.starts_with(char::is_alphabetic);
        let operands = self.terms(operands, dtype, is_operator.then_some(written))?;
        calls::apply(function, written, operands, self.kernel_dtype, span, self.whole)
            .map(Item::Computed)
    }

    /// Gives the constants among the operands of one operation the dtype `dtype`.
    fn terms(
        &self,
        operands: Vec<Spanned<Item>>,
        dtype: Dtype,
        operator: Option<&str>,
    ) -> Result<Vec<Spanned<Typed>>> {
        let number = operands.iter().find_map(computed_number).map(|it| it.span);
        let spans: Vec<Span> = operands.iter().map(|it| it.span).collect();
        let with_cast = || {
            let integer = number.or(self.beside)?;
            let quote = |span: &Span| {
                let cast = if *span == integer { " as f32" } else { "" };
                advice::quote(self.whole, *span) + cast
            };
            Some(match operator.filter(|_| number.is_some()) {
                Some(operator) => format!("{} {operator} {}", quote(&spans[0]), quote(&spans[1])),
                None => quote(&integer),
            })
        };
        operands.into_iter().map(|it| self.term(it, dtype, with_cast)).collect()
    }

    /// Gives a constant the dtype `dtype`, unless it is a truth value. `with_cast` spells a cast of
    /// the operand that has that dtype, if there is one.
    fn term(
        &self,
        Spanned { value, span }: Spanned<Item>,
        dtype: Dtype,
        with_cast: impl Fn() -> Option<String>,
    ) -> Result<Spanned<Typed>> {
        let constant = match value {
            Item::Computed(value) => return Ok(Spanned { value, span }),
            Item::Known(constant) => constant,
        };
        let advise = |mut error: Diagnostic| {
            if constant.is_float() && !has_fractions(dtype) {
                match with_cast().filter(|_| self.has_casts) {
                    Some(cast) => error.remedy += &format!(", or convert first, as in `{cast}`"),
                    None if dtype == self.kernel_dtype => {
                        error.remedy += ", or give this kernel only float dtypes";
                    }
                    None => {}
                }
            }
            error
        };
        let value = match constant.term(dtype, span).map_err(advise)? {
            truth @ Term::Bool(_) => (truth, Dtype::Bool),
            number => (number, dtype),
        };
        Ok(Spanned { value, span })
    }
}

fn computed_number(operand: &Spanned<Item>) -> Option<Spanned<Dtype>> {
    match operand.value {
        Item::Computed((_, value)) if value != Dtype::Bool => {
            Some(Spanned { value, span: operand.span })
        }
        _ => None,
    }
}

/// Refuses a tuple within `result`, which was probably meant to give all the outputs.
fn inner_tuple(result: &Expr) -> Option<Diagnostic> {
    let tuple = result.descendants().find(|part| matches!(part.kind, Kind::Tuple(_)))?;
    let branches = match &result.kind {
        Kind::Call(name, _) => name.value == "select",
        kind => matches!(kind, Kind::If(..) | Kind::Match(..)),
    };
    let remedy = "end the expression with one tuple, and branch in each of its results, as in \
                  `(if a > b { a } else { b }, a + b)`";
    Some(match branches {
        true => Diagnostic::error(tuple.span, "a tuple cannot be in a branch", remedy),
        false => names::misplaced_tuple(tuple.span),
    })
}

fn known_value(operand: &Spanned<Item>) -> Result<Value> {
    match &operand.value {
        Item::Known(constant) => constant.value(operand.span),
        Item::Computed(..) => Err(Diagnostic::error(
            operand.span,
            "this must be known while planning, but is computed on the GPU",
            "use only axes and constants here; test an input with `if` and comparisons",
        )),
    }
}
