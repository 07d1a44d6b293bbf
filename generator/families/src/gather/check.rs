//! Checks a route of the gather family, byte for byte.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use anyhow::Result;
use fastrand::Rng;
use kernsmith_harness::{
    Arena, Argument, Checked, Coverage, Dense, HostReference, Mismatch, Number, Outcome, Rig,
    Tensor, View, Workload, check_all, coordinates, element_bytes, random_shape,
};
use kernsmith_plan::Problem;
use kernsmith_spec::dtype::Dtype;

use super::{Gather, IndexCount};

const RANDOM_CASES: usize = 32;

struct Case {
    table: View,
    /// This is the tensor that has a row for each index.
    list: View,
    index: View,
    index_dtype: Dtype,
    axis: usize,
    has_bad_indices: bool,
}

impl fmt::Display for Case {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Case { table, list, index, index_dtype, axis, .. } = self;
        write!(formatter, "axis {axis} (table {table}; rows {list}; {index_dtype} index {index})")
    }
}

impl Case {
    fn dense(table: &[i64], axis: usize, index: &[i64]) -> Case {
        let list = View::dense(&[&table[..axis], index, &table[axis + 1..]].concat());
        Case {
            table: View::dense(table),
            list,
            index: View::dense(index),
            index_dtype: Dtype::I64,
            axis,
            has_bad_indices: false,
        }
    }

    fn of(problem: &Problem) -> Case {
        let count = problem.details::<IndexCount>().expect("a gather's problem has indices").0;
        Case::dense(&problem.shape, problem.axis, &[count])
    }

    /// Gives indices that differ for as long as the table has rows left.
    fn indices(&self, rng: &mut Rng) -> Vec<i64> {
        let rows = self.table.shape[self.axis];
        let mut order: Vec<i64> = (0..rows).collect();
        rng.shuffle(&mut order);
        let far = if self.index_dtype == Dtype::I64 {
            [1 << 32, i64::MIN]
        } else {
            [i32::MAX.into(), i32::MIN.into()]
        };
        let index = |at: usize| match rows == 0 || (self.has_bad_indices && rng.u8(..4) == 0) {
            true => [-1, rows, far[0], far[1]][rng.usize(..4)],
            false => order[at % order.len()],
        };
        (0..self.index.elements()).map(index).collect()
    }
}

fn cases(rng: &mut Rng) -> Vec<Case> {
    // The rows' lengths reach every size of unit, with and without chunks between the edges.
    let mut cases: Vec<Case> = [1, 2, 4, 8, 9, 16, 19, 33, 39, 50, 100, 104, 576, 1001]
        .map(|length| Case::dense(&[90, length], 0, &[2, 37]))
        .into();
    let others: [(&[i64], usize, &[i64]); 6] = [
        (&[3000], 0, &[2500]),
        (&[3, 40, 64], 1, &[5]),
        (&[7, 16], 0, &[]),
        (&[7, 16], 0, &[0]),
        (&[0, 16], 0, &[3]),
        (&[7, 0], 0, &[30]),
    ];
    cases.extend(others.map(|(table, axis, index)| Case::dense(table, axis, index)));
    for _ in 0..RANDOM_CASES {
        let (table, mut index) = (random_shape(1, 600, rng), random_shape(0, 40, rng));
        index.truncate(3);
        let case = Case::dense(&table, rng.usize(..table.len()), &index);
        let [table, list, index] =
            [&table, &case.list.shape, &index].map(|it| View::random(it, rng));
        cases.push(Case { table, list, index, ..case });
    }
    for case in &mut cases {
        case.index_dtype = if rng.bool() { Dtype::I32 } else { Dtype::I64 };
        case.has_bad_indices = rng.bool() || case.table.elements() == 0;
    }
    cases
}

impl HostReference for Gather {
    fn check(&self, rig: &Rig, coverage: &Coverage, rng: &mut Rng) -> Result<Outcome> {
        let problems: Vec<Case> = coverage.problems.iter().map(Case::of).collect();
        check_all(&coverage.own_cases(|| cases(rng)), &problems, |case| {
            self.check_case(rig, case, rng)
        })
    }

