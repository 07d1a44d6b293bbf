//! Chains through the bindings and the cudarc adapter, on a GPU.

use cudarc::driver::CudaContext;
use half::f16;
use kernsmith_kernels::{Activation, Gemm, InPlace, Middle, View, ViewMut, chain};

#[test]
#[ignore = "needs a GPU"]
fn gpu_each_term_reaches_its_own_product() -> Result<(), Box<dyn std::error::Error>> {
    let stream = CudaContext::new(0)?.new_stream()?;
    let halves = |values: &[f32]| {
        stream.clone_htod(&Vec::from_iter(values.iter().map(|&it| f16::from_f32(it))))
    };
    let (a, b1, b2) =
        (halves(&[1., 2.])?, halves(&[1., -1., 3., -2.])?, halves(&[1., 2., 5., 7.])?);
    let (bias1, bias2, mut out) = (halves(&[1., 4.])?, halves(&[100., 200.])?, halves(&[1., 2.])?);
    chain(
        &stream,
        Activation::Relu,
        Activation::None,
        ViewMut::new(&mut out, &[1, 2])?,
        View::new(&a, &[1, 2])?,
        View::new(&b1, &[2, 2])?,
        View::new(&b2, &[2, 2])?,
        Middle::new().alpha1(2.0).bias1(&bias1),
        Gemm::new().alpha(3.0).add_c(10.0, InPlace).bias(&bias2),
    )?;
    // The middle is relu([15, -6]).
    assert_eq!(stream.clone_dtoh(&out)?, [155., 310.].map(f16::from_f32));
    Ok(())
}
