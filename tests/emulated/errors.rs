//! A wrong call gives a status and a message, and launches nothing.

use std::collections::HashSet;
use std::{ptr, thread};

use fastrand::Rng;
use kernsmith_harness::Number::{Complex, Int, Real};
use kernsmith_harness::{RawTensor, Tensor};
use kernsmith_spec::dtype::Dtype::{self, *};
use num_complex::Complex64;

use crate::support::{Array, BUILT_IN, FUSED, binary, ints, route_call};

const NOT_BUILT: i32 = 1;
const INVALID_ARGUMENT: i32 = 2;
const INVALID_DTYPE: i32 = 3;
const INVALID_SHAPE: i32 = 4;
const INVALID_DEVICE: i32 = 5;
const CUDA_ERROR: i32 = 6;

/// Returns the message, which must hold all of `words`.
#[track_caller]
fn refused(op: &str, tensors: &[Tensor], status: i32, words: &[&str]) -> String {
    let before = BUILT_IN.launches();
    let refusal = BUILT_IN.call(&binary(op, I32), tensors).expect_err("the call was accepted");
    assert_eq!(refusal.status, status, "{refusal}");
    assert!(words.iter().all(|word| refusal.message.contains(word)), "{refusal}");
    assert_eq!(BUILT_IN.launches(), before);
    refusal.message
}

fn arrays(dtype: Dtype) -> [Array; 3] {
    [(); 3].map(|()| Array::zeros(dtype, 6))
}

#[test]
fn dtypes_must_agree() {
    let ([out, a, b], other) = (arrays(I32), Array::zeros(F32, 6));
    refused("add", &[out.whole(), a.whole(), other.whole()], INVALID_DTYPE, &["`b`", "i32", "f32"]);
    refused("add", &[other.whole(), a.whole(), b.whole()], INVALID_DTYPE, &["`out`", "i32", "f32"]);
    refused("lt", &[out.whole(), a.whole(), b.whole()], INVALID_DTYPE, &["`out`", "bool"]);
    refused("div", &[out.whole(), a.whole(), b.whole()], INVALID_DTYPE, &["`out`", "f32"]);
    let scalar = Tensor::Scalar(Int(1), E4m3);
    refused("add", &[out.whole(), a.whole(), scalar], INVALID_DTYPE, &["`b`", "e4m3"]);
}

#[test]
fn shapes_must_broadcast_to_the_output() {
    let [out, a, b] = arrays(I32);
    let tensors = [out.whole(), a.whole(), b.view(0, &[5], &[1])];
    refused("add", &tensors, INVALID_SHAPE, &["`b`", "[5]", "[6]"]);
    let tensors = [out.whole(), a.view(0, &[1, 6], &[6, 1]), b.whole()];
    refused("add", &tensors, INVALID_SHAPE, &["`a`", "[1, 6]"]);
    let tensors = [out.view(0, &[1], &[1]), a.whole(), b.whole()];
    refused("add", &tensors, INVALID_SHAPE, &["`a`", "[1]"]);
}

#[test]
fn impossible_ranks_extents_and_strides_are_refused() {
    let [out, a, _] = arrays(I32);
    let huge = 1 << 32;
    let cases: [(&[i64], &[i64], &str); 7] = [
        (&[1; 9], &[1; 9], "9 dimensions"),
        (&[-1], &[1], "negative"),
        (&[0, i64::MIN], &[1, 1], "negative"),
        (&[i64::MAX], &[1], "2^56"),
        (&[2], &[i64::MAX], "2^56"),
        (&[2], &[i64::MIN], "2^56"),
        (&[huge, huge], &[huge, 1], "2^56"),
    ];
    for (shape, strides, word) in cases {
        let tensors = [out.view(0, shape, strides), a.view(0, &[], &[]), a.view(0, &[], &[])];
        refused("add", &tensors, INVALID_SHAPE, &["`out`", word]);
    }
    let tensors = [out.view(0, &[2], &[1]), a.view(0, &[2], &[i64::MIN]), a.view(0, &[], &[])];
    refused("add", &tensors, INVALID_SHAPE, &["`a`", "2^56"]);
    let (address, shape) = (out.address(0), vec![huge; 8]);
    let compact = Tensor::View { address, device: 0, dtype: I32, shape, strides: None };
    refused("add", &[compact, a.view(0, &[], &[]), a.view(0, &[], &[])], INVALID_SHAPE, &["2^56"]);
}

