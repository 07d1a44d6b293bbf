//! `--by` on real code: nvcc's names, and our own builds through their manifests.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::Value;
use test_support::{Outcome, Project, expect_exit, kernsmith};

use crate::fixtures::{self, Mode};

const HEADER: &str = "
enum class Mode { A, B };
template <class T, int Block, bool Padded = false> __global__ void fill(T* out) { *out = Block; }
template <Mode M, int N> __global__ void pick(int* out) { *out = int(M) + N; }
template <int N> struct Traits {};
template <class Traits> __global__ void inner(int* out) { *out = 1; }
template <int N> void run(int* out, cudaStream_t stream) { inner<Traits<N>><<<1, 1, 0, stream>>>(out); }
";

/// Two units: the family's, and the user's.
const SPEC: &str = "
name: mixed
archs: [sm_80]
kernels:
  binary:
    family: elementwise
    matrix: {op: [mul], dtype: [i8, u8]}
  fill:
    include: own.cuh
    global: fill<{dtype}, {block}>
    unit: own
    matrix: {dtype: [i8, f32], block: [128, 1024]}
    args: {out: 'mut dtype[1]'}
    launch: {grid: 1, block: block}
  pick:
    include: own.cuh
    global: pick<Mode::{mode}, {n}>
    unit: own
    matrix: {mode: [A, B], n: [7]}
    args: {out: 'mut i32[1]'}
    launch: {grid: 1, block: 1}
  run:
    include: own.cuh
    host: run<{width}>
    unit: own
    matrix: {width: [32, 64]}
    args: {out: 'mut i32[1]'}
";

fn audit(status: i32, path: &Path, key: &str) -> Outcome {
    expect_exit(status, kernsmith().arg("audit").arg(path).args(["--by", key, "--json"]))
}

/// Kernels by row. Rows that do not overlap must sum to the totals.
fn kernels(path: &Path, key: &str) -> BTreeMap<String, u64> {
    let report = audit(0, path, key).json();
    let grouping = report["by"].as_array().unwrap().iter().find(|each| each["key"] == key).unwrap();
    let groups = grouping["groups"].as_array().unwrap();
    for bytes in ["stored_bytes", "raw_bytes"].into_iter().filter(|_| grouping["overlaps"] == false)
    {
        let sum: u64 = groups.iter().map(|group| group[bytes].as_u64().unwrap()).sum();
        assert_eq!(report["device"][bytes], sum, "{key}");
    }
    let row = |group: &Value| Some((group["name"].as_str()?.into(), group["kernels"].as_u64()?));
    groups.iter().map(|group| row(group).unwrap()).filter(|(_, count)| *count > 0).collect()
}

fn rows<const N: usize>(rows: [(&str, u64); N]) -> BTreeMap<String, u64> {
    rows.map(|(name, count)| (name.to_owned(), count)).into()
}

#[test]
fn names_are_the_same_with_and_without_rdc() {
    let whole = kernels(&fixtures::path(Mode::Zstd), "kernel");
    assert_eq!(whole.len(), fixtures::KERNELS, "{whole:?}");
    assert!(whole.keys().any(|name| name.starts_with("apply<") && name.contains("::lambda")));
    let relocatable = kernels(&fixtures::path(Mode::Rdc), "kernel");
    assert_eq!(Vec::from_iter(relocatable.keys()), Vec::from_iter(whole.keys()));
}

#[test]
fn our_own_builds_go_by_the_spec() {
    let project = Project::new(SPEC);
    project.write("own.cuh", HEADER);
    let report = expect_exit(0, project.command("build").arg("--json")).json();
    let mut units =
        report["units"].as_array().unwrap().iter().flat_map(|unit| unit["name"].as_str());
    let family_unit = units.find(|name| name.starts_with("elementwise_")).unwrap();
    let [archive, shared] = ["a", "so"].map(|end| project.out.join(format!("lib/libmixed.{end}")));
    for library in [&archive, &shared] {
        assert_eq!(kernels(library, "unit"), rows([(family_unit, 1), ("own", 8)]));
        let by_spec = rows([("binary", 1), ("fill", 4), ("pick", 2), ("run", 2)]);
        assert_eq!(kernels(library, "spec"), by_spec);
        let by_axis = rows([
            ("block=1024", 2),
            ("block=128", 2),
            ("dtype=f32", 2),
            ("dtype=i8", 3),
            ("dtype=u8", 1),
            ("mode=(not told apart)", 2),
            ("n=7", 2),
            ("op=mul", 1),
            ("width=32", 1),
            ("width=64", 1),
        ]);
        assert_eq!(kernels(library, "axis"), by_axis);
    }
    assert_eq!(kernels(&project.out.join("lib"), "spec")["fill"], 8);

    let manifest = project.out.join("manifest.json");
    let text = fs::read_to_string(&manifest).unwrap();
    let faults = [
        (text[..text.len() / 2].to_owned(), "it is damaged"),
        (text.replace("\"version\": 1", "\"version\": 2"), "upgrade Kernsmith"),
        (text.replace("float, 1024", "float, 512"), "lacks fill<float, 512>"),
        (text.replace("\"sm_80\"", "\"sm_90\""), "lacks sm_90"),
        ("{}".to_owned(), "there is none"),
    ];
    for (text, message) in faults {
        fs::write(&manifest, text).unwrap();
        audit(2, &shared, "axis").assert_stderr_has(&["manifest.json", message]);
        assert!(kernels(&archive, "unit").keys().any(|name| name.starts_with("own.")));
    }
}
