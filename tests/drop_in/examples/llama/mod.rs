//! Builds llama.cpp three times: as it comes, from the spec, and trimmed to one model.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use test_support::{expect_exit, kernsmith, target_tmp, toolchain, use_cache};

use super::example;
use crate::{Cuda, built_rows, expect_abort, fixture, kernels};

const PARTS_LEFT_OUT: [&str; 6] = ["COMMON", "TESTS", "TOOLS", "EXAMPLES", "SERVER", "APP"];

fn sources() -> PathBuf {
    let folder = target_tmp().join("llama.cpp");
    expect_exit(0, Command::new("python3").arg(example("llama.cpp/fetch.py")).arg(&folder));
    folder
}

/// Lists the instantiations in a folder of sources, without their spaces.
fn instantiations(folder: &Path) -> Vec<String> {
    let files = test_support::snapshot(folder)
        .into_iter()
        .filter(|(path, _)| path.extension().unwrap() == "cu");
    let text: String = files.map(|(_, (bytes, _))| String::from_utf8(bytes).unwrap()).collect();
    let mut lines: Vec<_> =
        text.lines().filter(|it| it.starts_with("DECL_")).map(|it| it.replace(' ', "")).collect();
    lines.sort();
    lines
}

fn instantiations_of_the_spec() -> Vec<String> {
    let out = tempfile::tempdir().unwrap();
    let mut generate = kernsmith();
    generate
        .args(["generate", "--sources-only", "--set=pairs=ALL"])
        .arg(example("llama.cpp/ggml.yaml"));
    expect_exit(0, generate.arg("-o").arg(out.path()));
    instantiations(out.path())
}

#[test]
fn the_spec_is_short_and_has_every_instance() {
    assert!(fs::read_to_string(example("llama.cpp/ggml.yaml")).unwrap().lines().count() <= 60);
    assert_eq!(instantiations_of_the_spec().len(), 325);
}

#[test]
#[ignore = "downloads 77 MB"]
fn peers_the_spec_writes_what_the_script_does() {
    let own = instantiations(&sources().join("original/ggml/src/ggml-cuda/template-instances"));
    assert_eq!(instantiations_of_the_spec(), own);
}

struct Built {
    folder: PathBuf,
    seconds: f64,
    cpu_seconds: f64,
}

fn cpu_seconds_of_children() -> f64 {
    // SAFETY: The struct holds only integers, and the call fills it.
    let mut usage: libc::rusage = unsafe { std::mem::zeroed() };
    unsafe { libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage) };
    [usage.ru_utime, usage.ru_stime]
        .iter()
        .map(|it| it.tv_sec as f64 + it.tv_usec as f64 / 1e6)
        .sum()
}

impl Built {
    /// Times a clean build of the CUDA library alone, with an empty cache.
    fn new(work: &Path, name: &str, source: &Path, settings: &[String]) -> Built {
        let mut built = Built { folder: work.join(name), seconds: 0.0, cpu_seconds: 0.0 };
        let mut cmake = Command::new("cmake");
        cmake.args([
            "-G",
            "Ninja",
            "-DGGML_CUDA=ON",
            "-DCMAKE_CUDA_ARCHITECTURES=90-real",
            "-DGGML_CCACHE=OFF",
        ]);
        cmake.args(PARTS_LEFT_OUT.map(|part| format!("-DLLAMA_BUILD_{part}=OFF"))).args(settings);
        cmake.env("CMAKE_PREFIX_PATH", work).env("CUDACXX", toolchain().nvcc);
        expect_exit(0, cmake.arg("-S").arg(source).arg("-B").arg(&built.folder));
        built.build("ggml-base");
        let (started, cpu_before) = (Instant::now(), cpu_seconds_of_children());
        built.build("ggml-cuda");
        (built.seconds, built.cpu_seconds) =
            (started.elapsed().as_secs_f64(), cpu_seconds_of_children() - cpu_before);
        println!(
            "{name}: {:.1} s, {:.0} CPU s, {} bytes",
            built.seconds,
            built.cpu_seconds,
            built.bytes()
        );
        built
    }

    fn build(&self, target: &str) {
        let mut cmake = Command::new("cmake");
        use_cache(&mut cmake, &self.folder.join("kernsmith-cache"));
        expect_exit(0, cmake.arg("--build").arg(&self.folder).args(["--target", target]));
    }

    fn library(&self) -> PathBuf {
        self.folder.join("bin/libggml-cuda.so")
    }

    fn bytes(&self) -> f64 {
        self.library().metadata().unwrap().len() as f64
    }

    /// nvcc puts a hash of the source's path into the names of what is private to a file.
    fn kernels(&self) -> BTreeSet<String> {
        let without_hash =
            |name: String| match name.contains("_INTERNAL_") || name.contains("_GLOBAL__N_") {
                true => name.replace(|it: char| it.is_ascii_hexdigit() || it == '_', ""),
                false => name,
            };
        kernels(&self.library()).into_iter().map(without_hash).collect()
    }

