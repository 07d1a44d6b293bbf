//! Joins the units that share a device variable, before they go to the project's own build.
//!
//! That build cannot join units afterwards, as Kernsmith's does. Most headers have no variable that
//! could be written, so one instance of each kernel is compiled first, and the rest only if it
//! shows one.

use std::collections::{BTreeMap, HashSet};

use kernsmith_plan::Plan;
use kernsmith_spec::Goal;

use super::{Join, device, parts, share};
use crate::build::compile::{self, Object};
use crate::build::flags::NvccSource;
use crate::build::timings::Timings;
use crate::build::{BuildContext, Options, Progress};
use crate::emit::{self, Kind};
use crate::error::Result;

/// Returns whether the planner parted instances on its own. A spec that names every unit has
/// chosen its source files, as a project does that writes them by hand.
pub fn is_needed(plan: &Plan) -> bool {
    plan.goal == Goal::Sources
        && plan.units.len() > 1
        && plan.units.iter().any(|unit| !unit.is_named)
}

pub fn join_units_that_share(plan: &mut Plan, options: &Options<'_>) -> Result<()> {
    // The project's own build shows the compilers' warnings and errors.
    let progress = |progress: Progress<'_>| match progress {
        Progress::Failed { .. } | Progress::Narrowing { .. } | Progress::Note { .. } => {}
        other => (options.progress)(other),
    };
    match joins(&as_compiled(plan, options)?, &Options { progress: &progress, ..*options }) {
        Ok(joins) => {
            let joins = joins?;
            for Join { what, .. } in &joins {
                options.note(&format!("note: units were joined, since they share {what}"));
            }
            plan.join_units(joins.iter().map(|join| &join.units[..]));
        }
        Err(cause) => options.note(&join_all(plan, &cause.first_compiler_error())),
    }
    Ok(())
}

/// Joins all that the planner parted, as is right whatever the headers hold. Returns a warning.
pub fn join_all(plan: &mut Plan, cause: &str) -> String {
    let mut alike: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, unit) in plan.units.iter().enumerate().filter(|(_, unit)| !unit.is_named) {
        let options = &unit.compilation;
        alike.entry((&options.archs, &options.flags, &options.defines)).or_default().push(index);
    }
    let sets: Vec<_> = alike.into_values().collect();
    plan.join_units(sets.iter().map(Vec::as_slice));
    format!(
        "warning: the instances stay in one unit, in case they share a device variable. To find \
         out, Kernsmith must compile them, but: {cause}\n  \
         help: for a parallel build, give the project's include folders and macros with -I and -D, \
         or choose the units with `unit`"
    )
}

/// Adds the project's settings. PTX shows the variables, so no machine code is made.
fn as_compiled(plan: &Plan, options: &Options<'_>) -> Result<Plan> {
    let mut plan = plan.clone();
    options.project.add_to(&mut plan)?;
    for compilation in plan.units.iter_mut().map(|unit| &mut unit.compilation) {
        compilation.archs.iter_mut().for_each(|arch| arch.ptx = true);
        options.project.complete(compilation);
    }
    Ok(plan)
}

/// The outer error is a compiler's. The inner one says why units cannot be joined.
fn joins(plan: &Plan, options: &Options<'_>) -> Result<Result<Vec<Join>>> {
    let (mut sample, mut kernels) = (plan.clone(), HashSet::new());
    for unit in &mut sample.units {
        unit.instances.retain(|&index| kernels.insert(&plan.instances[index].kernel));
    }
    let has_variable = with_objects(&sample, options, |context, sources, objects| {
        Ok(!device::writable(&parts(context, sources, objects, true)?).is_empty())
    })?;
    if !has_variable {
        return Ok(Ok(Vec::new()));
    }
    with_objects(plan, options, |context, sources, objects| Ok(share(context, sources, objects)))
}

/// Compiles the units that have instances.
fn with_objects<T>(
    plan: &Plan,
    options: &Options<'_>,
    read: impl FnOnce(&BuildContext<'_>, &[NvccSource<'_>], &mut [Object]) -> Result<T>,
) -> Result<T> {
    let files = emit::emit(plan);
    let has_instances = |source: &NvccSource<'_>| matches!(source.file.kind, Kind::Device(unit) if !plan.units[unit].instances.is_empty());
    let sources: Vec<_> = NvccSource::all(plan, &files).filter(has_instances).collect();
    BuildContext::run(plan, &files, options, |context| {
        let mut objects = compile::compile_all(context, &sources, &mut Timings::start())?;
        read(context, &sources, &mut objects)
    })
}
