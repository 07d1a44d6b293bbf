//! Whatever happens to a build, the last good library stays whole and the next build is right.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use test_support::{expect_exit, snapshot};

use crate::pair::{DEEP, Pair, expected};

fn spawn(command: &mut Command) -> Child {
    command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

fn processes_in(folder: &Path) -> Vec<String> {
    let all = fs::read_dir("/proc").unwrap().flatten().map(|process| process.path());
    let inside =
        all.filter(|it| fs::read_link(it.join("cwd")).is_ok_and(|d| d.starts_with(folder)));
    inside.filter_map(|process| fs::read_to_string(process.join("comm")).ok()).collect()
}

#[track_caller]
fn wait_until(is_so: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < Duration::from_secs(60));
        thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn a_signal_leaves_no_compiler_and_no_scratch_folder() {
    let pair = Pair::built();
    let before = snapshot(&pair.0.out);
    // The preprocessor waits on it for ever.
    expect_exit(0, Command::new("mkfifo").arg(pair.0.path("nested/endless.h")));
    pair.0.write(DEEP, "#include \"endless.h\"");
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGKILL] {
        let temporary = tempfile::tempdir_in("/tmp").unwrap();
        let mut build = spawn(pair.build().env("TMPDIR", temporary.path()));
        wait_until(|| processes_in(temporary.path()).len() >= 3);
        // SAFETY: it takes no pointer, and the child has not been waited for.
        unsafe { libc::kill(build.id() as i32, signal) };
        assert_eq!(build.wait().unwrap().signal(), Some(signal));
        let is_clean = || {
            processes_in(temporary.path()).is_empty()
                && fs::read_dir(&temporary).unwrap().next().is_none()
        };
        if signal == libc::SIGKILL {
            wait_until(is_clean);
        }
        assert!(is_clean(), "{signal}: {:?}", processes_in(temporary.path()));
        assert!(snapshot(&pair.0.out) == before);
    }
    pair.set(2);
    pair.assert_builds_from_cache(2);
}

#[test]
fn a_kill_at_any_moment_leaves_a_whole_library() {
    const MOMENTS: u32 = 24;
    let pair = Pair::built();
    let files: Vec<_> = snapshot(&pair.0.out).into_keys().collect();
    pair.set(2);
    let started = Instant::now();
    expect_exit(0, &mut pair.build());
    let whole = started.elapsed();
    for moment in 0..MOMENTS {
        let value = 1 + moment as usize % 2;
        pair.set(value);
        let mut build = spawn(&mut pair.build());
        thread::sleep(whole * moment / MOMENTS);
        build.kill().and_then(|()| build.wait()).unwrap();
        for (kind, library) in pair.libraries().iter().enumerate() {
            assert!([1, 2].iter().any(|&value| *library == expected(value)[kind]), "{moment}");
        }
        pair.assert_builds_from_cache(value);
    }
    fs::write(pair.0.out.join("lib/.kernsmith-staged-abc123"), "half a library").unwrap();
    expect_exit(0, &mut pair.build());
    assert_eq!(snapshot(&pair.0.out).into_keys().collect::<Vec<_>>(), files);
}

#[test]
fn two_builds_at_once_mend_a_damaged_cache_and_share_a_folder() {
    let pair = Pair::built();
    for (index, (path, (mut bytes, _))) in snapshot(&pair.0.cache()).into_iter().enumerate() {
        let middle = bytes.len() / 2;
        match index % 2 {
            0 => bytes.truncate(middle),
            _ => bytes[middle] ^= 1,
        }
        fs::write(pair.0.cache().join(path), bytes).unwrap();
    }
    pair.set(2);
    for mut build in [spawn(&mut pair.build()), spawn(&mut pair.build())] {
        assert!(build.wait().unwrap().success());
    }
    assert!(pair.libraries() == *expected(2));
    pair.assert_builds_from_cache(2);
}

