# Small tiles, which compile soonest.
name: few
archs: [sm_80, sm_90]
kernels:
  conv:
    family: conv
    matrix:
      - {dtype: [f16], tile: [{m: 64, n: 32}, direct]}
      - {dtype: [i16], strategy: [fused, separate], tile: [{m: 64, n: 32}]}
  matmul: {family: gemm, matrix: {dtype: [i16], tile: [{m: 64, n: 32}]}}
