//! The transformer's forward pass, as calls of the kernels.

use std::sync::Arc;

use anyhow::Result;
use cudarc::driver::{CudaSlice, CudaStream};
use kernsmith_runtime::{Absent, InPlace, View, ViewMut};

use crate::config::Config;
use crate::kernels::gpu::{self, Direction, Op};
use crate::linear::Linears;
use crate::weights::{Weight, Weights};

/// The cache holds its tokens in chunks of this many, as cuda/basics.cuh explains.
const CHUNK: usize = 32;

/// The tokens of one pass, and room for what the layers compute from them.
pub struct Batch<T> {
    pub tokens: CudaSlice<i64>,
    embedded: CudaSlice<T>,
    hidden: CudaSlice<f32>,
    projected: CudaSlice<f32>,
    queries: CudaSlice<T>,
    attended: CudaSlice<T>,
    gated: CudaSlice<T>,
    linears: Linears<T>,
}

impl<T: Weight> Batch<T> {
    pub fn new(
        stream: &Arc<CudaStream>,
        config: &Config,
        rows: usize,
        fuses: bool,
    ) -> Result<Self> {
        let (hidden, middle) = (rows * config.hidden_size, rows * config.intermediate_size);
        let queries = rows * config.num_attention_heads * config.head();
        Ok(Batch {
            tokens: stream.alloc_zeros(rows)?,
            embedded: stream.alloc_zeros(hidden)?,
            hidden: stream.alloc_zeros(hidden)?,
            projected: stream.alloc_zeros(queries + 2 * rows * config.groups() * config.head())?,
            queries: stream.alloc_zeros(queries)?,
            attended: stream.alloc_zeros(queries)?,
            gated: stream.alloc_zeros(middle)?,
            linears: Linears::new(stream, config, rows, fuses)?,
        })
    }
}

pub struct Network<T> {
    stream: Arc<CudaStream>,
    weights: Weights<T>,
    /// Each layer has its keys and its values.
    cache: Vec<[CudaSlice<T>; 2]>,
    /// The cache holds this many tokens. The count is on the GPU, so that a graph can advance it.
    pub position: CudaSlice<i32>,
    /// These are the logits after the last token of the last pass.
    pub logits: CudaSlice<f32>,
    groups: usize,
    sharing: usize,
    head: usize,
    chunks: usize,
}

impl<T: Weight> Network<T> {
    pub fn new(
        stream: &Arc<CudaStream>,
        config: &Config,
        weights: Weights<T>,
        capacity: usize,
    ) -> Result<Self> {
        let (groups, head, chunks) = (config.groups(), config.head(), capacity.div_ceil(CHUNK));
        let zeros = || stream.alloc_zeros(groups * chunks * CHUNK * head);
        let cache = weights.layers.iter().map(|_| Ok([zeros()?, zeros()?]));
        Ok(Network {
            stream: stream.clone(),
            cache: cache.collect::<Result<_>>()?,
            weights,
            position: stream.alloc_zeros(1)?,
            logits: stream.alloc_zeros(config.vocab_size)?,
            groups,
            sharing: config.num_attention_heads / groups,
            head,
            chunks,
        })
    }

    /// Queues the work that adds the batch's tokens to the cache and computes the logits.
    pub fn forward(&mut self, batch: &mut Batch<T>) -> Result<()> {
        let Network { ref stream, ref weights, groups, sharing, head, chunks, .. } = *self;
        let (rows, embedding) = (batch.tokens.len(), &weights.embedding);
        let width = embedding.inputs;
        let heads = [rows, groups, sharing, head];
        let (key_shape, value_shape) =
            ([groups, chunks, CHUNK, head], [groups, chunks, head, CHUNK]);
        let linears = &mut batch.linears;

        let table = View::new(&embedding.matrix, &[embedding.outputs, width])?;
        let embedded = ViewMut::new(&mut batch.embedded, &[rows, width])?;
        gpu::embed(stream, Direction::Gather, embedded, Absent, table, &batch.tokens, 0)?;
        gpu::widen(stream, &mut batch.hidden, &batch.embedded)?;

        for (layer, [keys, values]) in weights.layers.iter().zip(&mut self.cache) {
            linears.normed(
                &mut batch.projected,
                &batch.hidden,
                &layer.attention_norm,
                &layer.query_key_value,
            )?;
            gpu::rotate(
                stream,
                ViewMut::new(&mut batch.queries, &heads)?,
                ViewMut::new(keys, &key_shape)?,
                ViewMut::new(values, &value_shape)?,
                View::new(&batch.projected, &[rows, groups * (sharing + 2), head])?,
                &weights.half_turns,
                &self.position,
                sharing as i32,
            )?;
            gpu::attend(
                stream,
                ViewMut::new(&mut batch.attended, &heads)?,
                View::new(&batch.queries, &heads)?,
                View::new(keys, &key_shape)?,
                View::new(values, &value_shape)?,
                &self.position,
            )?;
            linears.residual(&mut batch.hidden, &batch.attended, &layer.output)?;
            linears.gated(&mut batch.gated, &batch.hidden, &layer.mlp_norm, &layer.gate_up)?;
            linears.residual(&mut batch.hidden, &batch.gated, &layer.down)?;
        }

        let last = weights.logits.as_ref().unwrap_or(embedding);
        linears.normed(&mut self.logits, &batch.hidden, &weights.norm, last)?;
        Ok(gpu::count(stream, Op::Add, &mut self.position, InPlace, rows as i32, None)?)
    }
}
