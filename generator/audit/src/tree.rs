//! Builds the treemap: files, their host parts and device code, then templates and kernels.
//!
//! Architectures come last. Put first, they would repeat each kernel and crowd the small ones out.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use kernsmith_binary::model::{Audit, NameId, Part, Resources};

use crate::estimate::{self, Owner, Tally};
use crate::group::{self, Rows};
use crate::names::Names;
use crate::report::Node;

/// A page with this many nodes is a few megabytes.
const MOST_NODES: usize = 20_000;
const DEVICE_CODE: &str = "device code";

/// A node that has no kernel name yet. Naming is too slow to do for nodes that will be folded away.
#[derive(Default)]
struct Draft {
    name: String,
    function: Option<NameId>,
    tally: Tally,
    /// Each occurrence is one module's copy of the function or data.
    copies: Vec<Occurrence>,
    children: Vec<Draft>,
}

struct Occurrence {
    module: usize,
    tally: Tally,
    resources: Option<Resources>,
}

pub fn tree(audit: &Audit, names: &Names) -> Node {
    let inventory = &audit.inventory;
    let mut modules = vec![Vec::new(); inventory.files.len()];
    for unit in &inventory.units {
        modules[inventory.binaries[unit.binary].file].extend(unit.modules.clone());
    }
    let files = inventory.files.iter().zip(&modules).map(|(file, modules)| {
        file_draft(audit, names, file.path.display().to_string(), &file.unpacked_breakdown, modules)
    });
    let mut files: Vec<Draft> = files.collect();
    let mut root = match files.len() {
        1 => files.remove(0),
        count => parent(format!("{count} files"), files),
    };

    let mut most_with_archs = 0;
    root.visit(&mut |draft| most_with_archs += 1 + draft.copies.len());
    let shows_archs = most_with_archs <= MOST_NODES;
    root.fold(smallest_kept(&root));

    let mut ids = Vec::new();
    root.visit(&mut |draft| ids.extend(draft.function));
    ids.sort_unstable();
    ids.dedup();
    let shown = ids.iter().copied().zip(names.distinct(&ids)).collect();
    root.finish(audit, &shown, shows_archs)
}

/// Finds the smallest size limit such that the tree fits once all nodes below it are folded.
fn smallest_kept(root: &Draft) -> u64 {
    let mut limits = vec![0];
    root.visit(&mut |draft| limits.push(draft.tally.stored_bytes + 1));
    limits.sort_unstable();
    // The last limit folds everything, and so fits.
    limits[limits.partition_point(|&limit| root.count(limit) > MOST_NODES)]
}

fn file_draft(
    audit: &Audit,
    names: &Names,
    name: String,
    parts: &[Part],
    modules: &[usize],
) -> Draft {
    let inventory = &audit.inventory;
    let mut libraries: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for &module in modules {
        let binary = inventory.binary_of(&inventory.modules[module]);
        libraries.entry(group::file_name(binary)).or_default().push(module);
    }
    let is_alone = libraries.len() == 1;
    let device = libraries.into_iter().map(|(library, modules)| {
        let within = library.rsplit('/').next().filter(|_| !is_alone);
        let name = within.map_or(DEVICE_CODE.into(), |name| format!("{DEVICE_CODE} of {name}"));
        parent(name, templates(audit, names, &modules))
    });
    let host = parts.iter().filter(|part| !part.is_device_code).map(|part| {
        let tally = Tally::uncompressed(part.bytes);
        Draft { name: part.name.clone(), tally, ..Draft::default() }
    });
    parent(name, device.chain(host).collect())
}

fn templates(audit: &Audit, names: &Names, modules: &[usize]) -> Vec<Draft> {
    let mut functions: BTreeMap<NameId, Draft> = BTreeMap::new();
    let mut rest: BTreeMap<&str, Draft> = BTreeMap::new();
    for &module in modules {
        estimate::split(audit, module, |owner, tally| {
            let (draft, resources) = match owner {
                Owner::Function(each) => (functions.entry(each.name).or_default(), each.resources),
                Owner::Data(_) => (rest.entry(estimate::DATA).or_default(), None),
                Owner::Rest(name) => (rest.entry(name).or_default(), None),
            };
            draft.tally += tally;
            draft.copies.push(Occurrence { module, tally, resources });
        });
    }
    let mut templates: BTreeMap<&str, Vec<Draft>> = BTreeMap::new();
    for (id, draft) in functions {
        let kernels = templates.entry(names.template(id)).or_default();
        kernels.push(Draft { function: Some(id), ..draft });
    }
    let templates = templates.into_iter().map(|(name, kernels)| parent(name.into(), kernels));
    let rest = rest.into_iter().map(|(name, draft)| Draft { name: name.into(), ..draft });
    templates.chain(rest).collect()
}

