//! Applies linear layers, together with the norms, the activation and the residual around them.

use std::sync::Arc;

use anyhow::Result;
use cudarc::driver::{CudaSlice, CudaStream};
use kernsmith_runtime::{Absent, Element, Gemm, InPlace, Norm, View, ViewMut};

use crate::config::Config;
use crate::kernels::gpu::{self, Activation, Fusion, Op};
use crate::weights::{Linear, Weight};

pub struct Linears<T> {
    stream: Arc<CudaStream>,
    /// One token can take one kernel for each layer, in place of the built-in families' several.
    fuses: bool,
    eps: f32,
    normed: CudaSlice<T>,
    gate_up: CudaSlice<f32>,
    /// A graph should not allocate. A product with more room might divide its sums further.
    workspace: CudaSlice<u8>,
}

impl<T: Weight> Linears<T> {
    pub fn new(
        stream: &Arc<CudaStream>,
        config: &Config,
        rows: usize,
        fuses: bool,
    ) -> Result<Self> {
        Ok(Linears {
            stream: stream.clone(),
            fuses: fuses && rows == 1,
            eps: config.eps(),
            normed: stream.alloc_zeros(rows * config.hidden_size)?,
            gate_up: stream.alloc_zeros(rows * 2 * config.intermediate_size)?,
            workspace: stream.alloc_zeros(1 << 20)?,
        })
    }

    /// `out = layer(rms_norm(x))`. If `out` has fewer rows than `x`, it gets the last ones.
    pub fn normed(
        &mut self,
        out: &mut CudaSlice<f32>,
        x: &CudaSlice<f32>,
        norm: &CudaSlice<T>,
        layer: &Linear<T>,
    ) -> Result<()> {
        if self.fuses {
            return self.project(Fusion::Normed, out, x, norm, layer);
        }
        self.normalize(x, norm)?;
        multiply(&self.stream, out, &self.normed, layer, None, &mut self.workspace)
    }

    /// `out = silu(gate) * up`, where those are the two halves of `layer(rms_norm(x))`.
    pub fn gated(
        &mut self,
        out: &mut CudaSlice<T>,
        x: &CudaSlice<f32>,
        norm: &CudaSlice<T>,
        layer: &Linear<T>,
    ) -> Result<()> {
        if self.fuses {
            return self.project(Fusion::Gated, out, x, norm, layer);
        }
        self.normalize(x, norm)?;
        multiply(&self.stream, &mut self.gate_up, &self.normed, layer, None, &mut self.workspace)?;
        let shape = [x.len() / layer.inputs, layer.outputs / 2];
        let half =
            |first| View::strided(&self.gate_up, &shape, &[layer.outputs as isize, 1], first);
        Ok(gpu::swiglu(&self.stream, ViewMut::new(out, &shape)?, half(0)?, half(shape[1])?)?)
    }

    /// `out += layer(x)`
    pub fn residual(
        &mut self,
        out: &mut CudaSlice<f32>,
        x: &CudaSlice<T>,
        layer: &Linear<T>,
    ) -> Result<()> {
        match self.fuses {
            // This fusion has no norm, and so reads nothing of the buffer that stands for it.
            true => self.project(Fusion::Residual, out, x, &self.normed, layer),
            false => multiply(&self.stream, out, x, layer, Some(InPlace), &mut self.workspace),
        }
    }

    fn normalize(&mut self, x: &CudaSlice<f32>, weight: &CudaSlice<T>) -> Result<()> {
        let shape = [x.len() / weight.len(), weight.len()];
        let (out, x) = (ViewMut::new(&mut self.normed, &shape)?, View::new(x, &shape)?);
        let how = Norm::new().weight(weight).eps(self.eps);
        Ok(gpu::normalize(&self.stream, Op::RmsNorm, out, x, how)?)
    }

    fn project<In: Element + gpu::ProjectIn, Out: Element + gpu::ProjectOut>(
        &self,
        fusion: Fusion,
        out: &mut CudaSlice<Out>,
        x: &CudaSlice<In>,
        norm: &CudaSlice<T>,
        Linear { matrix, bias, .. }: &Linear<T>,
    ) -> Result<()> {
        let (outputs, inputs) = (out.len().try_into()?, x.len().try_into()?);
        let (stream, has_bias) = (&self.stream, !bias.is_empty());
        Ok(gpu::project(
            stream, fusion, out, x, norm, matrix, bias, has_bias, outputs, inputs, self.eps,
        )?)
    }
}

fn multiply<T: Weight>(
    stream: &Arc<CudaStream>,
    out: &mut CudaSlice<f32>,
    x: &CudaSlice<T>,
    layer: &Linear<T>,
    c: Option<InPlace>,
    workspace: &mut CudaSlice<u8>,
) -> Result<()> {
    let (m, n, k) = (out.len() / layer.outputs, layer.outputs, layer.inputs);
    let a = View::strided(x, &[m, k], &[k as isize, 1], x.len() - m * k)?;
    let b = View::strided(&layer.matrix, &[k, n], &[1, k as isize], 0)?;
    let bias = (!layer.bias.is_empty()).then_some(&layer.bias);
    let terms = Gemm::new().add_c(Absent, c).bias(bias).workspace(workspace);
    Ok(gpu::linear(stream, Op::Mul, Activation::None, ViewMut::new(out, &[m, n])?, a, b, terms)?)
}
