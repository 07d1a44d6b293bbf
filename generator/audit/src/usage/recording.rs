//! Reads the lines that `kernsmith record` writes to a usage file.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;

use kernsmith_binary::error::{Error, Result};
use kernsmith_recorder::VERSION;
use serde::Deserialize;

/// A generated library writes lines of this version, which name requests and not modules.
const LIBRARY_VERSION: u64 = 1;
/// The longest line is a kernel's name. This limit refuses a file that is no text at once.
const LONGEST_LINE_BYTES: u64 = 4 << 20;
const HOW: &str = "make one with `kernsmith record -o FILE -- COMMAND`";

#[derive(Debug, Default)]
pub struct Recording {
    /// These are the compute capabilities of the GPUs that the runs used.
    pub gpus: BTreeSet<u16>,
    /// Each pair is the digest of a loaded module, and that of its kernels' names.
    pub(crate) modules: HashSet<(u64, u64)>,
    pub(crate) launched: HashSet<String>,
    /// Each pair is the path of a mapped file, and the ID of its build.
    pub(crate) files: BTreeSet<(String, String)>,
    /// These builds were on the call stack, or held the image, when code was given to the driver.
    pub(crate) loaders: HashSet<String>,
    /// Each error is a line that says why a run's recording cannot be trusted.
    pub incomplete: Vec<Error>,
    /// The file that is being read had a sound line before this one.
    has_lines: bool,
}

#[derive(Deserialize)]
struct Versioned {
    version: u64,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "it has none of the forms that `kernsmith record` writes")]
enum Line {
    Gpu { gpu: u16 },
    Module { module: String, kernels: String },
    Kernel { kernel: String },
    Caller { caller: String },
    File { file: String, build: String },
    Loader { loader: String },
    Incomplete { incomplete: String },
}

impl Recording {
    /// Reads usage files, which must hold a run and no line that marks one as incomplete.
    pub fn read(paths: &[PathBuf]) -> Result<Recording> {
        let mut recording = Recording::default();
        for path in paths {
            let file = File::open(path).map_err(|cause| Error::unreadable(path, cause))?;
            recording.add(&path.display().to_string(), file)?;
        }
        recording.require_complete()?;
        if recording.gpus.is_empty() || recording.modules.is_empty() {
            let names: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
            let message = format!("no run that loaded device code is recorded there; {HOW}");
            return Err(Error::new(names.join(", "), None, message));
        }
        Ok(recording)
    }

    pub fn require_complete(&self) -> Result<()> {
        let Some(Error { place, message, .. }) = self.incomplete.first() else { return Ok(()) };
        Err(Error::new(place, None, format!("{message}; mend that, and record into a new file")))
    }

    pub fn add(&mut self, name: &str, file: impl Read) -> Result<()> {
        let (mut reader, mut line) = (BufReader::new(file), Vec::new());
        self.has_lines = false;
        for number in 1.. {
            let located = |message: String| Error::new(format!("{name}:{number}"), None, message);
            line.clear();
            let read = reader.by_ref().take(LONGEST_LINE_BYTES).read_until(b'\n', &mut line);
            if read.map_err(|cause| located(format!("cannot read it: {cause}")))? == 0 {
                break;
            }
            // Files that were joined may each have brought a byte order mark.
            let text = String::from_utf8_lossy(&line);
            if let Some(reason) =
                self.add_line(text.trim_start_matches('\u{feff}').trim()).map_err(located)?
            {
                self.incomplete.push(located(format!("the recording is incomplete: {reason}")));
            }
        }
        Ok(())
    }

    /// Returns the reason that the line gives for the recording to be incomplete.
    fn add_line(&mut self, text: &str) -> std::result::Result<Option<String>, String> {
        let has_lines = self.has_lines;
        let damaged = |cause: &dyn ToString| {
            let cause = cause.to_string();
            let cause = cause.split(" at line ").next().unwrap_or_default();
            match has_lines {
                true => format!(
                    "this line is damaged ({cause}); delete this line, as each stands alone"
                ),
                false => format!(
                    "this is not a usage file, which is plain UTF-8 with one JSON object on each line; {HOW}"
                ),
            }
        };
        if text.is_empty() {
            return Ok(None);
        }
        self.has_lines = true;
        match serde_json::from_str::<Versioned>(text).map_err(|cause| damaged(&cause))?.version {
            LIBRARY_VERSION => return Ok(None),
            VERSION => {}
            other => return Err(format!("this line is in format {other}; upgrade Kernsmith")),
        }
        let digest = |text: &str| u64::from_str_radix(text, 16).map_err(|cause| damaged(&cause));
        match serde_json::from_str(text).map_err(|cause| damaged(&cause))? {
            Line::Gpu { gpu } => self.gpus.insert(gpu),
            Line::Module { module, kernels } => {
                self.modules.insert((digest(&module)?, digest(&kernels)?))
            }
            Line::Kernel { kernel } => self.launched.insert(kernel),
            // Only a build asks which functions launched a kernel.
            Line::Caller { caller: _name } => false,
            Line::File { file, build } => self.files.insert((file, build)),
            Line::Loader { loader } => self.loaders.insert(loader),
            Line::Incomplete { incomplete } => return Ok(Some(incomplete)),
        };
        Ok(None)
    }

    pub fn module_count(&self) -> usize {
        self.modules.len()
    }

    pub fn kernel_count(&self) -> usize {
        self.launched.len()
    }
}
