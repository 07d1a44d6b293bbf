//! `NAME.h` beside other headers: those of earlier releases, and those that define macros.

use std::fs;
use std::process::Command;

use test_support::{Project, expect_exit};

/// What every header of the last release starts with. Never edit it: users have it.
const RELEASED: &str = include_str!("released/abi.txt");
/// Each include guard that a release has had, with a hash of what it holds. Never change a line.
/// What you add to templates/c/abi.h goes under a new guard, which gets a new line here.
const GUARDS: [(&str, u64); 4] = [
    ("KS_CONV_1", 3094050392204186334),
    ("KS_POOL_1", 10116905840666828320),
    ("KS_SHAPES_1", 6715386148808430745),
    ("KS_TYPES_1", 14895378196844803184),
];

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
        guards.push((name, kernsmith_plan::names::hash(held)));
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
fn a_library_may_be_named_like_a_header_of_the_c_library() {
    for name in ["features", "stdint", "stddef", "stdbool", "limits", "math", "string", "search"] {
        let project = generated(&CONV.replace("now", name));
        let ours = format!("#include \"{name}.h\"\n");
        let systems = "stdint stdio limits math string search stdlib".split(' ');
        let systems: String = systems.map(|stem| format!("#include <{stem}.h>\n")).collect();
        let main = format!(
            "int main(void) {{ return {name}_prepare() + INT_MAX * (strlen(\"\") > sqrt(2.0)); }}\n"
        );
        assert_compiles(&project, &format!("{ours}{systems}{main}"));
        assert_compiles(&project, &format!("{systems}{ours}{main}"));
    }
}

#[test]
fn a_library_that_would_hide_something_else_is_warned_of() {
    for (name, hidden) in [
        ("vector_types", "the compiler's header <vector_types.h>"),
        ("rt", "the system's librt"),
        ("ctypes", "the Python module `ctypes`"),
    ] {
        let project = Project::new(&CONV.replace("now", name));
        expect_exit(0, &mut project.command("generate"))
            .assert_stderr_has(&[hidden, "spec.yaml:1"]);
    }
}
