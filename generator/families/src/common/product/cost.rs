//! What a tile costs, in rough clock cycles.
//!
//! The planner chooses the tiles to build by these numbers. It also emits them as a `ks::mm::Cost`,
//! by which a launcher chooses among the tiles that were built, so each number is written only
//! here. They were tuned on Hopper, and serve every architecture.

use super::Strategy;
use super::tiles::{SLICE_BYTES, Sizes, Target};

/// Planning needs no GPU, so it assumes the multiprocessors of an H100.
const MULTIPROCESSORS: f64 = 132.0;
/// The tensor cores advance this many of a tile's sums by one slice in each cycle.
const SUMS_PER_CYCLE: i64 = 32;
/// Loading one slice of four rows takes this many cycles in a GEMM kernel.
const GEMM_LOAD_CYCLES: i64 = 11;
/// Loading one slice of four rows takes this many cycles in a convolution kernel.
const CONVOLUTION_LOAD_CYCLES: i64 = 9;
/// An epilogue takes this long besides its stores.
const EPILOGUE_START_CYCLES: i64 = 500;
const STORED_BYTES_PER_CYCLE: i64 = 32;
/// `accumulate` makes four launches, and passes partial sums from each to the next.
const ACCUMULATE_FACTOR: i64 = 6;
/// `separate` makes four launches, and a fifth that adds their partial sums.
const SEPARATE_FACTOR: i64 = 7;
/// A sum that is divided among blocks needs one more launch, which adds the parts.
const COMBINING_CYCLES: i64 = 3000;
const ADDED_SUMS_PER_CYCLE: i64 = 16;
/// Adding one part takes about as long as multiplying this many slices.
const SLICES_PER_ADDITION: i64 = 2;
/// A shorter sum is not worth the launch that would add its parts.
const FEWEST_SLICES_TO_DIVIDE: i64 = 32;
/// An i32 holds the sum of an i16's high·low + low·high for up to 32,896 terms.
const EXACT_I16_TERMS: i64 = 32768;

pub struct Cost {
    /// A slice of K takes as long as its products or its loads, whichever are slower.
    slice_cycles: i64,
    epilogue_cycles: i64,
    /// An i16 strategy that launches the kernel several times multiplies its cycles by this.
    strategy_factor: i64,
    /// A sum that is divided among blocks pays these cycles for each part.
    part_cycles: i64,
    /// This is `None` where the parts could not run at the same time.
    fewest_slices_to_divide: Option<i64>,
    /// A longer sum must be divided to stay exact.
    most_slices_per_part: Option<i64>,
}

impl Cost {
    pub fn of(target: &Target, [m, n, cluster]: [i64; 3]) -> Cost {
        let load_cycles = if target.convolves { CONVOLUTION_LOAD_CYCLES } else { GEMM_LOAD_CYCLES };
        // The blocks of a cluster each load a share of B.
        let loads = load_cycles * (m + n / cluster) / 4;
        // A fused i16 kernel loads two planes of bytes, and multiplies each by each.
        let planes = if target.is_fused() { 2 } else { 1 };
        let divides = target.convolves && target.strategy != Some(Strategy::Accumulate);
        Cost {
            slice_cycles: (planes * planes * m * n / SUMS_PER_CYCLE).max(planes * loads),
            epilogue_cycles: EPILOGUE_START_CYCLES
                + m * n * target.out_bytes / STORED_BYTES_PER_CYCLE,
            strategy_factor: match target.strategy {
                Some(Strategy::Accumulate) => ACCUMULATE_FACTOR,
                Some(Strategy::Separate) => SEPARATE_FACTOR,
                Some(Strategy::Fused) | None => 1,
            },
            part_cycles: m * n / ADDED_SUMS_PER_CYCLE,
            fewest_slices_to_divide: divides.then_some(FEWEST_SLICES_TO_DIVIDE),
            most_slices_per_part: target.has_i64_sums().then_some(EXACT_I16_TERMS / SLICE_BYTES),
        }
    }

    /// Gives the initialiser of a `ks::mm::Cost`.
    pub fn cpp(&self) -> String {
        let fields = [
            self.slice_cycles,
            self.epilogue_cycles,
            self.strategy_factor,
            COMBINING_CYCLES,
            self.part_cycles,
            SLICES_PER_ADDITION,
            self.fewest_slices_to_divide.unwrap_or(0),
            self.most_slices_per_part.unwrap_or(0),
        ];
        format!("{{{}}}", fields.map(|field| field.to_string()).join(", "))
    }

    /// Gives the parts that a sum is divided into, as the launcher's `count_parts` does.
    fn parts(&self, tiles: f64, slices: f64) -> f64 {
        let is_long = self.fewest_slices_to_divide.is_some_and(|fewest| slices >= fewest as f64);
        let fastest = (MULTIPROCESSORS / tiles).min((slices / SLICES_PER_ADDITION as f64).sqrt());
        let fewest = self.most_slices_per_part.map_or(1.0, |most| (slices / most as f64).ceil());
        if is_long { fastest.floor().max(fewest) } else { fewest.max(1.0) }
    }
}

/// Combines a tile's cost with a problem's rounds and slices, as the launchers' `estimate` do. A
/// round is one tile on each multiprocessor.
pub fn estimate(target: &Target, tile: [i64; 3], &[batch, rows, columns, k]: &Sizes) -> f64 {
    let ([m, n, cluster], cost) = (tile, Cost::of(target, tile));
    let ceil_div = |a: i64, b: i64| (a as f64 / b as f64).ceil();
    let tiles = batch as f64 * ceil_div(columns, n) * ceil_div(rows, m * cluster) * cluster as f64;
    let slices = ceil_div(k.saturating_mul(target.bits()), 8 * SLICE_BYTES);
    let parts = if target.estimates_parts { cost.parts(tiles, slices) } else { 1.0 };
    let combining =
        if parts > 1.0 { COMBINING_CYCLES as f64 + parts * cost.part_cycles as f64 } else { 0.0 };

    let rounds = (tiles * parts / MULTIPROCESSORS).ceil();
    let products = (slices / parts).ceil() * cost.slice_cycles as f64;
    let epilogue = cost.epilogue_cycles as f64;
    let cycles = if target.takes_turns(m, n) {
        rounds * products.max(epilogue) + epilogue
    } else {
        rounds * (products + epilogue)
    };
    combining + cost.strategy_factor as f64 * cycles
}
