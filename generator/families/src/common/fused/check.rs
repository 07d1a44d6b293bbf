//! Type-checks an expression for one dtype, folding what is known while planning.

use kernsmith_spec::diagnostic::{Diagnostic, Span, Spanned};
use kernsmith_spec::dtype::{Class, Dtype};
use kernsmith_spec::expr::{
    BinaryOp, Expr, Kind, Scope, Value, descend, eval, functions, names, operators,
};

use super::constant::{Constant, has_fractions};
use super::signature::{self, Callee, TRUTH};
use crate::common::formula::{Formula, Function, Term};

type Result<T> = std::result::Result<T, Diagnostic>;

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Number,
    Truth,
    /// `div` makes this f32 out of integers and bools. It can only be the expression's result.
    Quotient,
}

#[derive(Clone)]
enum Item {
    Known(Constant),
    Computed(Term, Type),
}

impl From<Value> for Item {
    fn from(value: Value) -> Self {
        Item::Known(value.into())
    }
}

pub(super) fn formula(
    expr: &Expr,
    inputs: &[Spanned<String>],
    dtype: Dtype,
    scope: &dyn Scope,
) -> Result<Formula> {
    let input_type = if dtype == Dtype::Bool { Type::Truth } else { Type::Number };
    let bindings = inputs.iter().enumerate().map(|(index, input)| {
        (input.value.as_str(), Item::Computed(Term::Input(index), input_type))
    });
    let mut checker = Checker { dtype, scope, bindings: bindings.collect(), locals: Vec::new() };
    let result = checker.operand(expr)?;
    let (result, result_type) = checker.term(result)?;
    let output = match result_type {
        Type::Number => dtype,
        Type::Truth => Dtype::Bool,
        Type::Quotient => Dtype::F32,
    };
    Ok(Formula { input: dtype, output, inputs: inputs.len(), locals: checker.locals, result })
}

struct Checker<'a> {
    dtype: Dtype,
    scope: &'a dyn Scope,
    /// The inputs come first, and then the `let`s in scope.
    bindings: Vec<(&'a str, Item)>,
    locals: Vec<Term>,
}

impl<'a> Checker<'a> {
    fn operand(&mut self, expr: &'a Expr) -> Result<Spanned<Item>> {
        Ok(Spanned { value: descend(|| self.item(expr))?, span: expr.span })
    }

