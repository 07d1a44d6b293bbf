//! An object is reused exactly while the search for its headers would end as it did.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use test_support::{Project, expect_exit, kernsmith, use_cache};

const SPEC: &str = r#"
name: seek
archs: [sm_80]
include_dirs: [first, second]
kernels:
  mark:
    include: mark.h
    text: |
      #if __has_include("from_text.h")
      #endif
      extern "C" const char* mark() {{ return "MARK_" VALUE; }}
    flags: [-isystem=SYSTEM/absent, -isystem=SYSTEM/current]
"#;

const MARK: &str = r#"
#include <version.h>
#include "../shared/up.h"
#include <deep/er/hidden.h>
#define PASTE(a, b) a##b
#define QUOTE(name) #name
#define HAS(name) PASTE(__has_, include)(QUOTE(name.h))
#if HAS(pasted) + HAS(sub/folder) + HAS(../shared/beside) + HAS(dangling) + HAS(present)
#endif
#if __has_include("SYSTEM/absolute.h")
#endif
#if !defined(__CUDA_ARCH__) && HAS(host_only)
#define VALUE "host"
#else
#define VALUE VERSION
#endif
"#;

const VERSION: &str = r#"
#if __has_include_next(<next.h>)
#define VERSION "next"
#else
#define VERSION "NUMBER"
#endif
"#;

struct Seeker {
    project: Project,
    /// Flags take no awkward path.
    system: tempfile::TempDir,
}

impl Seeker {
    fn new() -> Seeker {
        let system = tempfile::tempdir_in("/tmp").unwrap();
        let placed = |text: &str| text.replace("SYSTEM", system.path().to_str().unwrap());
        let project = Project::new(&placed(SPEC));
        project.write("second/mark.h", &placed(MARK));
        for file in ["first/present.h", "second/deep/er/hidden.h", "shared/up.h"] {
            project.write(file, "");
        }
        symlink("../target.h", project.path("first/dangling.h")).unwrap();
        for version in ["1", "2"] {
            let text = VERSION.replace("NUMBER", version);
            fs::create_dir(system.path().join(version)).unwrap();
            fs::write(system.path().join(version).join("version.h"), text).unwrap();
        }
        symlink("1", system.path().join("current")).unwrap();
        Seeker { project, system }
    }

    fn build(&self) -> Command {
        let mut build = self.project.command("build");
        build.env("CPLUS_INCLUDE_PATH", self.system.path().join("last"));
        build
    }

    /// A compiler that runs `script` and then the real one.
    fn wrapper(&self, script: &str) -> PathBuf {
        let wrapper = self.system.path().join("c++");
        fs::write(&wrapper, format!("#!/bin/sh\n{script}\nexec c++ \"$@\"\n")).unwrap();
        fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755)).unwrap();
        wrapper
    }

    fn retarget(&self) {
        let current = self.system.path().join("current");
        fs::remove_file(&current).and_then(|()| symlink("2", &current)).unwrap();
    }

    #[track_caller]
    fn assert_builds(&self, build: &mut Command, mark: &str) {
        expect_exit(0, build);
        let library = fs::read(self.project.out.join("lib/libseek.a")).unwrap();
        assert!(String::from_utf8_lossy(&library).contains(&format!("MARK_{mark}")), "{mark}");
    }
}

#[test]
fn every_place_where_the_preprocessor_looked_counts() {
    let seeker = Seeker::new();
    let (project, system) = (&seeker.project, seeker.system.path());
    let log = system.join("log");
    let wrapper = seeker.wrapper(&format!("echo \"$@\" >> {}", log.display()));
    let build = || {
        let mut build = seeker.build();
        build.env("NVCC_CCBIN", &wrapper);
        build
    };
    let assert_is_reused = || {
        fs::write(&log, "").unwrap();
        seeker.assert_builds(&mut build(), "1");
        let calls = fs::read_to_string(&log).unwrap();
        assert!(!calls.contains("-E "), "the preprocessor ran:\n{calls}");
    };
    // This launcher fails whatever it is given.
    let assert_is_stale = |file: &Path| {
        let output = build().args(["--launcher", "false"]).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains("false failed"), "{file:?}");
    };
    seeker.assert_builds(&mut build(), "1");
    project.write("first/unrelated/file.h", "");
    assert_is_reused();

    let own = ["from_text.h", "pasted.h", "first/sub/folder.h", "shared/beside.h", "target.h"];
    let own = own.into_iter().chain(["first/deep/er/hidden.h"]).map(|file| project.path(file));
    let others = ["absolute.h", "absent/version.h", "last/next.h"].map(|file| system.join(file));
    for file in own.chain(others) {
        let new = file.ancestors().take_while(|step| !step.exists()).last().unwrap();
        fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(&file, "")).unwrap();
        assert_is_stale(&file);
        fs::remove_file(new).or_else(|_| fs::remove_dir_all(new)).unwrap();
        assert_is_reused();
    }
    let present = project.path("first/present.h");
    fs::remove_file(&present).unwrap();
    assert_is_stale(&present);
    fs::write(present, "").unwrap();

    seeker.retarget();
    seeker.assert_builds(&mut build(), "2");
}

