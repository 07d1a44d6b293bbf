//! The arguments that `bench` gives each family.

use kernsmith::dtype::{Class, Dtype};
use kernsmith::family::Semantics;
use kernsmith::family::compact::Op;
use kernsmith::family::gemm::Product;
use kernsmith::plan::Problem;

use crate::gpu::{Number, Tensor, integer_range};
use crate::verify::compact::shapes;
use crate::verify::conv;
use crate::verify::gemm::cases::Case;
use crate::verify::product::Operands;
use crate::verify::view::View;

pub enum Argument {
    Tensor(Dense),
    Fixed(Tensor),
}

pub struct Dense {
    pub dtype: Dtype,
    pub shape: Vec<i64>,
    /// Without them it is row-major.
    pub strides: Option<Vec<i64>>,
    /// Half of its elements are zero.
    pub is_sparse: bool,
    /// Half of its elements are read or written.
    is_half_used: bool,
}

impl Dense {
    fn new(dtype: Dtype, shape: &[i64]) -> Dense {
        Dense { dtype, shape: shape.into(), strides: None, is_sparse: false, is_half_used: false }
    }

    pub fn bytes(&self) -> usize {
        let elements = match &self.strides {
            Some(strides) => {
                self.shape.iter().zip(strides).map(|(a, b)| a.saturating_mul(*b)).max()
            }
            None => self.shape.iter().copied().reduce(i64::saturating_mul),
        };
        (elements.unwrap_or(1) as usize).saturating_mul(self.dtype.bits().into()).div_ceil(8)
    }

    /// Read or written by one call.
    pub fn traffic(&self) -> usize {
        self.bytes() >> u8::from(self.is_half_used)
    }
}

pub fn arguments(semantics: &Semantics, problem: &Problem) -> Vec<Argument> {
    let dense = |dtype| Argument::Tensor(Dense::new(dtype, &problem.shape));
    match semantics {
        Semantics::Elementwise(formula) => {
            let inputs = (0..formula.inputs).map(|_| dense(formula.input));
            [dense(formula.output)].into_iter().chain(inputs).collect()
        }
        Semantics::Scan(scan) => {
            let (total, axis) = (Tensor::Null, Tensor::Integer(problem.axis as i32));
            vec![
                dense(scan.output),
                Argument::Fixed(total),
                dense(scan.input),
                Argument::Fixed(axis),
            ]
        }
        Semantics::Compact(op, dtype) => compaction(*op, *dtype, &problem.shape),
        Semantics::Gemm(route) => {
            let sizes = problem.shape[..].try_into().expect("a gemm problem has four sizes");
            multiplication(&route.product, Case::dense(route, sizes).operands)
        }
        Semantics::Conv(route) => {
            let case =
                conv::cases::Case::of_problem(route, problem).expect("it has the route's rank");
            let last = [
                Tensor::Null,
                Tensor::Null,
                Tensor::Null,
                Tensor::Null,
                Tensor::geometry(&case.geometry),
            ];
            let mut arguments = multiplication(&route.product, case.operands);
            arguments.extend(last.map(Argument::Fixed));
            arguments
        }
    }
}

/// Gives each tensor in turn one of the addresses.
pub fn placed(
    arguments: &[Argument],
    mut addresses: impl Iterator<Item = u64>,
    device: i32,
) -> Vec<Tensor> {
    let tensor = |argument: &Argument| match argument {
        Argument::Fixed(tensor) => tensor.clone(),
        Argument::Tensor(Dense { dtype, shape, strides, .. }) => Tensor::View {
            address: addresses.next().unwrap_or_default(),
            device,
            dtype: *dtype,
            shape: shape.clone(),
            strides: strides.clone(),
        },
    };
    arguments.iter().map(tensor).collect()
}

fn multiplication(product: &Product, Operands { out, a, b, .. }: Operands) -> Vec<Argument> {
    let tensor = |(dtype, view): (Dtype, View)| {
        Argument::Tensor(Dense { strides: Some(view.strides), ..Dense::new(dtype, &view.shape) })
    };
    [(product.out, out), (product.a, a), (product.b, b)].map(tensor).into()
}

/// Those of the kernel's problems that suit the route, or else a typical one.
pub fn problems(semantics: &Semantics, written: &[Problem]) -> Vec<Problem> {
    let of_shape = |shape: &[i64]| Problem { shape: shape.into(), ..Problem::default() };
    let typical = match semantics {
        Semantics::Gemm(_) => of_shape(&[1, 4096, 4096, 4096]),
        Semantics::Conv(route) => conv::cases::Case::typical(route),
        _ => of_shape(&[1 << 26]),
    };
    let suits =
        |problem: &&Problem| problem.conv.is_none() || problem.shape.len() == typical.shape.len();
    let suited: Vec<Problem> = written.iter().filter(suits).cloned().collect();
    if suited.is_empty() { vec![typical] } else { suited }
}

/// Multiplications and additions, where those are the work.
pub fn operations(semantics: &Semantics, Problem { shape, conv, .. }: &Problem) -> Option<f64> {
    match semantics {
        Semantics::Gemm(_) => Some(2.0 * shape.iter().product::<i64>() as f64),
        _ => conv.as_ref().map(|geometry| 2.0 * geometry.products(shape)),
    }
}

/// About half of the items are kept, and the outputs have room for all.
fn compaction(op: Op, dtype: Dtype, shape: &[i64]) -> Vec<Argument> {
    let (x, by) = shapes(op, shape);
    let (items, whole) = (x.iter().product(), Dense::new);
    let half = |dtype, shape: &[i64]| Dense { is_half_used: true, ..whole(dtype, shape) };
    let (count, by) = (whole(Dtype::I64, &[1]), by.unwrap_or_default());
    let sparse = Dense { is_sparse: true, ..whole(dtype, &x) };
    let tensors = match op {
        Op::Count => [None, None, Some(count), Some(sparse), None],
        Op::Argwhere => {
            let out = half(Dtype::I64, &[items, x.len() as i64]);
            [Some(out), None, Some(count), Some(sparse), None]
        }
        Op::Select => {
            let (out, mask) = (half(dtype, &[items]), whole(Dtype::Bool, &by));
            [Some(out), None, Some(count), Some(whole(dtype, &x)), Some(mask)]
        }
        Op::Valid => {
            let (indices, count) = (whole(Dtype::I64, &by), whole(Dtype::I64, &by[..1]));
            [whole(dtype, &x), indices, count, half(dtype, &x), whole(dtype, &by)].map(Some)
        }
    };
    let middle = if dtype.class() == Class::Unsigned { integer_range(dtype).end() / 2 } else { 0 };
    let threshold = (op == Op::Valid).then_some(Tensor::Scalar(Number::Int(middle), dtype));
    let tensors = tensors.map(|it| it.map_or(Argument::Fixed(Tensor::Null), Argument::Tensor));
    tensors.into_iter().chain(threshold.map(Argument::Fixed)).collect()
}
