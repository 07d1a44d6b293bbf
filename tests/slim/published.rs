//! Real files from PyPI, without a GPU.

use std::process::Command;
use std::time::Instant;

use test_support::{expect_exit, pip};

use crate::packages::{install, members};
use crate::{bytes, kernsmith, slim, slim_command};

#[test]
#[ignore = "needs auditwheel, NumPy and SciPy, and downloads 130 MB"]
fn peers_xgboost_passes_auditwheel_and_trains() {
    let wheel = pip::download("xgboost-3.2.0-py3-none-manylinux_2_28_x86_64.whl", "xgboost==3.2.0");
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join(wheel.file_name().unwrap());
    slim(&wheel, &copy, &["--arch=sm_90", "--strip"]);
    println!("{} bytes, from {}", bytes(&copy), bytes(&wheel));
    assert_eq!(members(&copy), members(&wheel));
    let verdict = |wheel| expect_exit(0, Command::new("auditwheel").arg("show").arg(wheel)).stdout;
    assert_eq!(verdict(&copy).split("\n\n").next(), verdict(&wheel).split("\n\n").next());

    // The error is a C++ exception, which unwinds through the library.
    let script = "import numpy, xgboost\n\
        x = numpy.random.default_rng(0).random((99, 4))\n\
        data = xgboost.DMatrix(x, x.sum(1))\n\
        print(xgboost.train({}, data).predict(data))\n\
        try: xgboost.train({'objective': 'none'}, data)\n\
        except xgboost.core.XGBoostError: print('refused')";
    let [before, after] = [("before", &wheel), ("after", &copy)].map(|(site, wheel)| {
        install(wheel, &folder.path().join(site));
        let mut python = Command::new("python3");
        expect_exit(0, python.args(["-c", script]).current_dir(folder.path().join(site))).stdout
    });
    assert!(after == before && after.ends_with("refused\n"), "{after}");
}

#[test]
#[ignore = "needs GNU time, and downloads 530 MB"]
fn peers_libtorch_cuda_takes_145_mb_and_three_audits() {
    let wheel =
        pip::download("torch-2.11.0-cp311-cp311-manylinux_2_28_x86_64.whl", "torch==2.11.0");
    let folder = tempfile::tempdir().unwrap();
    let unzip = "import sys, zipfile; zipfile.ZipFile(sys.argv[1]).extract(*sys.argv[2:])";
    let member = "torch/lib/libtorch_cuda.so";
    expect_exit(
        0,
        Command::new("python3").args(["-c", unzip]).arg(wheel).arg(member).arg(folder.path()),
    );
    let (library, copy) = (folder.path().join(member), folder.path().join("copy.so"));
    let measure = |command: &Command| {
        let mut time = Command::new("time");
        time.args(["-f", "%M"]).arg(command.get_program()).args(command.get_args());
        let started = Instant::now();
        let kibibytes: u64 = expect_exit(0, &mut time).stderr.trim().parse().unwrap();
        (started.elapsed().as_secs_f64(), kibibytes / 1024)
    };
    // This writes the unpacked file to the disk, which must not count as the time of `slim`.
    expect_exit(0, Command::new("sync").arg(&library));
    let audit = measure(kernsmith("audit").arg(&library));
    let slim = measure(&slim_command(&library, &copy, &["--arch=sm_90", "--strip"]));
    println!("{} bytes; seconds and MiB: {slim:.1?}, and {audit:.1?} for the audit", bytes(&copy));
    assert!(bytes(&copy) <= 145_000_000 && slim.0 <= 3.0 * audit.0 && slim.1 <= 600);
}