    fn item(&mut self, expr: &'a Expr) -> Result<Item> {
        let span = expr.span;
        match &expr.kind {
            Kind::Int(integer) => Ok(Item::Known(Constant::Int(*integer))),
            Kind::Float(_) | Kind::Bool(_) | Kind::Text(_) | Kind::Cpp(_) => {
                eval::eval_checked(expr, self.scope).map(Item::from)
            }
            Kind::Name(name) => match self.bindings.iter().rfind(|(known, _)| known == name) {
                Some((_, item)) => Ok(item.clone()),
                None => names::resolve(name, span, self.scope).map(Item::from),
            },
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
                operand => self.apply(Function::Neg, "-", vec![operand], span),
            },
            Kind::Not(operand) => match self.operand(operand)? {
                Spanned { value: Item::Known(known), .. } => {
                    known.not(self.dtype, span).map(Item::Known)
                }
                operand => self.apply(Function::Not, "!", vec![operand], span),
            },
            Kind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                self.logical(*op, left, right)
            }
            Kind::Binary(op, left, right) => self.binary(*op, left, right, span),
            Kind::Call(name, arguments) => self.call(name, arguments, span),
            Kind::If(condition, then, otherwise) => self.choice(condition, then, otherwise),
            Kind::Match(subject, arms) => {
                let subject = Spanned { value: self.value(subject)?, span: subject.span };
                let body = eval::choose_arm(&subject, arms, |pattern| self.value(pattern))?;
                Ok(self.operand(body)?.value)
            }
            Kind::Let { name, value, body } => self.binding(&name.value, value, body),
        }
    }

    /// Evaluates a part of the expression that must be known while planning.
    fn value(&mut self, expr: &'a Expr) -> Result<Value> {
        known_value(&self.operand(expr)?)
    }

    fn term(&self, operand: Spanned<Item>) -> Result<(Term, Type)> {
        Ok(match operand.value {
            Item::Computed(term, its_type) => (term, its_type),
            Item::Known(constant) => match constant.term(self.dtype, operand.span)? {
                truth @ Term::Bool(_) => (truth, Type::Truth),
                number => (number, Type::Number),
            },
        })
    }

    fn condition(&self, operand: Spanned<Item>) -> Result<Term> {
        let span = operand.span;
        match self.term(operand)? {
            (term, Type::Truth) => Ok(term),
            _ => {
                let message = format!("expected true or false, found a number ({})", self.dtype);
                Err(Diagnostic::error(span, message, "compare it with something, as in `x != 0`"))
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

    fn binding(&mut self, name: &'a str, value: &'a Expr, body: &'a Expr) -> Result<Item> {
        let mut item = self.operand(value)?.value;
        if let Item::Computed(term @ Term::Call(..), _) = &mut item {
            let local = Term::Local(self.locals.len());
            self.locals.push(std::mem::replace(term, local));
        }
        self.bindings.push((name, item));
        let result = self.operand(body)?;
        self.bindings.pop();
        Ok(result.value)
    }

    /// Checks a logical operator. A constant left side can rule out a right side that this dtype
    /// would refuse.
    fn logical(&mut self, op: BinaryOp, left: &'a Expr, right: &'a Expr) -> Result<Item> {
        let is_or = op == BinaryOp::Or;
        let left = self.operand(left).and_then(|left| self.condition(left))?;
        if left == Term::Bool(is_or) {
            return Ok(Value::Bool(is_or).into());
        }
        let right = self.operand(right).and_then(|right| self.condition(right))?;
        Ok(match (left, right) {
            (Term::Bool(_), Term::Bool(right)) => Value::Bool(right).into(),
            (Term::Bool(_), right) => Item::Computed(right, Type::Truth),
            (left, right) => {
                let function = if is_or { Function::Or } else { Function::And };
                Item::Computed(Term::Call(function, vec![left, right]), Type::Truth)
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
        let (left, right) = (self.operand(left)?, self.operand(right)?);
        if let (Item::Known(left), Item::Known(right)) = (&left.value, &right.value) {
            return left.binary(op, right, self.dtype, span).map(Item::Known);
        }
        self.apply(function_of(op, self.dtype), op.symbol(), vec![left, right], span)
    }

    fn choice(&mut self, condition: &'a Expr, then: &'a Expr, otherwise: &'a Expr) -> Result<Item> {
        let condition = self.operand(condition).and_then(|it| self.condition(it))?;
        if let Term::Bool(holds) = condition {
            return Ok(self.operand(if holds { then } else { otherwise })?.value);
        }
        let first = self.operand(then).and_then(|it| self.term(it))?;
        let second = self.operand(otherwise).and_then(|it| self.term(it))?;
        if first.1 != second.1 {
            let message = format!("the two branches differ in type for {}", self.dtype);
            let remedy = "make both numbers, or both true or false";
            return Err(Diagnostic::error(otherwise.span, message, remedy));
        }
        Ok(Item::Computed(
            Term::Call(Function::Select, vec![condition, first.0, second.0]),
            first.1,
        ))
    }

    fn call(&mut self, name: &Spanned<String>, arguments: &'a [Expr], span: Span) -> Result<Item> {
        let callee = signature::find(name, arguments.len())?;
        if let (Callee::Function(Function::Select), [condition, then, otherwise]) =
            (&callee, arguments)
        {
            return self.choice(condition, then, otherwise);
        }
        let operands: Vec<_> =
            arguments.iter().map(|argument| self.operand(argument)).collect::<Result<_>>()?;
        let values = || -> Result<Vec<_>> {
            let spanned =
                |it: &Spanned<Item>| Ok(Spanned { value: known_value(it)?, span: it.span });
            operands.iter().map(spanned).collect()
        };
        match callee {
            Callee::Planning(builtin) => (builtin.apply)(&values()?, span).map(Item::from),
            Callee::Clamp => self.chain([Function::Max, Function::Min], name, operands),
            Callee::Function(function) => {
                // `min`, `max` and `not` of constants stay constants, so that they can pick a branch.
                if let (Ok(builtin), Ok(values)) = (functions::find(name, operands.len()), values())
                    && let Ok(value) = (builtin.apply)(&values, span)
                {
                    return Ok(value.into());
                }
                match function {
                    Function::Min | Function::Max => {
                        self.chain(std::iter::repeat(function), name, operands)
                    }
                    _ => self.apply(function, &name.value, operands, name.span),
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
    ) -> Result<Item> {
        let mut result = operands.remove(0);
        for (function, next) in functions.into_iter().zip(operands) {
            let span = result.span;
            let value = self.apply(function, &name.value, vec![result, next], name.span)?;
            result = Spanned { value, span };
        }
        Ok(result.value)
    }

    fn apply(
        &self,
        function: Function,
        written: &str,
        operands: Vec<Spanned<Item>>,
        span: Span,
    ) -> Result<Item> {
        use Function::*;
        let dtype = self.dtype;
        let mut terms = Vec::new();
        let mut truths = Vec::new();
        for operand in operands {
            let place = operand.span;
            let (term, its_type) = self.term(operand)?;
            if its_type == Type::Quotient {
                let message = format!("`div` of {dtype} gives f32, which can only be the result");
                return Err(Diagnostic::error(place, message, "use `/` for an integer quotient"));
            }
            truths.extend((its_type == Type::Truth).then_some(place));
            terms.push(term);
        }

        let compares = matches!(function, Eq | Ne | Lt | Le | Gt | Ge);
        let on_truths = truths.len() == terms.len()
            && (dtype == Dtype::Bool || compares || matches!(function, And | Or | Xor | Not));
        if let (false, Some(&place)) = (on_truths, truths.first()) {
            let message =
                format!("`{written}` needs a number ({dtype}), but this is true or false");
            return Err(Diagnostic::error(place, message, "write `if condition { 1 } else { 0 }`"));
        }
        let takes = signature::of(function).takes;
        if takes & if on_truths { TRUTH } else { signature::kind(dtype) } == 0 {
            let remedy = match written {
                "^" if has_fractions(dtype) => "for a power, write `pow(a, b)`".to_owned(),
                _ => format!(
                    "remove {dtype}, or branch on `dtype`: `{}` takes {}",
                    signature::of(function).name,
                    signature::describe(takes)
                ),
            };
            return Err(Diagnostic::error(span, format!("{dtype} has no `{written}`"), remedy));
        }

        let result_type = match function {
            Div if !has_fractions(dtype) => Type::Quotient,
            _ if on_truths || compares => Type::Truth,
            _ => Type::Number,
        };
        let term = match (function, &terms[..]) {
            _ if on_truths => logic(function, terms),
            // nvcc warns of a comparison that the type decides.
            (Lt | Ge, [_, Term::Int(0)]) | (Gt | Le, [Term::Int(0), _])
                if dtype.class() == Class::Unsigned =>
            {
                Term::Bool(matches!(function, Ge | Le))
            }
            _ => Term::Call(function, terms),
        };
        Ok(Item::Computed(term, result_type))
    }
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

/// Rewrites arithmetic on truth values as logic.
fn logic(function: Function, mut terms: Vec<Term>) -> Term {
    match function {
        Function::Add | Function::Max => Term::Call(Function::Or, terms),
        Function::Mul | Function::Min => Term::Call(Function::And, terms),
        Function::Fma => {
            let product = Term::Call(Function::And, terms.drain(..2).collect());
            terms.insert(0, product);
            Term::Call(Function::Or, terms)
        }
        _ => Term::Call(function, terms),
    }
}

fn function_of(op: BinaryOp, dtype: Dtype) -> Function {
    match op {
        BinaryOp::Add => Function::Add,
        BinaryOp::Sub => Function::Sub,
        BinaryOp::Mul => Function::Mul,
        BinaryOp::Div if has_fractions(dtype) => Function::Div,
        BinaryOp::Div => Function::TruncDiv,
        BinaryOp::Rem => Function::TruncRem,
        BinaryOp::BitAnd | BinaryOp::And => Function::And,
        BinaryOp::BitOr | BinaryOp::Or => Function::Or,
        BinaryOp::BitXor => Function::Xor,
        BinaryOp::Shl => Function::Shl,
        BinaryOp::Shr => Function::Shr,
        BinaryOp::Eq => Function::Eq,
        BinaryOp::Ne => Function::Ne,
        BinaryOp::Lt => Function::Lt,
        BinaryOp::Le => Function::Le,
        BinaryOp::Gt => Function::Gt,
        BinaryOp::Ge => Function::Ge,
    }
}
