//! A project with a family and a template, and an object cache of its own.

use std::fs;
use std::process::Command;

use test_support::Project;

pub const LAUNCHER_VARIABLES: [&str; 3] =
    ["KERNSMITH_LAUNCHER", "CMAKE_CUDA_COMPILER_LAUNCHER", "RUSTC_WRAPPER"];

pub const FAMILY: &str = "
  times:
    family: elementwise
    matrix: {op: [mul], dtype: [f32]}
";

pub const SPEC: &str = "
name: far
archs: [sm_80]
include_dirs: [cuda]
kernels:
  fill:
    include: fill.cuh
    global: fill<{n}>
    matrix: {n: [1, 2]}
    args: {out: 'mut i32[1]'}
    launch: {grid: 1, block: 1}
    unit: fill
";

pub const FILL: &str = r#"#include <cassert>
#include "nested/value.h"
#ifndef __CUDA_ARCH__
#include "nested/host.h"
#endif

namespace {
__device__ int calls;
}

template <int N>
__global__ void fill(int* out) {
  int never_used;
  assert(out != nullptr);  // Holds this file's path.
  *out = N + VALUE + calls++;
}
"#;

pub fn checkout(spec: &str) -> Project {
    let project = Project::new(spec);
    project.write("cuda/fill.cuh", FILL);
    project.write("cuda/nested/value.h", "#define VALUE 1\n");
    mark_host_code(&project, "first mark");
    project
}

/// Puts `mark` in the library, by way of code that `nvcc -E` leaves out.
pub fn mark_host_code(project: &Project, mark: &str) {
    let text = format!("__attribute__((used)) static const char mark[] = \"{mark}\";\n");
    project.write("cuda/nested/host.h", &text);
}

/// With no launcher.
pub fn build(project: &Project) -> Command {
    let mut command = project.command("build");
    command.env("KERNSMITH_CACHE_DIR", project.folder.path().join("objects"));
    for variable in LAUNCHER_VARIABLES {
        command.env_remove(variable);
    }
    command
}

/// The static one and the shared one.
pub fn libraries(project: &Project) -> [Vec<u8>; 2] {
    ["lib/libfar.a", "lib/libfar.so"].map(|path| fs::read(project.out.join(path)).unwrap())
}

pub fn library_holds(project: &Project, text: &str) -> bool {
    let [archive, _] = libraries(project);
    archive.windows(text.len()).any(|bytes| bytes == text.as_bytes())
}
