//! Describes the layouts of strided tensors, before they have memory.

use std::fmt;

use fastrand::Rng;

#[derive(Clone, Debug)]
pub struct View {
    pub shape: Vec<i64>,
    /// The strides are in elements.
    pub strides: Vec<i64>,
    /// The view's lowest element lies this many elements after an aligned address.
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

    /// Picks a dense layout half of the time. Otherwise the axes may be in any order, spaced or
    /// reversed.
    pub fn random(shape: &[i64], rng: &mut Rng) -> View {
        let skew = if rng.bool() { 0 } else { rng.i64(0..20) };
        if rng.bool() || shape.is_empty() {
            return View::dense(shape).skewed(skew);
        }
        let mut axes: Vec<usize> = (0..shape.len()).rev().collect();
        if rng.bool() {
            rng.shuffle(&mut axes);
        }
        let (step, gap) = ([1, 1, 2][rng.usize(..3)], [0, 1, 16][rng.usize(..3)]);
        let view = View::ordered(shape, axes.into_iter(), step, gap).skewed(skew);
        if rng.u8(..3) == 0 { view.flipped(rng.usize(..shape.len())) } else { view }
    }

    /// Repeats one slice along `axis`.
    pub fn broadcast(mut self, axis: usize) -> View {
        self.strides[axis] = 0;
        self
    }

    /// Returns the offset from the aligned address of the element at a row-major `position`.
    pub fn offset(&self, mut position: usize) -> usize {
        let mut offset = self.origin() as i64;
        for (&extent, stride) in self.shape.iter().zip(&self.strides).rev() {
            offset += (position % extent as usize) as i64 * stride;
            position /= extent as usize;
        }
        offset as usize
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

    /// Counts the elements from the aligned address to the one with index 0.
    pub fn origin(&self) -> usize {
        (self.skew - self.reaches().filter(|&reach| reach < 0).sum::<i64>()) as usize
    }

    /// Counts the elements from the aligned address to the end of the view.
    pub fn span(&self) -> usize {
        (self.skew + self.reaches().map(i64::abs).sum::<i64>() + 1) as usize
    }

    /// Broadcasts the view to `shape`, and returns each element's offset from the aligned address,
    /// in row-major order.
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

/// Picks a shape of `least_rank` to 5 dimensions, with up to `most` elements. One extent is often
/// long.
pub fn random_shape(least_rank: usize, most: i64, rng: &mut Rng) -> Vec<i64> {
    let mut room = most;
    let mut shape: Vec<i64> = (0..rng.usize(least_rank..=5))
        .map(|_| {
            let extent = (room as f64).powf(rng.f64()) as i64;
            room /= extent;
            extent
        })
        .collect();
    rng.shuffle(&mut shape);
    shape
}

/// Returns the coordinates of the element at a row-major `position`.
pub fn coordinates(shape: &[i64], mut position: usize) -> Vec<usize> {
    let mut coordinates = vec![0; shape.len()];
    for (coordinate, &extent) in coordinates.iter_mut().zip(shape).rev() {
        *coordinate = position % extent as usize;
        position /= extent as usize;
    }
    coordinates
}
