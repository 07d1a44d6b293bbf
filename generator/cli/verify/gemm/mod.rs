//! Checks a GEMM's route.

mod answer;
pub mod cases;

use anyhow::{Context, Result};
use fastrand::Rng;
use kernsmith::dtype::Dtype;
use kernsmith::family::gemm::{Product, Route};
use kernsmith::plan::Problem;
use num_complex::Complex64;

use self::answer::{Answer, Terms, dot};
use self::cases::{Case, Factor, cases};
use super::arena::{Arena, Placed, Rig, one_problem_at_a_time};
use super::report::{Mismatch, Outcome};
use super::values::Values;
use super::view::View;
use crate::gpu::{Number, Tensor};

/// Beyond this many products, only the outputs where some rows and columns cross are computed.
const FULL_CHECK: i64 = 1 << 24;
const SAMPLED_LINES: usize = 61;

pub fn check(
    rig: &Rig,
    route: &Route,
    problems: &[Problem],
    ulps: u32,
    rng: &mut Rng,
) -> Result<Outcome> {
    let mut cases = cases(route, rng);
    let ordinary = cases.len();
    let sizes = problems.iter().filter_map(|problem| problem.shape[..].try_into().ok());
    cases.extend(sizes.map(|sizes| Case::dense(route, sizes)));
    let mut elements = 0;
    for (index, case) in cases.iter().enumerate() {
        let _turn = (index >= ordinary).then(one_problem_at_a_time);
        let call = Call::new(&route.product, case, rng);
        match call.and_then(|call| call.check(rig, ulps, rng)).with_context(|| case.to_string())? {
            Ok(checked) => elements += checked,
            Err(mismatch) => return Ok(Outcome::Failed(mismatch)),
        }
    }
    Ok(Outcome::Passed { calls: cases.len(), elements })
}

enum Term {
    Absent,
    Host(Number),
    Device(Placed),
}

struct Call<'a> {
    product: &'a Product,
    case: &'a Case,
    arena: Arena,
    /// out, a and b.
    matrices: [Placed; 3],
    /// c, alpha, beta and bias.
    terms: [Term; 4],
}

/// In row-major order, of a tensor that is broadcast to three dimensions.
fn position(tensor: &Placed, index: [usize; 3]) -> usize {
    let shape = &tensor.view.shape;
    let pairs = shape.iter().zip(&index[3 - shape.len()..]);
    pairs.fold(0, |position, (&extent, at)| position * extent as usize + at % extent as usize)
}

/// All of them, or the first, the last and some between.
fn sample(extent: i64, is_full: bool, rng: &mut Rng) -> Vec<usize> {
    let extent = extent as usize;
    if is_full || extent <= SAMPLED_LINES {
        return (0..extent).collect();
    }
    let step = extent as f64 / SAMPLED_LINES as f64;
    let between = (0..SAMPLED_LINES).map(|part| ((part as f64 + rng.f64()) * step) as usize);
    let mut lines: Vec<usize> = [0].into_iter().chain(between).chain([extent - 1]).collect();
    lines.dedup();
    lines
}

impl<'a> Call<'a> {
    fn new(product: &'a Product, case: &'a Case, rng: &mut Rng) -> Result<Self> {
        let mut arena = Arena::default();
        // Requantised sums are scaled to about the range of a byte.
        let largest = if product.a.is_integer() && product.out != Dtype::I32 {
            1 << product.a.bits()
        } else {
            1
        };
        let scale = if largest > 1 {
            30.0 / f64::from(largest * largest) / (case.sizes[3] as f64 + 1.0).sqrt()
        } else {
            1.0
        };
        let mut add = |name, view: &View, dtype: Dtype, scale: f64| {
            let placed = arena.add(name, view.clone(), dtype, rng)?;
            // Random bytes already make any integer, but large factors would leave f64's exact range.
            if dtype == Dtype::I32 {
                arena.fill(&placed, || Number::Int(rng.i128(-999..=999)));
            } else if !dtype.is_integer() {
                arena.fill(&placed, || {
                    Number::Complex(Values::typical(dtype, rng).complex() * scale)
                });
            }
            anyhow::Ok(placed)
        };
        let out = add("out", &case.out, product.out, 1.0)?;
        let (a, b) = (add("a", &case.a, product.a, 1.0)?, add("b", &case.b, product.b, 1.0)?);
        let c = match &case.c {
            Some(Some(view)) => Term::Device(add("c", view, product.out, 1.0)?),
            Some(None) => Term::Device(out.clone()),
            None => Term::Absent,
        };
        let bias = case.bias.as_ref().map(|view| add("bias", view, product.bias(), 1.0));
        let bias = bias.transpose()?.map_or(Term::Absent, Term::Device);
        let mut factor = |name, factor: &Factor, scale| match factor {
            Factor::Absent => Ok(Term::Absent),
            Factor::Constant(value) => {
                Ok(Term::Host(Number::Real(value * scale).cast(product.value())))
            }
            Factor::Vector(view) => add(name, view, product.value(), scale).map(Term::Device),
        };
        let (alpha, beta) =
            (factor("alpha", &case.alpha, scale)?, factor("beta", &case.beta, 1.0)?);
        if let (Term::Device(c), Factor::Constant(0.0), false) =
            (&c, &case.beta, product.out.is_integer())
        {
            arena.fill(c, || Number::Real(f64::NAN));
        }
        Ok(Call { product, case, arena, matrices: [out, a, b], terms: [c, alpha, beta, bias] })
    }

