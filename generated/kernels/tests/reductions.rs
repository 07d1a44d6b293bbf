//! Reductions through the bindings and the cudarc adapter, on a GPU.

use cudarc::driver::CudaContext;
use kernsmith_kernels::{Allocated, Measure, Op, View, reduce};

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[test]
#[ignore = "needs a GPU"]
fn gpu_axes_a_correction_and_a_workspace() -> Outcome {
    let stream = CudaContext::new(0)?.new_stream()?;
    let values = stream.clone_htod(&[1.0f32, 9.0, 2.0, 8.0, 3.0, 7.0])?;
    let x = View::new(&values, &[2, 3])?;
    let (mut positions, mut one) = (stream.alloc_zeros::<i64>(2)?, stream.alloc_zeros::<f32>(1)?);
    reduce(&stream, Op::Argmax, &mut positions, x, Some(&[-1]), false, None, Allocated)?;
    assert_eq!(stream.clone_dtoh(&positions)?, [1, 0]);
    reduce(&stream, Op::Var, &mut one, x, None, false, Some(2.into()), Allocated)?;
    assert!((stream.clone_dtoh(&one)?[0] - 14.5).abs() < 1e-5);

    let (ones, mut bytes) = (stream.clone_htod(&vec![1.0f32; 3_000_000])?, 0);
    reduce(&stream, Op::Sum, &mut one, &ones, None, false, None, Measure(&mut bytes))?;
    assert!(bytes > 0);
    let mut workspace = stream.clone_htod(&vec![0xffu8; bytes])?;
    reduce(&stream, Op::Sum, &mut one, &ones, None, false, None, &mut workspace)?;
    assert_eq!(stream.clone_dtoh(&one)?, [3e6]);
    Ok(())
}
