//! Chooses the next token on the GPU, so that a graph can do it.

use std::sync::Arc;

use anyhow::Result;
use cudarc::driver::{CudaSlice, CudaStream};
use kernsmith_runtime::Measure;

use crate::kernels::gpu::{self, Op};
use crate::network::Network;

#[derive(Clone, Copy, Default, clap::Args)]
pub struct Sampling {
    /// With 0, always take the likeliest token. With 1, sample as the model predicts.
    #[arg(long, default_value_t = 0.0, value_parser = temperature)]
    temperature: f32,
    /// The same seed gives the same text.
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

fn temperature(text: &str) -> Result<f32, &'static str> {
    let value = text.parse().ok().filter(|value| (0.0..=1000.0).contains(value));
    value.ok_or("expected a number from 0 to 1000")
}

pub struct Sampler {
    stream: Arc<CudaStream>,
    sampling: Sampling,
    perturbed: CudaSlice<f32>,
    workspace: CudaSlice<u8>,
}

impl Sampler {
    pub fn new(stream: &Arc<CudaStream>, words: usize, sampling: Sampling) -> Result<Sampler> {
        let (perturbed, mut token) = (stream.alloc_zeros(words)?, stream.alloc_zeros::<i64>(1)?);
        let mut bytes = 0;
        gpu::choose(
            stream,
            Op::Argmax,
            &mut token,
            &perturbed,
            None,
            false,
            None,
            Measure(&mut bytes),
        )?;
        let workspace = stream.alloc_zeros(bytes.max(1))?;
        Ok(Sampler { stream: stream.clone(), sampling, perturbed, workspace })
    }

    pub fn choose<T>(&mut self, network: &Network<T>, token: &mut CudaSlice<i64>) -> Result<()> {
        let Sampler { stream, sampling: Sampling { temperature, seed }, perturbed, workspace } =
            self;
        let mut scores = &network.logits;
        if *temperature > 0.0 {
            gpu::perturb(stream, &mut *perturbed, scores, *temperature, *seed, &network.position)?;
            scores = perturbed;
        }
        Ok(gpu::choose(stream, Op::Argmax, token, scores, None, false, None, workspace)?)
    }
}
