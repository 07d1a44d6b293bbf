//! The calls that `verify` makes on a norm: a row length for each way of dividing it, and then
//! random layouts and options.

use std::fmt;

use fastrand::Rng;
use kernsmith_harness::{View, random_shape};

use crate::norm::Op;

const RANDOM_CASES: usize = 32;
const RANDOM_ELEMENTS: i64 = 12_000;

pub struct Case {
    pub x: View,
    /// Without a view of its own, `out` is `x`.
    pub out: Option<View>,
    /// This is the mask or the residual.
    pub addend: Option<View>,
    pub sum: Option<View>,
    pub weight: Option<View>,
    pub bias: Option<View>,
    /// This is `scale` or `eps`.
    pub number: Option<f32>,
    pub causal: bool,
}

impl fmt::Display for Case {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Case { x, out, addend, sum, weight, bias, number, causal } = self;
        write!(formatter, "x {x}")?;
        let views = [
            ("out", out),
            ("mask or residual", addend),
            ("sum", sum),
            ("weight", weight),
            ("bias", bias),
        ];
        for (name, view) in views {
            view.iter().try_for_each(|view| write!(formatter, "; {name} {view}"))?;
        }
        number.iter().try_for_each(|number| write!(formatter, "; scale or eps {number}"))?;
        write!(formatter, "{}", if *causal { "; causal" } else { "" })
    }
}

impl Case {
    /// Makes the call that a network would, on contiguous tensors.
    pub fn usual(op: Op, shape: &[i64]) -> Case {
        let vector = || View::dense(&shape[shape.len() - 1..]);
        Case {
            x: View::dense(shape),
            out: Some(View::dense(shape)),
            addend: None,
            sum: None,
            weight: (!op.is_softmax()).then(vector),
            bias: (op == Op::LayerNorm).then(vector),
            number: None,
            causal: false,
        }
    }

    fn random(
        op: Op,
        shape: &[i64],
        may_be_in_place: bool,
        layout: fn(&[i64], &mut Rng) -> View,
        rng: &mut Rng,
    ) -> Case {
        let (is_norm, length) = (!op.is_softmax(), &shape[shape.len() - 1..]);
        let repeated: Vec<i64> = shape[rng.usize(..shape.len())..]
            .iter()
            .map(|&it| if rng.u8(..4) == 0 { 1 } else { it })
            .collect();
        let addend = rng.bool().then(|| layout(if rng.bool() { shape } else { &repeated }, rng));
        Case {
            x: layout(shape, rng),
            out: (!may_be_in_place || rng.u8(..4) > 0).then(|| layout(shape, rng)),
            sum: (is_norm && addend.is_some() && rng.bool()).then(|| layout(shape, rng)),
            addend,
            weight: (is_norm && rng.bool()).then(|| layout(length, rng)),
            bias: (is_norm && rng.bool()).then(|| layout(length, rng)),
            number: rng
                .bool()
                .then(|| if is_norm { [1e-12, 0.5] } else { [0.088, -2.0] }[rng.usize(..2)]),
            causal: !is_norm && rng.u8(..3) == 0,
        }
    }
}

pub fn cases(op: Op, may_be_in_place: bool, rng: &mut Rng) -> Vec<Case> {
    // These go from one thread for a row, through a warp, a block and a cluster, to two launches.
    let shapes: [&[i64]; 17] = [
        &[0, 5],
        &[5, 0],
        &[1],
        &[300, 3],
        &[2, 70, 64],
        &[9001, 56],
        &[40, 17],
        &[2, 9, 200],
        &[29, 80],
        &[7, 104],
        &[7, 240],
        &[5, 1024],
        &[3, 4099],
        &[2, 20_000],
        &[2, 50_257],
        &[1, 140_000],
        &[1, 900_001],
    ];
    let mut cases: Vec<Case> = shapes.iter().map(|shape| Case::usual(op, shape)).collect();
    cases.extend(
        shapes.map(|shape| Case::random(op, shape, may_be_in_place, |it, _| View::dense(it), rng)),
    );
    for _ in 0..RANDOM_CASES {
        let shape = random_shape(1, RANDOM_ELEMENTS, rng);
        cases.push(Case::random(op, &shape, may_be_in_place, View::random, rng));
    }
    cases
}
