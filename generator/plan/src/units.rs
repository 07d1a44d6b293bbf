//! Groups instances into translation units.
//!
//! A unit is compressed as a whole and pays for its headers once, so light instances are much
//! smaller and quicker to build together. Units are capped so that cores can share the work.
//!
//! An object is reused only if its unit's name and text are the same, so neither depends on a count
//! or on an index.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use kernsmith_spec::Body;
use kernsmith_spec::diagnostic::{Diagnostic, Diagnostics};

use super::instances::PendingInstance;
use super::lowering::Instantiation;
use super::unit_splitting::{self, Member};
use super::{Code, Compilation, Instance, Unit, declarations, includes, names};

pub(super) fn group(pending: &[PendingInstance], diagnostics: &mut Diagnostics) -> Vec<Unit> {
    let mut named: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    let mut alike: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, instance) in pending.iter().enumerate() {
        match instance.unit {
            Some(name) => named.entry(name).or_default().push(index),
            None => {
                // Families compress better apart, and a linker can drop one that is not called.
                let family = match &instance.kernel.body {
                    Body::Family(family) => Some(&family.value),
                    Body::Template(_) => None,
                };
                let key = (compile_options(instance), &instance.instantiation.context, family);
                alike.entry(key).or_default().push(index);
            }
        }
    }

    let mut units = Vec::new();
    for (name, members) in &mut named {
        members.sort_by_key(|&index| compression_order(&pending[index]));
        diagnostics.take(check_named(name, members, pending));
        units.push(unit(name.to_string(), members, pending));
    }
    let mut taken: HashSet<String> = named.keys().map(|&name| name.to_owned()).collect();
    for mut members in alike.into_values() {
        members.sort_by_key(|&index| compression_order(&pending[index]));
        let run: Vec<Member> = members.into_iter().map(|index| member(index, pending)).collect();
        for part in unit_splitting::parts(&run) {
            let name = names::unused(default_name(part, pending), &mut taken);
            let members: Vec<usize> = part.iter().map(|member| member.index).collect();
            units.push(unit(name, &members, pending));
        }
    }
    units
}

/// Gives each instance its own unit, so that it has a size of its own and fails alone.
pub(super) fn one_per_instance(pending: &[PendingInstance]) -> Vec<Unit> {
    let mut taken = HashSet::new();
    let alone = |index| {
        let name = default_name(&[member(index, pending)], pending);
        unit(names::unused(name, &mut taken), &[index], pending)
    };
    (0..pending.len()).map(alone).collect()
}

/// Finishes the instances, each with the index of its unit.
pub(super) fn placed(pending: Vec<PendingInstance>, units: &[Unit]) -> Vec<Instance> {
    let mut instances: Vec<Instance> = pending.into_iter().map(instance).collect();
    for (index, unit) in units.iter().enumerate() {
        for &member in &unit.instances {
            instances[member].unit = index;
        }
    }
    instances
}

/// Declares in each unit the specialisations that other kernels' texts define after the same
/// headers. Otherwise, whether an instance ran the primary template would depend on its unit.
/// Those that were left out are declared too, so that a call reaches the stub.
pub(super) fn declare_specialisations(
    pending: &[PendingInstance],
    left_out: &[PendingInstance],
    units: &mut [&mut Unit],
) {
    let mut by_kernel: BTreeMap<_, Vec<(usize, Arc<str>)>> = BTreeMap::new();
    let all = pending.iter().chain(left_out);
    for (index, PendingInstance { kernel, instantiation, .. }) in all.enumerate() {
        let Instantiation { context, declaration, .. } = instantiation;
        if let Some(text) = declaration.as_ref().filter(|it| declarations::has_specialisation(it)) {
            let text = declarations::in_namespace(text, context.namespace.as_deref());
            let key = (&context.includes, &kernel.name.value);
            by_kernel.entry(key).or_default().push((index, text.into()));
        }
    }
    for ((includes, kernel), texts) in by_kernel {
        let may_call = |&index: &usize| {
            let PendingInstance { kernel: own, instantiation, .. } = &pending[index];
            let sees_template = |it: &String| instantiation.context.includes.contains(it);
            own.name.value != *kernel && !includes.is_empty() && includes.iter().all(sees_template)
        };
        for unit in units.iter_mut().filter(|unit| unit.instances.iter().any(may_call)) {
            let held: HashSet<&usize> = unit.instances.iter().collect();
            let elsewhere = texts.iter().filter(|(index, _)| !held.contains(index));
            let elsewhere: Vec<_> = elsewhere.map(|(_, text)| text.clone()).collect();
            let spelt = includes::gather([].into_iter(), elsewhere.iter().map(|text| &**text)).0;
            let known = &mut unit.compilation.includes;
            let missing: Vec<_> = spelt.into_iter().filter(|it| !known.contains(it)).collect();
            known.splice(..0, missing);
            unit.definitions.extend(elsewhere);
        }
    }
}

