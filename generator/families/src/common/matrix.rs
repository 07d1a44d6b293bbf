//! Checks the parts of a matrix that are alike in every family.

use std::collections::BTreeSet;

use kernsmith_plan::rows::{self, Row, Rows};
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics, Spanned, Wording, example, suggest};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::Value;
use kernsmith_spec::{AxisValues, Kernel, diagnostic, wording};

/// The rules say what a family asks of a kernel's matrix.
pub struct Rules<'a> {
    pub needed: &'a [&'a str],
    pub optional: &'a [&'a str],
    /// A call gives these, though a user may take them for axes.
    pub arguments: &'a [&'a str],
    pub example: &'a str,
    /// `inputs` and `expr` can stand in for `op`.
    pub has_expressions: bool,
    /// This function checks one value of the named axis.
    pub check: fn(&str, &Spanned<Value>) -> Result<(), Diagnostic>,
}

/// Checks the matrix of a family whose operands take their dtypes from its own axes.
pub fn check(kernel: &Kernel, rules: &Rules, diagnostics: &mut Diagnostics) {
    if let Some(outputs) = &kernel.outputs {
        let message = "only an elementwise kernel takes `outputs`";
        diagnostics.push(Diagnostic::error(outputs.span, message, "remove it"));
    }
    if let Some(dtype) = kernel.input_dtypes.first() {
        let message = "only an elementwise kernel's inputs have dtypes of their own";
        let remedy = wording!("list their names: {}", example("inputs: [a, b]"));
        diagnostics.push(Diagnostic::error(dtype.span, message, remedy));
    }
    check_axes(kernel, rules, diagnostics);
}

/// Looks at the matrix as written, so that a mistake shows even in rows that `where` drops.
pub fn check_axes(kernel: &Kernel, rules: &Rules, diagnostics: &mut Diagnostics) {
    let Rules { needed, optional, example, .. } = *rules;
    let known = || needed.iter().chain(optional).copied();
    if kernel.matrix.is_empty() && !needed.is_empty() && !kernel.damaged {
        let message = format!("`{}` has no `matrix`", kernel.name.value);
        let remedy =
            wording!("add one, such as {}", diagnostic::example(&format!("matrix: {example}")));
        diagnostics.push(Diagnostic::error(kernel.name.span, message, remedy));
    }
    for product in &kernel.matrix {
        let mut misnamed = false;
        for axis in &product.axes {
            let name = axis.name.value.as_str();
            if !known().any(|known| known == name) {
                if !kernel.damaged && !rows::is_used(kernel, name) {
                    let remedy = match name {
                        "op" if rules.has_expressions => {
                            wording!(
                                "a kernel has either `op` or {}; remove one",
                                Wording::either("`expr`", "a body")
                            )
                        }
                        "out" if kernel.expr.is_some() => wording!(
                            "end the expression with `as out`, or add {}",
                            diagnostic::example("outputs: {out: out}")
                        ),
                        _ if rules.arguments.contains(&name) => {
                            format!("remove it: `{name}` is an argument, so each call gives it")
                                .into()
                        }
                        _ if known().next().is_none() => wording!(
                            "remove it, or make it an operand's dtype, as in {}",
                            Wording::either(
                                format!("`inputs: {{x: {name}}}`"),
                                format!("`x: {name}`")
                            )
                        ),
                        _ => suggest(name, known()).into(),
                    };
                    let message = format!("nothing uses the axis `{name}`");
                    diagnostics.push(Diagnostic::error(axis.name.span, message, remedy));
                    misnamed = true;
                }
            } else if let AxisValues::Listed(values) = &axis.values {
                for value in values {
                    diagnostics.take((rules.check)(name, value));
                }
            }
        }
        let missing =
            needed.iter().filter(|name| product.axes.iter().all(|axis| axis.name.value != **name));
        for name in missing.filter(|_| !misnamed && !kernel.damaged) {
            let or_expr = match *name {
                "op" if rules.has_expressions => wording!(", or {}", give_an_expression()),
                _ => Wording::default(),
            };
            let remedy = wording!("add it, as in {}{}", diagnostic::example(example), or_expr);
            let message = format!("the matrix has no `{name}` axis");
            diagnostics.push(Diagnostic::error(product.span, message, remedy));
        }
    }
}

/// Reads a dtype, and refuses one that the families have no arithmetic for.
pub fn dtype(family: &str, value: &Spanned<Value>) -> Result<Dtype, Diagnostic> {
    dtype_among(family, value, has_arithmetic)
}

/// Reads the dtype of an elementwise expression's operand or cast, which may also be an 8-bit float.
pub fn element_dtype(value: &Spanned<Value>) -> Result<Dtype, Diagnostic> {
    dtype_among("elementwise", value, |dtype| dtype.bits() >= 8)
}

