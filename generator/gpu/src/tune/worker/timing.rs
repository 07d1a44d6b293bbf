//! Times a problem's candidates in turns, so that drifting clocks affect all alike.

use std::collections::BTreeMap;

use anyhow::Result;
use kernsmith_harness::Buffer;

use super::{Worker, Workload, samples};
use crate::slots::Slots;
use crate::stopwatch::{Replay, SAMPLE_SECONDS};
use crate::tune::jobs::{Candidate, Request};

const WARM_UP_ROUNDS: usize = 2;
const ROUNDS: usize = 41;
/// Each pair is a number of rounds, and a factor. After those rounds, a candidate that is slower
/// than the best by that factor gets no more.
const CUTS: [(usize, f64); 2] = [(3, 1.2), (15, 1.1)];

struct Runner<'a> {
    candidate: &'a Candidate<'a>,
    replay: Replay<'a>,
    calls: usize,
    samples: Vec<f64>,
    is_racing: bool,
}

fn medians(runners: &[Runner]) -> Vec<f64> {
    samples::medians(&runners.iter().map(|it| &it.samples[..]).collect::<Vec<_>>())
}

fn cut(runners: &mut [Runner], slack: f64) {
    let times = medians(runners);
    let limit = slack * times.iter().copied().fold(f64::INFINITY, f64::min);
    for (runner, time) in runners.iter_mut().zip(times) {
        runner.is_racing &= time <= limit;
    }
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
            worker.stopwatch.seconds_per_call(replay, slots, calls)
        };

        let mut guesses = Vec::new();
        for candidate in self.survivors(request) {
            let guess = self.attempt(candidate, |worker| {
                let replay = worker.stopwatch.capture(|stream| queue(candidate, 1, stream))?;
                sample(worker, &replay, 1).and_then(|_| sample(worker, &replay, 1))
            })?;
            guesses.extend(guess.map(|guess| (candidate, guess)));
        }
        // Candidates of similar speed get batches of one size, so that a batch's first call weighs
        // the same in each.
        let least = guesses.iter().map(|(_, guess)| *guess).fold(f64::INFINITY, f64::min);
        let most_calls = slots.most_calls();
        let mut runners = Vec::new();
        for (candidate, guess) in guesses {
            let calls = ((SAMPLE_SECONDS / least.max(guess / 3.0)) as usize).clamp(1, most_calls);
            let replay = self.attempt(candidate, |worker| {
                worker.stopwatch.capture(move |stream| queue(candidate, calls, stream))
            })?;
            let samples = Vec::new();
            runners.extend(replay.map(|replay| Runner {
                candidate,
                replay,
                calls,
                samples,
                is_racing: true,
            }));
        }

        for round in 0..WARM_UP_ROUNDS + ROUNDS {
            if let Some((_, slack)) = CUTS.iter().find(|(after, _)| WARM_UP_ROUNDS + after == round)
            {
                cut(&mut runners, *slack);
            }
            for runner in runners.iter_mut().filter(|it| it.is_racing) {
                let seconds = self.attempt(runner.candidate, |worker| {
                    sample(worker, &runner.replay, runner.calls)
                })?;
                runner.samples.extend(seconds.filter(|_| round >= WARM_UP_ROUNDS));
            }
            runners.retain(|it| !self.is_skipped(it.candidate));
            // The order is shuffled, so that no candidate always runs after the same other one.
            fastrand::Rng::with_seed(round as u64).shuffle(&mut runners);
        }
        Ok(runners.iter().map(|it| it.candidate.choice.clone()).zip(medians(&runners)).collect())
    }
}
