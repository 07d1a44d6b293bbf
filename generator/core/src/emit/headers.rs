//! Embeds the families' C++, so that generated sources need nothing but the CUDA toolkit.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use kernsmith_plan::Plan;

use super::{File, Kind, MARKER};

macro_rules! embed {
    ($($path:literal,)*) => {
        &[$(($path, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/templates/kernels/", $path)))),*]
    };
}

/// `build.rs` lists the path and the text of every header under `templates/kernels`.
const HEADERS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/headers.rs"));

fn folder(path: &str) -> &Path {
    Path::new(path).parent().unwrap_or(Path::new(""))
}

/// Returns the folders of the headers that `text` includes with quotes.
fn included_folders(path: &str, text: &str) -> impl Iterator<Item = PathBuf> {
    let included =
        text.lines().filter_map(|line| line.strip_prefix("#include \"")?.split('"').next());
    included.map(|name| {
        let mut resolved = folder(path).to_owned();
        for step in folder(name).components() {
            match step {
                Component::ParentDir => drop(resolved.pop()),
                step => resolved.push(step),
            }
        }
        resolved
    })
}

/// A folder is left out unless the plan's launchers are in it, or a folder that is kept uses it.
pub(super) fn files(plan: &Plan) -> impl Iterator<Item = File> {
    let mut waiting: Vec<PathBuf> = plan.helpers.iter().map(|it| folder(it).into()).collect();
    let mut used = HashSet::from([PathBuf::new()]);
    while let Some(next) = waiting.pop() {
        if used.insert(next.clone()) {
            let headers = HEADERS.iter().filter(|(path, _)| folder(path) == next);
            waiting.extend(headers.flat_map(|(path, text)| included_folders(path, text)));
        }
    }
    HEADERS.iter().filter(move |(path, _)| used.contains(folder(path))).map(|(path, text)| {
        let text =
            format!("// {MARKER}: a copy of its templates/kernels/{path}. Do not edit.\n{text}");
        File::new(format!("src/kernsmith/{path}"), text, Kind::Header)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_includes_no_other_family() {
        for (path, text) in HEADERS {
            for other in included_folders(path, text) {
                let is_shared = other.starts_with("common") || other.as_os_str().is_empty();
                let family = |folder: &Path| folder.iter().next().map(ToOwned::to_owned);
                assert!(
                    is_shared || family(&other) == family(folder(path)),
                    "{path} includes from {other:?}"
                );
            }
        }
    }
}
