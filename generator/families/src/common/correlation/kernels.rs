//! Chooses the kernels that one convolution gets.

use std::sync::Arc;

use kernsmith_plan::lowering::LoweredRow;
use kernsmith_plan::rows::Row;
use kernsmith_plan::{Computation, Key, KeyKind, KeyValue, Problem};
use kernsmith_spec::arch::Arch;
use kernsmith_spec::dtype::Dtype::{self, *};

use super::axes::{CONV, DIRECT, direction, is_direct, rank};
use super::geometry::{self, Geometry};
use super::route::{Convolution, Direction};
use crate::common::product::axes::{Result, among};
use crate::common::product::tile_axes::{Wanted, is_shaped};
use crate::common::product::tiles::{Engine, Target, Tile};
use crate::common::product::{Op, Product, entry, instance};

const WITH_GRADIENTS: [Dtype; 4] = [F16, Bf16, F32, F64];
/// The direct kernels of these dtypes are those of conv/patch/, which use the tensor cores.
const WITH_PATCHES: [Dtype; 2] = [F16, Bf16];

/// What all the rows of a kernel are built for.
#[derive(Clone, Copy)]
pub struct Needs<'a> {
    pub problems: &'a [Problem],
    /// Some row is a gradient, with which the others then share their instances.
    pub has_gradients: bool,
    pub has_tuning_candidates: bool,
}

pub fn keys() -> Vec<Key> {
    entry::keys([("direction", KeyKind::Name), ("rank", KeyKind::Int)])
}

pub fn lower_row<'r>(row: &'r Row, product: Product, needs: Needs) -> Result<Vec<LoweredRow<'r>>> {
    let rank = row.get("rank").map_or(Ok(2), rank)?;
    let directions = Direction::ALL.map(|(_, direction)| direction);
    let allowed = if WITH_GRADIENTS.contains(&product.a) { &directions } else { &directions[..1] };
    let subject = format!("{} of {}", CONV.noun, product.a);
    let direction = among((row, "direction"), direction, Direction::name, (&subject, allowed))?;

    let geometries =
        needs.problems.iter().filter_map(|it| Some((&it.shape[..], it.details::<Geometry>()?)));
    let (thin, wide): (Vec<(_, &Geometry)>, Vec<_>) =
        geometries.filter(|(_, it)| it.rank() == rank).partition(|(_, it)| it.suits_direct());
    let has_patches = WITH_PATCHES.contains(&product.a);
    let patches_may_win = has_patches && wide.iter().any(|(_, it)| !it.fills_tiles());
    let (has_direct, has_tiles) = match row.get("tile") {
        Some(tile) => (is_direct(tile), !is_direct(tile)),
        None => (
            wide.is_empty() || !thin.is_empty() || patches_may_win,
            thin.is_empty() || !wide.is_empty(),
        ),
    };

    let count =
        KeyValue { code: rank as i64, name: rank.to_string().into(), c: rank.to_string().into() };
    let keys = [entry::name_key(direction.name()), count];
    let computation =
        |tile| Arc::new(Convolution { product: product.clone(), direction, rank, tile }) as _;
    let has_tuning_candidates = needs.has_tuning_candidates && row.get("tile").is_none();
    let sizes: Vec<_> = wide.iter().map(|(input, it)| direction.sizes(input, it)).collect();
    let mut targets = Vec::new();
    let mut lacks_tiles = false;
    for &arch in row.archs.iter().filter(|_| has_tiles || has_tuning_candidates) {
        let of = |(target, arch): (Target, Arch)| {
            let target = target.for_convolution(needs.has_gradients);
            (
                if direction == Direction::Wgrad { target.for_weight_gradient() } else { target },
                arch,
            )
        };
        let (target, own_arch) = of(Target::of(&product.widened(), arch));
        // A tile that would transpose both operands of a weight gradient is built only on request.
        let is_usual = direction != Direction::Wgrad || target.sums_positions() || is_shaped(row);
        let wanted = Wanted {
            problems: &sizes,
            has_usual: has_tiles,
            has_tuning_candidates,
            has_short_sums: false,
        };
        targets.push((target, own_arch, Wanted { has_usual: has_tiles && is_usual, ..wanted }));
        if !is_usual && target.engine == Engine::Hopper {
            let (target, _) = of(Target::on(Engine::Ampere, &product, arch));
            targets.push((target, arch, wanted));
        }
        lacks_tiles |= !is_usual && has_patches;
    }
    let tiled = |Tile { m, n, .. }| computation(Some([m, n]));
    let mut lowered_rows = entry::tiled_rows(row, &product, targets, keys.clone(), tiled)?;
    if has_direct || lacks_tiles || has_tuning_candidates {
        let direct = direct_row(row, &product, direction, keys, computation(None));
        lowered_rows.push(LoweredRow { is_only_for_tuning: !has_direct && !lacks_tiles, ..direct });
    }
    Ok(lowered_rows)
}

/// Lowers a row to a direct kernel, which multiplies exactly, and so does not split i16 into bytes.
fn direct_row<'r>(
    row: &'r Row,
    product: &Product,
    direction: Direction,
    keys: [KeyValue; 2],
    computation: Arc<dyn Computation>,
) -> LoweredRow<'r> {
    let plain = Product { op: Op::Mul, strategy: None, ..product.widened() };
    let loaded = [plain.a, plain.b];
    let has_patches = WITH_PATCHES.contains(&product.a);
    let (function, parameters, header) = match (has_patches, direction) {
        (false, _) => ("conv_direct", "cv::Params", "conv/direct.cuh"),
        (true, Direction::Wgrad) => {
            ("conv_patch_wgrad", "cv::patch::Params", "conv/patch/weight_gradient.cuh")
        }
        (true, _) => ("conv_patch", "cv::patch::Params", "conv/patch/forward.cuh"),
    };
    let name = instance::types_name(&plain, loaded);
    let cpp = format!("ks::{function}<ks::mm::{name}>");
    let kernel = instance::kernel(cpp, parameters, format!("{function}_{name}"), header);
    let types = instance::types(&plain, loaded.map(instance::element));
    let cost = if has_patches { 8 } else { 2 };
    LoweredRow {
        row,
        archs: row.archs.clone(),
        keys: entry::key_values(product, keys, DIRECT),
        instantiation: instance::configured(kernel, &[product], &name, &types, cost),
        detail: instance::direct_detail(&plain, has_patches, geometry::LARGEST_DIRECT_GROUP),
        computation: Some(computation),
        name_in_module: None,
        unreachable: None,
        is_only_for_tuning: false,
        stages: Vec::new(),
    }
}