/// Reads a dtype, and refuses one that the family does not take.
pub fn dtype_among(
    family: &str,
    value: &Spanned<Value>,
    takes: impl Fn(Dtype) -> bool,
) -> Result<Dtype, Diagnostic> {
    let written = word(&value.value);
    let taken = || Dtype::all().filter(|dtype| takes(*dtype));
    let (message, near) = match Dtype::parse(&written) {
        Some(dtype) if takes(dtype) => return Ok(dtype),
        Some(dtype) if dtype.bits() == 8 && !has_arithmetic(dtype) => {
            (format!("the {family} family has no arithmetic on {dtype}"), String::new())
        }
        Some(dtype) => (format!("the {family} family does not take {dtype}"), String::new()),
        None => (
            format!("there is no dtype `{written}`"),
            suggest(&written, taken().flat_map(Dtype::spellings)),
        ),
    };
    let remedy = if near.ends_with('?') { near } else { format!("use one of: {}", list(taken())) };
    Err(Diagnostic::error(value.span, message, remedy))
}

/// Reads the dtype of an output. It needs no arithmetic, so a cast can give what the family cannot.
pub fn output_dtype(
    family: &str,
    value: &Spanned<Value>,
    takes: impl Fn(Dtype) -> bool,
) -> Result<Dtype, Diagnostic> {
    dtype_among(family, value, takes).map_err(|mut error| {
        if let Ok(dtype) = element_dtype(value) {
            error.message = format!("the {family} family cannot write {dtype}").into();
            error.remedy +=
                &format!("; an elementwise kernel can then convert the result with `x as {dtype}`");
        }
        error
    })
}

/// Returns the values of `dtype` in the matrix as written.
pub fn declared_dtypes(kernel: &Kernel, rows: &Rows) -> Vec<Dtype> {
    dtypes_of_axis(kernel, rows, "dtype")
}

/// Returns the dtypes that the matrix, as written, gives an axis.
pub fn dtypes_of_axis(kernel: &Kernel, rows: &Rows, axis: &str) -> Vec<Dtype> {
    let declared = rows.declared(kernel, axis);
    let dtypes: BTreeSet<_> =
        declared.iter().filter_map(|value| Dtype::parse(&word(&value.value))).collect();
    dtypes.into_iter().collect()
}

/// Refuses a row whose operation `takes` other dtypes than the row's.
pub fn check_pair(
    op: &str,
    takes: impl Fn(Dtype) -> bool,
    dtype: Dtype,
    row: &Row,
) -> Result<(), Diagnostic> {
    if takes(dtype) {
        return Ok(());
    }
    let taken = list(Dtype::all().filter(|dtype| has_arithmetic(*dtype) && takes(*dtype)));
    Err(Diagnostic::error(
        row.get("dtype").map_or(row.span, |value| value.span),
        format!("`{op}` has no meaning on {dtype}"),
        wording!(
            "it takes {taken}; split `matrix` into a list of maps, or add {}",
            example(&format!("where: op != {op} || dtype != {dtype}"))
        ),
    ))
}

/// Finds `value` among a family's operations. `usual` pairs other libraries' names with ours.
pub fn operation<T: Copy>(
    family: &str,
    value: &Spanned<Value>,
    all: &[(&'static str, T)],
    usual: &[(&str, &'static str)],
) -> Result<T, Diagnostic> {
    let written = word(&value.value);
    let found = all.iter().find(|(name, _)| name.eq_ignore_ascii_case(&written));
    found.map(|(_, op)| *op).ok_or_else(|| {
        let meant = usual.iter().find(|(name, _)| *name == written).map_or(&*written, |(_, op)| op);
        let message = format!("there is no {family} operation `{written}`");
        Diagnostic::error(value.span, message, suggest(meant, all.iter().map(|(name, _)| *name)))
    })
}

/// Refuses those of `inputs`, `expr` and `identity` that are named in `keys`.
pub fn refuse_keys(kernel: &Kernel, keys: &[&str], why: &str, diagnostics: &mut Diagnostics) {
    let written = [
        ("inputs", kernel.inputs.as_ref().map(|inputs| inputs.span)),
        ("expr", kernel.expr.as_ref().map(|expr| expr.span)),
        ("identity", kernel.identity.as_ref().map(|identity| identity.span)),
    ];
    for (key, span) in written.into_iter().filter(|(key, _)| keys.contains(key)) {
        if let Some(span) = span {
            diagnostics.push(Diagnostic::error(
                span,
                format!("{why} takes no `{key}`"),
                "remove it",
            ));
        }
    }
}

pub fn word(value: &Value) -> String {
    match value {
        Value::Text(word) | Value::Name(word) | Value::Dtype(_, word) => word.to_string(),
        other => other.to_string(),
    }
}

pub fn list(dtypes: impl Iterator<Item = Dtype>) -> String {
    dtypes.map(Dtype::name).collect::<Vec<_>>().join(", ")
}

pub fn has_arithmetic(dtype: Dtype) -> bool {
    dtype <= Dtype::F64 || dtype.is_complex()
}

pub fn give_an_expression() -> Wording {
    Wording::either("give the kernel `inputs` and `expr`", "give the function arguments and a body")
}

/// Returns the dtype that arithmetic on `dtype` is done in.
pub fn arithmetic_dtype(dtype: Dtype) -> Dtype {
    if dtype.is_float() && dtype.bits() < 32 { Dtype::F32 } else { dtype }
}
