//! What the planner merges, names and refuses.

use kernsmith::emit::emit;
use kernsmith::pipeline::plan_text;
use kernsmith_plan::{Plan, names};
use kernsmith_spec::Options;

fn plan_with(kernels: &str, options: &Options) -> Result<Plan, String> {
    let text = format!("name: lib\narchs: [80, 90]\nkernels:\n{kernels}");
    plan_text("spec.yaml", &text, options).map(|planned| planned.plan)
}

fn plan(kernels: &str) -> Plan {
    plan_with(kernels, &Options::default()).unwrap_or_else(|errors| panic!("{errors}"))
}

fn errors(kernels: &str) -> String {
    plan_with(kernels, &Options::default()).expect_err("the spec is bad")
}

fn kernel(name: &str, keys: &str) -> String {
    format!("  {name}: {{family: elementwise, {keys}}}\n")
}

fn ops(name: &str, ops: &str, dtypes: &str) -> String {
    kernel(name, &format!("matrix: {{op: [{ops}], dtype: [{dtypes}]}}"))
}

#[test]
fn requests_for_the_same_machine_code_share_an_instance() {
    for (names, dtypes, instances) in [
        ("add, sub", "i32, u32", 1),
        ("add, sub", "f16, f32", 2),
        ("mul", "i8, u8", 1),
        ("and", "i8, u8", 1),
        ("and, mul, min", "bool", 1),
        ("shl", "i64, u64", 1),
        ("eq", "i8, u8", 1),
        ("lt, gt", "f32", 1),
        ("le, ge", "i16", 1),
        ("floor_div, trunc_div", "u16", 1),
        // The sign matters to these.
        ("floor_div, trunc_div", "i16", 2),
        ("shr, lt, min, remainder, pow, div", "i8, u8", 12),
        // Any nonzero byte of a bool is true.
        ("add, and, eq", "bool, u8", 6),
    ] {
        let plan = plan(&ops("k", names, dtypes));
        assert_eq!(plan.instances.len(), instances, "{names} of {dtypes}");
        let requests = names.split(',').count() * dtypes.split(',').count();
        assert_eq!(plan.entries[0].routes.len(), requests);
    }
}

#[test]
fn kernels_share_instances_unless_their_flags_differ() {
    let fused = |name, inputs, expr| {
        kernel(name, &format!("inputs: [{inputs}], expr: '{expr}', matrix: {{dtype: [i32, u32]}}"))
    };
    let alike =
        plan(&(fused("first", "a, b", "a * b + 1") + &fused("second", "x, y", "(x * y) + 1")));
    assert_eq!((alike.instances.len(), alike.units.len()), (1, 1));

    let fast = kernel("fast", "flags: [--use_fast_math], matrix: {op: div, dtype: f32}");
    let apart = plan(&(ops("exact", "div", "f32") + &fast));
    assert_eq!((apart.instances.len(), apart.units.len()), (2, 2));
    assert_ne!(apart.instances[0].symbol, apart.instances[1].symbol);
}

#[test]
fn a_shared_instance_serves_a_request_only_on_that_requests_architectures() {
    let scaled = |name, factor| {
        kernel(
            name,
            &format!("inputs: [a], expr: a * factor, matrix: {{dtype: f32, factor: '{factor}'}}"),
        )
    };
    let plan =
        plan(&(scaled("by_arch", "if arch >= 90 { 4 } else { 2 }") + &scaled("always", "2")));
    let routes = &plan.entries[0].routes;
    let archs: Vec<Vec<u16>> =
        routes.iter().map(|route| route.archs.iter().map(|arch| arch.sm).collect()).collect();
    assert_eq!(archs, [[90], [80]]);
    assert_eq!(routes[1].instance, plan.entries[1].routes[0].instance);
    assert_eq!(plan.instances[routes[1].instance].archs.len(), 2);
}

#[test]
fn trimming_keeps_every_declaration() {
    let kernels = ops("first", "add, lt", "f16, f32") + &ops("second", "mul", "i8");
    let declarations = |options: &Options| {
        let files = emit(&plan_with(&kernels, options).unwrap());
        let header = &files.iter().find(|file| file.path == "include/lib.h").unwrap().text;
        header.lines().filter(|line| !line.starts_with(" *")).collect::<Vec<_>>().join("\n")
    };
    let only = Options { only: vec!["first/op=lt/*".into()], ..Options::default() };
    assert_eq!(declarations(&only), declarations(&Options::default()));
    assert!(plan_with(&kernels, &only).unwrap().entries[1].routes.is_empty());
}

#[test]
fn codes_come_from_names_and_never_change() {
    // FNV-1a's published test vectors, with the top two bits replaced by 01.
    assert_eq!(names::code("a"), 0x640c_292c);
    assert_eq!(names::code("foobar"), 0x7f9c_f968);
    let mut codes: Vec<i32> =
        plan(&ops("k", "add", "f32")).enums[0].variants.iter().map(|op| op.code).collect();
    codes.sort();
    codes.dedup();
    assert_eq!(codes.len(), 21);
}

