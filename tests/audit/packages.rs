//! Real packages for Windows and from conda-forge.

use std::path::{Path, PathBuf};
use std::process::Command;

use test_support::{cached, expect_exit, pip};

use crate::what_if::audit;

/// The size of `section` is from `objdump -h`.
#[test]
#[ignore = "downloads 7 MB; see docs/audit/inputs.md"]
fn windows_wheels_have_a_whole_section_of_device_code() {
    for (requirement, wheel, section, bytes) in [
        (
            "nvidia-nvjpeg-cu12==12.4.0.76 \
             --hash=sha256:21923726db667bd53050d0de88320983ff423322b7f376057dd943e487c40abc",
            "nvidia_nvjpeg_cu12-12.4.0.76-py3-none-win_amd64.whl",
            ".nv_fatb",
            0x5d_3278,
        ),
        (
            "nvidia-cuda-runtime-cu12==12.9.79 \
             --hash=sha256:8e018af8fa02363876860388bd10ccb89eb9ab8fb0aa749aaf58430a9f7c4891",
            "nvidia_cuda_runtime_cu12-12.9.79-py3-none-win_amd64.whl",
            "__nv_relfatbin",
            0x2d_2a80,
        ),
    ] {
        let report = audit(&[&pip::download_for(&["win_amd64"], wheel, requirement)], &[]);
        let parts = report["unpacked_breakdown"].as_array().unwrap().iter();
        let fatbins = parts.filter(|part| {
            let name = part["name"].as_str().unwrap();
            name.starts_with("device code") || name.starts_with("fat binary")
        });
        assert_eq!(fatbins.map(|part| part["bytes"].as_u64().unwrap()).sum::<u64>(), bytes);
        assert_eq!(report["sections"][0]["name"], section);
        assert_eq!(report["unread"], serde_json::json!([]));
    }
}

/// The first of that name below `folder`.
fn find(folder: &Path, name: &str) -> Option<PathBuf> {
    let mut entries = folder.read_dir().ok()?.map(|entry| entry.unwrap().path());
    entries.find_map(|path| if path.ends_with(name) { Some(path) } else { find(&path, name) })
}

#[test]
#[ignore = "needs micromamba, and downloads 3 MB; see docs/audit/inputs.md"]
fn a_conda_package_holds_what_micromamba_unpacks() {
    const PACKAGE: &str = "libnvjpeg-13.0.4.44-hecca717_0";
    let cache = cached("pkgs", PACKAGE, |folder| {
        let mut command = Command::new("micromamba");
        command.args(["create", "--yes", "--no-deps", "--download-only", "--name=audit"]);
        command.args(["--platform=linux-64", "--channel=conda-forge"]);
        command.arg("libnvjpeg=13.0.4.44=hecca717_0").arg("--root-prefix").arg(folder);
        expect_exit(0, command.env("CONDA_PKGS_DIRS", folder.join("pkgs")));
    });
    let [packed, unpacked] = [&format!("{PACKAGE}.conda"), PACKAGE]
        .map(|name| audit(&[&find(&cache, name).unwrap()], &[]));
    assert!(packed["device"]["cubins"].as_u64().unwrap() > 0);
    assert_eq!(packed["archs"], unpacked["archs"]);
}
