//! What the planner makes of users' templates, and what it refuses.

use kernsmith::emit::{Kind, emit};
use kernsmith::pipeline::plan_text;
use kernsmith_plan::{ArgKind, Element, ParamKind, Plan, Planned};
use kernsmith_spec::Options;

/// `keys` are those of the kernel `k`, separated by ` ; `.
fn try_plan(keys: &str, options: &Options) -> Result<Planned, String> {
    let keys = keys.replace(" ; ", "\n    ");
    let text = format!(
        "name: lib\narchs: [80, 90]\nlet: {{wide: true, types: [f16, f32]}}\nkernels:\n  k:\n    {keys}\n"
    );
    plan_text("spec.yaml", &text, options)
}

#[track_caller]
fn planned(keys: &str) -> Planned {
    try_plan(keys, &Options::default()).unwrap_or_else(|errors| panic!("{errors}"))
}

#[track_caller]
fn plan(keys: &str) -> Plan {
    let Planned { plan, warnings, .. } = planned(keys);
    assert_eq!(warnings, "");
    plan
}

fn file(plan: &Plan, path: &str) -> String {
    emit(plan).into_iter().find(|file| file.path == path).unwrap().text
}

fn params(plan: &Plan) -> Vec<&str> {
    plan.entries[0].params.iter().map(|param| param.name.as_str()).collect()
}

#[test]
fn list_axes_that_no_rule_sets_are_the_params() {
    let matrix = "host: f<{a}> ; matrix: ;   a: [1] ;   b: types ;   c: fast ;   d: 2 * a ;   e: 0..a ;   f: true";
    assert_eq!(params(&plan(matrix)), ["a", "b", "c", "e"]);
    assert_eq!(params(&plan(&format!("{matrix} ; select: {{a: 1}}"))), ["b", "c", "e"]);
    assert_eq!(params(&plan(&format!("{matrix} ; params: [d, b]"))), ["d", "b"]);
    assert_eq!(params(&plan("global: plain")), [""; 0]);
}

#[test]
fn rows_in_another_order_give_the_same_sources() {
    let sources = |matrix: &str| {
        let keys = "global: f<{dtype}, {mode}, {tile.m}> ; args: ;   x: dtype[n] ;   n: i64 ; launch: {grid: n, block: tile.m}";
        let files = emit(&plan(&format!("{keys} ; matrix: {matrix}")));
        files.into_iter().map(|file| (file.path, file.text)).collect::<Vec<_>>()
    };
    let one = "[{dtype: [f16, f32], mode: [fast, exact], tile: [{m: 32, n: 1}, {m: 64, n: 2}]}, {dtype: [i8], mode: [odd], tile: [{m: 8, n: 8}]}]";
    let other = "[{dtype: [i8], mode: [odd], tile: [{n: 8, m: 8}]}, {dtype: [f32, half], mode: [exact, fast], tile: [{m: 64, n: 2}, {m: 32, n: 1}]}]";
    let without_labels = |files: Vec<(String, String)>| -> Vec<String> {
        files
            .iter()
            .flat_map(|(_, text)| text.lines())
            .filter(|line| !line.starts_with("// k/"))
            // The build's digest covers those comments.
            .filter(|line| !line.starts_with("_BUILD = ") && !line.contains("\".ascii "))
            .map(str::to_owned)
            .collect()
    };
    assert_eq!(without_labels(sources(one)), without_labels(sources(other)));
}

