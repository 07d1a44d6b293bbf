//! Keys and names.

use super::{axes, kernel_and, kernel_with, load};
use crate::Cudart;

fn library_with(lines: &str) -> String {
    format!("{lines}\n{}", kernel_and(""))
}

#[test]
fn library_keys_are_read() {
    assert_eq!(load(&kernel_and("")).valid().cudart, Cudart::Static);
    let spec = load(&library_with("version: 1\ncudart: shared\nexport: c")).valid();
    assert_eq!(spec.cudart, Cudart::Shared);
    assert!(!spec.kernels[0].damaged);
}

#[test]
fn a_newer_format_says_only_to_upgrade() {
    let spec = load(&library_with("novel: 1\nversion: 2")).refused(&["2:10 ~ format 2 ~ upgrade"]);
    assert!(spec.is_none());
}

#[test]
fn wrong_library_keys_are_explained() {
    let cases = [
        ("version: 0", "1:10 ~ `version: 1`"),
        ("arch: 80", "1:1 unknown key `arch`; did you mean `archs`?"),
        ("cudart: shraed", "1:9 ~ did you mean `shared`?"),
        ("export: c++", "1:9 ~ did you mean `cxx`?"),
        ("include_dirs: [cuda]", "1:16 ~ folder/cuda` is not a folder"),
        ("flags: -G", "1:1 ~ move it into each kernel"),
        ("add: {family: elementwise}", "1:1 ~ indent it under `kernels`"),
        ("let: [a]", "1:6 expected a map"),
    ];
    for (line, expected) in cases {
        load(&library_with(line)).refused(&[expected]).unwrap();
    }
    load("archs: 80").refused(&["1:1 the spec has no `kernels`", "1:1 the spec has no `name`"]);
    load("nmae: a\nkernel: {}")
        .refused(&["1:1 ~ did you mean `name`?", "2:1 ~ did you mean `kernels`?"]);
    load("name: a\nkernels: {}").refused(&["2:10 ~ found an empty map"]);
}

#[test]
fn wrong_kernel_keys_are_explained() {
    let cases = [
        ("wehre: true", "5:5 unknown key `wehre`; did you mean `where`?"),
        ("dtypes: [f16]", "5:5 ~ `matrix: {dtype: [...]}`"),
        ("select: {op: add}", "5:5 this `select` rule can never fire"),
        ("prefer: [{op: add}]", "5:5 this `prefer` rule can never fire"),
        ("params: [op]", "5:5 this `params` rule can never fire"),
        ("include: a.cuh", "5:5 `include` does not go with `family`"),
        ("inputs: [a, a]", "5:17 the input `a` appears twice"),
        ("inputs: a, 2b", "5:16 `2b` is not a valid input name"),
        ("problems: [8]", "5:16 expected a map of sizes"),
        ("expr: [a]", "5:11 expected an expression, found a list"),
    ];
    for (line, expected) in cases {
        assert!(load(&kernel_and(line)).refused(&[expected]).unwrap().kernels[0].damaged);
    }
    load("name: a\nkernels:\n  k: {matrix: {n: 1}}")
        .refused(&["3:3 the kernel `k` has no `family`"]);
}

#[test]
fn names_are_identifiers() {
    for name in ["my-lib", "größe", "2x", "_x", "'a;$(b)'", "''", &"n".repeat(65)] {
        let text = kernel_and("").replace("demo", name).replace("  k:", &format!("  {name}:"));
        load(&text).refused(&["1:7 ~ not a valid library name", "3:3 ~ not a valid kernel name"]);
    }
    assert_eq!(load(&kernel_and("").replace("demo", &"n".repeat(64))).valid().name.value.len(), 64);
    load(&kernel_with("matrix: {a b: [1]}")).refused(&["5:14 `a b` is not a valid axis name"]);
    load(&library_with("let: {a-b: 1}")).refused(&["1:7 `a-b` is not a valid `let` name"]);
}

#[test]
fn what_uses_a_broken_axis_is_left_out_with_it() {
    let lines = "matrix: {op: [add], n: [], m: n * 2}\nwhere: [m > 1, op == add]\nunit: k{n}";
    let spec = load(&kernel_with(lines)).refused(&["5:28 this axis has no values"]).unwrap();
    let kernel = &spec.kernels[0];
    assert_eq!(axes(kernel), "op=add");
    assert_eq!(kernel.conditions.len(), 1);
    assert!(kernel.unit.is_none() && kernel.damaged);
}

#[test]
fn an_alias_of_a_broken_kernel_is_damaged_too() {
    let text = kernel_and("expr: ~").replace("  k:", "  k: &k") + "  twin: *k\n";
    let spec = load(&text).refused(&["5:11 ~ no value"]).unwrap();
    assert!(spec.kernels[0].damaged && spec.kernels[1].damaged);
}
