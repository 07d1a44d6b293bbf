//! Groups instances into translation units.
//!
//! A unit is compressed as a whole and pays for its headers once, so light instances are much
//! smaller and quicker to build together. Units are capped so that cores can share the work.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::instances::Wanted;
use super::{Compilation, Instance, Unit, names};
use crate::diagnostic::{Diagnostic, Diagnostics};
use crate::spec::Body;

/// In `Instantiation::cost`, where a light kernel is 1.
const UNIT_COST: u32 = 64;

pub(super) fn group(
    wanted: Vec<Wanted>,
    diagnostics: &mut Diagnostics,
) -> (Vec<Instance>, Vec<Unit>) {
    let mut named: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    let mut alike: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, instance) in wanted.iter().enumerate() {
        match &instance.unit {
            Some(name) => named.entry(name).or_default().push(index),
            None => alike.entry(compile_options(instance)).or_default().push(index),
        }
    }

    let mut units = Vec::new();
    for (name, members) in &named {
        diagnostics.take(check_named(name, members, &wanted));
        units.push(unit(name.to_string(), members, &wanted));
    }
    let mut counts: HashMap<&str, usize> = HashMap::new();
    for mut members in alike.into_values() {
        members.sort_by_key(|&index| &wanted[index].instantiation.likeness);
        for part in split_by_cost(&members, &wanted) {
            let family = match &wanted[part[0]].kernel.body {
                Body::Family(family) => family.value.as_str(),
                Body::Template(_) => &wanted[part[0]].kernel.name.value,
            };
            let count = counts.entry(family).or_default();
            let name = loop {
                *count += 1;
                let name = format!("{family}_{count}");
                if !named.contains_key(name.as_str()) {
                    break name;
                }
            };
            units.push(unit(name, part, &wanted));
        }
    }

    let mut instances: Vec<Instance> = wanted.into_iter().map(instance).collect();
    for (index, unit) in units.iter().enumerate() {
        for &member in &unit.instances {
            instances[member].unit = index;
        }
    }
    (instances, units)
}

fn compile_options<'a>(instance: &'a Wanted) -> impl Ord + 'a {
    (&instance.archs, &instance.kernel.flags, &instance.row.defines)
}

/// The fewest parts of about UNIT_COST or less, all of about the same cost.
fn split_by_cost<'a>(members: &'a [usize], wanted: &[Wanted]) -> Vec<&'a [usize]> {
    let cost = |index: usize| u64::from(wanted[index].instantiation.cost);
    let total: u64 = members.iter().map(|&index| cost(index)).sum();
    let count = total.div_ceil(UNIT_COST.into());
    let mut spent = 0;
    let same_part = |&left: &usize, _: &usize| {
        let part = spent * count / total;
        spent += cost(left);
        spent * count / total == part
    };
    members.chunk_by(same_part).collect()
}

fn check_named(name: &str, members: &[usize], wanted: &[Wanted]) -> Result<(), Diagnostic> {
    let span = |instance: &Wanted| {
        instance.kernel.unit.as_ref().map_or(instance.kernel.name.span, |unit| unit.span)
    };
    let first = &wanted[members[0]];
    names::check_unit(name, span(first))?;
    let mut others = members.iter().map(|&index| &wanted[index]);
    match others.find(|other| compile_options(other) != compile_options(first)) {
        None => Ok(()),
        Some(other) => Err(Diagnostic::error(
            span(other),
            format!(
                "the unit `{name}` would hold {} and {}, which differ in architectures, flags or defines",
                first.requests[0], other.requests[0]
            ),
            "give them different units, or leave `unit` out",
        )),
    }
}

fn unit(name: String, members: &[usize], wanted: &[Wanted]) -> Unit {
    let first = &wanted[members[0]];
    let instantiations = || members.iter().map(|&index| &wanted[index].instantiation);
    let mut seen = HashSet::new();
    Unit {
        name,
        compilation: Compilation {
            archs: first.archs.iter().copied().collect(),
            flags: first.kernel.flags.clone(),
            defines: first.row.defines.clone(),
            includes: instantiations()
                .flat_map(|each| &each.includes)
                .cloned()
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect(),
            requires: BTreeSet::new(),
            code: first.instantiation.code,
        },
        definitions: instantiations()
            .filter_map(|each| each.support.as_ref())
            .filter(|definition| seen.insert(*definition))
            .cloned()
            .collect(),
        instances: members.to_vec(),
        cost: instantiations().map(|each| each.cost).sum(),
    }
}

fn instance(wanted: Wanted) -> Instance {
    Instance {
        kernel: wanted.kernel.name.value.clone(),
        cpp: wanted.instantiation.cpp,
        namespace: None,
        definition: wanted.instantiation.definition,
        declaration: None,
        checks: Vec::new(),
        address: wanted.instantiation.address,
        span: wanted.kernel.name.span,
        row_span: wanted.row.span,
        symbol: wanted.symbol,
        archs: wanted.archs.into_iter().collect(),
        unit: 0,
        requests: wanted.requests,
    }
}
