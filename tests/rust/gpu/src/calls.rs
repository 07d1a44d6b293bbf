use std::collections::BTreeSet;

use cudarc::driver::{DeviceRepr, result};
use half::{bf16, f16};
use kernsmith_runtime::Status;
use num_complex::Complex;

use crate::every_kind::{self, assert_refused};
use crate::{address, attention, download, kinds, norms, sorting, stream, upload};

type Outcome = Result<(), Box<dyn std::error::Error>>;

#[test]
#[ignore = "needs a GPU"]
fn gpu_every_kind_of_argument() -> Outcome {
    every_kind::check_all()?;
    let stream = &stream();
    let mut halves = upload(stream, &[f16::ZERO; 3]);
    kinds::fill_halves(stream, &mut halves.slice_mut(1..), f16::PI, 1)?;
    assert_eq!(download(stream, &halves), [f16::ZERO, f16::PI, f16::ZERO]);

    let mut parts = upload(stream, &[0f32; 2]);
    // SAFETY: a `Complex<f32>` is two `f32`s.
    let mut numbers = unsafe { parts.transmute_mut::<Complex<f32>>(1) }.unwrap();
    kinds::fill(stream, &mut numbers, Complex::new(1.0, -2.0), 1)?;
    assert_eq!(download(stream, &parts), [1.0, -2.0]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_function_can_be_launched_through_the_driver() -> Outcome {
    let stream = &stream();
    let mut out = upload(stream, &[0i64; 2]);
    let mut pointer = address(stream, &mut out);
    let function = kinds::poke_function::<i64>(stream, 4)?.cast();
    let (one, arguments) = ((1, 1, 1), &mut [(&raw mut pointer).cast()]);
    // SAFETY: the kernel takes one pointer, and writes one element.
    unsafe { result::launch_kernel(function, one, one, 0, stream.cu_stream(), arguments)? };
    assert_eq!(download(stream, &out), [4, 0]);
    Ok(())
}

fn check_rms_norm<T>(narrow: fn(f32) -> T, tolerance: f64) -> Outcome
where
    T: norms::RmsNormDtype + DeviceRepr + Into<f64>,
{
    let (stream, rows) = (&stream(), 3);
    for cols in [1, 127, 128, 129, 2047, 2048, 2049, 5000] {
        let x: Vec<T> = (0..rows * cols).map(|i| narrow((i * 37 % 101) as f32 - 50.5)).collect();
        let mut out = upload(stream, &vec![narrow(77.0); x.len() + 1]);
        let on_device = upload(stream, &x);
        norms::rms_norm(stream, &mut out, &on_device, 0, cols as i32, 0.5)?;
        let too_many = norms::rms_norm(stream, &mut out, &on_device, 1 << 20, cols as i32, 0.5);
        assert_refused(too_many, Status::InvalidShape, "`out`");
        assert!(download(stream, &out).into_iter().all(|value| value.into() == 77.0));

        norms::rms_norm(stream, &mut out, &on_device, rows as i64, cols as i32, 0.5)?;
        let out = download(stream, &out);
        assert_eq!(out[x.len()].into(), 77.0);
        for (row, got) in x.chunks(cols).zip(out.chunks(cols)) {
            let squares: f64 = row.iter().map(|&value| value.into().powi(2)).sum();
            for (&value, &got) in row.iter().zip(got) {
                let (want, got) = (value.into() / (squares / cols as f64 + 0.5).sqrt(), got.into());
                assert!((got - want).abs() <= tolerance * want.abs(), "{cols}: {got} for {want}");
            }
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_rms_norm() -> Outcome {
    check_rms_norm(f16::from_f32, f16::EPSILON.into())?;
    check_rms_norm(bf16::from_f32, bf16::EPSILON.into())?;
    check_rms_norm(|same| same, 1e-5)
}

#[repr(C)]
struct AttendParams {
    row_stride: i64,
    chosen: u64,
    head_dim: i32,
    window: i32,
    slopes: u64,
}

fn check_dispatch<T: attention::AttendDtype>() -> Outcome {
    let stream = &stream();
    let hopper = stream.context().compute_capability()? >= (9, 0);
    let shapes = &[(64, 64), (64, 256), (128, 128), (256, 256)][..if hopper { 4 } else { 3 }];
    let mut reached = BTreeSet::new();
    for head_dim in [1, 64, 65, 128, 129, 256, 257] {
        for value in [0, 64, 100, 128, 256] {
            for (window, alibi) in [(0, false), (0, true), (16, false), (16, true)] {
                let mut record = upload(stream, &[-1; 6]);
                let chosen = address(stream, &mut record);
                let slopes = if alibi { chosen } else { 0 };
                let params = AttendParams { row_stride: 0, chosen, head_dim, window, slopes };
                // SAFETY: the kernel writes six integers to `chosen`, which outlives it.
                let result = unsafe { attention::attend::<T>(stream, &params, value) };

                let (head, causal) = (head_dim.cast_unsigned().next_power_of_two(), window == 0);
                let head = head.max(64).cast_signed();
                let mut want = [-1; 6];
                if shapes.contains(&(head, value)) && (causal || !alibi) {
                    result?;
                    let stages = if hopper { 4 } else { 2 };
                    want = [2, head, value, stages, causal.into(), alibi.into()];
                    reached.insert(want);
                } else {
                    assert_refused(result, Status::NotBuilt, "attend");
                }
                assert_eq!(download(stream, &record), want, "{head_dim} {value} {window} {alibi}");
            }
        }
    }
    assert_eq!(reached.len(), 3 * shapes.len());
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_each_call_runs_the_instance_that_it_should() -> Outcome {
    check_dispatch::<f16>()?;
    check_dispatch::<bf16>()
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_cub_sorts_as_rust_does() -> Outcome {
    let stream = &stream();
    for n in [0, 1, 1000, 1 << 20] {
        let mut keys: Vec<i32> = (0..n).map(|i: i32| i.wrapping_mul(0x4f1b_bcdd)).collect();
        let (on_device, mut out) = (upload(stream, &keys), upload(stream, &vec![7; keys.len()]));
        let bytes = sorting::sort_workspace::<i32>(stream, n)?;
        let mut workspace = upload(stream, &vec![0; bytes]);
        if n == 1 << 20 {
            let short = &mut workspace.slice_mut(..bytes - 1);
            let refused = sorting::sort(stream, &mut out, &on_device, n, short);
            assert_refused(refused, Status::InvalidArgument, "`workspace`");
        }
        sorting::sort(stream, &mut out, &on_device, n, &mut workspace)?;
        keys.sort_unstable();
        assert!(n == 0 || download(stream, &out) == keys, "{n} keys");
    }
    Ok(())
}
