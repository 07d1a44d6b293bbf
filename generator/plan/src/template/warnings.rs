//! Warns of C++ that would not print as its author probably means.

use kernsmith_spec::diagnostic::{Diagnostic, Spanned, example};
use kernsmith_spec::expr::{Value, print_cpp};
use kernsmith_spec::{Axis, AxisValues, Form, Piece, Text, wording};

use super::Subject;
use crate::declarations::{derive, is_instantiation};
use crate::rows::printed;

pub(super) fn find(subject: &Subject) -> Vec<Diagnostic> {
    let template = subject.template;
    let axes = subject.kernel.axes();
    let mut warnings: Vec<Diagnostic> =
        axes.filter_map(|axis| misread_item(subject, axis)).collect();
    for text in [&template.cpp].into_iter().chain(&template.declare) {
        warnings.extend(unprinted_axis(subject, text));
    }
    warnings.extend(undeclared_instantiation(subject));
    warnings
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_ascii_alphanumeric() && character != '_')
}

fn misread_item(subject: &Subject, axis: &Axis) -> Option<Diagnostic> {
    let AxisValues::Listed(items) = &axis.values else { return None };
    let vocabulary = &subject.rows.vocabulary;
    let is_bound = |word: &str| {
        word != axis.name.value && (vocabulary.is_axis(word) || vocabulary.binding(word).is_some())
    };
    let is_range =
        |text: &str| text.contains("..") && text.starts_with(|first: char| first.is_ascii_digit());
    items.iter().find_map(|Spanned { value, span }| match value {
        Value::Name(text) | Value::Text(text)
            if !text.contains("::") && (words(text).any(is_bound) || is_range(text)) =>
        {
            Some(Diagnostic::warning(
                *span,
                format!("`{text}` is printed as it is: the items of a list are not evaluated"),
                wording!(
                    "to evaluate them, quote the whole list, as in {}",
                    example("n: \"[m, 2 * m]\"")
                ),
            ))
        }
        Value::Dtype(dtype, spelling) if matches!(&**spelling, "int4" | "uint4") => {
            Some(Diagnostic::warning(
                *span,
                format!("`{spelling}` is the 4-bit dtype here, not CUDA's vector type"),
                wording!(
                    "for the vector type write the list as {}; else write `{dtype}`",
                    example("{names: […]}")
                ),
            ))
        }
        _ => None,
    })
}

/// Warns of `f<dtype>` where `f<{dtype}>` was probably meant.
fn unprinted_axis(subject: &Subject, text: &Text) -> Option<Diagnostic> {
    if subject.template.form == Form::Text {
        // Raw text may well declare template parameters that are named like the axes.
        return None;
    }
    let literals = text.value.iter().filter_map(|piece| match piece {
        Piece::Literal(literal) => Some(literal.as_str()),
        Piece::Printed(_) => None,
    });
    let joined = literals.collect::<Vec<_>>().join(" ");
    let mut arguments = joined.split_once('<')?.1.split([',', '<', '>']).map(str::trim);
    let axis = arguments.find(|word| {
        subject.rows.vocabulary.is_axis(word) && !printed(text).any(|expr| expr.mentions(word))
    })?;
    let message = format!("`{axis}` is printed as it is, not as the axis's value");
    Some(Diagnostic::warning(text.span, message, format!("write `{{{axis}}}`")))
}

fn undeclared_instantiation(subject: &Subject) -> Option<Diagnostic> {
    let template = subject.template;
    let row = subject
        .rows
        .kept
        .first()
        .filter(|_| template.form == Form::Text && template.declare.is_none())?;
    let cpp = print_cpp(&template.cpp.value, &subject.rows.vocabulary.of(row)).ok()?;
    let instantiates = cpp.split([';', '{', '\n']).any(|part| is_instantiation(part.trim()));
    (instantiates && derive(&cpp).is_none()).then(|| {
        Diagnostic::warning(
            template.cpp.span,
            "the `extern` header will not declare this text's instantiations",
            "add `declare`, or keep to `template …;` statements and use the key `namespace`",
        )
    })
}
