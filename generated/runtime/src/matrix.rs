//! Defines the operands of a GEMM or a convolution, among them those whose elements are smaller
//! than a byte.

use std::marker::PhantomData;

use crate::abi::Argument;
use crate::layout::Layout;
use crate::operand::{Read, Write};
use crate::{B1, Buffer, BufferMut, Dtype, Error, I4, Status, Stream, U4, View, ViewMut};

/// A matrix input is a [`View`] or a [`Packed`].
pub trait Matrix<S: Stream>: Read<S> {
    /// The matrix has elements of this dtype.
    type Dtype: Dtype;

    #[doc(hidden)]
    fn rank(&self) -> usize;
}

/// A matrix output is a [`ViewMut`], or a [`Packed`] over `&mut` bytes.
pub trait MatrixMut<S: Stream>: Write<S> {}

/// The packed dtypes are [`I4`], [`U4`] and [`B1`].
pub trait PackedDtype: Dtype {}

impl PackedDtype for I4 {}
impl PackedDtype for U4 {}
impl PackedDtype for B1 {}

/// Views a buffer of bytes, borrowed as `&` or `&mut`, as a tensor of `T` with at least two axes.
/// Each row starts at the lowest bit of a byte.
#[derive(Clone, Copy, Debug)]
pub struct Packed<T, R> {
    bytes: R,
    layout: Layout,
    dtype: PhantomData<T>,
}

impl<T: PackedDtype, R: std::ops::Deref<Target: Buffer<Element = u8>>> Packed<T, R> {
    /// The rows share the buffer equally, and what a row does not need is ignored. Rows of a
    /// multiple of 16 bytes are used where they lie.
    pub fn new(bytes: R, shape: &[usize]) -> Result<Self, Error> {
        let (len, per_byte) = (bytes.len(), 8 / usize::from(T::DTYPE >> 8));
        let refuse = || {
            Error::new(
                Status::InvalidShape,
                format!("{len} bytes do not make the equal rows of {shape:?}"),
            )
        };
        let [outer @ .., columns] = shape else { return Err(refuse()) };
        let rows = outer.iter().try_fold(1_usize, |rows, &extent| rows.checked_mul(extent));
        let pitch = len.checked_div(rows.ok_or_else(refuse)?).unwrap_or(columns.div_ceil(per_byte));
        let (room, cells) =
            pitch.checked_mul(per_byte).zip(len.checked_mul(per_byte)).ok_or_else(refuse)?;
        if outer.is_empty() || room < *columns {
            return Err(refuse());
        }
        let mut layout =
            Layout::contiguous(cells, &[outer, &[room]].concat()).map_err(|_| refuse())?;
        layout.shape[outer.len()] = *columns as i64;
        Ok(Packed { bytes, layout, dtype: PhantomData })
    }

    /// Views the same bytes with the last two axes exchanged.
    #[must_use]
    pub fn transposed(mut self) -> Self {
        let last = self.layout.rank - 1;
        self.layout.shape.swap(last - 1, last);
        self.layout.strides.swap(last - 1, last);
        self
    }
}

impl<T: PackedDtype, B: Buffer<Element = u8>> Matrix<B::Stream> for Packed<T, &B> {
    type Dtype = T;

    fn rank(&self) -> usize {
        self.layout.rank
    }
}

impl<T: PackedDtype, B: Buffer<Element = u8>> Read<B::Stream> for Packed<T, &B> {
    fn read<'a>(&'a self, stream: &'a B::Stream) -> Result<Option<Argument<impl Sized>>, Error> {
        let acquired = self.bytes.acquire(stream)?;
        Ok(Some(Argument::buffer::<B>(stream, self.layout, acquired).with_dtype(T::DTYPE)))
    }
}

impl<T: PackedDtype, B: BufferMut<Element = u8>> MatrixMut<B::Stream> for Packed<T, &mut B> {}

impl<T: PackedDtype, B: BufferMut<Element = u8>> Write<B::Stream> for Packed<T, &mut B> {
    fn write<'a>(&'a mut self, stream: &'a B::Stream) -> Result<Argument<impl Sized>, Error> {
        let acquired = self.bytes.acquire_mut(stream)?;
        Ok(Argument::buffer::<B>(stream, self.layout, acquired).with_dtype(T::DTYPE))
    }
}

impl<B: Buffer> Matrix<B::Stream> for View<'_, B> {
    type Dtype = B::Element;

    fn rank(&self) -> usize {
        self.layout.rank
    }
}

impl<B: Buffer> Matrix<B::Stream> for &View<'_, B> {
    type Dtype = B::Element;

    fn rank(&self) -> usize {
        self.layout.rank
    }
}

impl<B: BufferMut> MatrixMut<B::Stream> for ViewMut<'_, B> {}
impl<B: BufferMut> MatrixMut<B::Stream> for &mut ViewMut<'_, B> {}
