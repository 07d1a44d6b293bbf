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
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        // SAFETY: this buffer owns the allocation.
        unsafe { self.device.free(self.address, self.bytes) }
    }
}
