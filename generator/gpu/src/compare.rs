//! Decides whether two instances gave the same result, but for the order of their roundings.

use std::fmt;

use kernsmith_harness::{Number, element_bytes};
use kernsmith_spec::dtype::Dtype;

use crate::median::median;
use crate::slots::{Access, Part};

/// This many elements are sampled to learn how large a typical one is.
const SAMPLES: usize = 4096;
/// This many bytes are compared at once, since most are equal.
const RUN: usize = 4096;

/// Returns the allowed error, relative to an element's size plus a typical element's. It is `None`
/// for a dtype whose results are exact.
fn tolerance(dtype: Dtype) -> Option<f64> {
    let bits = match dtype {
        Dtype::E4m3 | Dtype::E5m2 => 2,
        Dtype::Bf16 => 6,
        Dtype::F16 => 8,
        Dtype::F32 | Dtype::Cf32 => 13,
        Dtype::F64 | Dtype::Cf64 => 42,
        _ => return None,
    };
    Some(0.5_f64.powi(bits))
}

/// An element of a buffer in which two results disagree.
pub struct Difference {
    pub name: String,
    pub index: usize,
    pub got: Number,
    pub expected: Number,
}

impl fmt::Display for Difference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Difference { name, index, got, expected } = self;
        write!(formatter, "`{name}[{index}]` is {got}, not {expected}")
    }
}

/// Finds the first element of an output in which two slots disagree. `tolerance_factor` multiplies
/// the error that a float may have.
pub fn difference(
    parts: &[(Part, usize)],
    got: &[u8],
    expected: &[u8],
    tolerance_factor: f64,
) -> Option<Difference> {
    let mut outputs = parts.iter().filter(|(part, _)| part.access.is_written());
    outputs.find_map(|(Part { name, dtype, bytes, .. }, start)| {
        let [got, expected] = [got, expected].map(|all| &all[*start..start + bytes]);
        let (index, got, expected) = first_mismatch(*dtype, got, expected, tolerance_factor)?;
        Some(Difference { name: name.clone(), index, got, expected })
    })
}

fn first_mismatch(
    dtype: Dtype,
    got: &[u8],
    expected: &[u8],
    tolerance_factor: f64,
) -> Option<(usize, Number, Number)> {
    let size = element_bytes(dtype);
    let load = |bytes: &[u8], index: usize| Number::load(dtype, &bytes[index * size..]);
    let count = expected.len() / size;
    // An odd step meets every column of a matrix whose width is a power of two.
    let sampled = (0..count)
        .step_by((count / SAMPLES) | 1)
        .map(|index| load(expected, index).complex().norm());
    let typical = median(sampled.filter(|size| size.is_finite() && *size > 0.0));

    let agree = |got: Number, expected: Number| {
        let (own, right) = (got.complex(), expected.complex());
        let is_near = |tolerance: f64| {
            right.is_finite()
                && (own - right).norm() <= tolerance_factor * tolerance * (right.norm() + typical)
        };
        got == expected || own.is_nan() && right.is_nan() || tolerance(dtype).is_some_and(is_near)
    };
    let runs = got
        .chunks(RUN)
        .zip(expected.chunks(RUN))
        .enumerate()
        .filter(|(_, (one, other))| one != other);
    let indices =
        runs.flat_map(|(run, (bytes, _))| run * RUN / size..(run * RUN + bytes.len()) / size);
    let differing =
        indices.filter(|index| got[index * size..][..size] != expected[index * size..][..size]);
    differing
        .map(|index| (index, load(got, index), load(expected, index)))
        .find(|(_, got, expected)| !agree(*got, *expected))
}

/// Describes a change to anything but the outputs.
pub fn stray_write(parts: &[(Part, usize)], got: &[u8], untouched: &[u8]) -> Option<String> {
    let changed = |from: usize, to: usize| got[from..to] != untouched[from..to];
    let mut end = 0;
    for (index, (Part { name, bytes, access, .. }, start)) in parts.iter().enumerate() {
        let after = parts.get(index + 1).map_or(got.len(), |(_, next)| (start + bytes + next) / 2);
        if changed(end, *start) {
            return Some(format!("it writes before the start of `{name}`"));
        } else if *access == Access::Constant && changed(*start, start + bytes) {
            return Some(format!("it changes `{name}`, which is not `mut`"));
        } else if changed(start + bytes, after) {
            return Some(format!("it writes past the end of `{name}`"));
        }
        end = after;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random_data::Draw;

    fn part(name: &str, dtype: Dtype, bytes: usize, access: Access) -> Part {
        Part { name: name.into(), dtype, bytes, draw: Draw::Typical, access }
    }

    fn compared(dtype: Dtype, got: &[f64], expected: &[f64]) -> Option<String> {
        let size = element_bytes(dtype);
        let [got, expected] = [got, expected].map(|values| {
            let mut bytes = vec![0; values.len() * size];
            bytes
                .chunks_mut(size)
                .zip(values)
                .for_each(|(room, it)| Number::Real(*it).store(dtype, room));
            bytes
        });
        let parts = [(part("out", dtype, got.len(), Access::Mutable), 0)];
        difference(&parts, &got, &expected, 1.0).map(|it| it.to_string())
    }

    #[test]
    fn roundings_agree_and_mistakes_do_not() {
        let (nan, infinity) = (f64::NAN, f64::INFINITY);
        assert_eq!(compared(Dtype::F16, &[1.001, 0.0005, 2.0, nan], &[1.0, 0.0, 2.0, nan]), None);
        assert_eq!(
            compared(Dtype::F16, &[1.0, 2.5], &[1.0, 2.0]).unwrap(),
            "`out[1]` is 2.5, not 2.0"
        );
        // A candidate may not compute in a narrower type than the others.
        assert!(compared(Dtype::F32, &[1.0005], &[1.0]).is_some());
        assert!(compared(Dtype::F64, &[1.0 + 1e-10], &[1.0]).is_some());
        assert!(compared(Dtype::F32, &[nan], &[1.0]).is_some());
        assert!(compared(Dtype::F32, &[1.0], &[infinity]).is_some());
        assert!(compared(Dtype::I32, &[1e6], &[1e6 + 1.0]).is_some());
        // One huge element must not hide a mistake in the others.
        assert!(compared(Dtype::F32, &[1e30, 1.0, 1.1], &[1e30, 1.0, 1.0]).is_some());

        let mut long = vec![1.0; 5000];
        long[4999] = 0.0;
        assert!(compared(Dtype::F32, &long, &[1.0; 5000]).unwrap().starts_with("`out[4999]`"));
    }

    #[test]
    fn a_write_outside_the_outputs_is_named() {
        let parts = [
            (part("out", Dtype::U8, 4, Access::Mutable), 4),
            (part("x", Dtype::U8, 4, Access::Constant), 12),
        ];
        let after_writing = |place: usize| {
            let mut got = [0; 20];
            got[place] = 1;
            stray_write(&parts, &got, &[0; 20]).unwrap_or_default()
        };
        assert_eq!(after_writing(3), "it writes before the start of `out`");
        assert_eq!(after_writing(7), "");
        assert_eq!(after_writing(8), "it writes past the end of `out`");
        assert_eq!(after_writing(11), "it writes before the start of `x`");
        assert_eq!(after_writing(12), "it changes `x`, which is not `mut`");
        assert_eq!(after_writing(19), "it writes past the end of `x`");
    }
}