#[test]
fn a_header_edited_during_a_build_is_not_cached_under_the_wrong_key() {
    let pair = Pair::built();
    pair.set(3);
    // nvcc reads 1, and yet the file holds 3, with an old time, both before and after.
    let edit = |value| format!(r#"echo '#define VALUE {value}' > "$0/{DEEP}""#);
    let script = format!(r#"{}; "$@"; {}; touch -d 2020-01-01 "$0/{DEEP}""#, edit(1), edit(3));
    let outcome = expect_exit(0, &mut pair.build_through(&script));
    outcome.assert_stderr_has(&["deep.h changed during the build; the library may lack that edit"]);
    assert_eq!(pair.stale_sources(|it| it), ["left"]);

    let outcome = expect_exit(0, &mut pair.build_through(&format!(r#""$@"; {}"#, edit(2))));
    outcome.assert_stderr_has(&["deep.h changed during the build; compiling again"]);
    assert!(pair.libraries() == *expected(2));
}

#[test]
fn files_that_took_the_place_of_kernsmiths_are_kept() {
    let pair = Pair::built();
    let path = |file: &str| pair.0.out.join(file);
    let taken = ["lib/libpair.so", "src/left.cu", "src/right.cu"];
    taken.iter().for_each(|file| fs::write(path(file), "mine").unwrap());
    fs::write(path("src/left.cu.orig"), "mine too").unwrap();
    let outcome = expect_exit(0, pair.build().args(["--only", "left"]));
    outcome.assert_stderr_has(&["libpair.so.orig", "left.cu.orig.orig"]);
    for file in ["lib/libpair.so.orig", "src/left.cu.orig.orig", "src/right.cu"] {
        assert_eq!(fs::read(path(file)).unwrap(), b"mine", "{file}");
    }
    assert_eq!(fs::read(path("src/left.cu.orig")).unwrap(), b"mine too");
}

/// Runs `build` with a small disk on `folder`, which starts with the folder's files and has `spare`
/// KiB more. What is on it afterwards is copied to `after`.
fn on_small_disk(build: &Command, folder: &Path, spare: u32, after: &Path) -> Command {
    const SCRIPT: &str = r#"set -e; folder=$1 spare=$2 after=$3; shift 3
        rm -rf "$after"; cp -a "$folder" "$after"
        mount -t tmpfs -o size=$(($(du -sk "$after" | cut -f1) + 4096))k small "$folder"
        cp -a "$after/." "$folder"; rm -r "$after"
        cat /dev/zero > "$folder/filler" 2> /dev/null || truncate -s -"$spare"K "$folder/filler"
        "$@" && status=0 || status=$?
        rm "$folder/filler"; cp -a "$folder" "$after"; exit $status"#;
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c", SCRIPT, "sh"]).arg(folder);
    command.arg(spare.to_string()).arg(after).arg(build.get_program()).args(build.get_args());
    for (name, value) in build.get_envs() {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    command
}

#[test]
#[ignore = "mounts a small disk, which needs user namespaces"]
fn a_full_disk_harms_nothing() {
    let pair = Pair::built();
    let (before, after) = (snapshot(&pair.0.out), pair.0.path("after"));
    pair.set(2);
    for spare in [0, 100] {
        let outcome = expect_exit(1, &mut on_small_disk(&pair.build(), &pair.0.out, spare, &after));
        outcome.assert_stderr_has(&["cannot write", "No space left"]);
        assert!(snapshot(&after) == before);
    }

    pair.set(3);
    let temporary = tempfile::tempdir_in("/tmp").unwrap();
    for spare in [0, 400, 2000, 3000] {
        let mut build = on_small_disk(&pair.build(), temporary.path(), spare, &after);
        let outcome = expect_exit(1, build.env("TMPDIR", temporary.path()));
        outcome.assert_stderr_has(&["No space left"]);
        assert!(snapshot(&pair.0.out) == before && snapshot(&after).is_empty());
    }

    let outcome = expect_exit(0, &mut on_small_disk(&pair.build(), &pair.0.cache(), 0, &after));
    outcome.assert_stderr_has(&["the next build will compile again", "No space left"]);
    assert!(snapshot(&after).keys().eq(snapshot(&pair.0.cache()).keys()));
    let library = pair.libraries();
    assert_eq!(pair.counts(&mut pair.build()), [1, 1]);
    assert!(pair.libraries() == library);
}
