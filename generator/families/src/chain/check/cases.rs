//! Lists the calls that `verify` makes on a chain: widths around its tile, weights that do and do
//! not fit in shared memory, and random layouts.

use std::fmt;

use fastrand::Rng;
use kernsmith_harness::View;
use kernsmith_spec::dtype::Dtype;

use crate::chain::problems::Sizes;
use crate::chain::{Chain, Tile};
use crate::common::correlation::cases::{POINT, SpatialAxis, layout, random_geometry, shaped};
use crate::common::product::check::layouts::{awkward, padded, random_vector};
use crate::common::product::check::{Factor, Fill, Operands};

const RANDOM_CASES: usize = 16;

pub struct Case {
    pub sizes: Sizes,
    /// The middle has no memory, so a stage has a view of one element in its place.
    pub first: Operands,
    pub second: Operands,
    pub third: Option<Operands>,
}

impl fmt::Display for Case {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} and then {}", self.first, self.second)?;
        self.third.iter().try_for_each(|third| write!(formatter, ", gated by {third}"))?;
        match &self.sizes {
            Sizes::Images { geometry, .. } => write!(formatter, " {geometry}"),
            Sizes::Matrices { .. } => Ok(()),
        }
    }
}

fn absent(shape: &[i64]) -> View {
    View { shape: shape.into(), strides: vec![0; shape.len()], skew: 0 }
}

impl Case {
    /// Makes a call on contiguous tensors, with the weights along K. Its factors keep the middle
    /// and the output within their dtypes.
    pub fn dense(chain: &Chain, sizes: Sizes) -> Case {
        let [a, b1, middle, b2, out] = match &sizes {
            &Sizes::Matrices { batch, m, k, middle, n } => {
                let rows = |width| if batch == 1 { vec![m, width] } else { vec![batch, m, width] };
                let weights = |k, n| padded(&[k, n], false, 1);
                [
                    View::dense(&rows(k)),
                    weights(k, middle),
                    absent(&rows(middle)),
                    weights(middle, n),
                    View::dense(&rows(n)),
                ]
            }
            Sizes::Images { input, geometry, n } => {
                let (middle, second) = Sizes::pointwise(input, geometry, *n);
                let [a, w1, w2, out] =
                    [input, &geometry.filter, &second.filter, &second.output(&middle)]
                        .map(|it| View::dense(it));
                [a, w1, absent(&middle), w2, out]
            }
        };
        let [_, channels, taps, ..] = sizes.coordinates();
        // The harness itself scales the factor of a requantised sum.
        let scale = if chain.first.a.is_integer() {
            4.0
        } else {
            ((channels * taps + 1) as f64).powf(-0.5)
        };
        let branch = |a: View| Operands {
            alpha: Factor::Constant(scale),
            ..Operands::plain([middle.clone(), a, b1.clone()])
        };
        let third = chain.is_gated.then(|| branch(absent(&a.shape)));
        let second =
            Operands { alpha: Factor::Constant(1.0), ..Operands::plain([out, middle.clone(), b2]) };
        Case { sizes, first: branch(a), second, third }
    }

    fn random(chain: &Chain, sizes: Sizes, rng: &mut Rng) -> Case {
        let Case { sizes, first, second, third } = Case::dense(chain, sizes);
        let lay = |shape: &[i64], dtype, is_usually_by_rows: bool, rng: &mut Rng| match chain.rank {
            0 => awkward(shape, is_usually_by_rows == (rng.u8(..4) > 0), dtype, rng),
            _ => layout(shape, dtype, rng),
        };
        let batch = if let Sizes::Matrices { batch, .. } = sizes { batch } else { 1 };
        let [first_batch, second_batch] =
            [(); 2].map(|()| Vec::from_iter((batch > 1 && rng.bool()).then_some(batch)));
        let scramble = |plain: Operands, batch_of_b: &[i64], is_last: bool, rng: &mut Rng| {
            let shape = plain.out.shape.clone();
            let [m, n] = [2, 1].map(|back| shape[shape.len() - back]);
            let vector = |rng: &mut Rng| match chain.rank {
                0 => random_vector([batch, m, n], rng),
                _ => View::random(&[n], rng),
            };
            let like_out = |rng: &mut Rng| lay(&shape, chain.second.out, true, rng);
            let out = if is_last { like_out(rng) } else { plain.out };
            let b = lay(&[batch_of_b, &plain.b.shape].concat(), chain.first.b, false, rng);
            let own = Operands::plain([out, plain.a, b]).with_random_terms(like_out, vector, rng);
            let own = if is_last { own } else { Operands { c: None, beta: Factor::Absent, ..own } };
            own.sometimes_split(chain.first.a, (chain.rank + 2).max(3), rng)
        };
        let first = Operands { a: lay(&first.a.shape, chain.first.a, true, rng), ..first };
        Case {
            first: scramble(first, &first_batch, false, rng),
            second: scramble(second, &second_batch, true, rng),
            third: third.map(|third| scramble(third, &first_batch, false, rng)),
            sizes,
        }
    }

