# The reductions whose size docs/performance.md gives.
name: reductions
kernels:
  reduce:
    family: reduce
    matrix: {op: [sum, max, argmax], dtype: [bf16, f32]}
