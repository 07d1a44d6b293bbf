//! Reads the axes that say what is multiplied, and refuses what cannot work.

use kernsmith_plan::rows::Row;
use kernsmith_spec::arch::Arch;
use kernsmith_spec::diagnostic::{Diagnostic, Span, Spanned, example, suggest};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::Value;
use kernsmith_spec::{Kernel, wording};

use super::tile_axes::{count, shape};
use super::tiles::{LIMITED, OLDEST_SM};
use super::{Activation, Layout, Op, Product, Strategy, outputs, partners};
use crate::common::matrix::{list, word};

pub type Result<T> = std::result::Result<T, Diagnostic>;

pub const SPLIT: &str = "split `matrix` into a list of maps, or leave the row out with `where`";

/// A family that multiplies on the gemm family's kernels.
pub struct ProductFamily {
    /// Messages call the family this, as in "a GEMM".
    pub noun: &'static str,
    pub inputs: &'static [Dtype],
}

/// Checks one value of an axis that the gemm and conv families both have.
pub fn check(family: &ProductFamily, axis: &str, value: &Spanned<Value>) -> Result<()> {
    match axis {
        "dtype" | "dtype_b" => input(family, value).map(drop),
        "out" => dtype(value).map(drop),
        "a" | "b" => named("layout", value, &Layout::ALL).map(drop),
        "op" => named("way to multiply", value, &Op::ALL).map(drop),
        "activation" => named("activation", value, &Activation::ALL).map(drop),
        "strategy" => named("strategy", value, &Strategy::ALL).map(drop),
        "tile" => shape(value).map(drop),
        _ => count(axis, value).map(drop),
    }
}

pub fn named<T: Copy>(what: &str, value: &Spanned<Value>, all: &[(&'static str, T)]) -> Result<T> {
    let written = word(&value.value);
    let found = all.iter().find(|(name, _)| name.eq_ignore_ascii_case(&written));
    found.map(|(_, it)| *it).ok_or_else(|| {
        let names: Vec<&str> = all.iter().map(|(name, _)| *name).collect();
        let message = format!("there is no {what} `{written}`");
        Diagnostic::error(value.span, message, format!("use one of: {}", names.join(", ")))
    })
}

pub fn dtype(value: &Spanned<Value>) -> Result<Dtype> {
    let written = word(&value.value);
    Dtype::parse(&written).ok_or_else(|| {
        let remedy = match &*written {
            "tf32" => wording!("write {}", example("dtype: [f32], op: [tf32]")),
            _ => suggest(&written, Dtype::all().map(Dtype::name)).into(),
        };
        Diagnostic::error(value.span, format!("there is no dtype `{written}`"), remedy)
    })
}

pub fn input(family: &ProductFamily, value: &Spanned<Value>) -> Result<Dtype> {
    let dtype = dtype(value)?;
    if family.inputs.contains(&dtype) {
        return Ok(dtype);
    }
    let message = format!("{} cannot multiply {dtype}", family.noun);
    Err(Diagnostic::error(
        value.span,
        message,
        format!("use one of: {}", list(family.inputs.iter().copied())),
    ))
}

/// Reads an axis whose `allowed` values depend on the rest of the row. The first is the default.
pub fn among<T: Copy + PartialEq>(
    (row, axis): (&Row, &str),
    read: impl Fn(&Spanned<Value>) -> Result<T>,
    name: fn(T) -> &'static str,
    (subject, allowed): (&str, &[T]),
) -> Result<T> {
    let Some(written) = row.get(axis) else { return Ok(allowed[0]) };
    let value = read(written)?;
    if allowed.contains(&value) {
        return Ok(value);
    }
    let names: Vec<&str> = allowed.iter().map(|it| name(*it)).collect();
    let message = format!("{subject} takes `{axis}` {}, not {}", names.join(" or "), name(value));
    Err(Diagnostic::error(written.span, message, SPLIT))
}

/// `activation::attach` adds the expression.
pub fn product(
    family: &ProductFamily,
    kernel: &Kernel,
    row: &Row,
    written: &Spanned<Value>,
) -> Result<Product> {
    let a = input(family, written)?;
    let subject = format!("{} of {a}", family.noun);
    let mut partners = partners(a);
    partners.sort_by_key(|b| *b != a);
    let b = among((row, "dtype_b"), |it| input(family, it), Dtype::name, (&subject, &partners))?;
    let out = among((row, "out"), dtype, Dtype::name, (&subject, outputs(a)))?;
    let op = among(
        (row, "op"),
        |it| named("way to multiply", it, &Op::ALL),
        Op::name,
        (&subject, Op::of(a)),
    )?;
    let activation =
        activation(family, kernel.expr.as_ref().map(|it| it.span), (row, "activation"), out)?;
    let layout =
        |axis| row.get(axis).map_or(Ok(Layout::Any), |it| named("layout", it, &Layout::ALL));
    let strategy = match row.get("strategy") {
        Some(written) if a != Dtype::I16 => {
            let message = format!("only i16 has a `strategy`, not {a}");
            return Err(Diagnostic::error(written.span, message, SPLIT));
        }
        Some(written) => Some(named("strategy", written, &Strategy::ALL)?),
        None => (a == Dtype::I16).then_some(Strategy::ALL[0].1),
    };
    row.archs.iter().try_for_each(|arch| check_arch(family, a, *arch, written.span))?;
    Ok(Product {
        op,
        activation,
        expression: None,
        a,
        b,
        out,
        layouts: [layout("a")?, layout("b")?],
        strategy,
    })
}

/// Reads the activation of a result of dtype `out`. A row that names none gets the expression at
/// `expr`, if there is one.
pub fn activation(
    family: &ProductFamily,
    expr: Option<Span>,
    (row, axis): (&Row, &str),
    out: Dtype,
) -> Result<Activation> {
    let read = |it: &Spanned<Value>| named("activation", it, &Activation::ALL);
    let subject = format!("{} to {out}", family.noun);
    let allowed = Activation::of(out);
    match expr.filter(|_| row.get(axis).is_none()) {
        Some(_) if allowed.contains(&Activation::Expr) => Ok(Activation::Expr),
        Some(expr) => {
            let message = format!("{subject} takes no `expr`, which computes in f32 or f64");
            let remedy = format!("give this row a real float `out`, or another `{axis}`");
            Err(Diagnostic::error(expr, message, remedy))
        }
        None => among((row, axis), read, Activation::name, (&subject, &allowed)),
    }
}

pub fn check_arch(family: &ProductFamily, dtype: Dtype, arch: Arch, span: Span) -> Result<()> {
    let limited = LIMITED.into_iter().find(|(limited, ..)| *limited == dtype);
    let (_, first, last) = limited.unwrap_or((dtype, OLDEST_SM, u16::MAX));
    let (range, condition) = match arch.sm {
        sm if sm < first => (format!("sm_{first} or later"), format!("arch >= {first}")),
        sm if sm > last => (format!("sm_{first} to sm_{last}"), format!("arch <= {last}")),
        _ => return Ok(()),
    };
    let message = format!("{} of {dtype} needs {range}, not {arch}", family.noun);
    Err(Diagnostic::error(
        span,
        message,
        wording!("add {}", example(&format!("where: dtype != {dtype} || {condition}"))),
    ))
}
