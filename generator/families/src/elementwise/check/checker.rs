//! Runs one case, and compares every byte of its memory with what should be there.

use anyhow::{Context, Result};
use fastrand::Rng;
use kernsmith_harness::{
    ALIGNMENT, EntryPoint, GUARD_BYTES, Mismatch, Number, Refusal, SharedDevice, Tensor, Values,
    View, coordinates, element_bytes, first_difference, store_input, stray_write,
};
use kernsmith_plan::{Accepts, Arg, ArgKind};
use kernsmith_spec::dtype::{Class, Dtype};

use super::cases::{Case, Input};
use crate::common::formula::Formula;
use crate::common::matrix::arithmetic_dtype;
use crate::common::reference::{Expected, Reference};

pub struct Checker<'a, 'd> {
    pub shared: &'a SharedDevice<'d>,
    pub arguments: &'a [Arg],
    pub formula: &'a Formula,
    pub entry_point: &'a EntryPoint,
    pub reference: Reference<'a>,
    pub values: &'a Values,
}

#[derive(Clone)]
enum Operand {
    /// `base` is the aligned place in the arena that the view counts from.
    Placed {
        view: View,
        dtype: Dtype,
        base: usize,
    },
    Scalar(Number),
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
        let (dtype, shape) = (self.formula.output, &case.out.shape);
        let mut before = Vec::new();
        let operands = self.lay_out(case, &mut before, rng);
        let places: Vec<_> = operands.iter().map(|operand| operand.places(shape)).collect();
        let inputs_at = |arena: &[u8], position: usize, numbers: &mut Vec<Number>| {
            numbers.clear();
            numbers.extend(operands.iter().zip(&places).skip(1).map(|found| match found {
                (Operand::Placed { dtype, .. }, at) => Number::load(*dtype, &arena[at[position]..]),
                (Operand::Scalar(number), _) => self.as_compared(*number),
            }));
        };

        let in_place = places[1..].contains(&places[0]);
        let mut inputs = Vec::new();
        let mut expected = Vec::with_capacity(places[0].len());
        for (position, &place) in places[0].iter().enumerate() {
            inputs_at(&before, position, &mut inputs);
            expected.push(self.reference.evaluate(&inputs, case.alpha)?);
            if !in_place {
                poison(&expected[position], dtype, &mut before[place..]);
            }
        }

        let mut after = match self.launch(case, &operands, &before, rng)? {
            Ok(after) => after,
            Err(refusal) => return Ok(Some(Mismatch::new(case, refusal.to_string()))),
        };
        let size = element_bytes(dtype);
        for (position, &place) in places[0].iter().enumerate() {
            let (old, new) = (&before[place..place + size], &mut after[place..place + size]);
            let got = Number::load(dtype, new);
            if !expected[position].accepts(got) {
                inputs_at(&before, position, &mut inputs);
                let what = if old == new { "element not written" } else { "wrong result" };
                let mut mismatch = Mismatch::new(case, what.into());
                mismatch.element(coordinates(shape, position), &inputs, got, &expected[position]);
                mismatch.alpha = case.alpha.map(|alpha| alpha.to_string());
                return Ok(Some(mismatch));
            }
            new.copy_from_slice(old);
        }
        Ok(first_difference(&before, &after)
            .map(|place| Mismatch::new(case, self.describe_stray(&operands, place))))
    }

    /// Places the output and then the inputs in the arena, and fills in their values.
    fn lay_out(&self, case: &Case, arena: &mut Vec<u8>, rng: &mut Rng) -> Vec<Operand> {
        let (input_dtype, output_dtype) = (self.formula.input, self.formula.output);
        let mut operands = vec![Operand::place(&case.out, output_dtype, arena, rng)];
        for input in &case.inputs {
            let mut place = |view: &View| Operand::place(view, input_dtype, arena, rng);
            let operand = match input {
                Input::Random(view) => place(view),
                Input::Given(numbers) => place(&View::dense(&[numbers.len() as i64])),
                Input::InPlace if input_dtype == output_dtype => operands[0].clone(),
                Input::InPlace => place(&case.out),
                Input::Scalar(number) => Operand::Scalar(*number),
            };
            if let Operand::Placed { view, .. } = &operand {
                for (position, place) in operand.places(&view.shape).into_iter().enumerate() {
                    let number = match input {
                        Input::Given(numbers) => numbers[position],
                        _ => self.values.random(rng),
                    };
                    store_input(number, input_dtype, arena, place);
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
        if built_in && formula.output == Dtype::Bool { scalar.cast(formula.input) } else { scalar }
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
            let alpha = case.alpha.map(Operand::Scalar);
            let tensors = operands.iter().chain(&alpha).map(|operand| match operand {
                Operand::Placed { view, dtype, base } => Tensor::View {
                    address: arena.address()
                        + (base + view.origin() * element_bytes(*dtype)) as u64,
                    device: device.ordinal(),
                    dtype: *dtype,
                    shape: view.shape.clone(),
                    strides: (!view.is_dense() || rng.bool()).then(|| view.strides.clone()),
                },
                Operand::Scalar(number) => {
                    Tensor::Scalar(*number, scalar_dtype(self.formula.input, rng.bool()))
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
