//! The two main loops, the tiles that each can take, and what each architecture allows.

use kernsmith_spec::arch::Arch;
use kernsmith_spec::dtype::Dtype;

use super::cost::estimate;
use super::{Op, Product, Strategy};

pub const OLDEST_SM: u16 = 80;
/// Only some architectures multiply these dtypes. Each comes with the first and the last that do.
pub const LIMITED: [(Dtype, u16, u16); 2] =
    [(Dtype::E4m3, 89, u16::MAX), (Dtype::B1, OLDEST_SM, 90)];
/// From this architecture on, 4-bit operands are widened to 8 bits, since the tensor cores only
/// emulate 4 bits, far slower than they multiply 8.
const WIDENING_SM: u16 = 90;
/// A block can have this much shared memory on every GPU from sm_80.
pub const PORTABLE_SHARED_BYTES: u32 = 99 * 1024;
/// A main loop walks K in slices of this many bytes, whatever the dtype.
pub const SLICE_BYTES: i64 = 128;
/// TMA loads an operand that lies across K in boxes of this many of a tile's rows.
const TRANSPOSED_ROWS: i64 = 64;
/// A Hopper block's barriers take this much shared memory, with the padding that aligns its stages.
const BARRIER_BYTES: i64 = 1024;
/// Two warpgroups take Hopper tiles of these areas in turn, which hides the epilogue.
const TAKING_TURNS: [i64; 2] = [128 * 128, 128 * 192];
/// A gathering kernel waits for each of its loads, so many small blocks must share a multiprocessor.
pub const GATHERING_TILE: Tile = Tile { m: 32, n: 64, stages: 2, cluster: 1 };
const GATHERING_RESIDENTS: i64 = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Engine {
    /// This loop loads through cp.async, and multiplies by mma.sync or plain arithmetic.
    Ampere,
    /// This loop loads through TMA, and multiplies by wgmma.
    Hopper,
}

/// An operand is loaded along K, across it, or in whichever way it lies at each call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Major {
    AlongK,
    AcrossK,
    Either,
}

/// The tiles that one main loop can take.
struct Facts {
    heights: &'static [i64],
    widths: &'static [i64],
    /// This many bytes of a tile's sums fit in registers.
    sum_bytes: i64,
    /// These bound m and n where a sum of i16 takes more than one register.
    largest_wide: [i64; 2],
    most_stages: i64,
    /// Problems choose among these values of m, n and the cluster. Without `problems`, i16 gets the
    /// first that it can use.
    candidates: &'static [[i64; 3]],
}

const AMPERE: Facts = Facts {
    heights: &[32, 64, 128],
    widths: &[32, 64, 128, 256],
    sum_bytes: 128 << 10,
    largest_wide: [64, 128],
    most_stages: 4,
    candidates: &[[128, 128, 1], [64, 128, 1], [64, 64, 1], [32, 32, 1]],
};

const HOPPER: Facts = Facts {
    heights: &[64, 128, 256],
    widths: &[32, 64, 128, 192, 256],
    sum_bytes: 128 << 10,
    largest_wide: [128, 128],
    most_stages: 12,
    candidates: &[
        [128, 128, 2],
        [128, 192, 2],
        [128, 256, 2],
        [256, 64, 1],
        [64, 128, 2],
        [64, 64, 1],
        [64, 32, 1],
    ],
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tile {
    pub m: i64,
    pub n: i64,
    pub stages: i64,
    pub cluster: i64,
}

/// A problem's batch, m, n and k.
pub type Sizes = [i64; 4];

/// How a product runs on some architectures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub engine: Engine,
    /// The kernel loads A and B as these dtypes.
    pub loaded: [Dtype; 2],
    /// Only wgmma on 16 bits, and a weight gradient's own kernel, take an operand that lies across
    /// K.
    majors: [Major; 2],
    pub strategy: Option<Strategy>,
    /// The kernel is a convolution kernel, which gathers its rows and can divide a sum among
    /// blocks. An i16 GEMM runs on one too.
    pub convolves: bool,
    /// Only the conv family's launcher allows for divided sums when it compares tiles. That of an
    /// i16 GEMM divides them too, but only after it has chosen its tile.
    pub(super) estimates_parts: bool,
    /// The kernel adds partial sums of e4m3 into f32 registers as it goes.
    pub promotes: bool,
    /// The kernel loads its operands element by element, and so never needs a copy of one.
    pub gathers: bool,
    is_exact_float: bool,
    sum_bytes: i64,
    pub(super) out_bytes: i64,
}

