name: pools
kernels:
  pool: {family: pool, matrix: {op: [max, avg], dtype: [bf16]}}
