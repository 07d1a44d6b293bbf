# The tiles whose divisions are timed: those of sweep.yaml, and the largest that `problems` choose.
name: gemms
kernels:
  matmul:
    family: gemm
    matrix:
      - {dtype: [bf16, i8, e4m3]}
      - {dtype: [e4m3], op: [fast_accum]}
      - {dtype: [bf16, i8], tile: [{m: 128, n: 128}, {m: 128, n: 192}]}
