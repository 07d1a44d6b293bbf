//! Norms, gathers and pooling through the bindings and the cudarc adapter, on a GPU.

use cudarc::driver::CudaContext;
use kernsmith_kernels::{
    Absent, Direction, InPlace, Norm, Op, Pool, View, ViewMut, gather, norm, pool,
};

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[test]
#[ignore = "needs a GPU"]
fn gpu_each_option_of_a_norm_reaches_its_place() -> Outcome {
    let stream = CudaContext::new(0)?.new_stream()?;
    let floats = |values: &[f32]| stream.clone_htod(values);
    let (mut x, residual, mut sum) = (floats(&[1., -2.])?, floats(&[2., -1.])?, floats(&[0., 0.])?);
    let (weight, bias) = (floats(&[4., 8.])?, floats(&[10., 20.])?);
    let how = Norm::new().residual(&residual).sum(&mut sum).weight(&weight).bias(&bias).eps(7.0);
    norm(&stream, Op::RmsNorm, &mut x, InPlace, how)?;
    assert_eq!((stream.clone_dtoh(&x)?, stream.clone_dtoh(&sum)?), (vec![13., 14.], vec![3., -3.]));

    let (mut scores, mask) = (floats(&[5., 6., 1., 2.])?, floats(&[2., 0.])?);
    let how = Norm::new().scale(2.0).mask(&mask).causal();
    norm(&stream, Op::Softmax, ViewMut::new(&mut scores, &[2, 2])?, InPlace, how)?;
    assert_eq!(stream.clone_dtoh(&scores)?, [1., 0., 0.5, 0.5]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_rows_are_gathered_and_scattered_back() -> Outcome {
    let stream = CudaContext::new(0)?.new_stream()?;
    let (mut table, mut rows) =
        (stream.clone_htod(&[1f32, 2., 3., 4.])?, stream.alloc_zeros::<f32>(2)?);
    let (index, mut error) = (stream.clone_htod(&[1i64])?, stream.alloc_zeros::<i32>(1)?);
    let (out, x) = (ViewMut::new(&mut rows, &[1, 2])?, View::new(&table, &[2, 2])?);
    gather(&stream, Direction::Gather, out, Absent, x, &index, 0)?;
    gather(
        &stream,
        Direction::Scatter,
        &mut table,
        &mut error,
        &rows,
        &stream.clone_htod(&[9i32, 0])?,
        0,
    )?;
    assert_eq!(
        (stream.clone_dtoh(&table)?, stream.clone_dtoh(&error)?),
        (vec![4., 2., 3., 4.], vec![1])
    );
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_window_moves_as_its_builder_says() -> Outcome {
    let stream = CudaContext::new(0)?.new_stream()?;
    let (x, mut out) = (stream.clone_htod(&[2f32, 4., 6., 8.])?, stream.alloc_zeros::<f32>(3)?);
    let window =
        Pool::window(&[2]).padding(&[1]).padding_after(&[0]).ceil_mode().count_include_pad(false);
    pool(
        &stream,
        Op::Avg,
        ViewMut::new(&mut out, &[1, 3, 1])?,
        View::new(&x, &[1, 4, 1])?,
        window,
    )?;
    assert_eq!(stream.clone_dtoh(&out)?, [2., 5., 8.]);
    let mut out = stream.alloc_zeros::<f32>(2)?;
    pool(
        &stream,
        Op::Max,
        ViewMut::new(&mut out, &[1, 1, 2])?,
        View::new(&x, &[1, 2, 2])?,
        Pool::global(),
    )?;
    assert_eq!(stream.clone_dtoh(&out)?, [6., 8.]);
    Ok(())
}
