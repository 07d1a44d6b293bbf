//! Gives the dtype of an operator's or a function's result, and refuses operands that do not suit it.

use kernsmith_spec::diagnostic::{Diagnostic, Span, Spanned};
use kernsmith_spec::dtype::{Class, Dtype};
use kernsmith_spec::expr::{BinaryOp, Expr};

use super::advice::convert_one;
use super::constant::has_fractions;
use super::signature::{self, TRUTH};
use crate::common::formula::{Function, Term};
use crate::common::matrix::arithmetic_dtype;

type Result<T> = std::result::Result<T, Diagnostic>;

/// Holds a term and the dtype that an output would give it. A truth value has the dtype `bool`.
pub(super) type Typed = (Term, Dtype);

/// Returns the dtype of a result of two numbers. Floats that are all computed in f32 may be mixed,
/// and nothing else is promoted.
pub(super) fn common_dtype(one: Dtype, other: Dtype) -> Option<Dtype> {
    let arithmetic = arithmetic_dtype(one);
    (arithmetic == arithmetic_dtype(other)).then_some(if one == other { one } else { arithmetic })
}

/// `kernel_dtype` is `bool` only if every input is, and only then do `+` and `*` take truth values.
pub(super) fn apply(
    function: Function,
    written: &str,
    operands: Vec<Spanned<Typed>>,
    kernel_dtype: Dtype,
    span: Span,
    whole: &Expr,
) -> Result<Typed> {
    use Function::*;
    let numbers = numbers_dtype(written, &operands, whole)?;
    let compares = matches!(function, Eq | Ne | Lt | Le | Gt | Ge);
    let on_truths = numbers.is_none()
        && (kernel_dtype == Dtype::Bool || compares || matches!(function, And | Or | Xor | Not));
    let dtype = numbers.unwrap_or(kernel_dtype);
    let truth = operands.iter().find(|operand| operand.value.1 == Dtype::Bool);
    if let (false, Some(truth)) = (on_truths, truth) {
        let message = format!("`{written}` needs a number ({dtype}), but this is true or false");
        return Err(Diagnostic::error(
            truth.span,
            message,
            "write `if condition { 1 } else { 0 }`",
        ));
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

    let result_dtype = match function {
        Div if !has_fractions(dtype) => Dtype::F32,
        _ if on_truths || compares => Dtype::Bool,
        _ => dtype,
    };
    let terms: Vec<Term> = operands.into_iter().map(|operand| operand.value.0).collect();
    let term = match (function, &terms[..]) {
        _ if on_truths => logic(function, terms),
        // nvcc warns of a comparison that the type decides.
        (Lt | Ge, [_, Term::Int(0, _)]) | (Gt | Le, [Term::Int(0, _), _])
            if dtype.class() == Class::Unsigned =>
        {
            Term::Bool(matches!(function, Ge | Le))
        }
        _ => Term::Call(function, terms),
    };
    Ok((term, result_dtype))
}

/// Returns the dtype that those of the operands share which are no truth values.
fn numbers_dtype(
    written: &str,
    operands: &[Spanned<Typed>],
    whole: &Expr,
) -> Result<Option<Dtype>> {
    let numbers = operands.iter().map(|it| Spanned { value: it.value.1, span: it.span });
    let mut numbers = numbers.filter(|it| it.value != Dtype::Bool);
    let Some(mut shared) = numbers.next() else { return Ok(None) };
    for own in numbers {
        let Some(common) = common_dtype(shared.value, own.value) else {
            let message = format!("`{written}` cannot mix {} and {}", shared.value, own.value);
            return Err(Diagnostic::error(own.span, message, convert_one(whole, [shared, own])));
        };
        shared.value = common;
    }
    Ok(Some(shared.value))
}

/// Checks `term as target`.
pub(super) fn cast((term, source): Typed, target: Dtype, span: Span) -> Result<Typed> {
    if source.is_complex() && !target.is_complex() {
        let message = format!("{source} cannot be cast to {target}");
        let remedy = "that would drop the imaginary part; cast it to cf32 or cf64";
        return Err(Diagnostic::error(span, message, remedy));
    }
    Ok((Term::Cast(target, term.into()), target))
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

pub(super) fn function_of(op: BinaryOp, dtype: Dtype) -> Function {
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
