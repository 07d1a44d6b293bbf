//! The keys of a user's own template.

use super::{kernel_with, load};
use crate::expr::Value;
use crate::{
    ArgumentKind, AxisValues, Body, Export, Form, Piece, Requirement, SettingValue, Spec, Template,
};

/// A spec whose one kernel has this first line, and the others from line 5 and column 5.
pub fn template_with(body: &str, lines: &str) -> String {
    kernel_with(lines).replacen("family: elementwise", body, 1)
}

pub fn template(spec: &Spec) -> &Template {
    let Body::Template(template) = &spec.kernels[0].body else { panic!("it is a family") };
    template
}

#[test]
fn every_key_of_a_global_is_read() {
    let lines = "doc: \"Scales.\\n\\nIn place.\\n\"
include: [a.cuh, <cub/cub.cuh>, '\"b_{head}.h\"']
namespace: ::flash::sm90
requires: CUTLASS
defines: HEAD=2 * {head}
matrix: {head: [64], causal: True, t: torch.float16}
args: {x: 'mut t[n]', n: i64}
safe: true
launch: {grid: [n, 2], block: 256, shared: head * 4}
select: {causal: False, t: torch.float16}
prefer: [{when: n < 9, tile: {m: 1}}, {head: 64}]
params: head, t";
    let spec = load(&template_with("global: scale<{t}>", lines)).valid();
    let (kernel, template) = (&spec.kernels[0], template(&spec));
    let written = |span| spec.sources.text(span);
    assert_eq!((template.form, spec.export), (Form::Global, Export::C));
    assert_eq!(kernel.doc, ["Scales.", "", "In place."]);
    assert!(matches!(&template.cpp.value[1], Piece::Printed(t) if written(t.span) == "t"));
    let define = &kernel.defines[0].1.value[1];
    assert!(matches!(define, Piece::Printed(head) if written(head.span) == "head"));
    let pieces: Vec<usize> = template.includes.iter().map(|text| text.value.len()).collect();
    assert_eq!(pieces, [1, 1, 3]);
    assert_eq!(template.namespace.as_deref(), Some("flash::sm90"));
    assert!(template.requires.contains(&Requirement::Cutlass));
    let axes = &kernel.matrix[0].axes;
    assert!(matches!(axes[1].values, AxisValues::Computed(_)));
    assert!(matches!(axes[2].values, AxisValues::Listed(_)));
    assert!(matches!(template.args[0].kind, ArgumentKind::Buffer { mutable: true, .. }));
    assert_eq!(template.safe.map(written), Some("true"));
    let launch = template.launch.as_ref().unwrap();
    assert_eq!((launch.grid.len(), launch.block.len()), (2, 1));
    assert_eq!(written(launch.shared.as_ref().unwrap().span), "head * 4");
    assert!(matches!(&template.select[0].value,
        SettingValue::Computed(value) if value.kind == crate::expr::Kind::Bool(false)));
    assert!(matches!(template.select[1].value, SettingValue::Written(_)));
    assert!(template.prefer[0].when.is_some() && template.prefer[1].when.is_none());
    assert!(matches!(&template.prefer[0].settings[0].value,
        SettingValue::Written(tile) if matches!(tile.value, Value::Record(_))));
    assert_eq!(written(template.params.as_ref().unwrap().value[1].span), "t");
}

#[test]
fn text_implies_cxx_and_needs_no_matrix() {
    let spec = load(&template_with("text: int f() {{ return 1; }}", "declare: int f();")).valid();
    assert_eq!(spec.export, Export::Cxx);
    assert!(spec.kernels[0].matrix.is_empty() && template(&spec).declare.is_some());
    assert!(matches!(&template(&spec).cpp.value[..],
        [Piece::Literal(text)] if text == "int f() { return 1; }"));
    let exported = format!("export: cxx\n{}", template_with("global: f", ""));
    assert_eq!(load(&exported).valid().export, Export::Cxx);
}

