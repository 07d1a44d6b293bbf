//! Turns a compile that failed into a retry or an error.

use super::{Compiler, Job, known_errors, out_of_resources};
use crate::build::reuse::Reused;
use crate::build::schedule::Outcome;
use crate::build::supervisor::ProcessOutput;
use crate::build::{Progress, blame};
use crate::error::{Error, Result};
use crate::system;

pub(super) enum Failure {
    /// nvcc rejected the source. Tracing that to the spec may take more compiles, so it waits until
    /// this failure is chosen for the report.
    Rejected {
        cause: Error,
        was_preprocessed: bool,
    },
    Other(Error),
}

impl Compiler<'_> {
    pub(super) fn failure(
        &self,
        job: &Job<'_>,
        run: &ProcessOutput,
        is_retry: bool,
        was_preprocessed: bool,
    ) -> Outcome<Reused, Failure> {
        let (source, cause) = (job.path(), run.error());
        let output = self.search.with_real_paths(&cause.to_string());
        if out_of_resources::is_out_of_memory(run.status, &run.output) {
            if !is_retry {
                self.warn(&format!(
                    "warning: {source} ran out of memory; it will be compiled alone"
                ));
            }
            return Outcome::OutOfMemory(Failure::Other(Error::failed(format!(
                "{source} ran out of memory, or was killed, even when compiled alone (after using \
                 {} MiB): {output}\n  help: free some memory, or spread its instances with `unit`",
                run.peak_bytes >> 20
            ))));
        }
        if out_of_resources::is_out_of_disk(&run.output) {
            return Outcome::Failed(Failure::Other(Error::failed(format!(
                "{} has no room to compile {source}: {output}\n  \
                 help: free some space, or set TMPDIR to a folder that has it",
                self.context.scratch.parent().display()
            ))));
        }
        if let Some(remedy) = known_errors::remedy(&run.output) {
            let message = format!("cannot compile {source}: {output}\n  help: {remedy}");
            return Outcome::Failed(Failure::Other(Error::failed(message)));
        }
        if !was_preprocessed {
            // nvcc listed no headers, so watch those that its error cites: the fix will be there.
            let cited = blame::cited_files(&cause.to_string());
            self.report_read(cited.iter().filter(|file| self.context.scratch.path(file).is_file()));
        }
        let first_error = output.lines().find(|line| line.contains("error")).unwrap_or_default();
        self.progress(Progress::Failed { source, first_error });
        Outcome::Failed(Failure::Rejected { cause, was_preprocessed })
    }

    /// Explains the first failure, and names the other sources that failed.
    pub(super) fn report(&self, failures: Vec<(&Job<'_>, Failure)>) -> Result<()> {
        // A cause that lies in no source, such as a missing launcher, stops them all alike.
        let repeats_first = |failure: &Failure| match (failure, &failures[0].1) {
            (Failure::Other(own), Failure::Other(first)) => own.to_string() == first.to_string(),
            _ => false,
        };
        let others = failures.iter().skip(1).filter(|(_, failure)| !repeats_first(failure));
        let others: Vec<&str> = others.map(|(job, _)| job.path()).collect();
        let error = match failures.into_iter().next() {
            None => return Ok(()),
            Some((_, Failure::Other(error))) => error,
            Some((job, Failure::Rejected { cause, was_preprocessed })) => {
                self.blame(job, &cause, was_preprocessed)
            }
        };
        if others.is_empty() {
            return Err(error);
        }
        Err(Error::failed(format!("{error}\n  note: these failed too: {}", others.join(", "))))
    }

    fn blame(&self, job: &Job<'_>, cause: &Error, was_preprocessed: bool) -> Error {
        let source = job.path();
        let readable = |cause: &Error| self.search.with_real_paths(&cause.to_string());
        let compile_instead = |text: &str| {
            self.progress(Progress::Narrowing { source });
            let run =
                system::write_with_parents(&self.context.scratch.path(source), text.as_bytes())
                    .and_then(|()| self.nvcc(job));
            readable(&run.map_or_else(|cause| cause, |(run, _)| run.error()))
        };
        let compile = was_preprocessed.then_some(&compile_instead as &dyn Fn(&str) -> String);
        blame::compile_error(self.context.plan, &job.source, &readable(cause), compile)
    }
}
