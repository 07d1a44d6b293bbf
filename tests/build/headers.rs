//! How the user's headers are found and compiled.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use test_support::{AWKWARD_NAME, Project, expect_exit, toolchain};

use crate::tools::{link, toolkit_in, without_gpu};

const SPEC: &str = "
name: found
archs: [sm_80]
include_dirs: [first, second/deep]
kernels:
  probe:
    include: probe.cuh
    global: probe<{n}>
    matrix: {n: [1]}
    args: {out: 'mut i32[1]'}
    launch: {grid: 1, block: 1}
    flags: [-std=c++20, -O2]
    unit: probe
";

const PROBE: &str = r#"
#include <cassert>
#include "../above.h"
#include "at_home.h"
#include "in_both.h"
#if __has_include(<at_home.h>)
#error "the spec's folder is only for quoted includes"
#endif
static_assert(__cplusplus == 202002L);

inline int never_called(int x) {
  try {
    throw x;
  } catch (int caught) {
    return caught;
  }
}

namespace {
__device__ int calls;
}

template <int N>
__global__ void probe(int* out) {
  assert(out != nullptr);  // Holds this file's path.
  *out = N + ABOVE + AT_HOME + IN_BOTH + calls++;
}
"#;

fn project() -> Project {
    let project = Project::new(SPEC);
    project.write("first/unrelated.h", "");
    project.write("second/deep/probe.cuh", PROBE);
    project.write("second/above.h", "#define ABOVE 1");
    project.write("at_home.h", "#define AT_HOME 1");
    project.write("first/in_both.h", "#define IN_BOTH 1");
    project.write("in_both.h", "#error `include_dirs` come first");
    project
}

#[test]
fn headers_in_any_folder_give_the_same_library() {
    let (project, elsewhere) = (project(), project());
    let stderr = expect_exit(0, &mut project.command("build")).stderr;
    assert!(stderr.lines().all(|line| line.contains("] compiled src/")), "{stderr}");
    expect_exit(0, &mut elsewhere.command("build"));
    for library in ["lib/libfound.a", "lib/libfound.so"] {
        let [one, other] = [&project, &elsewhere].map(|it| fs::read(it.out.join(library)).unwrap());
        assert!(one == other, "{library} depends on its folder");
    }
    a_c_program_needs_no_cxx_runtime(&project);
    changes_to_what_is_found_are_noticed(&project);
}

fn a_c_program_needs_no_cxx_runtime(project: &Project) {
    let folder = project.folder.path();
    let (caller, library) = (folder.join("caller.c"), folder.join("libfound.a"));
    fs::copy(project.out.join("lib/libfound.a"), &library).unwrap();
    fs::write(&caller, "int found_prepare(void); int main(void) { return found_prepare(); }")
        .unwrap();
    let cuda_error = 6;
    expect_exit(cuda_error, &mut without_gpu(&link("cc", folder, &[caller, library], false)));
}

fn changes_to_what_is_found_are_noticed(project: &Project) {
    // This launcher fails whatever it is given, so success means that nothing was compiled.
    let build =
        |status| expect_exit(status, project.command("build").args(["--launcher", "false"]));
    project.write("second/above.h", "#define ABOVE 2");
    build(1);
    project.write("second/above.h", "#define ABOVE 1");
    build(0);

    project.write("first/probe.cuh", "// Hides the other.");
    build(1);
    fs::remove_file(project.path("first/probe.cuh")).unwrap();
    build(0);

    project.write("spec.yaml", &SPEC.replace("[first, second/deep]", "[second/deep, first]"));
    build(1);
}

const CUTLASS_SPEC: &str = "
name: tiled
archs: [sm_80]
include_dirs: [own/include]
kernels:
  tile:
    include: tile.cuh
    requires: [cutlass]
    global: tile<{n}>
    matrix: {n: [1]}
    unit: tile
";

/// A call to a host's `constexpr` function needs `--expt-relaxed-constexpr`.
const TILE: &str = "
#include <cutlass/cutlass.h>
#include <cutlass/util/exceptions.h>
constexpr int twice(int x) { return 2 * x; }
template <int N> __global__ void tile(int* out) { *out = twice(*out) + cutlass::NumThreadsPerWarp; }
";

fn cutlass_project() -> Project {
    let project = Project::new(CUTLASS_SPEC);
    project.write("own/include/tile.cuh", TILE);
    project
}

#[test]
fn cutlass_comes_from_the_user_or_else_the_toolchain() {
    let project = cutlass_project();
    expect_exit(0, &mut project.command("build"));

    let without_cutlass = toolkit_in(&project.path(AWKWARD_NAME));
    let mut build = project.command("build");
    build.env("KERNSMITH_TOOLCHAIN_DIR", project.path("none")).env_remove("CUTLASS_PATH");
    expect_exit(1, build.arg("--nvcc").arg(&without_cutlass)).assert_stderr_has(&[
        "needs CUTLASS",
        "`include_dirs`",
        "kernsmith toolchain install",
    ]);

    project.write("own/include/cutlass/cutlass.h", "#include <cutlass/util/own.h>");
    project.write("own/tools/util/include/cutlass/util/own.h", "#error found the own copy");
    for nvcc in [toolchain().nvcc, without_cutlass] {
        expect_exit(1, project.command("build").args(["-j", "1", "--nvcc"]).arg(nvcc))
            .assert_stderr_has(&["found the own copy"]);
    }
}

#[test]
fn the_manifest_says_how_to_compile_generated_sources_by_hand() {
    let project = cutlass_project();
    expect_exit(0, &mut project.command("generate"));
    let text = fs::read_to_string(project.out.join("manifest.json")).unwrap();
    assert!(!text.contains("\"/") && !text.contains("=/"), "an absolute path is in {text}");

    // nvcc takes no awkward path.
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    expect_exit(
        0,
        Command::new("cp").arg("-r").args([&project.out, &project.path("own")]).arg(folder.path()),
    );
    let (toolchain, manifest) = (toolchain(), serde_json::from_str::<Value>(&text).unwrap());
    let cutlass = toolchain.cutlass.as_ref().unwrap();
    let mut inputs = vec![folder.path().join("main.c")];
    for source in manifest["sources"].as_array().unwrap() {
        let mut nvcc = Command::new(&toolchain.nvcc);
        nvcc.args(source["flags"].as_array().unwrap().iter().flat_map(Value::as_str));
        if source["users_headers"] == true {
            nvcc.arg("-I../own/include");
        }
        if source["requires"] == json!(["cutlass"]) {
            nvcc.arg("-I").arg(cutlass).arg("-I").arg(cutlass.join("../tools/util/include"));
        }
        let object = folder.path().join(format!("{}.o", inputs.len()));
        nvcc.args(["-c", source["path"].as_str().unwrap(), "-o"]).arg(&object);
        expect_exit(0, nvcc.current_dir(folder.path().join("out")));
        inputs.push(object);
    }
    let main = "#include \"out/include/tiled.h\"\nint main() { return tiled_prepare(); }";
    fs::write(&inputs[0], main).unwrap();
    expect_exit(6, &mut without_gpu(&link("c++", folder.path(), &inputs, false)));
}
