# Every dtype, layout, activation and size of tile, on wgmma and, through PTX, on mma.sync.
name: sweep
archs: [sm_90, compute_89]
let:
  square: [{m: 128, n: 128}]
kernels:
  dtypes:
    family: gemm
    matrix:
      - {dtype: [bf16, f32, f64, cf32, e4m3]}
      - {dtype: [f32], op: [tf32]}
      - {dtype: [e4m3], out: [f32], op: [mul, fast_accum]}
      - {dtype: [i8, u8], dtype_b: [i8, u8], tile: square}
      - {dtype: [i4, u4], dtype_b: [i4, u4], tile: square}
      - {dtype: [b1], op: [and, xor]}
  layouts:
    family: gemm
    matrix: {dtype: [f16, i8], a: [row, col], b: [row, col], tile: square}
  epilogues:
    family: gemm
    matrix:
      - {dtype: [f16], out: [f32], activation: [gelu], tile: square}
      - {dtype: [f64], activation: [silu]}
      - {dtype: [e4m3], out: [e4m3], activation: [silu], tile: square}
      - {dtype: [i8], out: [i8, i32], activation: [relu], tile: square}
      - {dtype: [u8], out: [u8, f16], tile: square}
      - {dtype: [bf16], a: [row], b: [col], activation: [gelu_tanh], tile: square}
  own_activation:
    family: gemm
    inputs: [x]
    expr: x * clamp(x + 3, 0, 6) / 6
    matrix: {dtype: [f16, f64], a: [row], b: [col], tile: [{m: 64, n: 64}]}
  tiles:
    family: gemm
    matrix:
      - {dtype: [f16], a: [row], b: [col], tile: [{m: 64, n: 32}, {m: 64, n: 128}], stages: [2]}
      - {dtype: [b1], op: [xor], tile: [{m: 64, n: 64}]}
      - {dtype: [f32], tile: [{m: 32, n: 32}]}
  hopper_tiles:
    family: gemm
    archs: [sm_90]
    matrix:
      - {dtype: [f16], a: [col], b: [row], tile: [{m: 256, n: 128}], cluster: [1, 2]}
      - {dtype: [f16], a: [row], b: [row], tile: [{m: 64, n: 64}]}
      - {dtype: [i8], tile: [{m: 64, n: 32}], cluster: [2]}
      - {dtype: [i8, b1], tile: [{m: 128, n: 256}]}
      - {dtype: [i8], out: [i8], tile: [{m: 64, n: 64}, {m: 64, n: 128}, {m: 128, n: 256}]}
      - {dtype: [f16], a: [col], b: [row], tile: [{m: 128, n: 256}, {m: 64, n: 256}, {m: 256, n: 64}]}
      - {dtype: [b1, f16], tile: [{m: 128, n: 192}]}
      - {dtype: [i8], out: [i8], tile: [{m: 64, n: 192}]}
      - {dtype: [bf16], a: [row], b: [row], tile: [{m: 128, n: 192}]}
      - {dtype: [e4m3], out: [f32], tile: [{m: 64, n: 32}, {m: 64, n: 256}, {m: 128, n: 192}, {m: 128, n: 256}, {m: 256, n: 128}]}
