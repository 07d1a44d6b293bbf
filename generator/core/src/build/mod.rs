//! Compiles and links generated sources, and publishes the result.

mod blame;
mod budget;
mod cargo;
mod choices;
mod compile;
mod flags;
mod host;
mod integration;
mod libraries;
mod link;
mod manifest;
mod nvcc;
mod publish;
mod reuse;
mod scratch;
pub(crate) mod script;
mod seal;
mod search;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

pub use integration::describe_to_cmake;
pub use manifest::instances;
pub use publish::{Difference, Drift};

use self::compile::Object;
use self::host::HostTools;
use self::manifest::Manifest;
use self::publish::Output;
use self::scratch::Scratch;
use crate::emit::{self, Kind};
use crate::error::Result;
use crate::plan::Plan;
use crate::toolchain::Toolchain;

pub struct Options<'a> {
    pub toolchain: &'a Toolchain,
    /// `None` for one per processor.
    pub jobs: Option<NonZeroUsize>,
    /// Goes before nvcc on its command line.
    pub launcher: &'a [OsString],
    /// Whether to link the shared library as well as the static one.
    pub shared_library: bool,
    pub progress: &'a (dyn Fn(Progress<'_>) + Sync),
}

#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// This many sources have no object to reuse.
    Compiling {
        sources: usize,
    },
    Started {
        source: &'a str,
    },
    Finished {
        source: &'a str,
        warnings: &'a str,
    },
    /// It failed, and is compiled in part to find the instance at fault.
    Narrowing {
        source: &'a str,
    },
    /// An object depends on this file, which is not a generated one.
    Read {
        header: &'a Path,
    },
    Linking,
}

#[derive(Debug)]
pub struct Built {
    pub static_library: PathBuf,
    /// Written only under `Options::shared_library`.
    pub shared_library: PathBuf,
    /// One per `Plan::units`.
    pub units: Vec<BuiltUnit>,
    /// By index in `Plan::entries`: those compiled as CUDA, which may hold device code too.
    pub entries: BTreeMap<usize, BuiltUnit>,
}

#[derive(Debug)]
pub struct BuiltUnit {
    /// Its member of the static library.
    pub object: Vec<u8>,
    pub cached: bool,
}

#[derive(Debug)]
pub struct Generated {
    /// Within the output folder.
    pub files: Vec<String>,
    /// Libraries of an earlier build that no longer matched the sources.
    pub removed: Vec<PathBuf>,
}

/// Writes the sources, the bindings and the manifest.
pub fn generate(plan: &Plan, dir: &Path) -> Result<Generated> {
    let files = emit::emit(plan);
    let removed = publish::publish(dir, &Output::sources(plan, &files))?;
    let files = files.into_iter().map(|file| file.path).chain([manifest::PATH.to_owned()]);
    Ok(Generated { files: files.collect(), removed })
}

/// What `generate` would change.
pub fn check(plan: &Plan, dir: &Path) -> Result<Vec<Difference>> {
    publish::differences(dir, &Output::sources(plan, &emit::emit(plan)))
}

/// Builds the libraries. `dir` changes only once all of them are ready.
pub fn build(plan: &Plan, dir: &Path, options: &Options<'_>) -> Result<Built> {
    let files = emit::emit(plan);
    let mut output = Output::sources(plan, &files);
    let (static_path, shared_path) = (Manifest::static_path(plan), Manifest::shared_path(plan));
    publish::check_ownership(dir, &output)?;
    publish::check_writable(dir)?;
    let archs = plan.units.iter().flat_map(|unit| unit.compilation.archs.iter().copied());
    options.toolchain.check_archs(archs.collect::<BTreeSet<_>>())?;
    // A missing runtime should stop the build before it compiles.
    link::cudart(plan, options.toolchain)?;

    let scratch = Scratch::with_sources(&files)?;
    let host = HostTools::find()?;
    let objects = compile::compile_all(plan, &files, &scratch, &host, dir, options)?;

    (options.progress)(Progress::Linking);
    output.libraries.push((static_path.clone(), link::archive(&objects, &scratch, &host)?));
    if options.shared_library {
        let library = link::shared_library(plan, &objects, options.toolchain, &scratch, &host)?;
        output.libraries.push((shared_path.clone(), library));
    }
    let sources: Vec<_> = flags::Source::all(plan, &files).collect();
    output.libraries.extend(integration::files(&integration::Context {
        plan,
        sources: &sources,
        dir,
        toolchain: options.toolchain,
        host: &host,
        has_shared_library: options.shared_library,
    })?);
    output.objects = Some(reuse::files_to_keep(&objects));
    publish::publish(dir, &output)?;

    let (mut units, mut entries) = (BTreeMap::new(), BTreeMap::new());
    for Object { kind, bytes, cached, .. } in objects {
        match kind {
            Kind::Device(unit) => units.insert(unit, BuiltUnit { object: bytes, cached }),
            Kind::Entry(entry) => entries.insert(entry, BuiltUnit { object: bytes, cached }),
            _ => None,
        };
    }
    Ok(Built {
        static_library: dir.join(static_path),
        shared_library: dir.join(shared_path),
        units: units.into_values().collect(),
        entries,
    })
}
