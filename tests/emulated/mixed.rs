//! Elementwise kernels with casts, dtypes for each operand, several outputs and coordinates.

use kernsmith_families::common::reference::Reference;
use kernsmith_harness::Number::{self, Bool as Truth, Int, Real};
use kernsmith_harness::{Outcome, Tensor};
use kernsmith_spec::dtype::Dtype::{self, *};

use crate::support::{Array, MIXED, formula, ints, only, plan, route_call};

const QUANTIZE: &str = "quantize/dtype=bf16/wide=f32";
const CAUSAL: &str = "causal/dtype=f16";

#[test]
fn every_mixed_kernel_is_right() {
    let report = MIXED.device().verify(&MIXED.plan);
    assert!(report.succeeded() && report.passed == 18, "{report}");
}

/// Each result here is worked out from the manual's rules. Both the kernel and the reference must
/// give it.
#[test]
fn casts_round_once_and_saturate() {
    let above = |tie: f64| tie * (1.0 + f64::EPSILON);
    let cases: [(Dtype, Number, Dtype, Number); 24] = [
        (F32, Real(17.0), E4m3, Real(16.0)),
        (F32, Real(19.0), E4m3, Real(20.0)),
        (F32, Real(1e9), E4m3, Real(448.0)),
        (F32, Real(f64::NEG_INFINITY), E4m3, Real(-448.0)),
        (F32, Real(f64::NAN), E4m3, Real(f64::NAN)),
        (F32, Real(1.0 / 1024.0), E4m3, Real(0.0)),
        (F32, Real(1.5 / 1024.0), E4m3, Real(1.0 / 512.0)),
        (F32, Real(65519.0), F16, Real(65504.0)),
        (F32, Real(65520.0), F16, Real(f64::INFINITY)),
        (F32, Real(-3.0), U8, Int(0)),
        (F32, Real(254.9), U8, Int(254)),
        (F32, Real(1e30), I64, Int(i64::MAX.into())),
        (F32, Real(f64::NAN), I64, Int(0)),
        (F64, Real(-1.9), I8, Int(-1)),
        (F64, Real(-129.0), I8, Int(-128)),
        (F64, Real(f64::INFINITY), E5m2, Real(57344.0)),
        (F64, Real(above(1.125)), E5m2, Real(1.25)),
        (F64, Real(257.0), Bf16, Real(256.0)),
        (F64, Real(above(257.0)), Bf16, Real(258.0)),
        (I64, Int(-(257 << 54) - 1), Bf16, Real(-258.0 * 2f64.powi(54))),
        (I64, Int(0x1_8000), I16, Int(-32768)),
        (Bf16, Real(f64::NAN), Bool, Truth(true)),
        (Bf16, Real(-0.0), Bool, Truth(false)),
        (E4m3, Real(-448.0), F16, Real(-448.0)),
    ];
    for (from, given, to, right) in cases {
        let name = format!("cast/dtype={from}/out={to}");
        let (out, x) = (Array::zeros(to, 1), Array::of(from, [given]));
        MIXED.call(&name, &[out.whole(), x.whole()]).unwrap();
        assert_eq!(out.get(0).to_string(), right.to_string(), "{name} of {given}");
        let reference = Reference::new(formula(&route_call(&MIXED.plan, &name)), 0);
        let expected = reference.evaluate(&[given], None).unwrap();
        assert_eq!(expected.to_string(), right.to_string(), "the reference for {name} of {given}");
    }
}

#[test]
fn a_scalar_takes_the_dtype_that_the_tensors_leave_for_it() {
    for (dtype, wide) in [(Bf16, F32), (F64, F64)] {
        let [q, error, clipped] = [I8, wide, Bool].map(|dtype| Array::zeros(dtype, 3));
        let x = Array::of(dtype, [Real(1.25), Real(-3.0), Real(100.0)]);
        let scale = Tensor::Scalar(Real(0.5), F64);
        let tensors = [q.whole(), error.whole(), clipped.whole(), x.whole(), scale];
        MIXED.call(QUANTIZE, &tensors).unwrap();
        assert_eq!(q.numbers(), ints([2, -6, 127]));
        assert_eq!(error.numbers(), [Real(0.5), Real(0.0), Real(73.0)]);
        assert_eq!(clipped.numbers(), [Truth(false), Truth(false), Truth(true)]);
    }
}

