//! Describes the geometry of a pooling.

use crate::Error;
use crate::conv::per_axis;
use crate::operand::Read;

/// Describes how the window moves: `Pool::window(&[3]).stride(&[2]).padding(&[1])`.
///
/// Each list has one value for all the spatial axes, or one for each.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Pool<'a> {
    window: &'a [usize],
    stride: Option<&'a [usize]>,
    padding: &'a [usize],
    padding_after: Option<&'a [usize]>,
    dilation: &'a [usize],
    ceil_mode: bool,
    count_include_pad: bool,
}

impl<'a> Pool<'a> {
    /// Makes windows of this size that touch, and do not overlap. A size of 0 is the whole axis.
    pub fn window(window: &'a [usize]) -> Self {
        Pool {
            window,
            stride: None,
            padding: &[0],
            padding_after: None,
            dilation: &[1],
            ceil_mode: false,
            count_include_pad: true,
        }
    }

    /// Makes one window of each whole image.
    pub fn global() -> Self {
        Pool::window(&[0])
    }

    /// Sets the number of input positions from one window to the next.
    pub fn stride(self, stride: &'a [usize]) -> Self {
        Pool { stride: Some(stride), ..self }
    }

    /// Sets the number of positions that are added on both sides of the input.
    pub fn padding(self, padding: &'a [usize]) -> Self {
        Pool { padding, ..self }
    }

    /// Sets the padding after the input, where it differs from that before it.
    pub fn padding_after(self, padding: &'a [usize]) -> Self {
        Pool { padding_after: Some(padding), ..self }
    }

    /// Sets the number of input positions from one tap of a maximum's window to the next.
    pub fn dilation(self, dilation: &'a [usize]) -> Self {
        Pool { dilation, ..self }
    }

    /// Keeps a last window that hangs over the end.
    pub fn ceil_mode(self) -> Self {
        Pool { ceil_mode: true, ..self }
    }

    /// Sets whether an average counts the padding as zeros, which it does by default.
    pub fn count_include_pad(self, count_include_pad: bool) -> Self {
        Pool { count_include_pad, ..self }
    }
}

/// This struct has the layout of `ks_pool`.
#[repr(C)]
pub struct Window {
    window: [i32; 3],
    stride: [i32; 3],
    padding: [i32; 3],
    padding_after: [i32; 3],
    dilation: [i32; 3],
    ceil_mode: i32,
    count_include_pad: i32,
}

/// Expands `pool` for the spatial axes of `x`.
pub fn window<S>(pool: Pool<'_>, x: &impl Read<S>) -> Result<Window, Error> {
    let each = |name, values| per_axis(name, values, x.dimensions());
    Ok(Window {
        window: each("window", pool.window)?,
        stride: each("stride", pool.stride.unwrap_or(pool.window))?,
        padding: each("padding", pool.padding)?,
        padding_after: each("padding_after", pool.padding_after.unwrap_or(pool.padding))?,
        dilation: each("dilation", pool.dilation)?,
        ceil_mode: pool.ceil_mode.into(),
        count_include_pad: pool.count_include_pad.into(),
    })
}
