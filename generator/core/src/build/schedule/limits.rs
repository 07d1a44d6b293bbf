//! Reads the limits on how many compilers may run at once.

use std::num::NonZeroUsize;
use std::sync::OnceLock;
use std::thread;

use jobserver::Client;

use super::memory;
use crate::error::Result;
use crate::system;

pub struct Limits {
    pub jobs: usize,
    /// Each job but the first needs a token from the jobserver of make or cargo.
    pub jobserver: Option<Client>,
    /// Compilers are kept within this many bytes together, however much memory is free.
    pub memory: Option<u64>,
    pub(super) free_memory: fn() -> Option<u64>,
}

impl Limits {
    /// An explicit number of jobs replaces make's jobserver, as it does for make itself.
    pub fn for_command(jobs: Option<NonZeroUsize>) -> Result<Limits> {
        Limits::new(jobs, inherited_jobserver().filter(|_| jobs.is_none()))
    }

    pub fn for_build_script(jobs: Option<NonZeroUsize>) -> Result<Limits> {
        Limits::new(jobs, inherited_jobserver())
    }

    fn new(jobs: Option<NonZeroUsize>, jobserver: Option<Client>) -> Result<Limits> {
        let most = jobserver.as_ref().map(|_| NonZeroUsize::MAX);
        let jobs = jobs.or(most).or_else(|| thread::available_parallelism().ok());
        Ok(Limits {
            jobs: jobs.map_or(1, NonZeroUsize::get),
            jobserver,
            memory: system::size_variable("KERNSMITH_MEMORY")?,
            free_memory: memory::available,
        })
    }
}

fn inherited_jobserver() -> Option<Client> {
    static CLIENT: OnceLock<Option<Client>> = OnceLock::new();
    // SAFETY: make may name descriptors that it has closed. The check refuses all but open pipes,
    // and no build has opened one of its own by now.
    CLIENT.get_or_init(|| unsafe { Client::from_env_ext(true) }.client.ok()).clone()
}
