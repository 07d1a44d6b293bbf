//! Times a problem's candidates in turns, so that drifting clocks affect all alike.

use std::collections::BTreeMap;

use anyhow::Result;

use super::slots::Slots;
use super::{Worker, Workload};
use crate::gpu::{Buffer, Replay};
use crate::tune::jobs::{Candidate, Request};

/// Calls are batched until a sample takes this long. In a shorter one, a kernel that draws too much
/// power would look as fast as one that does not.
const SAMPLE_SECONDS: f64 = 5e-3;
const MOST_CALLS: usize = 64;
const WARM_UP_ROUNDS: usize = 2;
const ROUNDS: usize = 19;
/// A candidate that is this much slower than the best, after these rounds, gets no more.
const HOPELESS: (f64, usize) = (1.2, 3);
/// What an event can tell apart.
const LEAST_SECONDS: f64 = 1e-9;

fn median(samples: &[f64]) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() / 2].max(LEAST_SECONDS)
}

impl Worker<'_> {
    pub(super) fn time(
        &mut self,
        request: &Request,
        workload: &dyn Workload,
        slots: &Slots,
    ) -> Result<BTreeMap<String, f64>> {
        let mut most_bytes = 0;
        for candidate in self.survivors(request) {
            let bytes = self.attempt(candidate, |_| workload.workspace_bytes(candidate))?;
            most_bytes = most_bytes.max(bytes.unwrap_or(0));
        }
        let workspace = Buffer::new(self.gpu, most_bytes)?;
        let queue = |candidate: &Candidate, calls: usize, stream: usize| {
            let room = (workspace.address(), workspace.bytes());
            // SAFETY: each slot holds the workload's parts.
            (0..calls).try_for_each(|slot| unsafe {
                workload.call(candidate, &slots.addresses(slot % slots.count), room, stream)
            })
        };
        let sample = |worker: &Self, replay: &Replay, calls: usize| {
            slots.restore(if slots.has_state() { calls } else { 0 })?;
            Ok(worker.stopwatch.seconds(replay)? / calls as f64)
        };

        let mut guesses = Vec::new();
        for candidate in self.survivors(request) {
            let guess = self.attempt(candidate, |worker| {
                let replay = worker.stopwatch.capture(|stream| queue(candidate, 1, stream))?;
                sample(worker, &replay, 1).and_then(|_| sample(worker, &replay, 1))
            })?;
            guesses.extend(guess.map(|guess| (candidate, guess)));
        }
        // Close rivals share a batch's size, so that its first call weighs the same in each.
        let least = guesses.iter().map(|(_, guess)| *guess).fold(f64::INFINITY, f64::min);
        // Slots are used again only if there are few, and so together far larger than the cache.
        let most_calls = if slots.has_state() { slots.count } else { MOST_CALLS };
        let mut runners = Vec::new();
        for (candidate, guess) in guesses {
            let calls = ((SAMPLE_SECONDS / least.max(guess / 3.0)) as usize).clamp(1, most_calls);
            let replay = self.attempt(candidate, |worker| {
                worker.stopwatch.capture(move |stream| queue(candidate, calls, stream))
            })?;
            runners.extend(replay.map(|replay| (candidate, replay, calls, Vec::new())));
        }

        for round in 0..WARM_UP_ROUNDS + ROUNDS {
            let is_judged = round >= WARM_UP_ROUNDS + HOPELESS.1;
            let medians = runners.iter().filter(|_| is_judged).map(|(.., samples)| median(samples));
            let limit = HOPELESS.0 * medians.fold(f64::INFINITY, f64::min);
            for (candidate, replay, calls, samples) in &mut runners {
                if !is_judged || median(samples) <= limit {
                    let seconds =
                        self.attempt(candidate, |worker| sample(worker, replay, *calls))?;
                    samples.extend(seconds.filter(|_| round >= WARM_UP_ROUNDS));
                }
            }
            runners.retain(|(candidate, ..)| !self.findings.skipped.contains_key(&candidate.name));
            // No candidate always follows the same other.
            fastrand::Rng::with_seed(round as u64).shuffle(&mut runners);
        }
        Ok(runners
            .iter()
            .map(|(candidate, .., samples)| (candidate.choice.clone(), median(samples)))
            .collect())
    }
}
