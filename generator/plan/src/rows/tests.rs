use std::time::{Duration, Instant};

use kernsmith_spec::diagnostic::Severity;
use kernsmith_spec::expr::Scope;
use kernsmith_spec::{self as spec, Options, Source, limits};

use super::*;

struct Expanded {
    spec: Spec,
    rows: Vec<Vec<Row>>,
    /// Such as "error at `x`: message; remedy".
    reports: Vec<String>,
    time: Duration,
}

/// `keys` are those of the kernel `k`, one on each line.
fn expand_with(keys: &str, change: impl FnOnce(&mut Spec)) -> Expanded {
    let text = format!(
        "name: demo\narchs: [80, 90]\nlet: {{wide: true, floats: [f16, f32]}}\n\
         kernels:\n  k:\n    family: elementwise\n    {}\n",
        keys.replace('\n', "\n    ")
    );
    let mut diagnostics = Diagnostics::default();
    let source = Source { path: "spec.yaml".into(), text };
    let options = Options { archs: vec!["80,90".into()], ..Options::default() };
    let mut spec =
        spec::load(&mut spec::Sources::new(source.clone()), &options, &mut diagnostics).unwrap();
    spec.archs_from_spec = true;
    change(&mut spec);
    let start = Instant::now();
    let rows = expand(&spec, &mut diagnostics).into_iter().map(|rows| rows.kept).collect();
    let time = start.elapsed();
    let reports = diagnostics.iter().map(|it| {
        let severity = if it.severity == Severity::Error { "error" } else { "warning" };
        let place = it.span.map_or("", |span| &source.text[span.start..span.end]);
        format!("{severity} at `{place}`: {}; {}", it.message, it.remedy)
    });
    Expanded { spec, rows, reports: reports.collect(), time }
}

fn expanded(keys: &str) -> Expanded {
    expand_with(keys, |_| {})
}

impl Expanded {
    #[track_caller]
    fn each(&self, part: impl Fn(&Row) -> String) -> Vec<String> {
        assert_eq!(self.reports, [""; 0]);
        self.rows[0].iter().map(part).collect()
    }

    #[track_caller]
    fn labels(&self) -> Vec<String> {
        self.each(|row| row.label.clone())
    }

    #[track_caller]
    fn assert_one(&self, words: &str) {
        assert!(matches!(&self.reports[..], [one] if one.contains(words)), "{:#?}", self.reports);
    }
}

#[test]
fn a_union_of_products_collapses_repeats() {
    let rows = expanded(
        "matrix:\n- {op: [add, mul], dtype: [half, f32]}\n- {dtype: [Float16, i8], op: add}\n\
         where: op != mul || dtype.bits > 16",
    );
    let expected =
        ["k/op=add/dtype=f16", "k/op=add/dtype=f32", "k/op=mul/dtype=f32", "k/dtype=i8/op=add"];
    assert_eq!(rows.labels(), expected);
}

#[test]
fn axes_depend_on_earlier_axes_and_lets() {
    let rows = expanded("matrix:\n  type: floats\n  n: 1..=type.bits / 16\n  m: n * 8\n  t: type");
    let expected =
        ["k/type=f16/n=1/m=8/t=f16", "k/type=f32/n=1/m=8/t=f32", "k/type=f32/n=2/m=16/t=f32"];
    assert_eq!(rows.labels(), expected);
    let kernel = &rows.spec.kernels[0];
    assert_eq!(["type", "n", "m"].map(|axis| is_used(kernel, axis)), [true, true, false]);
}

#[test]
fn rows_equal_across_architectures_merge() {
    let archs = |keys: &str| {
        let sms = |row: &Row| row.archs.iter().map(|arch| arch.sm).collect::<Vec<_>>();
        expanded(keys).each(|row| format!("{} {:?}", row.label, sms(row)))
    };
    assert_eq!(
        archs("matrix: {n: [1, 2]}\nwhere: n == 1 || arch >= 90"),
        ["k/n=1 [80, 90]", "k/n=2 [90]"]
    );
    assert_eq!(archs("matrix:\n  n: 8..=arch / 10"), ["k/n=8 [80, 90]", "k/n=9 [90]"]);
}

#[test]
fn a_finished_row_sees_axes_lets_and_other_rows_values() {
    let Expanded { spec, rows, .. } = expanded("matrix: {op: [add, mul]}");
    let vocabulary = Vocabulary::new(Rc::new(Globals::new(&spec)), &spec.kernels[0]);
    let scope = vocabulary.of(&rows[0][0]);
    let values = ["op", "mul", "wide", "sub", "arch"].map(|name| scope.get(name));
    let [add, mul] = ["add", "mul"].map(Value::word).map(Some);
    assert_eq!(values, [add, mul, Some(Value::Bool(true)), None, None]);
    assert_eq!(scope.names(), ["add", "floats", "mul", "op", "wide"]);
}

