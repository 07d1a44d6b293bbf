//! Times the routes of users' templates on their `problems`, as `tune` would time them.
//!
//! A template may change the buffers that it reads, such as a position that it advances. So unlike
//! a family's kernel, each call gets buffers that no call has touched.

use anyhow::{Context, Result};
use kernsmith_harness::{Buffer, Device, Library, Refusal};
use kernsmith_plan::{Plan, Problem};

use super::{NotTimed, Report, SAMPLES, Timing, WARM_UP_SAMPLES};
use crate::Gpu;
use crate::median::median;
use crate::slots::Slots;
use crate::stopwatch::{SAMPLE_SECONDS, Stopwatch};
use crate::template::{Call, Fill, Function, Templates};

pub fn time_all(
    plan: &Plan,
    library: Library,
    gpu: &Gpu,
    progress: &dyn Fn(),
    report: &mut Report,
) -> Result<()> {
    let templates = Templates::of(plan, Some(gpu.sm()));
    for request in &templates.requests {
        let (function, stopwatch) = (Function::open(library, request.entry)?, Stopwatch::new(gpu)?);
        for (route, target) in &request.routes {
            progress();
            let name = &target.name;
            let mut skip =
                |reason| report.not_timed.push(NotTimed { request: name.clone(), reason });
            let mut is_called = false;
            for problem in request.problems() {
                let Some(call) = request.call(&function, *route, problem).transpose() else {
                    continue;
                };
                is_called = true;
                let timing = call
                    .map_err(Into::into)
                    .and_then(|call| time(name, &call, problem, gpu, &stopwatch));
                match timing.map_err(anyhow::Error::downcast::<Refusal>) {
                    Ok(Some(timing)) => report.results.push(timing),
                    Ok(None) => skip(format!("{} has no elements", problem.written)),
                    Err(Ok(refusal)) => {
                        skip(format!("{} was refused: {}", problem.written, refusal.message))
                    }
                    Err(Err(error)) => {
                        return Err(error)
                            .with_context(|| format!("{name} on {}", problem.written));
                    }
                }
            }
            if !is_called {
                skip(request.why_never_called().into());
            }
        }
    }
    let not_timed =
        templates.left_out.into_iter().map(|(it, reason)| NotTimed { request: it.name, reason });
    report.not_timed.extend(not_timed);
    Ok(())
}

/// Returns `None` if the buffers are empty.
fn time(
    name: &str,
    call: &Call,
    problem: &Problem,
    gpu: &Gpu,
    stopwatch: &Stopwatch,
) -> Result<Option<Timing>> {
    let parts = call.parts(Fill::Typical);
    let bytes: usize = parts.iter().fold(0, |sum, part| part.bytes.saturating_add(sum));
    if bytes == 0 {
        return Ok(None);
    }
    let (slots, workspace) = (Slots::new(gpu, parts)?, Buffer::new(gpu, call.workspace_bytes)?);
    let room = (workspace.address(), call.workspace_bytes);
    // SAFETY: each slot holds the call's parts.
    let launch = |slot, stream| unsafe { call.launch(&slots.addresses(slot), room, stream) };
    let seconds = median_seconds(stopwatch, &slots, &launch)?;

    let copied = bytes.div_ceil(2);
    let copy = |slot: usize, stream| {
        let start = slot * slots.slot_bytes;
        gpu.copy_on(stream, &slots.buffer, start + slots.slot_bytes / 2, start, copied)
    };
    let copy_seconds = median_seconds(stopwatch, &slots, &copy)?;
    Ok(Some(Timing {
        problem: Some(problem.written.to_string()),
        ..Timing::new(name, bytes, seconds, (2 * copied) as f64 / copy_seconds)
    }))
}

/// Returns the time of one call of `queue`, which takes a slot and a stream.
fn median_seconds(
    stopwatch: &Stopwatch,
    slots: &Slots,
    queue: &dyn Fn(usize, usize) -> Result<()>,
) -> Result<f64> {
    let samples = |calls: usize, count: usize| -> Result<Vec<f64>> {
        let all = |stream| (0..calls).try_for_each(|call| queue(call % slots.count, stream));
        let replay = stopwatch.capture(all)?;
        (0..count).map(|_| stopwatch.seconds_per_call(&replay, slots, calls)).collect()
    };
    let guess = samples(1, 2)?[1];
    let calls = ((SAMPLE_SECONDS / guess) as usize).clamp(1, slots.most_calls());
    Ok(median(samples(calls, WARM_UP_SAMPLES + SAMPLES)?.split_off(WARM_UP_SAMPLES)))
}
