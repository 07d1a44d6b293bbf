//! The two kernels, the tiles that each can take, and what each architecture allows.

use super::product::{Op, Product};
use crate::arch::Arch;
use crate::dtype::Dtype;
use crate::plan::Problem;

pub const OLDEST_SM: u16 = 80;
/// Dtypes that only some architectures multiply, with the first and the last of those.
pub const LIMITED: [(Dtype, u16, u16); 2] =
    [(Dtype::E4m3, 89, u16::MAX), (Dtype::B1, OLDEST_SM, 90)];
/// From here on the tensor cores only emulate 4 bits, far slower than they multiply 8.
const WIDENING_SM: u16 = 90;
/// The least that a block can have on any GPU from sm_80.
const PORTABLE_SHARED_BYTES: u32 = 99 * 1024;
/// Of an H100, for choosing tiles without a GPU.
const MULTIPROCESSORS: i64 = 132;
const SLICE_BYTES: i64 = 128;
/// The areas of the Hopper tiles whose epilogue is hidden, as two warpgroups take them in turn.
const TAKING_TURNS: [i64; 2] = [128 * 128, 128 * 192];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Engine {
    /// cp.async, and mma.sync or plain arithmetic.
    Ampere,
    /// TMA and wgmma.
    Hopper,
}

struct Facts {
    heights: &'static [i64],
    widths: &'static [i64],
    /// The bytes of a tile's sums that fit in registers.
    sum_bytes: i64,
    most_stages: i64,
    /// m, n and cluster. The first that fits is for a kernel without `problems`.
    candidates: &'static [[i64; 3]],
}

const AMPERE: Facts = Facts {
    heights: &[32, 64, 128],
    widths: &[32, 64, 128, 256],
    sum_bytes: 128 << 10,
    most_stages: 4,
    candidates: &[[128, 128, 1], [64, 128, 1], [64, 64, 1], [32, 32, 1]],
};

const HOPPER: Facts = Facts {
    heights: &[64, 128, 256],
    widths: &[32, 64, 128, 192, 256],
    sum_bytes: 128 << 10,
    most_stages: 12,
    candidates: &[[128, 128, 2], [128, 192, 2], [64, 128, 1], [64, 64, 1], [64, 32, 1]],
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tile {
    pub m: i64,
    pub n: i64,
    pub stages: i64,
    pub cluster: i64,
}

/// How a product runs on some architectures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub engine: Engine,
    /// A's and B's dtypes, as the kernel loads them.
    pub loaded: [Dtype; 2],
    /// Which of them it loads along M or N, as wgmma can for 16 bits.
    pub transposed: [bool; 2],
    sum_bytes: i64,
    out_bytes: i64,
}

impl Target {
    /// Also gives the architecture to compile for.
    pub fn of(product: &Product, arch: Arch) -> (Target, Arch) {
        let has_wgmma = product.op == Op::Tf32 || product.a.bits() <= 16;
        let is_hopper = has_wgmma && arch.sm == 90 && (!arch.ptx || arch.suffix.is_some());
        let widen = |dtype| match dtype {
            Dtype::I4 if arch.sm >= WIDENING_SM => Dtype::I8,
            Dtype::U4 if arch.sm >= WIDENING_SM => Dtype::U8,
            other => other,
        };
        let target = Target {
            engine: if is_hopper { Engine::Hopper } else { Engine::Ampere },
            loaded: [product.a, product.b].map(widen),
            transposed: [0, 1]
                .map(|side| is_hopper && product.a.bits() == 16 && product.is_across_k(side)),
            sum_bytes: i64::from(product.sum().bits() / 8),
            out_bytes: i64::from(product.out.bits() / 8),
        };
        (target, if is_hopper { Arch { suffix: Some('a'), ..arch } } else { arch })
    }

