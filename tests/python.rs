//! Builds libraries for the tests in `python/`, and runs them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, OnceLock};
use std::{env, fs};

use kernsmith::pipeline::plan_file;
use kernsmith_spec::Options;
use test_support::{expect_exit, host, kernsmith, root, target_tmp, toolchain, use_cache};

/// A folder that holds the output of `kernsmith build` for each of `SPECS`.
const LIBRARIES: &str = "KERNSMITH_TEST_LIBRARIES";
const SPECS: [(&str, &str, &[&str]); 17] = [
    ("kernels", "generated/kernels/kernels.yaml", &["--arch=native", "--only=elementwise"]),
    ("products", "tests/python/gemms.yaml", &["--arch=native"]),
    ("filters", "tests/python/convs.yaml", &["--arch=native"]),
    ("layers", "tests/python/chains.yaml", &["--arch=native"]),
    ("network", "tests/python/layer_families.yaml", &["--arch=native"]),
    ("fused", "tests/python/fused.yaml", &["--arch=native"]),
    ("casting", "tests/python/casts.yaml", &["--arch=native"]),
    ("scanning", "tests/python/scans.yaml", &["--arch=native"]),
    ("reducing", "tests/python/reductions.yaml", &["--arch=native"]),
    ("elsewhere", "tests/python/elsewhere.yaml", &["--arch=sm_75"]),
    ("norms", "tests/specs/norms.yaml", &["--arch=native"]),
    ("dispatch", "tests/specs/dispatch.yaml", &[]),
    ("no_alibi", "tests/specs/dispatch.yaml", &["--set=alibi_support=false"]),
    ("kinds", "tests/specs/every-kind.yaml", &["--arch=native"]),
    ("shapes", "tests/specs/shapes.yaml", &["--arch=native"]),
    ("calls", "tests/benchmarks/calls.yaml", &["--arch=native"]),
    ("sort", "tests/specs/sort.yaml", &["--arch=native"]),
];

fn libraries() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| {
        if let Some(built) = env::var_os(LIBRARIES) {
            return built.into();
        }
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("python");
        for (name, spec, options) in SPECS {
            let mut build = kernsmith();
            build.arg("build").arg(root().join(spec)).args(options);
            expect_exit(0, build.arg("-o").arg(folder.join(name)));
        }
        folder
    })
}

