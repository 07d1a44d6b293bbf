//! Lists the calls that `verify` makes on a GEMM: sizes around its tile, in every alignment.

use std::fmt;

use fastrand::Rng;
use kernsmith_harness::View;

use crate::common::product::Layout;
use crate::common::product::check::layouts::{awkward, padded, random_vector};
use crate::common::product::check::{Operands, long_sums};
use crate::gemm::Gemm;

const RANDOM_CASES: usize = 20;

pub struct Case {
    /// The sizes are batch, m, n and k.
    pub sizes: [i64; 4],
    pub operands: Operands,
}

impl fmt::Display for Case {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.operands.fmt(formatter)
    }
}

impl Case {
    /// Makes the plain product of contiguous matrices. Where the route leaves a layout open, the
    /// fastest is used.
    pub fn dense(route: &Gemm, sizes @ [batch, m, n, k]: [i64; 4]) -> Case {
        let shape = |rows, columns| {
            if batch == 1 { vec![rows, columns] } else { vec![batch, rows, columns] }
        };
        let per_byte = (8 / i64::from(route.product.a.bits())).max(1);
        let a = padded(&shape(m, k), !route.product.is_across_k(0), per_byte);
        let b = padded(&shape(k, n), route.product.is_across_k(1), per_byte);
        Case { sizes, operands: Operands::plain([View::dense(&shape(m, n)), a, b]) }
    }

    fn random(route: &Gemm, sizes @ [batch, m, n, _]: [i64; 4], rng: &mut Rng) -> Case {
        let (product, dense) = (&route.product, Case::dense(route, sizes).operands);
        let shared = (batch > 1).then(|| rng.usize(..4));
        let [a, b] = [(0, &dense.a), (1, &dense.b)].map(|(side, view)| {
            let layout = product.layouts[side];
            let is_row_major =
                if layout == Layout::Any { rng.bool() } else { layout == Layout::Row };
            awkward(&view.shape[usize::from(shared == Some(side))..], is_row_major, product.a, rng)
        });
        let like_out = |rng: &mut Rng| awkward(&dense.out.shape, rng.u8(..5) > 0, product.out, rng);
        let vector = |rng: &mut Rng| random_vector([batch, m, n], rng);
        let operands =
            Operands::plain([like_out(rng), a, b]).with_random_terms(like_out, vector, rng);
        Case { sizes, operands: operands.sometimes_split(product.a, 3, rng) }
    }
}

pub fn cases(route: &Gemm, rng: &mut Rng) -> Vec<Case> {
    let ([m, n], slice) = (route.tile, 1024 / i64::from(route.product.a.bits()));
    let plain = [
        [1, 0, 5, 7],
        [0, 3, 5, 7],
        [1, 9, 16, 0],
        [1, 1, 105, 107],
        [1, 24, 40, 16],
        [1, 24, 40, 100],
        [1, m, n, slice],
        [1, 2 * m + 16, n + 16, 14 * slice],
        // These divide K within a cluster, and then through the workspace too.
        [1, m - 8, 2 * n + 24, 70 * slice],
        [1, 9, 24, 700 * slice + 16],
        // Here a Hopper kernel uses only some columns of its tile, and its blocks come in pairs.
        [1, 12 * m - 24, 10 * (n - 16) + 8, 3 * slice],
        // Here several blocks share a multiprocessor.
        [700, 24, 40, 32],
        // Here each block gets several tiles, and the tiles fill more than one band.
        [1, 2064 + m, 33 * n, slice + 16],
    ];
    let mut cases: Vec<Case> = plain.map(|sizes| Case::dense(route, sizes)).into();
    cases.push(Case::random(route, [2, 70, 48, 0], rng));
    for (fill, k) in long_sums(&route.product) {
        let Case { sizes, operands } = Case::dense(route, [1, 3, 8, k]);
        cases.push(Case { sizes, operands: operands.filled(fill, &route.product) });
    }
    for _ in 0..RANDOM_CASES {
        let mut extent = |most: i64, round: i64| match rng.i64(1..=most) {
            extent if rng.bool() => (extent + round - 1) / round * round,
            extent => extent,
        };
        let [m, n, k] = [extent(2 * m + 40, 16), extent(n + 80, 16), extent(3 * slice, slice / 8)];
        cases.push(Case::random(route, [[1, 1, 3][rng.usize(..3)], m, n, k], rng));
    }
    cases
}
