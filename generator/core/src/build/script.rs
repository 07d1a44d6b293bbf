//! Defines `Build`, through which a cargo build script runs the whole pipeline.

use std::cell::OnceCell;
use std::env;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use kernsmith_plan::{Plan, Planned};
use kernsmith_rust::{CfgOption, Library, Package, Record};
use kernsmith_spec as spec;

use super::cargo::{self, Cargo};
use super::script_options;
use super::timings::Timings;
use super::{Cache, Limits, Options, OutputKind, Outputs, Progress, Project, budget, trim};
use crate::error::{Error, Result};
use crate::pipeline::SpecFile;
use crate::toolchain::{self, SearchOptions, Toolchain};

/// Builds a spec's static library from a build script, and tells cargo to link it.
///
/// ```no_run
/// // build.rs
/// fn main() -> Result<(), kernsmith::Error> {
///     kernsmith::Build::new().spec("kernels.yaml").compile()
/// }
/// ```
///
/// `kernsmith_macros::bindings!("kernels.yaml")` then brings in its functions. The output for a
/// spec with `name: NAME` is in `$OUT_DIR/NAME`.
///
/// Cargo features can trim what is built. A call to what they left out returns `NOT_BUILT`.
///
/// ```no_run
/// # fn main() -> Result<(), kernsmith::Error> {
/// let mut build = kernsmith::Build::new();
/// build.spec("kernels.yaml").set("wide", cfg!(feature = "wide"));
/// if !cfg!(feature = "f64") {
///     build.skip("*dtype=f64*");
/// }
/// build.compile()
/// # }
/// ```
#[derive(Clone, Debug, Default)]
pub struct Build {
    specs: Vec<PathBuf>,
    sources: Vec<PathBuf>,
    options: spec::Options,
    include_dirs: Vec<PathBuf>,
    defines: Vec<String>,
    emitted: Vec<String>,
}

impl Build {
    /// Starts a build that has no spec yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a YAML spec, relative to the package's folder. Each spec becomes one library.
    pub fn spec(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.specs.push(path.as_ref().to_owned());
        self
    }

    /// Adds a Rust file, relative to the package's folder. Each `#[kernsmith_macros::library]`
    /// module in it becomes one library, which follows its tuning file.
    pub fn source(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.sources.push(path.as_ref().to_owned());
        self
    }

    /// Builds for these architectures, such as `sm_80,sm_90`, and those of other calls, as `--arch`
    /// does. They replace the spec's, and those of `KERNSMITH_ARCHS`.
    pub fn arch(&mut self, text: impl Into<String>) -> &mut Self {
        self.options.archs.push(text.into());
        self
    }

    /// Overrides a `let` in each spec that has it, as `--set` does. The value is read as YAML.
    pub fn set(&mut self, name: impl AsRef<str>, value: impl Display) -> &mut Self {
        self.options.set.push(format!("{}={value}", name.as_ref()));
        self
    }

    /// Builds only what this glob or another given here matches, as `--only` does.
    pub fn only(&mut self, glob: impl Into<String>) -> &mut Self {
        self.options.only.push(glob.into());
        self
    }

    /// Leaves out what this glob matches, as `--skip` does.
    pub fn skip(&mut self, glob: impl Into<String>) -> &mut Self {
        self.options.skip.push(glob.into());
        self
    }

    /// Builds only what this usage file, or another given here, has recorded, as `--usage` does.
    /// The path is relative to the package's folder.
    pub fn usage(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.options.usage.push(path.as_ref().to_owned());
        self
    }

    /// Searches this folder for your headers, after the spec's `include_dirs`, as `-I` does. The
    /// path is relative to the package's folder.
    pub fn include(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.include_dirs.push(folder.as_ref().to_owned());
        self
    }

