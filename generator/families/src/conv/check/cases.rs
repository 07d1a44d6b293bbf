//! Lists the calls that `verify` makes on a convolution: known traps, and random geometries and
//! layouts.

use std::fmt;
use std::sync::Arc;

use fastrand::Rng;
use kernsmith_harness::View;
use kernsmith_plan::Problem;

use crate::common::correlation::cases::{POINT, SpatialAxis, layout, random_geometry, shaped};
use crate::common::product::check::{Operands, long_sums};
use crate::conv::{Convolution, Direction, Geometry};

const RANDOM_CASES: usize = 20;

pub struct Case {
    /// This is the shape of the forward convolution's input, whatever the direction.
    pub input: Vec<i64>,
    pub geometry: Geometry,
    pub operands: Operands,
}

impl fmt::Display for Case {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.operands, self.geometry)
    }
}

impl Case {
    fn dense(route: &Convolution, (input, geometry): (Vec<i64>, Geometry)) -> Case {
        let shapes = route.direction.arguments(
            [&input, &geometry.filter, &geometry.output(&input)].map(|it| View::dense(it)),
        );
        Case { input, geometry, operands: Operands::plain(shapes) }
    }

    /// Returns `None` if the problem has another rank than the route.
    pub fn of_problem(route: &Convolution, problem: &Problem) -> Option<Case> {
        let geometry = problem.details::<Geometry>().filter(|it| it.rank() == route.rank)?;
        Some(Case::dense(route, (problem.shape.clone(), geometry.clone())))
    }

    /// Returns the problem for a kernel without `problems`: a 3-tap filter of a mid-sized network.
    pub fn typical(route: &Convolution) -> Problem {
        let axis = [[4096, 64, 16][route.rank - 1], 3, 1, 1, 1];
        let sizes = if route.tile.is_some() { [32, 1, 256, 256] } else { [32, 256, 1, 1] };
        let (shape, geometry) = shaped(sizes, &vec![axis; route.rank]);
        Problem { shape, details: Some(Arc::new(geometry)), ..Problem::default() }
    }

    fn random(route: &Convolution, slice: i64, rng: &mut Rng) -> Case {
        let (product, dense) =
            (&route.product, Case::dense(route, random_geometry(route.rank, slice, rng)));
        let Operands { out, a, b, .. } = &dense.operands;
        let like_out = |rng: &mut Rng| layout(&out.shape, product.out, rng);
        let columns =
            out.shape[if route.direction == Direction::Wgrad { 0 } else { route.rank + 1 }];
        let vector = |rng: &mut Rng| {
            if rng.u8(..4) == 0 { View::dense(&[]) } else { View::random(&[columns], rng) }
        };
        let views =
            [like_out(rng), layout(&a.shape, product.a, rng), layout(&b.shape, product.b, rng)];
        let operands = Operands::plain(views).with_random_terms(like_out, vector, rng);
        Case { operands: operands.sometimes_split(product.a, route.rank + 2, rng), ..dense }
    }
}

pub fn cases(route: &Convolution, rng: &mut Rng) -> Vec<Case> {
    let [m, n] = route.tile.unwrap_or([8, 16]);
    let slice =
        1024 / i64::from(if route.product.a.is_integer() { 8 } else { route.product.a.bits() });
    let dense = |sizes, last: SpatialAxis, others: SpatialAxis| {
        let axes: Vec<SpatialAxis> =
            (1..=route.rank).map(|axis| if axis < route.rank { others } else { last }).collect();
        Case::dense(route, shaped(sizes, &axes))
    };
    let usual = [3, 3, 1, 1, 1];
    let mut cases = vec![
        dense([0, 1, 5, 7], usual, usual),
        dense([2, 1, 0, 7], usual, usual),
        dense([2, 1, 5, 0], usual, usual),
        dense([2, 1, 8, 8], [0, 1, 1, 2, 1], usual),
        dense([3, 1, slice, n + 8], [7, 3, 1, 1, 1], usual),
        // These cases are like a network's first layer, with taps merged along one axis and along
        // two.
        dense([2, 1, 3, 16], [23, 7, 2, 3, 1], [6, 3, 2, 1, 1]),
        dense([2, 2, 3, 8], [23, 7, 2, 3, 1], [7, 5, 2, 3, 2]),
        dense([2, 1, 6, 8], [9, 2, 1, 1, 1], [5, 4, 1, 2, 1]),
        dense([2, 2, 6, 9], [9, 5, 1, 2, 1], usual),
        // These cases are depthwise, with runs of channels and without.
        dense([2, 16, 1, 1], [40, 3, 1, 1, 1], usual),
        dense([1, 5, 1, 2], [9, 3, 2, 1, 1], usual),
        // These cases slide, in several runs of taps, with a stride and with a dilation.
        dense([3, 24, 1, 1], [21, 7, 1, 3, 1], [9, 5, 1, 2, 1]),
        dense([3, 72, 1, 1], [30, 5, 2, 2, 1], [7, 3, 2, 1, 1]),
        dense([3, 8, 1, 1], [50, 4, 2, 3, 3], [8, 3, 1, 2, 2]),
        // Here several groups share the eight filters of one product on the tensor cores.
        dense([2, 12, 4, 4], [13, 3, 1, 1, 1], usual),
        dense([2, 7, 3, 5], [13, 3, 2, 1, 1], usual),
        // Here a slice has the channels of two taps, and the number of taps is odd.
        dense([2, 1, slice / 2, 40], [19, 3, 2, 1, 1], usual),
        // Here the taps do not overlap, so those along the width become channels.
        dense([2, 1, 3, 24], [16, 4, 4, 0, 1], [4, 2, 2, 0, 1]),
        dense([2, 2, slice, 24], [11, 3, 2, 2, 2], [4, 2, 1, 1, 3]),
        // Here a gradient has no room for a filter that is padded.
        dense([1, 1, 1, 40], [6, 5, 2, 2, 1], [1, 3, 1, 1, 1]),
        dense([9, 1, 1, 1], [70, 2, 1, 0, 1], POINT),
        // Here the padding is wider than the filter.
        dense([1, 1, slice, 8], [4, 2, 1, 5, 1], [2, 1, 1, 2, 1]),
        // These cases are at the limits of TMA, and beyond them.
        dense([1, 1, slice, 8], [40, 2, 8, 16, 31], POINT),
        dense([1, 1, slice, 8], [40, 2, 9, 0, 1], POINT),
        dense([1, 1, slice, 8], [20, 2, 4, 129, 256], POINT),
        // Here a sum is divided among blocks, in each direction.
        dense([1, 1, 12 * slice, 12 * slice], [3, 3, 1, 1, 1], POINT),
        dense([slice, 1, 4, 8], [70, 2, 1, 0, 1], POINT),
        // Here each block gets several tiles.
        dense([3, 1, slice / 2, 8], [150 * m, 1, 1, 0, 1], POINT),
    ];
    for (fill, k) in long_sums(&route.product) {
        // Each direction sums over another axis, and over 3 taps or 3 positions.
        let (sizes, axis) = match route.direction {
            Direction::Forward => ([1, 1, k / 3, 2], [4, 3, 1, 0, 1]),
            Direction::Dgrad => ([1, 1, 2, k / 3], [5, 3, 1, 0, 1]),
            Direction::Wgrad => ([k / 3, 1, 2, 2], [4, 2, 1, 0, 1]),
        };
        let case = dense(sizes, axis, POINT);
        cases.push(Case { operands: case.operands.filled(fill, &route.product), ..case });
    }
    cases.extend((0..RANDOM_CASES).map(|_| Case::random(route, slice, rng)));
    cases
}