#[test]
fn names_that_would_collide_are_refused() {
    for (kernels, message) in [
        (&["prepare"][..], "the library's `prepare` function"),
        (&["last_error"], "the library's `last_error` function"),
        (&["k", "k_workspace"], "the workspace function of `k`"),
        (&["type", "type_"], "the kernel `type`"),
        (&["ks_fail"], "Kernsmith's own `ks_` names"),
        (&["Op"], "the type `Op` of the axis `op`"),
    ] {
        let report =
            errors(&kernels.iter().map(|name| ops(name, "add", "f32")).collect::<String>());
        assert!(report.contains(message) && report.contains("spec.yaml:"), "{report}");
    }
}

#[test]
fn arguments_get_names_that_every_language_accepts() {
    let written = ["x", "Gate", "int", "lambda", "out", "errno", "size_t", "_1", "ks_tensor"];
    let legal = ["x", "gate", "int_", "lambda_", "out_", "errno_", "size_t_", "x1", "ks_tensor_"];
    assert_eq!(written.map(names::argument), legal);
}

#[test]
fn only_the_declared_combinations_of_dtypes_are_built() {
    let keys = "inputs: {x: from, s: f32}, expr: (x * s) as to, \
                matrix: [{from: [f16, f32], to: e4m3}, {from: e4m3, to: bf16}]";
    let plan = plan(&kernel("k", keys));
    let entry = &plan.entries[0];
    let mut requests: Vec<String> =
        entry.routes.iter().map(|route| entry.dispatch.names("k", &route.keys).0).collect();
    requests.sort();
    assert_eq!(requests, ["k/from=e4m3/to=bf16", "k/from=f16/to=e4m3", "k/from=f32/to=e4m3"]);
    assert_eq!(plan.instances.len(), 3);
}

#[test]
fn other_families_refuse_the_operands_of_an_elementwise_kernel() {
    for (operands, message) in [
        ("inputs: {a: f32, b: f32}", "only an elementwise kernel's inputs have dtypes"),
        ("inputs: [a, b], outputs: y", "only an elementwise kernel takes `outputs`"),
    ] {
        let keys = format!("{operands}, expr: a + b, identity: 0, matrix: {{dtype: f32}}");
        let report = errors(&format!("  k: {{family: scan, {keys}}}\n"));
        assert!(report.contains(message), "{report}");
    }
}

