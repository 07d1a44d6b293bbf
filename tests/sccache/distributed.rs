//! A real scheduler and build server on loopback.

use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use std::{fs, thread};

use test_support::expect_exit;

use crate::checkout::{FAMILY, SPEC, build, checkout, libraries};
use crate::server::{Sccache, free_addresses, without_settings};

struct Daemon(Child);

impl Daemon {
    fn start(role: &str, config: &str, folder: &Path) -> Daemon {
        let path = folder.join(format!("{role}.toml"));
        fs::write(&path, config).unwrap();
        let mut command = Command::new("sccache-dist");
        without_settings(&mut command).env("SCCACHE_NO_DAEMON", "1");
        Daemon(command.args([role, "--config"]).arg(path).spawn().expect("needs sccache-dist"))
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn token() -> String {
    let mut command = Command::new("sccache-dist");
    without_settings(&mut command).args(["auth", "generate-shared-token"]);
    expect_exit(0, &mut command).stdout.trim_end().to_owned()
}

#[track_caller]
fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !is_so() {
        assert!(Instant::now() < deadline, "it never happened that {what}");
        thread::sleep(Duration::from_millis(200));
    }
}

#[test]
#[ignore = "needs sccache, sccache-dist, bubblewrap and root; see docs/sccache.md"]
fn a_build_server_compiles_every_step() {
    let temporary = tempfile::tempdir().unwrap();
    let (folder, home) = (temporary.path(), temporary.path().display());
    let [scheduler, server] = free_addresses();
    let (client_token, server_token) = (token(), token());

    let config = format!(
        "public_addr = '{scheduler}'
         client_auth = {{ type = 'token', token = '{client_token}' }}
         server_auth = {{ type = 'token', token = '{server_token}' }}"
    );
    let _scheduler = Daemon::start("scheduler", &config, folder);
    wait_until("the scheduler listens", || TcpStream::connect(scheduler).is_ok());
    let config = format!(
        "public_addr = '{server}'
         scheduler_url = 'http://{scheduler}'
         cache_dir = '{home}/server-toolchains'
         scheduler_auth = {{ type = 'token', token = '{server_token}' }}
         builder = {{ type = 'overlay', build_dir = '{home}/builds', bwrap_path = 'bwrap' }}"
    );
    let mut builder = Daemon::start("server", &config, folder);
    let sccache = Sccache::new(&format!(
        "[dist]
         scheduler_url = 'http://{scheduler}'
         cache_dir = '{home}/client-toolchains'
         auth = {{ type = 'token', token = '{client_token}' }}"
    ));
    wait_until("the build server joins", || {
        assert_eq!(builder.0.try_wait().unwrap(), None, "the build server stopped");
        sccache.ask(&["--dist-status"]).stdout.contains("\"num_servers\":1")
    });

    let [plain, first, second] = [(); 3].map(|()| checkout(&format!("{SPEC}{FAMILY}")));
    expect_exit(0, &mut build(&plain));
    // Of two jobs that send a server the same compiler at once, one may be cut off.
    expect_exit(0, sccache.build(&first).args(["--jobs", "1"]))
        .assert_stderr_has(&["cuda/fill.cuh(13): warning"]);
    let cold = sccache.statistics();
    println!("{}", cold.0);
    cold.assert_all_was_cacheable();
    assert!(cold.total("/cache_misses/counts/CUBIN") >= 2);
    assert_eq!(cold.total("/dist_errors"), 0, "{}", sccache.log());
    assert_eq!(cold.total("/dist_compiles"), cold.misses());
    assert!(libraries(&first) == libraries(&plain), "a build server changes the libraries");

    expect_exit(0, &mut sccache.build(&second));
    let warm = sccache.statistics();
    println!("{}", warm.0);
    for step in ["PTX", "CUBIN"] {
        let count = |table| format!("/{table}/counts/{step}");
        assert_eq!(warm.total(&count("cache_hits")), cold.total(&count("cache_misses")));
    }
    assert!(libraries(&second) == libraries(&plain), "a hit changes the libraries");
}
