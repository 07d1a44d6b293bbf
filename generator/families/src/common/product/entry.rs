//! Builds the parts of an entry point that the gemm and conv families share.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use kernsmith_plan::lowering::{LoweredRow, Lowering};
use kernsmith_plan::rows::{Row, Rows};
use kernsmith_plan::{
    Accepts, Arg, Computation, Extra, Handwritten, Key, KeyKind, KeyValue, Output, Param,
    ParamDefault, RustOptions, Signature, names,
};
use kernsmith_spec::Kernel;
use kernsmith_spec::arch::Arch;
use kernsmith_spec::diagnostic::Diagnostics;
use kernsmith_spec::dtype::Dtype;

use super::axes::{self, ProductFamily, Result};
use super::tile_axes::Wanted;
use super::tiles::{Target, Tile};
use super::{Activation, Op, Product, activation, instance, tile_axes};
use crate::common::matrix;

pub const RUST_TERMS: RustOptions = RustOptions {
    name: "terms",
    rust_type: "impl ::kernsmith_runtime::GemmTerms<S>",
    replaces: &["c", "alpha", "beta", "bias", "workspace"],
    unpack: "terms.into_parts()",
};

pub const PYTHON_PACKING: &str = include_str!("packing.py");

/// Returns the keys that choose a route. Each family adds two of its `own`.
pub fn keys(own: [(&str, KeyKind); 2]) -> Vec<Key> {
    use KeyKind::{Dtype, Name};
    let first =
        [("op", Name), ("activation", Name), ("dtype", Dtype), ("dtype_b", Dtype), ("out", Dtype)];
    let all = first.into_iter().chain(own).chain([("tile", Name)]);
    all.map(|(name, kind)| Key { name: name.into(), kind }).collect()
}

pub fn name_key(name: &str) -> KeyValue {
    let code = names::code(name);
    KeyValue { code: code.into(), name: name.into(), c: format!("{code:#x} /* {name} */").into() }
}

pub fn key_values(product: &Product, own: [KeyValue; 2], tile: &str) -> Vec<KeyValue> {
    let named = [product.op.name(), product.activation.name()].map(name_key);
    let dtypes = [product.a, product.b, product.out].map(names::dtype_key);
    named.into_iter().chain(dtypes).chain(own).chain([name_key(tile)]).collect()
}

/// Lowers a row once for each kind of GPU and tile. `targets` says how the product runs on each
/// architecture, and which tiles it wants there.
pub fn tiled_rows<'r, 'w>(
    row: &'r Row,
    product: &Product,
    targets: impl IntoIterator<Item = (Target, Arch, Wanted<'w>)>,
    own_keys: [KeyValue; 2],
    computation: impl Fn(Tile) -> Arc<dyn Computation>,
) -> Result<Vec<LoweredRow<'r>>> {
    let mut kinds: BTreeMap<Target, (BTreeSet<Arch>, Wanted)> = BTreeMap::new();
    for (target, arch, wanted) in targets {
        kinds.entry(target).or_insert((BTreeSet::new(), wanted)).0.insert(arch);
    }
    let mut lowered_rows = Vec::new();
    for (target, (archs, wanted)) in kinds {
        let archs: Vec<Arch> = archs.into_iter().collect();
        for (tile, is_only_for_tuning) in tile_axes::tiles(row, &target, &archs, wanted)? {
            lowered_rows.push(LoweredRow {
                row,
                archs: archs.clone(),
                keys: key_values(product, own_keys.clone(), &instance::tile_name(&target, tile)),
                instantiation: instance::tiled(product, &target, tile),
                detail: instance::detail(product, &target, tile),
                computation: Some(computation(tile)),
                name_in_module: None,
                unreachable: None,
                is_only_for_tuning,
                stages: Vec::new(),
            });
        }
    }
    Ok(lowered_rows)
}