#[test]
fn coordinates_follow_the_shape_through_several_launches() {
    const STRIDE: usize = (1 << 29) + 1;
    let (y, distance) = (Array::zeros(F16, 12), Array::zeros(I32, 2 * STRIDE + 4));
    let before = MIXED.launches();
    let x = Array::of(F16, [Real(7.0)]);
    let upside_down = distance.view(2 * STRIDE, &[3, 4], &[-(STRIDE as i64), 1]);
    MIXED.call(CAUSAL, &[y.view(0, &[3, 4], &[1, 3]), upside_down, x.whole()]).unwrap();
    assert!(MIXED.launches() > before + 1);
    for (row, column) in (0..12).map(|at| (at / 4, at % 4)) {
        let right = 1001 * row as i128 - column as i128;
        assert_eq!(distance.get((2 - row) * STRIDE + column), Int(right));
        assert_eq!(y.get(row + 3 * column), Real(if column <= row { 7.0 } else { -f64::INFINITY }));
    }
}

/// A chunk of two bytes must not be loaded as a whole word.
#[test]
fn a_narrow_operand_is_not_read_past_its_end() {
    for length in 1..12 {
        let (out, x) = (Array::zeros_at_end(Cf64, length), Array::zeros_at_end(E4m3, length));
        x.set(length - 1, Real(3.0));
        MIXED.call("cast/dtype=e4m3/out=cf64", &[out.whole(), x.whole()]).unwrap();
        assert_eq!(out.get(length - 1).complex().re, 3.0);
    }
}

#[test]
fn wrong_operands_are_named_and_launch_nothing() {
    let [half, other_half, single, byte, flags, int] =
        [F16, F16, F32, I8, Bool, I32].map(|dtype| Array::zeros(dtype, 8));
    let (x, spare) = (Array::zeros(Bf16, 8), Array::zeros(F32, 8));
    let matrix = |array: &Array| array.view(0, &[2, 4], &[4, 1]);
    let quantize = |error, clipped| vec![byte.whole(), error, clipped, x.whole(), spare.whole()];
    let scale = "scale/dtype=f16/out=f32";
    for (name, tensors, words) in [
        (
            "cast/dtype=f32/out=f16",
            vec![int.whole(), single.whole()],
            "dtype=f32 out=i32 was not built",
        ),
        (
            scale,
            vec![single.whole(), half.whole(), half.whole(), half.whole()],
            "`rstd` is f16, but this kernel takes it as f32",
        ),
        (
            scale,
            vec![single.whole(), half.whole(), spare.whole(), spare.whole()],
            "`x` is f16 but `weight` is f32",
        ),
        (QUANTIZE, quantize(single.whole(), int.whole()), "`clipped` is i32, but"),
        (QUANTIZE, quantize(matrix(&single), flags.whole()), "all outputs have one shape"),
        (QUANTIZE, quantize(single.view(0, &[8], &[0]), flags.whole()), "strides of `error`"),
        (QUANTIZE, quantize(single.whole(), byte.as_bools()), "`clipped` overlaps `q`"),
        (QUANTIZE, quantize(spare.view(7, &[8], &[-1]), flags.whole()), "`error` overlaps `scale`"),
        (CAUSAL, vec![other_half.whole(), int.whole(), half.whole()], "`index` is -2"),
    ] {
        let before = MIXED.launches();
        let refusal = MIXED.call(name, &tensors).expect_err(words);
        assert!(refusal.message.contains(words), "{refusal}");
        assert_eq!(MIXED.launches(), before);
    }
}

/// Shows that `verify` looks at every output, and at the coordinates.
#[test]
fn a_kernel_does_not_pass_for_one_that_differs_in_its_last_output() {
    let other = plan(
        "other.yaml",
        "name: other\nkernels:\n  causal:\n    family: elementwise\n    inputs: [x]\n    \
         outputs: [y, distance]\n    matrix: {dtype: f16}\n    expr: |\n      \
         let distance = index(-2) - index(-1);\n      \
         (if distance >= 0 { x } else { -INFINITY }, (distance + 1000 * index(1)) as i32)",
    );
    let mut built = only(&MIXED.plan, &[CAUSAL]);
    let route = built.entries.iter_mut().find_map(|entry| entry.routes.first_mut()).unwrap();
    route.computation = other.entries[0].routes[0].computation.clone();
    let report = MIXED.device().verify(&built);
    let Outcome::Failed(mismatch) = &report.routes[0].outcome else { panic!("{report}") };
    assert_eq!(mismatch.what, "wrong result in `distance`");
}
