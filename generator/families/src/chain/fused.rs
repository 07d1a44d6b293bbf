//! The tiles of the kernels that compute both products, and their C++.

use kernsmith_plan::lowering::Instantiation;
use kernsmith_plan::names;
use kernsmith_spec::arch::Arch;
use kernsmith_spec::diagnostic::{Diagnostic, Spanned, example};
use kernsmith_spec::dtype::Dtype;
use kernsmith_spec::expr::Value;
use kernsmith_spec::wording;

use super::problems::Sizes;
use super::{Chain, separate};
use crate::common::matrix::word;
use crate::common::product::axes::Result;
use crate::common::product::tiles::{Engine, PORTABLE_SHARED_BYTES, SLICE_BYTES};
use crate::common::product::{Product, instance};

/// A block has `m` rows and up to `n` columns of the output, and walks the middle `middle` columns
/// at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tile {
    pub m: i64,
    pub middle: i64,
    pub n: i64,
}

/// The mma.sync kernel has this many stages. It must agree with chain/ampere.cuh.
const AMPERE_STAGES: i64 = 3;
/// A Hopper block may use all of this, and each launch takes what it needs.
const HOPPER_SHARED_BYTES: i64 = 227 << 10;

/// Gives `None` for the separate kernels.
pub fn read_tile(value: &Spanned<Value>) -> Result<Option<Tile>> {
    if word(&value.value) == separate::NAME {
        return Ok(None);
    }
    if let Value::Record(fields) = &value.value
        && fields.len() == 3
        && let [Some(&Value::Int(m)), Some(&Value::Int(middle)), Some(&Value::Int(n))] =
            ["m", "middle", "n"]
                .map(|name| fields.iter().find(|(own, _)| own == name).map(|(_, it)| it))
    {
        return Ok(Some(Tile { m, middle, n }));
    }
    let remedy = wording!("write {}", example("tile: [{m: 128, middle: 64, n: 256}, separate]"));
    Err(Diagnostic::error(value.span, format!("`{}` is not a chain's tile", value.value), remedy))
}

/// One chain on one kind of GPU.
pub struct Fused<'a> {
    pub chain: &'a Chain,
    pub engine: Engine,
}

