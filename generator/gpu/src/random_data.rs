//! Draws the random elements of a call's buffers.

use fastrand::Rng;
use kernsmith_harness::{Number, Values, element_bytes, integer_range};
use kernsmith_spec::dtype::Dtype;
use num_complex::Complex64;

/// Random elements repeat with this period, a prime.
const PERIOD: usize = 65_521;

#[derive(Clone, Copy)]
pub enum Draw {
    /// The values are those that `bench` gives to a family.
    Typical,
    /// The values lie within these bounds.
    Uniform([f64; 2]),
    /// The integers may be indices or positions. Both bounds occur, since that is where a kernel
    /// is off by one. No value repeats if there are enough, so that a scatter has one result.
    Indices { bounds: [f64; 2], lone: Lone },
}

/// Says which index a buffer of one element gets.
#[derive(Clone, Copy)]
pub enum Lone {
    Least,
    Greatest,
    Any,
}

impl Draw {
    /// Returns the first bytes of a buffer of `bytes`, whose remainder repeats them.
    pub fn block(self, dtype: Dtype, bytes: usize, rng: &mut Rng) -> Vec<u8> {
        let dtype = if dtype.bits() < 8 { Dtype::U8 } else { dtype };
        let size = element_bytes(dtype);
        let count = bytes / size;
        let numbers: Vec<Number> = match self {
            Draw::Typical => (0..count.min(PERIOD)).map(|_| Values::typical(dtype, rng)).collect(),
            Draw::Uniform(bounds) => {
                (0..count.min(PERIOD)).map(|_| uniform(dtype, bounds, rng)).collect()
            }
            Draw::Indices { bounds, lone } => {
                indices(integer_bounds(dtype, bounds), count, lone, rng)
                    .into_iter()
                    .map(Number::Int)
                    .collect()
            }
        };
        let mut block = vec![0; numbers.len() * size];
        block.chunks_exact_mut(size).zip(numbers).for_each(|(room, it)| it.store(dtype, room));
        block
    }
}

/// One range may serve several dtypes, so it is cut to what this one holds.
fn integer_bounds(dtype: Dtype, bounds: [f64; 2]) -> [i128; 2] {
    let held = if dtype == Dtype::Bool { 0..=1 } else { integer_range(dtype) };
    bounds.map(|bound| (bound as i128).clamp(*held.start(), *held.end()))
}

fn uniform(dtype: Dtype, bounds: [f64; 2], rng: &mut Rng) -> Number {
    if dtype.is_integer() || dtype == Dtype::Bool {
        let [least, most] = integer_bounds(dtype, bounds);
        return Number::Int(rng.i128(least..=most));
    }
    let [re, im] = [(); 2].map(|()| bounds[0] + rng.f64() * (bounds[1] - bounds[0]));
    Number::Complex(Complex64::new(re, im))
}

fn indices([least, most]: [i128; 2], count: usize, lone: Lone, rng: &mut Rng) -> Vec<i128> {
    let (values, wanted) = (most - least + 1, count as i128);
    let mut indices: Vec<i128> = if wanted <= values {
        // Each index comes from its own part of the range.
        let edge = |part: i128| least + part * values / wanted;
        (0..wanted).map(|part| rng.i128(edge(part)..edge(part + 1))).collect()
    } else {
        (0..count.min(PERIOD)).map(|_| rng.i128(least..=most)).collect()
    };
    match (&mut indices[..], lone) {
        ([first, .., last], _) => (*first, *last) = (least, most),
        ([only], Lone::Least) => *only = least,
        ([only], Lone::Greatest) => *only = most,
        _ => {}
    }
    rng.shuffle(&mut indices);
    indices
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn indices_reach_both_bounds_and_repeat_only_if_they_must() {
        let rng = &mut Rng::with_seed(0);
        for (count, distinct) in [(2, 2), (99, 99), (100, 100), (5000, 100)] {
            let drawn = BTreeSet::from_iter(indices([-3, 96], count, Lone::Any, rng));
            assert_eq!(
                (drawn.first(), drawn.last(), drawn.len()),
                (Some(&-3), Some(&96), distinct)
            );
        }
        let many = indices([0, 99_999], 100_000, Lone::Any, rng);
        assert!(!many.is_sorted() && BTreeSet::from_iter(many).len() == 100_000);
        assert_eq!(indices([5, 9], 1, Lone::Greatest, rng), [9]);
        assert_eq!(integer_bounds(Dtype::U8, [-4.0, 999.0]), [0, 255]);
    }
}
