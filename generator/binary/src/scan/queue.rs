//! Hands out jobs, largest first, so that all workers' buffers together fit in a budget.
//!
//! A worker's first buffer is therefore its largest: it waits for room once, and then only gives
//! memory back.

use std::cmp::Reverse;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

pub struct Queue {
    budget: usize,
    state: Mutex<State>,
    room: Condvar,
}

struct State {
    /// Each job is its size and its number. The last in the list is handed out next.
    jobs: Vec<(usize, Reverse<usize>)>,
    reserved: usize,
}

pub struct Worker<'q> {
    queue: &'q Queue,
    buffer: Vec<u8>,
    reserved: usize,
}

impl Queue {
    /// A job that is larger than the budget runs alone.
    pub fn new(budget: usize, bytes: impl Iterator<Item = usize>) -> Self {
        let mut jobs: Vec<_> = bytes.zip((0..).map(Reverse)).collect();
        jobs.sort_unstable();
        Queue { budget, state: Mutex::new(State { jobs, reserved: 0 }), room: Condvar::new() }
    }

    pub fn worker(&self) -> Worker<'_> {
        Worker { queue: self, buffer: Vec::new(), reserved: 0 }
    }

    /// Drops the jobs with higher numbers.
    pub fn cancel_after(&self, job: usize) {
        self.lock().jobs.retain(|(_, other)| other.0 < job);
        self.room.notify_all();
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Worker<'_> {
    /// Takes the next job, and returns its number and a buffer of its size.
    pub fn next_job(&mut self) -> Option<(usize, &mut [u8])> {
        let queue = self.queue;
        let must_wait = |state: &mut State| {
            let lacks_room = |bytes: usize| bytes > queue.budget.saturating_sub(state.reserved);
            let is_first = self.reserved == 0 && state.reserved > 0;
            is_first && state.jobs.last().is_some_and(|(bytes, _)| lacks_room(*bytes))
        };
        let waited = queue.room.wait_while(queue.lock(), must_wait);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        let (bytes, Reverse(job)) = state.jobs.pop()?;
        // Shrinking is a system call, so it waits until an eighth is spare.
        if self.reserved == 0 || bytes < self.reserved - self.reserved / 8 {
            if self.reserved == 0 {
                self.buffer = vec![0; bytes];
            }
            self.buffer.truncate(bytes);
            self.buffer.shrink_to_fit();
            state.reserved = state.reserved - self.reserved + bytes;
            self.reserved = bytes;
            queue.room.notify_all();
        }
        Some((job, &mut self.buffer[..bytes]))
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        self.buffer = Vec::new();
        self.queue.lock().reserved -= self.reserved;
        self.queue.room.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicUsize;
    use std::sync::atomic::Ordering::SeqCst;
    use std::thread;

    use super::*;

    #[test]
    fn many_workers_do_every_job_within_the_budget() {
        let sizes: Vec<usize> = (0..500).map(|job| job * 37 % 400).chain([5000]).collect();
        let queue = Queue::new(1000, sizes.iter().copied());
        let (in_use, done) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let work = || {
            let mut worker = queue.worker();
            while let Some((job, buffer)) = worker.next_job() {
                assert_eq!(buffer.len(), sizes[job]);
                let others = in_use.fetch_add(buffer.len(), SeqCst);
                assert!(others == 0 || others + buffer.len() <= 1000);
                thread::yield_now();
                done.lock().unwrap().push(job);
                in_use.fetch_sub(buffer.len(), SeqCst);
            }
        };
        thread::scope(|scope| (0..64).for_each(|_| _ = scope.spawn(work)));
        let mut done = done.into_inner().unwrap();
        assert_eq!(done[0], 500);
        done.sort_unstable();
        assert!(done.into_iter().eq(0..sizes.len()));
    }
}