    fn workload(&self, problem: &Problem) -> Workload {
        let case = Case::of(problem);
        let list = Dense::new(self.dtype, &case.list.shape);
        let table =
            Dense { used_bytes: Some(list.bytes()), ..Dense::new(self.dtype, &problem.shape) };
        let index = Dense {
            index_limit: Some(problem.shape[case.axis]),
            ..Dense::new(case.index_dtype, &case.index.shape)
        };
        let [out, x, index] =
            if self.scatters { [table, list, index] } else { [list, table, index] }
                .map(Argument::Tensor);
        let [error, axis] = [Tensor::Null, Tensor::Integer(case.axis as i32)].map(Argument::Fixed);
        Workload {
            arguments: vec![out, error, x, index, axis],
            axis: Some(case.axis),
            ..Workload::default()
        }
    }

    fn typical_problem(&self) -> Problem {
        Problem {
            shape: vec![65_536, 4096],
            details: Some(Arc::new(IndexCount(16_384))),
            ..Problem::default()
        }
    }
}

impl Gather {
    fn check_case(&self, rig: &Rig, case: &Case, rng: &mut Rng) -> Result<Checked> {
        let mut arena = Arena::default();
        let [table_name, list_name] = if self.scatters { ["out", "x"] } else { ["x", "out"] };
        let table = arena.add(table_name, case.table.clone(), self.dtype, rng)?;
        let list = arena.add(list_name, case.list.clone(), self.dtype, rng)?;
        let index = arena.add("index", case.index.clone(), case.index_dtype, rng)?;
        let error = arena.add("error", View::dense(&[]), Dtype::I32, rng)?;
        let indices = case.indices(rng);
        for (at, &row) in indices.iter().enumerate() {
            arena.set(index.place(at), case.index_dtype, Number::Int(row.into()));
        }
        let (out, x) = if self.scatters { (&table, &list) } else { (&list, &table) };
        let axis = case.axis as i32 - if rng.bool() { case.table.shape.len() as i32 } else { 0 };
        let arguments = |address, device| {
            let tensors = [out, &error, x, &index].map(|it| it.tensor(address, device));
            [&tensors[..], &[Tensor::Integer(axis)]].concat()
        };
        if let Some(refusal) = arena.run(rig, arguments, rng)? {
            return Ok(Err(Mismatch::new(case, refusal).into()));
        }

        let rows = case.table.shape[case.axis];
        if indices.iter().any(|row| !(0..rows).contains(row))
            && arena.take(error.place(0), Dtype::I32) != Number::Int(1)
        {
            return Ok(Err(Mismatch::new(
                case,
                "an index out of range did not set `error`".into(),
            )
            .into()));
        }
        let inner = case.table.shape[case.axis + 1..].iter().product::<i64>() as usize;
        let (size, count) = (element_bytes(self.dtype), indices.len());
        for position in 0..case.list.elements() {
            let (outer, at, within) =
                (position / inner / count, position / inner % count, position % inner);
            let of_table = (0..rows)
                .contains(&indices[at])
                .then(|| (outer * rows as usize + indices[at] as usize) * inner + within);
            // Any of the rows that have one index may be the one that is scattered.
            let rivals = (at % rows.max(1) as usize..count).step_by(rows.max(1) as usize);
            let (written, sources): (_, Vec<usize>) = match of_table {
                None if self.scatters => continue,
                Some(own) if self.scatters => (
                    own,
                    rivals
                        .filter(|&it| indices[it] == indices[at])
                        .map(|it| (outer * count + it) * inner + within)
                        .collect(),
                ),
                _ => (position, of_table.into_iter().collect()),
            };
            let got = arena.bytes_after(out.place(written), size);
            let is_right = sources.iter().any(|&it| arena.bytes_before(x.place(it), size) == got)
                || (sources.is_empty() && got.iter().all(|it| *it == 0));
            if !is_right {
                let expected = sources.first().map_or(Number::Int(0), |&it| arena.element(x, it));
                let mut mismatch = Mismatch::new(case, "wrong element".into());
                mismatch.element(
                    coordinates(&out.view.shape, written),
                    &[Number::Int(indices[at].into())],
                    Number::load(self.dtype, got),
                    &expected,
                );
                return Ok(Err(mismatch.into()));
            }
        }
        let named: HashSet<i64> = indices.into_iter().collect();
        let is_written = |position: usize| {
            !self.scatters || named.contains(&((position / inner % rows as usize) as i64))
        };
        for position in (0..out.view.elements()).filter(|&it| is_written(it)) {
            arena.take(out.place(position), self.dtype);
        }
        Ok(arena.verdict(case, case.list.elements()))
    }
}
