//! Implements this crate's traits for the streams and buffers of cudarc 0.19.

mod ordering;

use std::ffi::c_void;
use std::sync::Arc;

use cudarc::driver::{
    CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtrMut, DeviceRepr, DeviceSlice,
    DriverError, ValidAsZeroBits,
};

use self::ordering::Access;
use crate::{Allocator, Buffer, BufferMut, E4m3, E5m2, Element, Error, Status, Stream};

fn driver_error(error: DriverError) -> Error {
    Error::new(Status::CudaError, error.to_string())
}

// Equal contexts are not enough: each `CudaContext` value counts only its own streams when it
// decides whether to order them with events.
fn check_context(owner: &CudaStream, user: &CudaStream) -> Result<(), Error> {
    if Arc::ptr_eq(owner.context(), user.context()) {
        return Ok(());
    }
    let (theirs, ours) = (owner.context().ordinal(), user.context().ordinal());
    let message = format!(
        "a buffer (device {theirs}) and the stream (device {ours}) come from different \
         `CudaContext` values; make both from the same one"
    );
    Err(Error::new(Status::InvalidDevice, message))
}

// cudarc reports a failure to wait for a buffer's events only through the context.
fn waited<T>(stream: &CudaStream, acquired: T) -> Result<T, Error> {
    stream.context().check_err().map_err(driver_error)?;
    Ok(acquired)
}

// SAFETY: a `CudaStream` keeps its handle and its context alive.
unsafe impl Stream for Arc<CudaStream> {
    fn bind(&self) -> Result<(), Error> {
        self.context().bind_to_thread().map_err(driver_error)?;
        ordering::keep_tracking(self).map_err(driver_error)
    }

    fn device(&self) -> i32 {
        self.context().ordinal() as i32
    }

    fn handle(&self) -> *mut c_void {
        self.cu_stream().cast()
    }
}

impl Allocator for Arc<CudaStream> {
    type Owned<T: Element> = CudaSlice<T>;

    // cudarc's own bounds would need its features for `half`, and leave out `Complex`.
    fn allocate<T: Element>(&self, len: usize) -> Result<CudaSlice<T>, Error> {
        let bytes = len.saturating_mul(size_of::<T>());
        let zeros = self.alloc_zeros::<u8>(bytes.max(1)).map_err(driver_error)?;
        // SAFETY: the allocation has room for `len` elements, and zero is a value of each type.
        let mut buffer = unsafe { self.upgrade_device_ptr(zeros.leak(), len) };
        // Taking the pointer records an event for the zeroing, which other streams must wait for.
        drop(buffer.device_ptr_mut(self));
        Ok(buffer)
    }

    fn download(&self, buffer: &CudaSlice<i64>) -> Result<Vec<i64>, Error> {
        let values = self.clone_dtoh(buffer).map_err(driver_error)?;
        self.synchronize().map_err(driver_error)?;
        Ok(values)
    }
}

// `DevicePtr` is a safe trait, so only cudarc's own implementations of it can be trusted.
macro_rules! buffers {
    ($($type:ty),*) => {$(
        // SAFETY: `Access` makes later writes and the deallocation wait for the work.
        unsafe impl<T: Element> Buffer for $type {
            type Element = T;
            type Stream = Arc<CudaStream>;
            type Guard<'a> = Access<'a> where Self: 'a;

            fn len(&self) -> usize {
                DeviceSlice::len(self)
            }

            fn acquire<'a>(
                &'a self,
                stream: &'a Arc<CudaStream>,
            ) -> Result<(u64, Access<'a>), Error> {
                check_context(DeviceSlice::stream(self), stream)?;
                waited(stream, Access::read(self, stream))
            }
        }
    )*};
}

macro_rules! mutable_buffers {
    ($($type:ty),*) => {$(
        // SAFETY: as for reading; and the stream waits for earlier reads too.
        unsafe impl<T: Element> BufferMut for $type {
            fn acquire_mut<'a>(
                &'a mut self,
                stream: &'a Arc<CudaStream>,
            ) -> Result<(u64, Access<'a>), Error> {
                check_context(DeviceSlice::stream(self), stream)?;
                waited(stream, Access::write(self, stream))
            }
        }
    )*};
}

macro_rules! bytes {
    ($($type:ty),*) => {$(
        // SAFETY: it is a transparent `u8`.
        unsafe impl DeviceRepr for $type {}
        // SAFETY: as above.
        unsafe impl ValidAsZeroBits for $type {}
    )*};
}

bytes!(E4m3, E5m2);
buffers!(CudaSlice<T>, CudaView<'_, T>, CudaViewMut<'_, T>);
mutable_buffers!(CudaSlice<T>, CudaViewMut<'_, T>);
