//! Renders the C and C++ headers, and the list of CUDA sources.

use std::collections::BTreeSet;

use askama::Template;
use kernsmith_plan::names::{PYTHON_BINDING, RESERVED_PREFIX};
use kernsmith_plan::{Address, Plan, Preamble};
use kernsmith_spec::dtype::Dtype;

use super::entry::EntrySource;
use super::{File, Kind, c};

#[derive(Template)]
#[template(path = "c/header.h", escape = "none")]
struct CHeader<'a> {
    banner: &'a str,
    plan: &'a Plan,
}

#[derive(Template)]
#[template(path = "cuda/extern.cuh", escape = "none")]
struct ExternHeader<'a> {
    banner: &'a str,
    plan: &'a Plan,
    preamble: &'a Preamble,
    groups: Vec<Declarations<'a>>,
}

struct Declarations<'a> {
    namespace: Option<&'a str>,
    /// These instances are `__global__` kernels, which a host compiler cannot launch.
    are_kernels: bool,
    lines: Vec<&'a str>,
}

#[derive(Template)]
#[template(path = "cuda/library.h", escape = "none")]
struct LibraryHeader<'a> {
    banner: &'a str,
    plan: &'a Plan,
}

#[derive(Template)]
#[template(path = "cuda/common.cu", escape = "none")]
struct CommonSource<'a> {
    banner: &'a str,
    plan: &'a Plan,
}

#[derive(Template)]
#[template(path = "cuda/prepare.cu", escape = "none")]
struct PrepareSource<'a> {
    banner: &'a str,
    plan: &'a Plan,
    symbols: BTreeSet<&'a str>,
}

#[derive(Template)]
#[template(path = "cuda/helper.cu", escape = "none")]
struct HelperSource<'a> {
    banner: &'a str,
    header: &'a str,
}

pub(super) fn files(plan: &Plan, banner: &str) -> Vec<File> {
    let header = |path: String, text: String| File::new(path, text, Kind::Header);
    let own =
        |stem: &str, text, kind| File::new(format!("src/{RESERVED_PREFIX}{stem}.cu"), text, kind);
    let callable = plan.instances.iter().filter(|instance| instance.address.is_some());
    let symbols = callable.map(|instance| instance.symbol.as_str()).collect();

    let mut files = vec![
        header(format!("include/{}.h", plan.name), CHeader { banner, plan }.to_string()),
        header("src/kernsmith/library.h".into(), LibraryHeader { banner, plan }.to_string()),
        own("common", CommonSource { banner, plan }.to_string(), Kind::Host),
        own("prepare", PrepareSource { banner, plan, symbols }.to_string(), Kind::Host),
    ];
    for header in &plan.helpers {
        let stem = header.trim_end_matches("_impl.h").replace('/', "_");
        let kind = if *header == PYTHON_BINDING { Kind::PythonBinding } else { Kind::Host };
        files.push(own(&stem, HelperSource { banner, header }.to_string(), kind));
    }
    for (index, entry) in plan.entries.iter().enumerate() {
        let text = EntrySource::new(banner, plan, entry).to_string();
        let kind =
            if entry.dispatch.compilation.is_some() { Kind::Entry(index) } else { Kind::Host };
        files.push(own(&format!("entry_{}", entry.kernel), text, kind));
    }
    files
}

pub(super) fn extern_header(plan: &Plan, banner: &str) -> Option<File> {
    let preamble = plan.extern_header.as_ref()?;
    let text = ExternHeader { banner, plan, preamble, groups: declarations(plan) }.to_string();
    Some(File::new(format!("include/{}.cuh", plan.name), text, Kind::Header))
}

fn declarations<'a>(plan: &'a Plan) -> Vec<Declarations<'a>> {
    let declared = plan.instances.iter().filter_map(|instance| {
        let is_kernel = matches!(instance.address, Some(Address::Kernel(_)));
        Some((instance.namespace.as_deref(), is_kernel, instance.declaration.as_deref()?))
    });
    let stubbed = plan.stubs.iter().map(|stub| &plan.exported[stub.instance]);
    let declared = declared.chain(stubbed.filter_map(|instance| {
        Some((instance.namespace.as_deref(), instance.is_kernel, instance.declaration.as_deref()?))
    }));
    // A specialisation must come before whatever uses it, and may use an earlier one.
    let (mut instantiations, mut declared): (Vec<_>, Vec<_>) =
        declared.partition(|(.., line)| line.starts_with("extern"));
    instantiations.sort_unstable();
    declared.extend(instantiations);
    let groups = declared.chunk_by(|one, other| (one.0, one.1) == (other.0, other.1));
    let group = |group: &[(Option<&'a str>, bool, &'a str)]| Declarations {
        namespace: group[0].0,
        are_kernels: group[0].1,
        lines: group.iter().map(|(.., line)| *line).collect(),
    };
    groups.map(group).collect()
}
