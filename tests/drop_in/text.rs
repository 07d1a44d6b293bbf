//! Text functions, a kernel's own `let`, and `files`.

use std::fs;

use test_support::{Project, expect_exit};

use crate::built_rows;

fn project(keys: &str) -> Project {
    let keys = keys.replace('\n', "\n    ");
    Project::new(&format!("name: r\nkernels:\n  k:\n    {keys}"))
}

fn generated(project: &Project, path: &str) -> String {
    expect_exit(0, &mut project.command("generate"));
    fs::read_to_string(project.out.join(path)).unwrap()
}

#[test]
fn a_kernels_let_reaches_every_key_and_no_label() {
    let project = project(
        "global: k<{dtype}, {threads}, {upper(concat(dtype, \"_x\", warps))}>\n\
         matrix: {dtype: [half], warps: [1, 2]}\n\
         let: {threads: 32 * warps, blocks: 'ceil_div(n, threads)'}\nwhere: threads > 32\n\
         unit: u_{lower(\"AB\")}_{threads}\nargs: {n: i64}\nlaunch: {grid: blocks, block: threads}",
    );
    assert!(generated(&project, "src/u_ab_64.cu").contains("k<__half, 64, HALF_X2>"));
    assert_eq!(built_rows(&project.out), ["k/dtype=f16/warps=2"]);
    let header = fs::read_to_string(project.out.join("include/r.h")).unwrap();
    assert!(!header.contains("threads,") && !header.contains("blocks"), "{header}");
}

#[test]
fn rows_are_printed_in_the_users_shape() {
    let project = project(
        "text: F({dtype}, {head})\nmatrix: {dtype: [f16, f32], head: [256, 64, 128]}\nfiles:\n  \
         chain.inc:\n    each: if (d <= {head}) {{ go<{head}>(); }}\n    between: \"\\nelse \"\n    \
         after: \"\\nelse fail();\"\n    sort: head\n  \
         sub/list.h:\n    before: '#pragma once'\n    each: '  X({dtype}, {head})'\n    \
         where: head != 128\n    sort: [dtype, -head]",
    );
    let chain = "if (d <= 64) { go<64>(); }\nelse if (d <= 128) { go<128>(); }\n\
                 else if (d <= 256) { go<256>(); }\nelse fail();\n";
    assert_eq!(generated(&project, "include/chain.inc"), chain);
    let list = "#pragma once\n  X(__half, 256)\n  X(__half, 64)\n  X(float, 256)\n  X(float, 64)\n";
    assert_eq!(generated(&project, "include/sub/list.h"), list);

    // The file has no marker, so only its digest shows that the user has changed it.
    project.write("out/include/chain.inc", "mine");
    assert_eq!(generated(&project, "include/chain.inc"), chain);
    assert_eq!(fs::read_to_string(project.out.join("include/chain.inc.orig")).unwrap(), "mine");
    project.write("spec.yaml", "name: r\nkernels:\n  k: {text: F}");
    generated(&project, "manifest.json");
    assert!(!project.out.join("include/sub").exists());
}

#[test]
fn groups_nest_and_a_file_has_several_parts() {
    let project = project(
        "text: F({dtype}, {head}, {wide})\nwhere: dtype == f16 || wide\n\
         matrix: {head: [128, 64], dtype: [f16, f32], wide: [true, false]}\nfiles:\n  all.h:\n    \
         - each: void run_{dtype}();\n    \
         - sort: head\n      each:\n        before: 'void run_{dtype}() {{'\n        after: '}}'\n        \
         each: {before: '  case {head}: ', each: 'go<{wide}>()', between: ' || ', after: ;}",
    );
    let expected = "void run_f16();\nvoid run_f32();\n\
        void run_f16() {\n  case 64: go<true>() || go<false>();\n  case 128: go<true>() || go<false>();\n}\n\
        void run_f32() {\n  case 64: go<true>();\n  case 128: go<true>();\n}\n";
    assert_eq!(generated(&project, "include/all.h"), expected);
}

#[test]
fn format_prints_as_a_text_does() {
    const CPP: &str = "K_{dtype}<{dtype}, {[n, n + 1]}, {n > 1}>{{}}";
    let project = project(&format!(
        "matrix: {{dtype: [bf16], n: [2]}}\nlet:\n  class: format(\"{CPP}\")\nunit: u\n\
         text: A({{class}}) B({CPP})"
    ));
    let printed = "K_bf16<__nv_bfloat16, 2, 3, true>{}";
    assert!(generated(&project, "src/u.cu").contains(&format!("A({printed}) B({printed})")));
}

#[test]
fn mistakes_are_named() {
    let doubling: String = (1..20).map(|n| format!("\n  a{n}: a{0} + a{0}", n - 1)).collect();
    let long = "x".repeat(600);
    let cases = [
        ("matrix: {n: [1]}\nlet: {n: 2}".into(), "`n` is also an axis"),
        ("let: {a: b, b: 1}".into(), "`b` is used before it is defined"),
        (
            "matrix: {n: [1]}\nlet: {m: n}\nwhere: '{ let n = 2; m == n }'".into(),
            "which a `let` hides",
        ),
        (format!("let:\n  a0: 1{doubling}"), "more than 1024 parts"),
        (format!("matrix: {{w: [{long}]}}\nunit: '{{concat(w, w)}}'"), "more than 1024 bytes"),
        (
            "args: {n: i32}\nmatrix: {w: [a]}\nselect: {w: lower(n)}".into(),
            "cannot read the arguments",
        ),
        ("let: {c: 'K<{a}, {b}>'}".into(), "write `format("),
        ("let: {c: '\"K<{}>\".format(1)'}".into(), "`format` is no method"),
        ("let: {c: 'format(\"K<{}>\", 1)'}".into(), "`format` takes one string"),
        ("files: {x.h: {each: \"f() {\\n#if A\\n}\"}}".into(), "no expression follows"),
        ("files: {x.h: {each: {each: a, sort: 1}}}".into(), "unknown key `sort`"),
        ("files: {../x.h: {each: a}}".into(), "not a safe file name"),
        ("files: {r.h: {each: a}}".into(), "in the way of `r.h`"),
        ("files: {x.h: {before: a}}".into(), "has no `each`"),
        ("files: {x.h: {each: '{nothing}'}}".into(), "unknown name `nothing`"),
    ];
    for (keys, message) in cases {
        let keys: String = keys;
        let outcome = expect_exit(2, &mut project(&format!("host: k\n{keys}")).command("generate"));
        outcome.assert_stderr_has(&[message]);
    }
}