    fn facts(&self) -> &'static Facts {
        if self.engine == Engine::Hopper { &HOPPER } else { &AMPERE }
    }

    /// This and `shared_bytes` follow the kernels' own constants.
    pub fn threads(&self, tile: Tile) -> i64 {
        match self.engine {
            Engine::Hopper if tile.m > 64 || TAKING_TURNS.contains(&(tile.m * tile.n)) => 384,
            Engine::Ampere if tile.n < 128 => 128,
            _ => 256,
        }
    }

    pub fn shared_bytes(&self, tile: Tile) -> i64 {
        let stage = (tile.m + tile.n) * SLICE_BYTES;
        match self.engine {
            Engine::Ampere => tile.stages * stage,
            Engine::Hopper => {
                tile.stages * (stage + 16) + 16 + (self.threads(tile) - 128) * SLICE_BYTES
            }
        }
    }

    pub fn shapes(&self) -> Vec<[i64; 2]> {
        let Facts { heights, widths, sum_bytes, .. } = self.facts();
        let all = heights.iter().flat_map(|&m| widths.iter().map(move |&n| [m, n]));
        all.filter(|[m, n]| {
            m * n * self.sum_bytes <= *sum_bytes && (*n >= 64 || !self.transposed[1])
        })
        .collect()
    }

    /// A transposed B is shared in blocks of 64 columns.
    pub fn most_cluster(&self, n: i64) -> i64 {
        if self.engine == Engine::Hopper && (n % 128 == 0 || !self.transposed[1]) { 2 } else { 1 }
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

    /// Ampere's stages are the same on every GPU, so that all share one instance.
    pub fn usual_tile(&self, [m, n]: [i64; 2], archs: &[Arch]) -> Tile {
        let portable = [Arch { sm: OLDEST_SM, suffix: None, ptx: true }];
        let room =
            self.most_stages([m, n], if self.engine == Engine::Hopper { archs } else { &portable });
        let listed = self.facts().candidates.iter().find(|it| it[..2] == [m, n]);
        let cluster = listed.map_or(1, |it| it[2]).min(self.most_cluster(n));
        Tile { m, n, stages: room.clamp(2, self.facts().most_stages), cluster }
    }

    /// The candidate that suits each problem.
    pub fn shapes_for(&self, problems: &[Problem]) -> Vec<[i64; 2]> {
        let legal = self.shapes();
        // Sums of 8 bytes fit the largest tile only by spilling.
        let is_usable = |it: &&[i64; 3]| {
            legal.contains(&[it[0], it[1]])
                && it[2] <= self.most_cluster(it[1])
                && (self.sum_bytes == 4 || it[0] <= 64)
        };
        let candidates = || self.facts().candidates.iter().filter(is_usable);
        let best = |problem: &Problem| {
            candidates()
                .min_by(|a, b| self.estimate(**a, problem).total_cmp(&self.estimate(**b, problem)))
        };
        let mut chosen: Vec<_> = problems.iter().filter_map(best).collect();
        chosen.extend(candidates().next().filter(|_| problems.is_empty()));
        chosen.sort();
        chosen.dedup();
        chosen.into_iter().map(|it| [it[0], it[1]]).collect()
    }

    /// In rough clock cycles, as the launcher's `estimate` has it.
    fn estimate(&self, [m, n, cluster]: [i64; 3], problem: &Problem) -> f64 {
        let up = |a: i64, b: i64| (a as f64 / b as f64).ceil();
        let [batch, rows, columns, k] = problem.shape[..] else { return 0.0 };
        let tiles = batch as f64 * up(columns, n) * up(rows, m * cluster) * cluster as f64;
        let slices = up(k * i64::from(self.loaded[0].bits()), 8 * SLICE_BYTES);
        let products = slices * (m * n / 32).max(11 * (m + n / cluster) / 4) as f64;
        let (rounds, epilogue) =
            ((tiles / MULTIPROCESSORS as f64).ceil(), (m * n * self.out_bytes / 32 + 500) as f64);
        if self.engine == Engine::Hopper && TAKING_TURNS.contains(&(m * n)) {
            return rounds * products.max(epilogue) + epilogue;
        }
        rounds * (products + epilogue)
    }
}
