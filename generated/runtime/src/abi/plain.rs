//! Passes the arguments of a user's template. Each is a pointer and a claim, which tells the
//! library the length and dtype of what lies behind the pointer.

use std::any::{Any, type_name};
use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;

use super::dtype;
use crate::layout::Layout;
use crate::{Buffer, BufferMut, Element, Error, Scalar, Status, Stream, View, ViewMut};

/// This struct has the layout of the library's `ks::Claim`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Claim {
    count: i64,
    dtype: i32,
    ndim: i32,
    shape: *const i64,
}

impl Claim {
    /// This claim goes with a scalar that is passed by value, or with a buffer that is left out.
    pub const NOTHING: Claim = Claim { count: 0, dtype: 0, ndim: 0, shape: ptr::null() };

    fn new(count: usize, dtype: i32) -> Claim {
        Claim { count: count.try_into().unwrap_or(i64::MAX), dtype, ..Claim::NOTHING }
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

/// Holds a view for a buffer that has a shape.
pub struct Shaped<G> {
    name: &'static str,
    whole: Slice<G>,
    layout: Layout,
    count: usize,
}

impl<G> Shaped<G> {
    fn new(name: &'static str, whole: Slice<G>, layout: Layout) -> Result<Self, Error> {
        let Some(count) = layout.count_without_gaps() else {
            let message = format!("`{name}` is not contiguous; pass a view in row-major order");
            return Err(Error::new(Status::InvalidShape, message));
        };
        Ok(Shaped { name, whole, layout, count })
    }

    pub fn pointer(&self) -> *mut c_void {
        // A dtype's code has its number of bytes from this bit up.
        let size = (self.whole.dtype >> 11) as usize;
        self.whole.pointer().wrapping_byte_add(self.layout.offset * size)
    }

    /// The claim points into `self`.
    pub fn claim(&self) -> Claim {
        let (ndim, shape) = (self.layout.rank as i32, self.layout.shape.as_ptr());
        Claim { ndim, shape, ..Claim::new(self.count, self.whole.dtype) }
    }

    /// Reads the argument `integer` from an axis. The buffer is declared with `rank` extents.
    pub fn extent<T: TryFrom<i64>>(
        &self,
        integer: &str,
        axis: usize,
        rank: usize,
    ) -> Result<T, Error> {
        let (name, shape) = (self.name, &self.layout.shape[..self.layout.rank]);
        let refuse = |why| {
            Error::new(Status::InvalidShape, format!("`{name}` has shape {shape:?}, but {why}"))
        };
        if shape.len() != rank {
            return Err(refuse(format!("it must have rank {rank}")));
        }
        let too_large =
            |_| refuse(format!("`{integer}` is {}, which is too narrow", type_name::<T>()));
        shape[axis].try_into().map_err(too_large)
    }
}

pub fn read_view<'a, B: Buffer, S: Stream>(
    name: &'static str,
    stream: &'a S,
    view: View<'a, B>,
) -> Result<Shaped<B::Guard<'a>>, Error> {
    Shaped::new(name, read(name, stream, view.buffer)?, view.layout)
}

pub fn write_view<'a, B: BufferMut, S: Stream>(
    name: &'static str,
    stream: &'a S,
    view: ViewMut<'a, B>,
) -> Result<Shaped<B::Guard<'a>>, Error> {
    Shaped::new(name, write(name, stream, view.buffer)?, view.layout)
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
