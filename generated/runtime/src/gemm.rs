//! The optional terms of a GEMM or a convolution.

use crate::abi::{Argument, Step, Tensor};
use crate::operand::Read;
use crate::{Absent, Allocated, Error, Matrix, MatrixMut, Output, Stream, Workspace};

/// What a GEMM or a convolution does besides multiplying: `Gemm::new().alpha(0.5).add_c(1.0, InPlace).bias(&bias)`.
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
    /// The plain product.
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

/// A [`Gemm`] whose terms are all [`Input`](crate::Input)s. It cannot be implemented outside this
/// crate.
pub trait GemmTerms<S: Stream>: Terms<S> {}

type Call<'a> = &'a dyn Fn([Option<&Tensor<'_>>; 7], Step<'_>) -> Result<(), Error>;

pub trait Terms<S: Stream> {
    fn run(
        self,
        stream: &S,
        out: &Argument<impl Sized>,
        operands: [Option<Tensor<'_>>; 2],
        call: Call<'_>,
    ) -> Result<(), Error>;
}

impl<S: Stream, A: Read<S>, B: Read<S>, C: Read<S>, V: Read<S>, W: Workspace<S>> GemmTerms<S>
    for Gemm<A, B, C, V, W>
{
}

impl<S: Stream, A: Read<S>, B: Read<S>, C: Read<S>, V: Read<S>, W: Workspace<S>> Terms<S>
    for Gemm<A, B, C, V, W>
{
    fn run(
        mut self,
        stream: &S,
        out: &Argument<impl Sized>,
        [a, b]: [Option<Tensor<'_>>; 2],
        call: Call<'_>,
    ) -> Result<(), Error> {
        let (c, alpha) = (out.unless(self.c.read(stream)?), out.unless(self.alpha.read(stream)?));
        let (beta, bias) =
            (out.unless(self.beta.read(stream)?), out.unless(self.bias.read(stream)?));
        let tensors =
            [out.tensor(), a, b, c.tensor(), alpha.tensor(), beta.tensor(), bias.tensor()];
        self.workspace.run(stream, &|step| call(tensors.each_ref().map(Option::as_ref), step))
    }
}

/// Acquires the operands, and gives `call` the tensors in the order of the C function.
pub fn gemm<S: Stream>(
    stream: &S,
    mut out: impl Output<S>,
    a: impl Matrix<S>,
    b: impl Matrix<S>,
    terms: impl GemmTerms<S>,
    call: Call<'_>,
) -> Result<(), Error> {
    stream.bind()?;
    let out = out.write(stream)?;
    let (a, b) = (out.unless(a.read(stream)?), out.unless(b.read(stream)?));
    terms.run(stream, &out, [a.tensor(), b.tensor()], call)
}

/// Acquires both, and gives them to `call`.
pub fn pack<S: Stream>(
    stream: &S,
    mut out: impl MatrixMut<S>,
    x: impl Matrix<S>,
    call: impl Fn(Option<&Tensor<'_>>, Option<&Tensor<'_>>) -> Result<(), Error>,
) -> Result<(), Error> {
    stream.bind()?;
    let out = out.write(stream)?;
    let x = out.unless(x.read(stream)?);
    call(out.tensor().as_ref(), x.tensor().as_ref())
}
