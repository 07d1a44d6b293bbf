//! Variables of the user's headers, in a library of several units.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;
use test_support::{Outcome, expect_exit, kernsmith, root, toolchain};

use crate::tools::{link, without_gpu};

/// A folder with tests/build/state/STEM.*.
struct Sample {
    folder: TempDir,
    stem: &'static str,
}

impl Sample {
    fn new(stem: &'static str) -> Sample {
        let sample = Sample { folder: TempDir::new().unwrap(), stem };
        for file in ["cuh", "cpp", "yaml"].map(|extension| format!("{stem}.{extension}")) {
            fs::copy(root().join("tests/build/state").join(&file), sample.path(&file)).unwrap();
        }
        sample
    }

    fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    #[track_caller]
    fn build(&self, status: i32, arch: &str) -> Outcome {
        let mut build = kernsmith();
        build.args([
            "build",
            &format!("{}.yaml", self.stem),
            "-o",
            "out",
            "--json",
            "-DNDEBUG",
            "--arch",
            arch,
        ]);
        expect_exit(status, build.current_dir(&self.folder))
    }

    /// Calls `check` with the program for the static library, and then for the shared one.
    fn with_programs(&self, library: &str, flags: &[&str], check: impl Fn(&Path)) {
        let mut compile = Command::new("g++");
        compile.args(["-c", &format!("{}.cpp", self.stem), "-o", "main.o", "-Iout/include", "-I."]);
        compile.args(flags).arg("-isystem").arg(toolchain().include);
        expect_exit(0, compile.current_dir(&self.folder));
        for extension in ["a", "so"] {
            let inputs =
                ["main.o", &format!("out/lib/lib{library}.{extension}")].map(|it| self.path(it));
            check(&link("g++", self.folder.path(), &inputs, true));
        }
    }
}

fn unit_names(report: &Value) -> Vec<&str> {
    report["units"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect()
}

#[test]
fn host_variables_and_specialisations_are_those_of_one_cxx_program() {
    let sample = Sample::new("host");
    sample.build(0, "sm_80");
    sample.with_programs("stateful", &["-O2", "-Wall", "-Werror"], |program| {
        let printed = expect_exit(0, &mut without_gpu(program)).stdout;
        // The unit of `special<7>` has other defines, and so a level of its own.
        assert_eq!(printed, "107 7 made124 1\n1070 1071\n70 70 70\n", "{program:?}");
    });
}

#[test]
fn units_that_share_a_written_device_variable_are_joined_or_refused() {
    let sample = Sample::new("device");
    assert_eq!(unit_names(&sample.build(0, "sm_80").json()), ["a", "d"]);
    let again = sample.build(0, "sm_80");
    assert_eq!((again.json()["compiled"].as_u64(), &*again.stderr), (Some(0), ""));
    sample.with_programs("devices", &["-DPRETEND"], |program| {
        assert_eq!(expect_exit(0, &mut Command::new(program)).stdout, "2\n");
    });

    let spec = fs::read_to_string(sample.path("device.yaml")).unwrap();
    fs::write(sample.path("device.yaml"), spec.replace("unit: a}", "flags: [-lineinfo]}")).unwrap();
    sample.build(1, "sm_80").assert_stderr_has(&[
        "set_gain (at device.yaml:5",
        "read_gain (at device.yaml:8",
        "the device variable `gain`",
        "differ in `flags`",
    ]);
}

#[test]
fn unrelated_headers_may_each_have_a_variable_of_one_name() {
    let sample = Sample::new("device");
    let mut spec = "name: apart\nkernels:\n".to_owned();
    for (name, number) in [("one", 1), ("two", 2)] {
        let header = format!(
            "__device__ int total = {number};\nint calls = {number};\n\
             template <int N> __global__ void {name}() {{ ++total; }}\n\
             template <int N> int {name}_calls() {{ return calls; }}\n"
        );
        fs::write(sample.path(&format!("{name}.cuh")), header).unwrap();
        spec += &format!(
            "  {name}: {{include: {name}.cuh, unit: {name}, text: 'template __global__ void \
             {name}<0>(); template int {name}_calls<0>();'}}\n"
        );
    }
    fs::write(sample.path("device.yaml"), spec).unwrap();
    let program = "template <int> int one_calls(); template <int> int two_calls();\n\
                   int main() { return 10 * one_calls<0>() + two_calls<0>(); }";
    fs::write(sample.path("device.cpp"), program).unwrap();
    assert_eq!(unit_names(&sample.build(0, "sm_80").json()), ["one", "two"]);
    sample.with_programs("apart", &[], |program| drop(expect_exit(12, &mut without_gpu(program))));
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_every_instance_sees_a_device_variable() {
    let sample = Sample::new("device");
    sample.build(0, "native");
    sample.with_programs("devices", &[], |program| {
        assert_eq!(expect_exit(0, &mut Command::new(program)).stdout, "2\n7 0 1\n");
    });
}

#[test]
fn a_static_whose_address_is_stored_ties_its_units_unless_it_is_const() {
    let sample = Sample::new("device");
    let spec = "name: stored\nkernels:\n  publish:\n    include: device.cuh\n    \
                text: 'template __global__ void publish<{n}>(const void**);'\n    \
                matrix: {n: [1, 2]}\n    unit: 'part{n}'\n";
    fs::write(sample.path("device.yaml"), spec).unwrap();
    for (declaration, units) in [
        ("int values[2] = {5, 6}", 1),
        ("const char* values[2] = {nullptr, \"six\"}", 1),
        ("const int values[2] = {5, 6}", 2),
        ("constexpr int values[2] = {5, 6}", 2),
        ("const char* const values[2] = {nullptr, \"six\"}", 2),
    ] {
        let header = format!(
            "inline __device__ const void* place() {{ static {declaration}; return values; }}\n\
             template <int N> __global__ void publish(const void** out) {{ out[N] = place(); }}\n"
        );
        fs::write(sample.path("device.cuh"), header).unwrap();
        assert_eq!(unit_names(&sample.build(0, "sm_80").json()).len(), units, "{declaration}");
    }
}