/// Reads each row's product, and lowers the row with it.
pub fn lower_rows<'r>(
    family: &ProductFamily,
    lowering: &mut Lowering,
    kernel: &Kernel,
    rows: &'r Rows,
    lower_row: impl Fn(&'r Row, Product) -> Result<Vec<LoweredRow<'r>>>,
    diagnostics: &mut Diagnostics,
) -> Vec<LoweredRow<'r>> {
    matrix::refuse_keys(kernel, &["identity"], family.noun, diagnostics);
    activation::check_keys(kernel, rows, &["activation"], diagnostics);
    let lower = |row: &'r Row| {
        let product = axes::product(family, kernel, row, row.get("dtype")?);
        let product = product.map_err(|error| diagnostics.push_once(error)).ok()?;
        let product = activation::attach(
            (product, "activation"),
            (kernel, rows, row),
            lowering,
            diagnostics,
        )?;
        lower_row(row, product).map_err(|error| diagnostics.push_once(error)).ok()
    };
    rows.kept.iter().filter_map(lower).flatten().collect()
}

/// Lets messages name the ops, the activations, the tiles, and the family's `own` words.
pub fn label(
    lowering: &mut Lowering,
    kernel: &Kernel,
    own: &[&str],
    lowered_rows: &[LoweredRow],
    diagnostics: &mut Diagnostics,
) {
    let fixed =
        Op::ALL.map(|(name, _)| name).into_iter().chain(Activation::ALL.map(|(name, _)| name));
    let usual = lowered_rows.iter().filter(|lowered_row| !lowered_row.is_only_for_tuning);
    let tiles = usual.filter_map(|lowered_row| lowered_row.keys.last()).map(|key| &*key.name);
    for name in fixed.chain(own.iter().copied()).chain(tiles) {
        diagnostics.take(lowering.label(name, kernel.name.span));
    }
}

pub fn params(lowering: &mut Lowering, ops: &[Op]) -> Vec<Param> {
    vec![
        lowering.param("op", ops.iter().map(|op| op.name())),
        lowering.param("activation", Activation::ALL.into_iter().map(|(name, _)| name)),
    ]
}

pub fn declared(family: &ProductFamily, kernel: &Kernel, rows: &Rows) -> Vec<Dtype> {
    let written = rows.declared(kernel, "dtype");
    let dtypes: BTreeSet<_> =
        written.iter().filter_map(|value| axes::input(family, value).ok()).collect();
    dtypes.into_iter().collect()
}

/// Returns the signature of a product of the inputs `factors`, with the terms of the epilogue after
/// them.
pub fn signature(
    kernel: &Kernel,
    factors: [&str; 2],
    input_dtypes: Vec<Dtype>,
    pack: Extra,
) -> Signature {
    let args = vec![
        Arg::output("out", Output::ChosenDtype),
        Arg::input(factors[0], Accepts::TensorOrPacked),
        Arg::input(factors[1], Accepts::TensorOrPacked),
        Arg::optional_input("c", Accepts::Tensor),
        Arg::optional_input("alpha", Accepts::TensorOrHostScalar),
        Arg::optional_input("beta", Accepts::TensorOrHostScalar),
        Arg::optional_input("bias", Accepts::Tensor),
    ];
    Signature {
        has_workspace: true,
        param_defaults: vec![
            ParamDefault { param: "op", word: "mul", by_dtype: &[] },
            ParamDefault {
                param: "activation",
                word: Activation::default_of(kernel).name(),
                by_dtype: &[],
            },
        ],
        extras: vec![pack],
        handwritten: Handwritten {
            python_modules: vec![PYTHON_PACKING],
            rust_options: vec![RUST_TERMS],
            ..Handwritten::default()
        },
        ..Signature::of_tensors(args, input_dtypes)
    }
}

pub fn pack_args() -> Vec<Arg> {
    vec![Arg::output("out", Output::MaybePacked), Arg::input("x", Accepts::TensorOrPacked)]
}
