//! Finds the fewest kernels that are near the best everywhere: a set cover, by branch and bound.

use std::cmp::Reverse;

use super::{Group, MOST_STEPS, Selection};

struct Search<'a> {
    group: &'a Group,
    /// Each problem lists the kernels that are fast enough for it.
    good: Vec<Vec<usize>>,
    /// A kernel is barred once an earlier branch has tried every cover that includes it.
    is_barred: Vec<bool>,
    taken: Vec<usize>,
    /// The best cover so far is ranked by its count, then its bytes, then its cost.
    best: Option<((usize, u64, f64), Vec<usize>)>,
    steps: usize,
}

pub(super) fn fewest(group: &Group, tolerance: f64) -> Selection {
    let (kernels, problems) = (0..group.kernels.len(), 0..group.costs[0].len());
    let good = |problem: usize| {
        kernels.clone().filter(|&it| group.slowdowns[it][problem] <= 1.0 + tolerance).collect()
    };
    let good = problems.clone().map(good).collect();
    let mut search = Search {
        group,
        good,
        is_barred: vec![false; kernels.len()],
        taken: Vec::new(),
        best: None,
        steps: 0,
    };
    search.cover(&problems.collect::<Vec<_>>());
    let (_, taken) = search.best.expect("each problem's best kernel is fast enough");
    Selection {
        kernels: taken.into_iter().map(|it| group.kernels[it]).collect(),
        is_proven: search.steps <= MOST_STEPS,
    }
}

impl Search<'_> {
    fn cover(&mut self, open: &[usize]) {
        self.steps += 1;
        let bytes = self.taken.iter().map(|&kernel| self.group.bytes[kernel]).sum();
        let least = (self.taken.len() + usize::from(!open.is_empty()), bytes);
        if self.best.as_ref().is_some_and(|((count, bytes, _), _)| {
            least > (*count, *bytes) || self.steps > MOST_STEPS
        }) {
            return;
        }
        let options =
            |problem: usize| self.good[problem].iter().copied().filter(|&it| !self.is_barred[it]);
        let Some(&hardest) = open.iter().min_by_key(|&&problem| options(problem).count()) else {
            return self.offer(bytes);
        };
        let mut options: Vec<usize> = options(hardest).collect();
        // Trying the most useful kernel first makes the first cover found the greedy one.
        options.sort_by_cached_key(|kernel| {
            Reverse(open.iter().filter(|&&it| self.good[it].contains(kernel)).count())
        });
        for &kernel in &options {
            let rest: Vec<usize> =
                open.iter().copied().filter(|&it| !self.good[it].contains(&kernel)).collect();
            self.taken.push(kernel);
            self.cover(&rest);
            self.taken.pop();
            self.is_barred[kernel] = true;
        }
        options.into_iter().for_each(|kernel| self.is_barred[kernel] = false);
    }

    fn offer(&mut self, bytes: u64) {
        let costs =
            self.taken.iter().fold(self.group.unserved(), |costs, &it| self.group.with(&costs, it));
        let own = (self.taken.len(), bytes, costs.iter().sum());
        if self.best.as_ref().is_none_or(|(best, _)| own < *best) {
            self.best = Some((own, self.taken.clone()));
        }
    }
}
