//! The families' C++, embedded so that generated sources need nothing but the CUDA toolkit.

use kernsmith_plan::Plan;

use super::{File, Kind, MARKER};

macro_rules! embed {
    ($($path:literal,)*) => {
        &[$(($path, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/templates/kernels/", $path)))),*]
    };
}

/// Every header under `templates/kernels`, as `build.rs` lists them.
const HEADERS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/headers.rs"));

/// Each family, with the others whose headers it includes.
const BUILDS_ON: [(&str, &[&str]); 4] = [
    ("scan", &["elementwise"]),
    ("compact", &["elementwise", "scan"]),
    ("gemm", &["elementwise"]),
    ("conv", &["elementwise", "gemm"]),
];

fn folder(path: &str) -> Option<&str> {
    path.split_once('/').map(|(folder, _)| folder)
}

/// A family's folder is left out unless the plan needs it.
pub(super) fn files(plan: &Plan) -> impl Iterator<Item = File> {
    let mut used: Vec<&str> = plan.helpers.iter().filter_map(|helper| folder(helper)).collect();
    for (family, others) in BUILDS_ON {
        if used.contains(&family) {
            used.extend(others);
        }
    }
    let is_used = move |path: &str| folder(path).is_none_or(|folder| used.contains(&folder));
    HEADERS.iter().filter(move |(path, _)| is_used(path)).map(|(path, text)| {
        let text =
            format!("// {MARKER}: a copy of its templates/kernels/{path}. Do not edit.\n{text}");
        File::new(format!("src/kernsmith/{path}"), text, Kind::Header)
    })
}
