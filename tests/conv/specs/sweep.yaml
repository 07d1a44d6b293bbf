# Every dtype, rank, direction and strategy, on wgmma and, through PTX, on mma.sync.
name: sweep
archs: [sm_90, compute_89]
kernels:
  floats:
    family: conv
    matrix:
      - {dtype: [f16], rank: [1, 2, 3], direction: [forward, dgrad, wgrad]}
      - {dtype: [bf16, f32, f64], direction: [forward, dgrad, wgrad]}
      - {dtype: [f32], op: [tf32], direction: [forward, wgrad]}
      - {dtype: [cf32]}
      - {dtype: [f16], out: [f32], activation: [silu]}
  integers:
    family: conv
    matrix:
      - {dtype: [i8, u8], dtype_b: [i8]}
      - {dtype: [i4], rank: [1, 2]}
      - {dtype: [u4], dtype_b: [i4]}
      - {dtype: [i8], out: [i8], activation: [relu]}
      - {dtype: [i16], out: [i64, i32, i16], strategy: [fused, accumulate, separate]}
  tiles:
    family: conv
    matrix: {dtype: [f16, i16], tile: [{m: 64, n: 32}, {m: 64, n: 64}, {m: 64, n: 128}]}
  hopper_tiles:
    family: conv
    archs: [sm_90]
    matrix:
      - {dtype: [f16], tile: [{m: 256, n: 64}, {m: 128, n: 192}, {m: 128, n: 256}]}
      - {dtype: [f16, i16], tile: [{m: 128, n: 128}], cluster: [2]}
  matmul:
    family: gemm
    matrix:
      - {dtype: [i16], out: [i64, i32, i16]}
      - {dtype: [i16], out: [i32], strategy: [accumulate, separate]}
