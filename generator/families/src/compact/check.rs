//! Checks a route of the compact family.

use std::fmt;

use anyhow::Result;
use fastrand::Rng;
use kernsmith_harness::{
    Arena, Argument, Coverage, Dense, HostReference, Mismatch, Number, Outcome, Placed, Rig,
    Tensor, Values, View, Workload, check_all, coordinates, integer_range, random_shape,
};
use kernsmith_plan::Problem;
use kernsmith_spec::dtype::{Class, Dtype};

use super::Compaction;
use crate::compact::Op;

const TILE: i64 = 8192;
const RANDOM_CASES: usize = 24;

struct Case {
    x: View,
    /// This is the mask of `select`, or the scores of `valid`.
    by: Option<View>,
    /// Roughly this share of the items is kept.
    density: f64,
    /// Outputs are strided or absent, and their capacity is not just the count.
    is_awkward: bool,
}

impl fmt::Display for Case {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "density {} (x {}", self.density, self.x)?;
        self.by.iter().try_for_each(|by| write!(formatter, "; by {by}"))?;
        formatter.write_str(")")
    }
}

/// Returns the shapes of `x` and `by`. `valid` takes the last three extents, after any leading 1s
/// that it needs.
fn shapes(op: Op, shape: &[i64]) -> (Vec<i64>, Option<Vec<i64>>) {
    let x = match shape {
        _ if op != Op::Valid => return (shape.into(), (op == Op::Select).then(|| shape.into())),
        [outer @ .., rows, columns] => vec![outer.iter().product(), *rows, *columns],
        _ => vec![1, shape.iter().product(), 1],
    };
    (x.clone(), Some(x[..2].into()))
}

fn dense(op: Op, shape: &[i64], density: f64) -> Case {
    let (x, by) = shapes(op, shape);
    Case { x: View::dense(&x), by: by.map(|by| View::dense(&by)), density, is_awkward: false }
}

fn cases(op: Op, rng: &mut Rng) -> Vec<Case> {
    let fixed: [(&[i64], f64); 11] = [
        (&[], 1.0),
        (&[0], 0.5),
        (&[0, 5, 2], 0.5),
        (&[5, 0, 2], 0.5),
        (&[2, 5, 0], 0.5),
        (&[TILE], 1.0),
        (&[TILE + 1], 0.0),
        (&[34 * TILE + 3], 0.3),
        (&[3, TILE + 9, 6], 0.5),
        (&[2, 40, 300], 0.5),
        (&[3, 2, 1, 3, 2, 5, 4, 7], 0.5),
    ];
    let mut cases: Vec<Case> = fixed.map(|(shape, density)| dense(op, shape, density)).into();
    for _ in 0..RANDOM_CASES {
        let (x, by) = shapes(op, &random_shape(1, 4 * TILE, rng));
        let by = by.map(|by| match rng.u8(..4) {
            0 => View::random(&by, rng).broadcast(rng.usize(..by.len())),
            _ => View::random(&by, rng),
        });
        let density = [0.01, 0.5, 0.9][rng.usize(..3)];
        cases.push(Case { x: View::random(&x, rng), by, density, is_awkward: true });
    }
    cases
}

impl HostReference for Compaction {
    fn check(&self, rig: &Rig, coverage: &Coverage, rng: &mut Rng) -> Result<Outcome> {
        let Compaction { op, dtype } = *self;
        let own = coverage.own_cases(|| cases(op, rng));
        let problems: Vec<Case> =
            coverage.problems.iter().map(|problem| dense(op, &problem.shape, 0.5)).collect();
        check_all(&own, &problems, |case| {
            Ok(match Call::new(op, dtype, case, rng)?.check(rig, rng)? {
                Some(mismatch) => Err(mismatch.into()),
                None => Ok(case.x.elements() as u64),
            })
        })
    }

