//! The arguments of a user's template, each a pointer with a claim of what lies behind it.

use std::any::{Any, type_name};
use std::ffi::c_void;
use std::ptr;

use super::dtype;
use crate::{Buffer, BufferMut, Element, Error, Scalar, Status, Stream};

/// `ks::Claim`
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Claim {
    count: i64,
    dtype: i32,
}

impl Claim {
    /// For a scalar that is passed by value, or a buffer that is left out.
    pub const NOTHING: Claim = Claim { count: 0, dtype: 0 };

    fn new(count: usize, dtype: i32) -> Claim {
        Claim { count: count.try_into().unwrap_or(i64::MAX), dtype }
    }
}

/// A buffer, and the guard that keeps it acquired.
pub struct Slice<G> {
    address: u64,
    len: usize,
    dtype: i32,
    _guard: G,
}

impl<G> Slice<G> {
    pub fn pointer(&self) -> *mut c_void {
        self.address as *mut c_void
    }

    pub fn count(&self) -> usize {
        self.len
    }

    pub fn claim(&self) -> Claim {
        Claim::new(self.len, self.dtype)
    }
}

/// The stream as the buffer knows it. A bound that tied the two would need a type parameter, which
/// every turbofish would then have to list. The comparison is folded when the caller is compiled.
fn stream_of<'a, B: Buffer, S: Stream>(name: &str, stream: &'a S) -> Result<&'a B::Stream, Error> {
    (stream as &dyn Any).downcast_ref().ok_or_else(|| {
        let (wanted, given) = (type_name::<B::Stream>(), type_name::<S>());
        let message = format!("`{name}` needs a stream of type `{wanted}`, not `{given}`");
        Error::new(Status::InvalidDevice, message)
    })
}

pub fn read<'a, B: Buffer, S: Stream>(
    name: &str,
    stream: &'a S,
    buffer: &'a B,
) -> Result<Slice<B::Guard<'a>>, Error> {
    let len = buffer.len();
    let (address, _guard) = buffer.acquire(stream_of::<B, S>(name, stream)?)?;
    Ok(Slice { address, len, dtype: dtype::<B::Element>(), _guard })
}

pub fn write<'a, B: BufferMut, S: Stream>(
    name: &str,
    stream: &'a S,
    buffer: &'a mut B,
) -> Result<Slice<B::Guard<'a>>, Error> {
    let len = buffer.len();
    let (address, _guard) = buffer.acquire_mut(stream_of::<B, S>(name, stream)?)?;
    Ok(Slice { address, len, dtype: dtype::<B::Element>(), _guard })
}

/// A scalar that is passed by pointer. It is copied, since C++ aligns complex numbers more strictly.
pub struct Host(Scalar);

impl Host {
    pub fn new(value: impl Element) -> Host {
        Host(value.into())
    }

    pub fn pointer(&self) -> *const c_void {
        self.0.bytes.as_ptr().cast()
    }

    pub fn claim(&self) -> Claim {
        Claim::new(1, self.0.dtype.into())
    }
}

pub struct Struct<'a, T: ?Sized>(pub &'a T);

impl<T: ?Sized> Struct<'_, T> {
    pub fn pointer(&self) -> *const c_void {
        ptr::from_ref(self.0).cast()
    }

    pub fn claim(&self) -> Claim {
        Claim::new(size_of_val(self.0), 0)
    }
}
