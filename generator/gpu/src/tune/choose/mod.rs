//! Chooses kernels from their times and sizes. Pure functions.

mod cover;
mod frontier;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use self::frontier::{Frontier, Point};

/// Of one group. A search that would take more gives the best that it has found.
const MOST_STEPS: usize = 2_000_000;

pub struct Table {
    /// Of each kernel.
    pub bytes: Vec<u64>,
    pub problems: Vec<Times>,
}

pub struct Times {
    /// How often it was recorded.
    pub calls: Option<u64>,
    /// For each kernel that can run it. Never empty.
    pub seconds: Vec<(usize, f64)>,
}

#[derive(Clone, Copy, Debug)]
pub enum Goal {
    /// The fewest kernels that are at most this fraction slower than the best, on every problem.
    /// Among those, the smallest, and then the fastest.
    Tolerance(f64),
    /// The fastest kernels that take at most these bytes.
    Budget(u64),
}

#[derive(Debug, PartialEq)]
pub struct Choice {
    /// Sorted.
    pub kernels: Vec<usize>,
    /// False if a search was cut short, so that a better choice may exist.
    pub is_proven: bool,
}

/// The error is the least budget that would do.
pub fn choose(table: &Table, goal: Goal) -> Result<Choice, u64> {
    match goal {
        Goal::Tolerance(tolerance) => {
            let parts: Vec<Choice> =
                table.groups().iter().map(|it| cover::fewest(it, tolerance)).collect();
            let mut kernels: Vec<usize> =
                parts.iter().flat_map(|part| part.kernels.clone()).collect();
            kernels.sort();
            Ok(Choice { kernels, is_proven: parts.iter().all(|part| part.is_proven) })
        }
        Goal::Budget(budget) => {
            let Frontier { points, is_proven } = Frontier::of(table);
            let point =
                points.iter().rfind(|point| point.bytes <= budget).ok_or(points[0].bytes)?;
            Ok(Choice { kernels: point.kernels.clone(), is_proven })
        }
    }
}

impl Times {
    pub fn best(&self) -> f64 {
        self.seconds.iter().map(|(_, seconds)| *seconds).fold(f64::INFINITY, f64::min)
    }

    /// The fastest of `kernels` that can run it, and its seconds.
    pub fn among(&self, kernels: &[usize]) -> Option<(usize, f64)> {
        let able = self.seconds.iter().filter(|(kernel, _)| kernels.contains(kernel));
        able.copied().min_by(|one, other| one.1.total_cmp(&other.1))
    }
}

/// Problems and kernels that no other group's choice affects.
struct Group {
    /// Indices in `Table::bytes`.
    kernels: Vec<usize>,
    bytes: Vec<u64>,
    /// By kernel, then by problem. Infinite where it cannot run.
    slowdowns: Vec<Vec<f64>>,
    costs: Vec<Vec<f64>>,
}

impl Table {
    /// Whether speed is that of the recorded calls together. Otherwise it is a geometric mean.
    pub fn is_weighted(&self) -> bool {
        self.problems.iter().all(|problem| problem.calls.is_some())
    }

    /// Of the best kernel on each problem. `None` if they cannot run all the problems.
    pub fn speed(&self, kernels: &[usize]) -> Option<f64> {
        let cost = self.cost();
        let own = self.problems.iter().map(|it| Some(cost(it, it.among(kernels)?.1)));
        let (own, best): (f64, f64) =
            (own.sum::<Option<f64>>()?, self.problems.iter().map(|it| cost(it, it.best())).sum());
        Some(if self.is_weighted() {
            best / own
        } else {
            ((best - own) / self.problems.len() as f64).exp()
        })
    }

    /// What a faster choice has less of, in the sum over the problems.
    fn cost(&self) -> impl Fn(&Times, f64) -> f64 {
        let is_weighted = self.is_weighted();
        move |problem, seconds| match problem.calls {
            Some(calls) if is_weighted => calls.max(1) as f64 * seconds,
            _ => (seconds / problem.best()).ln(),
        }
    }

    fn groups(&self) -> Vec<Group> {
        let mut leaders: Vec<usize> = (0..self.bytes.len()).collect();
        for problem in &self.problems {
            let joined: Vec<usize> =
                problem.seconds.iter().map(|(kernel, _)| leaders[*kernel]).collect();
            if joined.iter().any(|leader| *leader != joined[0]) {
                leaders.iter_mut().filter(|it| joined.contains(it)).for_each(|it| *it = joined[0]);
            }
        }
        let mut groups: BTreeMap<usize, Vec<&Times>> = BTreeMap::new();
        for problem in &self.problems {
            groups.entry(leaders[problem.seconds[0].0]).or_default().push(problem);
        }
        let cost = self.cost();
        let group = |(leader, problems): (usize, Vec<&Times>)| {
            let kernels: Vec<usize> =
                (0..leaders.len()).filter(|&it| leaders[it] == leader).collect();
            let each = |value: &dyn Fn(&Times, f64) -> f64| {
                let cell = |kernel, problem: &Times| {
                    problem
                        .among(&[kernel])
                        .map_or(f64::INFINITY, |(_, seconds)| value(problem, seconds))
                };
                kernels
                    .iter()
                    .map(|&kernel| problems.iter().map(|it| cell(kernel, it)).collect())
                    .collect()
            };
            let (slowdowns, costs) =
                (each(&|problem, seconds| seconds / problem.best()), each(&cost));
            Group {
                bytes: kernels.iter().map(|&it| self.bytes[it]).collect(),
                kernels,
                slowdowns,
                costs,
            }
        };
        groups.into_iter().map(group).collect()
    }
}

impl Group {
    /// Each problem's cost, with no kernel yet.
    fn unserved(&self) -> Vec<f64> {
        vec![f64::INFINITY; self.costs[0].len()]
    }

    /// The same, once `kernel` has joined.
    fn with(&self, costs: &[f64], kernel: usize) -> Vec<f64> {
        costs.iter().zip(&self.costs[kernel]).map(|(one, other)| one.min(*other)).collect()
    }
}
