//! Wheels and folders.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use test_support::{AWKWARD_NAME, expect_exit, snapshot};

use crate::fixtures::{self, ON_HOPPER};
use crate::{audit, bytes, slim, slim_command};

const WHEEL: &str = "probe-1.0-py3-none-any.whl";

fn make_wheel(folder: &Path) -> PathBuf {
    let mut python = Command::new("python3");
    python.arg(fixtures::source("wheel.py")).arg("make").arg(folder.join(WHEEL));
    expect_exit(0, python.arg(fixtures::library(&[])));
    folder.join(WHEEL)
}

/// Checks the wheel's RECORD, and lists its members with their times and modes.
pub fn members(wheel: &Path) -> String {
    expect_exit(
        0,
        Command::new("python3").arg(fixtures::source("wheel.py")).arg("check").arg(wheel),
    )
    .stdout
}

pub fn install(wheel: &Path, site: &Path) {
    let mut pip = Command::new("python3");
    pip.args(["-m", "pip", "install", "--no-index", "--no-deps", "--no-compile", "--target"]);
    expect_exit(0, pip.arg(site).arg(wheel));
}

#[test]
fn a_wheel_installs_with_a_right_record_and_nvidias_library_unchanged() {
    let folder = tempfile::tempdir().unwrap();
    let (wheel, site) = (make_wheel(folder.path()), folder.path().join("site"));
    let outcome =
        expect_exit(0, &mut slim_command(&wheel, &folder.path().join("out/"), &["--arch=sm_90"]));
    assert!(
        outcome.stdout.contains("`--nvidia` changes them:\n  probe/libcublas-0a1b.so.13"),
        "{}",
        outcome.stdout
    );
    let copy = folder.path().join("out").join(WHEEL);
    assert_eq!(members(&copy), members(&wheel));
    install(&copy, &site);
    for name in ["libprobe.so", "größe, \"quoted\".so"] {
        assert_eq!(fixtures::targets(&fixtures::probe(&site.join("probe").join(name))), ON_HOPPER);
    }
    assert!(
        fs::read(site.join("probe/libcublas-0a1b.so.13")).unwrap()
            == fs::read(fixtures::library(&[])).unwrap()
    );

    let (again, all) = (folder.path().join("again.whl"), folder.path().join("all.whl"));
    slim(&copy, &again, &["--arch=sm_90"]);
    assert!(fs::read(&again).unwrap() == fs::read(&copy).unwrap());
    slim(&wheel, &all, &["--arch=sm_90", "--nvidia"]);
    assert!(bytes(&all) < bytes(&copy) && bytes(&copy) < bytes(&wheel));
    assert_eq!(
        audit(&wheel, &["--what-if=arch=90,nvidia"])["what_if"]["after"]["file_bytes"],
        bytes(&all)
    );
}

#[test]
fn split_writes_a_wheel_for_each_gpu_that_has_cubins() {
    let folder = tempfile::tempdir().unwrap();
    let (wheel, out) = (make_wheel(folder.path()), folder.path().join("out"));
    let report = slim(&wheel, &out, &["--split", "--nvidia"]);
    let written: Vec<_> = snapshot(&out).into_keys().collect();
    assert_eq!(written, [100, 75, 80, 86, 90].map(|sm| Path::new(&format!("sm_{sm}")).join(WHEEL)));
    assert_eq!(report["after_bytes"], written.iter().map(|it| bytes(&out.join(it))).sum::<u64>());
    let archs = audit(&out.join("sm_75").join(WHEEL), &[])["archs"].clone();
    assert!(archs.as_array().unwrap().iter().all(|it| it["arch"] == "sm_75"), "{archs}");

    slim(&wheel, &out, &["--split", "--arch=sm_89"]);
    assert_eq!(snapshot(&out).len(), 1);
    let refused = expect_exit(2, &mut slim_command(&fixtures::library(&[]), &out, &["--split"]));
    refused.assert_stderr_has(&["takes a wheel"]);
}

#[test]
fn a_folder_keeps_its_links_modes_and_times() {
    let folder = tempfile::tempdir().unwrap();
    let (site, copy) = (folder.path().join(AWKWARD_NAME), folder.path().join("copy"));
    install(&make_wheel(folder.path()), &site);
    symlink("libprobe.so", site.join("probe/link.so")).unwrap();
    symlink("/no/such/file", site.join("dangling")).unwrap();
    symlink("..", site.join("probe/loop")).unwrap();
    fs::hard_link(site.join("probe/libprobe.so"), site.join("probe/a hard link.so")).unwrap();
    fs::write(site.join("cut.gz"), b"\x1f\x8b\x08").unwrap();
    fs::create_dir(site.join("empty")).unwrap();
    fs::set_permissions(site.join("empty"), Permissions::from_mode(0o550)).unwrap();
    let listing = |root: &Path| {
        let mut find = Command::new("find");
        let printed =
            expect_exit(0, find.arg(root).args(["-printf", "%P %y %m %n %l %TY\n"])).stdout;
        printed.lines().map(String::from).collect::<std::collections::BTreeSet<_>>()
    };

    let report = slim(&site, &copy, &["--arch=sm_90", "--strip"]);
    assert_eq!(listing(&copy), listing(&site));
    assert_eq!(fixtures::targets(&fixtures::probe(&copy.join("probe/link.so"))), ON_HOPPER);
    let [before, after] =
        [&site, &copy].map(|root| root.join("probe/__init__.py").metadata().unwrap());
    assert_eq!((before.mtime(), before.mtime_nsec()), (after.mtime(), after.mtime_nsec()));
    let stored = |root: &Path| {
        fs::remove_file(root.join("cut.gz")).unwrap();
        serde_json::json!(audit(root, &[])["file_bytes"].as_u64().unwrap() + 3)
    };
    assert_eq!([&report["before_bytes"], &report["after_bytes"]], [&stored(&site), &stored(&copy)]);

    let check = "import base64, hashlib, importlib.metadata as m, sys\n\
        for file in next(m.distributions(path=sys.argv[1:])).files:\n \
        digest = base64.urlsafe_b64encode(hashlib.sha256(file.read_binary()).digest())\n \
        print(not file.hash or file.hash.value == digest.decode().rstrip('='))";
    let verdicts = expect_exit(0, Command::new("python3").args(["-c", check]).arg(&copy)).stdout;
    assert!(verdicts.lines().count() > 6 && !verdicts.contains("False"), "{verdicts}");
}
