//! Looks for numbers that make a formula true.
//!
//! The constants that an unknown is compared with cut its range into intervals, in each of which
//! every comparison stays the same. So it is enough to try the constants and their neighbours.

use super::formula::{Formula, Unknown};
use crate::dtype::{Class, Dtype};
use crate::expr::{BinaryOp, Value, descend, operators};

/// The steps left for one search, which bound the time that a large formula can take.
pub(super) struct StepLimit(usize);

impl Default for StepLimit {
    fn default() -> StepLimit {
        StepLimit(20_000)
    }
}

impl StepLimit {
    pub fn spend(&mut self, steps: usize) -> Option<()> {
        self.0 = self.0.checked_sub(steps)?;
        Some(())
    }
}

/// Returns `None` if the steps run out before the answer is known.
pub(super) fn is_satisfiable(
    formula: &Formula,
    unknowns: &[Unknown],
    limit: StepLimit,
) -> Option<bool> {
    Search { formula, unknowns, chosen: vec![None; unknowns.len()], limit }.run()
}

pub(super) fn holds(left: &Value, op: BinaryOp, right: &Value) -> bool {
    match operators::order(left, right) {
        Some(order) => matches!(operators::holds(op, order), Some(Value::Bool(true))),
        None => op == BinaryOp::Ne,
    }
}

struct Search<'a> {
    formula: &'a Formula,
    unknowns: &'a [Unknown<'a>],
    chosen: Vec<Option<Value>>,
    limit: StepLimit,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Is(bool),
    /// The result depends on this unknown, which has no value yet.
    Needs(usize),
}

impl Search<'_> {
    fn run(&mut self) -> Option<bool> {
        let index = match self.judge(self.formula)? {
            Verdict::Is(truth) => return Some(truth),
            Verdict::Needs(index) => index,
        };
        self.limit.spend(self.unknowns[index].constants.len())?;
        for candidate in candidates(&self.unknowns[index]) {
            self.chosen[index] = Some(candidate);
            if descend(|| self.run())? {
                return Some(true);
            }
        }
        self.chosen[index] = None;
        Some(false)
    }

    fn judge(&mut self, formula: &Formula) -> Option<Verdict> {
        self.limit.spend(1)?;
        let mut judge = |part| descend(|| self.judge(part));
        Some(match formula {
            Formula::Always(truth) => Verdict::Is(*truth),
            Formula::Compare(index, op, constant) => match &self.chosen[*index] {
                Some(value) => Verdict::Is(holds(value, *op, constant)),
                None => Verdict::Needs(*index),
            },
            Formula::Not(inner) => match judge(inner)? {
                Verdict::Is(truth) => Verdict::Is(!truth),
                open => open,
            },
            Formula::If(parts) => match judge(&parts[0])? {
                Verdict::Is(truth) => judge(&parts[if truth { 1 } else { 2 }])?,
                open => open,
            },
            Formula::Chain(decisive, parts) => {
                let mut first_open = None;
                for part in parts {
                    match judge(part)? {
                        Verdict::Is(truth) if truth == *decisive => {
                            return Some(Verdict::Is(truth));
                        }
                        Verdict::Is(_) => {}
                        open => first_open = first_open.or(Some(open)),
                    }
                }
                first_open.unwrap_or(Verdict::Is(!decisive))
            }
        })
    }
}

fn candidates(unknown: &Unknown) -> Vec<Value> {
    let constants = &unknown.constants[..];
    match unknown.dtype {
        Some(dtype @ (Dtype::F32 | Dtype::F64)) => floats(constants, dtype),
        Some(dtype) => integers(constants, dtype),
        // An unknown without a dtype is compared only with constants that are exact as floats.
        None => floats(constants, Dtype::F64),
    }
}

fn integers(constants: &[Value], dtype: Dtype) -> Vec<Value> {
    let (least, most) = match dtype.class() {
        Class::Bool => (0, 1),
        Class::Signed => (i64::MIN >> (64 - dtype.bits()), i64::MAX >> (64 - dtype.bits())),
        _ => (0, i64::try_from(u64::MAX >> (64 - dtype.bits())).unwrap_or(i64::MAX)),
    };
    let nearest = constants.iter().filter_map(|constant| match *constant {
        Value::Int(integer) => Some(integer),
        _ => constant.as_float().map(|float| float as i64),
    });
    let mut points: Vec<i64> = nearest
        .flat_map(|point| [-1, 0, 1].map(|step| point.saturating_add(step).clamp(least, most)))
        .collect();
    points.sort_unstable();
    points.dedup();
    points.into_iter().map(Value::Int).collect()
}

fn floats(constants: &[Value], dtype: Dtype) -> Vec<Value> {
    let around = |point: f64| match (dtype, point as f32) {
        (Dtype::F32, single) => [single.next_down(), single, single.next_up()].map(f64::from),
        _ => [point.next_down(), point, point.next_up()],
    };
    let mut points: Vec<f64> =
        constants.iter().filter_map(Value::as_float).flat_map(around).collect();
    points.sort_unstable_by(f64::total_cmp);
    points.dedup();
    points.into_iter().map(Value::Float).collect()
}
