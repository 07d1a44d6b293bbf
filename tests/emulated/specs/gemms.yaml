# Compiled for sm_90 these are fed by a model of TMA, and from PTX by one of cp.async.
name: gemms
archs: [sm_90, compute_89]
kernels:
  matmul:
    family: gemm
    matrix:
      - {dtype: [bf16], activation: [gelu_tanh], tile: [{m: 64, n: 64}], stages: [4]}
      - {dtype: [f32], tile: [{m: 32, n: 32}]}
  paired:
    family: gemm
    archs: [sm_90]
    inputs: [x]
    expr: clamp(x * 0.5, -20, 60)
    matrix: {dtype: [i8], out: [i8], tile: [{m: 64, n: 64}], cluster: [2]}
  any_size:
    family: gemm
    matrix: {dtype: [bf16, u8]}
    archs: [sm_90]
    problems: [{m: 1, n: 33, k: 77}]
  by_columns:
    family: gemm
    archs: [sm_90]
    matrix: {dtype: [bf16], a: [col], b: [col], tile: [{m: 64, n: 64}], stages: [4]}
