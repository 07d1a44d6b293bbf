//! Strided views, as the layouts describe them before they have memory.

use std::fmt;

#[derive(Clone, Debug)]
pub struct View {
    pub shape: Vec<i64>,
    /// In elements.
    pub strides: Vec<i64>,
    /// Elements between an aligned address and the view's lowest one.
    pub skew: i64,
}

impl View {
    pub fn dense(shape: &[i64]) -> View {
        View::ordered(shape, (0..shape.len()).rev(), 1, 0)
    }

    /// Lays the axes out from the innermost, with elements `step` apart and `gap` after each run.
    pub fn ordered(shape: &[i64], axes: impl Iterator<Item = usize>, step: i64, gap: i64) -> View {
        let mut strides = vec![0; shape.len()];
        let mut stride = step;
        for axis in axes {
            strides[axis] = stride;
            stride = stride * shape[axis].max(1) + gap;
        }
        View { shape: shape.to_vec(), strides, skew: 0 }
    }

    pub fn transposed(shape: &[i64]) -> View {
        View::ordered(shape, 0..shape.len(), 1, 0)
    }

    pub fn spaced(shape: &[i64], step: i64, gap: i64) -> View {
        View::ordered(shape, (0..shape.len()).rev(), step, gap)
    }

    pub fn skewed(self, skew: i64) -> View {
        View { skew, ..self }
    }

    pub fn flipped(mut self, axis: usize) -> View {
        self.strides[axis] *= -1;
        self
    }

    pub fn is_dense(&self) -> bool {
        self.strides == View::dense(&self.shape).strides
    }

    pub fn elements(&self) -> usize {
        self.shape.iter().product::<i64>() as usize
    }

    fn reaches(&self) -> impl Iterator<Item = i64> {
        self.shape.iter().zip(&self.strides).map(|(extent, stride)| (extent - 1).max(0) * stride)
    }

    /// Elements from the aligned address to the one with index 0.
    pub fn origin(&self) -> usize {
        (self.skew - self.reaches().filter(|&reach| reach < 0).sum::<i64>()) as usize
    }

    /// Elements from the aligned address to the end of the view.
    pub fn span(&self) -> usize {
        (self.skew + self.reaches().map(i64::abs).sum::<i64>() + 1) as usize
    }

    /// Where each element lies from the aligned address, in row-major order over `shape`, to
    /// which the view is broadcast.
    pub fn offsets(&self, shape: &[i64]) -> Vec<usize> {
        let missing = shape.len() - self.shape.len();
        let mut offsets = vec![self.origin()];
        for (axis, &extent) in shape.iter().enumerate() {
            let own = axis.checked_sub(missing).filter(|&own| self.shape[own] != 1);
            let stride = own.map_or(0, |own| self.strides[own]);
            let mut next = Vec::with_capacity(offsets.len() * extent as usize);
            for offset in offsets {
                next.extend((0..extent).map(|index| (offset as i64 + index * stride) as usize));
            }
            offsets = next;
        }
        offsets
    }
}

impl fmt::Display for View {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?} strides {:?} offset {}", self.shape, self.strides, self.origin())
    }
}

/// The coordinates of the element that comes `position`-th in row-major order.
pub fn coordinates(shape: &[i64], mut position: usize) -> Vec<usize> {
    let mut coordinates = vec![0; shape.len()];
    for (coordinate, &extent) in coordinates.iter_mut().zip(shape).rev() {
        *coordinate = position % extent as usize;
        position /= extent as usize;
    }
    coordinates
}
