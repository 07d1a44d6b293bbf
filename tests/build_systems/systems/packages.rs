//! A built library's CMake package and pkg-config files.

use std::fs;
use std::os::unix::fs::symlink;

use test_support::{expect_exit, snapshot, toolchain};

use crate::probe::{FOLDER, Workspace};

const CONSUMER: &str = "find_package(probe REQUIRED COMPONENTS static shared)
find_package(probe REQUIRED)
foreach(kind static shared)
  add_executable(${kind} ../main.${suffix})
  target_link_libraries(${kind} probe::${kind})
endforeach()";

/// Links the package under `prefix` in each way, and runs the programs.
fn assert_is_usable(workspace: &Workspace, prefix: &str, language: &str) {
    let suffix = if language == "C" { "c" } else { "cpp" };
    workspace.write_project("user", language, &format!("set(suffix {suffix})\n{CONSUMER}"));
    expect_exit(0, &mut workspace.configure("user", "Ninja", workspace.path(prefix)));
    workspace.build("user");
    for (program, is_shared) in [("user/build/static", false), ("user/build/shared", true)] {
        workspace.assert_prints(program, 11);
        assert_eq!(workspace.loads(program, "libprobe.so"), is_shared);
    }

    let lib = workspace.path(prefix).join("lib");
    let link = |query: &[&str]| {
        let mut pkg_config = workspace.command("pkg-config");
        pkg_config.env("PKG_CONFIG_PATH", lib.join("pkgconfig")).args(["--cflags", "--libs"]);
        // It puts a backslash before each byte of a character beyond ASCII.
        let flags = pkg_config.args(query).output().unwrap().stdout;
        let flags = shlex::bytes::split(&flags).unwrap().into_iter();
        let mut cc = workspace.command("cc");
        cc.args(["main.c", "-o", "linked"]).args(flags.map(|it| String::from_utf8(it).unwrap()));
        for folder in [&lib, &toolchain().lib] {
            cc.args(["-Xlinker", "-rpath", "-Xlinker"]).arg(folder);
        }
        expect_exit(0, &mut cc);
        workspace.assert_prints("linked", 11);
        workspace.loads("linked", "libprobe.so")
    };
    assert!(link(&["probe"]));
    assert!(!link(&["probe-static"]));
    fs::remove_file(lib.join("libprobe.so")).unwrap();
    assert!(!link(&["--static", "probe"]));
}

#[test]
#[ignore = "needs CMake, Ninja and pkg-config"]
fn an_output_folder_is_a_package_wherever_it_is_moved() {
    let workspace = Workspace::new(FOLDER);
    workspace.write("probe.yaml", workspace.read("probe.yaml") + "cudart: shared\n");
    expect_exit(0, &mut workspace.kernsmith(&["build", "probe.yaml", "-o", "out"]));
    fs::rename(workspace.path("out"), workspace.path("moved")).unwrap();
    assert_is_usable(&workspace, "moved", "CXX");
    assert!(workspace.loads("user/build/static", "libcudart.so"));

    let mut configure = workspace.configure("user", "Ninja", workspace.path("moved"));
    expect_exit(1, &mut configure).assert_stderr_has(&["libprobe.so", "missing"]);
}

#[test]
#[ignore = "needs CMake, Ninja and pkg-config"]
fn an_installed_package_outlives_its_build_and_its_place() {
    let workspace = Workspace::new(FOLDER);
    let body = "find_package(Kernsmith REQUIRED)
        set(CMAKE_INSTALL_INCLUDEDIR include/deeper)
        kernsmith_add_library(probe SPEC probe.yaml)
        kernsmith_install(probe)";
    workspace.write_project(".", "NONE", body);
    expect_exit(0, &mut workspace.configure(".", "Ninja", workspace.kernsmith_prefix()));
    workspace.build(".");
    expect_exit(0, &mut workspace.cmake(&["--install", "build", "--prefix", "installed"]));
    fs::remove_dir_all(workspace.path("build")).unwrap();
    for (path, (bytes, _)) in snapshot(&workspace.path("installed")) {
        assert!(!String::from_utf8_lossy(&bytes).contains("größe"), "{path:?} names its source");
    }
    fs::rename(workspace.path("installed"), workspace.path("moved")).unwrap();

    // A toolkit of another major version is passed over, and one of the same is preferred.
    workspace.write("other/include/cuda_runtime_api.h", "#define CUDART_VERSION 11080\n");
    workspace.write("other/lib/libcudart_static.a", "");
    symlink(toolchain().include.parent().unwrap(), workspace.path("same")).unwrap();
    let body = "find_package(probe REQUIRED)
        get_target_property(folder probe::cudart INTERFACE_INCLUDE_DIRECTORIES)
        message(\"${folder}\")";
    workspace.write_project("asks", "NONE", body);
    for (root, is_taken) in [("other", false), ("same", true)] {
        let mut configure = workspace.configure("asks", "Ninja", workspace.path("moved"));
        let said = expect_exit(0, configure.env("CUDAToolkit_ROOT", workspace.path(root))).stderr;
        assert_eq!(said.contains(&format!("{FOLDER}/{root}/")), is_taken, "{said}");
    }
    assert_is_usable(&workspace, "moved", "C");
}