#[test]
fn a_folder_that_was_skipped_as_a_duplicate_may_become_another() {
    let seeker = Seeker::new();
    let last = seeker.system.path().join("last");
    symlink("1", &last).unwrap();
    seeker.assert_builds(&mut seeker.build(), "1");
    fs::remove_file(&last).and_then(|()| fs::create_dir(&last)).unwrap();
    fs::write(last.join("next.h"), "").unwrap();
    seeker.assert_builds(&mut seeker.build(), "next");
}

#[test]
fn a_compiler_that_cannot_be_traced_preprocesses_again() {
    let seeker = Seeker::new();
    let mut build = seeker.build();
    build.env("NVCC_CCBIN", seeker.wrapper("unset LD_PRELOAD")).arg("--json");
    seeker.assert_builds(&mut build, "1");
    assert!(!expect_exit(0, &mut build).stderr.contains("compiled"));
    seeker.project.write("host_only.h", "");
    seeker.assert_builds(&mut build, "host");
}

#[test]
fn a_depfile_names_the_searched_folders_and_the_linked_libraries() {
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    let home = folder.path().canonicalize().unwrap();
    let spec = format!(
        "name: linked\narchs: [sm_80]\ninclude_dirs: [own]\nkernels:\n  \
         k: {{include: k.h, text: 'int f();', flags: [-L{}, -lscript, '-l:libexact.a']}}",
        home.display()
    );
    let empty = "!<arch>\n";
    fs::create_dir(home.join("own")).unwrap();
    for (name, text) in [
        ("spec.yaml", spec.as_str()),
        ("k.h", ""),
        ("libscript.so", "INPUT(-lbehind)"),
        ("libbehind.a", empty),
        ("libexact.a", empty),
    ] {
        fs::write(home.join(name), text).unwrap();
    }
    for _compiled_then_cached in 0..2 {
        let mut build = kernsmith();
        use_cache(build.current_dir(&home), &home.join("cache"));
        expect_exit(0, build.args(["build", "spec.yaml", "-o", "out", "--depfile", "out/rule.d"]));
        let rule = fs::read_to_string(home.join("out/rule.d")).unwrap();
        let names = |path: &Path| rule.contains(&format!("\n{}: \n", path.display()));
        for name in ["libscript.so", "libbehind.a", "libexact.a", "own"] {
            assert!(names(&home.join(name)), "no {name} in {rule}");
        }
        assert!(!names(&home) && !rule.contains(".again"), "{rule}");
    }
}

#[test]
fn make_notices_a_header_that_was_sought_in_vain() {
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    let write = |name: &str, text: &str| {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
    };
    write(
        "spec/spec.yaml",
        "name: seeker\narchs: [sm_80]\nkernels: {k: {include: k.h, text: 'int f();'}}",
    );
    write("spec/k.h", "#if __has_include(\"beside.h\") || __has_include(<later.h>)\n#endif\n");
    write("elsewhere/other", "");
    let is_up_to_date = || {
        let rule = fs::read_to_string(folder.path().join("spec/rule.d")).unwrap();
        let time = |path: &str| fs::metadata(folder.path().join(path))?.modified();
        let mut inputs = rule.lines().filter_map(|line| line.strip_suffix(": "));
        inputs.all(|input| time(input).is_ok_and(|it| it <= time("spec/rule.d").unwrap()))
    };
    for header in ["spec/beside.h", "elsewhere/new/later.h"] {
        let mut build = kernsmith();
        use_cache(build.current_dir(&folder), &folder.path().join("cache"));
        build.args(["build", "spec/spec.yaml", "-Ielsewhere/new", "-o", "spec/out"]);
        expect_exit(0, build.args(["--depfile", "spec/rule.d"]));
        assert!(is_up_to_date(), "before {header}");
        // The file system's clock is coarser than the one that dates the rule.
        std::thread::sleep(std::time::Duration::from_millis(20));
        write(header, "");
        assert!(!is_up_to_date(), "after {header}");
    }
}
