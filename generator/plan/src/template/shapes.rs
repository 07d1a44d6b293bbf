//! Finds what the shapes of a template's buffers say: the integers that they give, and the formulas
//! of the outputs' extents.

use kernsmith_spec::expr::eval::eval_checked;
use kernsmith_spec::expr::{BinaryOp, Expr, Kind, Value};
use kernsmith_spec::{ArgumentKind, Shape};

use super::Subject;
use super::keys::Keys;
use crate::{Arg, ArgKind, Element, GivenExtent, ParamKind, names};

/// An extent that is just the name of an integer gives it. The first buffer to do so counts, and the
/// library compares the others with it.
pub(super) fn given_extents(subject: &Subject, keys: &Keys, args: &[Arg]) -> Vec<GivenExtent> {
    let place_of_arg = |name: &str| args.iter().position(|arg| arg.written == name);
    let place_of_integer = |name: &str| match place_of_arg(name) {
        Some(index) => matches!(args[index].kind, ArgKind::Value(dtype) if dtype.is_integer())
            .then_some(keys.params.len() + index),
        None => place_of_integer_param(keys, name),
    };
    let mut given: Vec<GivenExtent> = Vec::new();
    for argument in &subject.template.args {
        let ArgumentKind::Buffer { shape: Some(Shape { extents, is_output: false }), .. } =
            &argument.kind
        else {
            continue;
        };
        let buffer = place_of_arg(&argument.name.value).expect("the caller passes every buffer");
        for (axis, extent) in extents.iter().enumerate() {
            if let Kind::Name(name) = &extent.kind
                && let Some(integer) = place_of_integer(name)
                && given.iter().all(|earlier| earlier.integer != integer)
            {
                given.push(GivenExtent { integer, buffer: keys.params.len() + buffer, axis });
            }
        }
    }
    given
}

/// Gives the formula of each extent for `ks_output`, or "?" for one that holds only for this call.
pub(super) fn formulas(
    subject: &Subject,
    keys: &Keys,
    shape: &Shape,
    element: &Element,
) -> Vec<String> {
    // If an integer can choose the instance, and the instance the dtype, a trace must fix it.
    let is_chosen_by_integer = !subject.template.select.is_empty()
        || keys.params.iter().any(|param| param.kind == ParamKind::Int);
    let has_open_dtype = is_chosen_by_integer && matches!(element, Element::Varying { .. });
    let print = |extent| formula(subject, keys, extent).filter(|_| !has_open_dtype);
    shape.extents.iter().map(|extent| print(extent).unwrap_or("?".into())).collect()
}

fn place_of_integer_param(keys: &Keys, name: &str) -> Option<usize> {
    let is_integer =
        |index: &usize| keys.params.get(*index).is_some_and(|it| it.kind == ParamKind::Int);
    keys.position(name).filter(is_integer)
}

/// Returns `None` if the extent reads anything but integers that the caller passes, or needs other
/// arithmetic.
fn formula(subject: &Subject, keys: &Keys, extent: &Expr) -> Option<String> {
    let integer = |name: &str| subject.variables.iter().find(|it| it.name == name);
    let is_constant = !extent.has_cpp()
        && extent.free_names().iter().all(|name| {
            integer(name.value).is_none() && !subject.rows.vocabulary.is_axis(name.value)
        });
    if is_constant {
        return match eval_checked(extent, &subject.rows.vocabulary.without_row()) {
            Ok(Value::Int(value)) => Some(value.to_string()),
            _ => None,
        };
    }
    let both = |left, right| formula(subject, keys, left).zip(formula(subject, keys, right));
    match &extent.kind {
        Kind::Name(name) => match integer(name) {
            Some(variable) => variable.dtype.is_integer().then(|| names::own_argument(name)),
            None => place_of_integer_param(keys, name).map(|at| keys.params[at].name.clone()),
        },
        Kind::Binary(operator, left, right) => {
            let operator = match operator {
                BinaryOp::Add => "+",
                BinaryOp::Sub => "-",
                BinaryOp::Mul => "*",
                // The spec rounds towards zero and a formula rounds down, which differ below zero.
                BinaryOp::Div if !may_be_negative(left) && !may_be_negative(right) => "//",
                _ => return None,
            };
            both(left, right).map(|(left, right)| format!("({left} {operator} {right})"))
        }
        Kind::Call(function, operands) if function.value == "ceil_div" => {
            let (left, right) = both(operands.first()?, operands.get(1)?)?;
            Some(format!("(({left} + {right} - 1) // {right})"))
        }
        _ => None,
    }
}

fn may_be_negative(expr: &Expr) -> bool {
    expr.descendants()
        .any(|part| matches!(part.kind, Kind::Negate(_) | Kind::Binary(BinaryOp::Sub, ..)))
}
