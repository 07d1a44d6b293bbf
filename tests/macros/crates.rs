//! What only a real build shows: build.rs and the macros working together.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;
use test_support::{expect_exit, root};

use crate::cargo;

/// The module of docs/macro.md.
fn documented() -> String {
    let page = fs::read_to_string(root().join("docs/macro.md")).unwrap();
    let start = page.find("\n#[kernsmith_macros::library").unwrap();
    page[start..].split_once("```").unwrap().0.to_owned()
}

const CALLER: &str = "
    use kernsmith_runtime::{BufferMut, Error, Stream};
    pub fn call<B: BufferMut<Element = f32>>(s: &impl Stream, x: &B, y: &mut B) -> Result<(), Error> {
        unsafe { gpu::axpy::<f32>(s, 2.0, x, y, 3) }
    }";

pub struct Crate(TempDir);

impl Crate {
    /// `inputs` are the calls on `Build` that name them.
    pub fn new(name: &str, inputs: &str, library: &str) -> Crate {
        let this = Crate(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        let [core, macros, runtime] =
            ["generator/core", "macros", "generated/runtime"].map(|path| root().join(path));
        let manifest = format!(
            "package = {{ name = {name:?}, edition = '2024' }}
             features.doubles = []
             dependencies.kernsmith-macros.path = {macros:?}
             dependencies.kernsmith-runtime.path = {runtime:?}
             build-dependencies.kernsmith.path = {core:?}
             [workspace]"
        );
        fs::create_dir(this.0.path().join("src")).unwrap();
        this.write("Cargo.toml", &manifest);
        this.write("axpy.cuh", include_str!("../../examples/macro/src/axpy.cuh"));
        this.write("src/lib.rs", library);
        this.script(inputs);
        this
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    fn write(&self, file: &str, text: &str) {
        fs::write(self.path(file), text).unwrap();
    }

    fn script(&self, inputs: &str) {
        let call = format!("kernsmith::Build::new(){inputs}.compile()");
        self.write("build.rs", &format!("fn main() -> Result<(), kernsmith::Error> {{ {call} }}"));
    }

    fn cargo(&self, command: &str) -> Command {
        cargo(self.0.path(), command)
    }

    /// As docs.rs builds it, where there is no nvcc.
    pub fn without_nvcc(&self, command: &str) -> Command {
        let mut cargo = self.cargo(command);
        cargo.env("DOCS_RS", "1").env("KERNSMITH_NVCC", "/no/nvcc");
        cargo
    }
}

pub const SOURCE: &str = r#".source("src/lib.rs")"#;

#[test]
fn the_documented_module_builds_until_a_type_differs_from_the_cxx() {
    let user = Crate::new("mismatch", SOURCE, &(documented() + CALLER));
    assert_eq!(expect_exit(0, &mut user.cargo("build")).stderr, "");

    user.write("src/lib.rs", &documented().replace("a: f32", "a: f64"));
    expect_exit(101, &mut user.cargo("build")).assert_stderr_has(&["`a`", "f64", "src/lib.rs:"]);
}

#[test]
fn docs_need_no_nvcc_and_an_undeclared_dtype_does_not_compile() {
    let user = Crate::new("undeclared", SOURCE, &(documented() + CALLER));
    assert_eq!(expect_exit(0, &mut user.without_nvcc("build")).stderr, "");

    user.write("src/lib.rs", &(documented() + &CALLER.replace("f32", "f64")));
    let outcome = expect_exit(101, &mut user.without_nvcc("build"));
    outcome.assert_stderr_has(&["`axpy` is not declared for `f64`", "one of: f16, f32"]);
}

#[test]
fn a_feature_adds_instances_and_a_cfg_that_build_rs_missed_is_caught() {
    let module = documented().replace("[f16, f32]", r#"[f32, #[cfg(feature = "doubles")] f64]"#);
    let manifest = r#"
        const MANIFEST: &str = include_str!(concat!(env!("OUT_DIR"), "/trimmed_gpu/manifest.json"));
        #[test] fn count() { print!("<{}>", MANIFEST.matches("axpy/T=").count()) }"#;
    let user = Crate::new("trimmed", SOURCE, &(module + manifest));
    let count = |features: &[&str]| {
        let mut test = user.without_nvcc("test");
        expect_exit(0, test.arg("--lib").args(features).args(["--", "--nocapture"])).stdout
    };
    assert!(count(&[]).contains("<1>"));
    assert!(count(&["--features=doubles"]).contains("<2>"));

    let mut unseen = user.without_nvcc("rustc");
    let outcome = expect_exit(101, unseen.args(["--", "--cfg", r#"feature="doubles""#]));
    outcome.assert_stderr_has(&["build.rs saw another value for this cfg"]);
}

#[test]
fn a_tuning_file_is_followed_from_the_moment_that_it_appears() {
    let library = r#"
        #[kernsmith_macros::library(archs(sm_80))]
        mod gpu {
            #[kernel(include = "axpy.cuh", global = "axpy<{T}>", matrix(T = [f32], block = [128, 256]),
                     launch(grid = ceil_div(n, block), block = block), prefer((block = 256)),
                     problems((n = 9)))]
            unsafe fn axpy<T>(a: f32, #[len(n)] x: &[T], #[len(n)] y: &mut [T], n: i64);
        }
        const MANIFEST: &str = include_str!(concat!(env!("OUT_DIR"), "/tuned_gpu/manifest.json"));
        #[test] fn count() { print!("<{}>", MANIFEST.matches("block=256").count()) }"#;
    let user = Crate::new("tuned", SOURCE, &(library.to_owned() + CALLER));
    let test = || {
        let mut test = user.without_nvcc("test");
        test.args(["--lib", "--", "--nocapture"]);
        test
    };
    assert!(expect_exit(0, &mut test()).stdout.contains("<1>"));

    let tuning = "version: 1\nsm_80:\n  axpy/T=f32: \
                  {device: G, tried: [block=128, block=256], chosen: {block=128: [{n: 9}]}}";
    user.write("src/lib.tuning.yaml", tuning);
    assert!(expect_exit(0, &mut test()).stdout.contains("<0>"));
    user.write("src/lib.tuning.yaml", &tuning.replace("device", "devise"));
    expect_exit(101, &mut test()).assert_stderr_has(&["src/lib.tuning.yaml:3:"]);
}

#[test]
fn a_module_that_changed_behind_build_rs_is_caught() {
    let user = Crate::new("stale", SOURCE, &(documented() + "mod other;"));
    user.write("src/other.rs", "");
    expect_exit(0, &mut user.without_nvcc("build"));

    let path = user.0.path().join("src/lib.rs");
    let written = path.metadata().unwrap().modified().unwrap();
    user.write("src/lib.rs", &(documented().replace("block = 256", "block = 128") + "mod other;"));
    File::open(&path).unwrap().set_modified(written).unwrap();
    user.write("src/other.rs", "// Makes cargo run rustc, but not build.rs.");
    let outcome = expect_exit(101, &mut user.without_nvcc("build"));
    outcome.assert_stderr_has(&["this module differs from the one that build.rs compiled"]);
}

#[test]
fn the_line_that_build_rs_lacks_is_given() {
    let yaml = r#"pub mod yaml { kernsmith_macros::bindings!("./kernels.yaml"); }"#;
    let user = Crate::new("unnamed", SOURCE, &(documented() + "mod other;" + yaml));
    user.write("src/other.rs", &documented());
    user.write("kernels.yaml", &fs::read_to_string(root().join("examples/demo.yaml")).unwrap());
    expect_exit(101, &mut user.without_nvcc("build")).assert_stderr_has(&[
        r#"kernsmith::Build::new().source("src/other.rs").compile()?;"#,
        r#"kernsmith::Build::new().spec("./kernels.yaml").compile()?;"#,
    ]);

    user.script(&format!(r#"{SOURCE}.source("src/other.rs").spec("kernels.yaml")"#));
    expect_exit(0, &mut user.without_nvcc("build"));
}

#[test]
fn a_user_compiles_nothing_of_the_cli_or_the_audit() {
    let user = Crate::new("lean", SOURCE, "");
    let tree = expect_exit(0, user.cargo("tree").args(["--prefix=none"])).stdout;
    let has = |name: &str| tree.lines().any(|line| line.split(' ').next() == Some(name));
    assert!(has("kernsmith"));
    for name in ["kernsmith-cli", "kernsmith-audit", "clap", "cudarc", "indicatif", "anyhow"] {
        assert!(!has(name), "{name} in:\n{tree}");
    }
}

#[test]
fn a_header_that_appears_and_hides_the_toolkits_runs_the_script_again() {
    let user = Crate::new("hidden", SOURCE, &(documented() + CALLER));
    let header = fs::read_to_string(user.0.path().join("axpy.cuh")).unwrap();
    user.write("axpy.cuh", &format!("#include \"cuda_pipeline.h\"\n{header}"));
    expect_exit(0, &mut user.cargo("build"));
    let mut again = user.cargo("build");
    let log =
        expect_exit(0, again.env("CARGO_LOG", "cargo::core::compiler::fingerprint=info")).stderr;
    assert!(!log.contains("dirty"), "{log}");

    user.write("cuda_pipeline.h", "#error it was noticed");
    expect_exit(101, &mut user.cargo("build")).assert_stderr_has(&["it was noticed"]);
}

#[test]
fn launchers_are_declared_as_they_are() {
    let library = r##"
        #[repr(C)] pub struct Context([u64; 2]);
        #[kernsmith_macros::library(archs(sm_90))]
        mod gpu {
            use super::Context;
            #[kernel(include = "launchers.cuh", host = "with_context")]
            unsafe fn with_context(#[cpp("Context")] c: &mut Context, queue: Stream, #[len(1)] x: &mut [i32]);
            #[kernel(include = "launchers.cuh", global = "cluster_size", launch(grid = 16, block = 1, cluster = width))]
            unsafe fn cluster_size(#[len(1)] x: &mut [i32], #[launch] width: i32);
        }
        use kernsmith_runtime::{BufferMut, Error, Stream};
        pub fn call(s: &impl Stream, c: &mut Context, x: &mut impl BufferMut<Element = i32>) -> Result<(), Error> {
            unsafe { gpu::with_context(s, c, x).and(gpu::cluster_size(s, x, 2)) }
        }"##;
    let user = Crate::new("as_they_are", SOURCE, library);
    user.write("context.h", include_str!("../drop_in/launchers/context.h"));
    user.write("launchers.cuh", include_str!("../drop_in/launchers/launchers.cuh"));
    assert_eq!(expect_exit(0, &mut user.cargo("build")).stderr, "");
}

#[test]
fn device_code_alone_becomes_constants() {
    let library = r#"
        kernsmith_macros::bindings!("parts.yaml");
        #[test] fn list() { print!("<{:?} {}>", modules::AXPY.kernels, modules::AXPY.fatbin.len() > 500) }"#;
    let user = Crate::new("alone", r#".spec("parts.yaml").emit("fatbin")"#, library);
    let kernel = "{include: axpy.cuh, global: 'axpy<{T}>', matrix: {T: [f16, f32]}}";
    user.write("parts.yaml", &format!("name: parts\narchs: 80\nkernels:\n  axpy: {kernel}"));
    let printed = expect_exit(0, user.cargo("test").args(["--lib", "--", "--nocapture"])).stdout;
    assert!(printed.contains(r#"<["axpy_f16", "axpy_f32"] true>"#), "{printed}");
}
