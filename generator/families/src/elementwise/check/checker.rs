//! Runs one case, and compares every byte of its memory with what should be there.

use anyhow::{Context, Result};
use fastrand::Rng;
use kernsmith_harness::{
    ALIGNMENT, EntryPoint, GUARD_BYTES, Mismatch, Number, Refusal, SharedDevice, Tensor, View,
    coordinates, element_bytes, first_difference, store_input, stray_write,
};
use kernsmith_plan::{Accepts, Arg, ArgKind};
use kernsmith_spec::dtype::{Class, Dtype};

use super::cases::{Case, Input};
use super::values::InputValues;
use crate::common::formula::Formula;
use crate::common::matrix::arithmetic_dtype;
use crate::common::reference::{Expected, Reference};

pub struct Checker<'a, 'd> {
    pub shared: &'a SharedDevice<'d>,
    pub arguments: &'a [Arg],
    pub formula: &'a Formula,
    pub entry_point: &'a EntryPoint,
    pub reference: Reference<'a>,
    pub values: &'a [InputValues],
}

#[derive(Clone)]
enum Operand {
    /// `base` is the aligned place in the arena that the view counts from.
    Placed { view: View, dtype: Dtype, base: usize },
    /// The scalar stands for an input of this dtype.
    Scalar(Number, Dtype),
}

impl Operand {
    fn place(view: &View, dtype: Dtype, arena: &mut Vec<u8>, rng: &mut Rng) -> Operand {
        let start = arena.len();
        let bytes = (view.span() * element_bytes(dtype)).next_multiple_of(ALIGNMENT);
        arena.resize(start + bytes + 2 * GUARD_BYTES, 0);
        rng.fill(&mut arena[start..]);
        Operand::Placed { view: view.clone(), dtype, base: start + GUARD_BYTES }
    }

    /// Returns the place in the arena of each element, once broadcast to `shape`.
    fn places(&self, shape: &[i64]) -> Vec<usize> {
        let Operand::Placed { view, dtype, base } = self else { return Vec::new() };
        let size = element_bytes(*dtype);
        view.offsets(shape).into_iter().map(|offset| base + offset * size).collect()
    }
}

impl Checker<'_, '_> {
    /// An error means that the device failed, and nothing more can be checked.
    pub fn check(&self, case: &Case, rng: &mut Rng) -> Result<Option<Mismatch>> {
        let (outputs, shape) = (&self.formula.outputs, &case.out.shape);
        let mut before = Vec::new();
        let operands = self.lay_out(case, &mut before, rng);
        let places: Vec<_> = operands.iter().map(|operand| operand.places(shape)).collect();
        let (written, read) = places.split_at(outputs.len());
        let inputs_at = |arena: &[u8], position: usize, numbers: &mut Vec<Number>| {
            numbers.clear();
            numbers.extend(operands[outputs.len()..].iter().zip(read).map(|found| match found {
                (Operand::Placed { dtype, .. }, at) => Number::load(*dtype, &arena[at[position]..]),
                (Operand::Scalar(number, _), _) => self.as_compared(*number),
            }));
        };

        let mut inputs = Vec::new();
        let mut expected = Vec::with_capacity(written[0].len());
        for position in 0..written[0].len() {
            inputs_at(&before, position, &mut inputs);
            expected.push(self.expected(&inputs, shape, position, case.alpha)?);
        }
        for (output, own) in written.iter().enumerate().filter(|(_, own)| !read.contains(own)) {
            for (right, &place) in expected.iter().zip(own) {
                poison(&right[output], outputs[output], &mut before[place..]);
            }
        }

        let mut after = match self.launch(case, &operands, &before, rng)? {
            Ok(after) => after,
            Err(refusal) => return Ok(Some(Mismatch::new(case, refusal.to_string()))),
        };
        for (output, (own, &dtype)) in written.iter().zip(outputs).enumerate() {
            let size = element_bytes(dtype);
            for (position, &place) in own.iter().enumerate() {
                let (old, new) = (&before[place..place + size], &mut after[place..place + size]);
                let (got, right) = (Number::load(dtype, new), &expected[position][output]);
                if !right.accepts(got) {
                    inputs_at(&before, position, &mut inputs);
                    let what = if old == new { "element not written" } else { "wrong result" };
                    let mut mismatch = Mismatch::new(case, self.in_output(what, output));
                    mismatch.element(coordinates(shape, position), &inputs, got, right);
                    mismatch.alpha = case.alpha.map(|alpha| alpha.to_string());
                    return Ok(Some(mismatch));
                }
                new.copy_from_slice(old);
            }
        }
        Ok(first_difference(&before, &after)
            .map(|place| Mismatch::new(case, self.describe_stray(&operands, place))))
    }

    /// Gives what each output may hold at a row-major `position` of `shape`.
    pub fn expected(
        &self,
        inputs: &[Number],
        shape: &[i64],
        position: usize,
        alpha: Option<Number>,
    ) -> Result<Vec<Expected>> {
        let along = |axis: &i8| {
            let axis = isize::from(*axis).rem_euclid(shape.len() as isize) as usize;
            coordinates(shape, position)[axis] as i64
        };
        self.reference.outputs(
            inputs,
            &Vec::from_iter(self.formula.coordinates.iter().map(along)),
            alpha,
        )
    }