fn at(address: u64, device: i32) -> Tensor {
    Tensor::View { address, device, dtype: I32, shape: vec![4], strides: None }
}

#[test]
fn pointers_must_be_aligned_and_on_the_current_device() {
    let arrays = arrays(I32);
    for (index, name) in ["`out`", "`a`", "`b`"].into_iter().enumerate() {
        let address = arrays[index].address(0);
        for (wrong, status, word) in [
            (Tensor::Null, INVALID_ARGUMENT, "null"),
            (at(0, 0), INVALID_ARGUMENT, "null"),
            (at(address + 2, 0), INVALID_ARGUMENT, "aligned"),
            (at(address, 3), INVALID_DEVICE, "device 3"),
        ] {
            let mut tensors = arrays.each_ref().map(|array| at(array.address(0), 0));
            tensors[index] = wrong;
            refused("add", &tensors, status, &[name, word]);
        }
    }
}

#[test]
fn the_current_device_needs_code_for_its_architecture() {
    let arrays = arrays(I32);
    let on = |device| arrays.each_ref().map(|array| at(array.address(0), device));
    for (ordinal, sm) in [(1, 80), (2, 100)] {
        BUILT_IN.set_device(ordinal, sm);
        refused("add", &on(ordinal), NOT_BUILT, &[&format!("--arch sm_{sm}"), "sm_90"]);
    }
    BUILT_IN.set_device(3, 90);
    refused("add", &on(0), INVALID_DEVICE, &["device 0", "current device is 3"]);
    BUILT_IN.call(&binary("add", I32), &on(3)).unwrap();
    BUILT_IN.set_device(0, 90);
}

#[test]
fn a_request_that_was_not_built_lists_what_was() {
    let floats = arrays(F32).each_ref().map(Array::whole);
    refused("shl", &floats, NOT_BUILT, &["op=shl dtype=f32", "Built:", "op=add dtype="]);

    let unknown = BUILT_IN.library.entry_point("binary", &[-5], 4).unwrap();
    let refusal = unsafe { unknown.call(&floats) }.unwrap_err();
    assert!(refusal.status == NOT_BUILT && refusal.message.contains("unknown code"), "{refusal}");

    let bytes = arrays(U8).each_ref().map(Array::whole);
    let refusal = FUSED.call("swiglu/dtype=f32", &bytes).unwrap_err();
    let (asked, built) = refusal.message.split_once("Built: dtype=").unwrap();
    assert!(refusal.status == NOT_BUILT && asked.contains("dtype=u8"), "{refusal}");
    assert_eq!(built.split(',').collect::<HashSet<_>>(), ["f16", "bf16", "f32", "f64"].into());
}

#[test]
fn scalars_must_fit_the_dtype() {
    let complex = Complex(Complex64::new(1.0, 1.0));
    for (dtype, scalar, scalar_dtype) in [
        (U8, Int(256), I64),
        (U8, Int(-1), I8),
        (I8, Int(128), U8),
        (I8, Int(-129), I64),
        (Bool, Int(2), I64),
        (I64, Int(1 << 63), U64),
        (U64, Real(2f64.powi(64)), F64),
        (I32, Real(0.5), F32),
        (I32, Real(f64::NAN), F64),
        (I32, Real(f64::INFINITY), F16),
        (F32, complex, Cf32),
    ] {
        let ([out, a, b], scalar) = (arrays(dtype), Tensor::Scalar(scalar, scalar_dtype));
        let tensors = [out.whole(), a.whole(), scalar.clone()];
        refused("add", &tensors, INVALID_ARGUMENT, &["`b`", dtype.name()]);
        let tensors = [out.whole(), a.whole(), b.whole(), scalar];
        refused("add", &tensors, INVALID_ARGUMENT, &["`alpha`", dtype.name()]);
    }
}

