//! Times the choices that the launchers of products have, and fits their estimates.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use test_support::tensor_cores::{build, nvcc_for_hopper};
use test_support::{expect_exit, kernsmith, root};

/// Builds a program with a library's kernels, and feeds it the shapes that a script prints.
fn time(family: &str, spec: &str, program: &str, files: &str) -> PathBuf {
    let benchmarks = root().join("tests/benchmarks");
    let (out, _) = build(&format!("tests/benchmarks/{family}/{spec}"), &["--arch=sm_90"]);
    let sources = fs::read_dir(out.join("src")).unwrap().map(|it| it.unwrap().path());
    let is_unit = |path: &PathBuf| path.file_name().unwrap().to_str().unwrap().starts_with(family);
    let mut nvcc = nvcc_for_hopper(&out);
    nvcc.arg(benchmarks.join(family).join(program)).args(sources.filter(is_unit));
    expect_exit(0, nvcc.args(["src/ks_common.cu", "-Isrc", "-o", "time"]));
    let mut shell = Command::new("sh");
    shell.current_dir(&out).args(["-c", &format!(r#"python3 -B "$0" | ./time {files}"#)]);
    expect_exit(0, shell.arg(benchmarks.join(format!("{family}_shapes.py"))));
    out
}

/// Fits a header to the measurements in `out`, and checks that its present values choose well.
fn fit(out: &Path, family: &str, measurements: &str, header: &str) {
    let source = root().join("tests/benchmarks").join(family).join("fit_timings.cpp");
    expect_exit(0, nvcc_for_hopper(out).arg(source).args(["-Isrc", "-o", "fit"]));
    let mut fit = Command::new(out.join("fit"));
    fit.arg(out.join(measurements)).arg(root().join("templates/kernels").join(header));
    let (report, fitted) = (expect_exit(0, &mut fit), out.join("timings.h"));
    fs::write(&fitted, report.stdout).unwrap();
    println!("{}{} has the new values for {header}", report.stderr, fitted.display());
    let of_best: f64 = report.stderr.split(' ').nth(1).unwrap().parse().unwrap();
    assert!(of_best < 1.05, "{of_best}");
}

/// These programs reach into the launchers, so a change to one can break them where no GPU would
/// show it.
#[test]
fn the_programs_that_time_and_fit_compile() {
    for (family, spec, program) in [
        ("gemm", "divisions.yaml", "time_divisions.cu"),
        ("conv", "sweep.yaml", "time_choices.cu"),
        ("chain", "layouts.yaml", "time_layouts.cu"),
    ] {
        let (folder, out) = (root().join("tests/benchmarks").join(family), TempDir::new().unwrap());
        let mut generate = kernsmith();
        generate.arg("generate").arg(folder.join(spec)).args(["--arch=sm_90", "-o"]);
        expect_exit(0, generate.arg(out.path()));
        for (source, phase) in [(program, "--ptx"), ("fit_timings.cpp", "--compile")] {
            let mut nvcc = nvcc_for_hopper(out.path());
            nvcc.args([phase, "-Isrc", "-DKERNEL=mlp", "-Xcompiler=-fsyntax-only"]);
            expect_exit(0, nvcc.arg(folder.join(source)));
        }
    }
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn gpu_every_choice_is_right_and_the_timings_choose_a_fast_one() {
    let gemms = time("gemm", "divisions.yaml", "time_divisions.cu", "divisions.bin");
    let convs = time("conv", "sweep.yaml", "time_choices.cu", "layouts.bin divisions.bin");
    let divisions = [&gemms, &convs].map(|out| fs::read(out.join("divisions.bin")).unwrap());
    fs::write(gemms.join("both.bin"), divisions.concat()).unwrap();
    fit(&gemms, "gemm", "both.bin", "common/product/timings.h");
    fit(&convs, "conv", "layouts.bin", "conv/patch/timings.h");
}

#[test]
#[ignore = "needs a Hopper GPU"]
fn gpu_every_layout_of_a_chain_is_right_and_the_timings_choose_a_fast_one() {
    let benchmarks = root().join("tests/benchmarks");
    let (mut all, mut folder) = (Vec::new(), PathBuf::new());
    for (arch, first_number) in [("--arch=sm_90", 0), ("--arch=compute_89", 10_000)] {
        (folder, _) = build("tests/benchmarks/chain/layouts.yaml", &[arch]);
        for kernel in ["mlp", "block"] {
            let mut nvcc = nvcc_for_hopper(&folder);
            nvcc.arg(benchmarks.join("chain/time_layouts.cu")).arg(format!("-DKERNEL={kernel}"));
            expect_exit(0, nvcc.args(["lib/libgemms.a", "-Isrc", "-o", "time"]));
            let mut shell = Command::new("sh");
            shell
                .current_dir(&folder)
                .args(["-c", &format!(r#"python3 -B "$0" | ./time own.bin {first_number}"#)]);
            expect_exit(0, shell.arg(benchmarks.join("chain_shapes.py")));
            all.extend(fs::read(folder.join("own.bin")).unwrap());
        }
    }
    fs::write(folder.join("all.bin"), all).unwrap();
    fit(&folder, "chain", "all.bin", "chain/timings.h");
}