    fn terms_at(&self, index: [usize; 3]) -> Terms {
        let [c, alpha, beta, bias] = self.terms.each_ref().map(|term| match term {
            Term::Absent => None,
            Term::Host(number) => Some(*number),
            Term::Device(tensor) => Some(self.arena.element(tensor, position(tensor, index))),
        });
        let (one, zero) = (Number::Int(1), Number::Int(0));
        let (alpha, beta, bias) = (alpha.unwrap_or(one), beta.unwrap_or(one), bias.unwrap_or(zero));
        Terms { alpha, beta, c: c.filter(|_| beta.complex() != 0.0.into()), bias }
    }

    /// Gives the number of outputs that were compared.
    fn check(mut self, rig: &Rig, ulps: u32, rng: &mut Rng) -> Result<Result<u64, Mismatch>> {
        let arguments = |address, device| {
            let terms = self.terms.iter().map(|term| match term {
                Term::Absent => Tensor::Null,
                Term::Host(number) => Tensor::Scalar(*number, self.product.value()),
                Term::Device(tensor) => tensor.tensor(address, device),
            });
            self.matrices.iter().map(|tensor| tensor.tensor(address, device)).chain(terms).collect()
        };
        if let Some(refusal) = self.arena.run(rig, arguments, rng)? {
            return Ok(Err(Mismatch::new(self.case, refusal)));
        }

        let ([batches, m, n, k], [out, a, b]) = (self.case.sizes, &self.matrices);
        let is_full = m * n * k <= FULL_CHECK;
        let mut checked = 0;
        for batch in sample(batches, false, rng) {
            let line = |tensor: &Placed, index: &dyn Fn(usize) -> [usize; 3]| -> Vec<Complex64> {
                (0..k as usize)
                    .map(|at| self.arena.element(tensor, position(tensor, index(at))).complex())
                    .collect()
            };
            let rows = sample(m, is_full, rng)
                .into_iter()
                .map(|row| (row, line(a, &|at| [batch, row, at])));
            let rows: Vec<_> = rows.collect();
            let columns = sample(n, is_full, rng)
                .into_iter()
                .map(|column| (column, line(b, &|at| [batch, at, column])));
            let columns: Vec<_> = columns.collect();
            for ((row, left), (column, right)) in
                rows.iter().flat_map(|row| columns.iter().map(move |it| (row, it)))
            {
                let (index, sums) = ([batch, *row, *column], dot(self.product.op, left, right));
                let answer =
                    Answer::new(self.product, left.len(), sums, &self.terms_at(index), ulps);
                let got = self.arena.take(out.place(position(out, index)), out.dtype);
                if !answer.accepts(got) {
                    let mut mismatch = Mismatch::new(self.case, "wrong result".into());
                    mismatch.element(index[3 - out.view.shape.len()..].into(), &[], got, &answer);
                    return Ok(Err(mismatch));
                }
                checked += 1;
            }
        }
        self.arena.take_all(out);
        Ok(match self.arena.stray() {
            Some(stray) => Err(Mismatch::new(self.case, stray)),
            None => Ok(checked),
        })
    }
}
