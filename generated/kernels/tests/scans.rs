//! Scans and compaction through the bindings and the cudarc adapter, on a GPU.

use std::sync::Arc;

use cudarc::driver::{CudaContext, CudaStream};
use half::f16;
use kernsmith_kernels::{Absent, InPlace, Measure, Op, Scan, Status, View, ViewMut, compact, scan};

type Outcome = Result<(), Box<dyn std::error::Error>>;

fn stream() -> Arc<CudaStream> {
    CudaContext::new(0).and_then(|context| context.new_stream()).expect("a GPU")
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_every_option_of_a_scan() -> Outcome {
    let stream = stream();
    let x = stream.clone_htod(&[1i32, 2, 3, 4, 5, 6])?;
    let (mut wide, mut totals) = (stream.alloc_zeros::<i64>(6)?, stream.alloc_zeros::<i64>(2)?);
    let how = Scan::along(-1).exclusive().reverse().deterministic().total(&mut totals);
    scan(&stream, Op::Sum, ViewMut::new(&mut wide, &[2, 3])?, View::new(&x, &[2, 3])?, how)?;
    assert_eq!(stream.clone_dtoh(&wide)?, [5, 3, 0, 11, 6, 0]);
    assert_eq!(stream.clone_dtoh(&totals)?, [6, 15]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_a_workspace_is_allocated_or_given() -> Outcome {
    let stream = stream();
    let mut x = stream.clone_htod(&vec![1i64; 100_000])?;
    scan(&stream, Op::Sum, &mut x, InPlace, Scan::along(0))?;

    let mut bytes = 0;
    scan(&stream, Op::Sum, &mut x, InPlace, Scan::along(0).workspace(Measure(&mut bytes)))?;
    let mut short = stream.alloc_zeros::<u8>(bytes - 1)?;
    let refused = scan(&stream, Op::Sum, &mut x, InPlace, Scan::along(0).workspace(&mut short));
    assert_eq!(refused.unwrap_err().status(), Status::InvalidArgument);
    let mut enough = stream.clone_htod(&vec![0xffu8; bytes])?;
    scan(&stream, Op::Sum, &mut x, InPlace, Scan::along(0).workspace(&mut enough))?;
    assert!(stream.clone_dtoh(&x)?.into_iter().eq((1..=100_000).map(|n| n * (n + 1) / 2)));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_compaction_with_a_capacity() -> Outcome {
    let stream = stream();
    let x = stream.clone_htod(&[0.0f32, 7.0, -0.0, 8.0, 9.0, 0.0])?;
    let (mut out, mut count) = (stream.alloc_zeros::<i64>(4)?, stream.alloc_zeros::<i64>(1)?);
    let two = ViewMut::new(&mut out, &[2, 2])?;
    compact(&stream, View::new(&x, &[2, 3])?).argwhere(two, &mut count)?;
    assert_eq!((stream.clone_dtoh(&out)?, stream.clone_dtoh(&count)?), (vec![0, 1, 1, 0], vec![3]));

    let mask = stream.clone_htod(&[true, false, false, false, true, false])?;
    compact(&stream, &x).select(Absent, &mut out, &mut count, &mask)?;
    assert_eq!((stream.clone_dtoh(&out)?, stream.clone_dtoh(&count)?), (vec![0, 4, 1, 0], vec![2]));
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_compaction_that_sizes_its_result() -> Outcome {
    let stream = stream();
    let values = [0.9, 1.0, 0.0, 2.0, 0.8, 3.0, 0.7, 4.0].map(f16::from_f32);
    let x = stream.clone_htod(&values)?;
    assert_eq!(compact(&stream, &x).count_sized()?, 7);
    let hits = compact(&stream, &x).argwhere_sized()?;
    assert_eq!((hits.count, stream.clone_dtoh(&hits.values)?), (7, vec![0, 1, 3, 4, 5, 6, 7]));
    let none = compact(&stream, &x).select_sized(&stream.alloc_zeros::<bool>(8)?)?;
    assert_eq!((none.count, none.values.len()), (0, 0));

    let (boxes, scores) = (View::new(&x, &[2, 2, 2])?, View::strided(&x, &[2, 2], &[4, 2], 0)?);
    let kept = compact(&stream, boxes).valid_sized(scores, 0.5)?;
    assert_eq!((kept.capacity, &kept.counts[..]), (2, &[1, 2][..]));
    assert_eq!(stream.clone_dtoh(&kept.indices)?, [0, -1, 0, 1]);
    let rows = [&values[..2], &[f16::ZERO; 2], &values[4..]].concat();
    assert_eq!(stream.clone_dtoh(&kept.rows)?, rows);
    Ok(())
}
