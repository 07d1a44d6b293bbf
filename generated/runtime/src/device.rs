//! A CUDA wrapper implements these traits to be usable with generated functions.

use std::ffi::c_void;

use crate::{Element, Error};

/// Represents a CUDA stream.
///
/// # Safety
///
/// After `bind` succeeds, the stream's context must be current on the calling thread, `device`
/// must be that context's device, and `handle` must be a stream of that context for as long as
/// `self` is borrowed.
pub unsafe trait Stream: 'static {
    /// Makes the stream's context current on this thread.
    fn bind(&self) -> Result<(), Error>;

    /// Returns the device's ordinal.
    fn device(&self) -> i32;

    /// Returns the `cudaStream_t`.
    fn handle(&self) -> *mut c_void;
}

/// Represents device memory that kernels may read.
///
/// # Safety
///
/// `len` must not change while the buffer is borrowed. `acquire` must leave the current context as
/// it is, and either fail or return the address of `len` elements on the stream's device.
///
/// Kernels run after the call that queues them has returned. So the elements must stay allocated,
/// and nothing else may write them, until the work that was queued on the stream while the guard
/// lived has finished.
pub unsafe trait Buffer {
    /// The buffer holds elements of this type.
    type Element: Element;
    /// Streams of this type can use the buffer.
    type Stream: Stream;
    /// The guard is dropped once the kernel has been queued, which is the time to record an event.
    type Guard<'a>
    where
        Self: 'a;

    /// Returns the number of elements.
    fn len(&self) -> usize;

    /// Returns whether there are no elements.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Makes `stream` wait for earlier writes, and returns the device address.
    fn acquire<'a>(&'a self, stream: &'a Self::Stream) -> Result<(u64, Self::Guard<'a>), Error>;
}

/// Represents device memory that kernels may write.
///
/// # Safety
///
/// As for [`Buffer`]. Moreover the elements must be writable, and nothing else may read them until
/// the queued work has finished.
pub unsafe trait BufferMut: Buffer {
    /// Makes `stream` wait for earlier reads and writes, and returns the device address.
    fn acquire_mut<'a>(
        &'a mut self,
        stream: &'a Self::Stream,
    ) -> Result<(u64, Self::Guard<'a>), Error>;
}

/// An allocator is a stream that can make buffers, for the calls that allocate a workspace or a
/// result.
pub trait Allocator: Stream {
    /// A buffer of this type frees itself, once the work that uses it has finished.
    type Owned<T: Element>: BufferMut<Element = T, Stream = Self>;

    /// Makes a buffer of `len` elements, all zero by the time that later work on the stream starts.
    fn allocate<T: Element>(&self, len: usize) -> Result<Self::Owned<T>, Error>;

    /// Waits for the stream, and copies the buffer to the host.
    fn download(&self, buffer: &Self::Owned<i64>) -> Result<Vec<i64>, Error>;
}
