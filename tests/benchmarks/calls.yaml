# The kernels whose calls from Python call_peers.py times.
name: calls
include_dirs: [../specs/cuda]
kernels:
  binary: {family: elementwise, matrix: {op: [mul], dtype: [f32]}}
  matmul: {family: gemm, matrix: {dtype: [f16]}}
  scan: {family: scan, matrix: {op: [sum], dtype: [f32]}}
  rms_norm:
    include: rms_norm.cuh
    global: demo::rms_norm<{dtype}, 256>
    matrix: {dtype: [f16, f32]}
    args:
      out: out dtype[rows, cols]
      x: dtype[rows, cols]
      rows: i64
      cols: i32
      eps: f32
    launch: {grid: rows, block: 256}
