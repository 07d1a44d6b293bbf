#[kernsmith_macros::library]
mod gpu {
    #[kernel(include = "scale.cuh", global = "scale<{T}, {block}>",
             matrix(T = [f16, bf16, f32], block = [128, 256]),
             launch(grid = ceil_div(n, block), block = block))]
    fn scale<T>(#[len(n)] x: &mut [T], factor: f32, n: i64);
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let stream = cudarc::driver::CudaContext::new(0)?.default_stream();
    let mut x = stream.clone_htod(&[1.0f32, 2.0, 3.0])?;
    gpu::scale(&stream, 256, &mut x, 2.0, 3)?;
    assert_eq!(stream.clone_dtoh(&x)?, [2.0, 4.0, 6.0]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_the_program_runs() {
    main().unwrap();
}
