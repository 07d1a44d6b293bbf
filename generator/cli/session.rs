//! Builds and loads a library on an open GPU, for `verify` and `bench`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, anyhow};
use kernsmith_gpu::{Gpu, Templates};
use kernsmith_harness::{Device, Library, route_calls};
use kernsmith_plan::Plan;
use kernsmith_spec::{Options, TemplateRuns, kernel_of};
use tempfile::TempDir;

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
    pub library_path: PathBuf,
    _temporary: Option<TempDir>,
}

impl SessionArgs {
    fn options(&self, template_runs: TemplateRuns) -> Options {
        Options { template_runs, ..self.spec.options(true) }
    }

    /// Plans as `Session::start` does, for a child process whose parent has shown the warnings.
    pub fn plan_quietly(&self, template_runs: TemplateRuns) -> Result<Plan, Failure> {
        let planned =
            self.spec.open()?.plan(&self.options(template_runs), output::stderr_has_color());
        Ok(planned.map_err(Failure::BadInput)?.plan)
    }
}

impl Session {
    /// Compiles only once it is clear that there is something to run, and a GPU to run it.
    pub fn start(args: &SessionArgs, template_runs: TemplateRuns) -> Result<Session, Failure> {
        let plan = args.spec.plan_with(&args.options(template_runs))?;
        check_runnable(&plan)?;
        let gpu = Gpu::open()?;
        let has_family = route_calls(&plan, gpu.sm()).iter().any(|it| it.unreachable.is_none());
        if !has_family && Templates::of(&plan, Some(gpu.sm())).requests.is_empty() {
            let (name, sm) = (gpu.name(), gpu.sm());
            return Err(Failure::Failed(anyhow!(
                "nothing in this spec is built for {name} (sm_{sm}); pass `--arch sm_{sm}`, and \
                 check the kernels' `archs` and `where`"
            )));
        }
        let mut temporary = None;
        let dir = match &args.out {
            Some(dir) => dir,
            None => temporary
                .insert(tempfile::tempdir().context("cannot create a folder to build in")?)
                .path(),
        };
        let library_path = build_library(&plan, dir, &args.compile)?.built.shared_library;
        // SAFETY: it was just built from this plan.
        let library = unsafe { Library::open(&library_path, &plan.name) }?;
        Ok(Session { plan, gpu, library, library_path, _temporary: temporary })
    }

    pub fn routes(&self) -> usize {
        let sm = self.gpu.sm();
        route_calls(&self.plan, sm).len() + Templates::of(&self.plan, Some(sm)).routes().count()
    }
}

/// Refuses a spec of which no GPU could run anything.
fn check_runnable(plan: &Plan) -> Result<(), Failure> {
    let templates = Templates::of(plan, None);
    let has_family =
        plan.entries.iter().any(|it| it.signature.takes_tensors() && !it.routes.is_empty());
    if has_family || !templates.requests.is_empty() {
        return Ok(());
    }
    let note = |name: &str, reason: &str| format!("\n  note: `{}`: {reason}", kernel_of(name));
    let notes: BTreeSet<String> =
        templates.left_out.iter().map(|(it, why)| note(&it.name, why)).collect();
    Err(Failure::BadInput(format!(
        "error: `{}` has no kernel that can be run{}\n  help: give a template `problems`, each with \
         the arguments of one call, or run it through the bindings that `build` writes",
        plan.name,
        String::from_iter(notes)
    )))
}
