# Small tiles, which compile soonest.
name: few
archs: [sm_80, sm_90]
kernels:
  matmul:
    family: gemm
    matrix:
      - {dtype: [f16], a: [row], b: [col], tile: [{m: 64, n: 32}]}
      - {dtype: [i4, b1], tile: [{m: 64, n: 32}]}
