//! One sccache between clean checkouts.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use test_support::{AWKWARD_NAME, Outcome, Project, expect_exit, toolchain};

use crate::checkout::{
    FAMILY, FILL, SPEC, build, checkout, libraries, library_holds, mark_host_code,
};
use crate::server::Sccache;

/// What the user reads, but for the progress, whose order varies, and the checkout's own path.
fn messages(project: &Project, outcome: &Outcome) -> String {
    let lines = outcome.stderr.lines().filter(|line| !line.contains("] compiled "));
    lines.collect::<Vec<_>>().join("\n").replace(project.path("").to_str().unwrap(), "")
}

#[test]
#[ignore = "needs sccache; see docs/sccache.md"]
fn a_second_checkout_only_hits() {
    let sccache = Sccache::new("");
    let [plain, first, second] = [(); 3].map(|()| checkout(&format!("{SPEC}{FAMILY}")));
    let expected = messages(&plain, &expect_exit(0, &mut build(&plain)));
    assert!(expected.contains("cuda/fill.cuh(13): warning"), "{expected}");

    expect_exit(0, &mut sccache.build(&first));
    let cold = sccache.statistics();
    cold.assert_all_was_cacheable();
    assert!(cold.hits() == 0 && cold.total("/cache_misses/counts/CUBIN") >= 2, "{}", cold.0);
    assert!(libraries(&first) == libraries(&plain), "sccache changes the libraries");
    drop(first);

    let outcome = expect_exit(0, &mut sccache.build(&second));
    let warm = sccache.statistics();
    warm.assert_all_was_cacheable();
    assert_eq!((warm.hits(), warm.misses()), (cold.misses(), 0), "{}", warm.0);
    assert!(libraries(&second) == libraries(&plain), "a hit changes the libraries");
    assert_eq!(messages(&second, &outcome), expected);
    println!("{} sources, {} hits", warm.total("/compile_requests"), warm.hits());

    // Only a right list of headers, from the hit, sends this unit and no other to sccache.
    mark_host_code(&second, "second mark");
    expect_exit(0, &mut sccache.build(&second));
    assert_eq!(sccache.statistics().total("/compile_requests"), 1);
    assert!(library_holds(&second, "second mark") && !library_holds(&second, "first mark"));
}

