//! Times every route of a plan beside a device copy of as many bytes.

mod templates;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use kernsmith_families::host_reference;
use kernsmith_harness::{
    ALIGNMENT, Argument, Buffer, Dense, Device, Library, Number, RouteCall, Values, element_bytes,
    route_calls,
};
use kernsmith_plan::{Plan, Problem};
use kernsmith_spec::dtype::Dtype;
use serde::Serialize;

use crate::Gpu;
use crate::median::median;

const WARM_UP_SAMPLES: usize = 5;
const SAMPLES: usize = 15;
/// Calls are batched until a sample moves this many bytes, since recording an event takes time too.
const SAMPLE_BYTES: usize = 1 << 30;
const MAX_BATCH: usize = 32;
/// Memory is used again only after this many times the L2 cache's size has passed through it.
const L2_TURNOVERS: usize = 4;
const RANDOM_ELEMENTS: usize = 1 << 16;

#[derive(Serialize)]
pub struct Report {
    pub device: String,
    pub arch: String,
    pub results: Vec<Timing>,
    pub not_timed: Vec<NotTimed>,
}

#[derive(Default, Serialize)]
pub struct Timing {
    pub request: String,
    /// A user's template has no shape, but a `problem` that gives its arguments.
    pub shape: Vec<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub axis: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub axes: Option<Vec<usize>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filter: Option<Vec<i64>>,
    /// One call reads and writes this many bytes.
    pub bytes: usize,
    pub seconds: f64,
    pub gb_per_second: f64,
    pub copy_gb_per_second: f64,
    pub ratio_to_copy: f64,
    /// The rate is in 10^12 multiplications and additions. Only a kernel that is bound by those has
    /// one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tera_ops_per_second: Option<f64>,
}

impl Timing {
    fn new(request: &str, bytes: usize, seconds: f64, copied_per_second: f64) -> Timing {
        let (gb_per_second, copy_gb_per_second) =
            (bytes as f64 / seconds / 1e9, copied_per_second / 1e9);
        Timing {
            request: request.into(),
            bytes,
            seconds,
            gb_per_second,
            copy_gb_per_second,
            ratio_to_copy: gb_per_second / copy_gb_per_second,
            ..Timing::default()
        }
    }
}

#[derive(Serialize)]
pub struct NotTimed {
    pub request: String,
    pub reason: String,
}

/// `library` must have been built from `plan`. `progress` is called once for each route.
pub fn time_all(plan: &Plan, library: &Library, gpu: &Gpu, progress: &dyn Fn()) -> Result<Report> {
    gpu.bind()?;
    let (mut results, mut not_timed) = (Vec::new(), Vec::new());
    for route_call in &route_calls(plan, gpu.sm()) {
        progress();
        let mut skip =
            |reason| not_timed.push(NotTimed { request: route_call.name.clone(), reason });
        if let Some(reason) = route_call.unreachable.clone() {
            skip(reason);
            continue;
        }
        let mut problems = route_call.problems();
        if problems.is_empty() {
            problems.push(host_reference(route_call.computation).typical_problem());
        }
        for problem in &problems {
            let shape = &problem.shape;
            if shape.contains(&0) {
                skip(format!("{shape:?} has no elements"));
            } else {
                let timing = time(library, gpu, route_call, problem);
                results.push(timing.with_context(|| format!("{} on {shape:?}", route_call.name))?);
            }
        }
    }
    let mut report =
        Report { device: gpu.name().into(), arch: format!("sm_{}", gpu.sm()), results, not_timed };
    templates::time_all(plan, *library, gpu, progress, &mut report)?;
    Ok(report)
}

