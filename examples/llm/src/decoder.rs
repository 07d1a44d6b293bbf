//! Feeds a prompt to the network, and then replays one token's work as a CUDA graph.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use cudarc::driver::sys::CUgraphInstantiate_flags as Flags;
use cudarc::driver::sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL;
use cudarc::driver::{CudaContext, CudaGraph, CudaStream};

use crate::checkpoint::Checkpoint;
use crate::config::Config;
use crate::kernels::gpu;
use crate::network::{Batch, Network};
use crate::sampler::{Sampler, Sampling};
use crate::weights::{Weight, Weights};

/// A prompt is taken in pieces of this many tokens, which bounds the memory that it needs.
const PIECE: usize = 512;

pub struct Settings {
    /// The cache has room for this many tokens.
    pub capacity: usize,
    /// Says whether one token's linear layers take the kernel `project`.
    pub fuses: bool,
    pub sampling: Sampling,
}

/// What the commands need of a model, whatever its dtype.
pub trait Decoder {
    /// Appends the tokens to the text, and chooses the next one.
    fn read(&mut self, tokens: &[u32]) -> Result<u32>;
    /// Appends the token that was last chosen, and chooses the next one.
    fn advance(&mut self) -> Result<u32>;
    /// The logits from which the last token was chosen.
    fn logits(&self) -> Result<Vec<f32>>;
    /// Starts a new text.
    fn clear(&mut self) -> Result<()>;
}

/// Loads the model on the first GPU.
pub fn load(
    checkpoint: &Checkpoint,
    config: Config,
    settings: Settings,
) -> Result<Box<dyn Decoder>> {
    // SAFETY: Loading the driver runs only NVIDIA's own initialisers.
    ensure!(unsafe { cudarc::driver::sys::is_culib_present() }, "no NVIDIA driver is installed");
    let context = CudaContext::new(0).context("cannot use a GPU")?;
    // SAFETY: All work is on one stream. A graph could not wait for events from before its capture.
    unsafe { context.disable_event_tracking() };
    let stream = context.new_stream()?;
    gpu::prepare(&stream)?;
    Ok(match checkpoint.is_f16() {
        true => Box::new(Replay::<half::f16>::new(stream, checkpoint, config, settings)?),
        false => Box::new(Replay::<half::bf16>::new(stream, checkpoint, config, settings)?),
    })
}

struct Replay<T> {
    stream: Arc<CudaStream>,
    config: Config,
    /// The graph reads its token from `step`, and writes the next one there.
    graph: CudaGraph,
    step: Batch<T>,
    network: Network<T>,
    sampler: Sampler,
}

impl<T: Weight> Replay<T> {
    fn new(
        stream: Arc<CudaStream>,
        checkpoint: &Checkpoint,
        config: Config,
        settings: Settings,
    ) -> Result<Self> {
        let weights = Weights::load(&stream, checkpoint, &config)?;
        let mut network = Network::new(&stream, &config, weights, settings.capacity)?;
        let mut step = Batch::new(&stream, &config, 1, settings.fuses)?;
        let mut sampler = Sampler::new(&stream, config.vocab_size, settings.sampling)?;

        stream.begin_capture(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
        network.forward(&mut step)?;
        sampler.choose(&network, &mut step.tokens)?;
        let graph = stream.end_capture(Flags(0))?.context("the capture gave no graph")?;
        graph.upload()?;
        Ok(Replay { stream, config, graph, step, network, sampler })
    }

    fn chosen(&self) -> Result<u32> {
        let token = self.stream.clone_dtoh(&self.step.tokens)?;
        self.stream.synchronize()?;
        Ok(token[0].try_into()?)
    }
}

impl<T: Weight> Decoder for Replay<T> {
    fn read(&mut self, tokens: &[u32]) -> Result<u32> {
        let tokens: Vec<i64> = tokens.iter().map(|&token| token.into()).collect();
        if let [token] = tokens[..] {
            self.stream.memcpy_htod(&[token], &mut self.step.tokens)?;
            return self.advance();
        }
        for piece in tokens.chunks(PIECE) {
            let mut batch = Batch::new(&self.stream, &self.config, piece.len(), false)?;
            self.stream.memcpy_htod(piece, &mut batch.tokens)?;
            self.network.forward(&mut batch)?;
        }
        self.sampler.choose(&self.network, &mut self.step.tokens)?;
        self.chosen()
    }

    fn advance(&mut self) -> Result<u32> {
        self.graph.launch()?;
        self.chosen()
    }

    fn logits(&self) -> Result<Vec<f32>> {
        let logits = self.stream.clone_dtoh(&self.network.logits)?;
        self.stream.synchronize()?;
        Ok(logits)
    }

    fn clear(&mut self) -> Result<()> {
        Ok(self.stream.memset_zeros(&mut self.network.position)?)
    }
}
