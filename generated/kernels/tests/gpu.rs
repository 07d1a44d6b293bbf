//! The bindings and the cudarc adapter, on a GPU.

use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaStream};
use half::{bf16, f16};
use kernsmith_kernels::{InPlace, Op, Status, View, ViewMut, elementwise, prepare};
use num_complex::Complex;

type Outcome = Result<(), Box<dyn std::error::Error>>;

fn stream() -> Arc<CudaStream> {
    CudaContext::new(0).and_then(|context| context.new_stream()).expect("a GPU")
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_scalars_alpha_and_in_place() -> Outcome {
    let stream = stream();
    prepare(&stream)?;
    let a = stream.clone_htod(&[1.0f32, 2.0, 3.0])?;
    let mut out = stream.alloc_zeros::<f32>(3)?;
    elementwise(&stream, Op::Mul, &mut out, &a, 2.0f32, None)?;
    assert_eq!(stream.clone_dtoh(&out)?, [2.0, 4.0, 6.0]);
    elementwise(&stream, Op::Sub, &mut out, 100, InPlace, Some(10.into()))?;
    assert_eq!(stream.clone_dtoh(&out)?, [80.0, 60.0, 40.0]);
    let mut flags = stream.alloc_zeros::<bool>(3)?;
    elementwise(&stream, Op::Gt, &mut flags, &out, 50, None)?;
    assert_eq!(stream.clone_dtoh(&flags)?, [true, true, false]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_strided_views_and_cudarc_slices() -> Outcome {
    let stream = stream();
    let a = stream.clone_htod(&[0i64, 1, 2, 3, 4, 5])?;
    let mut out = stream.alloc_zeros::<i64>(8)?;
    let (first_two, mut middle) = (a.slice(..2), out.slice_mut(1..7));
    let turned = View::strided(&a, &[3, 2], &[-1, 3], 2)?;
    let target = ViewMut::new(&mut middle, &[3, 2])?;
    elementwise(&stream, Op::Add, target, turned, &first_two, Some(100.into()))?;
    assert_eq!(stream.clone_dtoh(&out)?, [0, 2, 105, 1, 104, 0, 103, 0]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_half_and_complex() -> Outcome {
    let stream = stream();
    let mut halves = stream.clone_htod(&[f16::from_f32(0.01)])?;
    elementwise(&stream, Op::Mul, &mut halves, InPlace, 65536, None)?;
    assert_eq!(stream.clone_dtoh(&halves)?, [f16::from_f32(655.5)]);

    let mut brains = stream.clone_htod(&[bf16::from_f32(-7.0)])?;
    elementwise(&stream, Op::FloorDiv, &mut brains, InPlace, bf16::from_f32(2.0), None)?;
    assert_eq!(stream.clone_dtoh(&brains)?, [bf16::from_f32(-4.0)]);

    let mut parts = stream.clone_htod(&[1.0f32, 2.0])?;
    // SAFETY: a `Complex<f32>` is two `f32`s.
    let mut numbers = unsafe { parts.transmute_mut::<Complex<f32>>(1) }.unwrap();
    elementwise(&stream, Op::Mul, &mut numbers, InPlace, Complex::new(0.0f32, 1.0), None)?;
    assert_eq!(stream.clone_dtoh(&parts)?, [-2.0, 1.0]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_second_stream_waits_for_the_first() -> Outcome {
    let first = stream();
    let second = first.context().new_stream()?;
    prepare(&first)?;
    let len = 1 << 26;
    let mut counts = first.alloc_zeros::<i32>(len)?;
    let mut last = second.alloc_zeros::<i32>(1)?;
    for _ in 0..100 {
        elementwise(&first, Op::Add, &mut counts, InPlace, 1, None)?;
    }
    elementwise(&second, Op::Mul, &mut last, &counts.slice(len - 1..), 1, None)?;
    assert_eq!(second.clone_dtoh(&last)?, [100]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_new_thread_gets_the_streams_context() -> Outcome {
    let stream = stream();
    let mut a = stream.clone_htod(&[20u8])?;
    std::thread::scope(|scope| {
        scope.spawn(|| elementwise(&stream, Op::Shl, &mut a, InPlace, 1, None)).join().unwrap()
    })?;
    assert_eq!(stream.clone_dtoh(&a)?, [40]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_buffer_of_another_context_is_refused() -> Outcome {
    let (ours, theirs) = (stream(), stream());
    let mut own = ours.alloc_zeros::<f32>(1)?;
    let mut foreign = theirs.alloc_zeros::<f32>(1)?;
    let read = elementwise(&ours, Op::Add, &mut own, &foreign, 1, None);
    assert_eq!(read.unwrap_err().status(), Status::InvalidDevice);
    let written = elementwise(&ours, Op::Add, &mut foreign, &own, 1, None);
    assert_eq!(written.unwrap_err().status(), Status::InvalidDevice);
    Ok(())
}
