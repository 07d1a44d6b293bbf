//! The conv family: all of its host code and loaders, on stand-ins for the tensor cores.

use std::any::Any;
use std::sync::Arc;

use kernsmith_families::common::product::Activation;
use kernsmith_families::conv::{Convolution, Direction};
use kernsmith_harness::{Number, Refusal, Tensor};
use kernsmith_plan::names::code;
use kernsmith_spec::dtype::Dtype::{self, F32, I16, I32, I64, U8};

use crate::support::{Array, CONVS, only, route_call};

const PLAIN: [i32; 14] = [1, 1, 1, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 0];

/// Each `slot` is far from the others. Nothing reads it.
fn dense(slot: u64, dtype: Dtype, shape: &[i64]) -> Tensor {
    Tensor::View { address: slot << 40, device: 0, dtype, shape: shape.into(), strides: None }
}

fn arguments(dtypes: [Dtype; 3], shapes: [&[i64]; 3]) -> Vec<Tensor> {
    let tensors = (0..3).map(|at| dense(at as u64 + 1, dtypes[at], shapes[at]));
    tensors.chain(vec![Tensor::Null; 4]).chain([Tensor::Struct(PLAIN.into())]).collect()
}

fn workspace_bytes(direction: &str, tensors: &[Tensor]) -> Result<usize, Refusal> {
    let params = ["mul", "none", direction].map(code);
    CONVS.library.entry_point("conv", &params, 8).unwrap().workspace_bytes(tensors)
}

#[test]
fn every_direction_and_geometry_is_right() {
    let report = CONVS.device().verify(&CONVS.plan);
    assert!(report.succeeded() && report.not_checked == 0, "{report}");
}

#[test]
fn verify_catches_another_activation_and_another_direction() {
    let i8 = "conv/op=mul/activation=relu/dtype=i8/dtype_b=i8/out=i8/direction=forward/rank=3/tile=direct";
    let f32 = "conv/op=mul/activation=none/dtype=f32/dtype_b=f32/out=f32/direction=dgrad/rank=2/tile=direct";
    for name in [i8, f32] {
        let mut plan = only(&CONVS.plan, &[name]);
        let computation = plan.entries[0].routes[0].computation.as_mut().unwrap();
        let built: &Convolution = (&**computation as &dyn Any).downcast_ref().unwrap();
        let mut other = Convolution { direction: Direction::Forward, ..built.clone() };
        other.product.activation = Activation::None;
        *computation = Arc::new(other);
        assert_eq!(CONVS.device().verify(&plan).failed, 1, "{name}");
    }
}

#[test]
fn an_infinite_weight_over_the_padding_gives_nan_on_every_kernel() {
    let ones = Array::of(F32, [Number::Int(1); 3]);
    let infinite = Array::of(F32, [f64::INFINITY, 1.0, 1.0].map(Number::Real));
    let mut padded = PLAIN;
    (padded[4], padded[7]) = (1, 1);
    for (direction, answer) in [
        ("forward", ["NaN", "inf", "inf"]),
        ("dgrad", ["inf", "inf", "NaN"]),
        ("wgrad", ["NaN", "inf", "inf"]),
    ] {
        for tile in ["direct", "m64_n32_s2"] {
            let name = format!(
                "conv/op=mul/activation=none/dtype=f32/dtype_b=f32/out=f32/direction={direction}/rank=2/tile={tile}"
            );
            let (out, scratch) = (Array::zeros(F32, 3), Array::zeros(U8, 1 << 16));
            let views = [&out, &ones, &infinite].map(|it| it.view(0, &[1, 1, 3, 1], &[3, 3, 1, 1]));
            let tensors =
                [&views[..], &vec![Tensor::Null; 4], &[Tensor::Struct(padded.into())]].concat();
            let entry_point = route_call(&CONVS.plan, &name).entry_point(&CONVS.library).unwrap();
            unsafe { entry_point.call_with(&tensors, scratch.address(0), 1 << 16) }.unwrap();
            let got: Vec<String> = out.numbers().iter().map(Number::to_string).collect();
            assert_eq!(got, answer, "{name}");
        }
    }
}