impl Target {
    /// Also gives the architecture to compile for, since wgmma needs sm_90a.
    pub fn of(product: &Product, arch: Arch) -> (Target, Arch) {
        let has_wgmma = product.op == Op::Tf32 || product.a.bits() <= 16;
        let is_hopper = has_wgmma && arch.sm == 90 && (!arch.ptx || arch.suffix.is_some());
        Target::on(if is_hopper { Engine::Hopper } else { Engine::Ampere }, product, arch)
    }

    pub fn on(engine: Engine, product: &Product, arch: Arch) -> (Target, Arch) {
        let is_hopper = engine == Engine::Hopper;
        let loaded = if arch.sm >= WIDENING_SM { &product.widened() } else { product };
        let transposes = is_hopper && matches!(product.a, Dtype::F16 | Dtype::Bf16);
        let target = Target {
            engine,
            loaded: [loaded.a, loaded.b],
            majors: if transposes { product.majors() } else { [Major::AlongK; 2] },
            strategy: product.strategy,
            convolves: product.strategy.is_some(),
            estimates_parts: false,
            promotes: product.promotes(),
            gathers: false,
            is_exact_float: product.a.bits() >= 32 && product.op == Op::Mul,
            sum_bytes: i64::from(product.sum().bits() / 8),
            out_bytes: i64::from(product.out.bits() / 8),
        };
        (target, if is_hopper { Arch { suffix: Some('a'), ..arch } } else { arch })
    }

    /// Gives the kernel for thin products of misaligned operands, if the product's dtype has one.
    pub fn gathering(product: &Product, arch: Arch) -> Option<(Target, Arch)> {
        let (target, _) = Target::on(Engine::Ampere, product, arch);
        matches!(product.a, Dtype::F16 | Dtype::Bf16 | Dtype::I8 | Dtype::U8)
            .then(|| (Target { gathers: true, ..target }, Target::of(product, arch).1))
    }

    /// A kernel that `has_gradients` loads the operands of those as they lie, where it can.
    pub fn for_convolution(self, has_gradients: bool) -> Target {
        let transposes = has_gradients && self.engine == Engine::Hopper && self.bits() == 16;
        let majors = [if transposes { Major::Either } else { Major::AlongK }; 2];
        Target { convolves: true, estimates_parts: true, majors, ..self }
    }

    /// The Ampere loop has a kernel of its own for a weight gradient of 32 or 64 bits.
    pub fn for_weight_gradient(self) -> Target {
        let has_own = self.engine == Engine::Ampere && self.bits() > 16;
        if has_own { Target { majors: [Major::Either; 2], ..self } } else { self }
    }

    /// Says whether a weight gradient runs without transposed copies of its operands.
    pub fn sums_positions(&self) -> bool {
        self.convolves && self.majors[0] == Major::Either
    }

    /// Says how a tile of `n` columns loads A and B.
    pub fn majors(&self, n: i64) -> [Major; 2] {
        match self.engine == Engine::Hopper && n < TRANSPOSED_ROWS {
            true if self.convolves => [Major::AlongK; 2],
            true => [self.majors[0], Major::AlongK],
            false => self.majors,
        }
    }

    /// Gives the fewest columns of the tile that a launch may use. Each further width costs code.
    pub fn narrowest(&self, Tile { m, n, .. }: Tile) -> i64 {
        let is_fixed = self.engine == Engine::Ampere || self.strategy.is_some() || self.promotes;
        if is_fixed || self.takes_turns(m, n) { n } else { (n / 2).clamp(32, 64) }
    }