impl Fused<'_> {
    fn is_split(&self) -> bool {
        self.chain.first.a == Dtype::I16
    }

    /// The kernel loads elements of this size, since an i16 is split into bytes.
    fn bits(&self) -> i64 {
        if self.chain.first.a.is_integer() { 8 } else { 16 }
    }

    fn first_columns(&self, tile: Tile) -> i64 {
        tile.middle * (1 + i64::from(self.chain.is_gated))
    }

    fn threads(&self, tile: Tile) -> i64 {
        match self.engine {
            Engine::Hopper => 2 * tile.m + 128,
            Engine::Ampere => 2 * tile.middle,
        }
    }

    fn shared_bytes(&self, tile: Tile) -> i64 {
        let second_slices = (tile.middle * self.bits() / 8 / SLICE_BYTES).max(1);
        let rows = (tile.m + self.first_columns(tile)).max(second_slices * tile.n);
        match self.engine {
            Engine::Hopper => HOPPER_SHARED_BYTES,
            Engine::Ampere => AMPERE_STAGES * (1 + i64::from(self.is_split())) * rows * SLICE_BYTES,
        }
    }

    /// Says whether the sums of both products fit in the registers, and the stages in shared memory.
    fn is_legal(&self, tile @ Tile { m, n, .. }: Tile) -> bool {
        let sums = (n + self.first_columns(tile)) / 2 * if self.is_split() { 3 } else { 1 };
        // An epilogue stores 128 bytes of a row at a time.
        let fills_boxes = n * i64::from(self.chain.second.out.bits()) >= 8 * SLICE_BYTES;
        let blocks = 2 * m / self.threads(tile);
        fills_boxes
            && match self.engine {
                // Each further warpgroup leaves the others fewer registers.
                Engine::Hopper => m >= 128 && sums <= 320 - m,
                Engine::Ampere => {
                    (1..=2).contains(&blocks)
                        && m <= 128
                        && blocks * sums <= 192
                        && self.shared_bytes(tile) <= PORTABLE_SHARED_BYTES.into()
                }
            }
    }

    pub fn legal_tiles(&self) -> Vec<Tile> {
        let shapes =
            [64, 128, 192, 256].into_iter().flat_map(|m| [64, 128].map(|middle| (m, middle)));
        let all = shapes.flat_map(|(m, middle)| [64, 128, 256].map(|n| Tile { m, middle, n }));
        all.filter(|tile| self.is_legal(*tile)).collect()
    }

    pub fn check(&self, tile: Tile, written: &Spanned<Value>, arch: Arch) -> Result<Tile> {
        let legal = self.legal_tiles();
        if legal.contains(&tile) {
            return Ok(tile);
        }
        let shown = |Tile { m, middle, n }: &Tile| format!("{{m: {m}, middle: {middle}, n: {n}}}");
        let legal: Vec<String> = legal.iter().map(shown).collect();
        let message = format!("on {arch}, this row cannot have the tile {}", shown(&tile));
        Err(Diagnostic::error(written.span, message, format!("use one of: {}", legal.join(", "))))
    }

    /// Gives the few tiles that together suit any widths. With problems, it keeps only the one for each
    /// that is likely to be fastest.
    pub fn usual_tiles(&self, problems: &[&Sizes]) -> Vec<Tile> {
        let preferred: &[[i64; 3]] = match self.engine {
            Engine::Hopper => &[[256, 64, 64], [192, 64, 128], [192, 128, 128], [128, 64, 256]],
            Engine::Ampere => &[[64, 64, 64], [64, 64, 128], [64, 64, 256]],
        };
        let mut tiles = self.legal_tiles();
        let is_preferred = |&Tile { m, middle, n }: &Tile| preferred.contains(&[m, middle, n]);
        if tiles.iter().any(is_preferred) {
            tiles.retain(is_preferred);
        }
        let suited = |sizes: &&Sizes| {
            let [.., middle, n] = sizes.coordinates().map(|it| it as u64);
            let cost = |tile: &&Tile| {
                let (repeats, pieces) =
                    (n.div_ceil(tile.n as u64), middle.div_ceil(tile.middle as u64));
                (repeats, tile.n, pieces * tile.middle as u64, pieces)
            };
            tiles.iter().min_by_key(cost).copied()
        };
        let needed: Vec<Tile> = problems.iter().filter_map(suited).collect();
        tiles.retain(|tile| problems.is_empty() || needed.contains(tile));
        tiles
    }

    /// The engines' tiles have different names, since one library may have both for a GPU.
    pub fn name(&self, Tile { m, middle, n }: Tile) -> String {
        match self.engine {
            Engine::Hopper => format!("m{m}_middle{middle}_n{n}"),
            Engine::Ampere => format!("m{m}_middle{middle}_n{n}_s{AMPERE_STAGES}"),
        }
    }

    pub fn instantiation(&self, tile @ Tile { m, middle, n }: Tile) -> Instantiation {
        let Chain { first, second, is_gated, .. } = self.chain;
        let [first_name, second_name] =
            [first, second].map(|it| instance::types_name(it, [it.a, it.b]));
        let gated = if *is_gated { "_gated" } else { "" };
        let name = format!("{first_name}{gated}_then_{second_name}_{}", self.name(tile));
        let types = |it: &Product| {
            instance::types(it, [it.a, it.b].map(|dtype| instance::operand(dtype, it)))
        };
        let config = format!(
            "chaining::Config<{},\n                       {},\n                       {m}, {middle}, {n}, {is_gated}>",
            types(first),
            types(second)
        );
        let (function, header) = match self.engine {
            Engine::Hopper => ("chain_sm90", "chain/hopper.cuh"),
            Engine::Ampere => ("chain_sm80", "chain/ampere.cuh"),
        };
        let cpp = format!("ks::{function}<ks::mm::{name}>");
        let kernel = instance::kernel(cpp, "chaining::Params", format!("chain_{name}"), header);
        instance::configured(kernel, &[first, second], &name, &config, 8)
    }

    /// Gives the initialiser of a `ks::chaining::Detail`, which without a tile is the separate kernels'.
    pub fn detail(&self, tile: Option<Tile>) -> String {
        let Chain { first, second, .. } = self.chain;
        let hopper = if self.engine == Engine::Hopper { " | ks::mm::kHopper" } else { "" };
        let split = if self.is_split() { " | ks::mm::kFused" } else { "" };
        let Tile { m, middle, n } = tile.unwrap_or(Tile { m: 0, middle: 0, n: 0 });
        let (threads, shared) = tile.map_or((0, 0), |it| (self.threads(it), self.shared_bytes(it)));
        // The mma.sync kernel's registers leave room for about this many blocks.
        let residents = if threads > 128 {
            1
        } else if m * n > 64 * 64 || self.is_split() {
            2
        } else {
            3
        };
        let [value, between] = [second.value(), first.out].map(names::dtype_constant);
        let steps = first.activation.steps();
        let (side, bits) = ("{ks::mm::kEither, ks::mm::kAlongK}", self.bits());
        format!(
            "{{{{{{{side}, {side}}}, 0{hopper}{split}, {bits}, {steps}, {value}, {m}, {middle}, 1, {threads}, {shared}, \
             0, {middle}, {residents}, {{}}, 0}}, {between}, {n}}}"
        )
    }
}
