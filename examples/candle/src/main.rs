//! Loads candle's kernels by their own names, and computes `relu((x * 2 - 3) * x)` with three.
//!
//! With `--list`, it only names the kernels, and needs no GPU.

use std::error::Error;
use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaModule, DriverError, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;

kernsmith_macros::bindings!("kernels.yaml");

fn load(gpu: &Arc<CudaContext>, module: modules::Module) -> Result<Arc<CudaModule>, DriverError> {
    gpu.load_module(Ptx::from_binary(module.fatbin.to_vec()))
}

fn main() -> Result<(), Box<dyn Error>> {
    if std::env::args().any(|argument| argument == "--list") {
        for module in modules::ALL {
            println!("{} {} {}", module.name, module.fatbin.len(), module.kernels.join(" "));
        }
        return Ok(());
    }
    // SAFETY: This only tries to load the driver's library.
    if !unsafe { cudarc::driver::sys::is_culib_present() } {
        return Err("no NVIDIA driver is installed; --list needs none".into());
    }
    let gpu = CudaContext::new(0)?;
    let mut found = 0;
    for &module in modules::ALL {
        let loaded = load(&gpu, module)?;
        found += module.kernels.iter().filter(|name| loaded.load_function(name).is_ok()).count();
    }
    println!("{found} kernels in {} modules", modules::ALL.len());

    let stream = gpu.default_stream();
    let x = stream.clone_htod(&[-1.0_f32, 0.5, 1.0, 2.0, 3.0])?;
    let (count, launch) = (x.len(), LaunchConfig::for_num_elems(x.len() as u32));
    let (mut y, mut z) = (stream.alloc_zeros::<f32>(count)?, stream.alloc_zeros::<f32>(count)?);
    // To candle, a null layout means that the tensors are contiguous.
    let (rank, layout) = (1_usize, 0_usize);

    let affine = load(&gpu, modules::AFFINE)?.load_function("affine_f32")?;
    let multiply = load(&gpu, modules::BINARY)?.load_function("bmul_f32")?;
    let relu = load(&gpu, modules::UNARY)?.load_function("urelu_f32")?;
    // SAFETY: The arguments are those of candle's kernels, and every buffer has `count` elements.
    unsafe {
        let mut call = stream.launch_builder(&affine);
        call.arg(&count)
            .arg(&rank)
            .arg(&layout)
            .arg(&x)
            .arg(&mut y)
            .arg(&2.0_f32)
            .arg(&-3.0_f32)
            .launch(launch)?;
        let mut call = stream.launch_builder(&multiply);
        call.arg(&count).arg(&rank).arg(&layout).arg(&y).arg(&x).arg(&mut z).launch(launch)?;
        let mut call = stream.launch_builder(&relu);
        call.arg(&count).arg(&rank).arg(&layout).arg(&z).arg(&mut y).launch(launch)?;
    }
    println!("{:?}", stream.clone_dtoh(&y)?);
    Ok(())
}
