//! Two large libraries from pip: their exact figures, and our speed beside cubloaty's.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use kernsmith_binary::{inventory, scan};
use serde_json::{Value, json};
use test_support::{cached, expect_exit, kernsmith, pip};

struct Library {
    requirement: &'static str,
    wheel: &'static str,
    member: &'static str,
}

const TORCH: Library = Library {
    requirement: "torch==2.11.0 \
        --hash=sha256:7aa2f9bbc6d4595ba72138026b2074be1233186150e9292865e04b7a63b8c67a",
    wheel: "torch-2.11.0-cp311-cp311-manylinux_2_28_x86_64.whl",
    member: "torch/lib/libtorch_cuda.so",
};
const CURAND: Library = Library {
    requirement: "nvidia-curand==10.4.0.35 \
        --hash=sha256:1aee33a5da6e1db083fe2b90082def8915f30f3248d5896bcec36a579d941bfc",
    wheel: "nvidia_curand-10.4.0.35-py3-none-manylinux_2_27_x86_64.whl",
    member: "nvidia/cu13/lib/libcurand.so.10",
};
const CUBLOATY: &str = "cubloaty==0.2.0b1\nlz4==4.4.5\nzstandard==0.26.0\nrich==15.0.0\n\
    markdown-it-py==4.4.0\nmdurl==0.1.2\npygments==2.21.1\n";
const RUNS: usize = 3;

impl Library {
    fn wheel(&self) -> PathBuf {
        match env::var_os("KERNSMITH_TEST_WHEELS") {
            Some(folder) => Path::new(&folder).join(self.wheel),
            None => pip::download(self.wheel, self.requirement),
        }
    }

    fn file(&self) -> PathBuf {
        cached(self.member, self.requirement, |folder| {
            let extract =
                "import sys, zipfile; zipfile.ZipFile(sys.argv[1]).extract(*sys.argv[2:])";
            let mut python = Command::new("python3");
            python.args(["-c", extract]).arg(self.wheel()).arg(self.member).arg(folder);
            expect_exit(0, &mut python);
        })
    }
}

fn report(file: &Path) -> Value {
    expect_exit(0, kernsmith().args(["audit", "--json"]).arg(file)).json()
}

fn rows<'a>(report: &'a Value, list: &str) -> impl Iterator<Item = &'a Value> {
    report[list].as_array().unwrap().iter()
}

fn sum<'a>(rows: impl Iterator<Item = &'a Value>, field: &str) -> u64 {
    rows.map(|row| row[field].as_u64().unwrap()).sum()
}

fn figures(report: &Value) -> Value {
    let device = &report["device"];
    assert_eq!(sum(rows(report, "breakdown"), "bytes"), report["file_bytes"]);
    assert_eq!(sum(rows(report, "raw_breakdown"), "bytes"), device["raw_bytes"]);
    for field in ["stored_bytes", "raw_bytes"] {
        assert_eq!(sum(rows(report, "archs"), field), device[field]);
    }
    assert_eq!(
        rows(report, "sections").map(|row| &row["name"]).collect::<Vec<_>>(),
        [".nv_fatbin"]
    );
    let is_fatbin = |part: &&Value| {
        let name = part["name"].as_str().unwrap();
        name.starts_with("device code") || name.starts_with("fat binary")
    };
    let code = || rows(report, "duplicates").filter(|duplicate| duplicate["kind"] == "code");
    json!({
        "file": report["file_bytes"],
        ".nv_fatbin": sum(rows(report, "breakdown").filter(is_fatbin), "bytes"),
        "containers, cubins, PTX": [device["containers"], device["cubins"], device["ptx"]],
        "stored, raw": [device["stored_bytes"], device["raw_bytes"]],
        "redundant": [sum(code(), "copies") - code().count() as u64, sum(code(), "raw_bytes")],
    })
}

#[test]
#[ignore = "downloads 530 MB; see docs/audit/figures.md"]
fn pytorch_has_its_exact_figures_and_repeats_curands_tables() {
    let report = report(&TORCH.file());
    let expected = json!({
        "file": 456_142_457,
        ".nv_fatbin": 297_806_224,
        "containers, cubins, PTX": [444, 2789, 0],
        "stored, raw": [297_799_120, 4_706_912_592_u64],
        "redundant": [17_275, 179_695_872],
    });
    assert_eq!(figures(&report), expected);
    let top: String = rows(&report, "findings").take(3).map(Value::to_string).collect();
    for table in ["precalc_xorwow_matrix", "precalc_xorwow_offset_matrix"] {
        assert!(top.contains(table), "no {table} in {top}");
        let copies = rows(&report, "duplicates").filter(|duplicate| duplicate["name"] == table);
        assert_eq!(sum(copies, "copies"), 372);
    }
}

