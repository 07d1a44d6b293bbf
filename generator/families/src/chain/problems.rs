//! Reads the sizes that a chain lists under `problems`.

use std::sync::Arc;

use kernsmith_plan::Problem;
use kernsmith_spec::diagnostic::{Diagnostic, example};
use kernsmith_spec::{self as spec, wording};

use crate::common::correlation::{Geometry, geometry};
use crate::common::product::axes::Result;
use crate::common::product::matrices;

#[derive(Clone, Debug)]
pub enum Sizes {
    Matrices {
        batch: i64,
        m: i64,
        k: i64,
        middle: i64,
        n: i64,
    },
    /// The first filter's shape has the middle's width.
    Images {
        input: Vec<i64>,
        geometry: Geometry,
        n: i64,
    },
}

impl Sizes {
    pub fn of(problem: &Problem) -> &Sizes {
        problem.details().expect("a chain's problem has its sizes")
    }

    pub fn rank(&self) -> usize {
        match self {
            Sizes::Matrices { .. } => 0,
            Sizes::Images { geometry, .. } => geometry.rank(),
        }
    }

    /// Gives the rows, the channels and the taps of the first product, and the widths of the middle
    /// and the output. chain/select.h computes the same of a call, to find the nearest tuned problem.
    pub fn coordinates(&self) -> [i64; 5] {
        match self {
            &Sizes::Matrices { batch, m, k, middle, n } => [batch * m, k, 1, middle, n],
            Sizes::Images { input, geometry, n } => {
                let (filter, last) = (&geometry.filter, input.len() - 1);
                let rows = geometry.output(input)[..last].iter().product();
                [rows, filter[last], filter[1..last].iter().product(), filter[0], *n]
            }
        }
    }

    /// Gives the input and the geometry of the second product, where the first is a convolution.
    pub fn pointwise(input: &[i64], first: &Geometry, n: i64) -> (Vec<i64>, Geometry) {
        let [zeros, ones] = [0, 1].map(|value| vec![value; first.rank()]);
        let second = Geometry {
            filter: [&[n], &ones[..], &first.filter[..1]].concat(),
            stride: ones.clone(),
            padding: zeros.clone(),
            padding_after: zeros,
            dilation: ones,
            groups: 1,
            flip: false,
        };
        (first.output(input), second)
    }

    pub fn into_problem(self, written: spec::Problem) -> Problem {
        let shape = match &self {
            &Sizes::Matrices { batch, m, k, middle, n } => vec![batch, m, k, middle, n],
            Sizes::Images { input, n, .. } => [&input[..], &[*n]].concat(),
        };
        let coordinates = self.coordinates().into();
        Problem { shape, axis: 0, details: Some(Arc::new(self)), coordinates, written }
    }
}

pub fn read(written: &spec::Problem, convolves: bool) -> Result<Problem> {
    let sizes = if convolves { images(written)? } else { of_matrices(written)? };
    Ok(sizes.into_problem(written.clone()))
}

fn of_matrices(written: &spec::Problem) -> Result<Sizes> {
    let (names, sample) =
        (["batch", "m", "k", "middle", "n"], "{m: 100000, k: 64, middle: 256, n: 64}");
    let shape = matrices::read_sizes(written, "chain", &names, sample)?.shape;
    let [batch, m, k, middle, n] = shape.try_into().expect("each name has a size");
    Ok(Sizes::Matrices { batch, m, k, middle, n })
}

fn images(written: &spec::Problem) -> Result<Sizes> {
    const SAMPLE: &str = "{input: [8, 56, 56, 64], filter: [64, 3, 3, 64], padding: 1, n: 256}";
    let remedy = || wording!("give the second product's filters, as in {}", example(SAMPLE));
    let (widths, sizes): (Vec<_>, Vec<_>) =
        written.sizes.iter().cloned().partition(|(key, _)| key.value == "n");
    if sizes.iter().all(|(key, _)| key.value != "input") {
        return Err(Diagnostic::error(
            written.span,
            "this chain starts with a convolution, so its problem needs an `input`",
            wording!("write {}", example(SAMPLE)),
        ));
    }
    let first = geometry::problem(&spec::Problem { sizes, ..written.clone() })?;
    let Some((_, width)) = widths.first() else {
        return Err(Diagnostic::error(written.span, "this problem has no `n`", remedy()));
    };
    let [n] = geometry::integers("n", width, 1)?[..] else {
        return Err(Diagnostic::error(width.span, "`n` is one number", remedy()));
    };
    let geometry = first.details::<Geometry>().expect("a convolution's problem has one").clone();
    if geometry.output(&first.shape).iter().map(|&it| it as f64).product::<f64>() * n as f64
        > 2_f64.powi(56)
    {
        return Err(Diagnostic::error(
            width.span,
            "this problem is too large",
            "keep it to 2^56 products",
        ));
    }
    Ok(Sizes::Images { input: first.shape, geometry, n })
}
