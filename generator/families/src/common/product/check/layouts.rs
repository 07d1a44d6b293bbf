//! Lays out the matrices of the calls that `verify` makes.

use fastrand::Rng;
use kernsmith_harness::View;
use kernsmith_spec::dtype::Dtype;

/// Makes a matrix whose rows, or columns, are padded to a multiple of `multiple` elements.
pub fn padded(shape: &[i64], is_row_major: bool, multiple: i64) -> View {
    let (last, mut strides) = (shape.len() - 1, vec![1; shape.len()]);
    let (inner, outer) = if is_row_major { (last, last - 1) } else { (last - 1, last) };
    strides[outer] = (shape[inner].max(1) + multiple - 1) / multiple * multiple;
    if last == 2 {
        strides[0] = strides[outer] * shape[outer].max(1);
    }
    View { shape: shape.into(), strides, skew: 0 }
}

/// Picks an aligned layout half of the time, and otherwise one that is unpadded, offset, or
/// contiguous along neither axis.
pub fn awkward(shape: &[i64], is_row_major: bool, dtype: Dtype, rng: &mut Rng) -> View {
    let (per_chunk, per_byte) =
        (128 / i64::from(dtype.bits()), (8 / i64::from(dtype.bits())).max(1));
    match rng.u8(..8) {
        0 => padded(shape, is_row_major, 1),
        1 => padded(shape, is_row_major, per_chunk / 2),
        2 => padded(shape, is_row_major, per_byte).skewed(per_byte * rng.i64(1..4)),
        3 => {
            let view = padded(shape, is_row_major, 1);
            View { strides: view.strides.iter().map(|stride| stride * 2).collect(), ..view }
        }
        _ => padded(shape, is_row_major, per_chunk * rng.i64(1..3)),
    }
}

/// Picks one of the shapes that alpha, beta or the bias may have for an output of these sizes.
pub fn random_vector([batch, m, n]: [i64; 3], rng: &mut Rng) -> View {
    match rng.u8(..6) {
        0 => View::dense(&[]),
        1 if batch > 1 => View::random(&[batch, 1, n], rng),
        1..4 => View::random(&[n], rng),
        _ => View::random(&[m, 1], rng),
    }
}
