//! Builds and loads a library on an open GPU, for `verify` and `bench`.

use std::path::PathBuf;

use anyhow::{Context, anyhow};
use kernsmith_gpu::Gpu;
use kernsmith_harness::{Device, Library, route_calls};
use kernsmith_plan::Plan;

use crate::args::SpecArgs;
use crate::compile::{CompileArgs, build_library};
use crate::{Failure, output};

#[derive(clap::Args)]
pub struct SessionArgs {
    #[command(flatten)]
    spec: SpecArgs,

    /// Build in this folder and keep the result [default: a temporary folder]
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,

    #[command(flatten)]
    compile: CompileArgs,
}

pub struct Session {
    pub plan: Plan,
    pub gpu: Gpu,
    pub library: Library,
}

impl Session {
    /// Compiles only once it is clear that there is something to run, and a GPU to run it.
    pub fn start(args: &SessionArgs) -> Result<Session, Failure> {
        let plan = args.spec.plan(true)?;
        let templates = plan.entries.iter().filter(|entry| !entry.signature.takes_tensors());
        let templates: Vec<&str> = templates.map(|entry| entry.kernel.as_str()).collect();
        if templates.len() == plan.entries.len() {
            return Err(Failure::BadInput(format!(
                "error: `{}` has no kernel of a built-in family, and only those have a \
                 reference\n  help: test and time your own templates through the bindings \
                 that `build` writes",
                plan.name
            )));
        } else if !templates.is_empty() {
            let names = templates.join(", ");
            output::note(&format!("warning: your own templates are not run: {names}"));
        }
        let gpu = Gpu::open()?;
        if route_calls(&plan, gpu.sm()).iter().all(|request| request.unreachable.is_some()) {
            let (name, sm) = (gpu.name(), gpu.sm());
            return Err(Failure::Failed(anyhow!(
                "nothing in this spec is built for {name} (sm_{sm}); pass `--arch sm_{sm}`, and \
                 check the kernels' `archs` and `where`"
            )));
        }
        let temporary;
        let dir = match &args.out {
            Some(dir) => dir,
            None => {
                temporary = tempfile::tempdir().context("cannot create a folder to build in")?;
                temporary.path()
            }
        };
        let built = build_library(&plan, dir, &args.compile)?.built;
        // SAFETY: it was just built from this plan.
        let library = unsafe { Library::open(&built.shared_library, &plan.name) }?;
        Ok(Session { plan, gpu, library })
    }
}