#[test]
fn scalars_go_only_where_they_have_a_meaning() {
    let ([out, a, b], two) = (arrays(I32), || Tensor::Scalar(Int(2), I32));
    refused("add", &[out.whole(), two(), two()], INVALID_ARGUMENT, &["at least one"]);
    refused("add", &[two(), a.view(0, &[], &[]), two()], INVALID_DEVICE, &["`out`", "host"]);
    refused("mul", &[out.whole(), a.whole(), b.whole(), two()], INVALID_ARGUMENT, &["`alpha`"]);
    let tensors = [out.whole(), a.whole(), b.whole(), b.view(0, &[], &[])];
    refused("add", &tensors, INVALID_ARGUMENT, &["`alpha`", "host scalar"]);
}

#[test]
fn an_output_may_overlap_nothing_but_its_own_view() {
    let ([out, a, _], one) = (arrays(I32), || Tensor::Scalar(Int(1), I32));
    for (shape, strides) in [(&[6][..], &[0][..]), (&[2, 3], &[2, 1]), (&[2, 2], &[1, 1])] {
        let tensors = [out.view(0, shape, strides), a.view(0, &[], &[]), one()];
        refused("add", &tensors, INVALID_ARGUMENT, &["`out`", "one address"]);
    }
    for (output, input) in [
        (out.view(0, &[5], &[1]), out.view(1, &[5], &[1])),
        (out.whole(), out.view(5, &[6], &[-1])),
        (out.whole(), out.view(0, &[], &[])),
        (out.view(0, &[2, 2], &[2, 1]), out.view(0, &[2, 2], &[1, 2])),
    ] {
        refused("add", &[output, one(), input], INVALID_ARGUMENT, &["`out` overlaps `b`"]);
    }
    let address = out.address(0);
    let narrower = Tensor::View { address, device: 0, dtype: Bool, shape: vec![6], strides: None };
    refused("gt", &[narrower, out.whole(), one()], INVALID_ARGUMENT, &["`out` overlaps `a`"]);
}

#[test]
fn disjoint_views_of_one_buffer_are_accepted() {
    let add_100 = |out: Tensor, a: Tensor| {
        BUILT_IN.call(&binary("add", I32), &[out, a, Tensor::Scalar(Int(100), I32)]).unwrap();
    };
    let matrix = Array::of(I32, ints(0..8));
    add_100(matrix.view(0, &[2, 2], &[4, 1]), matrix.view(2, &[2, 2], &[4, 1]));
    assert_eq!(matrix.numbers(), ints([102, 103, 2, 3, 106, 107, 6, 7]));
    let vector = Array::of(I32, ints(0..6));
    add_100(vector.view(1, &[3], &[2]), vector.view(4, &[3], &[-2]));
    assert_eq!(vector.numbers(), ints([0, 104, 2, 102, 4, 100]));
    let large = Array::zeros(I32, 1000 * 202);
    add_100(large.view(101, &[1000, 101], &[202, 1]), large.view(0, &[1000, 101], &[202, 1]));
    assert_eq!([large.get(201_898), large.get(201_999)], [Int(0), Int(100)]);
}

#[test]
fn overlap_is_refused_exactly_when_elements_are_shared() {
    let (array, mut rng) = (Array::zeros(I32, 200), Rng::with_seed(1));
    let entry_point =
        route_call(&BUILT_IN.plan, &binary("add", I32)).entry_point(&BUILT_IN.library);
    let entry_point = entry_point.unwrap();
    let mut outcomes = HashSet::new();
    for _ in 0..5000 {
        let shape = [rng.i64(1..4), rng.i64(1..4)];
        let inner = rng.i64(1..4) * if rng.bool() { 1 } else { -1 };
        let output = (rng.i64(90..110), [inner.abs() * shape[1] + rng.i64(0..4), inner]);
        let input = (rng.i64(90..110), [rng.i64(-9..10), rng.i64(-3..4)]);
        let elements = |(first, [row, column]): (i64, [i64; 2])| -> Vec<i64> {
            let all = 0..shape[0] * shape[1];
            all.map(|index| first + index / shape[1] * row + index % shape[1] * column).collect()
        };
        let (written, read) = (elements(output), elements(input));
        let races = written != read && written.iter().any(|element| read.contains(element));
        let [out, a] = [output, input].map(|(first, by)| array.view(first as usize, &shape, &by));
        let result = unsafe { entry_point.call(&[out, a, Tensor::Scalar(Int(1), I32)]) };
        assert_eq!(result.is_err(), races, "{shape:?}: {output:?} from {input:?}");
        outcomes.insert(races);
    }
    assert_eq!(outcomes.len(), 2);
}

