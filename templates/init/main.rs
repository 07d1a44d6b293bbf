// Without `archs(sm_80, sm_90)` or the like, a build is for the GPUs present.
#[kernsmith_macros::library]
mod gpu {
    /// Your own template. It is safe to call, as it stays within these lengths.
    #[kernel(include = "axpy.cuh", global = "axpy<{T}>", matrix(T = [f16, f32]),
             launch(grid = ceil_div(n, 256), block = 256))]
    fn axpy<T>(a: f32, #[len(n)] x: &[T], #[len(n)] y: &mut [T], n: i64);

    /// A fused expression, which needs no C++.
    #[elementwise(T = [f16, f32])]
    fn swiglu<T>(a: T, b: T) -> T {
        a / (1.0 + exp(-a)) * b
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // SAFETY: This only tries to load the driver's library, without which cudarc would panic.
    if !unsafe { cudarc::driver::sys::is_culib_present() } {
        return Err("no NVIDIA driver is installed".into());
    }
    let stream = cudarc::driver::CudaContext::new(0)?.default_stream();
    let x = stream.clone_htod(&[0.0f32, 1.0, 2.0])?;
    let mut y = stream.clone_htod(&[10.0f32; 3])?;
    gpu::axpy(&stream, 2.0, &x, &mut y, 3)?;
    println!("axpy: {:?}", stream.clone_dtoh(&y)?);

    let mut out = stream.alloc_zeros::<f32>(3)?;
    gpu::swiglu(&stream, &mut out, &x, &y)?;
    println!("swiglu: {:.2?}", stream.clone_dtoh(&out)?);
    Ok(())
}
