//! Gives the tensors of one product random values, and works out what its outputs may be.

use anyhow::Result;
use fastrand::Rng;
use kernsmith_harness::{Arena, Number, Placed, Tensor, Values, View};
use kernsmith_spec::dtype::Dtype;
use num_complex::Complex64;

use super::answer::{Answer, Terms};
use super::bound::Sum;
use super::operands::{Factor, Fill, Operands};
use crate::common::product::Product;

enum Term {
    Absent,
    Host(Number, Dtype),
    Device(Placed),
}

pub struct Stage<'a> {
    product: &'a Product,
    /// Each output sums this many products.
    length: usize,
    /// The tensors are `out`, `a` and `b`.
    pub tensors: [Placed; 3],
    /// The terms are `c`, alpha, beta and the bias.
    terms: [Term; 4],
}

/// Returns the row-major position of `index` in a tensor that is broadcast to the index's
/// dimensions.
pub fn position(shape: &[i64], index: &[usize]) -> usize {
    let pairs = shape.iter().zip(&index[index.len() - shape.len()..]);
    pairs.fold(0, |position, (&extent, at)| position * extent as usize + at % extent as usize)
}

/// Returns the factor that brings a requantised sum to about the range of the output.
fn scale_of(product: &Product, length: usize) -> f64 {
    let typical = 4_f64.powi(product.a.bits().into()) * (length as f64 + 1.0).sqrt();
    match product.out {
        Dtype::I16 => (200_000.0 / typical).log2().floor().exp2(),
        _ if product.a.is_integer() && !product.value().is_integer() => 30.0 / typical,
        _ => 1.0,
    }
}

impl<'a> Stage<'a> {
    pub fn new(
        arena: &mut Arena,
        product: &'a Product,
        operands: &Operands,
        length: usize,
        rng: &mut Rng,
    ) -> Result<Self> {
        let mut add = |name, view: &View, dtype: Dtype, scale: f64| {
            let placed = arena.add(name, view.clone(), dtype, rng)?;
            // Random bytes already make any integer, but large factors would leave f64's exact range.
            if matches!(dtype, Dtype::I32 | Dtype::I64) {
                arena.fill(&placed, || Number::Int(rng.i128(-999..=999)));
            } else if !dtype.is_integer() {
                arena.fill(&placed, || {
                    Number::Complex(Values::typical(dtype, rng).complex() * scale)
                });
            }
            anyhow::Ok(placed)
        };
        let out = add("out", &operands.out, product.out, 1.0)?;
        let a = add("a", &operands.a, product.a, 1.0)?;
        let b = add("b", &operands.b, if operands.is_split { Dtype::U8 } else { product.b }, 1.0)?;
        let c = match &operands.c {
            Some(Some(view)) => Term::Device(add("c", view, product.out, 1.0)?),
            Some(None) => Term::Device(out.clone()),
            None => Term::Absent,
        };
        let bias = operands.bias.as_ref().map(|view| add("bias", view, product.bias(), 1.0));
        let bias = bias.transpose()?.map_or(Term::Absent, Term::Device);
        let (value, scale) = (product.value(), scale_of(product, length));
        let mut factor = |name, factor: &Factor, scale| match factor {
            Factor::Absent => Ok(Term::Absent),
            Factor::Constant(number) => {
                Ok(Term::Host(Number::Real(number * scale).cast(value), value))
            }
            Factor::Vector(view) => add(name, view, value, scale).map(Term::Device),
        };
        let alpha = match product.out {
            Dtype::I16 => Term::Host(Number::Real(scale), Dtype::F64),
            _ => factor("alpha", &operands.alpha, scale)?,
        };
        let beta = factor("beta", &operands.beta, 1.0)?;
        if let (Term::Device(c), Factor::Constant(0.0), false) =
            (&c, &operands.beta, product.out.is_integer())
        {
            arena.fill(c, || Number::Real(f64::NAN));
        }
        for (side, tensor) in [&a, &b].into_iter().enumerate() {
            match operands.fill {
                Fill::MixedSigns => {}
                Fill::OneSign => {
                    arena.fill(tensor, || Number::Complex(Complex64::new(rng.f64(), rng.f64())))
                }
                Fill::Constants(values) => arena.fill(tensor, || Number::Int(values[side])),
            }
        }
        let (tensors, terms) = ([out, a, b], [c, alpha, beta, bias]);
        Ok(Stage { product, length, tensors, terms })
    }

    /// Gives the tensors and then the terms, for an arena at this address.
    pub fn arguments(&self, address: u64, device: i32) -> Vec<Tensor> {
        let terms = self.terms.iter().map(|term| match term {
            Term::Absent => Tensor::Null,
            Term::Host(number, dtype) => Tensor::Scalar(*number, *dtype),
            Term::Device(tensor) => tensor.tensor(address, device),
        });
        self.tensors.iter().map(|tensor| tensor.tensor(address, device)).chain(terms).collect()
    }

    pub fn operand(&self, arena: &Arena, side: usize, position: usize) -> Complex64 {
        let tensor = &self.tensors[1 + side];
        let element = |position| arena.element(tensor, position);
        if tensor.dtype == [self.product.a, self.product.b][side] {
            return element(position).complex();
        }
        256.0 * element(position).cast(Dtype::I8).complex()
            + element(position + tensor.view.elements() / 2).complex()
    }

    /// The output has this `index`, and the epilogue's vectors are read at `along`.
    pub fn answer(
        &self,
        arena: &Arena,
        [index, along]: [&[usize]; 2],
        sum: Sum,
        ulps: u32,
    ) -> Answer {
        let [c, alpha, beta, bias] = std::array::from_fn(|which| match &self.terms[which] {
            Term::Absent => None,
            Term::Host(number, _) => Some(*number),
            Term::Device(tensor) => {
                let index = if which == 0 { index } else { along };
                Some(arena.element(tensor, position(&tensor.view.shape, index)))
            }
        });
        let (one, zero) = (Number::Int(1), Number::Int(0));
        let (alpha, beta, bias) = (alpha.unwrap_or(one), beta.unwrap_or(one), bias.unwrap_or(zero));
        let terms = Terms { alpha, beta, c: c.filter(|_| beta.complex() != 0.0.into()), bias };
        Answer::new(self.product, self.length, sum, &terms, ulps)
    }
}
