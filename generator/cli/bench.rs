//! `kernsmith bench`: times every route beside a device copy of as many bytes.

use anyhow::{Context, Result, anyhow, ensure};
use fastrand::Rng;
use indicatif::ProgressBar;
use kernsmith::dtype::Dtype;
use serde::Serialize;

use crate::gpu::{
    ALIGNMENT, Buffer, Device, Gpu, Request, Session, SessionArgs, Tensor, element_bytes, requests,
};
use crate::verify::values::Values;
use crate::{Failure, output};

const DEFAULT_SHAPE: [i64; 1] = [1 << 26];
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
    /// Read and written by one call.
    bytes: usize,
    seconds: f64,
    gb_per_second: f64,
    copy_gb_per_second: f64,
    ratio_to_copy: f64,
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
    let default = [DEFAULT_SHAPE.to_vec()];
    for request in bar.wrap_iter(requests.iter()) {
        let mut skip = |reason| not_timed.push(NotTimed { request: request.name.clone(), reason });
        if let Some(reason) = request.unreachable.clone() {
            skip(reason);
            continue;
        }
        let problems = &request.entry.problems;
        for shape in if problems.is_empty() { &default } else { &problems[..] } {
            if shape.contains(&0) {
                skip(format!("{shape:?} has no elements"));
            } else {
                let timing = time(session, request, shape);
                results.push(timing.with_context(|| format!("{} on {shape:?}", request.name))?);
            }
        }
    }
    bar.finish_and_clear();
    Ok(Report { device: gpu.name().into(), arch: format!("sm_{}", gpu.sm()), results, not_timed })
}

fn time(session: &Session, request: &Request, shape: &[i64]) -> Result<Timing> {
    let (gpu, formula) = (&session.gpu, request.formula);
    let elements = shape.iter().fold(1, |count: usize, &extent| count.saturating_mul(extent as _));
    let dtypes = [vec![formula.output], vec![formula.input; formula.inputs]].concat();
    let bytes = elements.saturating_mul(dtypes.iter().copied().map(element_bytes).sum());
    let too_large = "this problem does not fit; make the kernel's `problems` smaller";
    ensure!(bytes < 1 << 60, too_large);

    // A slot holds one call's tensors, and successive calls take successive slots.
    let mut starts = vec![0];
    for &dtype in &dtypes {
        let padded = (elements * element_bytes(dtype)).next_multiple_of(2 * ALIGNMENT);
        starts.push(starts[starts.len() - 1] + padded);
    }
    let slot_bytes = starts[dtypes.len()];
    let batch = (SAMPLE_BYTES / bytes).clamp(1, MAX_BATCH);
    let slots = (L2_TURNOVERS * gpu.l2_bytes()?).div_ceil(slot_bytes).max(1);
    let buffer = Buffer::new(gpu, slots * slot_bytes).context(too_large)?;
    // An output of another dtype is overwritten unread, so one fill serves all tensors.
    fill(gpu, &buffer, formula.input)?;

    let entry_point = request.entry_point(&session.library)?;
    let view = |&dtype| Tensor::View {
        address: 0,
        device: gpu.ordinal(),
        dtype,
        shape: shape.into(),
        strides: None,
    };
    let mut tensors: Vec<Tensor> = dtypes.iter().map(view).collect();
    let seconds = median_seconds(gpu, batch, |call| {
        for (tensor, start) in tensors.iter_mut().zip(&starts) {
            if let Tensor::View { address, .. } = tensor {
                *address = buffer.address() + (call % slots * slot_bytes + start) as u64;
            }
        }
        // SAFETY: every slot lies in the buffer.
        Ok(unsafe { entry_point.call(&tensors) }?)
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
        shape: shape.to_vec(),
        bytes,
        seconds,
        gb_per_second,
        copy_gb_per_second,
        ratio_to_copy: gb_per_second / copy_gb_per_second,
    })
}

/// Uploads a block of random numbers, and doubles it on the device until the buffer is full.
fn fill(gpu: &Gpu, buffer: &Buffer, dtype: Dtype) -> Result<()> {
    let (size, mut rng) = (element_bytes(dtype), Rng::with_seed(0));
    // One less than a power of two, so that tensors a power of two apart differ.
    let mut block = vec![0; buffer.bytes().min((RANDOM_ELEMENTS - 1) * size)];
    for element in block.chunks_exact_mut(size) {
        Values::typical(dtype, &mut rng).store(dtype, element);
    }
    buffer.write(0, &block)?;
    let mut filled = block.len();
    while filled < buffer.bytes() {
        let more = filled.min(buffer.bytes() - filled);
        gpu.copy_within(buffer, 0, filled, more)?;
        filled += more;
    }
    Ok(())
}

/// The time of one call of `queue`, which is given the number of calls before it.
fn median_seconds(
    gpu: &Gpu,
    batch: usize,
    mut queue: impl FnMut(usize) -> Result<()>,
) -> Result<f64> {
    let mut calls = 0..;
    let mut samples = gpu
        .time(WARM_UP_SAMPLES + SAMPLES, || calls.by_ref().take(batch).try_for_each(&mut queue))?
        .split_off(WARM_UP_SAMPLES);
    samples.sort_by(f64::total_cmp);
    Ok(samples[SAMPLES / 2] / batch as f64)
}

fn describe(report: &Report) -> String {
    let header = ["request", "shape", "time (µs)", "GB/s", "copy GB/s", "of copy"];
    let rows = report.results.iter().map(|timing| {
        [
            timing.request.clone(),
            format!("{:?}", timing.shape),
            format!("{:.1}", timing.seconds * 1e6),
            format!("{:.0}", timing.gb_per_second),
            format!("{:.0}", timing.copy_gb_per_second),
            format!("{:.2}", timing.ratio_to_copy),
        ]
    });
    let table = output::table([header.map(String::from)].into_iter().chain(rows), 4);
    let mut text = format!("{} ({})\n{table}\n", report.device, report.arch);
    for NotTimed { request, reason } in &report.not_timed {
        text += &format!("not timed  {request}: {reason}\n");
    }
    text
}
