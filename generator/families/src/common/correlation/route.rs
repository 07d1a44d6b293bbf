//! What a convolution computes, and how large a GEMM that is.

use super::Geometry;
use crate::common::product::Product;
use crate::common::product::tiles::Sizes;

/// Says which tensor of the forward convolution is computed from the other two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    /// This direction computes the input's gradient.
    Dgrad,
    /// This direction computes the filter's gradient.
    Wgrad,
}

#[derive(Clone, Debug)]
pub struct Convolution {
    pub product: Product,
    pub direction: Direction,
    /// The convolution has this many spatial axes.
    pub rank: usize,
    /// This is `None` for the direct kernel.
    pub tile: Option<[i64; 2]>,
}

impl Direction {
    pub const ALL: [(&str, Direction); 3] =
        [("forward", Direction::Forward), ("dgrad", Direction::Dgrad), ("wgrad", Direction::Wgrad)];

    pub fn name(self) -> &'static str {
        Direction::ALL[self as usize].0
    }

    /// Reorders values for the forward convolution's input, filter and output into the order of a
    /// call's arguments, which are `out` and the two operands.
    pub fn arguments<T>(self, [input, filter, output]: [T; 3]) -> [T; 3] {
        match self {
            Direction::Forward => [output, input, filter],
            Direction::Dgrad => [input, output, filter],
            Direction::Wgrad => [filter, input, output],
        }
    }

    /// Gives the sizes of the GEMM that the launcher turns the convolution into. A data gradient is
    /// a GEMM for each remainder of the stride, and these are the sizes of the first.
    pub(super) fn sizes(self, input: &[i64], geometry: &Geometry) -> Sizes {
        let (output, Geometry { filter, groups, stride, .. }) = (geometry.output(input), geometry);
        let spatial = |shape: &[i64]| shape[1..shape.len() - 1].to_vec();
        let count = |shape| spatial(shape).iter().product::<i64>();
        let in_phase = |shape| {
            spatial(shape).iter().zip(stride).map(|(a, b)| (a + b - 1) / b).product::<i64>()
        };
        let (filters, channels) = (filter[0] / groups, filter[filter.len() - 1]);
        match self {
            Direction::Forward => {
                [*groups, input[0] * count(&output), filters, count(filter) * channels]
            }
            Direction::Dgrad => {
                [*groups, input[0] * in_phase(input), channels, in_phase(filter) * filters]
            }
            Direction::Wgrad => {
                [*groups, filters, channels * count(filter), input[0] * count(&output)]
            }
        }
    }
}
