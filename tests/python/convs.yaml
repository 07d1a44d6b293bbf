name: filters
kernels:
  conv:
    family: conv
    matrix:
      - {dtype: [f16, f32], rank: [1, 2, 3], direction: [forward, dgrad, wgrad]}
      - {dtype: [cf32, i8, i4]}
      - {dtype: [i16], out: [i64, i16]}
  accumulate: {family: conv, matrix: {dtype: [i16], strategy: [accumulate], tile: [{m: 64, n: 128}]}}
  separate: {family: conv, matrix: {dtype: [i16], strategy: [separate], tile: [{m: 64, n: 128}]}}
  matmul: {family: gemm, matrix: {dtype: [i16, i8]}}
