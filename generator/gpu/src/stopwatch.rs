//! Times calls on a cold cache, without the time that the host takes to queue them.

use std::sync::Arc;

use anyhow::{Context, Result};
use cudarc::driver::{CudaEvent, CudaGraph, CudaStream, result, sys};
use kernsmith_harness::{Buffer, Device};

use crate::Gpu;
use crate::slots::Slots;

/// Calls are batched until a sample takes this long. In a shorter one, a kernel that draws too much
/// power would look as fast as one that does not.
pub const SAMPLE_SECONDS: f64 = 5e-3;
/// Writing this many times the L2 cache's size empties it, and lets the host get ahead.
const L2_TURNOVERS: usize = 4;

pub struct Stopwatch<'a> {
    gpu: &'a Gpu,
    stream: Arc<CudaStream>,
    events: [CudaEvent; 2],
    evictor: Buffer<'a>,
}

/// Holds calls that can be timed again and again.
pub struct Replay<'q> {
    /// This is `None` if the calls cannot be captured, as when a launcher synchronises.
    graph: Option<CudaGraph>,
    queue: Box<dyn Fn(usize) -> Result<()> + 'q>,
}

impl<'a> Stopwatch<'a> {
    pub fn new(gpu: &'a Gpu) -> Result<Self> {
        let event = || gpu.context.new_event(Some(sys::CUevent_flags::CU_EVENT_DEFAULT));
        let evictor = Buffer::new(gpu, L2_TURNOVERS * gpu.l2_bytes()?)?;
        Ok(Stopwatch {
            gpu,
            stream: gpu.context.new_stream()?,
            events: [event()?, event()?],
            evictor,
        })
    }

    /// `queue` is given a `cudaStream_t`.
    pub fn capture<'q>(&self, queue: impl Fn(usize) -> Result<()> + 'q) -> Result<Replay<'q>> {
        self.stream.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
        let queued = queue(self.stream.cu_stream() as usize);
        let flags = sys::CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
        let graph = self.stream.end_capture(flags).ok().flatten().filter(|_| queued.is_ok());
        Ok(Replay { graph, queue: Box::new(queue) })
    }

    /// Takes one sample of a replay that makes `calls` calls, each on the next of `slots`.
    pub fn seconds_per_call(&self, replay: &Replay, slots: &Slots, calls: usize) -> Result<f64> {
        slots.restore(if slots.has_state() { calls } else { 0 })?;
        Ok(self.seconds(replay)? / calls as f64)
    }

    fn seconds(&self, replay: &Replay) -> Result<f64> {
        let ([start, end], stream) = (&self.events, self.stream.cu_stream());
        self.gpu.synchronize()?;
        // SAFETY: the range is the buffer's own.
        unsafe {
            result::memset_d8_async(self.evictor.address(), 0, self.evictor.bytes(), stream)
        }?;
        start.record(&self.stream)?;
        match &replay.graph {
            Some(graph) => graph.launch()?,
            None => (replay.queue)(stream as usize)?,
        }
        end.record(&self.stream)?;
        self.stream.synchronize().context("a kernel failed")?;
        Ok(f64::from(start.elapsed_ms(end)?) / 1e3)
    }
}
