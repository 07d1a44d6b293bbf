//! The example's kernels, on a GPU.

use cudarc::driver::CudaContext;
use example_macro::gpu::{self, Op, Range};
use half::f16;
use kernsmith_runtime::{Conv, Gemm, Scan, Status, View, ViewMut};

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_fused_body_and_a_built_in_operation() -> Outcome {
    let stream = CudaContext::new(0)?.default_stream();
    let inputs = [-1.0f32, 0.0, 2.0];
    let a = stream.clone_htod(&inputs)?;
    let mut out = stream.alloc_zeros::<f32>(3)?;
    gpu::swiglu(&stream, &mut out, &a, 3.0f32)?;
    for (got, a) in stream.clone_dtoh(&out)?.into_iter().zip(inputs) {
        assert!((got - a / (1.0 + (-a).exp()) * 3.0).abs() < 1e-5, "{got} for {a}");
    }
    gpu::binary(&stream, Op::Mul, &mut out, &a, &a, None)?;
    assert_eq!(stream.clone_dtoh(&out)?, [1.0, 0.0, 4.0]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_the_buffers_choose_the_dtype_and_a_short_one_is_refused() -> Outcome {
    let stream = CudaContext::new(0)?.default_stream();
    let x: Vec<f16> = (0..300u16).map(|i| f16::from_f32(i.into())).collect();
    let x = stream.clone_htod(&x)?;
    let mut y = stream.clone_htod(&[f16::ONE; 300])?;
    // SAFETY: the kernel touches the first `n` elements, and no others.
    unsafe {
        let short = gpu::axpy(&stream, 2.0, &x, &mut y, 301).unwrap_err();
        assert!(short.to_string().contains("301"), "{short}");
        gpu::axpy(&stream, 2.0, &x, &mut y, 300)?;
    }
    let expected: Vec<f16> = (0..300u16).map(|i| f16::from_f32((2 * i + 1).into())).collect();
    assert_eq!(stream.clone_dtoh(&y)?, expected);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_host_launcher_takes_a_struct() -> Outcome {
    let stream = CudaContext::new(0)?.default_stream();
    let x = stream.clone_htod(&[0.5f32, 1.5, 1.25, 3.5, 9.0])?;
    let mut counts = stream.clone_htod(&[7u32; 256])?;
    let range = Range { low: 0.0, high: 4.0 };
    // SAFETY: `Range` has the C++ layout, and the launcher stays within the declared lengths.
    unsafe {
        gpu::histogram(&stream, 4, &range, &x, 5, &mut counts)?;
        let missing = gpu::histogram(&stream, 256, &range, &x, 5, &mut counts).unwrap_err();
        assert_eq!(missing.status(), Status::NotBuilt);
    }
    assert_eq!(stream.clone_dtoh(&counts)?[..5], [1, 2, 0, 1, 7]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_scan_with_its_own_operator_and_compaction() -> Outcome {
    let stream = CudaContext::new(0)?.default_stream();
    let x = stream.clone_htod(&[0, 4, 0, 0, 9, 0])?;
    let mut filled = stream.alloc_zeros::<i32>(6)?;
    gpu::fill_forward(&stream, &mut filled, &x, Scan::along(0))?;
    assert_eq!(stream.clone_dtoh(&filled)?, [0, 4, 4, 4, 9, 9]);
    assert_eq!(stream.clone_dtoh(&gpu::find(&stream, &x).argwhere_sized()?.values)?, [1, 4]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_gemm_with_its_activation() -> Outcome {
    let stream = CudaContext::new(0)?.default_stream();
    let (x, weights) =
        (stream.clone_htod(&[1.0f32, 2.0])?, stream.clone_htod(&[3.0f32, -3.0, 4.0, 1.0])?);
    let mut y = stream.alloc_zeros::<f32>(2)?;
    let (x, weights, out) =
        (View::new(&x, &[1, 2])?, View::new(&weights, &[2, 2])?, ViewMut::new(&mut y, &[1, 2])?);
    gpu::linear(&stream, Op::Mul, gpu::Activation::Relu, out, x, weights, Gemm::new())?;
    assert_eq!(stream.clone_dtoh(&y)?, [11.0, 0.0]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_depthwise_convolution() -> Outcome {
    let stream = CudaContext::new(0)?.default_stream();
    let (x, taps) = (
        stream.clone_htod(&[1.0f32, 10.0, 3.0, 30.0])?,
        stream.clone_htod(&[0.5f32, 0.5, -1.0, 1.0])?,
    );
    let mut y = stream.alloc_zeros::<f32>(2)?;
    let (x, taps, out) = (
        View::new(&x, &[1, 2, 2])?,
        View::new(&taps, &[2, 2, 1])?,
        ViewMut::new(&mut y, &[1, 1, 2])?,
    );
    let (activation, direction) = (gpu::Activation::None, gpu::Direction::Forward);
    gpu::smooth(
        &stream,
        Op::Mul,
        activation,
        direction,
        out,
        x,
        taps,
        Conv::new().groups(2),
        Gemm::new(),
    )?;
    assert_eq!(stream.clone_dtoh(&y)?, [2.0, 20.0]);
    Ok(())
}
