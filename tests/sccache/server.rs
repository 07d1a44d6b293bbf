//! An sccache server that shares nothing with the developer's.

use std::net::{SocketAddr, TcpListener};
use std::process::Command;
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;
use test_support::{Outcome, Project, expect_exit};

use crate::checkout;

/// The first build starts it, as it would a user's.
pub struct Sccache {
    folder: TempDir,
    /// Not a socket file, on which two compiles that start at once would each start a server.
    port: u16,
}

pub struct Statistics(pub Value);

/// Keeps out the developer's caches, clusters and proxies.
pub fn without_settings(command: &mut Command) -> &mut Command {
    for (name, _) in env::vars_os() {
        let upper = name.to_string_lossy().to_uppercase();
        if upper.starts_with("SCCACHE_") || upper.ends_with("_PROXY") {
            command.env_remove(name);
        }
    }
    command
}

pub fn free_addresses<const N: usize>() -> [SocketAddr; N] {
    [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|it| it.local_addr().unwrap())
}

impl Sccache {
    pub fn new(config: &str) -> Sccache {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("config"), config).unwrap();
        let [address] = free_addresses();
        Sccache { folder, port: address.port() }
    }

    pub fn build(&self, project: &Project) -> Command {
        let mut command = checkout::build(project);
        self.configure(&mut command).args(["--launcher", "sccache"]);
        command
    }

    #[track_caller]
    pub fn ask(&self, arguments: &[&str]) -> Outcome {
        expect_exit(0, self.configure(&mut Command::new("sccache")).args(arguments))
    }

    /// Since the last call.
    pub fn statistics(&self) -> Statistics {
        let all = self.ask(&["--show-stats", "--stats-format=json"]).json();
        self.ask(&["--zero-stats"]);
        Statistics(all["stats"].clone())
    }

    /// It says why a step was not distributed.
    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap()
    }

    fn configure<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        let path = |name| self.folder.path().join(name);
        without_settings(command)
            .env("SCCACHE_CONF", path("config"))
            .env("SCCACHE_CACHED_CONF", path("cached-config"))
            .env("SCCACHE_LOG", "sccache::compiler=warn")
            .env("SCCACHE_ERROR_LOG", path("log"))
            .env("SCCACHE_DIR", path("cache"))
            .env("SCCACHE_SERVER_PORT", self.port.to_string())
    }
}

impl Drop for Sccache {
    fn drop(&mut self) {
        // This fails if no build got as far as starting it.
        let _ = self.configure(&mut Command::new("sccache")).arg("--stop-server").output();
    }
}

impl Statistics {
    pub fn hits(&self) -> u64 {
        self.total("/cache_hits/counts")
    }

    pub fn misses(&self) -> u64 {
        self.total("/cache_misses/counts")
    }

    /// A number, or the sum of a table of them.
    pub fn total(&self, pointer: &str) -> u64 {
        match self.0.pointer(pointer).unwrap() {
            Value::Object(table) => table.values().map(|count| count.as_u64().unwrap()).sum(),
            count => count.as_u64().unwrap(),
        }
    }

    /// sccache runs the steps of each call of nvcc itself, and can keep every one.
    #[track_caller]
    pub fn assert_all_was_cacheable(&self) {
        for pointer in ["/requests_not_cacheable", "/requests_not_compile", "/cache_errors/counts"]
        {
            assert_eq!(self.total(pointer), 0, "{pointer} in {}", self.0);
        }
        let steps = self.total("/requests_executed") - self.total("/compile_requests");
        assert_eq!(self.hits() + self.misses(), steps, "{}", self.0);
    }
}
