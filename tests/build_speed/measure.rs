//! The time and the device code of one build, and a table of several.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use kernsmith_binary::inventory;
use test_support::{Outcome, expect_exit};

pub struct Measured {
    pub label: String,
    pub units: usize,
    pub wall_seconds: f64,
    pub processor_seconds: f64,
    pub stored_bytes: u64,
    pub raw_bytes: u64,
}

/// Runs a build that makes `archive`. No other child may run meanwhile.
pub fn measure(label: &str, command: &mut Command, archive: &Path) -> (Measured, Outcome) {
    let (start, busy_before) = (Instant::now(), childrens_processor_seconds());
    let outcome = expect_exit(0, command);
    let wall_seconds = start.elapsed().as_secs_f64();
    let cubins = inventory::of_paths(&[archive.to_owned()], &()).unwrap().modules;
    let measured = Measured {
        label: label.to_owned(),
        units: cubins.len(),
        wall_seconds,
        processor_seconds: childrens_processor_seconds() - busy_before,
        stored_bytes: cubins.iter().map(|cubin| cubin.stored_bytes()).sum(),
        raw_bytes: cubins.iter().map(|cubin| cubin.raw_bytes).sum(),
    };
    (measured, outcome)
}

fn childrens_processor_seconds() -> f64 {
    // SAFETY: zeros are a valid `rusage`, and the pointer outlives the call.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        assert_eq!(libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage), 0);
        usage
    };
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    seconds(usage.ru_utime) + seconds(usage.ru_stime)
}

pub fn print_table(rows: &[&Measured]) {
    println!("\n| Build | Units | Wall, s | Processor, s | Stored bytes | Raw bytes |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: |");
    for Measured { label, units, wall_seconds, processor_seconds, stored_bytes, raw_bytes } in rows
    {
        let [stored, raw] = [stored_bytes, raw_bytes].map(|&bytes| with_commas(bytes));
        println!(
            "| {label} | {units} | {wall_seconds:.1} | {processor_seconds:.1} | {stored} | {raw} |"
        );
    }
}

fn with_commas(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", with_commas(number / 1000), number % 1000),
    }
}