    /// Adds the output's name to a finding, if there are several.
    pub fn in_output(&self, what: &str, output: usize) -> String {
        match self.formula.outputs.len() {
            1 => what.into(),
            _ => format!("{what} in `{}`", self.arguments[output].name),
        }
    }

    /// Places the outputs and then the inputs in the arena, and fills in their values.
    fn lay_out(&self, case: &Case, arena: &mut Vec<u8>, rng: &mut Rng) -> Vec<Operand> {
        let Formula { inputs, outputs, .. } = self.formula;
        let views = std::iter::once(&case.out).chain(std::iter::repeat(&case.other_outs));
        let output = |(view, dtype): (&View, &Dtype)| Operand::place(view, *dtype, arena, rng);
        let mut operands: Vec<Operand> = views.zip(outputs).map(output).collect();
        for ((input, &dtype), values) in case.inputs.iter().zip(inputs).zip(self.values) {
            // Two inputs may share memory only if they read the same numbers from it.
            let may_share = |output: &Dtype| {
                *output == dtype || inputs.len() == 1 && output.bits() == dtype.bits()
            };
            let shared = outputs.iter().position(may_share).map(|output| &operands[output]);
            let mut place = |view: &View| Operand::place(view, dtype, arena, rng);
            let operand = match (input, shared) {
                (Input::Random(view), _) => place(view),
                (Input::Given(numbers), _) => place(&View::dense(&[numbers.len() as i64])),
                (Input::InPlace, Some(Operand::Placed { view, base, .. })) => {
                    Operand::Placed { view: view.clone(), dtype, base: *base }
                }
                (Input::InPlace, _) => place(&case.out),
                (Input::Scalar(number), _) => Operand::Scalar(*number, dtype),
            };
            if let Operand::Placed { view, .. } = &operand {
                for (position, place) in operand.places(&view.shape).into_iter().enumerate() {
                    let number = match input {
                        Input::Given(numbers) => numbers[position],
                        _ => values.elements.random(rng),
                    };
                    store_input(number, dtype, arena, place);
                }
            }
            operands.push(operand);
        }
        operands
    }

    /// Rounds a scalar to a 16-bit dtype, as the built-in comparisons do and no other operation
    /// does.
    fn as_compared(&self, scalar: Number) -> Number {
        let built_in = self
            .arguments
            .iter()
            .any(|arg| matches!(arg.kind, ArgKind::Input { accepts: Accepts::HostScalar, .. }));
        let formula = self.formula;
        if built_in && formula.outputs == [Dtype::Bool] {
            scalar.cast(formula.dtype)
        } else {
            scalar
        }
    }

    /// Makes the call, and returns the arena's bytes after it.
    fn launch(
        &self,
        case: &Case,
        operands: &[Operand],
        before: &[u8],
        rng: &mut Rng,
    ) -> Result<Result<Vec<u8>, Refusal>> {
        let device = self.shared.device;
        let mut after = vec![0; before.len()];
        self.shared.take_turn(before.len(), |arena| {
            let alpha = case.alpha.map(|alpha| Operand::Scalar(alpha, self.formula.dtype));
            let tensors = operands.iter().chain(&alpha).map(|operand| match operand {
                Operand::Placed { view, dtype, base } => Tensor::View {
                    address: arena.address()
                        + (base + view.origin() * element_bytes(*dtype)) as u64,
                    device: device.ordinal(),
                    dtype: *dtype,
                    shape: view.shape.clone(),
                    strides: (!view.is_dense() || rng.bool()).then(|| view.strides.clone()),
                },
                Operand::Scalar(number, dtype) => {
                    Tensor::Scalar(*number, scalar_dtype(*dtype, rng.bool()))
                }
            });
            let tensors: Vec<Tensor> = tensors.collect();
            arena.write(0, before)?;
            // SAFETY: every view lies in the arena.
            if let Err(refusal) = unsafe { self.entry_point.call(&tensors) } {
                return Ok(Err(refusal));
            }
            arena.read(0, &mut after).context("the kernel failed")?;
            Ok(Ok(after))
        })
    }

    fn describe_stray(&self, operands: &[Operand], place: usize) -> String {
        let named = self.arguments.iter().zip(operands);
        let found = named.filter_map(|(arg, operand)| match operand {
            Operand::Placed { view, dtype, base } if base - GUARD_BYTES <= place => {
                Some((usize::MAX - base, arg, base + view.origin() * element_bytes(*dtype)))
            }
            _ => None,
        });
        found.min_by_key(|found| found.0).map_or_else(String::new, |(_, arg, origin)| {
            stray_write(&arg.name, place as i64 - origin as i64)
        })
    }
}

/// Writes a wrong answer at the start of `bytes`, so that a skipped element cannot pass.
pub fn poison(expected: &Expected, dtype: Dtype, bytes: &mut [u8]) {
    let bytes = &mut bytes[..element_bytes(dtype)];
    for pattern in [0xa5, 0x5a, 0xff] {
        bytes.fill(pattern);
        if !expected.accepts(Number::load(dtype, bytes)) {
            break;
        }
    }
}

/// Callers pass a scalar in the arithmetic's own dtype, or in the widest of its kind.
fn scalar_dtype(input: Dtype, widest: bool) -> Dtype {
    match input.class() {
        _ if !widest => arithmetic_dtype(input),
        Class::Signed | Class::Bool => Dtype::I64,
        Class::Unsigned => Dtype::U64,
        Class::Complex => Dtype::Cf64,
        _ => Dtype::F64,
    }
}