#[test]
fn what_the_family_cannot_build_is_an_error_with_a_remedy() {
    for (keys, message) in [
        ("matrix: {op: [add, xor], dtype: [f32]}", "add `where: op != xor || dtype != f32`"),
        ("matrix: {op: [lt], dtype: [cf32]}", "`lt` has no meaning on cf32"),
        ("matrix: {op: [add], dtype: [e4m3]}", "no arithmetic on e4m3"),
        ("matrix: {op: [add], dtype: [e4m3]}", "such as `expr: a + b` takes e4m3"),
        ("matrix: {op: add, dtype: f32, alpha: 2}", "`alpha` is an argument"),
        ("matrix: {op: add, dtype: f32}, problems: [{shape: [2, 1 << 10]}]", "write `1024`"),
        ("matrix: {op: [add]}", "the matrix has no `dtype` axis"),
        ("matrix: {op: add, dtype: f32}, problems: [{shape: [-1]}]", "`-1` is not an extent"),
        ("matrix: {op: add, dtype: f32}, unit: ks_common", "Kernsmith's own `ks_` files"),
        ("matrix: {dtype: f32}, inputs: [a]", "has `inputs` but no `expr`"),
        (
            "matrix: {dtype: f32}, inputs: [a, b, c, d, e, f, g, h, i], expr: a",
            "1 to 8 inputs, not 9",
        ),
        ("matrix: {dtype: f32}, inputs: [a, A], expr: a + A", "both be called `a`"),
        ("inputs: {a: f32, n: i32}, expr: a * n", "`*` cannot mix f32 and i32"),
        ("inputs: {x: f32, n: i32}, expr: x * n", "as in `n as f32`"),
        ("inputs: {x: f32, n: i32}, expr: n * x", "as in `n as f32`"),
        ("inputs: {x: f32, n: i32}, expr: x * (n + 1)", "as in `(…) as f32`"),
        ("inputs: {x: f32, n: i32}, expr: 'if x > 0 { n } else { x }'", "as in `n as f32`"),
        ("inputs: {x: f32}, expr: x * index(0)", "as in `index(0) as f32`"),
        ("inputs: {x: f32}, expr: x * (index(-1) / 2.0) as f32", "`index(-1) as f32 / 2.0`"),
        ("inputs: {n: i32}, expr: 0.5 * n", "as in `0.5 * n as f32`"),
        ("inputs: {n: i32}, expr: n * abs(0.5)", "as in `n as f32`"),
        ("inputs: {x: T}, expr: x, matrix: {dtype: [f32]}", "as in `inputs: {x: dtype}`"),
        ("inputs: [], expr: index(0)", "`start + index(0)`"),
        ("expr: index(0)", "`start + index(0)`"),
        ("inputs: {x: f32}, expr: x as fp8", "did you mean `e4m3` or `e5m2`?"),
        ("inputs: {x: fp8}, expr: x", "did you mean `e4m3` or `e5m2`?"),
        ("inputs: [x], expr: x, matrix: {dtype: [fp8]}", "did you mean `e4m3` or `e5m2`?"),
        ("inputs: {x: f32}, expr: x as quarter", "name an axis of dtypes, or one of: bool, "),
        (
            "inputs: {x: f32}, outputs: [a, b], expr: 'if x > 0 { (x, x) } else { (-x, x) }'",
            "a tuple cannot be in a branch",
        ),
        ("inputs: {x: f32}, outputs: [a, b], expr: '-(x, x)'", "a tuple can only end"),
        ("inputs: {a: f23}, expr: a", "unknown name `f23`"),
        ("inputs: {a: dtype}, expr: a", "add this name to `matrix` as an axis"),
        ("inputs: {a: [f16, f32]}, expr: a", "make this list an axis of `matrix`"),
        ("inputs: {a: i8}, expr: float(a)", "converts with `x as f32`"),
        ("inputs: {a: i8}, expr: a as t * 2, matrix: {t: [f16, f32]}", "no operand has an axis"),
        ("matrix: {op: cast, dtype: f32}", "such as `x as out`"),
        ("matrix: {op: ad, dtype: f32}", "`add`? (for any other function, give"),
        ("inputs: {a: i4}, expr: a", "does not take i4"),
        ("inputs: {}, expr: 1", "1 to 8 inputs, not 0"),
        ("inputs: {a: cf32}, expr: a as f32", "cf32 cannot be cast to f32"),
        ("inputs: {a: f32}, expr: a as t, matrix: {t: [1]}", "there is no dtype `1`"),
        ("inputs: {a: f32}, outputs: {y: i8}, expr: a", "this gives f32, but its output is i8"),
        ("inputs: {a: f32}, outputs: [a], expr: a", "both be called `a`"),
        ("inputs: {a: f32}, outputs: [p, q, r, s, t], expr: a", "1 to 4 outputs, not 5"),
        ("inputs: {a: f32}, outputs: [p, q], expr: a", "1 result, but the kernel has 2 outputs"),
        ("inputs: {a: f32}, expr: '(a, -a)'", "outputs: [sum, difference]"),
        ("inputs: {a: f32}, expr: 'a + (a, a)'", "a tuple can only end"),
        ("inputs: {a: i64}, expr: a + index(8)", "`8` is no axis"),
        ("inputs: {a: i64}, expr: index(a)", "must be known while planning"),
        ("inputs: {a: i64}, expr: a + index(1), problems: {n: 8}", "at least 2 extents"),
        ("inputs: {a: i64}, expr: a+index(0)+index(1)+index(2)+index(3)+index(4)", "at most 4"),
        ("inputs: {a: t.name}, expr: a, matrix: {t: f32}", "the name of an axis"),
        ("inputs: {a: t}, expr: a, matrix: [{t: f32}, {u: 1}], where: u == u", "no value in some"),
        (
            "inputs: [a], expr: a, matrix: {dtype: f16, out: f32}",
            "end the expression with `as out`",
        ),
        ("outputs: [y], matrix: {dtype: f32}", "has `outputs` but no `expr`"),
        ("matrix: {dtype: f32, k: [2, 3]}, inputs: [a], expr: a * k", "a call cannot choose"),
    ] {
        let report = errors(&kernel("k", keys));
        assert!(report.contains(message) && report.contains("spec.yaml:4:"), "{keys}\n{report}");
    }
    let remedied =
        kernel("k", "matrix: {op: [add, xor], dtype: [f32]}, where: op != xor || dtype != f32");
    assert_eq!(plan(&remedied).instances.len(), 1);
}

#[test]
fn the_documentation_lists_the_dtypes_that_no_axis_chooses() {
    for (keys, listed) in [
        (
            "inputs: {x: bf16, s: f32}, expr: (x * s) as e4m3",
            "- `x`: bf16\n- `s`: f32\n- `out`: e4m3",
        ),
        ("inputs: {x: t, s: f32}, expr: x * s, matrix: {t: f16}", "- `s`: f32\n\nBuilt for:"),
    ] {
        let doc = plan(&kernel("k", keys)).entries[0].doc.join("\n");
        assert!(doc.contains(&format!("Fixed dtypes:\n{listed}")), "{doc}");
    }
}
