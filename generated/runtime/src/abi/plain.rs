//! Passes the arguments of a user's template. Each is a pointer and a claim, which tells the
//! library the length and dtype of what lies behind the pointer.

use std::any::{Any, type_name};
use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;

use super::dtype;
use crate::{Buffer, BufferMut, Element, Error, Scalar, Status, Stream};

/// This struct has the layout of the library's `ks::Claim`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Claim {
    count: i64,
    dtype: i32,
}

impl Claim {
    /// This claim goes with a scalar that is passed by value, or with a buffer that is left out.
    pub const NOTHING: Claim = Claim { count: 0, dtype: 0 };

    fn new(count: usize, dtype: i32) -> Claim {
        Claim { count: count.try_into().unwrap_or(i64::MAX), dtype }
    }
}

/// A slice pairs a buffer's address with the guard that keeps the buffer acquired.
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

/// Downcasts `stream` to the buffer's own type of stream. A bound that tied the two types would
/// need a type parameter, which every turbofish would then have to list. The comparison of types is
/// optimised away when the caller is compiled.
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

/// Holds a scalar that is passed by pointer. The scalar is copied, since C++ aligns complex numbers
/// more strictly than Rust does.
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

pub struct Struct<'a> {
    pointer: *const c_void,
    bytes: usize,
    borrowed: PhantomData<&'a ()>,
}

impl<'a> Struct<'a> {
    pub fn read<T: ?Sized>(value: &'a T) -> Self {
        Struct {
            bytes: size_of_val(value),
            pointer: ptr::from_ref(value).cast(),
            borrowed: PhantomData,
        }
    }

    /// The pointer comes from the mutable reference, so C++ may write through it.
    pub fn written<T: ?Sized>(value: &'a mut T) -> Self {
        let (bytes, pointer) = (size_of_val(value), ptr::from_mut(value).cast_const().cast());
        Struct { pointer, bytes, borrowed: PhantomData }
    }

    pub fn pointer(&self) -> *const c_void {
        self.pointer
    }

    pub fn claim(&self) -> Claim {
        Claim::new(self.bytes, 0)
    }
}
