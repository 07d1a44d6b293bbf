//! `kernsmith toolchain`, with the real nvcc and the real pip.

mod common;

use std::fs;

use common::{expect_exit, kernsmith, toolchain};

#[test]
fn shows_the_toolchain_that_a_build_would_use() {
    let nvcc = toolchain().nvcc.display().to_string();
    let shown = expect_exit(0, kernsmith().args(["toolchain", "--json"])).json();
    assert_eq!(shown["nvcc"], nvcc);
    assert!(shown["archs"].as_array().unwrap().contains(&"sm_90".into()));
    assert!(expect_exit(0, kernsmith().arg("toolchain")).stdout.contains(&nvcc));
}

#[test]
fn a_wheel_with_the_wrong_hash_is_not_installed() {
    let (wheels, cache) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    fs::write(wheels.path().join("nvidia_cuda_nvcc-13.0.88-py3-none-any.whl"), "not it").unwrap();
    let mut install = kernsmith();
    install.args(["toolchain", "install", "--json"]).env("KERNSMITH_TOOLCHAIN_DIR", cache.path());
    let outcome =
        expect_exit(1, install.env("PIP_NO_INDEX", "1").env("PIP_FIND_LINKS", wheels.path()));
    outcome.assert_stderr_has(&["DO NOT MATCH THE HASHES", "nothing was installed"]);
    assert_eq!((outcome.stdout.as_str(), fs::read_dir(cache.path()).unwrap().count()), ("", 0));
}
