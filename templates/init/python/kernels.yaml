name: $NAME
# The last entry is PTX, which later GPUs compile when they first load it.
archs: [sm_75, sm_80, sm_90, compute_90]
kernels:
  rms_norm:
    include: rms_norm.cuh
    global: rms_norm<{dtype}>
    matrix: {dtype: [f16, bf16, f32]}
    args:
      y: out dtype[rows, cols]
      x: dtype[rows, cols]
      cols: i32
      eps: f32
    launch_args: {rows: i64}
    launch: {grid: rows, block: 32}