#[test]
fn a_workspace_holds_only_what_must_be_copied() {
    let floats = |shapes: [&[i64]; 3]| workspace_bytes("forward", &arguments([F32; 3], shapes));
    assert_eq!(floats([&[900, 6, 6, 64], &[900, 8, 8, 32], &[64, 3, 3, 32]]), Ok(0));
    // This input has 8 GiB.
    assert_eq!(floats([&[1 << 20, 6, 6, 64], &[1 << 20, 8, 8, 32], &[64, 3, 3, 32]]), Ok(0));
    // Rows of 33 channels are padded to 36, and the images take turns.
    let unaligned = |images| floats([&[images, 8, 8, 4], &[images, 8, 8, 33], &[4, 1, 1, 33]]);
    assert_eq!(unaligned(1), Ok(768 + 64 * 144));
    assert_eq!(unaligned(400), Ok(768 + 4 * 64 * 144));

    let halves = |dtype, filter: &[i64]| {
        workspace_bytes(
            "forward",
            &arguments([I64, I16, dtype], [&[1, 8, 8, 8], &[1, 8, 8, 128], filter]),
        )
    };
    assert_eq!(halves(I16, &[8, 1, 1, 128]), Ok((64 + 8) * 256));
    assert_eq!(halves(U8, &[2, 8, 1, 1, 128]), Ok(64 * 256));
    // In two planes, each of 9 output rows gets 8 stacks of 4 taps, and each filter one slice.
    let thin = arguments([I64, I16, I16], [&[1, 9, 7, 8], &[1, 12, 8, 6], &[8, 4, 2, 6]]);
    assert_eq!(workspace_bytes("forward", &thin), Ok(2 * (9 * 8 * 32 + 8 * 128)));
}

#[test]
fn a_call_that_copies_nothing_runs_without_a_workspace() {
    let shapes: [&[i64]; 3] = [&[1, 2, 2, 8], &[1, 4, 4, 256], &[8, 3, 3, 256]];
    let arrays =
        shapes.map(|it| Array::of(F32, vec![Number::Int(1); it.iter().product::<i64>() as usize]));
    let mut tensors = arguments([F32; 3], shapes);
    for (at, &[_, height, width, channels]) in
        shapes.map(|it| <&[i64; 4]>::try_from(it).unwrap()).into_iter().enumerate()
    {
        tensors[at] = arrays[at].view(
            0,
            shapes[at],
            &[height * width * channels, width * channels, channels, 1],
        );
    }
    assert!(workspace_bytes("forward", &tensors).unwrap() > 0, "the sum is not divided");
    let entry_point = CONVS.library.entry_point("conv", &["mul", "none", "forward"].map(code), 8);
    unsafe { entry_point.unwrap().call_with(&tensors, 0, 0) }.unwrap();
    assert!(arrays[0].numbers().iter().all(|it| it.to_string() == "2304.0"));
}

#[test]
fn no_gradient_needs_a_workspace_larger_than_its_tensors() {
    let mut rng = fastrand::Rng::with_seed(20);
    for _ in 0..2000 {
        let mut up_to = |bits: f64| (rng.f64() * bits).exp2().round() as i64;
        let [images, side, channels, filters] = [7.0, 7.0, 9.0, 9.0].map(&mut up_to);
        let [taps, stride, groups] = [3.0, 1.5, 3.0].map(&mut up_to);
        let outputs = (side + taps / 2 * 2 - taps) / stride + 1;
        let x = [images, side, side, groups * channels];
        let (w, dy) = (
            [groups * filters, taps, taps, channels],
            [images, outputs, outputs, groups * filters],
        );
        let mut geometry = PLAIN;
        geometry[..3].fill(stride as i32);
        geometry[3..9].fill(taps as i32 / 2);
        geometry[12] = groups as i32;
        let tensors: i64 = [x, w, dy].iter().map(|it| 4 * it.iter().product::<i64>()).sum();
        for (direction, shapes) in [("dgrad", [x, dy, w]), ("wgrad", [w, x, dy])] {
            let mut call = arguments([F32; 3], shapes.each_ref().map(|it| &it[..]));
            call[7] = Tensor::Struct(geometry.into());
            let bytes = workspace_bytes(direction, &call).unwrap() as i64;
            // Each of two buffers is rounded up to 256 bytes.
            assert!(
                bytes < tensors + 512,
                "{direction} of {x:?} by {w:?} at stride {stride}: {bytes}"
            );
        }
    }
}

