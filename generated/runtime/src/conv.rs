//! Describes the geometry of a convolution.

use crate::{Error, Status};

/// Describes how the filter moves: `Conv::new().stride(&[2]).padding(&[1, 0])`.
///
/// Each list has one value for all the spatial axes, or one for each.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Conv<'a> {
    stride: &'a [usize],
    padding: &'a [usize],
    padding_after: Option<&'a [usize]>,
    dilation: &'a [usize],
    groups: usize,
    flip: bool,
}

impl<'a> Conv<'a> {
    /// Makes a cross-correlation with stride 1, one group, and no padding or dilation.
    pub fn new() -> Self {
        Conv {
            stride: &[1],
            padding: &[0],
            padding_after: None,
            dilation: &[1],
            groups: 1,
            flip: false,
        }
    }

    /// Sets the number of input positions from one output to the next.
    pub fn stride(self, stride: &'a [usize]) -> Self {
        Conv { stride, ..self }
    }

    /// Sets the number of zeros on both sides of the input.
    pub fn padding(self, padding: &'a [usize]) -> Self {
        Conv { padding, ..self }
    }

    /// Sets the number of zeros after the input, where it differs from the number before it.
    pub fn padding_after(self, padding: &'a [usize]) -> Self {
        Conv { padding_after: Some(padding), ..self }
    }

    /// Sets the number of input positions from one filter tap to the next.
    pub fn dilation(self, dilation: &'a [usize]) -> Self {
        Conv { dilation, ..self }
    }

    /// Divides the channels and the filters into this many groups.
    pub fn groups(self, groups: usize) -> Self {
        Conv { groups, ..self }
    }

    /// Reverses the filter's spatial axes, which makes a true convolution.
    pub fn flip(self) -> Self {
        Conv { flip: true, ..self }
    }
}

impl Default for Conv<'_> {
    fn default() -> Self {
        Conv::new()
    }
}

/// This struct has the layout of `ks_conv`.
#[repr(C)]
pub struct Geometry {
    stride: [i32; 3],
    padding: [i32; 3],
    padding_after: [i32; 3],
    dilation: [i32; 3],
    groups: i32,
    flip: i32,
}

/// Expands `conv` for tensors that have this many `dimensions`. The library refuses a number that
/// no convolution has.
pub fn geometry(conv: Conv<'_>, dimensions: usize) -> Result<Geometry, Error> {
    let each = |name, values| per_axis(name, values, dimensions);
    Ok(Geometry {
        stride: each("stride", conv.stride)?,
        padding: each("padding", conv.padding)?,
        padding_after: each("padding_after", conv.padding_after.unwrap_or(conv.padding))?,
        dilation: each("dilation", conv.dilation)?,
        groups: per_axis("groups", &[conv.groups], dimensions)?[0],
        flip: conv.flip.into(),
    })
}

/// Gives a value for each spatial axis of tensors that have this many `dimensions`.
pub(crate) fn per_axis(name: &str, values: &[usize], dimensions: usize) -> Result<[i32; 3], Error> {
    let rank = dimensions.clamp(3, 5) - 2;
    let refuse = |why: String| Error::new(Status::InvalidArgument, format!("`{name}` {why}"));
    if values.len() != 1 && values.len() != rank {
        return Err(refuse(format!("has {} values for {rank} spatial axes", values.len())));
    }
    let mut each = [0; 3];
    for (own, &value) in each.iter_mut().zip(values.iter().cycle()) {
        *own = value.try_into().map_err(|_| refuse(format!("has {value}; keep it below 2^31")))?;
    }
    Ok(each)
}
