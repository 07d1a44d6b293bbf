//! Reads a gemm kernel's axes and problems, and refuses what cannot work.

use super::product::{Activation, INPUTS, Layout, Op, Product, outputs, partners};
use super::tiles::{LIMITED, OLDEST_SM, Target, Tile};
use crate::arch::Arch;
use crate::diagnostic::{Diagnostic, Diagnostics, Span, Spanned, suggest};
use crate::dtype::Dtype;
use crate::expr::Value;
use crate::family::matrix::{self, Rules, list, word};
use crate::plan::Problem;
use crate::plan::rows::Row;
use crate::spec::{self, Kernel};

type Result<T> = std::result::Result<T, Diagnostic>;

const SPLIT: &str = "split `matrix` into a list of maps, or leave the row out with `where`";

pub fn check_matrix(kernel: &Kernel, diagnostics: &mut Diagnostics) {
    let check = |axis: &str, value: &Spanned<Value>| match axis {
        "dtype" | "dtype_b" => input(value).map(drop),
        "out" => dtype(value).map(drop),
        "a" | "b" => named("layout", value, &Layout::ALL).map(drop),
        "op" => named("gemm operation", value, &Op::ALL).map(drop),
        "activation" => named("activation", value, &Activation::ALL).map(drop),
        "tile" => shape(value).map(drop),
        _ => count(axis, value).map(drop),
    };
    let rules = Rules {
        needed: &["dtype"],
        optional: &["dtype_b", "out", "a", "b", "op", "activation", "tile", "stages", "cluster"],
        example: "{dtype: [f16], a: [row], b: [col]}",
        has_expressions: false,
        check,
    };
    matrix::check(kernel, &rules, diagnostics);
    matrix::refuse_keys(kernel, &["inputs", "expr", "identity"], "a gemm kernel", diagnostics);
}