#[test]
fn keys_go_with_their_form() {
    let cases = [
        ("host: f", "launch: {grid: 1, block: 1}", "5:5 `launch` does not go with `host`"),
        ("host: f", "declare: x", "5:5 `declare` does not go with `host`"),
        ("host: f", "global: f", "5:5 this kernel has both `host` and `global`"),
        ("host: f", "family: elementwise", "5:5 this kernel has both `host` and `family`"),
        ("text: f", "problems: {n: 1}", "5:5 `problems` does not go with `text` ~ no entry point"),
        ("host: f", "include_dirs: a", "5:5 ~ move it to the top level"),
        ("text: f", "args: {n: i32}", "5:5 `args` does not go with `text` ~ no entry point"),
        ("text: f", "select: {a: 1}", "5:5 `select` does not go with `text`"),
        ("text: f", "safe: true", "5:5 `safe` does not go with `text`"),
        ("global: f", "args: {n: i32}", "5:5 this kernel has `args` but no `launch`"),
        ("global: f", "args: {n: i32}\nlanch: {}", "6:5 ~ did you mean `launch`?"),
        ("global: f", "grid: 1", "5:5 ~ under `launch`"),
    ];
    for (body, lines, expected) in cases {
        let spec = load(&template_with(body, lines)).refused(&[expected]).unwrap();
        let template = template(&spec);
        assert!(spec.kernels[0].damaged);
        let is_launched = template.form == Form::Global && !template.args.is_empty();
        assert_eq!(template.launch.is_some(), is_launched);
    }
    load(&template_with("glboal: f", "")).refused(&["4:5 ~ did you mean `global`?"]);
}

#[test]
fn wrong_values_are_explained() {
    let cases = [
        ("launch: {grid: 1}", "5:13 this `launch` has no `block`"),
        ("launch: {grid: 1, blokc: 1}", "5:23 ~ did you mean `block`?"),
        ("launch: {grid: [1, 1, 1, 1], block: 1}", "5:20 `grid` has 4 values"),
        ("launch:\n  grid: dim3(min(a, b), c)\n  block: 1", "6:13 ~ [min(a, b), c]"),
        ("launch:\n  grid: (a), (b)\n  block: 1", "6:13 ~ [(a), (b)]"),
        ("launch: {grid: ceil_div(n, 256), block: 1}", "5:20 ~ \"ceil_div(n, 256)\""),
        ("safe: true", "5:11 ~ has no `args`"),
        ("safe: yes", "5:11 expected `true` or `false`"),
        ("interchangeable: 1", "5:22 expected `true` or `false`"),
        ("prefer: [{when: n > 1}]", "5:14 this rule sets no axis"),
        ("prefer: [{if: n > 1, a: 1}]", "5:15 ~ `when`"),
        ("select: {a: [1]}", "5:17 expected an expression"),
        ("params: [a, a]", "5:17 the axis `a` appears twice"),
        ("namespace: a.b", "5:16 ~ `::`"),
        ("namespace: 'a { int x; '", "5:16 ~ not a valid namespace"),
        ("requires: [cub]", "5:16 ~ always found"),
        ("requires: cutlas", "5:15 ~ did you mean `cutlass`?"),
        ("include: a.h, b.h", "5:14 ~ [a.h, b.h]"),
        ("include: '#include <a>'", "5:14 ~ `include: <a>`"),
        ("include: ''", "5:14 this text is empty"),
        ("doc: \"a\\rb\"", "5:10 ~ control character"),
    ];
    for (lines, expected) in cases {
        load(&template_with("global: f", lines)).refused(&[expected]);
    }
    load(&template_with("host: f", "args: {p: cpp(\"P\")}\nsafe: true"))
        .refused(&["6:11 ~ the struct `p`"]);
    load(&template_with("text: int f() { return 1; }", "")).refused(&["4: ~ `{{ }}`"]);
    load(&template_with("text: #include <x>", "")).refused(&["4:5 ~ \"#include <x>\""]);
}

#[test]
fn what_uses_a_broken_argument_or_axis_is_left_out_with_it() {
    let lines = "matrix: {a: []}
args: {x: 'f32[n]', n: mut i32}
launch: {grid: n, block: 1}
select: {a: 1}
params: a";
    let spec = load(&template_with("global: f", lines)).refused(&["5:17", "6:28"]).unwrap();
    let template = template(&spec);
    assert!(template.args.is_empty() && template.select.is_empty());
    assert!(template.params.as_ref().unwrap().value.is_empty());
    assert!(!template.launch.as_ref().unwrap().grid[0].mentions("n"));
}

#[test]
fn only_a_mut_buffer_and_another_buffer_can_be_allowed_to_overlap() {
    for (line, expected) in [
        ("in_place: {x: out}", "6:16 `x` is not `mut`"),
        ("in_place: {uot: x}", "6:16 ~ did you mean `out`?"),
        ("may_overlap: {out: [x, n]}", "6:28 `args` has no buffer `n`"),
        ("may_overlap: {out: out}", "6:24 `out` is paired with itself"),
    ] {
        let lines = format!("args: {{out: 'mut f32[n]', x: 'f32[n]', n: i32}}\n{line}");
        load(&template_with("host: f", &lines)).refused(&[expected]);
    }
}
