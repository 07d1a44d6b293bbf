# Every operator, every size of element, a widening and an operator of one's own.
name: reductions
kernels:
  reduce:
    family: reduce
    matrix:
      - {op: [sum], dtype: [bool, cf64]}
      - {op: [prod, min, argmax, var, logsumexp], dtype: [bf16]}
      - {op: [mean], dtype: [f16], out: [f64]}
      - {op: [max, argmin, any, all], dtype: [i64]}
  length:
    family: reduce
    inputs: [a, b]
    expr: hypot(a, b)
    identity: 0
    matrix: {dtype: [f32]}