    /// Gives how many blocks must fit in a multiprocessor's registers, or 0 to leave that to nvcc.
    pub fn residents(&self, Tile { m, n, .. }: Tile) -> i64 {
        match self.engine {
            Engine::Ampere if self.gathers => GATHERING_RESIDENTS,
            Engine::Ampere => 0,
            Engine::Hopper if self.strategy.is_some() || m > 64 || n > 128 => 1,
            // Promoted sums need registers for two partial sums besides.
            Engine::Hopper if self.promotes => 3 - n / 64,
            Engine::Hopper => (256 / n).min(4),
        }
    }

    fn facts(&self) -> &'static Facts {
        if self.engine == Engine::Hopper { &HOPPER } else { &AMPERE }
    }

    /// Gives the size of an element as the kernel loads it. An i16 is loaded as planes of bytes.
    pub fn bits(&self) -> i64 {
        if self.strategy.is_some() { 8 } else { self.loaded[0].bits().into() }
    }

    pub(super) fn is_fused(&self) -> bool {
        self.strategy == Some(Strategy::Fused)
    }

    pub(super) fn has_i64_sums(&self) -> bool {
        self.strategy.is_some() && self.sum_bytes == 8
    }

    /// Says whether each sum of i16 takes several registers, which limits the tile.
    fn is_wide(&self) -> bool {
        self.is_fused() || self.has_i64_sums()
    }

    /// Says whether two warpgroups take whole tiles in turn. It must agree with `kHasTurns` in
    /// config.cuh.
    pub fn takes_turns(&self, m: i64, n: i64) -> bool {
        self.engine == Engine::Hopper
            && TAKING_TURNS.contains(&(m * n))
            && !self.is_wide()
            && !(self.promotes && m > 64)
    }

    fn has_large_warps(&self, Tile { m, n, .. }: Tile) -> bool {
        self.is_exact_float && m * n * self.sum_bytes <= 64 << 10
    }

    /// This and `shared_bytes` must agree with the constants in the main loops' C++.
    pub fn threads(&self, tile: Tile) -> i64 {
        match self.engine {
            Engine::Hopper if tile.m > 64 || self.takes_turns(tile.m, tile.n) => 384,
            Engine::Hopper => 192,
            Engine::Ampere if tile.n < 128 || self.has_large_warps(tile) => 128,
            Engine::Ampere => 256,
        }
    }

    pub fn shared_bytes(&self, tile: Tile) -> i64 {
        let stage = (tile.m + tile.n) * SLICE_BYTES * if self.is_fused() { 2 } else { 1 };
        match self.engine {
            Engine::Ampere => tile.stages * stage,
            Engine::Hopper => {
                let multiplying = if self.threads(tile) > 256 { 256 } else { 128 };
                tile.stages * stage + BARRIER_BYTES + multiplying * SLICE_BYTES
            }
        }
    }

    pub fn shapes(&self) -> Vec<[i64; 2]> {
        let Facts { heights, widths, sum_bytes, largest_wide: [most_m, most_n], .. } = self.facts();
        let all = heights.iter().flat_map(|&m| widths.iter().map(move |&n| [m, n]));
        all.filter(|[m, n]| {
            m * n * self.sum_bytes <= *sum_bytes
                && (*n >= TRANSPOSED_ROWS || self.majors[1] != Major::AcrossK)
                && (!self.is_wide() || m <= most_m && n <= most_n)
        })
        .collect()
    }

    /// A cluster's two blocks each load half of B.
    pub fn most_cluster(&self) -> i64 {
        if self.engine == Engine::Hopper { 2 } else { 1 }
    }

    pub fn most_stages(&self, [m, n]: [i64; 2], archs: &[Arch]) -> i64 {
        let limit =
            |arch: &Arch| Arch { ptx: arch.ptx && arch.suffix.is_none(), ..*arch }.shared_bytes();
        let limit = archs.iter().map(|arch| limit(arch).unwrap_or(PORTABLE_SHARED_BYTES)).min();
        let fits = |&stages: &i64| {
            self.shared_bytes(Tile { m, n, stages, cluster: 1 }) <= limit.unwrap_or(0).into()
        };
        (1..=32).take_while(fits).count() as i64
    }

    /// A convolution's filter stays in L2, so sharing it pays only in the widest tile.
    fn candidates(&self) -> impl Iterator<Item = [i64; 3]> {
        let alone = |&[m, n, cluster]: &[i64; 3]| {
            [m, n, if self.convolves && n < 256 { 1 } else { cluster }]
        };
        self.facts().candidates.iter().map(alone)
    }

    /// Gives a shape its default stages and cluster.
    pub fn usual_tile(&self, [m, n]: [i64; 2], archs: &[Arch]) -> Tile {
        let listed = self.candidates().find(|it| it[..2] == [m, n]);
        // Exact f32 passes through the L1 cache, which has only what the stages leave.
        let is_plain = self.is_exact_float && self.loaded[0] != Dtype::F64 && m * n >= 64 * 128;
        let stages = if is_plain { 2 } else { self.full_stages([m, n], archs) };
        Tile { m, n, stages, cluster: listed.map_or(1, |it| it[2]) }
    }

    /// Gives as many stages as are of use and fit. The Ampere loop gets the same on every GPU, so
    /// that they all share one instance.
    pub fn full_stages(&self, shape: [i64; 2], archs: &[Arch]) -> i64 {
        let portable = [Arch { sm: OLDEST_SM, suffix: None, ptx: true }];
        let archs = if self.engine == Engine::Hopper { archs } else { &portable };
        self.most_stages(shape, archs).clamp(2, self.facts().most_stages)
    }

    /// Gives the few tiles that together suit a product of any size.
    fn shapes_for_any_size(&self, has_short_sums: bool) -> &'static [[i64; 2]] {
        match self.engine {
            Engine::Hopper if self.promotes => {
                &[[64, 32], [64, 64], [64, 128], [128, 128], [128, 192]]
            }
            Engine::Hopper if self.convolves => {
                &[[64, 64], [64, 128], [128, 128], [128, 256], [256, 64]]
            }
            // A fourth tile would gain 16 bits at most a tenth, and take a quarter more code.
            Engine::Hopper if self.bits() == 16 && !has_short_sums => {
                &[[64, 64], [64, 128], [128, 256]]
            }
            Engine::Hopper => &[[64, 64], [64, 128], [128, 128], [128, 256]],
            Engine::Ampere if self.sum_bytes == 8 => &[[32, 32], [64, 128]],
            Engine::Ampere => &[[32, 32], [64, 64], [128, 128]],
        }
    }

    fn usable_candidates(&self) -> impl Iterator<Item = [i64; 3]> {
        let legal = self.shapes();
        // A narrow tile would copy a B that the others read in place, and sums of 8 bytes fit the
        // largest tile only by spilling.
        self.candidates().filter(move |it| {
            legal.contains(&[it[0], it[1]])
                && self.majors(it[1]) == self.majors
                && (self.sum_bytes == 4 || self.is_wide() || it[0] <= 64)
        })
    }

    /// Gives `shape` if it has room for so many stages, and otherwise the first candidate that has.
    pub fn with_room_for(&self, stages: i64, shape: [i64; 2], archs: &[Arch]) -> [i64; 2] {
        let others = self.usable_candidates().map(|[m, n, _]| [m, n]);
        let has_room = |it: &[i64; 2]| self.most_stages(*it, archs) >= stages;
        std::iter::once(shape).chain(others).find(has_room).unwrap_or(shape)
    }

    /// Gives the shapes to build, which are the cheapest candidate for each problem.
    pub fn shapes_for(&self, problems: &[Sizes], has_short_sums: bool) -> Vec<[i64; 2]> {
        if problems.is_empty() && self.strategy.is_none() {
            return self.shapes_for_any_size(has_short_sums).into();
        }
        let best = |problem: &Sizes| {
            self.usable_candidates()
                .min_by(|a, b| estimate(self, *a, problem).total_cmp(&estimate(self, *b, problem)))
        };
        let mut chosen: Vec<_> = problems.iter().filter_map(best).collect();
        chosen.extend(self.usable_candidates().next().filter(|_| problems.is_empty()));
        chosen.sort();
        chosen.dedup();
        chosen.into_iter().map(|it| [it[0], it[1]]).collect()
    }
}
