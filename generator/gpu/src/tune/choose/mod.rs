//! Chooses kernels from their times and sizes. Everything here is a pure function.
//!
//! In this module a *kernel* is one compiled instance, known by its index in `Table::bytes`.

mod cover;
mod frontier;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use self::frontier::{Frontier, Point};

/// The search of one group stops after this many steps, and gives the best that it has found.
const MOST_STEPS: usize = 2_000_000;

pub struct Table {
    /// Each kernel's device code takes this many bytes.
    pub bytes: Vec<u64>,
    pub problems: Vec<Times>,
}

pub struct Times {
    /// A usage file recorded this many calls with the problem's sizes.
    pub calls: Option<u64>,
    /// Each kernel that can run the problem is listed with its time, and there is at least one.
    pub seconds: Vec<(usize, f64)>,
}

#[derive(Clone, Copy, Debug)]
pub enum Goal {
    /// Choose the fewest kernels that are at most this fraction slower than the best, on every
    /// problem. Ties go to the smallest, and then to the fastest.
    Tolerance(f64),
    /// Choose the fastest kernels that take at most this many bytes.
    Budget(u64),
}

#[derive(Debug, PartialEq)]
pub struct Selection {
    /// The kernels are in ascending order.
    pub kernels: Vec<usize>,
    /// This is false if a search was cut short, so that a better selection may exist.
    pub is_proven: bool,
}

/// Selects the kernels for `goal`. If a budget is too small, the error is the least that would do.
pub fn choose(table: &Table, goal: Goal) -> Result<Selection, u64> {
    match goal {
        Goal::Tolerance(tolerance) => {
            let parts: Vec<Selection> =
                table.groups().iter().map(|it| cover::fewest(it, tolerance)).collect();
            let mut kernels: Vec<usize> =
                parts.iter().flat_map(|part| part.kernels.clone()).collect();
            kernels.sort();
            Ok(Selection { kernels, is_proven: parts.iter().all(|part| part.is_proven) })
        }
        Goal::Budget(budget) => {
            let Frontier { points, is_proven } = Frontier::of(table);
            let point =
                points.iter().rfind(|point| point.bytes <= budget).ok_or(points[0].bytes)?;
            Ok(Selection { kernels: point.kernels.clone(), is_proven })
        }
    }
}

impl Times {
    pub fn best(&self) -> f64 {
        self.seconds.iter().map(|(_, seconds)| *seconds).fold(f64::INFINITY, f64::min)
    }

    /// Returns the fastest of `kernels` that can run this problem, and its seconds.
    pub fn among(&self, kernels: &[usize]) -> Option<(usize, f64)> {
        let able = self.seconds.iter().filter(|(kernel, _)| kernels.contains(kernel));
        able.copied().min_by(|one, other| one.1.total_cmp(&other.1))
    }
}

/// Problems and kernels that can be chosen among without regard to any other group.
struct Group {
    /// These are indices into `Table::bytes`. The other fields follow their order.
    kernels: Vec<usize>,
    bytes: Vec<u64>,
    /// Both tables are indexed by kernel and then problem, and are infinite where it cannot run.
    slowdowns: Vec<Vec<f64>>,
    costs: Vec<Vec<f64>>,
}

impl Table {
    /// Tells whether speed is that of the recorded calls together, and not a geometric mean.
    pub fn is_weighted(&self) -> bool {
        self.problems.iter().all(|problem| problem.calls.is_some())
    }

    /// Returns the speed of `kernels` as a fraction of using the best kernel for each problem, or
    /// `None` if they cannot run all the problems.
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

    /// Returns the cost of a time on a problem. A faster selection has a smaller sum of costs.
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
                    let timed = problem.among(&[kernel]);
                    timed.map_or(f64::INFINITY, |(_, seconds)| value(problem, seconds))
                };
                let row = |&kernel: &usize| problems.iter().map(|it| cell(kernel, it)).collect();
                kernels.iter().map(row).collect()
            };
            let (slowdowns, costs) =
                (each(&|problem, seconds| seconds / problem.best()), each(&cost));
            let bytes = kernels.iter().map(|&it| self.bytes[it]).collect();
            Group { bytes, kernels, slowdowns, costs }
        };
        groups.into_iter().map(group).collect()
    }
}

impl Group {
    /// Returns each problem's cost before any kernel is taken, which is infinite.
    fn unserved(&self) -> Vec<f64> {
        vec![f64::INFINITY; self.costs[0].len()]
    }

    /// Returns each problem's cost once `kernel` is added to a set that has `costs`.
    fn with(&self, costs: &[f64], kernel: usize) -> Vec<f64> {
        costs.iter().zip(&self.costs[kernel]).map(|(one, other)| one.min(*other)).collect()
    }
}
