//! Convolutions through the bindings and the cudarc adapter, on a GPU.

use cudarc::driver::CudaContext;
use kernsmith_kernels::{
    Activation, Conv, Direction, Gemm, Op, Status, View, ViewMut, conv, conv_pack,
};

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[test]
#[ignore = "needs a GPU"]
fn gpu_every_direction() -> Outcome {
    let stream = CudaContext::new(0)?.default_stream();
    let run = |direction,
               geometry,
               length,
               a: &[f32],
               b: &[f32]|
     -> Result<Vec<f32>, Box<dyn std::error::Error>> {
        let (a, b, mut out) =
            (stream.clone_htod(a)?, stream.clone_htod(b)?, stream.alloc_zeros::<f32>(length)?);
        let (x, w) = (View::new(&a, &[1, a.len(), 1])?, View::new(&b, &[1, b.len(), 1])?);
        let view = ViewMut::new(&mut out, &[1, length, 1])?;
        conv(&stream, Op::Mul, Activation::None, direction, view, x, w, geometry, Gemm::new())?;
        Ok(stream.clone_dtoh(&out)?)
    };
    let (x, w, dy) = ([1., 2., 3., 4., 5.], [1., 10.], [1., -1., 2.]);
    let geometry = Conv::new().stride(&[2]).padding(&[1]).padding_after(&[0]);
    assert_eq!(run(Direction::Forward, geometry, 3, &x, &w)?, [10., 32., 54.]);
    assert_eq!(run(Direction::Forward, geometry.flip(), 3, &x, &w)?, [1., 23., 45.]);
    assert_eq!(run(Direction::Forward, Conv::new().dilation(&[3]), 2, &x, &w)?, [41., 52.]);
    assert_eq!(run(Direction::Dgrad, geometry, 5, &dy, &w)?, [10., -1., -10., 2., 20.]);
    assert_eq!(run(Direction::Wgrad, geometry, 2, &x, &dy)?, [6., 8.]);

    let error = run(Direction::Forward, Conv::new().stride(&[1, 1]), 4, &x, &w).unwrap_err();
    assert!(error.to_string().contains("`stride` has 2 values for 1 spatial"), "{error}");
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_i16_with_split_weights() -> Outcome {
    let stream = CudaContext::new(0)?.default_stream();
    let values = stream.clone_htod(&[-32768i16, 32767, -1, 255])?;
    let (mut bytes, mut out) = (stream.alloc_zeros::<u8>(8)?, stream.alloc_zeros::<i64>(1)?);
    let x = View::new(&values, &[1, 2, 2])?;
    conv_pack(&stream, ViewMut::new(&mut bytes, &[2, 1, 2, 2])?, x)?;
    assert_eq!(stream.clone_dtoh(&bytes)?, [0x80, 0x7f, 0xff, 0, 0, 0xff, 0xff, 0xff]);

    let mut run = |geometry| {
        let (view, w) = (ViewMut::new(&mut out, &[1, 1, 1])?, View::new(&bytes, &[2, 1, 2, 2])?);
        conv(
            &stream,
            Op::Mul,
            Activation::None,
            Direction::Forward,
            view,
            x,
            w,
            geometry,
            Gemm::new(),
        )
    };
    assert_eq!(run(Conv::new().groups(3)).unwrap_err().status(), Status::InvalidShape);
    run(Conv::new())?;
    assert_eq!(stream.clone_dtoh(&out)?, [32768 * 32768 + 32767 * 32767 + 1 + 255 * 255]);
    Ok(())
}