    /// Adds the words that run a model on this build's CUDA library, and on the rest of the first's.
    fn run<'c>(&self, env: &'c mut Command, model: &str) -> &'c mut Command {
        env.current_dir(self.folder.parent().unwrap())
            .arg(format!("LD_PRELOAD={}", self.library().display()));
        env.args(["./logits", "run", model]).arg(self.folder.join("logits.bin"))
    }

    fn logits(&self) -> Vec<u8> {
        fs::read(self.folder.join("logits.bin")).unwrap()
    }
}

fn prepare_models(work: &Path, source: &Path, own: &Built) {
    own.build("llama");
    let bin = own.folder.join("bin");
    let mut compile = Command::new("g++");
    compile
        .arg(fixture("examples/llama/logits.cpp"))
        .args(["-O2", "-o", "logits", "-lllama", "-L"])
        .arg(&bin);
    compile.arg("-I").arg(source.join("include")).arg("-I").arg(source.join("ggml/include"));
    expect_exit(0, compile.arg(format!("-Wl,-rpath,{}", bin.display())).current_dir(work));
    let mut python = Command::new("python3");
    expect_exit(
        0,
        python.arg(fixture("examples/llama/model.py")).arg(source).arg(work.join("f32.gguf")),
    );
    for kind in ["Q4_K_M", "Q8_0"] {
        expect_exit(
            0,
            Command::new(work.join("logits"))
                .args(["quantize", "f32.gguf", kind, kind])
                .current_dir(work),
        );
    }
}

#[test]
#[ignore = "needs a Hopper GPU, CUPTI, CMake, Ninja, NumPy, PyYAML, tqdm and requests, and an hour of CPU time"]
fn gpu_llama_cpp_builds_from_the_spec_and_shrinks_to_a_model() {
    let (sources, work) = (sources(), target_tmp().join("llama.cpp-builds"));
    let _ = fs::remove_dir_all(&work);
    expect_exit(0, kernsmith().args(["cmake", "install", "--prefix"]).arg(&work));
    let own = Built::new(&work, "own", &sources.join("original"), &[]);
    prepare_models(&work, &sources.join("original"), &own);
    let run = |built: &Built| expect_exit(0, built.run(&mut Command::new("env"), "Q4_K_M")).json();
    run(&own);
    let logits = own.logits();
    let values = logits.chunks(4).map(|bytes| f32::from_le_bytes(bytes.try_into().unwrap()));
    assert!(
        values.clone().all(f32::is_finite) && values.filter(|it| it.abs() > 0.01).count() > 1000
    );

    // Each build takes minutes, so every result is printed before any is asserted.
    let ours = Built::new(&work, "spec", &sources.join("kernsmith"), &[]);
    let usage = work.join("usage.jsonl");
    expect_exit(0, ours.run(Cuda::Real.record(&usage).arg("env"), "Q4_K_M"));
    let unshared: Vec<_> = ours.kernels().symmetric_difference(&own.kernels()).cloned().collect();
    println!(
        "spec: same logits: {}; {} kernels against {}; {} in only one, such as {:?}",
        ours.logits() == logits,
        kernels(&ours.library()).len(),
        kernels(&own.library()).len(),
        unshared.len(),
        &unshared[..unshared.len().min(6)]
    );

    let setting = format!("-DGGML_USAGE={}", usage.display());
    let trimmed = Built::new(&work, "trimmed", &sources.join("kernsmith"), &[setting]);
    let kept =
        built_rows(&trimmed.folder.join("ggml/src/ggml-cuda/ggml-cuda.kernsmith/ggml_instances"));
    run(&trimmed);
    println!(
        "trimmed: same logits: {}; {} kernels, from {kept:?}",
        trimmed.logits() == logits,
        kernels(&trimmed.library()).len()
    );
    let stopped = expect_abort(trimmed.run(&mut Command::new("env"), "Q8_0"));
    println!("{}", stopped.stderr);

    let rounds = [(); 3].map(|()| [&own, &ours, &trimmed].map(run));
    let least = |build: usize, what: usize| {
        rounds.iter().map(|it| it[build][what].as_f64().unwrap()).fold(f64::MAX, f64::min)
    };
    let speeds = [0, 1].map(|what| [0, 1, 2].map(|build| least(build, what)));
    println!("seconds for a prompt, and for a token: {speeds:?}");
    assert!(unshared.is_empty() && ours.logits() == logits && trimmed.logits() == logits);
    stopped.assert_stderr_has(&["`mmq/quant=Q8_0/w4a4=false`", "--usage left it out"]);
    assert!(speeds.iter().all(|[own, ours, trimmed]| ours.max(*trimmed) <= 1.03 * own));
    assert!(ours.bytes() <= own.bytes() && trimmed.bytes() <= 0.4 * own.bytes());
    assert!(ours.cpu_seconds <= own.cpu_seconds && trimmed.cpu_seconds <= 0.4 * own.cpu_seconds);
    assert!(ours.seconds <= own.seconds);
}
