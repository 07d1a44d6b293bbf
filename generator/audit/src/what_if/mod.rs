//! Predicts the size after a change to the build, or after `slim`, without making that change.

pub(crate) mod codec;
pub(crate) mod copies;
pub(crate) mod cut;
pub(crate) mod edit;
pub(crate) mod host;
pub(crate) mod measure;
mod notes;
pub(crate) mod scenario;
mod slimmed;

use std::collections::{BTreeMap, HashMap, HashSet};

pub use edit::Edit;
use edit::Target;
use kernsmith_binary::error::{Error, Result};
use kernsmith_binary::fatbin::CONTAINER_HEADER_BYTES;
use kernsmith_binary::model::{Audit, Inventory, Progress};
use measure::Outcome;
use scenario::Scenario;
pub use slimmed::Inputs;

use crate::names::Names;
use crate::report::{Change, Share, Sizes, WhatIf};
use crate::summary;

pub fn run(
    audit: &Audit,
    names: &Names,
    edits: &[Edit],
    inputs: Inputs,
    progress: &dyn Progress,
) -> Result<WhatIf> {
    let inventory = &audit.inventory;
    let refusal = |message: String| Error::new("--what-if", None, message);
    let actions: Vec<_> = edits.iter().flat_map(|edit| &edit.0).collect();
    let before = summary::sizes(inventory);
    let what_if = |scenario: &Scenario, outcomes: &[Outcome], growth: i64| WhatIf {
        changes: actions.iter().map(ToString::to_string).collect(),
        before,
        after: Sizes {
            file_bytes: before.file_bytes.saturating_add_signed(growth),
            stored_bytes: outcomes.iter().map(|outcome| outcome.stored_bytes).sum(),
            raw_bytes: outcomes.iter().map(|outcome| outcome.raw_bytes).sum(),
        },
        file_is_estimate: false,
        archs: archs(audit, scenario, outcomes),
        notes: Vec::new(),
        slim: None,
    };
    if let Some(slimmed) = slimmed::predict(inventory, inputs, &actions, progress)? {
        let is_dropped = slimmed.outcomes.iter().map(|it| it.stored_bytes == 0).collect();
        let sizes = what_if(
            &Scenario { is_dropped, ..Scenario::default() },
            &slimmed.outcomes,
            slimmed.growth,
        );
        return Ok(WhatIf { notes: slimmed.notes, slim: Some(slimmed.flags), ..sizes });
    }

    if inventory.modules.is_empty() {
        return Err(refusal("there is no device code to change".into()));
    }
    let scenario =
        Scenario::new(audit, names, &actions).map_err(|errors| refusal(errors.join("\n")))?;
    let outcomes = measure::outcomes(audit, &scenario, progress)?;
    let is_in_wheel = inventory.binaries.iter().any(|binary| binary.is_compressed);
    Ok(WhatIf {
        file_is_estimate: is_in_wheel || !scenario.removals.is_empty(),
        notes: notes::of(inventory, &scenario, is_in_wheel),
        ..what_if(&scenario, &outcomes, growth(inventory, &scenario, &outcomes))
    })
}

/// Returns how much all the files grow together.
fn growth(inventory: &Inventory, scenario: &Scenario, outcomes: &[Outcome]) -> i64 {
    let segments: Vec<_> = inventory.binaries.iter().map(|b| host::segments(&b.data)).collect();
    let mut by_segment = HashMap::<_, i64>::new();
    let mut total = 0;
    for unit in &inventory.units {
        let modules = || unit.modules.clone();
        if inventory.binaries[unit.binary].is_compressed {
            total += modules().map(|module| outcomes[module].wheel_growth).sum::<i64>();
            continue;
        }
        let growth =
            |m: usize| outcomes[m].stored_bytes as i64 - inventory.modules[m].stored_bytes() as i64;
        let mut growth: i64 = modules().map(growth).sum();
        if unit.is_container && !modules().is_empty() && modules().all(|m| scenario.is_dropped[m]) {
            growth -= CONTAINER_HEADER_BYTES as i64;
        }
        let segment = segments[unit.binary].iter().find(|segment| segment.contains(unit.offset));
        match segment.filter(|_| !unit.section.is_empty()) {
            Some(segment) => *by_segment.entry((unit.binary, segment)).or_default() += growth,
            None => total += growth,
        }
    }
    total
        + by_segment.iter().map(|((_, segment), growth)| segment.file_growth(*growth)).sum::<i64>()
}

/// Lists the architectures that change, largest change first.
fn archs(audit: &Audit, scenario: &Scenario, outcomes: &[Outcome]) -> Vec<Change> {
    let mut changes = BTreeMap::new();
    for (index, module) in audit.inventory.modules.iter().enumerate() {
        let change = changes.entry((module.kind, module.arch)).or_insert_with(|| Change {
            name: Target::One(module.kind, module.arch).to_string(),
            before: None,
            after: None,
            stored_is_estimate: false,
        });
        let kernels = || audit.contents[index].functions.iter().filter(|f| f.is_kernel);
        add(&mut change.before, kernels().count(), module.stored_bytes(), module.raw_bytes);
        if !scenario.is_dropped[index] {
            let removal = scenario.removals.get(&index);
            let removed: HashSet<_> = removal.iter().flat_map(|r| &r.functions).collect();
            let left = kernels().filter(|kernel| !removed.contains(&kernel.name)).count();
            add(&mut change.after, left, outcomes[index].stored_bytes, outcomes[index].raw_bytes);
            change.stored_is_estimate |= removal.is_some();
        }
    }
    let mut changes: Vec<_> = changes.into_values().filter(|c| c.before != c.after).collect();
    let stored = |share: Option<Share>| share.map_or(0, |share| share.stored_bytes);
    changes.sort_by_key(|change| {
        std::cmp::Reverse(stored(change.before).abs_diff(stored(change.after)))
    });
    changes
}

fn add(share: &mut Option<Share>, kernels: usize, stored_bytes: u64, raw_bytes: u64) {
    let share = share.get_or_insert_default();
    share.kernels += kernels;
    share.stored_bytes += stored_bytes;
    share.raw_bytes += raw_bytes;
}
