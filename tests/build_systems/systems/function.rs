//! `kernsmith_add_library`

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};
use test_support::{expect_exit, toolchain};

use crate::probe::{FOLDER, Workspace};

const LIBRARY: &str = "find_package(Kernsmith 0.1 REQUIRED)
kernsmith_add_library(kernels SPEC probe.yaml)
";

fn follows_its_inputs(generator: &str) {
    let workspace = Workspace::new(FOLDER);
    workspace.write_project(".", "C", &format!("{LIBRARY}add_subdirectory(app)"));
    let programs = "add_executable(fixed ../main.c)
        target_link_libraries(fixed kernels)
        add_executable(loading ../main.c)
        target_link_libraries(loading kernels::shared)";
    workspace.write("app/CMakeLists.txt", programs);
    expect_exit(0, &mut workspace.configure(".", generator, workspace.kernsmith_prefix()));
    // Whether Kernsmith ran, and whether a program was linked.
    let build = || {
        let log = workspace.build(".").stdout;
        ["Building the CUDA kernels", "Linking"].map(|step| log.contains(step))
    };
    let assert_settles_on = |number| {
        assert_eq!(build(), [false, false]);
        workspace.assert_prints("build/app/fixed", number);
        workspace.assert_prints("build/app/loading", number);
    };
    assert_eq!(build(), [true, true]);
    assert_settles_on(11);
    assert!(!workspace.loads("build/app/fixed", "libprobe.so"));
    assert!(workspace.loads("build/app/loading", "libprobe.so"));

    for unchanged in ["probe.yaml", "rows.csv", "cuda/nested/base.h"] {
        workspace.write(unchanged, workspace.read(unchanged));
        assert_eq!(build(), [true, false], "{unchanged}");
        assert_settles_on(11);
    }

    fs::remove_file(workspace.path("build/kernels.kernsmith/probe/lib/libprobe.a")).unwrap();
    assert_eq!(build(), [true, true]);
    assert_settles_on(11);

    workspace.write("cuda/nested/base.h", "#error spoilt");
    assert!(!workspace.cmake(&["--build", "build"]).output().unwrap().status.success());

    fs::remove_file(workspace.path("cuda/nested/base.h")).unwrap();
    workspace.write("cuda/outer.h", "#define BASE 20");
    assert_eq!(build(), [true, true]);
    assert_settles_on(21);
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn ninja_rebuilds_when_an_input_changes_and_only_then() {
    follows_its_inputs("Ninja");
}

#[test]
#[ignore = "needs CMake and make"]
fn make_rebuilds_when_an_input_changes_and_only_then() {
    follows_its_inputs("Unix Makefiles");
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn the_directorys_definitions_and_include_folders_reach_the_kernels() {
    let workspace = Workspace::new(FOLDER);
    workspace.write("cuda/outer.h", "#include <found.h>");
    let base = "#if defined(NDEBUG) && !defined(FOR_DEBUG) && !_GLIBCXX_USE_CXX11_ABI\n\
                #define BASE (EARLY + LATE + OPTION + sizeof(TEXT))\n#endif\n";
    workspace.write("more headers/found.h", base);
    let body = format!(
        r#"set(CMAKE_BUILD_TYPE Release)
        add_compile_definitions($<$<COMPILE_LANGUAGE:CXX>:EARLY=${{EARLY}}> $<$<CONFIG:Debug>:FOR_DEBUG>)
        {LIBRARY}
        add_definitions(-DLATE=20 -D_GLIBCXX_USE_CXX11_ABI=0)
        add_compile_definitions([[TEXT="a, `b`>"]])
        add_compile_options(-Wall "SHELL:-D OPTION=30")
        include_directories("more headers")
        add_executable(app main.cpp)
        target_link_libraries(app kernels)"#
    );
    workspace.write_project(".", "CXX", &body);
    for early in [100, 101] {
        let mut configure = workspace.configure(".", "Ninja", workspace.kernsmith_prefix());
        expect_exit(0, configure.arg(format!("-DEARLY={early}")));
        workspace.build(".");
        workspace.assert_prints("build/app", early + 20 + 30 + 8 + 1);
    }
    assert!(!workspace.build(".").stdout.contains("Building the CUDA kernels"));
}

/// Builds nothing, and records what `kernsmith build` would have been given.
const RECORDER: &str = r#"#!/bin/sh
[ "$1" = build ] || exec "$REAL" "$@"
printf '%s\n' "$@" "host=$NVCC_CCBIN" > "$RECORD"
jobs=${MAKEFLAGS##*--jobserver-auth=}
case $jobs in fifo:*) jobs=${jobs#fifo:} ;; *) jobs=/dev/fd/${jobs%%,*} ;; esac
[ -p "${jobs%% *}" ] && echo jobserver >> "$RECORD"
exit 0
"#;

#[test]
#[ignore = "needs CMake and make"]
fn the_projects_settings_reach_the_build() {
    let workspace = Workspace::new(FOLDER);
    workspace.write("recorder", RECORDER);
    fs::set_permissions(workspace.path("recorder"), Permissions::from_mode(0o755)).unwrap();
    symlink(toolchain().nvcc, workspace.path("nvcc")).unwrap();
    let record = |before: &str, arguments: &str| {
        let body = format!(
            "set(Kernsmith_EXECUTABLE \"${{CMAKE_SOURCE_DIR}}/recorder\")
             find_package(Kernsmith REQUIRED)
             {before}
             kernsmith_add_library(kernels SPEC probe.yaml {arguments})"
        );
        workspace.write_project(".", "NONE", &body);
        let configure = workspace.configure(".", "Unix Makefiles", workspace.kernsmith_prefix());
        for mut command in [configure, workspace.cmake(&["--build", "build", "-j", "2"])] {
            command.env("REAL", env!("CARGO_BIN_EXE_kernsmith")).env_remove("NVCC_CCBIN");
            expect_exit(0, command.env("RECORD", workspace.path("record")));
        }
        workspace.read("record").lines().map(str::to_owned).collect::<Vec<_>>()
    };
    let archs = |lines: Vec<String>| -> Vec<String> {
        lines.iter().filter_map(|line| Some(line.strip_prefix("--arch=")?.to_owned())).collect()
    };

    let settings = r#"set(CMAKE_CUDA_ARCHITECTURES 80-real 90a 100-virtual)
        set(CMAKE_CUDA_COMPILER "${CMAKE_SOURCE_DIR}/nvcc")
        set(CMAKE_CUDA_HOST_COMPILER "/my g++")
        set(CMAKE_CUDA_COMPILER_LAUNCHER env "A=it's $HOME")"#;
    let lines = record(settings, "SET wide=true ONLY number/* SKIP *n=2 *n=100");
    let nvcc = format!("--nvcc={}", toolchain().nvcc.display());
    let options = ["--set=wide=true", "--only=number/*", "--skip=*n=2", "--skip=*n=100", &nvcc];
    for expected in options.into_iter().chain(["host=/my g++", "jobserver"]) {
        assert!(lines.iter().any(|line| line == expected), "no {expected} in {lines:?}");
    }
    let launcher = lines.iter().find_map(|line| line.strip_prefix("--launcher=")).unwrap();
    assert_eq!(shlex::split(launcher).unwrap(), ["env", "A=it's $HOME"]);
    assert_eq!(archs(lines), ["80-real", "90a+PTX", "100-virtual"]);
    assert_eq!(archs(record(settings, "ARCHS sm_86 sm_89")), ["sm_86", "sm_89"]);

    // What enabling the CUDA language leaves when the user chose nothing.
    let default = r#"set(CMAKE_CUDA_COMPILER_LOADED 1)
        set(CMAKE_CUDA_ARCHITECTURES 75 CACHE STRING "CUDA architectures")"#;
    assert_eq!(archs(record(default, "")), [""; 0]);
    assert_eq!(
        archs(record(&format!("{default}\nset(CMAKE_CUDA_ARCHITECTURES 75)"), "")),
        ["75+PTX"]
    );
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn mistakes_stop_the_configuration_and_name_their_cause() {
    let workspace = Workspace::new(FOLDER);
    workspace.write("bad.yaml", "name: bad\nkernel: {}\n");
    for (call, cause) in [
        ("kernsmith_add_library(k)", "give the spec"),
        ("kernsmith_add_library(k probe.yaml)", "unknown arguments: probe.yaml"),
        ("kernsmith_add_library(k STATIC SHARED SPEC probe.yaml)", "not both"),
        ("kernsmith_add_library(k SPEC bad.yaml)", "bad.yaml:2"),
        ("kernsmith_add_library(k SPEC probe.yaml ARCHS sm_1)", "unknown architecture"),
        ("kernsmith_add_library(k SPEC \"a;b.yaml\")", "cannot pass on"),
        ("kernsmith_add_library(k SPEC probe.yaml ONLY \"$(date)\")", "cannot pass on"),
        ("set(CMAKE_CUDA_COMPILER /no/nvcc)\nkernsmith_add_library(k SPEC probe.yaml)", "/no/nvcc"),
        ("kernsmith_install(k)", "first"),
        ("find_package(Kernsmith 999 REQUIRED)", "999"),
    ] {
        workspace.write_project(".", "NONE", &format!("find_package(Kernsmith REQUIRED)\n{call}"));
        let mut configure = workspace.configure(".", "Ninja", workspace.kernsmith_prefix());
        let message = expect_exit(1, &mut configure).stderr;
        let message = message.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(message.contains(cause), "{call}: {message}");
    }
}

#[test]
#[ignore = "needs CMake and Ninja"]
fn the_example_builds_with_a_program_that_cargo_installed() {
    let workspace = Workspace::copy_of("examples/cmake", FOLDER);
    let (bin, program) = (workspace.path(".cargo/bin"), workspace.path(".cargo/bin/kernsmith"));
    fs::create_dir_all(&bin).unwrap();
    fs::hard_link(env!("CARGO_BIN_EXE_kernsmith"), &program).unwrap();
    expect_exit(0, workspace.command(&program).args(["cmake", "install"]));

    let mut configure = workspace.cmake(&["-G", "Ninja", "-B", "build", "-DBUILD_SHARED_LIBS=ON"]);
    let path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());
    expect_exit(0, configure.env("PATH", path));
    workspace.build(".");
    assert!(workspace.loads("build/gate", "libgates.so"));
    expect_exit(1, &mut workspace.command(workspace.path("build/gate")))
        .assert_stderr_has(&["CUDA: "]);
    let manifest = workspace.read("build/gates.kernsmith/gates/manifest.json");
    assert_eq!(
        serde_json::from_str::<Value>(&manifest).unwrap()["archs"],
        json!(["sm_80", "compute_80"])
    );
}
