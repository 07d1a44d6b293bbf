//! Matrices, `let` and `--set`.

use super::{Loaded, Machine, axes, kernel_and, kernel_with, load, load_with};
use crate::dtype::Dtype;
use crate::expr::Value;
use crate::{AxisValues, Options};

fn axis(written: &str) -> Vec<Value> {
    let spec = load(&kernel_with(&format!("matrix:\n  x: {written}"))).valid();
    match &spec.kernels[0].matrix[0].axes[0].values {
        AxisValues::Listed(values) => values.iter().map(|item| item.value.clone()).collect(),
        AxisValues::Computed(expression) => panic!("{expression:?} is not a list"),
    }
}

#[test]
fn dtype_spellings_collapse() {
    assert!(matches!(
        &axis("[Float16, half, torch.float32, 'f32']")[..],
        [Value::Dtype(Dtype::F16, spelling), Value::Dtype(Dtype::F32, _)] if &**spelling == "Float16"
    ));
    assert!(matches!(axis("torch.float16")[..], [Value::Dtype(Dtype::F16, _)]));
    assert!(matches!(axis("std::int8_t")[..], [Value::Dtype(Dtype::I8, _)]));
}

#[test]
fn words_are_dtypes_only_if_all_are() {
    assert!(matches!(axis("[half, full]")[..], [Value::Name(_), Value::Name(_)]));
    assert!(matches!(axis("{names: [half, f16]}")[..], [Value::Name(_), Value::Name(_)]));
    assert!(matches!(axis("[no, inf, nan]")[..], [Value::Name(_), Value::Name(_), Value::Name(_)]));
}

#[test]
fn literals_keep_their_values() {
    assert_eq!(axis("[16, 0x10, 1_024, -3, 010]"), [16, 1024, -3, 10].map(Value::Int));
    assert_eq!(axis("[-9223372036854775808]"), [Value::Int(i64::MIN)]);
    assert_eq!(axis("[True, true, false]"), [true, false].map(Value::Bool));
    assert_eq!(axis("[1e-3, .5]"), [0.001, 0.5].map(Value::Float));
    let [Value::Record(fields)] = &axis("[{m: 1, t: half}, {t: f16, m: 1}]")[..] else {
        panic!("equal records did not collapse");
    };
    assert!(matches!(fields[..], [(_, Value::Int(1)), (_, Value::Dtype(Dtype::F16, _))]));
}

#[test]
fn a_list_of_maps_is_a_union() {
    let spec = load(&kernel_with("matrix:\n- {op: [add], n: 1..4}\n- {op: mul}")).valid();
    assert_eq!(axes(&spec.kernels[0]), "op=add n=? | op=?");
}

#[test]
fn wrong_axes_are_explained() {
    let cases = [
        ("f16, f32", "6:10 ~ [f16, f32]"),
        ("[9223372036854775808]", "6:11 ~ out of range"),
        ("[1e999]", "6:11 ~ out of range"),
        ("[[1, 2]]", "6:11 ~ cannot be a list"),
    ];
    for (written, expected) in cases {
        load(&kernel_with(&format!("matrix:\n  x: {written}"))).refused(&[expected]);
    }
    load(&kernel_with("matrix: []")).refused(&["5:13 ~ found an empty list"]);
    load(&kernel_with("matrix: {dtype: f16, f32}"))
        .refused(&["5:26 `f32` has no value ~ brackets"]);
}

fn set(setting: &str) -> Loaded {
    let lets =
        "let: {wide: true, n: 1, scale: 0.5, t: f16, mode: row, ts: [f16], tile: {m: 1, k: 2}}";
    let options = Options { set: vec![setting.to_owned()], ..Options::default() };
    load_with(&Machine::default(), &options, &format!("{lets}\n{}", kernel_and("")))
}

#[test]
fn set_replaces_a_let() {
    let dtypes = [Dtype::F32, Dtype::I8].map(|dtype| Value::Dtype(dtype, dtype.name().into()));
    let tile = [("m".to_owned(), Value::Int(4)), ("k".to_owned(), Value::Int(8))];
    let cases = [
        ("wide=false", Value::Bool(false)),
        ("n = -4", Value::Int(-4)),
        ("scale=2", Value::Float(2.0)),
        ("t=float32", dtypes[0].clone()),
        ("mode=half", Value::Name("half".into())),
        ("ts=f32", Value::List(dtypes[..1].into())),
        ("ts=f32,i8", Value::List(dtypes[..].into())),
        ("ts=[f32, i8]", Value::List(dtypes[..].into())),
        ("tile={k: 8, m: 4}", Value::Record(tile.into())),
    ];
    for (setting, expected) in cases {
        let spec = set(setting).valid();
        let changed: Vec<_> = spec.lets.iter().filter(|item| item.overridden).collect();
        assert_eq!(changed.len(), 1);
        assert!(setting.starts_with(&changed[0].name.value));
        assert_eq!(changed[0].value, expected);
    }
}

#[test]
fn set_keeps_names_and_types() {
    let cases = [
        ("wdie=false", "--set wdie=false: ~ did you mean `wide`?"),
        ("wide", "--set wide: ~ NAME=VALUE"),
        ("wide=0", "--set wide=0: `wide` is `true` or `false`"),
        ("n=1.5", "--set n=1.5: `n` is an integer"),
        ("t=flaot", "--set t=flaot: `t` is a dtype"),
        ("ts=[1]", "--set ts=[1]: `ts` is a list, each item a dtype"),
        ("tile={m: 1}", "--set tile={m: 1}: `tile` is a record"),
        ("n=[", "--set n=[: invalid YAML"),
    ];
    for (setting, expected) in cases {
        set(setting).refused(&[expected]);
    }
}
