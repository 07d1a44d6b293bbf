//! Describes the options of a norm or a softmax.

use crate::{Absent, Allocated, Scalar};

/// Holds a norm's options, as in `Norm::new().weight(&weight).eps(1e-6)`, or a softmax's, as in
/// `Norm::new().scale(0.125).causal()`.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Norm<U = Absent, V = Absent, B = Absent, R = Absent, M = Absent, W = Allocated> {
    sum: U,
    weight: V,
    bias: B,
    residual: R,
    mask: M,
    workspace: W,
    numbers: Numbers,
}

#[derive(Clone, Copy, Debug, Default)]
struct Numbers {
    eps: Option<Scalar>,
    scale: Option<Scalar>,
    causal: bool,
}

impl Norm {
    /// Starts without any option.
    pub fn new() -> Norm {
        Norm {
            sum: Absent,
            weight: Absent,
            bias: Absent,
            residual: Absent,
            mask: Absent,
            workspace: Allocated,
            numbers: Numbers::default(),
        }
    }
}

impl Default for Norm {
    fn default() -> Norm {
        Norm::new()
    }
}

impl<U, V, B, R, M, W> Norm<U, V, B, R, M, W> {
    /// Multiplies a norm's result by this vector.
    pub fn weight<T>(self, weight: T) -> Norm<U, T, B, R, M, W> {
        let Norm { sum, bias, residual, mask, workspace, numbers, .. } = self;
        Norm { sum, weight, bias, residual, mask, workspace, numbers }
    }

    /// Then adds this vector to it.
    pub fn bias<T>(self, bias: T) -> Norm<U, V, T, R, M, W> {
        let Norm { sum, weight, residual, mask, workspace, numbers, .. } = self;
        Norm { sum, weight, bias, residual, mask, workspace, numbers }
    }

    /// Adds this tensor to the input before a norm.
    pub fn residual<T>(self, residual: T) -> Norm<U, V, B, T, M, W> {
        let Norm { sum, weight, bias, mask, workspace, numbers, .. } = self;
        Norm { sum, weight, bias, residual, mask, workspace, numbers }
    }

    /// Also writes the input plus the residual.
    pub fn sum<T>(self, sum: T) -> Norm<T, V, B, R, M, W> {
        let Norm { weight, bias, residual, mask, workspace, numbers, .. } = self;
        Norm { sum, weight, bias, residual, mask, workspace, numbers }
    }

    /// Adds this tensor to the scaled input before a softmax.
    pub fn mask<T>(self, mask: T) -> Norm<U, V, B, R, T, W> {
        let Norm { sum, weight, bias, residual, workspace, numbers, .. } = self;
        Norm { sum, weight, bias, residual, mask, workspace, numbers }
    }

    /// Uses this [`Workspace`](crate::Workspace), and so allocates nothing.
    pub fn workspace<T>(self, workspace: T) -> Norm<U, V, B, R, M, T> {
        let Norm { sum, weight, bias, residual, mask, numbers, .. } = self;
        Norm { sum, weight, bias, residual, mask, workspace, numbers }
    }

    /// Sets what a norm adds to the variance, which is 1e-5 by default.
    pub fn eps(mut self, eps: f32) -> Self {
        self.numbers.eps = Some(eps.into());
        self
    }

    /// Multiplies the input by this before a softmax.
    pub fn scale(mut self, scale: f32) -> Self {
        self.numbers.scale = Some(scale.into());
        self
    }

    /// Lets the last row of each matrix see every column, and each earlier row one less.
    pub fn causal(mut self) -> Self {
        self.numbers.causal = true;
        self
    }

    #[doc(hidden)]
    pub fn into_parts(self) -> (U, V, B, R, Option<Scalar>, M, Option<Scalar>, bool, W) {
        let Norm { sum, weight, bias, residual, mask, workspace, numbers } = self;
        (sum, weight, bias, residual, numbers.eps, mask, numbers.scale, numbers.causal, workspace)
    }
}