fn time(library: &Library, gpu: &Gpu, route_call: &RouteCall, problem: &Problem) -> Result<Timing> {
    let workload = host_reference(route_call.computation).workload(problem);
    let dense: Vec<&Dense> = workload
        .arguments
        .iter()
        .filter_map(|argument| if let Argument::Tensor(it) = argument { Some(it) } else { None })
        .collect();
    let too_large = "this problem does not fit; make the kernel's `problems` smaller";
    ensure!(dense.iter().all(|tensor| tensor.bytes() < 1 << 56), too_large);
    let bytes: usize = dense.iter().map(|tensor| tensor.traffic()).sum();

    // A slot holds one call's tensors, and successive calls take successive slots.
    let mut starts = vec![0];
    for tensor in &dense {
        starts.push(starts[starts.len() - 1] + tensor.bytes().next_multiple_of(2 * ALIGNMENT));
    }
    let slot_bytes = starts[dense.len()];
    let batch = (SAMPLE_BYTES / bytes).clamp(1, MAX_BATCH);
    let slots = (L2_TURNOVERS * gpu.l2_bytes()?).div_ceil(bytes.next_multiple_of(2 * ALIGNMENT));
    let buffer = Buffer::new(gpu, slots * slot_bytes).context(too_large)?;
    let mut rng = Rng::with_seed(0);
    for (tensor, &start) in dense.iter().zip(&starts) {
        fill(&buffer, start, tensor, &mut rng)?;
    }
    buffer.repeat(0, slot_bytes, buffer.bytes())?;

    let in_slot = |slot: usize| {
        let addresses =
            starts.iter().map(|start| buffer.address() + (slot * slot_bytes + start) as u64);
        workload.placed(addresses, gpu.ordinal())
    };
    let calls: Vec<_> =
        (0..slots.min((WARM_UP_SAMPLES + SAMPLES + 1) * batch)).map(in_slot).collect();
    let entry_point = route_call.entry_point(library)?;
    let workspace = Buffer::new(gpu, entry_point.workspace_bytes(&calls[0])?).context(too_large)?;
    let seconds = median_seconds(gpu, batch, |call| {
        // SAFETY: every slot lies in the buffer.
        Ok(unsafe {
            entry_point.call_with(
                &calls[call % calls.len()],
                workspace.address(),
                workspace.bytes(),
            )
        }?)
    })?;
    let copied = bytes / 2;
    let copy_seconds = median_seconds(gpu, batch, |call| {
        let slot = call % slots * slot_bytes;
        buffer.copy_within(slot + slot_bytes / 2, slot, copied)
    })?;

    Ok(Timing {
        shape: problem.shape.clone(),
        axis: workload.axis,
        axes: workload.axes.clone(),
        filter: workload.filter.clone(),
        tera_ops_per_second: workload.operations.map(|count| count / seconds / 1e12),
        ..Timing::new(&route_call.name, bytes, seconds, (2 * copied) as f64 / copy_seconds)
    })
}

/// Uploads a block of random numbers, and repeats it on the device.
fn fill(buffer: &Buffer, start: usize, tensor: &Dense, rng: &mut Rng) -> Result<()> {
    let (dtype, size) = (
        if tensor.dtype.bits() < 8 { Dtype::U8 } else { tensor.dtype },
        element_bytes(tensor.dtype).max(1),
    );
    let mut block = vec![0; tensor.bytes().min(RANDOM_ELEMENTS * size)];
    for element in block.chunks_exact_mut(size) {
        let is_zero = tensor.is_sparse && dtype != Dtype::Bool && rng.bool();
        let number = match tensor.index_limit {
            Some(limit) => Number::Int(rng.i64(0..limit.max(1)).into()),
            None if is_zero => Number::Int(0),
            None => Values::typical(dtype, rng),
        };
        number.store(dtype, element);
    }
    buffer.write(start, &block)?;
    buffer.repeat(start, block.len(), tensor.bytes())
}

/// Returns the median time of one call of `queue`, which is passed the number of calls before it.
fn median_seconds(
    gpu: &Gpu,
    batch: usize,
    mut queue: impl FnMut(usize) -> Result<()>,
) -> Result<f64> {
    let mut calls = 0..;
    let samples = gpu
        .time(WARM_UP_SAMPLES + SAMPLES, || calls.by_ref().take(batch).try_for_each(&mut queue))?
        .split_off(WARM_UP_SAMPLES);
    Ok(median(samples) / batch as f64)
}
