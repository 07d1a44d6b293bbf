//! Records how a source's `#include`s were resolved, so that the cache can notice a change.

use std::fs;
use std::path::PathBuf;

use super::{Compiler, Job};
use crate::build::digest::{self, Digest};
use crate::build::reuse::{Searched, Trace, Tracer};

/// The result of running only the preprocessor, for each architecture and for the host.
pub(super) struct Preprocessed {
    pub output: Digest,
    trace: Option<Trace>,
}

impl Compiler<'_> {
    pub(super) fn tracer(&self) -> Option<&Tracer<'_>> {
        self.tracer.get_or_init(|| Tracer::new(self.context.host, self.context.scratch)).as_ref()
    }

    /// Returns `None` if preprocessing fails. The compile that follows then reports why.
    pub(super) fn preprocess(
        &self,
        job: &Job<'_>,
        tracer: Option<&Tracer<'_>>,
    ) -> Option<Preprocessed> {
        let scratch = self.context.scratch;
        let name = format!("{}.passes", job.path());
        let folder = scratch.path(&name);
        fs::create_dir_all(&folder).ok()?;
        let mut command = self.nvcc.preprocessor(&job.flags, job.path(), &name);
        tracer.map_or(Ok(()), |tracer| tracer.attach(&mut command, job.path())).ok()?;
        let run = self.context.supervisor.run(command);

        let files = fs::read_dir(&folder).ok()?.flatten().map(|file| file.path());
        let mut passes: Vec<PathBuf> =
            files.filter(|file| file.extension().is_some_and(|it| it == "ii")).collect();
        passes.sort();
        let of_pass = |pass: &PathBuf| {
            let text = fs::read(pass).ok()?;
            let text = String::from_utf8_lossy(&text).replace(scratch.root().to_str()?, "");
            Some(digest::of_bytes(text.as_bytes()))
        };
        let digests: Option<Vec<Digest>> = passes.iter().map(of_pass).collect();
        fs::remove_dir_all(&folder).ok()?;
        let digests =
            digests.filter(|all| !all.is_empty() && run.is_ok_and(|it| it.status.success()))?;
        let trace = tracer.and_then(|tracer| tracer.trace(job.path()));
        Some(Preprocessed { output: digest::of_value(&digests), trace })
    }

    /// Describes the header search of a compile that has just read `headers`. A launcher may run no
    /// preprocessor on this machine, so under one `earlier` holds Kernsmith's own run of it.
    pub(super) fn searched(
        &self,
        job: &Job<'_>,
        headers: &[PathBuf],
        earlier: Option<Preprocessed>,
    ) -> Option<Searched> {
        let is_whole = |trace: &Trace| {
            let mut included = headers.iter().filter(|path| path.as_os_str() != job.path());
            included.all(|header| trace.found.contains(header))
        };
        if !self.nvcc.has_launcher()
            && let Some(trace) = self.tracer().and_then(|it| it.trace(job.path())).filter(is_whole)
        {
            return self.reuse.lookups(&trace, headers);
        }
        let Preprocessed { output, trace } = earlier.or_else(|| self.preprocess(job, None))?;
        match trace.filter(is_whole) {
            Some(trace) => self.reuse.lookups(&trace, headers),
            None => Some(Searched::Preprocessed(output)),
        }
    }
}