#[test]
fn where_architectures_and_trimming_leave_the_interface_alone() {
    let keys = "host: f<{dtype}, {mode}, {acc}> ; matrix: ;   dtype: [f16, f32] ;   \
        mode: if arch >= 90 { [\"new\", \"old\"] } else { \"old\" } ;   acc: if wide { f64 } else { f32 } ; \
        args: ;   x: acc[1]";
    let interface = |extra: &str, options: Options| {
        let second = "\n  other: {global: g}";
        let plan = try_plan(&format!("{keys}{extra}{second}"), &options).unwrap().plan;
        format!("{:?}", (&plan.entries[0].params, &plan.entries[0].signature, &plan.enums))
    };
    let full = interface("", Options::default());
    assert_eq!(interface(" ; where: dtype == f16", Options::default()), full);
    assert_eq!(interface("", Options { archs: vec!["80".into()], ..Options::default() }), full);
    assert_eq!(interface("", Options { skip: vec!["k".into()], ..Options::default() }), full);
    assert_eq!(
        interface("", Options { set: vec!["wide=false".into()], ..Options::default() }),
        full
    );
    assert_eq!(
        interface(" ; archs: [90]", Options { archs: vec!["80".into()], ..Options::default() }),
        full
    );
}

#[test]
fn arguments_take_their_types_from_params_or_instances() {
    let plan = plan(
        "host: f<{t}> ; matrix: ;   t: [f16, i8] ;   acc: if t == i8 { i32 } else { f32 } ; \
         args: ;   a: t ;   b: mut acc[1] ;   c: f16 ;   stream: usize",
    );
    let plain = &plan.entries[0].signature;
    assert!(
        matches!(&plan.entries[0].params[0].kind, ParamKind::Dtype { generic, .. } if generic == "T")
    );
    assert_eq!(plain.args[0].kind, ArgKind::Scalar(Element::Param(0)));
    assert!(
        matches!(&plain.args[1].kind, ArgKind::Buffer { element: Element::Varying { declared, .. }, .. } if declared.len() == 2)
    );
    assert!(
        file(&plan, "include/lib.h")
            .contains("    void* b,\n    const void* c,\n    uint64_t stream_,")
    );
}

#[test]
fn equal_cpp_is_one_instance_in_the_first_rows_unit() {
    let plan = plan("global: f<{n / 2}> ; matrix: {n: [3, 2, 4]} ; unit: u{n}");
    let units: Vec<_> =
        plan.instances.iter().map(|each| (&*each.cpp, &*plan.units[each.unit].name)).collect();
    assert_eq!(units, [("f<1>", "u3"), ("f<2>", "u4")]);
    assert_eq!(plan.entries[0].routes.len(), 3);
}

#[test]
fn defines_may_differ_by_row() {
    let plan = plan("global: plain ; matrix: {t: [f16, f32]} ; defines: {ELEMENT: \"{t}\"}");
    let defines: Vec<_> = plan.units.iter().map(|unit| &*unit.compilation.defines[0].1).collect();
    assert_eq!(defines, ["__half", "float"]);
    assert_eq!(plan.units[0].compilation.includes[0], "<cuda_fp16.h>");
}

#[test]
fn raw_text_is_declared_in_the_extern_header() {
    let header = |keys: &str| {
        let plan = plan(&format!("include: a.cuh ; matrix: {{t: [f16]}} ; {keys}"));
        assert!(plan.entries.is_empty());
        file(&plan, "include/lib.cuh")
    };
    let derived =
        header("namespace: a::b ; text: template void f<{t}>(int); template struct S<{t}>;");
    let expected = "#include <cuda_fp16.h>\n#include \"a.cuh\"\n\nnamespace a::b {\n\
        extern template void f<__half>(int);\nextern template struct S<__half>;\n}  // namespace a::b\n";
    assert!(derived.ends_with(expected), "{derived}");
    assert!(
        header("text: CASE({t}); ; declare: extern CASE({t});")
            .ends_with("\nextern CASE(__half);\n")
    );
    assert!(
        header("text: \"// f;\\ntemplate struct S<1>;\"")
            .ends_with("\nextern template struct S<1>;\n")
    );
    let specialised = header("text: template <> void f<{t}>() {{}}");
    assert!(specialised.ends_with("\ntemplate <> void f<__half>();\n"), "{specialised}");
}

#[test]
fn users_text_stays_in_its_comment() {
    let plan =
        plan("global: f<1> ; doc: \"*/ a\\\\\" ; matrix: {t: [\"a\\n#error\\\\\"]} ; params: []");
    for file in emit(&plan)
        .into_iter()
        .filter(|file| file.kind != Kind::Header || file.path.starts_with("include"))
    {
        assert!(!file.text.contains("\n#error") && !file.text.contains("*/ a"), "{}", file.text);
        assert!(!file.text.lines().any(|line| line.contains("#error") && line.ends_with('\\')));
    }
}

