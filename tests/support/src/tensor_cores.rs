//! Builds, reads and verifies libraries of tensor-core kernels.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::{expect_exit, kernsmith, pip, root, toolchain};

const REQUIREMENTS: &str = "nvidia-cuda-cuobjdump==13.2.51 \
    --hash=sha256:95c69d3ddf0c2c1f535ec44c3433a66aeee19f588d9d22f73356e20b25f12b50 \
    --hash=sha256:f2f3bc433a91f4ff910841f2de8bc9e7ce92556602d6e363054fe2bb62a587c4
    nvidia-cuda-nvdisasm==13.2.51 \
    --hash=sha256:483c8f652c1ca006135584b4faf7ea1d2bafe4c40ec1c9ef57a04c6acfbdd57f \
    --hash=sha256:5a7acf77c55d6d2911ed6155d4d5bc156ffadf9df7a68a89b0c1155f4b13688c";

/// The output folder, and the report.
pub fn build(spec: &str, options: &[&str]) -> (PathBuf, Value) {
    let out = crate::target_tmp().join("built").join(Path::new(spec).with_extension(""));
    let mut command = kernsmith();
    command.arg("build").arg(root().join(spec)).args(options).args(["--json", "-o"]).arg(&out);
    let outcome = expect_exit(0, &mut command);
    // ptxas says so if it has to serialise wgmma, or ignores setmaxnreg.
    assert!(
        outcome.stderr.lines().all(|line| line.contains("] compiled src/")),
        "{}",
        outcome.stderr
    );
    (out, outcome.json())
}

/// It lies beside the cuobjdump that runs it.
fn nvdisasm() -> PathBuf {
    let own = toolchain().nvcc.with_file_name("nvdisasm");
    if own.is_file() && own.with_file_name("cuobjdump").is_file() {
        return own;
    }
    assert!(
        std::env::var_os("KERNSMITH_FETCH_TOOLCHAIN").is_some_and(|value| value == "1"),
        "this test needs cuobjdump and nvdisasm beside nvcc, or KERNSMITH_FETCH_TOOLCHAIN=1"
    );
    pip::install("nvidia/cu13/bin/nvdisasm", REQUIREMENTS)
}

pub fn sass(library: &Path) -> String {
    let nvdisasm = nvdisasm();
    let mut dump = Command::new(nvdisasm.with_file_name("cuobjdump"));
    dump.env("NVDISASM_PATH", nvdisasm.parent().unwrap()).arg("-sass").arg(library);
    expect_exit(0, &mut dump).stdout
}

/// The code of each kernel that has `part` in its name. There must be one.
pub fn kernels<'a>(sass: &'a str, part: &str) -> Vec<&'a str> {
    let all = sass.split("Function : ").filter_map(|it| it.split_once('\n'));
    let found: Vec<&str> =
        all.filter(|(name, _)| name.contains(part)).map(|(_, code)| code).collect();
    assert!(!found.is_empty(), "no kernel is called {part}");
    found
}

/// Each of `meant` is a part of some kernels' names, and instructions that all of those have.
pub fn assert_has(sass: &str, meant: &[(&str, &[&str])]) {
    for (part, instructions) in meant {
        for code in kernels(sass, part) {
            assert!(
                instructions.iter().all(|it| code.contains(it)),
                "{part} lacks one of {instructions:?}"
            );
        }
    }
}

/// `spec` may be followed by flags.
fn verify(spec: &str) -> Command {
    let mut verify = kernsmith();
    verify.current_dir(root()).arg("verify").args(spec.split(' '));
    verify
}

pub fn assert_verifies(spec: &str) {
    let text = expect_exit(0, &mut verify(spec)).stdout;
    assert!(text.contains(" 0 failed, 0 not checked"), "{text}");
}

pub fn assert_passes_memcheck(spec: &str) {
    assert_verifies_under("memcheck", spec, "ERROR SUMMARY: 0 errors");
}

/// `tool` is one of compute-sanitizer's, and prints `summary` if it finds nothing.
pub fn assert_verifies_under(tool: &str, spec: &str, summary: &str) {
    let (verify, mut sanitizer) = (verify(spec), Command::new("compute-sanitizer"));
    sanitizer.current_dir(root()).args([
        "--tool",
        tool,
        "--error-exitcode",
        "3",
        "--target-processes",
        "application-only",
    ]);
    let text = expect_exit(0, sanitizer.arg(verify.get_program()).args(verify.get_args())).stdout;
    assert!(text.contains(" 0 failed") && text.contains(summary), "{text}");
}

/// Links `source` with the library of `spec`, which must be called `races`.
pub fn assert_passes_racecheck(spec: &str, source: &str) {
    let (out, _) = build(spec, &[]);
    let link = ["lib/libraces.a", "-o", "races"];
    expect_exit(0, nvcc_for_hopper(&out).arg(root().join(source)).args(link));
    let mut sanitizer = Command::new("compute-sanitizer");
    sanitizer.args(["--tool", "racecheck", "--error-exitcode", "3"]).arg(out.join("races"));
    let text = expect_exit(0, &mut sanitizer).stdout;
    assert!(text.contains(" 0 hazards"), "{text}");
}

/// For a peer that is built on CUTLASS, in `out`.
pub fn nvcc_for_hopper(out: &Path) -> Command {
    let toolchain = toolchain();
    let cutlass = toolchain.cutlass.expect("CUTLASS");
    let mut nvcc = Command::new(&toolchain.nvcc);
    nvcc.current_dir(out).args(["-std=c++17", "-O3", "-DNDEBUG", "--expt-relaxed-constexpr"]);
    nvcc.args(["-gencode=arch=compute_90a,code=sm_90a", "-Iinclude", "-I"]).arg(&cutlass);
    nvcc.arg("-I").arg(cutlass.join("../tools/util/include")).arg("-L").arg(toolchain.lib);
    nvcc
}
