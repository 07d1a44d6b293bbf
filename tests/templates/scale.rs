//! Planning and writing many instances. Run with `--release` and `--nocapture` to see the figures.

use std::fmt::Write;
use std::fs;
use std::process::Stdio;
use std::time::Instant;

use test_support::Project;

const KERNEL: &str = "
name: many
archs: [sm_90]
kernels:
  attend:
    include: attend.cuh
    global: demo::attend<{dtype}, {head}, {block}, {causal}>
    args:
      out: mut dtype[rows * head]
      x: dtype[rows * head]
      rows: i64
      window: i32
    launch: {grid: rows, block: block}
    select:
      causal: window == 0
    prefer:
      - when: rows < 1000
        block: 128
      - block: 256
";
/// For each head: 5 dtypes, 2 blocks and 2 masks.
const PER_HEAD: usize = 20;

fn from_matrix(instances: usize) -> Project {
    let heads = instances / PER_HEAD;
    Project::new(&format!(
        "{KERNEL}    matrix:\n      dtype: [f16, bf16, f32, f64, i8]\n      head: 1..={heads}\n      \
         block: [128, 256]\n      causal: [false, true]\n"
    ))
}

fn from_rows(instances: usize) -> Project {
    let project = Project::new(&format!("{KERNEL}    rows: rows.csv\n"));
    let mut rows = String::from("dtype,head,block,causal\n");
    for index in 0..instances {
        let dtype = ["f16", "bf16", "f32", "f64", "i8"][index % 5];
        let (head, block, causal) =
            (index / PER_HEAD + 1, 128 << (index / 5 % 2), index / 10 % 2 == 0);
        writeln!(rows, "{dtype},{head},{block},{causal}").unwrap();
    }
    fs::write(project.spec.with_file_name("rows.csv"), rows).unwrap();
    project
}

/// Seconds of processor time, which other tests do not disturb, and megabytes at the peak.
fn generate(project: &Project, instances: usize) -> (f64, f64) {
    let start = Instant::now();
    #[expect(clippy::zombie_processes, reason = "wait4 reaps it")]
    let child = project.command("generate").stdout(Stdio::null()).spawn().unwrap();
    let mut status = 0;
    // SAFETY: zeros are a valid `rusage`, and both pointers outlive the call.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        assert!(libc::wait4(child.id() as i32, &mut status, 0, &mut usage) > 0);
        usage
    };
    let elapsed = start.elapsed().as_secs_f64();
    assert_eq!(status, 0);
    let sources = fs::read_dir(project.out.join("src")).unwrap().map(|entry| entry.unwrap().path());
    let units =
        sources.filter(|path| path.file_name().unwrap().to_string_lossy().starts_with("attend_"));
    let written = units
        .map(|unit| fs::read_to_string(unit).unwrap().matches("\ntemplate __global__").count());
    assert_eq!(written.sum::<usize>(), instances);

    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    let (busy, megabytes) =
        (seconds(usage.ru_utime) + seconds(usage.ru_stime), usage.ru_maxrss as f64 * 1024.0 / 1e6);
    println!(
        "{instances} instances: {elapsed:.2} s, {busy:.2} s of processor time, {megabytes:.0} MB"
    );
    (busy, megabytes)
}

#[test]
fn fifty_thousand_instances_take_little_time_and_memory() {
    for (name, project) in [("matrix", from_matrix as fn(usize) -> Project), ("rows", from_rows)] {
        println!("{name}:");
        let [quarter, full, double] =
            [12_500, 50_000, 100_000].map(|count| generate(&project(count), count));
        assert!(full.1 < 300.0, "{full:?}");
        // The time is promised for the binary that `cargo install` makes.
        assert!(full.0 < 2.0 || cfg!(debug_assertions), "{full:?}");
        // Eight times the work; quadratic growth would take 64 times as long.
        assert!(
            double.0 < 16.0 * quarter.0 && double.1 < 8.5 * quarter.1,
            "{quarter:?} {double:?}"
        );
    }
}
