//! Provides memory that kernels can reach. Tests put host memory behind the same trait.

use anyhow::{Context, Result};

/// Every allocation starts at a multiple of this.
pub const ALIGNMENT: usize = 256;

/// Copies are ordered with the kernels on the default stream.
pub trait Device: Sync {
    fn name(&self) -> &str;

    /// Returns the device number that tensors on this device carry.
    fn ordinal(&self) -> i32;

    /// Returns the compute capability, such as 90 for 9.0.
    fn sm(&self) -> u16;

    /// Makes this the calling thread's device. Every other method needs that.
    fn bind(&self) -> Result<()>;

    fn allocate(&self, bytes: usize) -> Result<u64>;

    /// # Safety
    /// `address` came from `allocate(bytes)`, and is not used again.
    unsafe fn free(&self, address: u64, bytes: usize);

    /// # Safety
    /// The range lies in one allocation.
    unsafe fn write(&self, address: u64, from: &[u8]) -> Result<()>;

    /// # Safety
    /// The range lies in one allocation.
    unsafe fn read(&self, address: u64, into: &mut [u8]) -> Result<()>;

    /// # Safety
    /// Each range lies in one allocation, and they do not overlap.
    unsafe fn copy(&self, from: u64, to: u64, bytes: usize) -> Result<()>;

    /// Waits for every stream. After a kernel's fault this fails for the rest of the process.
    fn synchronize(&self) -> Result<()>;
}

pub struct Buffer<'a> {
    device: &'a dyn Device,
    address: u64,
    bytes: usize,
}

impl<'a> Buffer<'a> {
    pub fn new(device: &'a dyn Device, bytes: usize) -> Result<Self> {
        let bytes = bytes.max(1);
        let address = device
            .allocate(bytes)
            .with_context(|| format!("cannot allocate {bytes} bytes on {}", device.name()))?;
        Ok(Buffer { device, address, bytes })
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn write(&self, offset: usize, from: &[u8]) -> Result<()> {
        assert!(offset + from.len() <= self.bytes);
        // SAFETY: the range was just checked.
        unsafe { self.device.write(self.address + offset as u64, from) }
    }

    pub fn read(&self, offset: usize, into: &mut [u8]) -> Result<()> {
        assert!(offset + into.len() <= self.bytes);
        // SAFETY: the range was just checked.
        unsafe { self.device.read(self.address + offset as u64, into) }
    }

    /// Queues a copy between two disjoint parts of the buffer.
    pub fn copy_within(&self, from: usize, to: usize, bytes: usize) -> Result<()> {
        assert!(from.max(to) + bytes <= self.bytes && from.abs_diff(to) >= bytes);
        // SAFETY: both ranges were just checked.
        unsafe { self.device.copy(self.address + from as u64, self.address + to as u64, bytes) }
    }

    /// Repeats the `filled` bytes at `start`, by doubling them, until there are `bytes`.
    pub fn repeat(&self, start: usize, mut filled: usize, bytes: usize) -> Result<()> {
        while filled < bytes {
            let more = filled.min(bytes - filled);
            self.copy_within(start, start + filled, more)?;
            filled += more;
        }
        Ok(())
    }

    /// Sets each of the `bytes` at `start` to `value`.
    pub fn fill(&self, start: usize, bytes: usize, value: u8) -> Result<()> {
        let block = vec![value; bytes.min(1 << 16)];
        self.write(start, &block)?;
        self.repeat(start, block.len(), bytes)
    }
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        // SAFETY: this buffer owns the allocation.
        unsafe { self.device.free(self.address, self.bytes) }
    }
}