fn compile_options<'a>(instance: &'a PendingInstance) -> impl Ord + 'a {
    let is_users = instance.instantiation.code != Code::Family;
    (is_users, &instance.archs, &instance.kernel.flags, &instance.row.defines)
}

fn compression_order<'a>(instance: &'a PendingInstance) -> impl Ord + 'a {
    let Instantiation { compression_order, cpp, .. } = &instance.instantiation;
    (compression_order, compression_order.is_none().then_some(cpp))
}

fn member(index: usize, pending: &[PendingInstance]) -> Member {
    let PendingInstance { instantiation, symbol, .. } = &pending[index];
    Member { index, cost: instantiation.cost, hash: names::hash([symbol.as_str()]) }
}

/// Names a unit after its member with the lowest hash, so that the name seldom changes.
fn default_name(part: &[Member], pending: &[PendingInstance]) -> String {
    let lowest = part.iter().min_by_key(|member| member.hash).expect("no part is empty");
    let kernel = pending[lowest.index].kernel;
    let stem = match &kernel.body {
        Body::Family(family) => &family.value,
        Body::Template(_) => &kernel.name.value,
    };
    names::tagged(stem, lowest.hash)
}

fn check_named(
    name: &str,
    members: &[usize],
    pending: &[PendingInstance],
) -> Result<(), Diagnostic> {
    let span = |instance: &PendingInstance| {
        instance.kernel.unit.as_ref().map_or(instance.kernel.name.span, |unit| unit.span)
    };
    let first = &pending[members[0]];
    names::check_unit(name, span(first))?;
    let held = members.iter().map(|&index| &pending[index]);
    includes::check_not_shadowed(held, &[format!("{name}.cu")], "unit")?;
    let mut seen = HashMap::new();
    for other in members.iter().map(|&index| &pending[index]) {
        let Instantiation { context, cpp, .. } = &other.instantiation;
        let (earlier, clash) = match seen.insert((&context.namespace, cpp), other) {
            _ if other.archs != first.archs => (first, "differ in architectures"),
            _ if compile_options(other) != compile_options(first) => {
                (first, "differ in flags or defines, or in being a family's")
            }
            Some(twin) => (twin, "name the same C++ after different includes"),
            None => continue,
        };
        return Err(Diagnostic::error(
            span(other),
            format!(
                "the unit `{name}` would hold {} and {}, which {clash}",
                earlier.requests[0], other.requests[0]
            ),
            "give them different units, or leave `unit` out",
        ));
    }
    Ok(())
}

pub(super) fn unit(name: String, members: &[usize], pending: &[PendingInstance]) -> Unit {
    let first = &pending[members[0]];
    let held = || members.iter().map(|&index| &pending[index]);
    let instantiations = || held().map(|each| &each.instantiation);
    let users = held().filter(|each| each.instantiation.code != Code::Family);
    let (mut includes, requires) = includes::gather(
        instantiations().map(|each| &*each.context),
        users
            .flat_map(|each| each.checks.iter().chain([&each.instantiation.cpp]))
            .chain(first.row.defines.iter().map(|(_, value)| value))
            .map(String::as_str),
    );
    let own: BTreeSet<&str> =
        instantiations().flat_map(|each| each.headers.iter().copied()).collect();
    includes.extend(own.into_iter().map(names::own_header));
    let mut seen = HashSet::new();
    Unit {
        name,
        is_named: first.kernel.unit.is_some(),
        compilation: Compilation {
            archs: first.archs.iter().copied().collect(),
            flags: first.kernel.flags.clone(),
            defines: first.row.defines.clone(),
            includes,
            requires,
            code: instantiations().map(|each| each.code).max().unwrap_or(Code::Family),
        },
        definitions: held()
            .flat_map(|each| &each.supports)
            .filter(|support| seen.insert(*support))
            .cloned()
            .collect(),
        instances: members.to_vec(),
        cost: instantiations().map(|each| each.cost).sum(),
    }
}

fn instance(pending: PendingInstance) -> Instance {
    Instance {
        span: pending.span(),
        row_span: pending.row.span,
        kernel: pending.kernel.name.value.clone(),
        cpp: pending.instantiation.cpp,
        namespace: pending.instantiation.context.namespace.clone(),
        definition: pending.instantiation.definition,
        declaration: pending.instantiation.declaration,
        checks: pending.checks,
        address: pending.instantiation.address,
        symbol: pending.symbol,
        archs: pending.archs.into_iter().collect(),
        unit: 0,
        requests: pending.requests,
        note: pending.note,
    }
}
