//! `Build`: the pipeline, as a cargo build script runs it.

use std::env;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::{Options, Progress, compile, flags, host, link};
use crate::error::{Error, IoContext, Result};
use crate::plan::Plan;
use crate::spec::{self, Cudart};
use crate::toolchain::{self, Request, Toolchain};
use crate::{arch, pipeline, system};

/// Builds a spec's static library from a build script, and tells cargo to link it.
///
/// ```no_run
/// // build.rs
/// fn main() -> Result<(), kernsmith::Error> {
///     kernsmith::Build::new().spec("kernels.yaml").compile()
/// }
/// ```
///
/// The output for a spec with `name: NAME` is in `$OUT_DIR/NAME`, so its bindings are
/// `include!(concat!(env!("OUT_DIR"), "/NAME/rust/NAME.rs"))`.
#[derive(Clone, Debug, Default)]
pub struct Build {
    specs: Vec<PathBuf>,
    only: Vec<String>,
    skip: Vec<String>,
}

impl Build {
    /// A build with no spec yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a YAML spec, relative to the package's folder. Each spec becomes one library.
    pub fn spec(&mut self, path: impl AsRef<Path>) -> &mut Self {
        self.specs.push(path.as_ref().to_owned());
        self
    }

    /// Builds only what this glob or another given here matches, as `--only` does.
    pub fn only(&mut self, glob: impl Into<String>) -> &mut Self {
        self.only.push(glob.into());
        self
    }

    /// Leaves out what this glob matches, as `--skip` does.
    pub fn skip(&mut self, glob: impl Into<String>) -> &mut Self {
        self.skip.push(glob.into());
        self
    }

    /// Generates and compiles, with as many jobs as cargo allows. Under `DOCS_RS` it only
    /// generates, and needs no nvcc.
    ///
    /// # Errors
    ///
    /// If a spec is wrong, there is no usable nvcc, or a source does not compile.
    pub fn compile(&self) -> std::result::Result<(), Error> {
        let out_dir = env::var_os("OUT_DIR").map(PathBuf::from).ok_or_else(|| {
            Error::bad_input("OUT_DIR is not set\n  help: call `Build::compile` from build.rs")
        })?;
        print_watched_variables();
        let for_docs = env::var_os("DOCS_RS").is_some();
        let plans = self.plans(!for_docs)?;
        if for_docs {
            let generate = |plan: &Plan| super::generate(plan, &out_dir.join(&plan.name)).map(drop);
            return plans.iter().try_for_each(generate);
        }
        let toolchain = toolchain::find(&Request::default())?;
        toolchain.passed_over.iter().for_each(|note| warn(note));
        println!("cargo::rerun-if-changed={}", toolchain.nvcc.display());
        plans.iter().try_for_each(|plan| build(plan, &out_dir.join(&plan.name), &toolchain))
    }

    fn plans(&self, probe_gpus: bool) -> Result<Vec<Plan>> {
        if self.specs.is_empty() {
            return Err(Error::bad_input("there is no spec\n  help: call `Build::spec` first"));
        }
        let (only, skip) = (self.only.clone(), self.skip.clone());
        let options = spec::Options { only, skip, probe_gpus, ..Default::default() };
        let mut plans: Vec<Plan> = Vec::new();
        for path in &self.specs {
            println!("cargo::rerun-if-changed={}", path.display());
            let planned = pipeline::plan_file(path, &options, false).map_err(Error::bad_input)?;
            warn(&planned.warnings);
            if plans.iter().any(|plan| plan.name == planned.plan.name) {
                return Err(Error::bad_input(format!(
                    "two specs are named `{}`\n  help: change `name` in {}",
                    planned.plan.name,
                    path.display()
                )));
            }
            plans.push(planned.plan);
        }
        Ok(plans)
    }
}

fn build(plan: &Plan, dir: &Path, toolchain: &Toolchain) -> Result<()> {
    let options = Options {
        toolchain,
        jobs: env::var("NUM_JOBS").ok().and_then(|jobs| jobs.parse().ok()),
        launcher: &[],
        shared_library: false,
        progress: &|progress| {
            if let Progress::Finished { warnings, .. } = progress {
                warn(warnings);
            }
        },
    };
    super::build(plan, dir, &options)?;
    let lib = dir.join("lib");
    println!("cargo::rustc-link-search=native={}", lib.display());
    println!("cargo::rustc-link-lib=static={}", plan.name);
    if link::may_need_cxx_runtime(plan) {
        println!("cargo::rustc-link-lib=dylib=stdc++");
    }
    link_cudart(plan, &lib, toolchain)
}

/// Links go beside our library. The toolkit's folder may be a system one, which would shadow other
/// crates' libraries, or lack `libcudart.so`; and `cargo run` finds shared libraries only here.
fn link_cudart(plan: &Plan, lib: &Path, toolchain: &Toolchain) -> Result<()> {
    let cudart = link::cudart(plan, toolchain)?;
    let versioned = format!("libcudart.so.{}", toolchain.version.0);
    let (library, names) = match plan.cudart {
        // Left out of the rlib, so that several crates share one copy.
        Cudart::Static => ("static:-bundle=cudart_static", vec!["libcudart_static.a"]),
        Cudart::Shared => ("dylib=cudart", vec!["libcudart.so", &versioned]),
    };
    for link in names.into_iter().map(|name| lib.join(name)) {
        system::remove_if_present(&link)?;
        symlink(&cudart, &link).cannot("create", &link)?;
    }
    println!("cargo::rustc-link-lib={library}");
    for name in link::SYSTEM_LIBRARIES {
        println!("cargo::rustc-link-lib=dylib={name}");
    }
    Ok(())
}

fn print_watched_variables() {
    let lists: [&[&str]; 6] = [
        arch::ENVIRONMENT,
        toolchain::ENVIRONMENT,
        &host::COMPILER_VARIABLES,
        &flags::VARIABLES,
        &compile::INCLUDE_VARIABLES,
        &["CXX", "HOST_CXX", "TARGET_CXX", "DOCS_RS"],
    ];
    for name in lists.concat() {
        println!("cargo::rerun-if-env-changed={name}");
    }
    if let Ok(target) = env::var("TARGET") {
        println!("cargo::rerun-if-env-changed=CXX_{target}");
        println!("cargo::rerun-if-env-changed=CXX_{}", target.replace(['-', '.'], "_"));
    }
}

fn warn(text: &str) {
    for line in text.lines() {
        println!("cargo::warning={line}");
    }
}
