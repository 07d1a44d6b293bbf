//! Defines shapes and strides that are known to stay within a buffer.

use crate::{Error, Status};

const MAX_RANK: usize = 8;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Layout {
    pub rank: usize,
    pub shape: [i64; MAX_RANK],
    pub strides: [i64; MAX_RANK],
    /// The offset is in elements, like the strides.
    pub offset: usize,
}

fn refuse<T>(message: String) -> Result<T, Error> {
    Err(Error::new(Status::InvalidShape, message))
}

impl Layout {
    /// Makes a row-major layout, which must cover exactly `len` elements.
    pub fn contiguous(len: usize, shape: &[usize]) -> Result<Layout, Error> {
        let mut layout = Layout::unstrided(shape)?;
        let mut count = 1i128;
        for axis in (0..layout.rank).rev() {
            // Only an empty shape can have a stride this large and still be accepted.
            layout.strides[axis] = i64::try_from(count).unwrap_or(0);
            count = count.saturating_mul(layout.shape[axis].into());
        }
        if count != len as i128 || count > i64::MAX.into() {
            return refuse(format!(
                "the shape {shape:?} does not have the buffer's {len} elements"
            ));
        }
        Ok(layout)
    }

    pub fn strided(
        len: usize,
        shape: &[usize],
        strides: &[isize],
        offset: usize,
    ) -> Result<Layout, Error> {
        if shape.len() != strides.len() {
            return refuse(format!(
                "the shape {shape:?} and the strides {strides:?} differ in rank"
            ));
        }
        let mut layout = Layout::unstrided(shape)?;
        if shape.contains(&0) {
            return Ok(layout);
        }
        let (mut lowest, mut highest) = (offset as i128, offset as i128);
        for (axis, (&extent, &stride)) in shape.iter().zip(strides).enumerate() {
            let reach = (extent as i128 - 1) * stride as i128;
            lowest = lowest.saturating_add(reach.min(0));
            highest = highest.saturating_add(reach.max(0));
            // Nothing bounds the stride of a single element, so it is not passed on.
            layout.strides[axis] = if extent == 1 { 0 } else { stride as i64 };
        }
        if lowest < 0 || highest >= len as i128 {
            return refuse(format!(
                "the shape {shape:?} with strides {strides:?} and offset {offset} reaches elements \
                 {lowest} to {highest} of a buffer of {len}"
            ));
        }
        Ok(Layout { offset, ..layout })
    }

    /// Counts the elements, if they lie in row-major order with no gaps.
    pub fn count_without_gaps(&self) -> Option<usize> {
        let shape = &self.shape[..self.rank];
        if shape.contains(&0) {
            return Some(0);
        }
        let mut axes = shape.iter().zip(self.strides).rev();
        let next = |count: i64, (&extent, stride)| {
            (extent == 1 || stride == count).then(|| count * extent)
        };
        axes.try_fold(1, next).map(|count| count as usize)
    }

    fn unstrided(shape: &[usize]) -> Result<Layout, Error> {
        if shape.len() > MAX_RANK {
            return refuse(format!("the shape {shape:?} has more than {MAX_RANK} dimensions"));
        }
        let mut layout = Layout { rank: shape.len(), ..Layout::default() };
        for (slot, &extent) in layout.shape.iter_mut().zip(shape) {
            let Ok(extent) = i64::try_from(extent) else {
                return refuse(format!("the shape {shape:?} has an extent above i64::MAX"));
            };
            *slot = extent;
        }
        Ok(layout)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_view_is_accepted_exactly_when_every_element_is_in_the_buffer() {
        let len = 7;
        for (rows, columns) in (0..4).flat_map(|rows| (0..4).map(move |columns| (rows, columns))) {
            for (down, right) in (-4..5).flat_map(|down| (-4..5).map(move |right| (down, right))) {
                for offset in 0..9 {
                    let inside = (0..rows).all(|row| {
                        (0..columns).all(|column| {
                            (0..len).contains(&(offset + row * down + column * right))
                        })
                    });
                    let shape = [rows as usize, columns as usize];
                    let layout =
                        Layout::strided(len as usize, &shape, &[down, right], offset as usize);
                    assert_eq!(layout.is_ok(), inside, "{shape:?} {down} {right} {offset}");
                }
            }
        }
    }

    #[test]
    fn sizes_that_would_wrap_are_refused() {
        let most = isize::MAX as usize;
        assert!(Layout::strided(8, &[most; 8], &[isize::MAX; 8], 0).is_err());
        assert!(Layout::strided(8, &[most; 8], &[isize::MIN; 8], 7).is_err());
        assert!(Layout::strided(8, &[5], &[1 << 62], 0).is_err());
        assert!(Layout::strided(8, &[2], &[1], usize::MAX).is_err());
        assert!(Layout::strided(8, &[usize::MAX], &[0], 0).is_err());
        assert!(Layout::contiguous(0, &[1 << 32; 4]).is_err());
        assert!(Layout::contiguous(0, &[0, most, most, most]).is_ok());
    }

    #[test]
    fn ranks_and_counts_must_match() {
        assert_eq!(Layout::contiguous(24, &[2, 3, 4]).unwrap().strides[..3], [12, 4, 1]);
        assert_eq!(Layout::contiguous(1, &[]).unwrap().rank, 0);
        assert!(Layout::contiguous(25, &[2, 3, 4]).is_err());
        assert!(Layout::contiguous(1, &[1; 9]).is_err());
        assert!(Layout::strided(0, &[], &[], 0).is_err());
        assert!(Layout::strided(8, &[2, 2], &[1], 0).is_err());
    }
}
