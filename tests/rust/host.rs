//! A stream and buffers for a host build, in which host memory is device memory.

use std::cell::RefCell;
use std::ffi::c_void;

use kernsmith_runtime::{Buffer, BufferMut, Element, Error, Status, Stream};

unsafe extern "C" {
    pub safe fn emulated_launches() -> u64;
    pub safe fn emulated_last_stream() -> usize;
}

/// Notes each step, with the number of launches so far.
#[derive(Default)]
pub struct Log(pub RefCell<Vec<(&'static str, u64)>>);

impl Log {
    fn note(&self, step: &'static str) {
        self.0.borrow_mut().push((step, emulated_launches()));
    }
}

// SAFETY: the host build takes any handle.
unsafe impl Stream for Log {
    fn bind(&self) -> Result<(), Error> {
        self.note("bind");
        Ok(())
    }

    fn device(&self) -> i32 {
        0
    }

    fn handle(&self) -> *mut c_void {
        std::ptr::without_provenance_mut(0x5150)
    }
}

pub struct Guard<'a>(&'a Log);

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        self.0.note("release");
    }
}

/// An empty one cannot be acquired for reading, and has a null address for writing.
pub struct Host<T>(pub Vec<T>);

// SAFETY: the host build has finished when its call returns.
unsafe impl<T: Element> Buffer for Host<T> {
    type Element = T;
    type Stream = Log;
    type Guard<'a>
        = Guard<'a>
    where
        T: 'a;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn acquire<'a>(&'a self, log: &'a Log) -> Result<(u64, Guard<'a>), Error> {
        if self.is_empty() {
            return Err(Error::new(Status::InvalidDevice, "not mine"));
        }
        log.note("read");
        Ok((self.0.as_ptr() as u64, Guard(log)))
    }
}

// SAFETY: as for reading.
unsafe impl<T: Element> BufferMut for Host<T> {
    fn acquire_mut<'a>(&'a mut self, log: &'a Log) -> Result<(u64, Guard<'a>), Error> {
        log.note("write");
        let address = if self.is_empty() { 0 } else { self.0.as_mut_ptr() as u64 };
        Ok((address, Guard(log)))
    }
}
