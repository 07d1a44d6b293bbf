# Every kind of kernel, with more than workload.py uses.
name: mixed
include_dirs: [../specs/cuda]
kernels:
  binary:
    family: elementwise
    matrix:
      op: [add, sub, mul, min, max, floor_div, trunc_div, remainder, lt, le, gt, ge, eq, ne]
      dtype: [u8, i8, u16, i16, u32, i32, u64, i64, f16, bf16, f32, f64]
  cumulative:
    family: scan
    matrix: {op: [sum], dtype: [i32], out: [i32, i64]}
  matmul:
    family: gemm
    matrix: {dtype: [i8, i16], tile: [{m: 64, n: 32}, {m: 64, n: 128}]}
  conv2d:
    family: conv
    matrix: {dtype: [f16], direction: [forward, dgrad], tile: [direct, {m: 64, n: 64}]}
  rms_norm:
    include: rms_norm.cuh
    global: demo::rms_norm<{dtype}, {block}>
    matrix: {dtype: [f16, f32], block: [128, 1024]}
    args:
      out: mut dtype[rows * cols]
      x: dtype[rows * cols]
      rows: i64
      cols: i32
      eps: f32
    launch: {grid: rows, block: block}
    prefer: [{when: cols <= 128, block: 128}, {block: 1024}]
