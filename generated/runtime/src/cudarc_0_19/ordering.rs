//! Closes the gaps in the order that cudarc keeps between streams.
//!
//! cudarc gives a buffer one event for reads and one for writes, and each use replaces what its
//! event stood for. It also ignores both unless a stream from `new_stream` or `fork` is alive.

use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use cudarc::driver::sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
use cudarc::driver::{
    CudaContext, CudaEvent, CudaStream, DevicePtr, DevicePtrMut, DriverError, SyncOnDrop, result,
};

/// This is the handle `CU_STREAM_PER_THREAD`, which names a different stream on each thread.
const PER_THREAD: usize = 2;

/// Makes cudarc honour its events for the rest of the context's life, unless the user has taken
/// over with `disable_event_tracking`.
pub(super) fn keep_tracking(stream: &CudaStream) -> Result<(), DriverError> {
    static TRACKED: Mutex<Vec<Weak<CudaContext>>> = Mutex::new(Vec::new());
    let context = stream.context();
    if !context.is_event_tracking() {
        return Ok(());
    }
    let mut tracked = TRACKED.lock().unwrap_or_else(PoisonError::into_inner);
    if tracked.iter().any(|known| known.as_ptr() == Arc::as_ptr(context))
        || stream.capture_status()? != CU_STREAM_CAPTURE_STATUS_NONE
    {
        return Ok(());
    }
    // cudarc counts a stream until it is dropped, which this one never is.
    let counted = ManuallyDrop::new(Arc::into_inner(context.new_stream()?).expect("it is new"));
    // SAFETY: `counted` is not used again, so its handle and its share of the context are released
    // once. The context can then end when its user drops it.
    unsafe {
        drop(ptr::read(counted.context()));
        result::stream::destroy(counted.cu_stream())?;
    }
    // No event stands for the work that was queued while cudarc kept none.
    context.synchronize()?;
    tracked.retain(|known| known.strong_count() > 0);
    tracked.push(Arc::downgrade(context));
    Ok(())
}

/// Returns the stream on which a buffer will be freed, unless that is sure to be `user`.
fn home_apart_from(owner: &Arc<CudaStream>, user: &CudaStream) -> Option<Arc<CudaStream>> {
    if !owner.context().is_event_tracking() {
        None
    } else if owner.cu_stream().addr() == PER_THREAD {
        // Any thread may drop the buffer, and every thread's stream waits for the default stream.
        Some(owner.context().default_stream())
    } else {
        (owner.cu_stream() != user.cu_stream()).then(|| owner.clone())
    }
}

/// Guards one use of a buffer. Dropping the guard records the work that was queued meanwhile.
#[derive(Debug)]
pub struct Access<'a> {
    /// This is cudarc's guard, which names the buffer's event and the stream.
    recorder: SyncOnDrop<'a>,
    /// The buffer will be freed on this stream. The stream must wait for a read directly, because
    /// one of cudarc's own reads may replace the buffer's event.
    home: Option<Arc<CudaStream>>,
}

impl<'a> Access<'a> {
    pub(super) fn read<T>(buffer: &'a impl DevicePtr<T>, stream: &'a CudaStream) -> (u64, Self) {
        let (address, recorder) = buffer.device_ptr(stream);
        (address, Access { recorder, home: home_apart_from(buffer.stream(), stream) })
    }

    pub(super) fn write<T>(
        buffer: &'a mut impl DevicePtrMut<T>,
        stream: &'a CudaStream,
    ) -> (u64, Self) {
        if let Some(home) = home_apart_from(buffer.stream(), stream) {
            stream.context().record_err(stream.join(&home));
        }
        let (address, recorder) = buffer.device_ptr_mut(stream);
        (address, Access { recorder, home: None })
    }

    /// Makes `event` stand for the work on `stream`, as well as for what it stood for.
    fn extend(&self, event: &CudaEvent, stream: &CudaStream) -> Result<(), DriverError> {
        // Threads can share a buffer, and none may record between another's two steps.
        static EXTENDING: Mutex<()> = Mutex::new(());
        let _alone = EXTENDING.lock();
        stream.wait(event)?;
        event.record(stream)?;
        self.home.as_ref().map_or(Ok(()), |home| home.wait(event))
    }
}

impl Drop for Access<'_> {
    fn drop(&mut self) {
        if let SyncOnDrop::Record(target) = &mut self.recorder
            && let Some((event, stream)) = target.take()
            && stream.context().is_managing_stream_synchronization()
        {
            stream.context().record_err(self.extend(event, stream));
        }
    }
}
