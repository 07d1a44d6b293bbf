//! Runs as many compiles at once as the cores, the jobserver and the memory allow.

mod limits;
mod memory;
mod queue;
#[cfg(test)]
mod tests;

use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{io, thread};

use jobserver::Acquired;
pub use limits::Limits;
pub use queue::Estimate;

use self::queue::Queue;

/// Tasks go on after a failure, so that their objects are cached. This many failures suggest a
/// common cause, and no more tasks are started.
const MOST_FAILURES: usize = 4;
/// Free memory is polled, because nothing signals that another program has released some.
const POLL: Duration = Duration::from_millis(500);

pub enum Outcome<T, E> {
    Done(T),
    /// The task gets one more attempt, with no other running.
    OutOfMemory(E),
    Failed(E),
}

/// How long a task that was ready had to wait while a job was free.
#[derive(Clone, Copy, Debug, Default)]
pub struct Waits {
    pub memory: Duration,
    pub jobserver: Duration,
}

pub struct Summary<T, E> {
    /// The results are in the order of the tasks. A task that was never started has `None`.
    pub results: Vec<Option<Result<T, E>>>,
    pub waits: Waits,
    pub most_at_once: usize,
}

enum Event<T, E> {
    Ended(usize, thread::Result<(Outcome<T, E>, u64)>),
    Token(io::Result<Acquired>),
}

/// Runs every task. `work` gets a task's index and whether this is its second attempt, and returns
/// the outcome and the peak memory in bytes.
pub fn run<T: Send + 'static, E: Send + 'static>(
    tasks: &[Estimate],
    limits: &Limits,
    work: impl Fn(usize, bool) -> (Outcome<T, E>, u64) + Sync,
) -> Summary<T, E> {
    let (sender, events) = mpsc::channel();
    let to_loop = sender.clone();
    let jobserver = limits.jobserver.clone().filter(|_| tasks.len() > 1);
    let helper = jobserver.and_then(|client| {
        client.into_helper_thread(move |token| drop(to_loop.send(Event::Token(token)))).ok()
    });
    let results = tasks.iter().map(|_| None).collect();
    let mut ran = Summary { results, waits: Waits::default(), most_at_once: 0 };
    let mut queue = Queue::new(tasks, limits.memory);
    let (mut tokens, mut has_asked, mut failures) = (Vec::new(), false, 0);

    thread::scope(|scope| {
        while !queue.is_done() {
            let mut waiting_for = None;
            while queue.running() < limits.jobs && queue.has_waiting() {
                let Some(task) = queue.next((limits.free_memory)()) else {
                    waiting_for = Some(&mut ran.waits.memory);
                    break;
                };
                if limits.jobserver.is_some() && queue.running() > tokens.len() {
                    helper.iter().filter(|_| !has_asked).for_each(|it| it.request_token());
                    (has_asked, waiting_for) = (true, Some(&mut ran.waits.jobserver));
                    break;
                }
                let (is_retry, sender, work) = (queue.start(task), sender.clone(), &work);
                scope.spawn(move || {
                    let ended = panic::catch_unwind(AssertUnwindSafe(|| work(task, is_retry)));
                    sender.send(Event::Ended(task, ended))
                });
            }
            ran.most_at_once = ran.most_at_once.max(queue.running());
            tokens.truncate(queue.running().saturating_sub(1));

            let since = Instant::now();
            let event = events.recv_timeout(POLL);
            waiting_for.into_iter().for_each(|wait| *wait += since.elapsed());
            match event {
                Ok(Event::Token(Ok(token))) => {
                    tokens.push(token);
                    has_asked = false;
                }
                Ok(Event::Ended(task, ended)) => {
                    let (outcome, peak) = ended.unwrap_or_else(|cause| panic::resume_unwind(cause));
                    let was_retry = queue.end(task, peak);
                    match outcome {
                        Outcome::Done(value) => ran.results[task] = Some(Ok(value)),
                        Outcome::OutOfMemory(_) if !was_retry => queue.retry_alone(task),
                        Outcome::OutOfMemory(error) | Outcome::Failed(error) => {
                            ran.results[task] = Some(Err(error));
                            failures += 1;
                        }
                    }
                    if failures >= MOST_FAILURES {
                        queue.abandon();
                    }
                }
                // A jobserver that has broken is not asked again, which leaves the one free job.
                Ok(Event::Token(Err(_))) | Err(_) => {}
            }
        }
    });
    ran
}
