//! Implements `kernsmith init`.

mod origin;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use kernsmith::pipeline;
use kernsmith_spec as spec;
use origin::Origin;

use crate::{Failure, output};

const HEADER: &str = include_str!("../../templates/init/axpy.cuh");
const SPEC: &str = include_str!("../../templates/init/kernels.yaml");
const MANIFEST: &str = include_str!("../../templates/init/manifest.toml");
const BUILD_SCRIPT: &str = include_str!("../../templates/init/build.rs");
const MAIN: &str = include_str!("../../templates/init/main.rs");
const PYTHON_PROJECT: &str = include_str!("../../templates/init/python/pyproject.toml.in");
const PYTHON_PACKAGE: &str = include_str!("../../templates/init/python/package.py.in");
const PYTHON_SPEC: &str = include_str!("../../templates/init/python/kernels.yaml");
const PYTHON_HEADER: &str = include_str!("../../templates/init/python/rms_norm.cuh");
const SCHEMA: &str = include_str!("../../schema/kernsmith.schema.json");

/// The project gets this name if its folder's is not a valid one.
const FALLBACK_NAME: &str = "kernels";
/// PyPI already has a package named `kernels`.
const PYTHON_FALLBACK_NAME: &str = "my_kernels";
/// Cargo keeps these names for its own folders, or the starter depends on crates that have them.
const TAKEN_PACKAGES: [&str; 7] =
    ["build", "deps", "examples", "incremental", "cudarc", "half", "kernsmith"];

#[derive(clap::Args)]
pub struct Args {
    /// The folder, which is created if need be
    #[arg(value_name = "DIR", default_value = ".")]
    dir: PathBuf,

    /// Write a Rust crate that declares its kernels with the macro, instead of a YAML spec
    #[arg(long)]
    rust: bool,

    /// Write a Python package, which `pip install` builds
    #[arg(long, conflicts_with = "rust")]
    python: bool,
}

pub fn run(Args { dir, rust, python }: Args) -> Result<(), Failure> {
    let folder = dir.canonicalize().or_else(|_| std::path::absolute(&dir));
    let folder = folder.with_context(|| format!("cannot find {}", dir.display()))?;
    let name = folder_name(&folder);
    let (files, next) = match () {
        _ if rust => (rust_files(&name, &folder), "cargo run"),
        _ if python => (python_files(&name), "pip install -f WHEELS ."),
        _ => (yaml_files(&name), "kernsmith build kernels.yaml -o out"),
    };
    refuse_to_overwrite(&dir, &files)?;

    let mut report = String::new();
    for (file, text) in &files {
        let path = dir.join(file);
        let written = fs::create_dir_all(path.parent().unwrap_or(&dir))
            .and_then(|()| File::create_new(&path)?.write_all(text.as_bytes()));
        written.with_context(|| format!("cannot write {}", path.display()))?;
        report += &format!("wrote {}\n", path.strip_prefix(".").unwrap_or(&path).display());
    }
    if rust {
        report += "\nThe program needs an NVIDIA GPU to run, but `cargo build` does not.\n";
    }
    if python {
        report += "\nBelow, WHEELS is the folder that holds Kernsmith's own wheel.\n";
    }
    report += "\nNext:\n";
    if dir != Path::new(".") {
        let shown = dir.to_string_lossy();
        let dashes = if shown.starts_with('-') { "-- " } else { "" };
        report += &format!("  cd {dashes}{}\n", shlex::try_quote(&shown).unwrap_or_default());
    }
    report += &format!("  {next}");
    Ok(output::print(&report)?)
}

type Files = Vec<(String, String)>;

/// Checks every path before anything is written, so that no project is left half made.
fn refuse_to_overwrite(dir: &Path, files: &Files) -> Result<(), Failure> {
    let mut obstacles = Vec::new();
    for (file, _) in files {
        let path = dir.join(file);
        let is_there = |place: &&Path| place.symlink_metadata().is_ok();
        let blocking = path.ancestors().filter(is_there).find(|it| *it == path || !it.is_dir());
        obstacles.extend(blocking.map(|place| place.display().to_string()));
    }
    obstacles.dedup();
    if obstacles.is_empty() {
        return Ok(());
    }
    Err(Failure::BadInput(format!(
        "error: nothing was written, as it would overwrite {}\n  help: name a new folder: \
         `kernsmith init DIR`",
        obstacles.join(", ")
    )))
}

/// Turns the folder's name into lower-case ASCII words joined by `_`.
fn folder_name(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_")
}

fn yaml_files(name: &str) -> Files {
    let options = spec::Options { archs: vec!["sm_80".into()], ..Default::default() };
    let named = |name| SPEC.replace("$NAME", name);
    let is_valid = |spec: &String| pipeline::plan_text("kernels.yaml", spec, &options).is_ok();
    let spec = Some(named(name)).filter(is_valid).unwrap_or_else(|| named(FALLBACK_NAME));
    vec![
        ("kernels.yaml".into(), spec),
        ("axpy.cuh".into(), HEADER.into()),
        ("kernsmith.schema.json".into(), SCHEMA.into()),
    ]
}

fn python_files(name: &str) -> Files {
    // A name that would hide another module, or is a keyword, draws a warning.
    let spec = |name| PYTHON_SPEC.replace("$NAME", name);
    let planned = pipeline::plan_text("kernels.yaml", &spec(name), &Default::default());
    let is_valid = planned.is_ok_and(|it| it.warnings.is_empty()) && name != "kernsmith";
    let name = if is_valid { name } else { PYTHON_FALLBACK_NAME };
    vec![
        ("pyproject.toml".into(), PYTHON_PROJECT.replace("$NAME", name)),
        ("kernels/kernels.yaml".into(), spec(name)),
        ("kernels/rms_norm.cuh".into(), PYTHON_HEADER.into()),
        (format!("src/{name}/__init__.py"), PYTHON_PACKAGE.replace("$NAME", name)),
        (format!("src/{name}/py.typed"), String::new()),
        // An editable install writes these two here.
        (format!("src/{name}/.gitignore"), format!("/{name}.py\n/lib{name}.so\n")),
    ]
}

fn rust_files(name: &str, folder: &Path) -> Files {
    let is_valid = name.starts_with(char::is_alphabetic)
        && !TAKEN_PACKAGES.contains(&name)
        && !name.starts_with("kernsmith_");
    let mut manifest = MANIFEST.replace("$NAME", if is_valid { name } else { FALLBACK_NAME });
    let crates =
        [("$CORE", "generator/core"), ("$RUNTIME", "generated/runtime"), ("$MACROS", "macros")];
    let origin = Origin::of_this_program();
    for (placeholder, path) in crates {
        manifest = manifest.replace(placeholder, &origin.dependency(path));
    }
    if is_within_workspace(folder) {
        manifest += "\n# Remove this to join the workspace above, and add the crate to its \
                     `members`.\n[workspace]\n";
    }
    vec![
        ("Cargo.toml".into(), manifest),
        ("build.rs".into(), BUILD_SCRIPT.into()),
        ("src/main.rs".into(), MAIN.into()),
        ("src/axpy.cuh".into(), HEADER.into()),
    ]
}

/// Cargo refuses a crate that lies under a workspace and is no member of it.
fn is_within_workspace(folder: &Path) -> bool {
    let manifests =
        folder.ancestors().filter_map(|it| fs::read_to_string(it.join("Cargo.toml")).ok());
    manifests.into_iter().any(|text| text.lines().any(|line| line.trim().starts_with("[workspace")))
}
