//! Implements `kernsmith slim`.

mod summary;

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use anyhow::Context;
use kernsmith_audit::slim::{self, Compress, Destination, Options, Report, WriteError};
use kernsmith_audit::usage::Recording;
use kernsmith_spec::arch::{Resolver, System};
use kernsmith_spec::diagnostic::Diagnostics;
use serde::Serialize;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

use crate::audit::progress::Bar;
use crate::audit::text::{escape_hidden, escape_json};
use crate::{Failure, output};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("change").required(true).multiple(true))]
pub struct Args {
    /// A shared library, an executable, an object, an archive, a fatbin, a wheel or a folder
    input: PathBuf,

    /// Where to write the copy
    #[arg(short, long)]
    output: PathBuf,

    /// Keep only the code that the driver would choose on these GPUs: sm_90, 8.0, native
    #[arg(long, value_name = "ARCH", group = "change")]
    arch: Vec<String>,

    /// Also drop the modules that no run in this file of `kernsmith record` loaded
    #[arg(long, value_name = "FILE", group = "change")]
    usage: Vec<PathBuf>,

    /// Compress the device code again: size, balance or speed
    #[arg(long, value_name = "MODE", group = "change")]
    compress: Option<Compress>,

    /// Drop the symbol table and the host's debug information
    #[arg(long, group = "change")]
    strip: bool,

    /// Write one wheel for each architecture, as OUTPUT/sm_NN/WHEEL
    #[arg(long, group = "change")]
    split: bool,

    /// Change NVIDIA's closed libraries too; their licence forbids passing such copies on
    #[arg(long)]
    nvidia: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// One copy of the input. Only `--split` makes several.
#[derive(Serialize)]
struct Written {
    output: String,
    #[serde(flatten)]
    report: Report,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let recording = (!args.usage.is_empty()).then(|| Recording::read(&args.usage)).transpose()?;
    let options = Options {
        gpus: gpus(&args.arch)?,
        recording: recording.as_ref(),
        compress: args.compress,
        strips: args.strip,
        changes_nvidia: args.nvidia,
    };
    let bar = Bar::new();
    let copies = args.copies(&options, &bar)?;
    let output = args.output_path();
    let destination =
        Destination::new(&args.input, &output, kernsmith::user_cache("slim").as_deref())?;
    let write = |(within, options): &(Option<PathBuf>, Options)| {
        let under = |root: &Path| within.as_ref().map_or(root.to_owned(), |it| root.join(it));
        let path = under(&destination.staged());
        fs::create_dir_all(path.with_file_name("")).context("cannot create the output's folder")?;
        let report = slim::write(&args.input, &path, options, &bar)?;
        Ok(Written { output: under(&output).display().to_string(), report })
    };
    let written =
        publish(&destination, || copies.iter().map(write).collect::<Result<Vec<_>, _>>())?;
    drop(bar);

    if !args.json {
        return Ok(output::print(&summary::of(&written, &args.input, &options))?);
    }
    let json = match &written[..] {
        [only] if !args.split => serde_json::to_string_pretty(only),
        _ => serde_json::to_string_pretty(&summary::Split::of(&written)),
    };
    output::note(&summary::cautions(&written, &options).join("\n"));
    Ok(output::print(&escape_json(&json.map_err(anyhow::Error::from)?, &[]))?)
}

impl Args {
    /// As with `cp`, a file goes into an output that is a folder.
    fn output_path(&self) -> PathBuf {
        let is_folder = self.output.is_dir() || self.output.as_os_str().as_bytes().ends_with(b"/");
        match self.input.file_name().filter(|_| is_folder && !self.split && !self.input.is_dir()) {
            Some(name) => self.output.join(name),
            None => self.output.clone(),
        }
    }

    /// Lists the copies to write. Each has its options, and under `--split` its path in the output.
    fn copies<'a>(
        &self,
        options: &Options<'a>,
        bar: &Bar,
    ) -> Result<Vec<(Option<PathBuf>, Options<'a>)>, Failure> {
        if !self.split {
            return Ok(vec![(None, options.clone())]);
        }
        let input = escape_hidden(&self.input.to_string_lossy());
        let name = self.input.file_name().filter(|_| !self.input.is_dir());
        let (Some(name), true) = (name, slim::is_wheel(&self.input)?) else {
            return Err(Failure::BadInput(format!(
                "error: `--split` takes a wheel, and {input} is none"
            )));
        };
        let gpus = match options.gpus.is_empty() {
            true => slim::gpus_of_wheel(&self.input, bar)?,
            false => options.gpus.clone(),
        };
        if gpus.is_empty() {
            let help = "name the GPUs to split it for with `--arch`";
            return Err(Failure::BadInput(format!("error: {input} has no cubins\n  help: {help}")));
        }
        let copy = |sm| {
            let path = Path::new(&format!("sm_{sm}")).join(name);
            (Some(path), Options { gpus: [sm].into(), ..options.clone() })
        };
        Ok(gpus.into_iter().map(copy).collect())
    }
}

fn gpus(flags: &[String]) -> Result<BTreeSet<u16>, Failure> {
    if flags.is_empty() {
        return Ok(BTreeSet::new());
    }
    let mut diagnostics = Diagnostics::default();
    let chosen = Resolver::new(&System).choose(flags, None, false, &mut diagnostics);
    if let Some(error) = diagnostics.iter().next() {
        let message = escape_hidden(&error.message);
        return Err(Failure::BadInput(format!("error: {message}\n  help: {}", &*error.remedy)));
    }
    // Elsewhere `9.0+PTX` asks for PTX to be kept for later GPUs, which this flag would not do.
    let names_ptx = |flag: &&String| {
        ["+ptx", "-virtual", "compute"].iter().any(|it| flag.to_lowercase().contains(it))
    };
    if let Some(flag) = flags.iter().find(names_ptx) {
        return Err(Failure::BadInput(format!(
            "error: `--arch` names GPUs, and `{flag}` asks for PTX\n  help: list every GPU that the \
             copy is for; PTX is kept for those that have no cubin"
        )));
    }
    Ok(chosen.archs.iter().map(|arch| arch.sm).collect())
}

/// Runs `write` and lets its output appear. After an error or a signal, nothing is left behind.
fn publish<T>(
    destination: &Destination,
    write: impl FnOnce() -> Result<T, Failure>,
) -> Result<T, Failure> {
    // A write past `ulimit -f` then fails as any other, and does not end the process.
    signal_hook::flag::register(SIGXFSZ, Arc::new(AtomicBool::new(false)))
        .context("cannot watch for signals")?;
    let mut signals =
        Signals::new([SIGHUP, SIGINT, SIGTERM]).context("cannot watch for signals")?;
    let (handle, turn) = (signals.handle(), Mutex::new(()));
    thread::scope(|scope| {
        scope.spawn(|| {
            if let Some(signal) = signals.forever().next() {
                let _turn = turn.lock();
                destination.discard();
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        });
        let written = std::panic::catch_unwind(std::panic::AssertUnwindSafe(write));
        let _turn = turn.lock();
        let published =
            written.map(|it| it.and_then(|written| Ok(destination.publish().map(|()| written)?)));
        destination.discard();
        handle.close();
        published.unwrap_or_else(|cause| std::panic::resume_unwind(cause))
    })
}

impl From<WriteError> for Failure {
    fn from(error: WriteError) -> Self {
        match error {
            WriteError::BadInput(error) => error.into(),
            WriteError::Failed(error) => {
                Failure::Failed(anyhow::Error::msg(escape_hidden(&error.to_string())))
            }
        }
    }
}
