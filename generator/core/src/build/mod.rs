//! Compiles and links generated sources, and publishes the result.

mod blame;
mod budget;
mod cache;
mod cargo;
mod compile;
mod demangle;
mod device_link;
mod digest;
mod flags;
mod host;
mod host_code;
mod integration;
mod libraries;
mod link;
mod manifest;
mod modules;
mod nvcc;
mod outputs;
mod project;
mod publish;
mod reuse;
mod schedule;
mod scratch;
pub(crate) mod script;
mod script_options;
mod seal;
mod search;
mod state;
mod supervisor;
mod symbols;
pub mod timings;
pub mod trim;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub use cache::{Cache, CacheSize};
pub use integration::{describe_sources_to_cmake, describe_to_cmake};
use kernsmith_plan::Plan;
pub use manifest::instances;
pub use modules::BuiltModule;
pub use nvcc::launcher_words;
pub use outputs::{OutputKind, Outputs};
pub use project::{Define, Project};
pub use publish::{Difference, Drift};
pub use schedule::Limits;
pub use state::for_project as shared_variables;
pub use supervisor::interrupt;

use self::compile::Object;
use self::flags::NvccSource;
use self::host::HostTools;
use self::manifest::Manifest;
use self::publish::Output;
use self::scratch::Scratch;
use self::supervisor::Supervisor;
use self::timings::Timings;
use crate::emit::{self, File, Kind};
use crate::error::{Error, Result};
use crate::toolchain::Toolchain;

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub toolchain: &'a Toolchain,
    pub cache: &'a Cache,
    pub limits: &'a Limits,
    /// These words go before nvcc on its command line, as `ccache` does.
    pub launcher: &'a [OsString],
    pub outputs: &'a Outputs,
    /// The shared library may leave symbols undefined, as the static one always may.
    pub allows_undefined: bool,
    pub project: &'a Project,
    /// A build script gives its cargo package's name and version, to make the symbols unique.
    pub package: Option<&'a str>,
    /// If this is set, nvcc times each program that it runs.
    pub time_tools: bool,
    pub progress: &'a (dyn Fn(Progress<'_>) + Sync),
}

/// The plan, settings and tools that every step of one build uses.
struct BuildContext<'a> {
    plan: &'a Plan,
    options: &'a Options<'a>,
    scratch: &'a Scratch,
    supervisor: &'a Supervisor,
    host: &'a HostTools,
    /// This digest identifies all the programs that the build runs, for cache keys.
    tools: &'a str,
}

impl BuildContext<'_> {
    /// Runs `work` with `files` in a scratch folder, and ends every compiler afterwards.
    fn run<T>(
        plan: &Plan,
        files: &[File],
        options: &Options<'_>,
        work: impl FnOnce(&BuildContext<'_>) -> Result<T>,
    ) -> Result<T> {
        let scratch = &Scratch::with_sources(files)?;
        let supervisor = &Supervisor::start(scratch.root())?;
        let host = &HostTools::find()?.compatible_with(options.toolchain);
        let tools = &digest::of_tools(options.toolchain, host);
        let result = work(&BuildContext { plan, options, scratch, supervisor, host, tools });
        options.cache.finish().iter().for_each(|text| options.note(text));
        result
    }
}

impl Options<'_> {
    fn note(&self, text: &str) {
        (self.progress)(Progress::Note { text });
    }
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
    },
    /// A source failed to compile. The other compiles go on, and the build then fails.
    Failed {
        source: &'a str,
        first_error: &'a str,
    },
    /// A compiler, or Kernsmith itself, has a warning for the user.
    Note {
        text: &'a str,
    },
    /// A source that failed is being compiled in parts, to find the instance at fault.
    Narrowing {
        source: &'a str,
    },
    /// An object depends on this file or folder, which is not a generated one. If nothing is at the
    /// path, the object depends on its absence.
    Read {
        header: &'a Path,
    },
    Linking,
}

#[derive(Debug)]
pub struct Built {
    /// These two files exist only if `Options::outputs` has them.
    pub static_library: PathBuf,
    pub shared_library: PathBuf,
    /// These are all the libraries, objects and modules, each with its size.
    pub products: Vec<(PathBuf, u64)>,
    /// A `budget` applies to this file or folder.
    pub main_product: PathBuf,
    pub modules: Vec<BuiltModule>,
    /// This is the plan that was built, if the project's settings or joined units changed it.
    pub changed_plan: Option<Plan>,
    /// The units are in the order of the plan that was built. Modules alone have none.
    pub units: Vec<BuiltUnit>,
    /// These entry points were compiled as CUDA, so they may hold device code too. The key is the
    /// index in `Plan::entries`.
    pub entries: BTreeMap<usize, BuiltUnit>,
}

#[derive(Debug)]
pub struct BuiltUnit {
    /// The object is exactly as the static library holds it.
    pub object: Vec<u8>,
    pub cached: bool,
}

#[derive(Debug)]
pub struct Generated {
    /// The paths are relative to the output folder.
    pub files: Vec<String>,
    /// The notes tell the user of other files that were removed or renamed.
    pub notes: Vec<String>,
}

/// Writes the sources, the bindings and the manifest. Each of the `expected` sources that the plan
/// lacks is written with no code, for a build system that has fixed its list of sources.
pub fn generate(plan: &Plan, dir: &Path, expected: &[String]) -> Result<Generated> {
    let mut files = emit::emit(plan);
    let present: BTreeSet<&String> = files.iter().map(|file| &file.path).collect();
    let blank = format!("// {}\n// This build has nothing to put here.\n", emit::banner(plan));
    let missing = expected.iter().filter(|path| !present.contains(path));
    let blanks = missing.map(|path| File::new(path.clone(), blank.clone(), Kind::Header));
    files.extend(blanks.collect::<Vec<_>>());
    files.extend(modules::constants_without_code(plan));
    let notes = publish::publish(dir, &Output::sources(plan, &files))?;
    let files = files.into_iter().map(|file| file.path).chain([manifest::PATH.to_owned()]);
    Ok(Generated { files: files.collect(), notes })
}

