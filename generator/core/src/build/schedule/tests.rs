use std::sync::Mutex;

use jobserver::Client;

use super::*;

fn task(seconds: f64, peak_bytes: u64) -> Estimate {
    Estimate { seconds, peak_bytes, is_remembered: true }
}

fn limits(jobs: usize) -> Limits {
    Limits { jobs, jobserver: None, memory: None, free_memory: || None }
}

/// Starts all that may start now.
fn fill(queue: &mut Queue<'_>, free: u64) -> Vec<usize> {
    std::iter::from_fn(|| queue.next(Some(free)).inspect(|&task| _ = queue.start(task))).collect()
}

#[test]
fn the_longest_start_first_and_smaller_ones_fill_the_memory_left() {
    let tasks = [task(1.0, 200), task(9.0, 600), task(8.0, 600), task(2.0, 200)];
    let mut queue = Queue::new(&tasks, None);
    assert_eq!(fill(&mut queue, 1000), [1, 3]);
    queue.end(1, 600);
    assert_eq!(fill(&mut queue, 800), [2]);
}

#[test]
fn one_runs_even_if_it_does_not_fit() {
    let tasks = [task(1.0, 500); 2];
    assert_eq!(fill(&mut Queue::new(&tasks, None), 100), [0]);
    assert_eq!(fill(&mut Queue::new(&tasks, Some(999)), 100_000), [0]);
    assert_eq!(fill(&mut Queue::new(&tasks, Some(1000)), 100_000), [0, 1]);
}

#[test]
fn memory_that_other_programs_take_holds_tasks_back() {
    let tasks = [task(1.0, 100); 2];
    let mut queue = Queue::new(&tasks, None);
    let first = queue.next(Some(1000)).unwrap();
    queue.start(first);
    assert_eq!((queue.next(Some(100)), queue.next(Some(200))), (None, Some(1)));
}

#[test]
fn a_measured_peak_corrects_the_guesses() {
    let tasks = [Estimate { is_remembered: false, ..task(1.0, 400) }; 5];
    let mut queue = Queue::new(&tasks, None);
    assert_eq!(fill(&mut queue, 1000), [0, 1]);
    queue.end(0, 700);
    queue.end(1, 100);
    assert_eq!(fill(&mut queue, 1000), [2]);
}

/// Each start, with the tasks that ran at some time during it.
type Log = Vec<(usize, Vec<usize>)>;

fn run_logged(
    count: usize,
    limits: &Limits,
    outcome: impl Fn(usize, bool) -> Outcome<(), ()> + Sync,
) -> (Summary<(), ()>, Log) {
    let state = Mutex::new((Log::new(), Vec::<usize>::new()));
    let ran = run(&vec![task(1.0, 1); count], limits, |task, is_retry| {
        let mut guard = state.lock().unwrap();
        let (log, active) = &mut *guard;
        let (position, beside) = (log.len(), active.iter().map(|&other| log[other].0).collect());
        active.iter().for_each(|&other| log[other].1.push(task));
        log.push((task, beside));
        active.push(position);
        drop(guard);
        thread::sleep(Duration::from_millis(100));
        state.lock().unwrap().1.retain(|&other| other != position);
        (outcome(task, is_retry), 1)
    });
    (ran, state.into_inner().unwrap().0)
}

#[test]
fn a_task_that_ran_out_of_memory_gets_one_attempt_alone() {
    let (ran, log) = run_logged(7, &limits(3), |task, is_retry| match (task, is_retry) {
        (0, false) | (1, _) => Outcome::OutOfMemory(()),
        _ => Outcome::Done(()),
    });
    let failed: Vec<_> = (0..7).filter(|&task| ran.results[task] != Some(Ok(()))).collect();
    assert_eq!((failed, log.len(), ran.most_at_once), (vec![1], 9, 3));
    for task in [0, 1] {
        assert_eq!(log.iter().rfind(|(each, _)| *each == task).unwrap().1, [0; 0], "{log:?}");
    }
}

#[test]
fn others_finish_after_a_failure_unless_many_fail() {
    let fail_below = |count| {
        let outcome = |task, _| if task < count { Outcome::Failed(()) } else { Outcome::Done(()) };
        run_logged(6, &limits(1), outcome).1.len()
    };
    assert_eq!([fail_below(1), fail_below(6)], [6, MOST_FAILURES]);
}

#[test]
fn a_jobserver_bounds_the_jobs_and_gets_its_tokens_back() {
    for tokens in [0, 2] {
        let client = Client::new(tokens).unwrap();
        let limits = Limits { jobserver: Some(client.clone()), ..limits(99) };
        let (ran, log) = run_logged(8, &limits, |_, _| Outcome::Done(()));
        assert_eq!((ran.most_at_once, log.len()), (tokens + 1, 8));
        assert_eq!(client.available().unwrap(), tokens);
        assert!(ran.waits.jobserver > Duration::ZERO && ran.waits.memory.is_zero());
    }
}
