//! Chooses the next task: the longest that fits in memory.

use std::collections::{BTreeSet, VecDeque};

/// Compilers are expected to stay within this percentage of the free memory.
const MEMORY_SHARE: u64 = 90;

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub seconds: f64,
    pub peak_bytes: u64,
    /// This is set if the figures were measured in an earlier build, and not guessed.
    pub is_remembered: bool,
}

pub struct Queue<'a> {
    tasks: &'a [Estimate],
    waiting: VecDeque<usize>,
    running: BTreeSet<usize>,
    /// These tasks ran out of memory, so each is retried with no other running.
    retried_alone: BTreeSet<usize>,
    cap: u64,
    /// The budget is the memory that was free when no task ran. What is free now would overstate
    /// the room, as a compiler that has just started has yet to take its memory.
    budget: u64,
    /// A task that was never measured is assumed to need as much as the largest so far.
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
            retried_alone: BTreeSet::new(),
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

    /// Picks a task that fits in `free` bytes. With none running, it picks one that need not fit.
    pub fn next(&mut self, free: Option<u64>) -> Option<usize> {
        let usable = free.map_or(u64::MAX, |bytes| bytes / 100 * MEMORY_SHARE);
        let first = *self.waiting.front()?;
        if self.running.is_empty() {
            self.budget = usable;
            return Some(first);
        }
        if self.running.iter().chain([&first]).any(|task| self.retried_alone.contains(task)) {
            return None;
        }
        // Other programs may have released memory since the budget was set.
        self.budget = self.budget.max(usable);
        let reserved: u64 = self.running.iter().map(|&task| self.peak(task)).sum();
        let room = self.budget.min(self.cap).saturating_sub(reserved).min(usable);
        self.waiting.iter().copied().find(|&task| self.peak(task) <= room)
    }

    /// Marks `task` as running, and returns whether this is its second attempt.
    pub fn start(&mut self, task: usize) -> bool {
        self.waiting.retain(|&other| other != task);
        self.running.insert(task);
        self.retried_alone.contains(&task)
    }

    /// Marks `task` as ended, and returns whether that was its second attempt.
    pub fn end(&mut self, task: usize, peak_bytes: u64) -> bool {
        self.running.remove(&task);
        self.highest_peak = self.highest_peak.max(peak_bytes);
        self.retried_alone.contains(&task)
    }

    pub fn retry_alone(&mut self, task: usize) {
        self.retried_alone.insert(task);
        self.waiting.push_front(task);
    }

    pub fn abandon(&mut self) {
        self.waiting.clear();
    }

    fn peak(&self, task: usize) -> u64 {
        let Estimate { peak_bytes, is_remembered, .. } = self.tasks[task];
        if is_remembered { peak_bytes } else { peak_bytes.max(self.highest_peak) }
    }
}