const CALLED: &str =
    "host: f<{a}, {b}> ; matrix: {a: [1, 2], b: [false, true]} ; args: ;   n: i32 ;   x: f32[n]";

#[test]
fn instances_that_no_call_reaches_are_reported() {
    for (rules, warning) in [
        (
            "select: ;   a: if n > 0 { 1 } else { 3 }",
            "2 instances, such as k/a=2/b=false: `select` never gives a=2",
        ),
        (
            "select: ;   a: if n > 8 { 1 } else if n > 16 { 2 } else { 1 }",
            "`select` never gives a=2",
        ),
        (
            "select: ;   a: if n == 0 { 1 } else { 2 } ;   b: n > 0",
            "the instance k/a=1/b=true: no arguments give all of a=1 b=true",
        ),
        ("prefer: [{a: 1}]", "no `prefer` rule names a=2"),
        ("prefer: [{a: 1}, {when: n > 4, a: 2}]", "an earlier `prefer` rule always wins over a=2"),
        ("prefer: [{when: n > 4, a: 1}, {when: n > 8, a: 2}]", "always wins over a=2"),
    ] {
        let warnings = planned(&format!("{CALLED} ; {rules}")).warnings;
        assert!(
            warnings.contains(warning) && warnings.contains("spec.yaml:7:"),
            "{rules}\n{warnings}"
        );
    }
}

#[test]
fn a_fallback_for_what_was_not_built_is_reachable() {
    let rules = format!("{CALLED} ; prefer: [{{a: 1}}, {{a: 2}}]");
    plan(&format!("{rules} ; where: a == 2 || arch >= 90"));
    let trimmed = Options { skip: vec!["k/a=1/*".into()], ..Options::default() };
    assert_eq!(try_plan(&rules, &trimmed).unwrap().warnings, "");
    plan(&format!("{CALLED} ; prefer: [{{when: n % 2 == 0, a: 1}}, {{when: n % 3 == 0, a: 2}}]"));
}

#[test]
fn an_undeclared_extent_points_to_launch_args() {
    let errors = try_plan(&CALLED.replace("[n]", "[rows, n]"), &Options::default()).err().unwrap();
    assert!(errors.contains("unknown name `rows`") && errors.contains("`launch_args`"), "{errors}");
}

#[test]
fn mistakes_in_rules_are_located_errors() {
    for (rules, error) in [
        ("select: ;   a: match n { ..=8 => 1, ..=4 => 2 }", "can never fire"),
        ("select: ;   a: if n > 0 { 3 } else { 4 }", "`select` rule can never fire"),
        ("prefer: [{a: 3}, {a: 1}]", "`prefer` rule can never fire"),
        ("prefer: [{when: n > 4 && n < 2, a: 1}, {a: 2}]", "`when` is always false"),
        ("select: {aa: n}", "did you mean `a`?"),
        ("select: {a: m}", "unknown name `m`"),
        ("prefer: [{a.m: 1}]", "set the whole record"),
        ("select: {a: x}", "cannot read `x`"),
        ("select: {a: n} ; params: [a, b]", "both `params` and `select` set `a`"),
        ("select: ;   a: if b { 1 } else { 2 } ;   b: n > 0", "`b` is not chosen yet"),
        ("prefer: [{a: n}]", "cannot depend on the arguments"),
        ("prefer: [{when: n > 0, a: 1, b: true}, {a: 2}]", "does not set `b`"),
        ("params: [a]", "set `b` in `params`, `select` or `prefer`"),
        ("select: ;   a: n / (b.name.bits)", "no field"),
        ("select: ;   a: n + 1 / 0", "divides by zero"),
    ] {
        let errors =
            try_plan(&format!("{CALLED} ; {rules}"), &Options::default()).expect_err(rules);
        assert!(errors.contains(error) && errors.contains("--> spec.yaml:"), "{rules}\n{errors}");
    }
}

