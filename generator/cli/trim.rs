//! Plans a spec for a command that shows or writes the result, with C++ instances trimmed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use kernsmith::build::{shared_variables, trim};
use kernsmith_plan::{Plan, Planned};
use kernsmith_spec::Options;

use crate::args::SpecArgs;
use crate::compile::{self, NvccArgs};
use crate::{Failure, output, spec_file};

pub struct Trimmed {
    pub plan: Plan,
    /// The plan depends on these files: the spec's own, and those that nvcc read to trim it.
    pub inputs: BTreeSet<PathBuf>,
    /// These are the sources that the plan would have with any recording.
    pub possible_sources: Vec<String>,
}

/// Plans the spec, and prints its warnings. `out` is the output folder.
pub fn plan(
    spec: &SpecArgs,
    options: &Options,
    nvcc: &NvccArgs,
    out: &Path,
) -> Result<Trimmed, Failure> {
    compile::timings::start();
    let spec_file::Opened { file, manifest } = spec_file::open(&spec.spec, &spec.choice.rust)?;
    let plan = |options: &Options| file.plan(options, output::stderr_has_color());
    let mut planned: Planned = plan(options).map_err(Failure::BadInput)?;
    let (possible_sources, mut inputs) = (trim::possible_sources(&planned.plan), BTreeSet::new());
    if trim::is_needed(&planned.plan) && has_nvcc_or_needs_it(&planned.plan, nvcc) {
        let replan = |unused| plan(&Options { unused, ..options.clone() });
        let finished;
        (finished, inputs) =
            nvcc.run(out, &|_| {}, |options| trim::finish(planned, &replan, options))?;
        planned = finished?;
    }
    output::note(&planned.warnings);
    if shared_variables::is_needed(&planned.plan) {
        inputs.extend(join_units_that_share(&mut planned.plan, nvcc, out)?);
    }
    inputs.extend(planned.plan.sources.iter().map(|(_, source)| source.path.clone()));
    inputs.extend(manifest);
    Ok(Trimmed { plan: planned.plan, inputs, possible_sources })
}

/// Returns the files that nvcc read.
fn join_units_that_share(
    plan: &mut Plan,
    nvcc: &NvccArgs,
    out: &Path,
) -> Result<BTreeSet<PathBuf>, Failure> {
    if nvcc.toolchain.search().is_err() {
        output::note(&shared_variables::join_all(plan, "there is no nvcc"));
        return Ok(BTreeSet::new());
    }
    let (joined, inputs) =
        nvcc.run(out, &|_| {}, |options| shared_variables::join_units_that_share(plan, options))?;
    joined?;
    Ok(inputs)
}

/// A machine without nvcc can still generate the sources of a library that `--only` or `--skip`
/// trims, as long as its program calls nothing that was left out.
fn has_nvcc_or_needs_it(plan: &Plan, nvcc: &NvccArgs) -> bool {
    let goes_on = plan.launches.is_some() || nvcc.toolchain.search().is_ok();
    if !goes_on {
        output::note(
            "warning: there is no nvcc, so the instances that were left out have no stubs",
        );
    }
    goes_on
}
