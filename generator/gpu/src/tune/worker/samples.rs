//! Turns samples that were taken in rounds into times.
//!
//! Under its power limit a GPU's clock drifts by a third within seconds, but little within a round.
//! So each sample counts against the pace of its own round.

use crate::median::median;

/// CUDA events cannot resolve a shorter time.
const LEAST_SECONDS: f64 = 1e-9;

/// Each candidate has a sample from every round until it stopped, and at least one.
pub fn medians(candidates: &[&[f64]]) -> Vec<f64> {
    let rounds = candidates.iter().map(|samples| samples.len()).max().unwrap_or(0);
    let finishers = || candidates.iter().filter(|samples| samples.len() == rounds);
    let paces: Vec<f64> = (0..rounds)
        .map(|round| finishers().map(|samples| samples[round].max(LEAST_SECONDS)).sum())
        .collect();
    let usual_pace = median(paces.iter().copied());
    let time = |samples: &&[f64]| {
        let shares = samples.iter().zip(&paces).map(|(sample, pace)| sample / pace);
        (median(shares) * usual_pace).max(LEAST_SECONDS)
    };
    candidates.iter().map(time).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_times(candidates: &[&[f64]], expected: &[f64]) {
        let times = medians(candidates);
        assert_eq!(times.len(), expected.len());
        assert!(times.iter().zip(expected).all(|(a, b)| (a / b - 1.0).abs() < 1e-12), "{times:?}");
    }

    #[test]
    fn one_that_stopped_before_the_clock_fell_stays_behind() {
        assert_times(&[&[10.0, 10.0, 15.0, 15.0, 15.0], &[13.0, 13.0]], &[15.0, 19.5]);
    }

    #[test]
    fn a_fall_within_the_middle_round_does_not_part_equals() {
        assert_times(
            &[&[10.0, 10.0, 10.0, 14.0, 14.0], &[10.0, 10.0, 14.0, 14.0, 14.0]],
            &[12.0; 2],
        );
    }

    #[test]
    fn an_outlier_changes_nothing() {
        assert_times(&[&[1.0, 50.0, 1.0], &[2.0, 2.0, 2.0]], &[1.0, 2.0]);
    }

    #[test]
    fn no_time_is_zero() {
        assert_times(&[&[0.0, 0.0, 0.0]], &[LEAST_SECONDS]);
        assert_times(&[], &[]);
    }
}