    /// Defines a macro for your templates, as `-D` does. Without a value it is 1.
    ///
    /// ```
    /// kernsmith::Build::new().define("WITH_GRAPHS", None).define("MAX_RANK", "4");
    /// ```
    pub fn define<'a>(&mut self, name: &str, value: impl Into<Option<&'a str>>) -> &mut Self {
        self.defines.push(format!("{name}={}", value.into().unwrap_or("1")));
        self
    }

    /// Chooses the outputs, as `--emit` does: `static`, which is the default, or the device code
    /// alone as `cubin`, `ptx` or `fatbin`. The bindings then have a constant for each module.
    ///
    /// ```
    /// kernsmith::Build::new().spec("kernels.yaml").emit("fatbin");
    /// ```
    pub fn emit(&mut self, kinds: impl Into<String>) -> &mut Self {
        self.emitted.push(kinds.into());
        self
    }

    /// Generates and compiles, with as many jobs as cargo allows. Under `DOCS_RS` it only
    /// generates, and needs no nvcc.
    ///
    /// # Errors
    ///
    /// If a spec is wrong, no spec has a use for a `set`, `only` or `skip`, there is no usable
    /// nvcc, a source does not compile, or a library is over its `budget`.
    pub fn compile(&self) -> std::result::Result<(), Error> {
        let cargo = Cargo::start()?;
        let defines = self.defines.iter().map(|text| text.parse().map_err(Error::bad_input));
        let defines = defines.collect::<Result<_>>()?;
        let project =
            &Project { include_dirs: self.include_dirs.clone(), defines, ..Project::default() };
        let kinds = if self.emitted.is_empty() { "static".into() } else { self.emitted.join(",") };
        let outputs: &Outputs = &kinds.parse().map_err(Error::bad_input)?;
        let for_docs = env::var_os("DOCS_RS").is_some();
        let script =
            Script { cargo: &cargo, project, outputs, toolchain: OnceCell::new(), for_docs };
        for plan in &self.plans(&script)? {
            let dir = cargo.out_dir.join(&plan.name);
            if for_docs {
                super::generate(plan, &dir, &[]).map(drop)
            } else {
                script.build(plan, &dir)
            }?;
        }
        Ok(())
    }

    fn modules(&self, cargo: &Cargo, package: &Package) -> Result<Vec<Library>> {
        let mut modules = Vec::new();
        for path in &self.sources {
            cargo.watch(path);
            let read = kernsmith_rust::read_file(path, package, &CfgOption::is_set_by_cargo);
            modules.extend(read.map_err(Error::bad_input)?);
        }
        modules.extract_if(.., |it| it.is_empty()).for_each(|empty| empty.record.announce(None));
        Ok(modules)
    }

    fn plans(&self, script: &Script<'_>) -> Result<Vec<Plan>> {
        let cargo = script.cargo;
        if self.specs.is_empty() && self.sources.is_empty() {
            let message = "there is no spec\n  help: call `Build::spec` or `Build::source` first";
            return Err(Error::bad_input(message));
        }
        let package = Package::from_cargo();
        let modules = self.modules(cargo, &package)?;
        let (mut specs, mut records) = (Vec::new(), Vec::new());
        for path in &self.specs {
            cargo.watch(path);
            records.push(Record::new(&package, path));
            specs.push(SpecFile::Yaml(path.clone()));
        }
        for module in modules {
            cargo.watch(&module.tuning.path);
            records.push(module.record.clone());
            specs.push(SpecFile::Module(Box::new(module)));
        }

        let (probe_gpus, goal) = (!script.for_docs, script.outputs.goal());
        let options =
            spec::Options { probe_gpus, goal, may_be_empty: true, ..self.options.clone() };
        let all = script_options::plan_all(&specs, &options).map_err(Error::bad_input)?;
        let mut plans: Vec<Plan> = Vec::new();
        for (((planned, options), file), record) in all.into_iter().zip(&specs).zip(records) {
            let replan = |unused| file.plan(&spec::Options { unused, ..options.clone() }, false);
            let Planned { plan, warnings, .. } = script.trim(planned, &replan)?;
            record.announce(Some(&plan.name));
            cargo::warn(&warnings);
            plan.sources.iter().skip(1).for_each(|(_, rows)| cargo.watch(&rows.path));
            if let Some(other) = plans.iter().find(|other| other.name == plan.name) {
                return Err(Error::bad_input(format!(
                    "two libraries are named `{}`, in {} and in {}\n  help: rename one",
                    plan.name, other.origin, plan.origin
                )));
            }
            plans.push(plan);
        }
        Ok(plans)
    }
}

/// Holds what all the libraries of one run of a build script share.
struct Script<'a> {
    cargo: &'a Cargo,
    project: &'a Project,
    outputs: &'a Outputs,
    /// It is found on first use, since a crate whose features leave no library needs no nvcc.
    toolchain: OnceCell<Toolchain>,
    for_docs: bool,
}

impl Script<'_> {
    fn toolchain(&self) -> Result<&Toolchain> {
        if let Some(known) = self.toolchain.get() {
            return Ok(known);
        }
        let found = toolchain::find(&SearchOptions::default())?;
        found.passed_over.iter().for_each(|note| cargo::warn(note));
        self.cargo.watch(&found.nvcc);
        Ok(self.toolchain.get_or_init(|| found))
    }

    fn with_options<T>(&self, work: impl FnOnce(&Options<'_>) -> Result<T>) -> Result<T> {
        let cargo = self.cargo;
        let package =
            ["CARGO_PKG_NAME", "CARGO_PKG_VERSION"].map(|it| env::var(it).unwrap_or_default());
        work(&Options {
            toolchain: self.toolchain()?,
            cache: &Cache::from_environment()?.or_in(cargo.out_dir.clone()),
            limits: &Limits::for_build_script(
                env::var("NUM_JOBS").ok().and_then(|it| it.parse().ok()),
            )?,
            time_tools: false,
            launcher: &[],
            outputs: self.outputs,
            allows_undefined: false,
            project: self.project,
            package: Some(&package.join(" ")),
            progress: &|progress| match progress {
                Progress::Read { header } => cargo.watch(header),
                Progress::Note { text } => cargo::warn(text),
                _ => {}
            },
        })
    }

    fn trim(&self, planned: Planned, replan: trim::Replan<'_>) -> Result<Planned> {
        if self.for_docs || !trim::is_needed(&planned.plan) {
            return Ok(planned);
        }
        self.with_options(|options| trim::finish(planned, replan, options))
    }

    fn build(&self, plan: &Plan, dir: &Path) -> Result<()> {
        let built =
            self.with_options(|options| super::build(plan, dir, options, &mut Timings::start()))?;
        budget::check(plan, &built)?;
        if self.outputs.has(OutputKind::Static) {
            cargo::link(plan, &dir.join("lib"), self.toolchain()?)?;
        }
        Ok(())
    }
}
