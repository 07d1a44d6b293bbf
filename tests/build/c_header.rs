//! `NAME.h` beside other headers: those of earlier releases, and those that define macros.

use std::fs;
use std::process::Command;

use crate::common::{Project, expect_exit};

/// What every header of the last release starts with. Never edit it: users have it.
const RELEASED: &str = include_str!("released/abi.txt");
/// Each include guard that a release has had, with a hash of what it holds. Never change a line.
/// What you add to templates/c/abi.h goes under a new guard, which gets a new line here.
const GUARDS: [(&str, u64); 2] = [("KS_CONV_1", 0), ("KS_TYPES_1", 0)];

const CONV: &str =
    "name: now\narchs: [sm_80]\nkernels: {conv: {family: conv, matrix: {dtype: [f16]}}}";

fn generated(spec: &str) -> Project {
    let project = Project::new(spec);
    expect_exit(0, &mut project.command("generate"));
    project
}

#[track_caller]
fn assert_compiles(project: &Project, source: &str) {
    project.write("caller.c", source);
    for language in [["cc", "-xc", "-std=c99"], ["c++", "-xc++", "-std=c++11"]] {
        let mut compile = Command::new(language[0]);
        compile.args(&language[1..]).args(["-pedantic", "-Wall", "-Wextra", "-Werror"]);
        compile.args(["-fsyntax-only", "-Iout/include", "caller.c"]);
        expect_exit(0, compile.current_dir(project.path("")));
    }
}

#[test]
fn headers_of_any_releases_can_be_included_in_any_order() {
    let project = generated(CONV);
    let start_of = |comment: &str| RELEASED.find(comment).unwrap();
    let conv = start_of("/* A convolution's geometry")..start_of("/* A view of GPU memory");
    project.write("before_conv.h", &RELEASED.replace(&RELEASED[conv], ""));
    project.write("with_conv.h", &format!("{RELEASED}int earlier_conv(const ks_conv*);\n"));
    let again = fs::read_to_string(project.out.join("include/now.h")).unwrap();
    project.write("again.h", &again.replace("now_", "again_").replace("_now_H", "_again_H"));

    for earlier in ["before_conv", "with_conv"] {
        for order in [[earlier, "now", "again"], ["now", earlier, "again"]] {
            let includes = order.map(|stem| format!("#include \"{stem}.h\"\n")).concat();
            let call = if earlier == "with_conv" { "earlier_conv(&conv)" } else { "conv.flip" };
            let body = format!("ks_conv conv = ks_conv_uniform(1, 0); return {call};");
            assert_compiles(&project, &format!("{includes}int main(void) {{ {body} }}\n"));
        }
    }
}

#[test]
fn what_an_include_guard_holds_never_changes() {
    let header = fs::read_to_string(generated(CONV).out.join("include/now.h")).unwrap();
    let (mut guards, mut lines) = (Vec::new(), header.lines());
    while let Some(line) = lines.next() {
        let Some(name) = line.strip_prefix("#ifndef ").filter(|name| name.starts_with("KS_"))
        else {
            continue;
        };
        let mut depth = 1;
        let held = lines.by_ref().take_while(|line| {
            depth += i32::from(line.starts_with("#if")) - i32::from(line.starts_with("#endif"));
            depth > 0
        });
        guards.push((name, kernsmith::plan::names::hash(held)));
    }
    assert_eq!(guards, GUARDS, "an earlier header would hide the change; use a new guard");
}

#[test]
fn an_argument_may_be_named_like_any_macro() {
    let project = Project::new(
        "
name: named
archs: [sm_80]
kernels:
  put:
    include: put.cuh
    global: put<{CHAR_BIT}>
    matrix: {CHAR_BIT: [1, 2]}
    args: {out: 'mut i32[INT_MAX]', INT_MAX: i32, cudaStreamDefault: i32, users_own: i32, st_mtime: i32}
    launch: {grid: 'cpp(\"users_own\")', block: INT_MAX}
",
    );
    let kernel = "template <int N> __global__ void put(int*, int, int, int, int) {}";
    project.write("put.cuh", &format!("#define users_own 1\n{kernel}\n"));
    expect_exit(0, &mut project.command("build"));
    let call = "int main(void) { return named_put(1, 0, INT_MAX, 0, 0, 0, 0, 0, 0); }";
    let includes =
        ["<limits.h>", "<sys/stat.h>", "\"named.h\""].map(|it| format!("#include {it}\n"));
    assert_compiles(&project, &format!("{}{call}\n", includes.concat()));
    let binding = fs::read_to_string(project.out.join("python/named.py")).unwrap();
    assert!(binding.contains("INT_MAX: "), "the bindings keep the name");
}

#[test]
fn a_library_that_would_hide_something_of_the_systems_is_refused() {
    for (name, hidden) in [
        ("features", "the system's header <features.h>"),
        ("vector_types", "CUDA's header <vector_types.h>"),
        ("rt", "the system's librt"),
        ("ctypes", "the Python module `ctypes`"),
    ] {
        let project = Project::new(&CONV.replace("now", name));
        expect_exit(2, &mut project.command("generate"))
            .assert_stderr_has(&[hidden, "spec.yaml:1"]);
    }
}

#[test]
fn no_library_can_hide_what_its_own_header_or_binding_needs() {
    let project = generated(CONV);
    let mut list = Command::new("cc");
    list.args(["-M", "-xc", "-include", "cuda_runtime.h", "out/include/now.h", "-I"]);
    let rule =
        expect_exit(0, list.arg(crate::common::toolchain().include).current_dir(project.path("")));
    let headers = rule
        .stdout
        .split_whitespace()
        .filter_map(|it| it.rsplit_once("/include/")?.1.strip_suffix(".h"));
    let binding = fs::read_to_string(project.out.join("python/now.py")).unwrap();
    let modules =
        binding.lines().filter_map(|line| line.strip_prefix("import ")?.split([' ', '.']).next());
    let needed: Vec<&str> =
        headers.chain(modules).filter(|it| *it != "now" && !it.contains('/')).collect();
    assert!(needed.contains(&"features") && needed.contains(&"ctypes"), "{needed:?}");
    for name in needed {
        let planned = kernsmith::pipeline::plan_text(
            "s.yaml",
            &CONV.replace("now", name),
            &Default::default(),
        );
        assert!(planned.is_err(), "a library may be named `{name}`");
    }
}
