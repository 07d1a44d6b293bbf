//! Lowers a product of matrices, for the gemm family and for the stages of a chain.

use std::sync::Arc;

use kernsmith_plan::lowering::LoweredRow;
use kernsmith_plan::rows::Row;
use kernsmith_plan::{Extra, Key, KeyKind, Problem, PythonFunction};
use kernsmith_spec::diagnostic::{Diagnostic, Spanned, example};
use kernsmith_spec::expr::Value;
use kernsmith_spec::{self as spec, wording};

use super::axes::Result;
use super::tile_axes::{Wanted, is_shaped};
use super::tiles::{Major, Sizes, Target, Tile};
use super::{Product, entry};
use crate::common::matrix::word;

/// A route computes this product on one size of tile.
#[derive(Clone, Debug)]
pub struct Gemm {
    pub product: Product,
    pub tile: [i64; 2],
}

const PACK_DOC: &str = "Copies `x` into `out`, to transpose, pad or split an operand once, or to pack or unpack i4, u4 or b1.";

const PYTHON_PACK: &str = r#"def $name(
    x: _Tensor,
    dtype: _py.object = None,
    *,
    axis: _py.int = -1,
    stream: _Stream | None = None,
) -> _Tensor:
    """Gives a copy of `x` that is contiguous and aligned along `axis`: -1 for A, and -2 for B.

    With the `dtype` "i4", "u4" or "b1" it is a `Packed`. An 8-bit `dtype` unpacks one.
    Without a `dtype`, an int16 B is split into bytes.
    """
    return $entry.call((x, dtype, axis, stream))"#;

/// `launch` is the C++ that makes the copy.
pub fn pack(launch: &'static str) -> Extra {
    Extra {
        name: "pack",
        doc: PACK_DOC,
        args: entry::pack_args(),
        launch,
        outputs: r#"ks::mm::pack_outputs({"x", x}, 3, ks_query)"#,
        python_function: PythonFunction { class: "_Packing", text: PYTHON_PACK },
    }
}

pub fn keys() -> Vec<Key> {
    entry::keys([("a", KeyKind::Name), ("b", KeyKind::Name)])
}

pub fn is_gather(tile: &Spanned<Value>) -> bool {
    word(&tile.value) == "gather"
}

pub fn lower_row<'r>(
    row: &'r Row,
    product: Product,
    wanted: Wanted,
) -> Result<Vec<LoweredRow<'r>>> {
    let layouts = product.layouts.map(|layout| entry::name_key(layout.name()));
    let computation =
        |Tile { m, n, .. }| Arc::new(Gemm { product: product.clone(), tile: [m, n] }) as _;
    let gathering = row.archs.iter().filter_map(|&arch| Target::gathering(&product, arch));
    if let Some(tile) = row.get("tile").filter(|it| is_gather(it)) {
        let targets: Vec<_> = gathering.map(|(target, arch)| (target, arch, wanted)).collect();
        if targets.is_empty() {
            let message = format!("a GEMM of {} has no `gather` tile", product.a);
            return Err(Diagnostic::error(
                tile.span,
                message,
                "only f16, bf16, i8 and u8 have one",
            ));
        }
        return entry::tiled_rows(row, &product, targets, layouts, computation);
    }
    let targets = row.archs.iter().map(|&arch| Target::of(&product, arch));
    let targets = targets.map(|(target, arch)| (target, arch, wanted));
    let has_usual = wanted.problems.is_empty()
        || wanted.problems.iter().any(|sizes| is_thin_and_misaligned(&product, sizes));
    let gathering = gathering
        .filter(|_| !is_shaped(row) && (has_usual || wanted.has_tuning_candidates))
        .map(|(target, arch)| (target, arch, Wanted { has_usual, ..wanted }));
    entry::tiled_rows(row, &product, targets.chain(gathering), layouts, computation)
}

/// Copying an operand of such a problem would take longer than the product.
fn is_thin_and_misaligned(product: &Product, &[_, m, n, k]: &Sizes) -> bool {
    let is_misaligned = |extent: i64| extent * i64::from(product.a.bits()) % 128 != 0;
    // A single row lies along K in either layout.
    let is_across = |side: usize, rows| {
        product.majors()[side] != Major::AlongK && rows > 1 && is_misaligned(rows)
    };
    m.min(n) <= 64 && (is_misaligned(k) || is_across(0, m) || is_across(1, n))
}

/// Reads a problem of a `family` whose sizes have these `names`. The first is the batch, which may
/// be left out.
pub fn read_sizes(
    written: &spec::Problem,
    family: &str,
    names: &[&str],
    sample: &str,
) -> Result<Problem> {
    let remedy = || wording!("write {}, with a `batch` if you like", example(sample));
    let mut shape: Vec<_> = (0..names.len()).map(|index| (index == 0).then_some(1)).collect();
    for (key, size) in &written.sizes {
        let Some(index) = names.iter().position(|name| *name == key.value) else {
            let message = format!("a {family} problem has no size `{}`", key.value);
            return Err(Diagnostic::error(key.span, message, remedy()));
        };
        let Value::Int(extent @ 0..0x8000_0000) = size.value else {
            return Err(Diagnostic::error(
                size.span,
                format!("`{}` is not an extent below 2^31", size.value),
                remedy(),
            ));
        };
        shape[index] = Some(extent);
    }
    let missing =
        |name| Diagnostic::error(written.span, format!("this problem has no `{name}`"), remedy());
    let shape =
        shape.into_iter().zip(names).map(|(extent, name)| extent.ok_or_else(|| missing(name)));
    let shape = shape.collect::<Result<Vec<i64>>>()?;
    if shape.iter().map(|&extent| extent.max(1) as f64).product::<f64>() > 2_f64.powi(56) {
        return Err(Diagnostic::error(
            written.span,
            "this problem is too large",
            "keep it to 2^56 products",
        ));
    }
    Ok(Problem {
        coordinates: shape.clone(),
        shape,
        written: written.clone(),
        ..Problem::default()
    })
}