    /// Makes a case whose sums do not cancel.
    fn filled(chain: &Chain, sizes: Sizes, values: [i128; 2]) -> Case {
        let Case { sizes, first, second, third } = Case::dense(chain, sizes);
        let fill = |operands| Operands { fill: Fill::Constants(values), ..operands };
        Case { sizes, first: fill(first), second: fill(second), third }
    }
}

fn matrices([batch, m, k, middle, n]: [i64; 5]) -> Sizes {
    Sizes::Matrices { batch, m, k, middle, n }
}

/// The first argument has the images, groups, channels and filters, as `shaped` takes them.
fn images(rank: usize, sizes: [i64; 4], last: SpatialAxis, others: SpatialAxis, n: i64) -> Sizes {
    let axes: Vec<SpatialAxis> =
        (1..=rank).map(|axis| if axis < rank { others } else { last }).collect();
    let (input, geometry) = shaped(sizes, &axes);
    Sizes::Images { input, geometry, n }
}

pub fn typical(chain: &Chain) -> Sizes {
    let n = chain.tile.map_or(128, |tile| tile.n);
    match chain.rank {
        0 => matrices([1, 1 << 19, 128, 128, n]),
        rank => {
            let axis = [[4096, 64, 16][rank - 1], 3, 1, 1, 1];
            images(rank, [32, 1, 64, 64], axis, axis, n)
        }
    }
}

pub fn cases(chain: &Chain, rng: &mut Rng) -> Vec<Case> {
    let Tile { m, middle, n } = chain.tile.unwrap_or(Tile { m: 64, middle: 64, n: 64 });
    let slice = if chain.first.a.is_integer() { 128 } else { 64 };
    let with_rows = |[batch, m, k, middle, n]: [i64; 5]| match chain.rank {
        0 => matrices([batch, m, k, middle, n]),
        rank => images(rank, [batch, 1, k, middle], [m, 1, 1, 0, 1], POINT, n),
    };
    let mut sizes: Vec<Sizes> = [
        [0, 3, 5, 7, 9],
        [1, 9, 0, 24, 16],
        [1, 9, 16, 0, 16],
        [1, 9, 16, 16, 0],
        [1, 1, 16, 16, 16],
        [1, m, slice, middle, n],
        // Here the slices are halves, the last piece is short, and two blocks share the columns.
        [1, m + 70, 3 * slice / 2, 2 * middle + 8, n + 24],
        // Here the first weights, the second, and both are too large to keep, and last A is too.
        [1, 70, 12 * slice, 3 * middle, 16],
        [1, 70, slice / 2, 1664, n],
        [1, 20, 18 * slice, 13 * middle, n],
        // Here each block gets several tiles.
        [1, 300 * m + 5, 2 * slice, middle + 16, 24],
    ]
    .map(with_rows)
    .into();
    if chain.rank > 0 {
        let (usual, case) =
            ([3, 3, 1, 1, 1], |sizes, last, others| images(chain.rank, sizes, last, others, 40));
        sizes.extend([
            case([3, 1, slice, middle + 8], [70, 3, 1, 1, 1], usual),
            case([2, 1, slice / 2, 40], [19, 3, 2, 1, 1], usual),
            // These are like a network's first layer, depthwise, and beyond the limits of TMA.
            case([2, 1, 3, 16], [23, 7, 2, 3, 1], [6, 3, 2, 1, 1]),
            case([2, 16, 1, 1], [40, 3, 1, 1, 1], usual),
            case([1, 1, slice, 8], [40, 2, 9, 0, 1], POINT),
        ]);
    }
    let mut cases: Vec<Case> = sizes.into_iter().map(|it| Case::dense(chain, it)).collect();
    if chain.first.a == Dtype::I16 {
        // The first length is the longest that is fused, and the next would overflow a sum of bytes.
        for (length, values) in
            [(32_768, [-1, 255]), (32_768, [32767, -32513]), (40_200, [-1, 255])]
        {
            cases.push(Case::filled(chain, with_rows([1, 3, length, 8, 8]), values));
            cases.push(Case::filled(chain, with_rows([1, 3, 16, length, 8]), values));
        }
    }
    for _ in 0..RANDOM_CASES {
        let mut extent = |most: i64| match rng.i64(1..=most) {
            extent if rng.bool() => (extent + 15) / 16 * 16,
            extent => extent,
        };
        let [m, k, middle, n] = [2 * m + 40, 3 * slice, 2 * middle + 40, n + 40].map(&mut extent);
        let sizes = match chain.rank {
            0 => matrices([[1, 1, 3][rng.usize(..3)], m, k, middle, n]),
            rank => {
                let (input, geometry) = random_geometry(rank, slice, rng);
                Sizes::Images { input, geometry, n }
            }
        };
        cases.push(Case::random(chain, sizes, rng));
    }
    cases
}
