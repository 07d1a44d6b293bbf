//! The order that the cudarc adapter keeps between streams, on a GPU.
#![cfg(feature = "elementwise")]

use std::ffi::c_void;
use std::sync::Arc;
use std::time::Duration;
use std::{ptr, thread};

use cudarc::driver::{CudaContext, CudaSlice, CudaStream, result};
use kernsmith_kernels::{Op, elementwise};

type Stream = Arc<CudaStream>;

const LEN: usize = 1 << 16;

/// Loading a kernel can wait for the whole device, which would hide a missing wait.
fn context() -> Arc<CudaContext> {
    let context = CudaContext::new(0).expect("a GPU");
    let stream = context.default_stream();
    double(&stream, &mut filled(&stream, 0), &filled(&stream, 0));
    context
}

fn filled(stream: &Stream, value: i32) -> CudaSlice<i32> {
    let buffer = stream.clone_htod(&vec![value; LEN]).unwrap();
    stream.synchronize().unwrap();
    buffer
}

fn double(stream: &Stream, out: &mut CudaSlice<i32>, x: &CudaSlice<i32>) {
    elementwise(stream, Op::Mul, out, x, 2, None).unwrap();
}

/// Holds up whatever is queued next.
fn stall(stream: &Stream) {
    extern "C" fn sleep(_: *mut c_void) {
        thread::sleep(Duration::from_millis(150));
    }
    stream.context().bind_to_thread().unwrap();
    // SAFETY: the function ignores its argument and does not call CUDA.
    unsafe { result::stream::launch_host_function(stream.cu_stream(), sleep, ptr::null_mut()) }
        .unwrap();
}

/// Frees `buffer`, and clears the memory that its stream hands out next.
fn drop_and_reuse(buffer: CudaSlice<i32>) {
    let home = buffer.stream().clone();
    home.context().bind_to_thread().unwrap();
    drop(buffer);
    let _cleared: Vec<_> = (0..8).map(|_| home.alloc_zeros::<i32>(LEN).unwrap()).collect();
}

fn last(stream: &Stream, buffer: &CudaSlice<i32>) -> i32 {
    let values = stream.clone_dtoh(buffer).unwrap();
    stream.synchronize().unwrap();
    values[LEN - 1]
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_buffer_outlasts_its_reads_on_two_streams() {
    let context = context();
    let [home, slow, quick] = [(); 3].map(|()| context.new_stream().unwrap());
    for is_second_read_cudarcs in [false, true] {
        for is_dropped in [false, true] {
            let (mut x, zeros) = (filled(&home, 21), filled(&quick, 0));
            let (mut late, mut early) = (filled(&slow, 0), filled(&quick, 0));
            stall(&slow);
            double(&slow, &mut late, &x);
            if is_second_read_cudarcs {
                quick.memcpy_dtod(&x, &mut early).unwrap();
            } else {
                double(&quick, &mut early, &x);
            }
            if is_dropped {
                drop_and_reuse(x)
            } else {
                double(&quick, &mut x, &zeros)
            }
            assert_eq!(last(&slow, &late), 42, "{is_second_read_cudarcs}, {is_dropped}");
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_call_does_not_hide_an_earlier_read_of_cudarcs() {
    let context = context();
    let [slow, quick] = [(); 2].map(|()| context.new_stream().unwrap());
    let (x, mut late, mut early) = (filled(&quick, 21), filled(&slow, 0), filled(&quick, 0));
    stall(&slow);
    slow.memcpy_dtod(&x, &mut late).unwrap();
    double(&quick, &mut early, &x);
    drop_and_reuse(x);
    assert_eq!(last(&slow, &late), 21);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_work_on_a_dropped_stream_is_still_waited_for() {
    let context = context();
    let main = context.default_stream();
    let (x, mut doubled, mut out) = (filled(&main, 21), filled(&main, 0), filled(&main, 0));
    let side = context.new_stream().unwrap();
    stall(&side);
    double(&side, &mut doubled, &x);
    drop(side);
    assert_eq!(last(&main, &doubled), 42);

    let side = context.new_stream().unwrap();
    stall(&side);
    side.memcpy_dtod(&x, &mut doubled).unwrap();
    drop(side);
    double(&main, &mut out, &doubled);
    assert_eq!(last(&main, &out), 42);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_the_per_thread_stream_is_ordered_between_threads() {
    let stream = context().per_thread_stream();
    let (x, mut doubled, mut out) = (filled(&stream, 21), filled(&stream, 0), filled(&stream, 0));
    stall(&stream);
    double(&stream, &mut doubled, &x);
    thread::scope(|scope| {
        scope.spawn(|| {
            stream.memcpy_dtod(&x, &mut out).unwrap();
            drop_and_reuse(x);
            double(&stream, &mut out, &doubled);
            assert_eq!(last(&stream, &out), 84);
        });
    });
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_context_ends_with_its_last_user() {
    let watcher = Arc::downgrade(&context());
    assert!(watcher.upgrade().is_none());
}
