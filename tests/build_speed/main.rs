//! How long builds take. docs/build-speed.md has the command and the figures.

mod cudaforge;
mod library;
mod measure;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use cudaforge::Cudaforge;
use library::{Library, Units};
use measure::{Measured, measure, print_table};
use test_support::{expect_exit, toolchain};

/// Keeps the other benchmarks off the cores.
fn alone() -> MutexGuard<'static, ()> {
    static CORES: Mutex<()> = Mutex::new(());
    let turn = CORES.lock().unwrap_or_else(PoisonError::into_inner);
    // It may be downloaded, which no build should be timed for.
    toolchain();
    turn
}

fn build_cold(label: &str, library: &Library, instances: usize) -> Measured {
    let archive = library.path("out/lib/libsmall.a");
    let (measured, outcome) = measure(label, &mut library.build(), &archive);
    let report = outcome.json();
    assert_eq!([&report["instances"], &report["compiled"]], [instances, measured.units]);
    measured
}

#[test]
#[ignore = "takes minutes, on an idle machine"]
fn grouping_is_eight_times_as_fast_as_a_file_each_and_a_third_the_size() {
    let _turn = alone();
    let grouped = build_cold("Kernsmith, grouped", &Library::of_96(Units::Grouped), 96);
    let apart = build_cold("Kernsmith, a file each", &Library::of_96(Units::FileEach), 96);
    print_table(&[&grouped, &apart]);
    assert_eq!(apart.units, 96);
    let speed = apart.wall_seconds / grouped.wall_seconds;
    let size = grouped.stored_bytes as f64 / apart.stored_bytes as f64;
    println!("\nGrouped: {speed:.1} times as fast, and {size:.2} of the stored bytes");
    assert!(speed >= 8.0 && grouped.stored_bytes * 3 <= apart.stored_bytes);
}

#[test]
#[ignore = "takes minutes, on an idle machine, and downloads cudaforge"]
fn the_same_holds_against_cudaforge_with_a_file_each() {
    let _turn = alone();
    let cudaforge = Cudaforge::install();
    let compressed = toolchain().compression_flags();
    let forge = |label, units, flags| cudaforge.build(label, &Library::of_96(units), flags);
    let ours = build_cold("Kernsmith, grouped", &Library::of_96(Units::Grouped), 96);
    let apart = forge("cudaforge, a file each", Units::FileEach, compressed);
    let grouped = forge("cudaforge, Kernsmith's units", Units::Grouped, compressed);
    let plain = forge("cudaforge, Kernsmith's units, no compression flags", Units::Grouped, &[]);
    print_table(&[&ours, &apart, &grouped, &plain]);
    assert!(ours.wall_seconds * 8.0 <= apart.wall_seconds);
    assert!(ours.stored_bytes * 3 <= apart.stored_bytes);
}

#[test]
#[ignore = "takes a minute, on an idle machine"]
fn no_change_compiles_nothing_and_takes_under_a_fifth_of_a_second() {
    let _turn = alone();
    let library = Library::of_1000();
    let cold = build_cold("1,000 instances, cold", &library, 1000);
    print_table(&[&cold]);
    let rebuild = |_| {
        let start = Instant::now();
        let outcome = expect_exit(0, &mut library.build());
        let seconds = start.elapsed().as_secs_f64();
        let report = outcome.json();
        assert_eq!([&report["compiled"], &report["cached"]], [0, cold.units]);
        // Those count only units, but the log names host sources too.
        assert!(!outcome.stderr.contains("compiled src/"), "{}", outcome.stderr);
        seconds
    };
    let mut seconds: [f64; 10] = std::array::from_fn(rebuild);
    seconds.sort_by(f64::total_cmp);
    let median = (seconds[4] + seconds[5]) / 2.0;
    println!("\nNo change: median {median:.3} s, from {:.3} to {:.3}", seconds[0], seconds[9]);
    // The time is promised for the binary that `cargo install` makes.
    assert!(median < 0.2 || cfg!(debug_assertions));
}
