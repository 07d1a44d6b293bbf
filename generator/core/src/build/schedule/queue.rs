//! Chooses the next task: the longest that fits in memory.

use std::collections::{BTreeSet, VecDeque};

/// The share of free memory, in percent, that compilers are expected to stay within.
const MEMORY_SHARE: u64 = 90;

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub seconds: f64,
    pub peak_bytes: u64,
    /// Measured in an earlier build, and not guessed.
    pub is_remembered: bool,
}

pub struct Queue<'a> {
    tasks: &'a [Estimate],
    waiting: VecDeque<usize>,
    running: BTreeSet<usize>,
    /// Those that ran out of memory.
    solitary: BTreeSet<usize>,
    cap: u64,
    /// A compiler that has just started has yet to take its memory, so this is what was free when
    /// none ran.
    budget: u64,
    /// A task that is not remembered may need as much as any other did.
    highest_peak: u64,
}

impl<'a> Queue<'a> {
    pub fn new(tasks: &'a [Estimate], cap: Option<u64>) -> Self {
        let mut waiting: Vec<usize> = (0..tasks.len()).collect();
        waiting.sort_by(|&a, &b| tasks[b].seconds.total_cmp(&tasks[a].seconds));
        Queue {
            tasks,
            waiting: waiting.into(),
            running: BTreeSet::new(),
            solitary: BTreeSet::new(),
            cap: cap.unwrap_or(u64::MAX),
            budget: 0,
            highest_peak: 0,
        }
    }

    pub fn running(&self) -> usize {
        self.running.len()
    }

    pub fn has_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn is_done(&self) -> bool {
        self.waiting.is_empty() && self.running.is_empty()
    }

    /// With none running there is always one, however little is `free`.
    pub fn next(&mut self, free: Option<u64>) -> Option<usize> {
        let usable = free.map_or(u64::MAX, |bytes| bytes / 100 * MEMORY_SHARE);
        let first = *self.waiting.front()?;
        if self.running.is_empty() {
            self.budget = usable;
            return Some(first);
        }
        if self.running.iter().chain([&first]).any(|task| self.solitary.contains(task)) {
            return None;
        }
        // Other programs may have left since.
        self.budget = self.budget.max(usable);
        let reserved: u64 = self.running.iter().map(|&task| self.peak(task)).sum();
        let room = self.budget.min(self.cap).saturating_sub(reserved).min(usable);
        self.waiting.iter().copied().find(|&task| self.peak(task) <= room)
    }

    /// Returns whether this is its second attempt.
    pub fn start(&mut self, task: usize) -> bool {
        self.waiting.retain(|&other| other != task);
        self.running.insert(task);
        self.solitary.contains(&task)
    }

    /// Returns whether that was its second attempt.
    pub fn end(&mut self, task: usize, peak_bytes: u64) -> bool {
        self.running.remove(&task);
        self.highest_peak = self.highest_peak.max(peak_bytes);
        self.solitary.contains(&task)
    }

    pub fn retry_alone(&mut self, task: usize) {
        self.solitary.insert(task);
        self.waiting.push_front(task);
    }

    /// Starts no more.
    pub fn abandon(&mut self) {
        self.waiting.clear();
    }

    fn peak(&self, task: usize) -> u64 {
        let Estimate { peak_bytes, is_remembered, .. } = self.tasks[task];
        if is_remembered { peak_bytes } else { peak_bytes.max(self.highest_peak) }
    }
}