#[test]
fn a_bad_call_names_its_argument() {
    let shapes: [&[i64]; 3] = [&[2, 3, 3, 6], &[2, 5, 5, 4], &[6, 3, 3, 4]];
    let with = |index: usize, tensor: Tensor| {
        let mut tensors = arguments([F32; 3], shapes);
        tensors[index] = tensor;
        ("forward", tensors)
    };
    let moving = |field: usize, value: i32| {
        let mut fields = PLAIN;
        fields[field] = value;
        with(7, Tensor::Struct(fields.into()))
    };
    let mut fraction = arguments([I64, I16, I16], shapes);
    fraction[4] = Tensor::Scalar(Number::Real(0.5), F32);
    let backwards = [shapes[1], shapes[0], shapes[2]];
    for (status, words, (direction, tensors)) in [
        (
            1,
            "rank=1 was not built",
            ("forward", arguments([F32; 3], [&[2, 3, 6], &[2, 5, 4], &[6, 3, 4]])),
        ),
        (2, "`direction` must be", ("backward", arguments([F32; 3], shapes))),
        (2, "`w` is null", with(2, Tensor::Null)),
        (2, "`out` overlaps `x`", with(0, dense(2, F32, shapes[0]))),
        (2, "`stride` has 0", moving(1, 0)),
        (2, "`padding` has -1", moving(3, -1)),
        (2, "`padding_after` has -1", moving(7, -1)),
        (2, "`padding` makes axis 1 of `x` longer", moving(3, i32::MAX)),
        (2, "`dilation` has 0", moving(9, 0)),
        (2, "`groups` has 0", moving(12, 0)),
        (2, "`alpha` must be an i64", ("forward", fraction)),
        (3, "`x` is f32 but `w` is i16", with(2, dense(3, I16, shapes[2]))),
        (3, "a convolution cannot multiply i32", ("forward", arguments([I32; 3], shapes))),
        (3, "`dy` is i16, but gradients take", ("dgrad", arguments([I64, I16, I16], backwards))),
        (3, "`bias` is i32, but it must be f32", with(6, dense(4, I32, &[6]))),
        (4, "along axis 2, `w` spans 7 with its `dilation`, but `x` only 5", moving(10, 3)),
        (4, "`groups` is 4, which must divide", moving(12, 4)),
        (4, "`w` has 4 channels, but `x` has 2 in each group", moving(12, 2)),
        (4, "`groups` is 2, and 1 would fit", moving(12, 2)),
        (
            4,
            "only a filter may be split",
            ("forward", arguments([I64, I16, U8], [shapes[0], shapes[1], &[6, 3, 3, 4, 2]])),
        ),
        (
            3,
            "`out` is f32, but a convolution of i16 gives i64 or i32 or i16",
            ("forward", arguments([F32, I16, I16], shapes)),
        ),
        (4, "`w` has no taps along axis 1", with(2, dense(3, F32, &[6, 0, 3, 4]))),
        (4, "`x` has 2 dimensions", with(1, dense(2, F32, &[5, 4]))),
        (4, "`w` has 3 dimensions, but `x` has 4", with(2, dense(3, F32, &[6, 3, 4]))),
        (4, "`out` has shape [2, 3, 3, 6], but it must be [2, 2, 3, 6]", moving(0, 2)),
        (4, "`c` has shape [6]", with(3, dense(4, F32, &[6]))),
        (4, "`bias` has shape [4], but it must be [6]", with(6, dense(4, F32, &[4]))),
        (
            4,
            "`dy` has shape [2, 5, 5, 4]",
            ("dgrad", arguments([F32; 3], [shapes[1], shapes[1], shapes[2]])),
        ),
    ] {
        let refusal = workspace_bytes(direction, &tensors).unwrap_err();
        assert!(refusal.status == status && refusal.message.contains(words), "{words}: {refusal}");
    }
}

#[test]
fn a_call_is_not_built_only_if_a_spec_could_build_it() {
    let shapes: [&[i64]; 3] = [&[2, 3, 6], &[2, 5, 8], &[6, 3, 8]];
    let whole_bytes = || Dtype::all().filter(|dtype| dtype.bits() >= 8);
    for (input, out) in whole_bytes().flat_map(|input| whole_bytes().map(move |out| (input, out))) {
        for activation in ["none", "relu", "gelu"] {
            let spec = format!(
                "name: a\nkernels: {{c: {{family: conv, matrix: {{dtype: [{input}], out: [{out}], activation: [{activation}]}}}}}}"
            );
            let is_possible =
                kernsmith::pipeline::plan_text("a", &spec, &Default::default()).is_ok();
            let entry_point =
                CONVS.library.entry_point("conv", &["mul", activation, "forward"].map(code), 8);
            let answer =
                entry_point.unwrap().workspace_bytes(&arguments([out, input, input], shapes));
            assert_eq!(
                answer.as_ref().err().is_none_or(|it| it.status == 1),
                is_possible,
                "{spec}: {answer:?}"
            );
        }
    }
}