/// Lists what `generate` would change, and writes nothing.
pub fn check(plan: &Plan, dir: &Path) -> Result<Vec<Difference>> {
    publish::differences(dir, &Output::sources(plan, &emit::emit(plan)))
}

/// Builds the libraries. `dir` changes only once all of them are ready.
pub fn build(
    plan: &Plan,
    dir: &Path,
    options: &Options<'_>,
    timings: &mut Timings,
) -> Result<Built> {
    let mut plan = Cow::Borrowed(plan);
    if !options.project.is_empty() {
        options.project.add_to(plan.to_mut())?;
    }
    let mut causes = BTreeSet::new();
    // The loop ends, because each round but the last leaves fewer units.
    loop {
        let attempt = attempt(&plan, dir, options, timings).map_err(|error| {
            let note = |what| format!("\n  note: units were joined, since they share {what}");
            let notes: String = causes.iter().map(note).collect();
            if notes.is_empty() { error } else { Error::failed(format!("{error}{notes}")) }
        });
        match attempt? {
            Attempt::Built(built) => {
                let changed_plan = if let Cow::Owned(plan) = plan { Some(plan) } else { None };
                return Ok(Built { changed_plan, ..*built });
            }
            Attempt::MustJoin(joins) => {
                plan.to_mut().join_units(joins.iter().map(|join| &join.units[..]));
                causes.extend(joins.into_iter().map(|join| join.what));
            }
        }
    }
}

enum Attempt {
    Built(Box<Built>),
    /// These units share variables and must be compiled as one. Nothing was linked or written.
    MustJoin(Vec<state::Join>),
}

fn attempt(
    plan: &Plan,
    dir: &Path,
    options: &Options<'_>,
    timings: &mut Timings,
) -> Result<Attempt> {
    let files = emit::emit(plan);
    publish::check_ownership(dir, &Output::sources(plan, &files))?;
    publish::check_writable(dir)?;
    let archs = plan.units.iter().flat_map(|unit| unit.compilation.archs.iter().copied());
    options.toolchain.check_archs(archs.collect::<BTreeSet<_>>())?;
    if plan.goal.has_library() {
        // A missing runtime should stop the build before it compiles.
        link::cudart(plan, options.toolchain)?;
    }
    timings.end_stage("generate");
    BuildContext::run(plan, &files, options, |context| {
        timings.end_stage("host tools");
        compile_and_publish(context, &files, dir, timings)
    })
}

fn compile_and_publish(
    context: &BuildContext<'_>,
    files: &[File],
    dir: &Path,
    timings: &mut Timings,
) -> Result<Attempt> {
    let BuildContext { plan, options, host, .. } = *context;
    let is_needed = |source: &NvccSource<'_>| {
        source.file.kind != Kind::PythonBinding || options.outputs.has(OutputKind::Shared)
    };
    let (of_modules, sources): (Vec<_>, Vec<_>) = NvccSource::all(plan, files)
        .filter(is_needed)
        .partition(|it| matches!(it.file.kind, Kind::Module(_)));
    let mut published = Cow::Borrowed(files);
    let (mut objects, mut products) = (Vec::new(), Vec::new());
    if plan.goal.has_library() {
        objects = compile::compile_all(context, &sources, timings)?;
        let joins = state::share(context, &sources, &mut objects)?;
        if !joins.is_empty() {
            return Ok(Attempt::MustJoin(joins));
        }
        (options.progress)(Progress::Linking);
        device_link::add(context, &sources, &mut objects)?;
        if let Some(package) = options.package {
            symbols::make_unique(context, package, &mut objects, published.to_mut())?;
        }
        products = link::libraries(context, &objects)?;
    }
    let modules = modules::build(context, &of_modules, timings)?;
    products.extend(modules::files(plan, &modules));
    timings.end_stage("link");

    let sizes = products.iter().map(|(path, bytes)| (dir.join(path), bytes.len() as u64)).collect();
    products.extend(modules::constants(plan, &modules));
    let toolchain = options.toolchain;
    let has_both_libraries =
        [OutputKind::Static, OutputKind::Shared].iter().all(|it| options.outputs.has(*it));
    let sources = &sources;
    let for_tools =
        integration::Context { plan, sources, dir, toolchain, host, has_both_libraries };
    products.extend(integration::files(&for_tools)?);
    let notes = publish::publish(dir, &Output::built(plan, &published, products))?;
    notes.iter().for_each(|text| options.note(text));
    timings.end_stage("write");

    let (mut units, mut entries) = (BTreeMap::new(), BTreeMap::new());
    for Object { kind, bytes, cached, .. } in objects {
        match kind {
            Kind::Device(unit) => units.insert(unit, BuiltUnit { object: bytes, cached }),
            Kind::Entry(entry) => entries.insert(entry, BuiltUnit { object: bytes, cached }),
            _ => None,
        };
    }
    Ok(Attempt::Built(Box::new(Built {
        changed_plan: None,
        static_library: dir.join(Manifest::static_path(plan)),
        shared_library: dir.join(Manifest::shared_path(plan)),
        products: sizes,
        main_product: dir.join(options.outputs.main_path(plan)),
        modules,
        units: units.into_values().collect(),
        entries,
    })))
}
