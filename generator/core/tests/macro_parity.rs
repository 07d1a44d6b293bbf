//! A module and a YAML spec that say the same generate the same files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use kernsmith::{emit, pipeline};
use kernsmith_plan::Plan;
use kernsmith_rust::{Library, Package};
use kernsmith_spec::yaml::{Entry, Kind};
use kernsmith_spec::{Options, Source, keys};

fn specs() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/specs").canonicalize().unwrap()
}

fn options() -> Options {
    Options { archs: vec!["sm_80,sm_90".into()], ..Options::default() }
}

fn library(rust: &str) -> Library {
    let source = Source { path: "lib.rs".into(), text: rust.into() };
    let package = Package { name: "my-crate".into(), folder: specs() };
    kernsmith_rust::read(source, &package, &|_| false).unwrap().remove(0)
}

fn plan(rust: &str) -> Plan {
    library(rust).plan(&options(), false).unwrap_or_else(|report| panic!("{report}")).plan
}

#[track_caller]
fn assert_same(rust: &str, yaml: &str) {
    let name = specs().join("spec.yaml");
    let yaml = pipeline::plan_text(name.to_str().unwrap(), yaml, &options());
    let yaml = yaml.unwrap_or_else(|report| panic!("{report}")).plan;
    let rust = Plan { origin: yaml.origin.clone(), ..plan(rust) };
    assert_eq!(rust.search.include_dirs, yaml.search.include_dirs);
    assert_eq!(rust.budget, yaml.budget);
    let [ours, theirs] = [&rust, &yaml].map(emit::emit);
    assert_eq!(ours.len(), theirs.len());
    for (ours, theirs) in ours.iter().zip(&theirs) {
        assert_eq!(ours.path, theirs.path);
        assert_eq!(ours.text.lines().count(), theirs.text.lines().count(), "{}", ours.path);
        for (ours, theirs) in ours.text.lines().zip(theirs.text.lines()) {
            assert_eq!(neutral(ours), neutral(theirs));
        }
    }
}

/// Messages quote a type as it is written, and only a macro knows a struct's Rust type.
fn neutral(line: &str) -> String {
    match line.split_once(" is declared as `") {
        Some((before, rest)) => before.to_owned() + rest.split_once('`').unwrap().1,
        None if line.starts_with("    params: &") => String::new(),
        // The build's digest covers those lines.
        None if line.starts_with("_BUILD = ") || line.contains("\".ascii ") => String::new(),
        None => line.to_owned(),
    }
}

fn shared(name: &str) -> String {
    std::fs::read_to_string(specs().join(name)).unwrap()
}

#[test]
fn norms() {
    let rust = r#"
        #[library(name = norms, archs(sm_90), include_dirs = ["cuda"])]
        mod gpu {
            #[kernel(
                include = "rms_norm.cuh",
                global = "demo::rms_norm<{dtype}, {block}>",
                matrix(dtype = [f16, bf16, f32], block = [128, 256, 1024]),
                where = dtype != f32 || block > 128,
                launch(grid = rows, block = block),
                prefer((when = cols <= 128, block = 128), (when = cols > 2048, block = 1024), (block = 256)),
            )]
            fn rms_norm<dtype>(
                #[len(rows * cols)] out: &mut [dtype],
                #[len(rows * cols)] x: &[dtype],
                rows: i64,
                cols: i32,
                eps: f32,
            );
        }"#;
    assert_same(rust, &shared("norms.yaml"));
    assert_eq!(plan(rust).instances.len(), 8);
}

#[test]
fn dispatch() {
    let rust = r#"
        #[library(name = attention, archs(sm_80, sm_90), include_dirs("cuda"), let(alibi_support = true))]
        mod gpu {
            #[kernel(
                include = "attend.cuh",
                host = "demo::attend<{dtype}, {head}, {value}, {stages}, {causal}, {alibi}>",
                matrix(
                    dtype = [f16, bf16],
                    head = [64, 128, 256],
                    value = match head { 64 => [64, 256], _ => head }, // it's a comment
                    stages = if arch >= 90 { 4 } else { 2 },
                    causal = [false, true],
                    alibi = [false, true],
                ),
                where(arch >= 90 || head <= 128, not(alibi) || (causal && alibi_support)),
                select(
                    head = match cpp("params.head_dim") { ..=64 => 64, ..=128 => 128, ..=256 => 256 },
                    value = value_dim,
                    causal = cpp("params.window") == 0,
                    alibi = cpp("params.slopes != nullptr"),
                ),
            )]
            unsafe fn attend<dtype>(#[cpp("demo::AttendParams")] params: &Params, value_dim: i32);
        }"#;
    assert_same(rust, &shared("dispatch.yaml"));
    assert_eq!(plan(rust).instances.len(), 42);
    assert!(emit::rust::render(&plan(rust)).contains("params: &Params,"));
}

