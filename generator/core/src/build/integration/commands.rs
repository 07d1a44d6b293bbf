//! Writes `compile_commands.json`, with commands that nvcc can run and clang's tools can read.

use std::iter;
use std::path::{self, Component, Path, PathBuf};

use kernsmith_plan::Code;
use kernsmith_spec::Requirement;
use serde::Serialize;

use super::Context;
use crate::build::flags::NvccSource;
use crate::build::scratch::is_safe_path;
use crate::emit::MARKER;
use crate::error::{IoContext, Result};

pub const PATH: &str = "compile_commands.json";

/// One command. It has only the standard keys, as clang refuses a file with any other.
#[derive(Serialize)]
struct Entry {
    directory: String,
    file: String,
    arguments: Vec<String>,
}

pub fn text(context: &Context<'_>) -> Result<String> {
    let dir = resolved(context.dir)?;
    let lines = context.sources.iter().map(|source| {
        let entry = Entry {
            directory: shown(&dir),
            file: shown(&dir.join(&source.file.path)),
            arguments: arguments(context, source, &dir),
        };
        serde_json::to_string(&entry).expect("strings and lists are valid JSON")
    });
    Ok(format!("[\n{}\n]\n", lines.collect::<Vec<_>>().join(",\n")))
}

fn arguments(context: &Context<'_>, source: &NvccSource<'_>, dir: &Path) -> Vec<String> {
    let Context { plan, toolchain, host, .. } = context;
    let include = |folder: &PathBuf| format!("-I{}", shown(&shell_safe_form(folder, dir)));
    let mut words = vec![
        shown(&toolchain.nvcc),
        // JSON has no comments, so a macro carries the marker of a generated file.
        format!("-DKERNSMITH_NOTE={MARKER}"),
        format!("-ccbin={}", shown(&host.compiler)),
    ];
    if source.code() != Code::Family {
        words.extend((!plan.listings.is_empty()).then(|| "-Iinclude".to_owned()));
        for folder in plan.search.include_dirs.iter().chain(&plan.search.homes) {
            let path = shell_safe_form(folder, dir);
            // nvcc quotes the value of `-I` for its shell, but not that of `-Xcompiler`.
            if is_safe_path(&path) {
                // The flag is two words, of which clang ignores the first and obeys the second.
                words.extend(["-Xcompiler".to_owned(), format!("-iquote{}", shown(&path))]);
            }
            if !is_safe_path(&path) || plan.search.include_dirs.contains(folder) {
                words.push(include(folder));
            }
        }
    }
    if source.requires(Requirement::Cutlass) {
        words.extend(cutlass(context).iter().map(include));
    }
    words.extend(source.flags(&plan.name, toolchain, host.is_clang()));
    // nvcc knows the toolkit's include folders by itself, and clang does not.
    words.extend([&toolchain.include].into_iter().chain(&toolchain.cccl).map(include));
    let path = &source.file.path;
    words.extend(["-c".to_owned(), path.clone(), "-o".to_owned(), format!("{path}.o")]);
    words
}

fn cutlass(Context { plan, toolchain, .. }: &Context<'_>) -> Vec<PathBuf> {
    let own = plan.search.include_dirs.iter().find(|dir| dir.join("cutlass/cutlass.h").is_file());
    let include = own.or(toolchain.cutlass.as_ref()).into_iter();
    let folders = include.flat_map(|dir| [dir.clone(), dir.join("../tools/util/include")]);
    folders.filter(|dir| dir.is_dir()).collect()
}

/// Returns `folder`, or its path relative to `dir` if only that is free of special characters.
fn shell_safe_form(folder: &Path, dir: &Path) -> PathBuf {
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let shared = iter::zip(folder.components(), dir.components()).take_while(|(a, b)| a == b);
    let shared = shared.count();
    let up = dir.components().skip(shared).map(|_| Component::ParentDir);
    let steps = up.chain(folder.components().skip(shared));
    let relative: PathBuf = [Component::CurDir].into_iter().chain(steps).collect();
    if !is_safe_path(&folder) && is_safe_path(&relative) { relative } else { folder }
}

/// Makes `dir` absolute and resolves its symbolic links, though it may not exist yet.
pub(super) fn resolved(dir: &Path) -> Result<PathBuf> {
    let mut real = PathBuf::new();
    for part in path::absolute(dir).cannot("find", dir)?.components() {
        if part == Component::ParentDir {
            real.pop();
        } else {
            real.push(part);
            real = real.canonicalize().unwrap_or(real);
        }
    }
    Ok(real)
}

/// Converts a path lossily, because JSON holds only Unicode.
fn shown(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