fn named<T: Copy>(what: &str, value: &Spanned<Value>, all: &[(&'static str, T)]) -> Result<T> {
    let written = word(&value.value);
    let found = all.iter().find(|(name, _)| name.eq_ignore_ascii_case(&written));
    found.map(|(_, it)| *it).ok_or_else(|| {
        let names: Vec<&str> = all.iter().map(|(name, _)| *name).collect();
        let message = format!("there is no {what} `{written}`");
        Diagnostic::error(value.span, message, format!("use one of: {}", names.join(", ")))
    })
}

fn dtype(value: &Spanned<Value>) -> Result<Dtype> {
    let written = word(&value.value);
    Dtype::parse(&written).ok_or_else(|| {
        let remedy = match &*written {
            "tf32" => "write `dtype: [f32], op: [tf32]`".into(),
            _ => suggest(&written, Dtype::all().map(Dtype::name)),
        };
        Diagnostic::error(value.span, format!("there is no dtype `{written}`"), remedy)
    })
}

pub fn input(value: &Spanned<Value>) -> Result<Dtype> {
    let dtype = dtype(value)?;
    if INPUTS.contains(&dtype) {
        return Ok(dtype);
    }
    let message = format!("a GEMM cannot multiply {dtype}");
    Err(Diagnostic::error(value.span, message, format!("use one of: {}", list(INPUTS.into_iter()))))
}

fn shape(value: &Spanned<Value>) -> Result<[i64; 2]> {
    if let Value::Record(fields) = &value.value
        && fields.len() == 2
        && let [Some(Value::Int(m)), Some(Value::Int(n))] =
            ["m", "n"].map(|name| fields.iter().find(|(own, _)| own == name).map(|(_, it)| it))
    {
        return Ok([*m, *n]);
    }
    let remedy = "write `tile: [{m: 128, n: 256}]`; its depth is always 128 bytes of K";
    Err(Diagnostic::error(value.span, format!("`{}` is not a tile", value.value), remedy))
}

fn count(axis: &str, value: &Spanned<Value>) -> Result<i64> {
    match value.value {
        Value::Int(count @ 1..) => Ok(count),
        _ => {
            let message = format!("`{axis}` cannot be `{}`", value.value);
            Err(Diagnostic::error(value.span, message, "give a whole number, such as 2"))
        }
    }
}

/// The axis's value, or else the first of those that go with the rest of the row.
fn among<T: Copy + PartialEq>(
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

pub fn product(row: &Row, written: &Spanned<Value>) -> Result<Product> {
    let a = input(written)?;
    let subject = format!("a GEMM of {a}");
    let mut partners = partners(a);
    partners.sort_by_key(|b| *b != a);
    let b = among((row, "dtype_b"), input, Dtype::name, (&subject, &partners))?;
    let out = among((row, "out"), dtype, Dtype::name, (&subject, outputs(a)))?;
    let op = among(
        (row, "op"),
        |it| named("gemm operation", it, &Op::ALL),
        Op::name,
        (&subject, Op::of(a)),
    )?;
    let read = |it: &Spanned<Value>| named("activation", it, &Activation::ALL);
    let subject = format!("a GEMM to {out}");
    let activation =
        among((row, "activation"), read, Activation::name, (&subject, Activation::of(out)))?;
    let layout =
        |axis| row.get(axis).map_or(Ok(Layout::Any), |it| named("layout", it, &Layout::ALL));
    row.archs.iter().try_for_each(|arch| check_arch(a, *arch, written.span))?;
    Ok(Product { op, activation, a, b, out, layouts: [layout("a")?, layout("b")?] })
}

fn check_arch(dtype: Dtype, arch: Arch, span: Span) -> Result<()> {
    let limited = LIMITED.into_iter().find(|(limited, ..)| *limited == dtype);
    let (_, first, last) = limited.unwrap_or((dtype, OLDEST_SM, u16::MAX));
    let (range, condition) = match arch.sm {
        sm if sm < first => (format!("sm_{first} or later"), format!("arch >= {first}")),
        sm if sm > last => (format!("sm_{first} to sm_{last}"), format!("arch <= {last}")),
        _ => return Ok(()),
    };
    let message = format!("a GEMM of {dtype} needs {range}, not {arch}");
    Err(Diagnostic::error(span, message, format!("add `where: dtype != {dtype} || {condition}`")))
}

/// The row's own tile, or those that suit the problems. `archs` is not empty.
pub fn tiles(
    row: &Row,
    target: &Target,
    archs: &[Arch],
    problems: &[Problem],
) -> Result<Vec<Tile>> {
    let shapes = match row.get("tile") {
        Some(written) => vec![legal_shape(written, target, archs[0])?],
        None => target.shapes_for(problems),
    };
    let adjust = |shape @ [m, n]: [i64; 2]| {
        let within = |axis, usual, least, most: i64| {
            let Some(written) = row.get(axis) else { return Ok(usual) };
            let value = count(axis, written)?;
            if (least..=most).contains(&value) {
                return Ok(value);
            }
            let allowed =
                if least == most { most.to_string() } else { format!("{least} to {most}") };
            let archs: Vec<String> = archs.iter().map(Arch::to_string).collect();
            let message = format!(
                "on {}, this row's {m}×{n} tile takes `{axis}` {allowed}, not {value}",
                archs.join(" and ")
            );
            let remedy = format!(
                "leave `{axis}` out, or choose by architecture: `if arch == 90 {{ … }} else {{ … }}`"
            );
            Err(Diagnostic::error(written.span, message, remedy))
        };
        let usual = target.usual_tile(shape, archs);
        Ok(Tile {
            stages: within("stages", usual.stages, 2, target.most_stages(shape, archs))?,
            cluster: within("cluster", usual.cluster, 1, target.most_cluster(n))?,
            ..usual
        })
    };
    shapes.into_iter().map(adjust).collect()
}

fn legal_shape(written: &Spanned<Value>, target: &Target, arch: Arch) -> Result<[i64; 2]> {
    let (shape @ [m, n], legal) = (shape(written)?, target.shapes());
    if legal.contains(&shape) {
        return Ok(shape);
    }
    let legal: Vec<String> = legal.iter().map(|[m, n]| format!("{m}×{n}")).collect();
    let message = format!("on {arch}, this row cannot have a {m}×{n} tile");
    Err(Diagnostic::error(written.span, message, format!("use one of: {}", legal.join(", "))))
}

pub fn problem(written: &spec::Problem) -> Result<Problem> {
    const SIZES: [&str; 4] = ["batch", "m", "n", "k"];
    const REMEDY: &str = "write `{m: 4096, n: 4096, k: 4096}`, with a `batch` if you like";
    let mut shape = [Some(1), None, None, None];
    for (key, size) in &written.sizes {
        let Some(index) = SIZES.iter().position(|name| *name == key.value) else {
            let message = format!("a gemm problem has no size `{}`", key.value);
            return Err(Diagnostic::error(key.span, message, REMEDY));
        };
        let Value::Int(extent @ 0..0x8000_0000) = size.value else {
            return Err(Diagnostic::error(
                size.span,
                format!("`{}` is not an extent below 2^31", size.value),
                REMEDY,
            ));
        };
        shape[index] = Some(extent);
    }
    let missing =
        |name| Diagnostic::error(written.span, format!("this problem has no `{name}`"), REMEDY);
    let shape =
        shape.into_iter().zip(SIZES).map(|(extent, name)| extent.ok_or_else(|| missing(name)));
    let shape = shape.collect::<Result<Vec<i64>>>()?;
    if shape.iter().map(|&extent| extent.max(1) as f64).product::<f64>() > 2_f64.powi(56) {
        return Err(Diagnostic::error(
            written.span,
            "this problem is too large",
            "keep it to 2^56 products",
        ));
    }
    Ok(Problem { shape, axis: 0 })
}
