//! The program's results and speed.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use test_support::{expect_exit, kernsmith, root, target_tmp, toolchain};

use crate::tiny_model::{self, LOGITS, WORDS};
use crate::{PROGRAM, folder, llm};

static SEEDED: LazyLock<PathBuf> = LazyLock::new(|| {
    let models = folder().join("seeded");
    expect_exit(0, python("models.py").arg(&models));
    models
});

fn python(script: &str) -> Command {
    let mut command = Command::new("python3");
    command.arg("-B").arg(root().join("tests/llm").join(script));
    command
}

#[test]
#[ignore = "needs a GPU and transformers, and downloads 270 MB"]
fn gpu_logits_are_as_accurate_as_transformers_in_bf16() {
    const PRETRAINED: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";
    let answer =
        expect_exit(0, llm(PRETRAINED).args(["generate", "What is the capital of France?"]));
    print!("{}{}", answer.stdout, answer.stderr);
    assert!(answer.stdout.contains("Paris"));
    // This is the length that transformers gives the question in the model's chat template.
    answer.assert_stderr_has(&["Read 37 tokens"]);

    let mut compare = python("accuracy.py");
    compare.arg(&*PROGRAM).arg(folder().join("kernsmith-llm").join(PRETRAINED));
    compare.args(["135m", "1b", "biased", "one-group"].map(|name| SEEDED.join(name)));
    println!("{}", expect_exit(0, &mut compare).stdout);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_samples_follow_the_softmax_and_the_seed() {
    const COUNT: usize = 8000;
    let model = tiny_model::write();
    let text = |temperature: f32, seed: u32| {
        let mut command = llm(&model);
        command.args(["generate", "a"]).arg(format!("--tokens={COUNT}"));
        command.arg(format!("--temperature={temperature}")).arg(format!("--seed={seed}"));
        expect_exit(0, &mut command).stdout
    };
    assert_eq!(text(0.0, 0).trim(), "b".repeat(COUNT));
    for temperature in [0.7, 2.0] {
        let sampled = text(temperature, 1);
        let weights = LOGITS.map(|logit| (logit / temperature).exp());
        for (word, weight) in WORDS.into_iter().zip(weights) {
            let expected = COUNT as f32 * weight / weights.iter().sum::<f32>();
            let found = sampled.matches(word).count() as f32;
            assert!((found - expected).abs() < 4.0 * expected.sqrt(), "{found} of {expected}");
        }
    }
    assert!(text(1.0, 1) == text(1.0, 1) && text(1.0, 1) != text(1.0, 2));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_every_instance_matches_its_reference() {
    let mut verify = kernsmith();
    verify.arg("verify").arg(root().join("examples/llm/src/kernels.rs")).arg("--no-tuning");
    expect_exit(0, &mut verify);
}

#[test]
#[ignore = "needs a GPU, transformers and compute-sanitizer"]
fn gpu_the_sanitizers_find_nothing() {
    for (tool, summary) in [("memcheck", "ERROR SUMMARY: 0 errors"), ("racecheck", "0 hazards")] {
        for model in ["biased", "one-group"] {
            let mut command = Command::new("compute-sanitizer");
            command.args(["--tool", tool]).arg(&*PROGRAM).arg(SEEDED.join(model));
            let said = expect_exit(0, command.args(["bench", "--prompt=258", "--tokens=1"])).stdout;
            assert!(said.contains(summary), "{said}");
        }
    }
}

/// Builds llama.cpp's own benchmark, unless `LLAMA_BENCH` names one.
fn llama_bench(sources: &Path) -> PathBuf {
    env::var_os("LLAMA_BENCH").map(PathBuf::from).unwrap_or_else(|| {
        let built = folder().join("llama.cpp");
        let mut cmake = Command::new("cmake");
        cmake.args([
            "-GNinja",
            "-DGGML_CUDA=ON",
            "-DLLAMA_OPENSSL=OFF",
            "-DLLAMA_BUILD_SERVER=OFF",
        ]);
        cmake.args(["-DLLAMA_BUILD_APP=OFF", "-S"]).arg(sources).arg("-B").arg(&built);
        expect_exit(0, cmake.env("CUDACXX", toolchain().nvcc));
        expect_exit(0, Command::new("ninja").arg("llama-bench").current_dir(&built));
        built.join("bin/llama-bench")
    })
}

#[test]
#[ignore = "needs a GPU, transformers, CMake and Ninja, and an hour of CPU time"]
fn gpu_tokens_come_faster_than_from_llama_cpp_and_transformers() {
    let fetched = target_tmp().join("llama.cpp");
    let fetch = root().join("examples/llama.cpp/fetch.py");
    expect_exit(0, Command::new("python3").arg(fetch).arg(&fetched));
    let sources = fetched.join("original");
    let mut compare = python("speed.py");
    compare.arg(&*PROGRAM).arg(llama_bench(&sources)).env("PYTHONPATH", sources.join("gguf-py"));
    compare.args(["135m", "1b"].map(|name| SEEDED.join(name)));
    println!("{}", expect_exit(0, &mut compare).stdout);
}
