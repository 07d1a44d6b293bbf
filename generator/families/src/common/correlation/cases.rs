//! Makes the geometries and layouts of the convolutions that `verify` calls.

use std::fmt;

use fastrand::Rng;
use kernsmith_harness::{Tensor, View};
use kernsmith_spec::dtype::Dtype;

use super::Geometry;

impl Geometry {
    /// Returns the `ks_conv` that an entry point takes.
    pub fn argument(&self) -> Tensor {
        let Geometry { stride, padding, padding_after, dilation, groups, flip, .. } = self;
        let mut fields = [0; 14];
        for (room, list) in fields.chunks_mut(3).zip([stride, padding, padding_after, dilation]) {
            room.iter_mut().zip(list).for_each(|(field, value)| *field = *value as i32);
        }
        fields[12..].copy_from_slice(&[*groups as i32, i32::from(*flip)]);
        Tensor::Struct(fields.into())
    }
}

impl fmt::Display for Geometry {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Geometry { stride, padding, padding_after, dilation, groups, flip, .. } = self;
        write!(
            formatter,
            "stride {stride:?} padding {padding:?} and {padding_after:?} dilation {dilation:?} groups {groups} flip {flip}"
        )
    }
}

/// The numbers are an input's extent, and the taps, stride, padding and dilation along it.
pub type SpatialAxis = [i64; 5];

pub const POINT: SpatialAxis = [1, 1, 1, 0, 1];

/// The first argument holds the numbers of images and groups, and of each group's channels and
/// filters.
pub fn shaped(
    [images, groups, channels, filters]: [i64; 4],
    axes: &[SpatialAxis],
) -> (Vec<i64>, Geometry) {
    let each = |field: usize| axes.iter().map(|axis| axis[field]).collect::<Vec<_>>();
    let geometry = Geometry {
        filter: [&[groups * filters], &each(1)[..], &[channels]].concat(),
        stride: each(2),
        padding: each(3),
        padding_after: each(3),
        dilation: each(4),
        groups,
        flip: false,
    };
    ([&[images], &each(0)[..], &[groups * channels]].concat(), geometry)
}

/// Picks a dense layout half of the time, and otherwise one that is padded, cropped, channels
/// first, or in any order.
pub fn layout(shape: &[i64], dtype: Dtype, rng: &mut Rng) -> View {
    let (last, per_chunk) = (shape.len() - 1, 128 / i64::from(dtype.bits()));
    let mut larger = shape.to_vec();
    larger[last] = (shape[last] / per_chunk + 1) * per_chunk;
    match rng.u8(..8) {
        0 => {}
        1 => larger[rng.usize(1..last)] += 1,
        2 => return View::ordered(shape, (1..last).rev().chain([last, 0]), 1, 0),
        3 if dtype.bits() >= 8 => return View::random(shape, rng),
        _ => return View::dense(shape),
    }
    View { shape: shape.into(), ..View::dense(&larger) }
}

/// Gives an input's shape and a geometry. A slice of K has `slice` channels.
pub fn random_geometry(rank: usize, slice: i64, rng: &mut Rng) -> (Vec<i64>, Geometry) {
    let longest = [90, 10, 5][rank - 1];
    let axis = |rng: &mut Rng| {
        let [stride, dilation] = [(); 2].map(|()| [1, 1, 2, 3][rng.usize(..4)]);
        [rng.i64(1..=longest), rng.i64(1..=5 - rank as i64), stride, rng.i64(0..=2), dilation]
    };
    let axes: Vec<SpatialAxis> = (0..rank).map(|_| axis(rng)).collect();
    let mut count =
        || [rng.i64(1..=4), rng.i64(1..=slice + 9), slice, 8 * rng.i64(1..=6)][rng.usize(..4)];
    let [channels, filters] = [count(), count()];
    let (input, mut geometry) =
        shaped([rng.i64(1..=4), [1, 1, 2, 3][rng.usize(..4)], channels, filters], &axes);
    for (axis, [extent, _, _, before, _]) in axes.into_iter().enumerate() {
        geometry.padding_after[axis] = rng.i64(0..=2).max(geometry.reach(axis) - extent - before);
    }
    geometry.flip = rng.bool();
    (input, geometry)
}