#[test]
#[ignore = "downloads 60 MB; see docs/audit/figures.md"]
fn curand_has_its_exact_figures_in_and_out_of_its_wheel() {
    let unpacked = report(&CURAND.file());
    let expected = json!({
        "file": 132_698_328,
        ".nv_fatbin": 89_564_664,
        "containers, cubins, PTX": [11, 99, 10],
        "stored, raw": [89_564_488, 101_097_505],
        "redundant": [422, 2_084_608],
    });
    assert_eq!(figures(&unpacked), expected);
    assert_eq!(report(&CURAND.wheel())["archs"], unpacked["archs"]);
}

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    processor_seconds: f64,
    mebibytes: f64,
}

fn cost(command: &mut Command) -> Cost {
    let start = Instant::now();
    #[expect(clippy::zombie_processes, reason = "wait4 reaps it")]
    let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let mut status = 0;
    // SAFETY: zeros are a valid `rusage`, and both pointers outlive the call.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        assert!(libc::wait4(child.id() as i32, &mut status, 0, &mut usage) > 0);
        usage
    };
    assert_eq!(status, 0, "{command:?}");
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Cost {
        seconds: start.elapsed().as_secs_f64(),
        processor_seconds: seconds(usage.ru_utime) + seconds(usage.ru_stime),
        mebibytes: usage.ru_maxrss as f64 / 1024.0,
    }
}

/// The run of median time, with the highest peak of any.
fn typical(mut runs: [Cost; RUNS]) -> Cost {
    runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    Cost { mebibytes: runs.iter().map(|run| run.mebibytes).fold(0.0, f64::max), ..runs[RUNS / 2] }
}

/// On one thread.
fn seconds_to_decompress(file: &Path) -> f64 {
    let inventory = inventory::of_paths(&[file.to_owned()], &()).unwrap();
    let (start, mut buffer) = (Instant::now(), Vec::new());
    for module in 0..inventory.modules.len() {
        scan::raw(&inventory, module, &mut buffer).unwrap();
    }
    start.elapsed().as_secs_f64()
}

#[test]
#[ignore = "downloads 590 MB, and needs --release and an idle machine; see docs/audit/figures.md"]
fn six_times_as_fast_as_cubloaty_within_400_mib() {
    let packages = pip::install("", CUBLOATY);
    let cubloaty = |file: &Path| {
        let mut python = Command::new("python3");
        cost(python.arg(packages.join("bin/cubloaty")).arg(file).env("PYTHONPATH", &packages))
    };
    let files = [TORCH.file(), CURAND.file()];
    let costs = files.each_ref().map(|file| {
        let runs = [(); RUNS].map(|()| (cost(kernsmith().arg("audit").arg(file)), cubloaty(file)));
        (typical(runs.map(|run| run.0)), typical(runs.map(|run| run.1)))
    });

    let row =
        |name: &str, [torch, curand]: [String; 2]| println!("| {name} | {torch} | {curand} |");
    let cell = |Cost { seconds, processor_seconds, mebibytes }| {
        format!("{seconds:.2} s ({processor_seconds:.2} s of CPU), {mebibytes:.0} MiB")
    };
    println!("\n| | `libtorch_cuda.so` | `libcurand.so.10` |\n| --- | --- | --- |");
    row("`kernsmith audit`", costs.map(|(ours, _)| cell(ours)));
    row("cubloaty 0.2.0b1", costs.map(|(_, theirs)| cell(theirs)));
    row("Speed-up", costs.map(|(ours, theirs)| format!("{:.1}×", theirs.seconds / ours.seconds)));
    // Last, as a child's peak counts from its parent's.
    let floors = files.map(|file| format!("{:.2} s", seconds_to_decompress(&file)));
    row("Reading and decompressing alone, one thread", floors);

    let (ours, theirs) = costs[0];
    assert!(theirs.seconds >= 6.0 * ours.seconds, "too slow");
    assert!(ours.mebibytes <= 400.0, "too much memory");
}
