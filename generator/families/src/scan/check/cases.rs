//! Lists the calls that `verify` makes on a scan: shapes for every way of tiling, then random ones.

use std::fmt;

use fastrand::Rng;
use kernsmith_harness::{View, random_shape};

const RANDOM_CASES: usize = 30;
const RANDOM_ELEMENTS: i64 = 30_000;

pub struct Case {
    pub x: View,
    /// This is `None` for a scan in place.
    pub out: Option<View>,
    pub total: Option<View>,
    pub axis: usize,
    pub exclusive: bool,
    pub reverse: bool,
}

impl fmt::Display for Case {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Case { x, out, total, axis, exclusive, reverse } = self;
        let out = out.as_ref().map_or("in place".into(), View::to_string);
        write!(
            formatter,
            "axis {axis}, exclusive {exclusive}, reverse {reverse} (x {x}; out {out}"
        )?;
        total.iter().try_for_each(|total| write!(formatter, "; total {total}"))?;
        formatter.write_str(")")
    }
}

impl Case {
    /// Makes an inclusive, forward scan of a contiguous tensor.
    pub fn dense(shape: &[i64], axis: usize) -> Case {
        let (x, out) = (View::dense(shape), Some(View::dense(shape)));
        Case { x, out, total: None, axis, exclusive: false, reverse: false }
    }

    fn with_random_options(mut self, can_be_in_place: bool, rng: &mut Rng) -> Case {
        let mut lines = self.x.shape.clone();
        if rng.bool() {
            lines.remove(self.axis);
        } else {
            lines[self.axis] = 1;
        }
        self.total = (rng.u8(..3) > 0).then(|| View::random(&lines, rng));
        if can_be_in_place && rng.u8(..4) == 0 {
            self.out = None;
        }
        Case { exclusive: rng.bool(), reverse: rng.bool(), ..self }
    }
}

/// `size` is the size of an output element, in bytes.
pub fn cases(size: usize, can_be_in_place: bool, rng: &mut Rng) -> Vec<Case> {
    let run = 128 / size as i64 + 1;
    let (tile, line) = (256 * run, (128 / size as i64).min(64));
    let shapes: [(&[i64], usize); 19] = [
        (&[0], 0),
        (&[0, 5], 0),
        (&[0, 5], 1),
        (&[5, 0], 1),
        (&[1], 0),
        (&[tile], 0),
        (&[tile + 1], 0),
        (&[34 * tile + 5], 0),
        (&[3, 2 * tile - 1], 1),
        (&[tile + 3, 1], 1),
        (&[tile / 3, 7], 1),
        (&[40, 16 * run], 1),
        (&[tile + 1, 3], 0),
        (&[2, 300 * run / line, 3 * line], 1),
        (&[67 * 256 / (2 * line) * run, 2 * line], 0),
        (&[9 * 256 / line * run, 2 * line + 1], 0),
        (&[2, tile + 77], 0),
        (&[2, 3, 1024], 1),
        (&[19, 5, 300], 1),
    ];
    let mut cases: Vec<Case> = shapes.map(|(shape, axis)| Case::dense(shape, axis)).into();
    for _ in 0..RANDOM_CASES {
        let shape = random_shape(1, RANDOM_ELEMENTS * 4 / (size as i64).max(2), rng);
        let (x, out) = (View::random(&shape, rng), Some(View::random(&shape, rng)));
        cases.push(Case { x, out, ..Case::dense(&shape, rng.usize(..shape.len())) });
    }
    cases.into_iter().map(|case| case.with_random_options(can_be_in_place, rng)).collect()
}
