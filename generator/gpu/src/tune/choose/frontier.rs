//! Finds the fastest set of kernels at every size, which is the Pareto frontier.

use super::{Group, MOST_STEPS, Table};

/// The frontier is thinned to this many points. Joining many groups gives more, a few bytes apart.
const MOST_POINTS: usize = 4096;

#[derive(Clone, Debug, Default)]
pub struct Point {
    pub bytes: u64,
    cost: f64,
    pub kernels: Vec<usize>,
}

pub struct Frontier {
    /// Each point is larger and faster than the one before, and there is at least one.
    pub points: Vec<Point>,
    pub is_proven: bool,
}

impl Frontier {
    pub fn of(table: &Table) -> Frontier {
        let nothing = Frontier { points: vec![Point::default()], is_proven: true };
        let mut all = table.groups().iter().map(Search::run).fold(nothing, Frontier::joined);
        all.points.iter_mut().for_each(|point| point.kernels.sort());
        all
    }

    fn joined(self, other: Frontier) -> Frontier {
        let pairs = self.points.iter().flat_map(|one| {
            let others = other.points.iter();
            others.map(move |two| (one.bytes + two.bytes, one.cost + two.cost, one, two))
        });
        let mut pairs: Vec<_> = pairs.collect();
        pairs.sort_by(|one, two| one.0.cmp(&two.0).then(one.1.total_cmp(&two.1)));
        pairs.dedup_by(|later, kept| later.1 >= kept.1);
        let (step, last) = (pairs.len().div_ceil(MOST_POINTS), pairs.len() - 1);
        let kept = pairs.into_iter().enumerate().filter(|(at, _)| at % step == 0 || *at == last);
        let points = kept.map(|(_, (bytes, cost, one, two))| Point {
            bytes,
            cost,
            kernels: [&one.kernels[..], &two.kernels].concat(),
        });
        Frontier {
            points: points.collect(),
            is_proven: self.is_proven && other.is_proven && step == 1,
        }
    }
}

struct Search<'a> {
    group: &'a Group,
    order: Vec<usize>,
    /// `reachable[i]` has each problem's least cost among the kernels `order[i..]`, for pruning.
    reachable: Vec<Vec<f64>>,
    taken: Vec<usize>,
    points: Vec<Point>,
    steps: usize,
}

impl Search<'_> {
    fn run(group: &Group) -> Frontier {
        let order = greedy_order(group);
        let mut reachable = vec![group.unserved(); order.len() + 1];
        for (at, &kernel) in order.iter().enumerate().rev() {
            reachable[at] = group.with(&reachable[at + 1], kernel);
        }
        let mut search =
            Search { group, order, reachable, taken: Vec::new(), points: Vec::new(), steps: 0 };
        search.extend(0, 0, &group.unserved());
        Frontier { points: search.points, is_proven: search.steps <= MOST_STEPS }
    }

    /// Tries each way to add kernels from `order[from..]`.
    fn extend(&mut self, from: usize, bytes: u64, costs: &[f64]) {
        for at in from..self.order.len() {
            self.steps += 1;
            let lower_bound: f64 =
                costs.iter().zip(&self.reachable[at]).map(|(one, other)| one.min(*other)).sum();
            if lower_bound >= self.cost_within(bytes) || self.steps > MOST_STEPS {
                return;
            }
            let kernel = self.order[at];
            let (own, bytes) = (self.group.with(costs, kernel), bytes + self.group.bytes[kernel]);
            if own != costs {
                self.taken.push(self.group.kernels[kernel]);
                self.offer(bytes, own.iter().sum());
                self.extend(at + 1, bytes, &own);
                self.taken.pop();
            }
        }
    }

    fn cost_within(&self, bytes: u64) -> f64 {
        let within = self.points.partition_point(|point| point.bytes <= bytes);
        self.points[..within].last().map_or(f64::INFINITY, |point| point.cost)
    }

    fn offer(&mut self, bytes: u64, cost: f64) {
        if cost < self.cost_within(bytes) {
            self.points.retain(|point| point.bytes < bytes || point.cost < cost);
            let at = self.points.partition_point(|point| point.bytes < bytes);
            self.points.insert(at, Point { bytes, cost, kernels: self.taken.clone() });
        }
    }
}

/// Orders kernels so that each helps most after those before it, to try good sets first.
fn greedy_order(group: &Group) -> Vec<usize> {
    let (mut order, mut costs): (Vec<usize>, _) =
        ((0..group.kernels.len()).collect(), group.unserved());
    for next in 0..order.len() {
        let rank = |at: usize| {
            let (served, unserved): (Vec<f64>, Vec<f64>) =
                group.with(&costs, order[at]).into_iter().partition(|it| it.is_finite());
            (unserved.len(), served.iter().sum::<f64>(), at)
        };
        let ranks = (next..order.len()).map(rank);
        let best = ranks.min_by(|one, other| one.0.cmp(&other.0).then(one.1.total_cmp(&other.1)));
        order.swap(next, best.map_or(next, |(.., at)| at));
        costs = group.with(&costs, order[next]);
    }
    order
}