const EVERY_KEY: &str = r##"
    #[library(version = 1, name = "every", archs = [sm_80, 9.0+PTX], include_dirs = ["cuda"],
              let(widest = (m = 128, n = 64), sizes = [-1, 2]), cudart = shared, export = cxx,
              budget(file = 1.5MB, device = "200 KiB"))]
    mod gpu {
        /// Two lines
        ///   of text.
        #[elementwise(T = [f16, f32], where = T.bits < 64, problems = [(shape = [4, 4]), (n = 9)])]
        #[elementwise(unit = "gate_{T.name}", flags = [--use_fast_math, "-Xptxas=-O2,-v"])]
        pub fn gate<T>(a: T, r#type: T) -> bool {
            let s = a * a; /* squared */ s > r#type // compared
        }

        #[elementwise(matrix((op = [add, mul], T = [f32]), (op = [xor], T = [u8])), archs(sm_90))]
        fn binary<T>();

        #[elementwise]
        fn halve(x: half::f16) -> f16 { x / 2 }

        #[elementwise(In = [f32, bf16], Out = [e4m3, f16])]
        fn narrow<In, Out>(x: In, scale: f32) -> Out { x * scale }

        #[elementwise(T = [f16])]
        fn square<T>(x: T) -> f32 { x * x }

        #[elementwise(outputs = [row, is_odd])]
        fn place(x: u8, step: i64) -> (i64, bool) { (index(0) * step, (x & 1) as bool) }

        #[gemm(tile(m = 64, n = 64))]
        fn linear(x: half::f16) -> f16 { clamp(x, 0, 6) }

        #[scan(identity = 0)]
        fn highest(a: u8, b: u8) -> u8 { max(a, b) }

        #[kernel(include = ["a.cuh", "<cub/cub.cuh>"], namespace = "a::b", requires(cutlass),
                 global = "tiled<{types.input}, {tile.m}, {kind}>", params(kind, types),
                 matrix(types = [(input = f16), (input = f32)], kind(names = [half, float]),
                        tile = [(m = 64, n = 64), (m = 128, n = 64)]),
                 defines(TILE = "{tile.n}", BANNER = r#""a \ b""#, TAB = "\x41\u{42}\
                     C"),
                 launch(grid = [ceil_div(n, tile.m), 2], block = 128, shared = n * 4),
                 prefer = [(when = n > 99, tile = (m = 128, n = 64)), (tile(m = 64, n = 64))])]
        unsafe fn tiled(#[len(n)] x: &[types::input], #[len(n * 4)] scratch: Workspace, n: u64,
                        z: Complex<f32>);

        #[kernel(include = "a.cuh", host = "sort<{head}, {causal}>", rows = "rows/parity.csv",
                 select(causal = window == 0))]
        fn sort(scratch: Workspace, window: i32);

        #[kernel(include = "a.cuh", host = "blend", in_place(out = [x, y]), may_overlap(out = z),
                 interchangeable = true, reference(host = "plain", tolerance_factor = 2.5))]
        fn blend(#[len(1)] out: &mut [f32], #[len(1)] x: &[f32], #[len(1)] y: &[f32], #[len(1)] z: &[f32]);

        #[kernel(include = "a.cuh", global = "bare")]
        fn bare();

        #[kernel(include = "a.cuh", global = "grouped", archs(sm_90), symbol = "in_groups",
                 launch(grid = blocks, block = 32, cluster = 2, cooperative = true,
                        early_start = blocks < 9),
                 files("list.inc" = (each = "grouped();")))]
        unsafe fn grouped(#[launch] blocks: i32);

        #[kernel(include = "a.cuh", host = "queued")]
        unsafe fn queued(queue: Stream, n: i32);

        #[kernel(text = "int size_{n}() {{ return {n}; }}", declare = "int size_{n}();", matrix(n = 1..=2))]
        fn sizes();
    }"##;

