//! A small spec for each family, in families/FAMILY.yaml, that reaches all of its code.

use std::path::{Path, PathBuf};

use serde_json::Value;
use test_support::{expect_exit, kernsmith, root};

pub fn specs() -> impl Iterator<Item = PathBuf> {
    let spec = |family| root().join(format!("tests/install/families/{family}.yaml"));
    kernsmith_families::names().map(spec)
}

pub fn uses_tensor_cores(spec: &Path) -> bool {
    ["gemm.yaml", "conv.yaml", "chain.yaml"].iter().any(|name| spec.ends_with(name))
}

/// Builds into `out`, and requires a compressed cubin of every planned kernel for each of `archs`.
pub fn assert_builds(spec: &Path, out: &Path, nvcc: &Path, archs: &[&str], flags: &[&str]) {
    let command = |name| {
        let mut command = kernsmith();
        command.arg(name).arg(spec).args(["--json", "--arch", &archs.join(",")]).args(flags);
        command
    };
    let plan = expect_exit(0, &mut command("plan")).json();
    let built = expect_exit(0, command("build").arg("-o").arg(out).arg("--nvcc").arg(nvcc));
    assert!(!built.stderr.contains("warning") && !built.stderr.contains("ABI"), "{}", built.stderr);

    let library = out.join(format!("lib/lib{}.so", plan["name"].as_str().unwrap()));
    let report = expect_exit(0, kernsmith().args(["audit", "--json"]).arg(library)).json();
    for arch in archs {
        // A family may move to `sm_90a` where it needs to.
        let is_arch = |name: &Value| name.as_str().unwrap().trim_end_matches(['a', 'f']) == *arch;
        let instances = plan["instances"].as_array().unwrap().iter();
        let planned =
            instances.filter(|it| it["archs"].as_array().unwrap().iter().any(is_arch)).count();
        let total = |key: &str| -> u64 {
            let rows = report["archs"].as_array().unwrap().iter();
            let cubins = rows.filter(|row| row["kind"] == "cubin" && is_arch(&row["arch"]));
            cubins.map(|row| row[key].as_u64().unwrap()).sum()
        };
        let [kernels, stored, raw] = ["kernels", "stored_bytes", "raw_bytes"].map(total);
        println!("{} {arch}: {kernels} kernels, {stored} bytes of {raw}", plan["name"]);
        let is_too_old = uses_tensor_cores(spec) && ["sm_50", "sm_75"].contains(arch);
        if is_too_old && planned + kernels as usize == 0 {
            continue;
        }
        assert!(planned > 0 && kernels >= planned as u64, "{arch}: {kernels} of {planned} kernels");
        assert!(stored * 4 < raw * 3, "{arch} is not compressed");
    }
}

#[test]
fn every_family_has_a_spec() {
    for spec in specs() {
        expect_exit(0, kernsmith().arg("plan").arg(spec));
    }
}
