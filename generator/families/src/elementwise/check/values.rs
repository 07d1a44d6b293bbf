//! Chooses the numbers that `verify` gives to one input.

use kernsmith_harness::{Number, Values};
use kernsmith_spec::dtype::Dtype;

use crate::common::matrix::arithmetic_dtype;

pub struct InputValues {
    pub elements: Values,
    /// A host scalar is a number of the arithmetic's dtype, which may be wider than an element.
    pub scalars: Values,
}

impl InputValues {
    pub fn new(dtype: Dtype, ordinary: bool) -> InputValues {
        let [elements, scalars] =
            [dtype, arithmetic_dtype(dtype)].map(|it| Values::new(it, ordinary));
        InputValues { elements, scalars }
    }
}

pub fn every_number(dtype: Dtype) -> Vec<Number> {
    (0..1 << dtype.bits()).map(|bits| Number::from_bits(dtype, bits)).collect()
}

/// Lists numbers at which some cast ties, saturates or overflows, and their nearest neighbours in
/// `dtype`. A cast that rounds twice gets a neighbour of a tie wrong.
pub fn near_roundings(dtype: Dtype) -> Vec<Number> {
    // These are the significant bits of each float, and the exponents near the limits of a dtype.
    const DIGITS: [i32; 6] = [3, 4, 8, 11, 24, 53];
    #[rustfmt::skip]
    const EXPONENTS: [i32; 22] =
        [-150, -134, -25, -17, -14, -10, -6, -1, 0, 6, 7, 8, 14, 15, 16, 30, 31, 32, 54, 62, 63, 127];
    let ties = DIGITS.iter().map(|digits| 2f64.powi(-digits));
    let fractions = ties.flat_map(|tie| [1.0 + tie, 1.0 + 3.0 * tie, 2.0 - tie, 2.0 - 3.0 * tie]);
    let scaled = |fraction: f64| EXPONENTS.map(|exponent| fraction * 2f64.powi(exponent));
    let places = fractions.chain([1.0, 2.0]).flat_map(scaled).flat_map(|it| [it, -it]);
    let with_neighbours = |place: f64| {
        let mut bytes = [0; 16];
        Number::Real(place).store(dtype, &mut bytes);
        let bits = u128::from_le_bytes(bytes);
        [bits.wrapping_sub(1), bits, bits + 1].map(|bits| Number::from_bits(dtype, bits))
    };
    places.flat_map(with_neighbours).collect()
}
