//! Views give buffers a shape and strides.

use crate::layout::Layout;
use crate::{Buffer, BufferMut, Error};

/// Gives a shape to a buffer that is read. Every element of the view lies within the buffer.
#[derive(Debug)]
pub struct View<'a, B> {
    pub(crate) buffer: &'a B,
    pub(crate) layout: Layout,
}

/// Gives a shape to a buffer that is written. Every element of the view lies within the buffer.
#[derive(Debug)]
pub struct ViewMut<'a, B> {
    pub(crate) buffer: &'a mut B,
    pub(crate) layout: Layout,
}

impl<'a, B: Buffer> View<'a, B> {
    /// Views the whole buffer in row-major order. `shape` has at most 8 dimensions.
    pub fn new(buffer: &'a B, shape: &[usize]) -> Result<Self, Error> {
        Ok(View { layout: Layout::contiguous(buffer.len(), shape)?, buffer })
    }

    /// Makes the view whose element `[i, j, …]` is `buffer[offset + i * strides[0] + j * strides[1]
    /// + …]`. Strides may be negative or zero.
    pub fn strided(
        buffer: &'a B,
        shape: &[usize],
        strides: &[isize],
        offset: usize,
    ) -> Result<Self, Error> {
        Ok(View { layout: Layout::strided(buffer.len(), shape, strides, offset)?, buffer })
    }
}

impl<'a, B: BufferMut> ViewMut<'a, B> {
    /// Views the whole buffer in row-major order, as [`View::new`] does.
    pub fn new(buffer: &'a mut B, shape: &[usize]) -> Result<Self, Error> {
        Ok(ViewMut { layout: Layout::contiguous(buffer.len(), shape)?, buffer })
    }

    /// Makes a view as [`View::strided`] does. Kernels refuse an output that overlaps itself.
    pub fn strided(
        buffer: &'a mut B,
        shape: &[usize],
        strides: &[isize],
        offset: usize,
    ) -> Result<Self, Error> {
        Ok(ViewMut { layout: Layout::strided(buffer.len(), shape, strides, offset)?, buffer })
    }
}

impl<B> Clone for View<'_, B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<B> Copy for View<'_, B> {}
