//! Splits a run of similar instances into units, so that adding one instance changes few units.
//!
//! Equal parts would all shift when one instance is added. Here each instance has a fixed hash, and
//! a run that is too long is cut before its lowest. A new instance seldom has the lowest, so it
//! joins one part and leaves the rest as they were.

/// A unit's `Instantiation::cost`s add up to at most this, about four times the lightest headers'.
const UNIT_COST: u64 = 96;
/// A smaller part would spend more time on its headers than on its instances.
const LEAST_COST: u64 = UNIT_COST / 4;

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub index: usize,
    pub cost: u32,
    pub hash: u64,
}

/// Splits `run` in order. A part exceeds `UNIT_COST` only if `LEAST_COST` forbids every cut.
pub(super) fn parts(run: &[Member]) -> Vec<&[Member]> {
    let (mut parts, mut pending) = (Vec::new(), vec![run]);
    while let Some(run) = pending.pop() {
        match cut(run) {
            Some(at) => pending.extend([&run[at..], &run[..at]]),
            None => parts.push(run),
        }
    }
    parts
}

fn cut(run: &[Member]) -> Option<usize> {
    let total: u64 = run.iter().map(|member| u64::from(member.cost)).sum();
    if total <= UNIT_COST {
        return None;
    }
    let mut before = 0;
    let allowed = run.iter().enumerate().filter(|(_, member)| {
        let smaller_side = u64::min(before, total - before);
        before += u64::from(member.cost);
        smaller_side >= LEAST_COST
    });
    allowed.min_by_key(|(_, member)| member.hash).map(|(at, _)| at)
}
