name: reduce_speed
kernels:
  reduce:
    family: reduce
    matrix:
      - {op: [sum, max, argmax, var, logsumexp], dtype: [bf16, f32]}
      - {op: [sum, any], dtype: [bool]}
