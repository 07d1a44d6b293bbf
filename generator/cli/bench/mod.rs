//! `kernsmith bench`: times every route beside a device copy of as many bytes.

pub(crate) mod workload;

use anyhow::{Context, Result, anyhow, ensure};
use fastrand::Rng;
use indicatif::ProgressBar;
use kernsmith::dtype::Dtype;
use kernsmith::family::Semantics;
use kernsmith::plan::Problem;
use serde::Serialize;

use self::workload::{Argument, Dense};
use crate::gpu::{
    ALIGNMENT, Buffer, Device, Gpu, Number, Request, Session, SessionArgs, element_bytes, requests,
};
use crate::median::median;
use crate::verify::values::Values;
use crate::{Failure, output};

const WARM_UP_SAMPLES: usize = 5;
const SAMPLES: usize = 15;
/// Calls are batched until a sample moves this much, since an event takes time too.
const SAMPLE_BYTES: usize = 1 << 30;
const MAX_BATCH: usize = 32;
/// Memory is used again only after this many times the L2 cache's size has passed through it.
const L2_TURNOVERS: usize = 4;
const RANDOM_ELEMENTS: usize = 1 << 16;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    session: SessionArgs,

    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report {
    device: String,
    arch: String,
    results: Vec<Timing>,
    not_timed: Vec<NotTimed>,
}

#[derive(Serialize)]
struct Timing {
    request: String,
    shape: Vec<i64>,
    /// Of a scan.
    #[serde(skip_serializing_if = "Option::is_none")]
    axis: Option<usize>,
    /// The shape of a convolution's filter.
    #[serde(skip_serializing_if = "Option::is_none")]
    filter: Option<Vec<i64>>,
    /// Read and written by one call.
    bytes: usize,
    seconds: f64,
    gb_per_second: f64,
    copy_gb_per_second: f64,
    ratio_to_copy: f64,
    /// Of a GEMM or a convolution: 10^12 multiplications and additions.
    #[serde(skip_serializing_if = "Option::is_none")]
    tera_ops_per_second: Option<f64>,
}

#[derive(Serialize)]
struct NotTimed {
    request: String,
    reason: String,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let session = Session::start(&args.session)?;
    let report = time_all(&session)?;
    if args.json { output::print_json(&report) } else { output::print(&describe(&report)) }?;
    if report.results.is_empty() {
        return Err(
            anyhow!("nothing was timed; give the kernel a problem that has elements").into()
        );
    }
    Ok(())
}

fn time_all(session: &Session) -> Result<Report> {
    let gpu = &session.gpu;
    gpu.bind()?;
    let (mut results, mut not_timed) = (Vec::new(), Vec::new());
    let requests = requests(&session.plan, gpu.sm());
    let bar = ProgressBar::new(requests.len() as u64);
    for request in bar.wrap_iter(requests.iter()) {
        let mut skip = |reason| not_timed.push(NotTimed { request: request.name.clone(), reason });
        if let Some(reason) = request.unreachable.clone() {
            skip(reason);
            continue;
        }
        for problem in &workload::problems(request.semantics, &request.problems()) {
            let shape = &problem.shape;
            if shape.contains(&0) {
                skip(format!("{shape:?} has no elements"));
            } else {
                let timing = time(session, request, problem);
                results.push(timing.with_context(|| format!("{} on {shape:?}", request.name))?);
            }
        }
    }
    bar.finish_and_clear();
    Ok(Report { device: gpu.name().into(), arch: format!("sm_{}", gpu.sm()), results, not_timed })
}

fn time(session: &Session, request: &Request, problem: &Problem) -> Result<Timing> {
    let (gpu, arguments) = (&session.gpu, workload::arguments(request.semantics, problem));
    let dense: Vec<&Dense> = arguments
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
        fill(gpu, &buffer, start, tensor, &mut rng)?;
    }
    gpu.repeat(&buffer, 0, slot_bytes, buffer.bytes())?;

    let in_slot = |slot: usize| {
        let addresses =
            starts.iter().map(|start| buffer.address() + (slot * slot_bytes + start) as u64);
        workload::placed(&arguments, addresses, gpu.ordinal())
    };
    let calls: Vec<_> =
        (0..slots.min((WARM_UP_SAMPLES + SAMPLES + 1) * batch)).map(in_slot).collect();
    let entry_point = request.entry_point(&session.library)?;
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
        gpu.copy_within(&buffer, slot + slot_bytes / 2, slot, copied)
    })?;

    let gb_per_second = bytes as f64 / seconds / 1e9;
    let copy_gb_per_second = (2 * copied) as f64 / copy_seconds / 1e9;
    Ok(Timing {
        request: request.name.clone(),
        shape: problem.shape.clone(),
        axis: matches!(request.semantics, Semantics::Scan(_)).then_some(problem.axis),
        filter: problem.conv.as_ref().map(|geometry| geometry.filter.clone()),
        bytes,
        seconds,
        gb_per_second,
        copy_gb_per_second,
        ratio_to_copy: gb_per_second / copy_gb_per_second,
        tera_ops_per_second: workload::operations(request.semantics, problem)
            .map(|count| count / seconds / 1e12),
    })
}

/// Uploads a block of random numbers, and repeats it on the device.
fn fill(gpu: &Gpu, buffer: &Buffer, start: usize, tensor: &Dense, rng: &mut Rng) -> Result<()> {
    let (dtype, size) = (
        if tensor.dtype.bits() < 8 { Dtype::U8 } else { tensor.dtype },
        element_bytes(tensor.dtype).max(1),
    );
    let mut block = vec![0; tensor.bytes().min(RANDOM_ELEMENTS * size)];
    for element in block.chunks_exact_mut(size) {
        let is_zero = tensor.is_sparse && dtype != Dtype::Bool && rng.bool();
        if is_zero { Number::Int(0) } else { Values::typical(dtype, rng) }.store(dtype, element);
    }
    buffer.write(start, &block)?;
    gpu.repeat(buffer, start, block.len(), tensor.bytes())
}

/// The time of one call of `queue`, which is given the number of calls before it.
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

fn describe(report: &Report) -> String {
    let has_products = report.results.iter().any(|timing| timing.tera_ops_per_second.is_some());
    let header = [
        "request",
        "shape",
        "time (µs)",
        "GB/s",
        "copy GB/s",
        "of copy",
        if has_products { "TOP/s" } else { "" },
    ];
    let rows = report.results.iter().map(|timing| {
        [
            timing.request.clone(),
            match (timing.axis, &timing.filter) {
                (Some(axis), _) => format!("{:?} axis {axis}", timing.shape),
                (_, Some(filter)) => format!("{:?} by {filter:?}", timing.shape),
                _ => format!("{:?}", timing.shape),
            },
            format!("{:.1}", timing.seconds * 1e6),
            format!("{:.0}", timing.gb_per_second),
            format!("{:.0}", timing.copy_gb_per_second),
            format!("{:.2}", timing.ratio_to_copy),
            timing.tera_ops_per_second.map(|rate| format!("{rate:.1}")).unwrap_or_default(),
        ]
    });
    let table = output::table([header.map(String::from)].into_iter().chain(rows), 5);
    let mut text = format!("{} ({})\n{table}\n", report.device, report.arch);
    for NotTimed { request, reason } in &report.not_timed {
        text += &format!("not timed  {request}: {reason}\n");
    }
    text
}
