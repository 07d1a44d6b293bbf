//! Describes the optional terms of a chain's first product.

use crate::operand::Read;
use crate::{Absent, Stream};

/// Describes what a chain's first product does besides multiplying: `Middle::new().bias1(&bias)`.
///
/// The factors and the biases are as in a [`Gemm`](crate::Gemm), which describes the second product.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Middle<W = Absent, A = Absent, B = Absent, C = Absent, D = Absent> {
    b3: W,
    alpha1: A,
    bias1: B,
    alpha3: C,
    bias3: D,
}

impl Middle {
    /// Starts from the plain product.
    pub fn new() -> Middle {
        Middle { b3: Absent, alpha1: Absent, bias1: Absent, alpha3: Absent, bias3: Absent }
    }
}

impl Default for Middle {
    fn default() -> Middle {
        Middle::new()
    }
}

impl<W, A, B, C, D> Middle<W, A, B, C, D> {
    /// Scales the first product.
    pub fn alpha1<T>(self, alpha1: T) -> Middle<W, T, B, C, D> {
        let Middle { b3, bias1, alpha3, bias3, .. } = self;
        Middle { b3, alpha1, bias1, alpha3, bias3 }
    }

    /// Adds a vector to the first product.
    pub fn bias1<T>(self, bias1: T) -> Middle<W, A, T, C, D> {
        let Middle { b3, alpha1, alpha3, bias3, .. } = self;
        Middle { b3, alpha1, bias1, alpha3, bias3 }
    }

    /// Multiplies the middle by the product of the input and these weights, which are `b3` or `w3`.
    pub fn gated<T>(self, b3: T) -> Middle<T, A, B, C, D> {
        let Middle { alpha1, bias1, alpha3, bias3, .. } = self;
        Middle { b3, alpha1, bias1, alpha3, bias3 }
    }

    /// Scales the product that [`gated`](Self::gated) adds.
    pub fn alpha3<T>(self, alpha3: T) -> Middle<W, A, B, T, D> {
        let Middle { b3, alpha1, bias1, bias3, .. } = self;
        Middle { b3, alpha1, bias1, alpha3, bias3 }
    }

    /// Adds a vector to that product.
    pub fn bias3<T>(self, bias3: T) -> Middle<W, A, B, C, T> {
        let Middle { b3, alpha1, bias1, alpha3, .. } = self;
        Middle { b3, alpha1, bias1, alpha3, bias3 }
    }
}

/// Marks a [`Middle`] whose terms are all [`Input`](crate::Input)s. It cannot be implemented outside
/// this crate.
pub trait MiddleTerms<S: Stream>: Terms<S> {}

pub trait Terms<S: Stream> {
    /// Gives b3, alpha1, bias1, alpha3 and bias3.
    #[allow(clippy::type_complexity)]
    fn into_parts(self) -> (impl Read<S>, impl Read<S>, impl Read<S>, impl Read<S>, impl Read<S>);
}

impl<S: Stream, W: Read<S>, A: Read<S>, B: Read<S>, C: Read<S>, D: Read<S>> MiddleTerms<S>
    for Middle<W, A, B, C, D>
{
}

impl<S: Stream, W: Read<S>, A: Read<S>, B: Read<S>, C: Read<S>, D: Read<S>> Terms<S>
    for Middle<W, A, B, C, D>
{
    fn into_parts(self) -> (impl Read<S>, impl Read<S>, impl Read<S>, impl Read<S>, impl Read<S>) {
        (self.b3, self.alpha1, self.bias1, self.alpha3, self.bias3)
    }
}