    /// About half of the items are kept, and the outputs have room for all.
    fn workload(&self, Problem { shape, .. }: &Problem) -> Workload {
        let Compaction { op, dtype } = *self;
        let (x, by) = shapes(op, shape);
        let (items, whole) = (x.iter().product(), Dense::new);
        let half = |dtype, shape: &[i64]| Dense {
            used_bytes: Some(whole(dtype, shape).bytes() / 2),
            ..whole(dtype, shape)
        };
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
        let middle =
            if dtype.class() == Class::Unsigned { integer_range(dtype).end() / 2 } else { 0 };
        let threshold = (op == Op::Valid).then_some(Tensor::Scalar(Number::Int(middle), dtype));
        let tensors = tensors.map(|it| it.map_or(Argument::Fixed(Tensor::Null), Argument::Tensor));
        let arguments = tensors.into_iter().chain(threshold.map(Argument::Fixed)).collect();
        Workload { arguments, ..Workload::default() }
    }
}

struct Call<'a> {
    op: Op,
    case: &'a Case,
    arena: Arena,
    x: Placed,
    by: Option<Placed>,
    threshold: Number,
    /// Each batch keeps the items with these indices.
    kept: Vec<Vec<usize>>,
}

impl<'a> Call<'a> {
    fn new(op: Op, dtype: Dtype, case: &'a Case, rng: &mut Rng) -> Result<Self> {
        let (mut arena, values) = (Arena::default(), Values::new(dtype, false));
        let x = arena.add("x", case.x.clone(), dtype, rng)?;
        let by_dtype = if op == Op::Select { Dtype::Bool } else { dtype };
        let by = case.by.clone().map(|by| arena.add("by", by, by_dtype, rng)).transpose()?;
        let threshold = Number::Int(if op == Op::Valid { rng.i128(0..4) } else { 0 }).cast(dtype);
        for position in 0..x.view.elements() {
            arena.set(x.place(position), dtype, values.random(rng));
        }
        let tested = by.as_ref().unwrap_or(&x);
        for position in 0..tested.view.elements() {
            let number = match rng.f64() < case.density {
                kept if op == Op::Select => Number::Bool(kept),
                true if dtype == Dtype::Bool => Number::Bool(true),
                true => values.random(rng),
                false if op == Op::Valid => threshold,
                false => Number::Real(if rng.bool() { 0.0 } else { -0.0 }),
            };
            arena.set(tested.place(position), tested.dtype, number);
        }

        let keeps = |position| match (arena.given(tested.place(position), tested.dtype), threshold)
        {
            (Number::Int(score), Number::Int(least)) => {
                score > least || op != Op::Valid && score != 0
            }
            (score, least) if op == Op::Valid => score.complex().re > least.complex().re,
            (number, _) => number.complex() != 0.0.into(),
        };
        let (batches, items) = match case.x.shape[..] {
            [batches, rows, _] if op == Op::Valid => (batches as usize, rows as usize),
            _ => (1, case.x.elements()),
        };
        let of_batch = |batch| (0..items).filter(|item| keeps(batch * items + item)).collect();
        let kept = (0..batches).map(of_batch).collect();
        Ok(Call { op, case, arena, x, by, threshold, kept })
    }

    /// Lays out `out`, `indices` and `count`.
    fn add_outputs(&mut self, capacity: i64, rng: &mut Rng) -> Result<[Option<Placed>; 3]> {
        let (op, shape) = (self.op, &self.case.x.shape);
        let shapes = match op {
            Op::Count => [None, None, Some(vec![])],
            Op::Argwhere => [Some(vec![capacity, shape.len() as i64]), None, Some(vec![1])],
            Op::Select => [Some(vec![capacity]), Some(vec![capacity]), Some(vec![])],
            Op::Valid => [3, 2, 1].map(|rank| Some([shape[0], capacity, shape[2]][..rank].into())),
        };
        let kinds =
            [("out", op.output(self.x.dtype)), ("indices", Dtype::I64), ("count", Dtype::I64)];
        let mut outputs = [None, None, None];
        for ((output, shape), (name, dtype)) in outputs.iter_mut().zip(shapes).zip(kinds) {
            let is_awkward = self.case.is_awkward;
            if let Some(shape) = shape.filter(|_| !is_awkward || name == "count" || rng.u8(..5) > 0)
            {
                let view = if is_awkward { View::random(&shape, rng) } else { View::dense(&shape) };
                *output = Some(self.arena.add(name, view, dtype, rng)?);
            }
        }
        Ok(outputs)
    }