/// `python` is a command line that ends in the interpreter.
fn pytest(python: &mut Command, markers: &str) {
    static GPU: Mutex<()> = Mutex::new(());
    let _alone = GPU.lock();
    python.args([
        "-B",
        "-m",
        "pytest",
        "-q",
        "--tb=short",
        "-p",
        "no:cacheprovider",
        "-m",
        markers,
    ]);
    python.arg(root().join("tests/python")).env(LIBRARIES, libraries());
    // Other packages' plugins can take longer to import than these tests take to run.
    python.env("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1");
    let status = python.status().unwrap_or_else(|cause| panic!("cannot run {python:?}: {cause}"));
    assert!(status.success(), "{python:?}: {status}");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_kernels_agree_with_numpy_and_pytorch() {
    pytest(&mut Command::new("python3"), "");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_kernels_are_clean_under_memcheck() {
    let sanitizer = || {
        let mut command = Command::new("compute-sanitizer");
        // The frameworks probe the driver with calls that are allowed to fail.
        command.args(["--tool", "memcheck", "--error-exitcode", "1", "--report-api-errors", "no"]);
        // Host backtraces hold Python's frames, and so the tensors whose release some tests check.
        command.args(["--show-backtrace", "device", "--print-limit", "5", "python3"]);
        command
    };
    pytest(sanitizer().env("PYTORCH_NO_CUDA_MEMORY_CACHING", "1"), "not huge and not pooled");
    pytest(&mut sanitizer(), "pooled");
}

fn build_for_the_host(spec: &Path, folder: &Path) {
    let options = Options { archs: vec!["sm_90".into()], ..Options::default() };
    host::build(&plan_file(spec, &options, false).unwrap().plan, folder, &toolchain().include);
}

fn run_without_a_gpu(script: &str, folder: &Path) {
    let script = root().join("tests/python/without_gpu").join(script);
    expect_exit(0, Command::new("python3").args(["-B", "-S"]).arg(script).arg(folder));
}

fn check_a_host_build(spec: &str, script: &str) {
    let folder = tempfile::tempdir().unwrap();
    build_for_the_host(&root().join(spec), folder.path());
    run_without_a_gpu(script, folder.path());
}

#[test]
fn the_module_works_with_the_standard_library_alone() {
    check_a_host_build("tests/python/awkward.yaml", "check_module.py");
}

#[test]
fn the_library_gives_its_outputs_shapes_and_their_formulas() {
    check_a_host_build("tests/emulated/specs/workloads.yaml", "check_outputs.py");
}

#[test]
fn templates_take_every_kind_of_argument() {
    check_a_host_build("tests/specs/every-kind.yaml", "check_templates.py");
}

#[test]
fn shapes_give_extents_and_outputs_for_every_kind_of_array() {
    check_a_host_build("tests/specs/shapes.yaml", "check_shapes.py");
}

#[test]
fn a_module_runs_its_own_build_or_refuses_to_load() {
    let folder = tempfile::tempdir().unwrap();
    let kernel = |name: &str, args: &str| {
        format!("  {name}: {{include: store.cuh, host: store, args: {{address: u64, {args}}}}}\n")
    };
    let (old, new) = (kernel("store", "a: i64, b: i64"), kernel("store", "b: i64, a: i64"));
    for (build, kernels, operator) in [
        ("first", old + &kernel("dropped", "a: i64, b: i64"), '-'),
        ("other_spec", new.clone(), '-'),
        ("other_header", new, '*'),
    ] {
        let (spec, header) = (folder.path().join("spec.yaml"), folder.path().join("store.cuh"));
        fs::write(&spec, format!("name: edited\ninclude_dirs: [.]\nkernels:\n{kernels}")).unwrap();
        let code = format!(
            "#include <cstdint>\n#include <cuda_runtime.h>\n\
             inline void store(std::uint64_t to, std::int64_t x, std::int64_t y, cudaStream_t) {{\n\
             *reinterpret_cast<std::int64_t*>(to) = x {operator} y;\n}}\n"
        );
        fs::write(header, code).unwrap();
        build_for_the_host(&spec, &folder.path().join(build));
    }
    run_without_a_gpu("check_builds.py", folder.path());
}

#[test]
fn load_builds_a_spec_and_follows_its_edits() {
    let folder = Path::new(kernsmith().get_program()).with_file_name("");
    let inherited = env::var_os("PATH").unwrap();
    let path = env::join_paths([folder].into_iter().chain(env::split_paths(&inherited))).unwrap();
    let mut python = Command::new("python3");
    python.args(["-B", "-S"]).arg(root().join("tests/python/package/check_load.py"));
    use_cache(&mut python, &target_tmp().join("objects"));
    python.env("PATH", path).env("KERNSMITH_NVCC", toolchain().nvcc);
    expect_exit(0, python.env("PYTHONPATH", root().join("generator/python")));
}

#[test]
fn the_extras_have_the_versions_that_kernsmith_installs() {
    let read = |path| fs::read_to_string(root().join(path)).unwrap();
    let (project, pinned) =
        (read("pyproject.toml"), read("generator/core/src/toolchain/requirements.txt"));
    let wheels: Vec<_> = pinned.split_whitespace().filter(|word| word.contains("==")).collect();
    assert!(wheels.len() > 1 && wheels.iter().all(|it| project.contains(&format!("\"{it}\""))));
}

/// `KERNSMITH_TEST_WHEEL` may name a wheel that is already built.
fn install_the_wheel(arguments: &[&str]) {
    let folder = tempfile::tempdir().unwrap();
    let wheel = env::var_os("KERNSMITH_TEST_WHEEL").unwrap_or_else(|| {
        let mut pip = Command::new("python3");
        expect_exit(
            0,
            pip.args(["-m", "pip", "wheel", "--no-deps", "-w"]).arg(folder.path()).arg(root()),
        );
        fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap().path().into()
    });
    let mut python = Command::new("python3");
    python.arg(root().join("tests/python/package/check_install.py")).arg(wheel);
    println!("{}", expect_exit(0, python.args(arguments)).stdout);
}

#[test]
#[ignore = "makes a release build, and downloads NVIDIA's compiler"]
fn peers_pip_builds_a_package_without_rust() {
    install_the_wheel(&[]);
}

#[test]
#[ignore = "needs a GPU, a toolkit in /usr/local/cuda, and PyTorch"]
fn gpu_a_package_builds_and_runs_beside_a_pytorch_extension() {
    install_the_wheel(&["gpu"]);
}
