//! Describes the optional terms of a GEMM or a convolution.

use crate::operand::Read;
use crate::{Absent, Allocated, Stream, Workspace};

/// Describes what a GEMM or a convolution does besides multiplying:
/// `Gemm::new().alpha(0.5).add_c(1.0, InPlace).bias(&bias)`.
///
/// alpha and beta are scalars or vectors. A vector is `&buffer` with a value for each column, or a
/// [`View`](crate::View) of shape `[m, 1]` with one for each row.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Gemm<A = Absent, B = Absent, C = Absent, V = Absent, W = Allocated> {
    alpha: A,
    beta: B,
    c: C,
    bias: V,
    workspace: W,
}

impl Gemm {
    /// Starts from the plain product.
    pub fn new() -> Gemm {
        Gemm { alpha: Absent, beta: Absent, c: Absent, bias: Absent, workspace: Allocated }
    }
}

impl Default for Gemm {
    fn default() -> Gemm {
        Gemm::new()
    }
}

impl<A, B, C, V, W> Gemm<A, B, C, V, W> {
    /// Scales the product.
    pub fn alpha<T>(self, alpha: T) -> Gemm<T, B, C, V, W> {
        let Gemm { beta, c, bias, workspace, .. } = self;
        Gemm { alpha, beta, c, bias, workspace }
    }

    /// Adds `beta * c`. `c` is a view, or [`InPlace`](crate::InPlace) for the output itself.
    pub fn add_c<T, U>(self, beta: T, c: U) -> Gemm<A, T, U, V, W> {
        let Gemm { alpha, bias, workspace, .. } = self;
        Gemm { alpha, beta, c, bias, workspace }
    }

    /// Adds a vector.
    pub fn bias<T>(self, bias: T) -> Gemm<A, B, C, T, W> {
        let Gemm { alpha, beta, c, workspace, .. } = self;
        Gemm { alpha, beta, c, bias, workspace }
    }

    /// Uses this [`Workspace`], and so allocates nothing.
    pub fn workspace<T>(self, workspace: T) -> Gemm<A, B, C, V, T> {
        let Gemm { alpha, beta, c, bias, .. } = self;
        Gemm { alpha, beta, c, bias, workspace }
    }
}

/// Marks a [`Gemm`] whose terms are all [`Input`](crate::Input)s. It cannot be implemented outside
/// this crate.
pub trait GemmTerms<S: Stream>: Terms<S> {}

pub trait Terms<S: Stream> {
    /// Gives c, alpha, beta, the bias and the workspace.
    #[allow(clippy::type_complexity)]
    fn into_parts(
        self,
    ) -> (impl Read<S>, impl Read<S>, impl Read<S>, impl Read<S>, impl Workspace<S>);
}

impl<S: Stream, A: Read<S>, B: Read<S>, C: Read<S>, V: Read<S>, W: Workspace<S>> GemmTerms<S>
    for Gemm<A, B, C, V, W>
{
}

impl<S: Stream, A: Read<S>, B: Read<S>, C: Read<S>, V: Read<S>, W: Workspace<S>> Terms<S>
    for Gemm<A, B, C, V, W>
{
    fn into_parts(
        self,
    ) -> (impl Read<S>, impl Read<S>, impl Read<S>, impl Read<S>, impl Workspace<S>) {
        (self.c, self.alpha, self.beta, self.bias, self.workspace)
    }
}