fn parent(name: String, mut children: Vec<Draft>) -> Draft {
    children.sort_by_key(|child| Reverse(child.tally.stored_bytes));
    let mut tally = sum(&children);
    // The shares of whole modules add up to an exact figure.
    tally.stored_is_estimate &= children.iter().any(|child| child.function.is_some());
    Draft { name, tally, children, ..Draft::default() }
}

fn sum(drafts: &[Draft]) -> Tally {
    let mut tally = Tally::default();
    drafts.iter().for_each(|draft| tally += draft.tally);
    tally
}

impl Draft {
    fn visit(&self, visitor: &mut impl FnMut(&Draft)) {
        visitor(self);
        self.children.iter().for_each(|child| child.visit(visitor));
    }

    /// Counts the children that have at least `smallest` stored bytes.
    fn kept(&self, smallest: u64) -> usize {
        self.children.partition_point(|child| child.tally.stored_bytes >= smallest)
    }

    /// Counts the nodes that `fold` would leave.
    fn count(&self, smallest: u64) -> usize {
        let (kept, folded) = self.children.split_at(self.kept(smallest));
        1 + kept.iter().map(|child| child.count(smallest)).sum::<usize>() + folded.len().min(1)
    }

    fn fold(&mut self, smallest: u64) {
        let mut folded = self.children.split_off(self.kept(smallest));
        self.children.iter_mut().for_each(|child| child.fold(smallest));
        if folded.len() == 1 {
            folded[0].children.clear();
            self.children.append(&mut folded);
        } else if !folded.is_empty() {
            let name = format!("{} more", folded.len());
            self.children.push(Draft { name, tally: sum(&folded), ..Draft::default() });
        }
    }

    fn finish(self, audit: &Audit, shown: &HashMap<NameId, String>, shows_archs: bool) -> Node {
        let mut archs = Rows::new();
        let arch = |copy: &Occurrence| group::arch_name(&audit.inventory.modules[copy.module]);
        if shows_archs {
            self.copies.iter().for_each(|copy| group::add(&mut archs, &arch(copy), copy.tally));
        }
        let archs = archs.into_iter().map(|(name, tally)| {
            let copies = self.copies.iter().filter(|copy| arch(copy) == name);
            let detail = detail(tally, copies);
            node(name, tally, detail, Vec::new())
        });
        let mut archs: Vec<Node> = archs.collect();
        archs.sort_by(|a, b| (b.stored_bytes, &a.name).cmp(&(a.stored_bytes, &b.name)));
        let detail = detail(self.tally, self.copies.iter());
        let children = self.children.into_iter().map(|each| each.finish(audit, shown, shows_archs));
        let name = self.function.map_or(self.name, |id| shown[&id].clone());
        node(name, self.tally, detail, children.chain(archs).collect())
    }
}

fn node(name: String, tally: Tally, detail: String, children: Vec<Node>) -> Node {
    let Tally { stored_bytes, stored_is_estimate, raw_bytes, used, .. } = tally;
    Node { name, stored_bytes, stored_is_estimate, raw_bytes, used, detail, children }
}

/// Writes a node's detail, such as `6 kernels, 30 to 40 registers, 1024 B shared`.
fn detail<'a>(tally: Tally, copies: impl Iterator<Item = &'a Occurrence>) -> String {
    let resources: Vec<Resources> = copies.filter_map(|copy| copy.resources).collect();
    let range = |unit: &str, field: fn(&Resources) -> u32| {
        let values = || resources.iter().map(field);
        let (least, most) = (values().min()?, values().max().filter(|most| *most > 0)?);
        Some(if least == most {
            format!("{most} {unit}")
        } else {
            format!("{least} to {most} {unit}")
        })
    };
    let noun = if tally.kernels == 1 { "kernel" } else { "kernels" };
    let facts = [
        (tally.kernels > 0).then(|| format!("{} {noun}", tally.kernels)),
        range("registers", |each| each.registers),
        range("B shared", |each| each.shared_bytes),
        range("B stack", |each| each.stack_bytes),
    ];
    facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