#[test]
fn mistakes_in_templates_are_located_errors() {
    for (keys, error) in [
        ("global: f<{t}>", "unknown name `t`"),
        ("host: f<{m}> ; matrix: {m: [A, B]} ; select: ;   m: cpp(\"p.m\")", "`if` or `match`"),
        (
            "host: f<{c}> ; matrix: {c: [0, 1]} ; args: {w: i32} ; select: {c: w == 0}",
            "[false, true]",
        ),
        (
            "global: f<{n}> ; matrix: {n: [64]} ; args: {n: i32} ; select: {n: 64} ; launch: {grid: 1, block: n}",
            "the argument or the axis",
        ),
        ("global: f ; exclude: []", "with `where`"),
        ("text: X ; include: lib.cuh", "would hide the header"),
        ("global: f ; include: a.cu ; unit: a", "would hide the header"),
        ("global: f<1>(int)", "not the name of a function"),
        ("global: f<{t}> ; matrix: {t: [{m: 1}]}", "no C++ spelling"),
        ("global: f ; include: 'a\".h'", "`#include` cannot name"),
        ("host: f ; args: ;   x: i4[1]", "smaller than a byte"),
        ("host: f<{n}> ; matrix: {n: [1]} ; args: {x: n}", "must be a dtype"),
        ("host: f<{n}> ; matrix: {n: [1]} ; args: {n: i32}", "both an argument and an axis"),
        ("global: f ; launch: {grid: 1, block: [64, 32]}", "2048 threads"),
        ("global: f ; launch: {grid: 1, block: [1, 1, 65]}", "a block's z cannot be 65"),
        ("global: f ; launch: {grid: [1, 65536], block: 1}", "a grid's y cannot be 65536"),
        ("global: f ; launch: {grid: -1, block: 1}", "a grid's x cannot be -1"),
        ("global: f ; launch: {grid: 1, block: 1, shared: -1}", "cannot have -1 bytes"),
        ("global: f ; launch: {grid: 1, block: 1, shared: 166913}", "sm_80 gives a block 166912"),
        ("global: f<{a}> ; matrix: [{a: [1], b: [1]}, {b: [2], a: [2]}]", "params: [a, b]"),
        ("global: f<{a}> ; matrix: [{a: [1], b: [1]}, {a: [2]}]", "give every row a `b`"),
        ("global: f<{a}> ; matrix: {a: [row, Row]}", "LIB_A_ROW"),
        ("global: f<{a}> ; matrix: {a: [\"x::y\", x_y]}", "both be called `x_y`"),
        ("global: f\n  k_function: {global: g}", "same name as"),
        (
            "host: f ; matrix: {a: [1, 2]} ; defines: {A: \"{a}\"} ; args: ;   p: cpp(\"P\")",
            "compiled once",
        ),
        (
            "text: template void f<1>(); ; matrix: {a: [1, 2]} ; defines: {A: \"{a}\"}",
            "same C++ symbol",
        ),
        (
            "global: f<{a}> ; matrix: {a: [1, 2]} ; where: a == 1 || arch > 80 ; unit: both",
            "differ in architectures",
        ),
    ] {
        let errors = try_plan(keys, &Options::default()).expect_err(keys);
        assert!(errors.contains(error) && errors.contains("--> spec.yaml:"), "{keys}\n{errors}");
    }
}

