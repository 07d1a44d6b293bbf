//! Leaves out the exported instances that a recording shows to be unused, and finds the symbols
//! that the stubs of all left-out instances must define.
//!
//! Planning reads no C++, so it cannot know either. `probe` compiles the instances' host code alone,
//! which takes a small part of a build's time.

mod attribution;
mod probe;

use std::collections::{BTreeMap, HashMap};

use kernsmith_plan::{Exported, Plan, Planned, Stub};
use kernsmith_spec::{Goal, Unused};

use self::probe::{Failure, HostFacts};
use super::Options;
use crate::emit::stubs;
use crate::error::{Error, Result};

/// Plans the spec again, without these instances. An error is a rendered report.
pub type Replan<'a> = &'a dyn Fn(Unused) -> std::result::Result<Planned, String>;

/// Returns whether the plan is complete only after `finish`.
pub fn is_needed(plan: &Plan) -> bool {
    !plan.exported.is_empty()
}

/// Lists every source that the finished plan of a `Goal::Sources` may have, with the stubs last.
pub fn possible_sources(plan: &Plan) -> Vec<String> {
    let units = plan.units.iter().map(|unit| format!("src/{}.cu", unit.name));
    units.chain(is_needed(plan).then(stubs::path)).collect()
}

pub fn finish(mut planned: Planned, replan: Replan<'_>, options: &Options<'_>) -> Result<Planned> {
    let first = &planned.plan;
    let wanted = first.exported.iter().enumerate();
    let wanted = wanted.filter(|(_, it)| first.launches.is_some() || it.left_out_by.is_some());
    let findings = probe::examine(first, wanted.map(|(index, _)| index).collect(), options)?;
    report_failures(first, &findings.failures, options)?;

    // Both plans have the same labels, but not the same indices.
    let mut by_label: HashMap<String, &HostFacts> = HashMap::new();
    for (&index, facts) in &findings.facts {
        by_label.extend(first.exported[index].requests.iter().map(|label| (label.clone(), facts)));
    }
    if let Some(unused) = unused(first, &findings.facts, options) {
        planned = replan(unused).map_err(Error::bad_input)?;
    }
    let left_out =
        planned.plan.exported.iter().enumerate().filter(|(_, it)| it.left_out_by.is_some());
    let stubs = left_out.filter_map(|(instance, exported)| {
        let symbols = by_label.get(&exported.requests[0])?.functions.clone();
        (!symbols.is_empty()).then_some(Stub { instance, symbols })
    });
    let stubs = stubs.collect();
    planned.plan.add_stubs(stubs);
    Ok(planned)
}

fn unused(
    plan: &Plan,
    facts: &BTreeMap<usize, HostFacts>,
    options: &Options<'_>,
) -> Option<Unused> {
    let ran = attribution::instances_that_ran(facts, plan.launches.as_deref()?);
    if ran.for_lack_of_symbols > 0 {
        options.note(&format!(
            "note: {} of the instances are kept only because they share a kernel that ran, and the \
             recorded program had no symbol for its caller; record a build that is not stripped",
            ran.for_lack_of_symbols
        ));
    }
    if ran.instances.is_empty() && facts.values().any(HostFacts::can_be_dropped) {
        options.note(&format!(
            "warning: the recording shows no launch by any instance of `{}`\n  \
             help: a call of one that is left out will abort; check that you recorded a program \
             that calls them",
            plan.name
        ));
    }
    let is_unused = |(index, facts): &(&usize, &HostFacts)| {
        facts.can_be_dropped() && !ran.instances.contains(index)
    };
    let rows = facts
        .iter()
        .filter(is_unused)
        .flat_map(|(&index, _)| plan.exported[index].requests.clone());
    // What is left stays in its unit. So a project's list of sources still holds, and a whole unit
    // is not compiled again. An entry point's instances may lose architectures, and so must regroup.
    let pinned =
        plan.instances.iter().filter(|it| it.address.is_none() || plan.goal == Goal::Sources);
    let units = pinned.map(|it| (it.requests[0].clone(), plan.units[it.unit].name.clone()));
    Some(Unused { rows: rows.collect(), units: units.collect() })
}

/// An instance may have been skipped for the very reason that it does not compile, so that is only
/// a warning. One that is built anyway gets a better error from its own compile, if there is one.
fn report_failures(plan: &Plan, failures: &[Failure], options: &Options<'_>) -> Result<()> {
    for Failure { instances, cause, is_of_headers } in failures {
        let exported = || instances.iter().map(|&index| &plan.exported[index]);
        let cause = cause.first_compiler_error();
        let is_kept = |it: &&Exported| it.left_out_by.is_none();
        let compilation = &plan.exported[instances[0]].compilation;
        let alike =
            plan.exported.iter().filter(|it| *is_of_headers && it.compilation == *compilation);
        if let Some(kept) = exported().chain(alike).find(is_kept) {
            if plan.goal == Goal::Sources {
                return Err(Error::failed(format!(
                    "cannot trim, since {} does not compile: {cause}\n  \
                     help: give the project's include folders and macros with -I and -D",
                    kept.requests[0]
                )));
            }
        } else if let Some(first) = exported().next() {
            let others = if instances.len() > 1 {
                format!(", nor {} more", instances.len() - 1)
            } else {
                String::new()
            };
            options.note(&format!(
                "warning: {} has no stub{others}, since it does not compile: {cause}\n  \
                 help: a program that refers to it will not link; if it needs the project's include \
                 folders and macros, give them with -I and -D",
                first.requests[0]
            ));
        }
    }
    Ok(())
}
