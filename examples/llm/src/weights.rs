//! A model's weights on the GPU.

use std::sync::Arc;

use anyhow::Result;
use cudarc::driver::{CudaSlice, CudaStream, DeviceRepr, ValidAsZeroBits};
use kernsmith_runtime::Element;

use crate::checkpoint::{Checkpoint, Float};
use crate::config::Config;
use crate::kernels::gpu;

/// A dtype of weights for which every kernel is declared.
pub trait Weight:
    Float
    + Element
    + DeviceRepr
    + ValidAsZeroBits
    + gpu::EmbedDtype
    + gpu::LinearDtype
    + gpu::RotateT
    + gpu::AttendT
    + gpu::WidenDtype
    + gpu::ProjectT
    + gpu::ProjectIn
    + gpu::ProjectOut
{
}

impl Weight for half::bf16 {}
impl Weight for half::f16 {}

pub struct Linear<T> {
    /// Each output has a row of `inputs` elements.
    pub matrix: CudaSlice<T>,
    /// It is empty in most models.
    pub bias: CudaSlice<f32>,
    pub inputs: usize,
    pub outputs: usize,
}

pub struct Layer<T> {
    pub attention_norm: CudaSlice<T>,
    pub query_key_value: Linear<T>,
    pub output: Linear<T>,
    pub mlp_norm: CudaSlice<T>,
    pub gate_up: Linear<T>,
    pub down: Linear<T>,
}

pub struct Weights<T> {
    pub embedding: Linear<T>,
    pub layers: Vec<Layer<T>>,
    pub norm: CudaSlice<T>,
    /// Without it, the embedding also gives the logits.
    pub logits: Option<Linear<T>>,
    pub half_turns: CudaSlice<f32>,
}

struct Loader<'a> {
    stream: &'a Arc<CudaStream>,
    checkpoint: &'a Checkpoint<'a>,
    config: &'a Config,
}

impl Loader<'_> {
    fn norm<T: Weight>(&self, name: &str) -> Result<CudaSlice<T>> {
        let mut values = Vec::new();
        self.checkpoint.read(&format!("{name}.weight"), &[self.config.hidden_size], &mut values)?;
        Ok(self.stream.clone_htod(&values)?)
    }

    /// Stacks layers that have the same input, so that one product computes them all.
    fn linear<T: Weight>(
        &self,
        at: &str,
        parts: &[(&str, usize)],
        inputs: usize,
    ) -> Result<Linear<T>> {
        let (mut matrix, mut bias) = (Vec::new(), Vec::new());
        let has_bias =
            parts.iter().any(|(name, _)| self.checkpoint.has(&format!("{at}{name}.bias")));
        for &(name, outputs) in parts {
            self.checkpoint.read(&format!("{at}{name}.weight"), &[outputs, inputs], &mut matrix)?;
            if has_bias {
                self.checkpoint.read(&format!("{at}{name}.bias"), &[outputs], &mut bias)?;
            }
        }
        Ok(Linear {
            matrix: self.stream.clone_htod(&matrix)?,
            bias: if has_bias { self.stream.clone_htod(&bias)? } else { self.stream.null()? },
            inputs,
            outputs: matrix.len() / inputs,
        })
    }

    fn layer<T: Weight>(&self, index: usize) -> Result<Layer<T>> {
        let config = self.config;
        let (hidden, middle) = (config.hidden_size, config.intermediate_size);
        let queries = config.num_attention_heads * config.head();
        let keys = config.groups() * config.head();
        let layer = format!("model.layers.{index}");
        let (attention, mlp) = (format!("{layer}.self_attn."), format!("{layer}.mlp."));
        let projections = [("q_proj", queries), ("k_proj", keys), ("v_proj", keys)];
        Ok(Layer {
            attention_norm: self.norm(&format!("{layer}.input_layernorm"))?,
            query_key_value: self.linear(&attention, &projections, hidden)?,
            output: self.linear(&attention, &[("o_proj", hidden)], queries)?,
            mlp_norm: self.norm(&format!("{layer}.post_attention_layernorm"))?,
            gate_up: self.linear(&mlp, &[("gate_proj", middle), ("up_proj", middle)], hidden)?,
            down: self.linear(&mlp, &[("down_proj", hidden)], middle)?,
        })
    }
}

impl<T: Weight> Weights<T> {
    pub fn load(
        stream: &Arc<CudaStream>,
        checkpoint: &Checkpoint,
        config: &Config,
    ) -> Result<Self> {
        let loader = Loader { stream, checkpoint, config };
        let table = |name| loader.linear("", &[(name, config.vocab_size)], config.hidden_size);
        Ok(Weights {
            embedding: table("model.embed_tokens")?,
            layers: (0..config.num_hidden_layers)
                .map(|it| loader.layer(it))
                .collect::<Result<_>>()?,
            norm: loader.norm("model.norm")?,
            logits: (!config.tie_word_embeddings).then(|| table("lm_head")).transpose()?,
            half_turns: stream.clone_htod(&config.half_turns()?)?,
        })
    }
}