    fn check(mut self, rig: &Rig, rng: &mut Rng) -> Result<Option<Mismatch>> {
        let most = self.kept.iter().map(Vec::len).max().unwrap_or(0);
        let capacity = if self.case.is_awkward { rng.usize(..=2 * most + 3) } else { most };
        let outputs = self.add_outputs(capacity as i64, rng)?;
        let threshold =
            (self.op == Op::Valid).then_some(Tensor::Scalar(self.threshold, self.x.dtype));
        let tensors = [&outputs[..], &[Some(self.x.clone()), self.by.clone()]].concat();
        let arguments = |address, device| {
            let tensor = |it: &Option<Placed>| {
                it.as_ref().map_or(Tensor::Null, |it| it.tensor(address, device))
            };
            tensors.iter().map(tensor).chain(threshold.clone()).collect()
        };
        if let Some(refusal) = self.arena.run(rig, arguments, rng)? {
            return Ok(Some(Mismatch::new(self.case, refusal)));
        }
        let wrong = self.compare(&outputs, capacity).err().map(|mismatch| *mismatch);
        Ok(wrong.or_else(|| self.arena.stray().map(|stray| Mismatch::new(self.case, stray))))
    }

    fn compare(
        &mut self,
        [out, indices, count]: &[Option<Placed>; 3],
        capacity: usize,
    ) -> Result<(), Box<Mismatch>> {
        let (shape, is_valid) = (&self.case.x.shape, self.op == Op::Valid);
        let (rows, columns) =
            if is_valid { (shape[1] as usize, shape[2] as usize) } else { (0, 1) };
        for (batch, kept) in std::mem::take(&mut self.kept).iter().enumerate() {
            self.expect("count", count, batch, Number::Int(kept.len() as i128))?;
            // Only `valid` writes the slots past its count.
            for slot in 0..if is_valid { capacity } else { capacity.min(kept.len()) } {
                let (item, row) = (kept.get(slot), batch * capacity + slot);
                self.expect(
                    "indices",
                    indices,
                    row,
                    Number::Int(item.map_or(-1, |&it| it as i128)),
                )?;
                let expected: Vec<Number> = match item {
                    Some(&item) if self.op == Op::Argwhere => coordinates(shape, item)
                        .into_iter()
                        .map(|it| Number::Int(it as i128))
                        .collect(),
                    Some(&item) => {
                        let place = |column| self.x.place((batch * rows + item) * columns + column);
                        (0..columns)
                            .map(|column| self.arena.given(place(column), self.x.dtype))
                            .collect()
                    }
                    None => vec![Number::Int(0).cast(self.x.dtype); columns],
                };
                for (column, number) in expected.iter().enumerate() {
                    self.expect("out", out, row * expected.len() + column, *number)?;
                }
            }
        }
        Ok(())
    }

    fn expect(
        &mut self,
        name: &str,
        output: &Option<Placed>,
        position: usize,
        expected: Number,
    ) -> Result<(), Box<Mismatch>> {
        let Some(output) = output else { return Ok(()) };
        let got = self.arena.take(output.place(position), output.dtype);
        // The values are also compared as text, so that a NaN equals itself.
        if got == expected || got.to_string() == expected.to_string() {
            return Ok(());
        }
        let mut mismatch = Mismatch::new(self.case, format!("wrong `{name}`"));
        mismatch.element(coordinates(&output.view.shape, position), &[], got, &expected);
        Err(mismatch.into())
    }
}
