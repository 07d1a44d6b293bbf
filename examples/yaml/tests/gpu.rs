//! The example's kernel, on a GPU.

use cudarc::driver::CudaContext;
use example_yaml::row_sums;
use half::f16;

#[test]
#[ignore = "needs a GPU"]
fn gpu_short_and_long_rows_add_up() -> Result<(), Box<dyn std::error::Error>> {
    let stream = CudaContext::new(0)?.default_stream();
    let mut sums = stream.alloc_zeros::<f32>(2)?;

    let short = stream.clone_htod(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
    row_sums(&stream, &mut sums, &short, 2, 3)?;
    assert_eq!(stream.clone_dtoh(&sums)?, [6.0, 15.0]);

    let long = stream.clone_htod(&[[f16::ONE; 1000], [f16::NEG_ONE; 1000]].concat())?;
    row_sums(&stream, &mut sums, &long, 2, 1000)?;
    assert_eq!(stream.clone_dtoh(&sums)?, [1000.0, -1000.0]);

    let error = row_sums(&stream, &mut sums, &short, 2, 4).unwrap_err();
    assert!(error.to_string().contains("`x`"), "{error}");
    Ok(())
}
