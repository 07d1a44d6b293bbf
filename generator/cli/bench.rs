//! Implements `kernsmith bench`, which times every route beside a device copy of as many bytes.

use anyhow::anyhow;
use indicatif::ProgressBar;
use kernsmith_gpu::bench::{NotTimed, Report, time_all};
use kernsmith_spec::TemplateRuns;

use crate::session::{Session, SessionArgs};
use crate::{Failure, output};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    session: SessionArgs,

    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let session = Session::start(&args.session, TemplateRuns::Timed)?;
    let bar = ProgressBar::new(session.routes() as u64);
    let report = time_all(&session.plan, &session.library, &session.gpu, &|| bar.inc(1));
    bar.finish_and_clear();
    let report = report?;
    if args.json { output::print_json(&report) } else { output::print(&describe(&report)) }?;
    if report.results.is_empty() {
        return Err(
            anyhow!("nothing was timed; give the kernel a problem that has elements").into()
        );
    }
    Ok(())
}

fn describe(report: &Report) -> String {
    let has_products = report.results.iter().any(|timing| timing.tera_ops_per_second.is_some());
    let header = [
        "request",
        if report.results.iter().any(|it| it.problem.is_some()) { "problem" } else { "shape" },
        "time (µs)",
        "GB/s",
        "copy GB/s",
        "of copy",
        if has_products { "TOP/s" } else { "" },
    ];
    let rows = report.results.iter().map(|timing| {
        [
            timing.request.clone(),
            match (timing.axis, &timing.axes, &timing.filter) {
                (Some(axis), ..) => format!("{:?} axis {axis}", timing.shape),
                (_, Some(axes), _) => format!("{:?} axes {axes:?}", timing.shape),
                (.., Some(filter)) => format!("{:?} by {filter:?}", timing.shape),
                _ => timing.problem.clone().unwrap_or_else(|| format!("{:?}", timing.shape)),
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