#[test]
fn units_are_safe_file_names() {
    let rows = expanded("matrix: {dtype: [half], n: [1, 2]}\nunit: u{n}_{dtype}_{dtype.name}.cu");
    assert_eq!(rows.each(|row| row.unit.clone().unwrap()), ["u1_f16_half", "u2_f16_half"]);
    for unit in ["../{n}", "a/{n}", "-{n}", "a b{n}", "$(x){n}", "é{n}", &"x".repeat(200)] {
        expanded(&format!("matrix: {{n: [1, 2]}}\nunit: '{unit}'")).assert_one("safe file name");
    }
}

#[test]
fn one_mistake_gives_one_error() {
    for (keys, words) in [
        ("where: wide || dtyp == f16", "at `dtyp`: unknown name `dtyp`; did you mean `dtype`?"),
        ("where: n + dtype > 1", "at `n + dtype`: cannot apply"),
        ("where: n", "at `n`: expected true or false"),
        ("where: [n != 0, n > 99]", "error at `n > 99`: `where` leaves nothing of `k`"),
        ("unit: u{arch}", "`arch` has no value here"),
        ("  x: 8 / (n - 2)", "divides by zero"),
        ("  x: y\n  y: [1]", "move `y` above `x`"),
        ("  x: x + 1", "defined by itself"),
        ("  x: n..n", "error at `x`: `x` has no values"),
        ("  x: 1 +\nwhere: x > 1", "ends too early"),
    ] {
        expanded(&format!("matrix:\n  dtype: [f16, f32]\n  n: 0..9\n{keys}")).assert_one(words);
    }
    expanded("matrix: [{a: [1]}, {b: [1, 2]}]\nwhere: a > 0").assert_one("no value in some rows");
}

#[test]
fn leaving_nothing_is_a_warning_when_the_build_chose_so() {
    let overridden = |spec: &mut Spec| {
        spec.archs_from_spec = false;
        spec.lets.iter_mut().for_each(|binding| binding.overridden = true);
    };
    for keys in
        ["where: arch > 90", "where: not(wide)", "  sm: arch\nwhere: sm > 90", "  x: 90..arch"]
    {
        let keys = format!("matrix:\n  n: [1]\n{keys}");
        expanded(&keys).assert_one("error at");
        expand_with(&keys, overridden).assert_one("warning at");
    }
    expand_with("matrix: {n: [1]}\nwhere: [wide, n > 1]", overridden)
        .assert_one("error at `n > 1`");
    expand_with("matrix: {n: [1]}", |spec| spec.kernels[0].archs.clear())
        .assert_one("warning at `k`");
}

#[test]
fn globs_trim_by_kernel_or_label() {
    let with = |only: &[&str], skip: &[&str]| {
        expand_with("matrix: {op: [add, mul], dtype: [half, f32]}", |spec| {
            spec.only = only.iter().map(|glob| glob.to_string()).collect();
            spec.skip = skip.iter().map(|glob| glob.to_string()).collect();
        })
    };
    let built =
        |rows: Expanded| rows.each(|row| u8::from(row.trimmed.is_none()).to_string()).concat();
    assert_eq!(built(with(&["k"], &["*dtype=f16"])), "0101");
    assert_eq!(built(with(&["*/op=mul/*", "k/op=m?l/dtype=f32"], &[])), "0011");
    with(&[], &["add"]).assert_one("`--skip add` matches nothing");
    with(&["*op=mul/dtype=half*"], &[]).assert_one("labels have `dtype=f16`, `dtype=f32`;");
}

#[test]
fn too_many_rows_are_refused_before_expanding() {
    for axes in [
        "a: 0..1000000000000",
        "a: -9223372036854775808..9223372036854775807",
        "a: 0..250001",
        "a: 0..1000\n  b: a * 2\n  c: 0..1000\n  d: 0..1000",
        "a: 0..200000\n  b: 0..a",
        "a: 0..1000000000000\n  b: a..a",
        "a: 0..200000\n  b: 0..200000\n  c: 0..0",
        "a: 0..250000\n  b: 0..=a / 249999",
    ] {
        let rows = expanded(&format!("matrix:\n  {axes}\nwhere: false"));
        rows.assert_one("limit of 250000 rows");
        assert!(rows.time < Duration::from_secs(1), "{axes}: {:?}", rows.time);
    }
    let twice = |spec: &mut Spec| spec.kernels.push(spec.kernels[0].clone());
    expand_with("matrix:\n  a: 0..125001", twice).assert_one("limit of 250000 rows");
    let axes: String = (0..=limits::AXES).map(|index| format!("\n  a{index}: [1]")).collect();
    expanded(&format!("matrix:{axes}")).assert_one("more than 64 axes");
}

#[test]
fn the_limit_itself_expands() {
    let rows = expanded("matrix:\n  a: 0..500\n  b: a..a + 500");
    assert_eq!(rows.rows[0].len() as u64, limits::ROWS);
    let many = |spec: &mut Spec| spec.kernels = vec![spec.kernels[0].clone(); 8000];
    let kernels = expand_with("matrix: {op: [add, mul]}\nwhere: op == add", many);
    assert_eq!(kernels.rows.concat().len(), 8000);
    // Quadratic work would take minutes.
    assert!(rows.time + kernels.time < Duration::from_secs(30));
}
