//! The C header and the CUDA sources.

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;

use super::{File, Kind};
use crate::arch::Arch;
use crate::dtype::Dtype;
use crate::plan::names::RESERVED_PREFIX;
use crate::plan::{Entry, Instance, Plan, Unit};

#[derive(Template)]
#[template(path = "c/header.h", escape = "none")]
struct CHeader<'a> {
    banner: &'a str,
    plan: &'a Plan,
}

#[derive(Template)]
#[template(path = "cuda/library.h", escape = "none")]
struct LibraryHeader<'a> {
    banner: &'a str,
    plan: &'a Plan,
}

#[derive(Template)]
#[template(path = "cuda/unit.cu", escape = "none")]
struct UnitSource<'a> {
    banner: &'a str,
    unit: &'a Unit,
    instances: Vec<&'a Instance>,
}

#[derive(Template)]
#[template(path = "cuda/entry.cu", escape = "none")]
struct EntrySource<'a> {
    banner: &'a str,
    plan: &'a Plan,
    entry: &'a Entry,
    symbols: BTreeSet<&'a str>,
    /// The routes' distinct lists of architectures, and where each starts in their one array.
    arch_lists: BTreeMap<&'a [Arch], usize>,
}

impl<'a> EntrySource<'a> {
    fn new(banner: &'a str, plan: &'a Plan, entry: &'a Entry) -> Self {
        let symbols = entry
            .routes
            .iter()
            .map(|route| plan.instances[route.instance].symbol.as_str())
            .collect();
        let mut arch_lists: BTreeMap<&[Arch], usize> =
            entry.routes.iter().map(|route| (&route.archs[..], 0)).collect();
        let mut next = 0;
        for (archs, start) in &mut arch_lists {
            *start = next;
            next += archs.len() + 1;
        }
        EntrySource { banner, plan, entry, symbols, arch_lists }
    }
}

/// The elements of a `ks::Arch` array, with the one that ends it.
fn arch_list(archs: &[Arch]) -> String {
    let element = |arch: &Arch| {
        let suffix = arch.suffix.map_or("0".into(), |suffix| format!("'{suffix}'"));
        format!("{{{}, {suffix}, {}}}, ", arch.sm, arch.ptx)
    };
    archs.iter().map(element).collect::<String>() + "{}"
}

#[derive(Template)]
#[template(path = "cuda/common.cu", escape = "none")]
struct CommonSource<'a> {
    banner: &'a str,
    plan: &'a Plan,
    labels: BTreeMap<i32, &'a str>,
}

#[derive(Template)]
#[template(path = "cuda/prepare.cu", escape = "none")]
struct PrepareSource<'a> {
    banner: &'a str,
    plan: &'a Plan,
}

#[derive(Template)]
#[template(path = "cuda/helper.cu", escape = "none")]
struct HelperSource<'a> {
    banner: &'a str,
    header: &'a str,
}

pub(super) fn files(plan: &Plan, banner: &str) -> Vec<File> {
    let header = |path: String, text: String| File { path, text, kind: Kind::Header };
    let host = |stem: &str, text: String| File {
        path: format!("src/{RESERVED_PREFIX}{stem}.cu"),
        text,
        kind: Kind::Host,
    };
    let variants = plan.enums.iter().flat_map(|names| &names.variants);
    let labels = variants.map(|variant| (variant.code, variant.name.as_str())).collect();

    let mut files = vec![
        header(format!("include/{}.h", plan.name), CHeader { banner, plan }.to_string()),
        header("src/kernsmith/library.h".into(), LibraryHeader { banner, plan }.to_string()),
        host("common", CommonSource { banner, plan, labels }.to_string()),
        host("prepare", PrepareSource { banner, plan }.to_string()),
    ];
    for header in &plan.helpers {
        let stem = header.trim_end_matches("_impl.h").replace('/', "_");
        files.push(host(&stem, HelperSource { banner, header }.to_string()));
    }
    for entry in &plan.entries {
        let text = EntrySource::new(banner, plan, entry).to_string();
        files.push(host(&format!("entry_{}", entry.kernel), text));
    }
    for (index, unit) in plan.units.iter().enumerate() {
        let instances = unit.instances.iter().map(|&instance| &plan.instances[instance]).collect();
        let text = UnitSource { banner, unit, instances }.to_string();
        files.push(File { path: format!("src/{}.cu", unit.name), text, kind: Kind::Device(index) });
    }
    files
}
