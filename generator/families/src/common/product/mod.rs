//! Describes the matrix product that GEMMs and convolutions share: what it computes, which dtypes
//! go together, and the tiles that run it.

pub(crate) mod activation;
pub(crate) mod axes;
#[cfg(feature = "check")]
pub(crate) mod check;
mod cost;
pub(crate) mod entry;
pub(crate) mod instance;
pub(crate) mod matrices;
pub(crate) mod tile_axes;
pub(crate) mod tiles;

use std::sync::Arc;

use kernsmith_spec::dtype::Dtype::{self, *};

pub use self::activation::{Activation, Expression};
use self::tiles::Major;

/// The op says how two elements are multiplied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Mul,
    /// Each element is first rounded to 10 bits of fraction.
    Tf32,
    And,
    Xor,
    /// The tensor cores keep the whole sum of e4m3, in about 14 bits.
    FastAccum,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Row,
    Col,
    Any,
}

/// A strategy says how the four 8-bit products of an i16 multiplication are put together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strategy {
    Fused,
    Accumulate,
    Separate,
}

#[derive(Clone, Debug)]
pub struct Product {
    pub op: Op,
    pub activation: Activation,
    /// The activation `expr` computes this.
    pub expression: Option<Arc<Expression>>,
    pub a: Dtype,
    pub b: Dtype,
    pub out: Dtype,
    /// These are the layouts of A and of B.
    pub layouts: [Layout; 2],
    /// Only an i16 product has a strategy.
    pub strategy: Option<Strategy>,
}

impl Op {
    pub const ALL: [(&str, Op); 5] = [
        ("mul", Op::Mul),
        ("tf32", Op::Tf32),
        ("and", Op::And),
        ("xor", Op::Xor),
        ("fast_accum", Op::FastAccum),
    ];

    /// Returns the ops that `dtype` has, with the default first.
    pub(crate) fn of(dtype: Dtype) -> &'static [Op] {
        match dtype {
            B1 => &[Op::And, Op::Xor],
            F32 => &[Op::Mul, Op::Tf32],
            E4m3 => &[Op::Mul, Op::FastAccum],
            _ => &[Op::Mul],
        }
    }

    pub fn name(self) -> &'static str {
        Op::ALL[self as usize].0
    }
}

impl Layout {
    pub const ALL: [(&str, Layout); 3] =
        [("row", Layout::Row), ("col", Layout::Col), ("any", Layout::Any)];

    pub fn name(self) -> &'static str {
        Layout::ALL[self as usize].0
    }
}

impl Strategy {
    /// The first strategy is the fastest, and the default.
    pub const ALL: [(&str, Strategy); 3] = [
        ("fused", Strategy::Fused),
        ("accumulate", Strategy::Accumulate),
        ("separate", Strategy::Separate),
    ];

    pub fn name(self) -> &'static str {
        Strategy::ALL[self as usize].0
    }
}

pub(crate) const INPUTS: [Dtype; 12] = [F16, Bf16, F32, F64, E4m3, Cf32, I16, I8, U8, I4, U4, B1];

/// Returns the dtypes that B may have when A has the dtype `a`.
pub(crate) fn partners(a: Dtype) -> Vec<Dtype> {
    let is_partner =
        |b: &Dtype| *b == a || a.is_integer() && b.is_integer() && a.bits() == b.bits();
    INPUTS.into_iter().filter(is_partner).collect()
}

/// Returns the dtypes that the output may have, with the default first.
pub fn outputs(a: Dtype) -> &'static [Dtype] {
    match a {
        F16 => &[F16, F32],
        Bf16 => &[Bf16, F32],
        F32 => &[F32],
        F64 => &[F64],
        Cf32 => &[Cf32],
        E4m3 => &[Bf16, F16, F32, E4m3],
        I16 => &[I64, I32, I16],
        _ => &[I32, I8, U8, F16, Bf16, F32],
    }
}

impl Product {
    /// Returns the dtype that products are added in.
    pub fn sum(&self) -> Dtype {
        match self.a {
            F64 | Cf32 => self.a,
            I16 if self.out != I32 => I64,
            _ if self.a.is_integer() => I32,
            _ => F32,
        }
    }

    /// Returns whether the kernel adds the tensor cores' partial sums into f32 registers as it
    /// goes.
    pub fn promotes(&self) -> bool {
        self.a == E4m3 && self.op == Op::Mul
    }

    /// Returns the dtype of alpha, beta and the epilogue's arithmetic.
    pub fn value(&self) -> Dtype {
        if self.sum() == I32 && self.out != I32 { F32 } else { self.sum() }
    }

    pub fn bias(&self) -> Dtype {
        if self.out.bits() == 8 { self.value() } else { self.out }
    }

    /// Returns the same product on operands whose 4-bit elements have been widened to bytes.
    pub(crate) fn widened(&self) -> Product {
        let [a, b] = [self.a, self.b].map(|dtype| match dtype {
            I4 => I8,
            U4 => U8,
            other => other,
        });
        Product { a, b, ..self.clone() }
    }

    /// Returns whether A, for side 0, or else B is contiguous along M or N instead of K.
    pub fn is_across_k(&self, side: usize) -> bool {
        self.layouts[side] == [Layout::Col, Layout::Row][side]
    }

    /// Says how the A and the B of a call may lie.
    pub(crate) fn majors(&self) -> [Major; 2] {
        [0, 1].map(|side| match self.layouts[side] {
            Layout::Any => Major::Either,
            _ if self.is_across_k(side) => Major::AcrossK,
            _ => Major::AlongK,
        })
    }
}
