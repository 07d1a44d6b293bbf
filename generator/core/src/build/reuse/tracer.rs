//! Records every path at which the preprocessor looks.
//!
//! A compiler lists the headers that it read, but not the places where it found none, nor what
//! `__has_include` asked about. So `tracer.cpp` is preloaded into it, and logs those.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::depfile;
use crate::build::host::HostTools;
use crate::build::scratch::Scratch;
use crate::error::Result;
use crate::system;

const SOURCE: &str = "ks-tracer/tracer.cpp";
const LIBRARY: &str = "ks-tracer/tracer.so";
const TRIAL: &str = "ks-tracer/trial.cpp";

pub struct Tracer<'a> {
    scratch: &'a Scratch,
}

/// The paths that a preprocessor tried. One is relative if it leads through the scratch folder.
#[derive(Default)]
pub struct Trace {
    pub found: BTreeSet<PathBuf>,
    pub missing: BTreeSet<PathBuf>,
}

impl<'a> Tracer<'a> {
    /// Builds and tests the tracer. Returns `None` if the compiler cannot be traced, as when it is
    /// statically linked or builds for another machine.
    pub fn new(host: &HostTools, scratch: &'a Scratch) -> Option<Self> {
        let compiler = |source, text: &str| {
            system::write_with_parents(&scratch.path(source), text.as_bytes()).ok()?;
            let mut command = Command::new(&host.compiler);
            command.current_dir(scratch.root()).env("TMPDIR", scratch.root()).arg(source);
            Some(command)
        };
        let flags = ["-shared", "-fPIC", "-nodefaultlibs", "-ldl", "-lc", "-o", LIBRARY];
        system::run(compiler(SOURCE, include_str!("tracer.cpp"))?.args(flags)).ok()?;

        let mut trial = compiler(TRIAL, "#if __has_include(<absent.h>)\n#endif\n")?;
        let tracer = Tracer { scratch };
        tracer.attach(trial.args(["-E", "-Iks-tracer", "-Iks-tracer/absent"]), TRIAL).ok()?;
        system::run(&mut trial).ok()?;
        let missing = tracer.trace(TRIAL)?.missing;
        let expected = ["ks-tracer/absent", "ks-tracer/absent.h"];
        expected.iter().all(|path| missing.contains(Path::new(path))).then_some(tracer)
    }

    /// Starts a new trace of `source`, which `command` compiles.
    pub fn attach(&self, command: &mut Command, source: &str) -> Result<()> {
        let mut preloaded = OsString::from(self.scratch.path(LIBRARY));
        preloaded.push(" ");
        preloaded.push(env::var_os("LD_PRELOAD").unwrap_or_default());
        command.env("LD_PRELOAD", preloaded).env("KERNSMITH_LOOKUPS", self.log(source));
        system::write_with_parents(&self.log(source), b"")
    }

    pub fn trace(&self, source: &str) -> Option<Trace> {
        let (log, mut trace) = (fs::read(self.log(source)).ok()?, Trace::default());
        for (outcome, path) in log.split(|&byte| byte == 0).filter_map(<[u8]>::split_first) {
            let path = depfile::within(Path::new(OsStr::from_bytes(path)), self.scratch.root());
            if !is_transient(path, source) {
                let paths = if *outcome == b'+' { &mut trace.found } else { &mut trace.missing };
                paths.insert(path.to_owned());
            }
        }
        Some(trace)
    }

    fn log(&self, source: &str) -> PathBuf {
        self.scratch.path(format!("{source}.lookups"))
    }
}

/// Recognises paths that say nothing about headers: the source and the files named after it, nvcc's
/// temporary files, and `/proc`.
fn is_transient(path: &Path, source: &str) -> bool {
    path.as_os_str().as_bytes().starts_with(source.as_bytes())
        || (path.is_relative() && path.components().count() <= 1)
        || path.starts_with("/proc")
}
