//! Opens the first GPU, through the driver API. Its primary context is the one the CUDA runtime
//! inside a built library uses, so both see the same memory and the same default stream.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use cudarc::driver::{CudaContext, result, sys};
use kernsmith_harness::{Buffer, Device};

pub struct Gpu {
    pub(super) context: Arc<CudaContext>,
    name: String,
    sm: u16,
}

impl Gpu {
    pub fn open() -> Result<Gpu> {
        // SAFETY: this only loads the driver's library. Without one, any other cudarc call panics.
        if !unsafe { sys::is_culib_present() } {
            bail!(
                "this command needs an NVIDIA GPU, but the driver (libcuda.so) was not found; \
                 run it on a machine that has one"
            );
        }
        // The error's own formatting calls the driver, which a stub library cannot answer.
        let context = CudaContext::new(0).map_err(|error| {
            anyhow::anyhow!(
                "this command needs an NVIDIA GPU, but the driver could not open one ({:?}); \
                 check `nvidia-smi` and CUDA_VISIBLE_DEVICES",
                error.0
            )
        })?;
        let (major, minor) = context.compute_capability()?;
        Ok(Gpu { name: context.name()?, sm: u16::try_from(major * 10 + minor)?, context })
    }

    pub fn l2_bytes(&self) -> Result<usize> {
        let attribute = sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE;
        Ok(usize::try_from(self.context.attribute(attribute)?)?)
    }

    /// Queues a copy between two disjoint parts of a buffer, on a `cudaStream_t`.
    pub fn copy_on(
        &self,
        stream: usize,
        buffer: &Buffer,
        from: usize,
        to: usize,
        bytes: usize,
    ) -> Result<()> {
        assert!(from.max(to) + bytes <= buffer.bytes() && from.abs_diff(to) >= bytes);
        let (from, to) = (buffer.address() + from as u64, buffer.address() + to as u64);
        // SAFETY: both ranges were just checked.
        Ok(unsafe { result::memcpy_dtod_async(to, from, bytes, stream as sys::CUstream) }?)
    }

    /// Returns the GPU's seconds for each of `samples` runs of `queue`, which uses the default
    /// stream.
    pub fn time(&self, samples: usize, mut queue: impl FnMut() -> Result<()>) -> Result<Vec<f64>> {
        let stream = self.context.default_stream();
        let timed = Some(sys::CUevent_flags::CU_EVENT_DEFAULT);
        let events: Vec<_> =
            (0..=samples).map(|_| self.context.new_event(timed)).collect::<Result<_, _>>()?;
        // Nothing waits in between, so the GPU never idles while the host prepares a launch.
        for event in &events {
            queue()?;
            event.record(&stream)?;
        }
        stream.synchronize().context("a kernel failed")?;
        events.windows(2).map(|pair| Ok(f64::from(pair[0].elapsed_ms(&pair[1])?) / 1e3)).collect()
    }
}

impl Device for Gpu {
    fn name(&self) -> &str {
        &self.name
    }

    fn ordinal(&self) -> i32 {
        0
    }

    fn sm(&self) -> u16 {
        self.sm
    }

    fn bind(&self) -> Result<()> {
        Ok(self.context.bind_to_thread()?)
    }

    fn allocate(&self, bytes: usize) -> Result<u64> {
        // SAFETY: the memory is only ever read as bytes.
        Ok(unsafe { result::malloc_sync(bytes) }?)
    }

    unsafe fn free(&self, address: u64, _bytes: usize) {
        // This fails only after a kernel's fault, which a read has reported.
        let _ = unsafe { result::free_sync(address) };
    }

    unsafe fn write(&self, address: u64, from: &[u8]) -> Result<()> {
        Ok(unsafe { result::memcpy_htod_sync(address, from) }?)
    }

    unsafe fn read(&self, address: u64, into: &mut [u8]) -> Result<()> {
        Ok(unsafe { result::memcpy_dtoh_sync(into, address) }?)
    }

    unsafe fn copy(&self, from: u64, to: u64, bytes: usize) -> Result<()> {
        Ok(unsafe { result::memcpy_dtod_async(to, from, bytes, result::stream::null()) }?)
    }

    fn synchronize(&self) -> Result<()> {
        self.context.synchronize().context("a kernel failed")
    }
}