#[test]
fn cpp_that_would_print_otherwise_than_meant_is_a_warning() {
    for (keys, warning) in [
        ("global: f<t, {n}> ; matrix: {t: [f16], n: [1]}", "write `{t}`"),
        ("global: f<{a}, {b}> ; matrix: {a: [64], b: [a, a * 2]}", "not evaluated"),
        ("global: f<{a}> ; matrix: {a: [1..=3]}", "not evaluated"),
        ("global: f<{v}> ; matrix: {v: [int, int4]}", "not CUDA's vector type"),
        ("global: f<{t}> ; matrix: {t: [f16, bf61, f32]}", "did you mean `bf16`?"),
        ("text: namespace n {{ template struct A<1>; }}", "add `declare`"),
        ("global: f<{arch}> ; matrix: {arch: [80, 90]}", "hides the built-in `arch`"),
    ] {
        let warnings = planned(keys).warnings;
        assert!(
            warnings.contains(warning) && warnings.contains("--> spec.yaml:"),
            "{keys}\n{warnings}"
        );
    }
    let names =
        plan("text: D(TYPE_{k}, TYPE_{v.name}); ; matrix: {k: {names: [F16, BF16]}, v: [F32]}");
    assert_eq!(names.instances[1].cpp, "D(TYPE_BF16, TYPE_F32);");
}

#[test]
fn cutlass_types_stay_themselves() {
    let plan = plan("global: f<{t}> ; matrix: {t: [cutlass::half_t, cutlass::float_e4m3_t, f32]}");
    let cpp: Vec<&str> = plan.instances.iter().map(|instance| &*instance.cpp).collect();
    assert_eq!(cpp, ["f<cutlass::half_t>", "f<cutlass::float_e4m3_t>", "f<float>"]);
    assert!(matches!(plan.entries[0].params[0].kind, ParamKind::Dtype { .. }));
}

#[test]
fn an_argument_that_select_copies_to_an_axis_is_that_axis_afterwards() {
    let plan = plan(
        "global: f<{n}> ; matrix: {n: [64]} ; args: {n: i32} ; select: {n: n} ; \
         launch: ;   grid: 1 ;   block: n ;   shared: cpp(\"sizeof(S<{n}>)\")",
    );
    assert!(file(&plan, "src/ks_entry_k.cu").contains("sizeof(S<64>)"));
}

#[test]
fn all_launches_of_an_entry_point_share_one_record_of_opt_ins() {
    let plan = plan(
        "global: f<{n}> ; matrix: {n: [32, 64, 128]} ; args: {x: 'mut f32[n]'} ; launch: {grid: 1, block: n, shared: 1024 * n}",
    );
    let entry = file(&plan, "src/ks_entry_k.cu");
    assert_eq!(entry.matches(", ks_opted_in});").count(), 1, "{entry}");
    assert_eq!(entry.matches("OptedIn ks_opted_in[3];").count(), 1, "{entry}");
}

#[test]
fn shared_memory_is_held_against_each_rows_own_architectures() {
    let keys = "global: f<{kb}> ; matrix: {kb: [163, 227]} ; launch: {grid: 1, block: 1, shared: kb * 1024}";
    assert_eq!(plan(&format!("{keys} ; where: kb == 163 || arch != 80")).instances.len(), 2);
    assert_eq!(plan(&format!("{keys} ; archs: compute_80")).instances.len(), 2);
    let refusal =
        try_plan(&format!("{keys} ; archs: [90, 120]"), &Options::default()).err().unwrap();
    assert!(refusal.contains("sm_120 gives a block 101376 bytes"), "{refusal}");
}

#[test]
fn rows_that_differ_in_numbers_share_the_dispatchers_code() {
    let operations = |rows: usize| {
        let plan = plan(&format!(
            "global: f<{{a}}, {{b}}, {{c}}> ; matrix: {{a: 1..={rows}, b: [false, true], c: [1, 2]}} ; \
             args: ;   x: mut f32[n * a] ;   s: workspace[n + a] ;   n: i64 ;   cap: f64 ; \
             launch: ;   grid: ceil_div(n, a) ;   block: 32 * c ;   shared: n % a ; \
             select: ;   b: cap > a * 0.5 ; prefer: [{{when: n / a > 9, c: 2}}, {{c: 1}}]"
        ));
        let entry = file(&plan, "src/ks_entry_k.cu");
        (entry.matches("ks_math.").count(), entry.matches('?').count(), entry.contains("switch"))
    };
    assert_eq!(operations(200), operations(2));
    assert!(matches!(operations(2), (1.., 0, false)));
}