#[test]
fn a_failed_launch_is_reported() {
    let arrays = arrays(I32);
    unsafe { BUILT_IN.function::<extern "C" fn(i32)>("emulated_fail_next_launch")(9) };
    let tensors = arrays.each_ref().map(Array::whole);
    refused("add", &tensors, CUDA_ERROR, &["cudaErrorInvalidConfiguration"]);
    BUILT_IN.call(&binary("add", I32), &tensors).unwrap();
}

#[test]
fn each_thread_has_its_own_message() {
    let message = refused("add", &[], INVALID_ARGUMENT, &["`out` is null"]);
    let other = thread::spawn(|| {
        assert_eq!(BUILT_IN.library.last_error(), "");
        refused("add", &[Array::zeros(I32, 1).whole()], INVALID_ARGUMENT, &["`a` is null"]);
    });
    other.join().unwrap();
    assert_eq!(BUILT_IN.library.last_error(), message);
}

#[test]
fn every_field_of_a_tensor_is_honoured_or_refused() {
    type Call = extern "C" fn(&RawTensor, &RawTensor, &RawTensor, usize, usize, usize) -> i32;
    type Workspace = extern "C" fn(&RawTensor, &RawTensor, &RawTensor, *mut usize) -> i32;
    let call: Call = unsafe { FUSED.function("fused_swiglu") };
    let workspace: Workspace = unsafe { FUSED.function("fused_swiglu_workspace") };
    let (output, inputs) = (Array::zeros(F32, 1), Array::of(F32, [Real(100.0), Real(3.0)]));
    let a = RawTensor {
        data: inputs.address(0),
        device_type: 2,
        device_id: 0,
        ndim: 1,
        dtype: F32.code() as u16,
        lanes: 1,
        shape: &1,
        strides: ptr::null(),
        byte_offset: 0,
    };
    let out = RawTensor { data: output.address(0), ..a };
    let mut bytes = 1;
    for (b, status, word) in [
        (RawTensor { lanes: 4, ..a }, INVALID_DTYPE, "lanes"),
        (RawTensor { dtype: 0x7777, ..a }, INVALID_DTYPE, "unknown"),
        (RawTensor { ndim: -1, ..a }, INVALID_SHAPE, "-1"),
        (RawTensor { shape: ptr::null(), ..a }, INVALID_SHAPE, "null shape"),
        (RawTensor { byte_offset: 1, ..a }, INVALID_ARGUMENT, "aligned"),
        (RawTensor { device_type: 1, ..a }, INVALID_DEVICE, "host memory"),
        (RawTensor { device_type: 10, ..a }, INVALID_DEVICE, "not CUDA"),
        (RawTensor { device_type: 1, ndim: 0, data: 0, ..a }, INVALID_ARGUMENT, "null"),
    ] {
        assert_eq!(workspace(&out, &a, &b, &mut bytes), status, "{word}");
        assert_eq!(call(&out, &a, &b, 0, 0, 0), status, "{word}");
        let message = FUSED.library.last_error();
        assert!(message.contains("`b`") && message.contains(word), "{message}");
    }
    assert_eq!(workspace(&out, &a, &a, ptr::null_mut()), INVALID_ARGUMENT);
    assert_eq!((workspace(&out, &a, &a, &mut bytes), bytes), (0, 0));

    let managed = RawTensor { device_type: 13, device_id: 7, byte_offset: 4, ..a };
    assert_eq!(call(&out, &a, &managed, 0, 0, 0x50), 0);
    assert_eq!(output.get(0), Real(300.0));
    assert_eq!(
        unsafe { FUSED.function::<extern "C" fn() -> usize>("emulated_last_stream")() },
        0x50
    );
}
