//! GEMMs through the bindings and the cudarc adapter, on a GPU.

use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaStream};
use half::f16;
use kernsmith_kernels::{
    Activation, B1, Gemm, I4, InPlace, Op, Packed, View, ViewMut, gemm, gemm_pack,
};

type Outcome = Result<(), Box<dyn std::error::Error>>;

fn stream() -> Arc<CudaStream> {
    CudaContext::new(0).and_then(|context| context.new_stream()).expect("a GPU")
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_every_term() -> Outcome {
    let stream = stream();
    let halves = |values: &[f32]| {
        stream.clone_htod(&Vec::from_iter(values.iter().map(|&it| f16::from_f32(it))))
    };
    let (a, bias, mut out) =
        (halves(&[1., 2., 3., 4., 5., 6.])?, halves(&[100., 200.])?, halves(&[1.; 4])?);
    let (rows, columns) = (View::new(&a, &[2, 3])?, View::strided(&a, &[3, 2], &[1, 3], 0)?);
    let scales = stream.clone_htod(&[1.0f32, -1.0])?;
    let terms = Gemm::new().alpha(View::new(&scales, &[2, 1])?).add_c(2.0, InPlace).bias(&bias);
    gemm(
        &stream,
        Op::Mul,
        Activation::None,
        ViewMut::new(&mut out, &[2, 2])?,
        rows,
        columns,
        terms,
    )?;
    assert_eq!(stream.clone_dtoh(&out)?, [116., 234., 70., 125.].map(f16::from_f32));

    let terms = Gemm::new().add_c(None::<f32>, None::<InPlace>).bias(Some(&bias));
    let product = ViewMut::new(&mut out, &[2, 2])?;
    gemm(&stream, Op::Mul, Activation::None, product, rows, columns, terms)?;
    assert_eq!(stream.clone_dtoh(&out)?, [114., 232., 132., 277.].map(f16::from_f32));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_nibbles_and_bits() -> Outcome {
    let stream = stream();
    let values = stream.clone_htod(&[-8i8, 7, 1, 2, -1, 3])?;
    let (mut bytes, mut out) = (stream.alloc_zeros::<u8>(4)?, stream.alloc_zeros::<i32>(4)?);
    gemm_pack(&stream, Packed::<I4, _>::new(&mut bytes, &[2, 3])?, View::new(&values, &[2, 3])?)?;
    assert_eq!(stream.clone_dtoh(&bytes)?, [0x78, 0x01, 0xf2, 0x03]);

    let nibbles = || Packed::<I4, _>::new(&bytes, &[2, 3]);
    let square = ViewMut::new(&mut out, &[2, 2])?;
    gemm(
        &stream,
        Op::Mul,
        Activation::None,
        square,
        nibbles()?,
        nibbles()?.transposed(),
        Gemm::new(),
    )?;
    assert_eq!(stream.clone_dtoh(&out)?, [114, -20, -20, 14]);

    let bits = || Packed::<B1, _>::new(&bytes, &[2, 9]);
    let square = ViewMut::new(&mut out, &[2, 2])?;
    gemm(&stream, Op::Xor, Activation::None, square, bits()?, bits()?.transposed(), Gemm::new())?;
    assert_eq!(stream.clone_dtoh(&out)?, [0, 3, 3, 0]);
    assert!(Packed::<B1, _>::new(&bytes, &[2, 17]).is_err());
    Ok(())
}
