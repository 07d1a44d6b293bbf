//! Implements `kernsmith record`.

use std::ffi::OsString;
use std::fs::{self, File, OpenOptions};
use std::io::{ErrorKind, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::{self, Path, PathBuf};
use std::process::{self, Command};

use anyhow::Context;
use kernsmith::{atomic, toolchain};
use kernsmith_audit::usage::Recording;
use kernsmith_recorder::{self as recorder, AGENT, identity};

use crate::Failure;
use crate::audit::text::escape_hidden;
use crate::output::{self, counted};

#[derive(clap::Args)]
pub struct Args {
    /// The usage file to append to
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// If there is no CUPTI, install NVIDIA's with pip (about 40 MB)
    #[arg(long)]
    fetch_toolchain: bool,

    /// The program and its arguments
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> Result<(), Failure> {
    if let Some(obstacle) = recorder::obstacle() {
        return Err(Failure::BadInput(format!("error: {obstacle}")));
    }
    let program = Path::new(&args.command[0]);
    let cupti = toolchain::find_cupti(program, args.fetch_toolchain)?;
    let agent = install_agent()?;
    let usage_file = path::absolute(&args.output).context("cannot find the usage file's folder")?;
    let mut file = open_for_appending(&args.output)?;

    let setup = recorder::Setup { usage_file: &usage_file, agent: &agent, cupti: &cupti };
    let status = recorder::run(Command::new(program).args(&args.command[1..]), &setup);
    let status = status.unwrap_or_else(|cause| {
        output::note(&format!(
            "error: cannot run {}: {cause}",
            escape_hidden(&program.to_string_lossy())
        ));
        // Shells use these two statuses for a command that is missing, and one that cannot run.
        process::exit(if cause.kind() == ErrorKind::NotFound { 127 } else { 126 })
    });
    let mut recording = Recording::default();
    let name = args.output.display().to_string();
    output::note(&match recording.add(&name, &mut file) {
        Ok(()) => summary(&recording, &name),
        Err(error) => format!("error: {}", escape_hidden(&error.message)),
    });
    recorder::exit_like(status)
}

/// The agent stays in the cache, because a child may start CUDA after the command has ended.
fn install_agent() -> anyhow::Result<PathBuf> {
    let remedy = "set XDG_CACHE_HOME to a folder that you can write to";
    let folder = kernsmith::user_cache("recorder")
        .with_context(|| format!("there is no cache folder; {remedy}"))?;
    let path = folder.join(format!("agent-{:016x}.so", identity::digest(AGENT)));
    if !fs::read(&path).is_ok_and(|bytes| bytes == AGENT) {
        atomic::write(&path, AGENT)
            .with_context(|| format!("cannot write {}; {remedy}", path.display()))?;
    }
    Ok(path)
}

/// Opens or creates the usage file, with its position at the end. Any other file is refused.
fn open_for_appending(path: &Path) -> Result<File, Failure> {
    let name = path.display().to_string();
    let refusal = |cause: String| Failure::BadInput(format!("error: {}", escape_hidden(&cause)));
    if path.exists() && !path.is_file() {
        return Err(refusal(format!("{name} is not a regular file")));
    }
    let failed = |cause| refusal(format!("cannot write {name}: {cause}"));
    let mut file =
        OpenOptions::new().read(true).append(true).create(true).open(path).map_err(failed)?;
    let mut earlier = Recording::default();
    earlier.add(&name, &mut file)?;
    earlier.require_complete()?;
    let (end, mut last) = (file.seek(SeekFrom::End(0)).map_err(failed)?, [b'\n']);
    if end > 0 && file.read_exact_at(&mut last, end - 1).is_ok() && last != *b"\n" {
        file.write_all(b"\n").map_err(failed)?;
    }
    Ok(file)
}

fn summary(recording: &Recording, name: &str) -> String {
    let name = escape_hidden(name);
    if let Some(first) = recording.incomplete.first() {
        let reason = escape_hidden(&first.message);
        return format!("error: {reason}\n  note: `slim` and `audit` will refuse {name}");
    }
    if recording.module_count() == 0 {
        return format!(
            "warning: no module was recorded in {name}\n  note: the command loaded no device code, \
             found no GPU, or ran CUDA without its environment, as under sudo or in a container"
        );
    }
    let modules = counted(recording.module_count(), "module");
    let kernels = counted(recording.kernel_count(), "kernel");
    format!("Recorded {modules} and {kernels} in {name}.")
}
