//! `export: cxx`: C++ programs that use a library's instantiations.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use test_support::{expect_exit, kernsmith, root, snapshot, toolchain, use_cache};

use crate::tools::{exports, link, symbols, without_gpu};

fn build(spec: &Path, folder: &Path, arch: &str) -> serde_json::Value {
    let mut build = kernsmith();
    use_cache(&mut build, &folder.join("cache"));
    expect_exit(
        0,
        build.arg("build").arg(spec).args(["--json", "--arch", arch, "-o"]).arg(folder.join("out")),
    )
    .json()
}

/// Builds examples/cxx as docs/cxx.md says, and calls `check` with the program for each library.
fn with_example(arch: &str, check: impl Fn(&Path)) {
    let (folder, example) = (TempDir::new().unwrap(), root().join("examples/cxx"));
    let folder = folder.path();
    build(&example.join("ramps.yaml"), folder, arch);
    let mut compile = Command::new("g++");
    compile.arg("-c").arg(example.join("main.cpp")).args(["-Wall", "-Werror", "-Iout/include"]);
    compile.arg("-I").arg(&example).arg("-isystem").arg(toolchain().include);
    expect_exit(0, compile.current_dir(folder));
    for library in ["out/lib/libramps.a", "out/lib/libramps.so"] {
        check(&link("g++", folder, &["main.o", library].map(|file| folder.join(file)), false));
    }
}

#[test]
fn the_example_links_with_only_a_host_compiler() {
    with_example("sm_80", |program| {
        expect_exit(1, &mut without_gpu(program)).assert_stderr_has(&["CUDA: "]);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_the_example_runs() {
    with_example("native", |program| {
        assert_eq!(expect_exit(0, &mut Command::new(program)).stdout, "0 0.5 1 1.5\n");
    });
}

/// cxx/shapes.yaml, and cxx/user.cu compiled against it.
struct Shapes {
    folder: TempDir,
    arch: &'static str,
}

const HOST_RESULTS: &str = "101 202 16 1\n";

impl Shapes {
    fn new(arch: &'static str) -> Shapes {
        let shapes = Shapes { folder: TempDir::new_in("/tmp").unwrap(), arch };
        for file in ["templates.cuh", "user.cu"] {
            fs::copy(root().join("tests/build/cxx").join(file), shapes.path(file)).unwrap();
        }
        shapes.build("static");
        let mut nvcc = Command::new(toolchain().nvcc);
        nvcc.args(["-c", "user.cu", "-I.", "-Iout/include", "-Werror=all-warnings"]);
        nvcc.args([
            "-static-global-template-stub=false",
            "-device-entity-has-hidden-visibility=false",
        ]);
        expect_exit(0, nvcc.arg(format!("-arch={arch}")).current_dir(&shapes.folder));
        shapes
    }

    fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    fn build(&self, cudart: &str) -> serde_json::Value {
        let spec = format!("cudart: {cudart}\n{}", include_str!("cxx/shapes.yaml"));
        fs::write(self.path("shapes.yaml"), spec).unwrap();
        build(&self.path("shapes.yaml"), self.folder.path(), self.arch)
    }

    fn link(&self, extension: &str, shared_cudart: bool) -> PathBuf {
        let library = self.path("out/lib/libshapes").with_extension(extension);
        link("g++", self.folder.path(), &[self.path("user.o"), library], shared_cudart)
    }

    /// Each way in which the program and the library have one CUDA runtime between them.
    fn with_programs(&self, check: impl Fn(&Path)) {
        check(&self.link("a", false));
        self.build("shared");
        check(&self.link("a", true));
        check(&self.link("so", true));
    }
}

#[test]
fn a_cuda_program_uses_kernels_and_text_without_instantiating_them() {
    let shapes = Shapes::new("sm_80");
    let instantiations =
        ["void shapes::fill<3>(int*)", "int shapes::offset<2>()", "shapes::Square<4>::area()"];
    let wanted = symbols(&shapes.path("user.o"), &["--undefined-only"]);
    assert!(instantiations.iter().all(|name| wanted.contains(*name)), "{wanted:?}");

    for (library, flag) in [("libshapes.a", "--extern-only"), ("libshapes.so", "--dynamic")] {
        let exported = exports(&shapes.path("out/lib").join(library), flag);
        assert!(instantiations.iter().all(|name| exported.contains(*name)), "{exported:?}");
        let is_the_users = |name: &str| name.contains("shapes::") && !name.contains("ks::");
        let is_internal = |name: &str| {
            name.starts_with("shapes_ks_") && !name.ends_with("fill") && !name.ends_with("_python")
        };
        for name in &exported {
            assert!(is_the_users(name) || name.starts_with("shapes_"), "{library} exports {name}");
            assert!(library.ends_with(".a") || !is_internal(name), "{library} exports {name}");
        }
    }
    let read = || fs::read(shapes.path("out/lib/libshapes.a")).unwrap();
    let first = read();
    // Only the unit of raw text is compiled again.
    for (entry, (bytes, _)) in snapshot(&shapes.path("cache")) {
        if String::from_utf8_lossy(&bytes).contains("only_weak_symbols") {
            fs::remove_file(shapes.path("cache").join(entry)).unwrap();
        }
    }
    assert_eq!(shapes.build("static")["compiled"], 1);
    assert!(read() == first, "raw text is not reproducible");
    shapes.with_programs(|program| {
        assert_eq!(expect_exit(0, &mut without_gpu(program)).stdout, HOST_RESULTS);
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_cuda_program_launches_the_librarys_kernels() {
    Shapes::new("native").with_programs(|program| {
        let printed = expect_exit(0, Command::new(program).arg("launch")).stdout;
        assert_eq!(printed, format!("{HOST_RESULTS}3 5 5\n"));
    });
}