const EVERY_KEY_IN_YAML: &str = r#"
version: 1
name: every
archs: [sm_80, 9.0+PTX]
include_dirs: [cuda]
let: {widest: {m: 128, n: 64}, sizes: [-1, 2]}
cudart: shared
export: cxx
budget: {file: 1_500_000, device: 200K}
kernels:
  gate:
    doc: "Two lines\n  of text."
    family: elementwise
    matrix: {dtype: [f16, f32], T: dtype}
    where: T.bits < 64
    problems: [{shape: [4, 4]}, {n: 9}]
    unit: gate_{T.name}
    flags: [--use_fast_math, "-Xptxas=-O2,-v"]
    inputs: [a, type]
    expr: let s = a * a; s > type
  binary:
    family: elementwise
    matrix: [{op: [add, mul], dtype: [f32]}, {op: [xor], dtype: [u8]}]
    archs: [sm_90]
  halve: {family: elementwise, matrix: {dtype: f16}, inputs: x, expr: x / 2}
  narrow:
    family: elementwise
    matrix: {in: [f32, bf16], out: [e4m3, f16]}
    inputs: {x: in, scale: f32}
    outputs: {out: out}
    expr: x * scale
  square: {family: elementwise, matrix: {dtype: f16}, inputs: x, outputs: {out: f32}, expr: x * x}
  place:
    family: elementwise
    inputs: {x: u8, step: i64}
    outputs: {row: i64, is_odd: bool}
    expr: (index(0) * step, (x & 1) as bool)
  linear:
    family: gemm
    matrix: {tile: {m: 64, n: 64}, dtype: f16}
    inputs: x
    expr: clamp(x, 0, 6)
  highest: {family: scan, matrix: {dtype: u8}, inputs: [a, b], expr: 'max(a, b)', identity: 0}
  tiled:
    include: [a.cuh, <cub/cub.cuh>]
    namespace: a::b
    requires: [cutlass]
    global: tiled<{types.input}, {tile.m}, {kind}>
    params: [kind, types]
    matrix:
      types: [{input: f16}, {input: f32}]
      kind: {names: [half, float]}
      tile: [{m: 64, n: 64}, {m: 128, n: 64}]
    defines: {TILE: "{tile.n}", BANNER: '"a \ b"', TAB: ABC}
    args: {x: "types.input[n]", scratch: "workspace[n * 4]", n: u64, z: cf32}
    launch: {grid: ["ceil_div(n, tile.m)", 2], block: 128, shared: n * 4}
    prefer: [{when: n > 99, tile: {m: 128, n: 64}}, {tile: {m: 64, n: 64}}]
  sort:
    include: a.cuh
    host: sort<{head}, {causal}>
    rows: rows/parity.csv
    select: {causal: window == 0}
    args: {scratch: workspace, window: i32}
    safe: true
  blend:
    include: a.cuh
    host: blend
    args: {out: "mut f32[1]", x: "f32[1]", y: "f32[1]", z: "f32[1]"}
    safe: true
    in_place: {out: [x, y]}
    may_overlap: {out: z}
    interchangeable: true
    reference: {host: plain, tolerance_factor: 2.5}
  bare: {include: a.cuh, global: bare}
  grouped:
    include: a.cuh
    global: grouped
    archs: [sm_90]
    symbol: in_groups
    launch_args: {blocks: i32}
    launch: {grid: blocks, block: 32, cluster: 2, cooperative: true, early_start: blocks < 9}
    files: {list.inc: {each: grouped();}}
  queued: {include: a.cuh, host: queued, args: {queue: stream, n: i32}}
  sizes:
    text: int size_{n}() {{ return {n}; }}
    declare: int size_{n}();
    matrix: {n: 1..=2}
"#;

#[test]
fn every_key_can_be_said() {
    assert_same(EVERY_KEY, EVERY_KEY_IN_YAML);

    fn collect<'a>(entries: &'a [Entry], said: &mut BTreeSet<&'a str>) {
        for entry in entries {
            said.insert(&entry.key);
            if let Kind::Map(inner) = &entry.value.kind {
                collect(inner, said);
            }
        }
    }
    let translated = library(EVERY_KEY).translated;
    let mut said = BTreeSet::from(["kernels"]);
    collect(&translated.entries, &mut said);
    collect(&translated.kernels, &mut said);
    let all = keys::of_kernels().chain(keys::LIBRARY).chain(keys::LAUNCH);
    assert_eq!(all.filter(|key| !said.contains(key)).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_function_has_the_type_parameters_and_sizes_as_written() {
    let rust = r#"#[library] mod gpu {
        #[kernel(global = "cast<{In}, {Out}>", In = [f32], Out = [u8], launch(grid = 1, block = 1))]
        fn cast<Out, In>(#[len(1)] x: &[In], #[len(1)] y: &mut [Out], n: usize, Step: isize, m: u64);
    }"#;
    let bindings = emit::rust::render(&plan(rust));
    assert!(bindings.contains("pub fn cast<Out: self::CastOut, In: self::CastIn>("), "{bindings}");
    assert!(bindings.contains("n: usize,\n    step: isize,\n    m: u64,\n)"), "{bindings}");
}

#[test]
fn the_help_for_problems_and_references_is_spelt_as_an_attribute() {
    for (keys, help) in [
        ("problems((n = 9, ids = 0..1000))", "as `ids = [0, 99]`"),
        (
            "problems((n = 9, ids = [0, vocab]))",
            "as `ids = [0, 99]`; a problem takes only literals",
        ),
        ("problems((n = 9, ids = [0, vocab - 1]))", "only literals, so `vocab - 1` is not"),
        ("problems((n = 1 << 10))", "write `1024`"),
        (r#"reference = "plain""#, r#"like `reference(global = "plain")`"#),
    ] {
        let rust = format!(
            r#"#[library] mod gpu {{
                #[kernel(global = "k", launch(grid = n, block = 1), {keys})]
                fn k(#[len(n)] ids: &mut [i32], n: i32);
            }}"#
        );
        let report = library(&rust).plan(&options(), false).map(drop).unwrap_err().to_string();
        assert!(report.contains(help), "{report}");
    }
}
