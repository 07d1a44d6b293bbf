//! The calls that `verify` makes on a reduction: shapes for every way of walking, then random ones.

use std::fmt;

use fastrand::Rng;
use kernsmith_harness::{View, random_shape};

const RANDOM_CASES: usize = 24;
const RANDOM_ELEMENTS: i64 = 20_000;

pub struct Case {
    pub x: View,
    pub out: View,
    /// `None` stands for every axis.
    pub axes: Option<Vec<usize>>,
    pub keepdims: bool,
}

impl fmt::Display for Case {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Case { x, out, axes, keepdims } = self;
        let axes = axes.as_ref().map_or("all axes".into(), |axes| format!("axes {axes:?}"));
        write!(formatter, "{axes}, keepdims {keepdims} (x {x}; out {out})")
    }
}

impl Case {
    /// The output is dense.
    pub fn new(x: View, axes: Option<Vec<usize>>, keepdims: bool) -> Case {
        let case = Case { x, out: View::dense(&[]), axes, keepdims };
        let extent = |(axis, &extent): (usize, &i64)| match case.reduces(axis) {
            true => keepdims.then_some(1),
            false => Some(extent),
        };
        let shape: Vec<i64> = case.x.shape.iter().enumerate().filter_map(extent).collect();
        Case { out: View::dense(&shape), ..case }
    }

    fn reduces(&self, axis: usize) -> bool {
        self.axes.as_ref().is_none_or(|axes| axes.contains(&axis))
    }

    /// The shape and the strides of `x` along only its reduced axes, or only its kept ones.
    pub fn axes_of_x(&self, reduced: bool) -> (Vec<i64>, Vec<i64>) {
        let all = self.x.shape.iter().zip(&self.x.strides).enumerate();
        all.filter(|(axis, _)| self.reduces(*axis) == reduced).map(|(_, (a, b))| (*a, *b)).unzip()
    }
}

/// `size` is that of an element of the input, in bytes.
pub fn cases(size: usize, needs_elements: bool, rng: &mut Rng) -> Vec<Case> {
    let vector = 16 / size as i64;
    // A longer run than this is divided into parts, whichever way it is loaded.
    let long = 256 * 9 * (4 * vector).max(8);
    let shapes: [(&[i64], &[usize]); 21] = [
        (&[], &[]),
        (&[0, 5], &[1]),
        (&[0], &[0]),
        (&[5, 0], &[1]),
        (&[2, 0, 16], &[0, 1]),
        (&[1], &[0]),
        (&[1100, 3], &[]),
        (&[33_000, 3], &[1]),
        (&[33_000, vector], &[1]),
        (&[300, 3 * vector], &[1]),
        (&[70, 37], &[1]),
        (&[9, 601], &[1]),
        (&[long + 3], &[0]),
        (&[3, 130 * vector], &[0]),
        (&[5, 7, 3 * vector], &[1]),
        (&[long / 2 / vector + 1, 2 * vector], &[0]),
        (&[7000, 3], &[0]),
        (&[40, 131], &[0]),
        (&[6, 5, 49], &[0, 2]),
        (&[2500, 2, 8], &[0, 2]),
        (&[90, 3, 2], &[0, 2]),
    ];
    let dense = |(shape, axes): (&[i64], &[usize])| {
        Case::new(View::dense(shape), Some(axes.into()), rng.bool())
    };
    let mut cases: Vec<Case> = shapes.map(dense).into();
    cases.push(Case::new(View::dense(&[3, 700]).skewed(1), None, false));
    cases.push(Case::new(View::transposed(&[50, 60]), None, true));
    for _ in 0..RANDOM_CASES {
        let shape = random_shape(1, RANDOM_ELEMENTS, rng);
        let mut axes: Vec<usize> = (0..shape.len()).filter(|_| rng.bool()).collect();
        rng.shuffle(&mut axes);
        let mut x = View::random(&shape, rng);
        if rng.u8(..8) == 0 {
            x = x.broadcast(rng.usize(..shape.len()));
        }
        let case = Case::new(x, (rng.u8(..6) > 0).then_some(axes), rng.bool());
        cases.push(Case { out: View::random(&case.out.shape, rng), ..case });
    }
    cases.retain(|case| !needs_elements || !case.axes_of_x(true).0.contains(&0));
    cases
}