#[test]
#[ignore = "needs sccache; see docs/sccache.md"]
fn whatever_changes_the_object_misses() {
    let sccache = Sccache::new("");
    let [plain, launched] = [(); 2].map(|()| checkout(SPEC));
    let mut seen = Vec::new();
    let mut assert_is_new_and_right = |change: &str, edit: &dyn Fn(&Project), variable: &str| {
        for (project, mut command) in
            [(&plain, build(&plain)), (&launched, sccache.build(&launched))]
        {
            edit(project);
            expect_exit(0, command.env("NVCC_APPEND_FLAGS", variable));
        }
        sccache.statistics().assert_all_was_cacheable();
        let expected = libraries(&plain);
        assert!(libraries(&launched) == expected, "wrong libraries after {change}");
        assert!(!seen.contains(&expected), "{change} changes nothing");
        seen.push(expected);
    };
    assert_is_new_and_right("the start", &|_| {}, "");
    let value = "#ifndef VALUE\n#define VALUE 2\n#endif\n";
    assert_is_new_and_right("a header", &|it| it.write("cuda/nested/value.h", value), "");
    assert_is_new_and_right("host code", &|it| mark_host_code(it, "second mark"), "");
    let four = tempfile::NamedTempFile::new().unwrap();
    fs::write(&four, "#define VALUE 4\n").unwrap();
    for line in [
        "defines: {VALUE: 3}",
        "flags: [-Xptxas=-O0]",
        "flags: [-Xcicc=-O0]",
        "flags: [-Xcompiler=-fstack-protector-all]",
        "flags: [--compress-mode=none]",
        &format!("flags: [--pre-include={}]", four.path().display()),
        "archs: [sm_86, sm_90]",
    ] {
        let edit = |project: &Project| {
            let spec = SPEC.replace("[sm_80]", "[sm_80, sm_86, sm_90]");
            let spec = if line.starts_with("archs") { &spec } else { SPEC };
            project.write("spec.yaml", &format!("{spec}    {line}\n"));
        };
        assert_is_new_and_right(line, &edit, "");
    }
    let quoted = |project: &Project| {
        project.write("spec.yaml", SPEC);
        project.write("cuda/nested/value.h", "#define VALUE sizeof(TEXT)\n");
    };
    assert_is_new_and_right("a variable", &quoted, r#"-DTEXT="a longer text""#);
}

const RAW: &str = "
name: far
archs: [sm_80]
kernels:
  raw:
    text: 'namespace {{ __device__ int n; }} template <int> const char* place() {{ return __FILE__; }}
      template const char* place<1>();'
    declare: template <int> const char* place();
";

#[test]
#[ignore = "needs sccache; see docs/sccache.md"]
fn raw_text_has_the_same_symbols_and_file_name() {
    let sccache = Sccache::new("");
    let [plain, first, second] = [(); 3].map(|()| checkout(RAW));
    expect_exit(0, &mut build(&plain));
    expect_exit(0, &mut sccache.build(&first));
    sccache.statistics();
    expect_exit(0, &mut sccache.build(&second));
    assert_eq!(sccache.statistics().misses(), 0);
    assert!(libraries(&second) == libraries(&plain));
}

#[test]
#[ignore = "needs sccache; see docs/sccache.md"]
fn errors_read_as_they_do_with_no_launcher() {
    let sccache = Sccache::new("");
    let project = checkout(SPEC);
    for (fault, parts) in [
        ("static_assert(N != 2, \"not two\");", ["instance: fill<2>", "not two"]),
        ("if (N == 2) asm(\"nonsense;\");", ["instance: fill<2>", "nonsense"]),
        ("#include \"absent.h\"", ["kernel: fill", "absent.h: No such file"]),
    ] {
        project.write("cuda/fill.cuh", &FILL.replace("int never_used;", fault));
        let [plain, launched] = [build(&project), sccache.build(&project)]
            .map(|mut command| expect_exit(1, &mut command));
        launched.assert_stderr_has(&parts);
        let blame = |outcome| {
            let text = messages(&project, outcome);
            let report = text.lines().skip_while(|line| !line.starts_with("error: "));
            report.collect::<Vec<_>>().join("\n").split_once("cannot compile").unwrap().0.to_owned()
        };
        assert_eq!(blame(&launched), blame(&plain));
        for noise in ["/dev/null", "./src/", "<command-line>"] {
            assert!(!launched.stderr.contains(noise), "{}", launched.stderr);
        }
    }
}

#[test]
#[ignore = "needs sccache; see docs/sccache.md"]
fn host_debug_info_follows_a_moved_line() {
    let sccache = Sccache::new("");
    let project = checkout(&format!("{SPEC}    flags: [-g]\n"));
    for line in [1, 71] {
        let function = "__attribute__((used)) static int moved() { return 1; }\n";
        project.write("cuda/nested/host.h", &format!("{}{function}", "\n".repeat(line - 1)));
        expect_exit(0, &mut sccache.build(&project));
        let mut nm = Command::new("nm");
        let symbols = expect_exit(0, nm.arg("-l").arg(project.out.join("lib/libfar.a"))).stdout;
        assert!(symbols.contains(&format!("host.h:{line}\n")), "{symbols}");
    }
}

#[test]
#[ignore = "needs sccache; see docs/sccache.md"]
fn compilers_on_awkward_paths_serve_a_second_build() {
    // It takes the links to them.
    let temporary = tempfile::tempdir().unwrap();
    let sccache = Sccache::new("");
    let (toolkit, host) = (temporary.path().join(AWKWARD_NAME), temporary.path().join("g cc/bin"));
    let nvcc = toolchain().nvcc;
    let bin = nvcc.parent().unwrap();
    fs::create_dir_all(toolkit.join("bin")).unwrap();
    fs::copy(&nvcc, toolkit.join("bin/nvcc")).unwrap();
    for (from, to) in [(bin, toolkit.join("bin")), (bin.parent().unwrap(), toolkit.clone())] {
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            if !to.join(entry.file_name()).exists() {
                symlink(entry.path(), to.join(entry.file_name())).unwrap();
            }
        }
    }
    fs::create_dir_all(&host).unwrap();
    let gxx = expect_exit(0, Command::new("sh").args(["-c", "command -v g++"])).stdout;
    symlink(gxx.trim_end(), host.join("g++")).unwrap();

    let [cold, warm] = [(); 2].map(|()| {
        let project = checkout(SPEC);
        let mut command = sccache.build(&project);
        command.arg("--nvcc").arg(&toolkit).env("NVCC_CCBIN", &host);
        expect_exit(0, command.env("TMPDIR", temporary.path()));
        sccache.statistics()
    });
    assert!(warm.hits() > 0);
    assert_eq!((warm.hits(), warm.misses()), (cold.misses(), 0));
}
